/* Times qnetoverlay and qnetredact on eight faces, against one copy of the frame. */
#include "picture.h"

#include <time.h>

#define N_FACES 8
#define N_FRAMES 300

static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times)
{
    qsort(times, N_FRAMES, sizeof *times, compare_times);
    return times[N_FRAMES / 2];
}

/* They drift, and their scores change, as real ones do. */
static QnetFace walking_face(int index, int frame)
{
    QnetFace face = {
        .id = index + 1,
        .score = 0.6f + (frame + index) % 39 / 100.0f,
        .box = {60 + 210 * index + 0.37f * frame, 200 + 70 * index + 0.21f * frame, 100, 120},
        .landmark_mask = (1 << 5) - 1,
    };

    for (int i = 0; i < 5; i++)
        face.landmarks[i] =
            (QnetPoint){face.box.x + 20 + 15.3f * i, face.box.y + 40 + i % 3 * 21.1f};
    return face;
}

static void measure(const char *description, const char *format)
{
    g_autoptr(GstCaps) caps = picture_caps(format, 1920, 1080, "");
    g_autoptr(GstBuffer) noise = picture_noise(caps, 0);
    g_autoptr(GstHarness) harness = test_harness(description, caps);
    double copying[N_FRAMES], working[N_FRAMES];

    for (int frame = 0; frame < N_FRAMES; frame++) {
        QnetFace faces[N_FACES];
        for (int i = 0; i < N_FACES; i++)
            faces[i] = walking_face(i, frame);

        const double start = cpu_ms();
        GstBuffer *const input = picture_with_faces(noise, faces, N_FACES);
        const double copied = cpu_ms();
        g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, input);
        g_assert_nonnull(output);
        working[frame] = cpu_ms() - copied;
        copying[frame] = copied - start;
    }
    g_print("%-28s %-10s %7.3f ms %6.2f copies\n", description, format, median(working),
            median(working) / median(copying));
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);
    faces_meta_register();

    g_print("Median processor time for a 1080p frame with eight faces of 100x120:\n");
    measure("qnetoverlay draw=none", "NV12");
    measure("qnetoverlay draw=box", "NV12");
    measure("qnetoverlay draw=landmarks", "NV12");
    measure("qnetoverlay draw=label", "NV12");
    measure("qnetoverlay", "NV12");
    measure("qnetoverlay", "I420");
    measure("qnetoverlay", "YUY2");
    measure("qnetoverlay", "BGRx");
    measure("qnetoverlay", "P010_10LE");
    measure("qnetredact", "NV12");
    return 0;
}
