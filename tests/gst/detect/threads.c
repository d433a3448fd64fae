/* Many qnetdetects at once, and properties that change under them. tests/gst/thread-sanitizer runs
 * this under ThreadSanitizer. */
#include "shuffle.h"
#include "support.h"

#include <sched.h>

#define N_STREAMS 16
#ifdef __SANITIZE_THREAD__ /* which slows the kernels a hundredfold */
#define MEAN_FRAMES 4
#else
#define MEAN_FRAMES 60
#endif

typedef struct {
    GstSample *sample;
    int n_ready, n_running, n_frames;
} Crowd;

typedef struct {
    Crowd *crowd;
    int n_frames;
} Member;

static void meet(int *n_there)
{
    g_atomic_int_inc(n_there);
    while (g_atomic_int_get(n_there) < N_STREAMS)
        g_usleep(200);
}

/* The streams share a number of frames, so each gets as many as its turns allow. */
static gpointer run_member(gpointer data)
{
    Member *const member = data;
    Crowd *const crowd = member->crowd;

    meet(&crowd->n_ready);

    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(crowd->sample));
    const QnetRect first = test_push(harness, crowd->sample, 0).faces.faces->box;

    meet(&crowd->n_running);
    while (g_atomic_int_add(&crowd->n_frames, 1) < N_STREAMS * MEAN_FRAMES) {
        const FrameFaces found = test_push(harness, crowd->sample, ++member->n_frames);

        g_assert_cmpuint(found.faces.n_faces, ==, 1);
        test_assert_overlap(&found.faces.faces->box, &first, 0.999);
    }
    return NULL;
}

static void test_sixteen_streams(void)
{
    g_autoptr(GstSample) sample = test_portrait("format=I420,width=256,height=300");
    const guint threads_before = test_count_settled_threads();
    Crowd crowd = {sample};
    Member members[N_STREAMS];
    GThread *threads[N_STREAMS];
    int least = G_MAXINT, most = 0;

    for (int i = 0; i < N_STREAMS; i++) {
        members[i] = (Member){&crowd};
        threads[i] = g_thread_new("stream", run_member, &members[i]);
    }
    while (g_atomic_int_get(&crowd.n_frames) < N_STREAMS * MEAN_FRAMES / 2)
        g_usleep(1000);

    const int added = (int)(test_count_entries("/proc/self/task") - threads_before) - N_STREAMS;

    for (int i = 0; i < N_STREAMS; i++) {
        g_thread_join(threads[i]);
        least = MIN(least, members[i].n_frames);
        most = MAX(most, members[i].n_frames);
    }
    g_test_message("%d cores: %d to %d frames a stream, %d threads besides the streams'",
                   qnet_usable_cores(), least, most, added);
    g_assert_cmpint(least, >=, MEAN_FRAMES / 4);
    g_assert_cmpint(added, <=, qnet_usable_cores());
}

static void test_sixteen_streams_on_one_core(void)
{
    cpu_set_t all, one;

    if (g_test_subprocess()) {
        g_assert_cmpint(qnet_usable_cores(), ==, 1);
        test_sixteen_streams();
        return;
    }
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    g_assert_cmpint(sched_getaffinity(0, sizeof all, &all), ==, 0);
    g_assert_cmpint(sched_setaffinity(0, sizeof one, &one), ==, 0);
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_assert_cmpint(sched_setaffinity(0, sizeof all, &all), ==, 0);
    g_test_trap_assert_passed();
}

typedef struct {
    GstElement *detect;
    int n_changes, stopping;
} Meddling;

static gpointer meddle(gpointer data)
{
    Meddling *const meddling = data;
    g_autoptr(GRand) random = g_rand_new_with_seed(g_atomic_int_add(&meddling->n_changes, 1));

    while (!g_atomic_int_get(&meddling->stopping)) {
        shuffle_property(meddling->detect, random);
        g_atomic_int_inc(&meddling->n_changes);
        g_usleep(200);
    }
    return NULL;
}

static void test_properties_change_while_playing(void)
{
    g_autoptr(GstSample) sample = test_portrait("format=NV12,width=128,height=150");
    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(sample));
    Meddling meddling = {test_detector(harness)};
    GThread *threads[3];
    guint n_frames = 0;

    gst_harness_set_live(harness, TRUE);
    for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("meddler", meddle, &meddling);
    for (; n_frames < 200 || g_atomic_int_get(&meddling.n_changes) < 500; n_frames++) {
        GstBuffer *const frame = test_frame(sample, n_frames);

        /* Stretches of frames too brief to wait for the network. */
        if (n_frames % 100 >= 50)
            GST_BUFFER_DURATION(frame) = GST_USECOND;

        g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, frame);

        g_assert_cmpint(test_faces(output).width, ==, 128);
    }
    g_atomic_int_set(&meddling.stopping, TRUE);
    for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    g_assert_cmpuint(test_stat(meddling.detect, "frames"), ==, n_frames);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/threads/sixteen-streams", test_sixteen_streams);
    g_test_add_func("/threads/one-core", test_sixteen_streams_on_one_core);
    g_test_add_func("/threads/properties", test_properties_change_while_playing);
    return g_test_run();
}
