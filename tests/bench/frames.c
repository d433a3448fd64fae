/* Times what the engine does to a frame besides running the network, in this thread's CPU time. */
#include <qnet/tracker.h>
#include <time.h>

#include "image/scaler.h"

#define N_RUNS 100

static const struct {
    const char *name;
    QnetFormat format;
    int width, height;
    QnetOrientation orientation;
} cases[] = {
    {"YUY2", QNET_FORMAT_YUY2, 640, 480},
    {"I420", QNET_FORMAT_I420, 640, 480},
    {"RGB", QNET_FORMAT_RGB, 640, 480},
    {"YUY2", QNET_FORMAT_YUY2, 1280, 720},
    {"I420", QNET_FORMAT_I420, 1280, 720},
    {"NV12", QNET_FORMAT_NV12, 1920, 1080},
    {"NV12 turned", QNET_FORMAT_NV12, 1920, 1080, QNET_ORIENTATION_ROTATE_90},
    {"BGRx", QNET_FORMAT_BGRX, 1920, 1080},
    {"P010", QNET_FORMAT_P010_10LE, 1920, 1080},
    {"NV12", QNET_FORMAT_NV12, 3840, 2160},
    {"NV12", QNET_FORMAT_NV12, 7680, 4320},
};

static double lap_ms(double *start)
{
    const double before = *start;
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    *start = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
    return *start - before;
}

/* Returns the frame's memory. */
static guint8 *fill_frame(QnetFrame *frame)
{
    const QnetLayout *const layout = qnet_format_get_layout(frame->format);
    const gsize plane_size = (gsize)4 * frame->width * frame->height;
    guint8 *const memory = g_malloc(layout->n_planes * plane_size);

    for (int i = 0; i < 3; i++) {
        const QnetComponent *const component = &layout->components[i];
        const int stride =
            (frame->width >> component->x_shift) * component->step * layout->sample_size;
        guint8 *const plane = memory + component->plane * plane_size;

        for (int at = 0; at < stride * (frame->height >> component->y_shift); at++)
            plane[at] = at % 251;
        frame->planes[component->plane] = plane;
        frame->strides[component->plane] = stride;
    }
    return memory;
}

static void time_frame(const char *name, const QnetFrame *frame)
{
    const int shorter = 640 * frame->height / frame->width;
    const gboolean turned = qnet_orientation_get_turn(frame->orientation).transpose;
    const QnetScaling scaling = {qnet_frame_get_visible_area(frame), turned ? shorter : 640,
                                 turned ? 640 : shorter, QNET_CHANNELS_BGR};
    const int stride = (scaling.width + 31) / 32 * 32 * 4;
    guint8 *const pixels = g_aligned_alloc(scaling.height, stride, 64);
    g_autoptr(QnetTracker) tracker = qnet_tracker_new();
    double set_up = G_MAXDOUBLE, scale = G_MAXDOUBLE, watch = G_MAXDOUBLE, start = 0;

    for (int run = 0; run < N_RUNS; run++) {
        lap_ms(&start);
        g_autoptr(QnetScaler) scaler = qnet_scaler_new(frame, &scaling, NULL);
        const double set_up_ms = lap_ms(&start);
        qnet_tracker_watch(tracker, frame);
        const double watch_ms = lap_ms(&start);
        qnet_scaler_run(scaler, frame, pixels, stride);
        const double scale_ms = lap_ms(&start);

        set_up = MIN(set_up, set_up_ms);
        watch = MIN(watch, watch_ms);
        scale = MIN(scale, scale_ms);
    }
    g_print("%4dx%-4d %-12s %8.3f %8.3f %8.3f\n", frame->width, frame->height, name, scale, watch,
            set_up);
    g_aligned_free(pixels);
}

int main(void)
{
    g_print("%-22s %8s %8s %8s   least ms of %d runs, %s\n", "to a longest side of 640", "scale",
            "cuts", "set-up", N_RUNS, qnet_cpu_name());
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        QnetFrame frame = {cases[i].format, cases[i].width, cases[i].height,
                           .orientation = cases[i].orientation};
        guint8 *const memory = fill_frame(&frame);

        time_frame(cases[i].name, &frame);
        g_free(memory);
    }
    return 0;
}
