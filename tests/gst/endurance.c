/* Runs the elements for long and fails if memory, threads or descriptors grow. The suite runs a
 * short, seeded form; tests/endurance runs the full one. */
#include "shuffle.h"
#include "support.h"

#include <glib/gstdio.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#define CHAIN                                                                                      \
    "qnetdetect name=detect updates=on_change events=true ! qnetredact allow-predicted=true ! "    \
    "qnetframe ! qnetjson"
#define SMALL_PORTRAIT                                                                             \
    "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! "                                 \
    "video/x-raw,width=128,height=150 ! imagefreeze"

/* For bounded caches: Cairo's of glyphs, and the allocators' unless they are turned off. */
#define HEAP_SLACK (256 * 1024)

typedef struct {
    gssize heap, resident;
    int n_threads, n_descriptors;
} Usage;

/* Present under a sanitiser, which replaces malloc. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static Usage measure(void)
{
    const int n_threads = test_count_settled_threads();
    const struct mallinfo2 heap = mallinfo2();
    g_autofree char *pages = NULL;

    g_assert_true(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
    return (Usage){
        .heap = __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
                                                        : heap.uordblks + heap.hblkhd,
        .resident = g_ascii_strtoll(strchr(pages, ' '), NULL, 10) * getpagesize(),
        .n_threads = n_threads,
        .n_descriptors = test_count_entries("/proc/self/fd"),
    };
}

static guint scaled(guint brief, guint full)
{
    return g_test_thorough() ? full : brief;
}

/* Does part of the work to warm up, and compares the usage then with that at the end. */
static void assert_flat(void (*work)(gpointer state, guint count), gpointer state, guint count)
{
    const guint warm_up = count / scaled(2, 10);

    work(state, warm_up);

    const Usage before = measure();

    work(state, count - warm_up);

    const Usage after = measure();

    g_test_message("%u times: heap %zd to %zd KiB, resident %zd to %zd KiB, threads %d to %d, "
                   "descriptors %d to %d",
                   count, before.heap / 1024, after.heap / 1024, before.resident / 1024,
                   after.resident / 1024, before.n_threads, after.n_threads, before.n_descriptors,
                   after.n_descriptors);
    g_assert_cmpint(after.heap, <=, before.heap + HEAP_SLACK);
    g_assert_cmpint(after.n_threads, <=, before.n_threads);
    g_assert_cmpint(after.n_descriptors, <=, before.n_descriptors);
}

typedef struct {
    GstHarness *harness;
    GstSample *face, *blank;
    guint n_frames;
} Stream;

static Stream stream_open(void)
{
    Stream stream = {.face = test_portrait("format=I420,width=128,height=150")};
    g_autoptr(GstBuffer) blank = test_frame(stream.face, 0);

    gst_buffer_memset(blank, 0, 128, gst_buffer_get_size(blank));
    stream.blank = gst_sample_new(blank, NULL, NULL, NULL);
    stream.harness = test_harness(CHAIN, gst_sample_get_caps(stream.face));
    gst_harness_set_drop_buffers(stream.harness, TRUE);
    return stream;
}

static void stream_close(Stream *stream)
{
    gst_harness_teardown(stream->harness);
    gst_sample_unref(stream->face);
    gst_sample_unref(stream->blank);
}

/* The face comes and goes, so that tracks and visits begin and end. */
static void push_frames(gpointer state, guint count)
{
    Stream *const stream = state;

    for (; count; count--, stream->n_frames++) {
        GstSample *const sample = stream->n_frames % 150 < 40 ? stream->face : stream->blank;

        g_assert_cmpint(gst_harness_push(stream->harness, test_frame(sample, stream->n_frames)), ==,
                        GST_FLOW_OK);
    }
}

static void test_frames(void)
{
    Stream stream = stream_open();

    assert_flat(push_frames, &stream, scaled(3000, 200000));
    stream_close(&stream);
}

#define N_STREAMS 16
#define ROUND 20

static gpointer push_round(gpointer stream)
{
    push_frames(stream, ROUND);
    return NULL;
}

static void push_together(gpointer streams, guint count)
{
    GThread *threads[N_STREAMS];

    for (guint done = 0; done < count; done += ROUND * N_STREAMS) {
        for (int i = 0; i < N_STREAMS; i++)
            threads[i] = g_thread_new("stream", push_round, (Stream *)streams + i);
        for (int i = 0; i < N_STREAMS; i++)
            g_thread_join(threads[i]);
    }
}

static void test_streams(void)
{
    Stream streams[N_STREAMS];

    for (int i = 0; i < N_STREAMS; i++)
        streams[i] = stream_open();
    assert_flat(push_together, streams, scaled(3200, 80000));
    for (int i = 0; i < N_STREAMS; i++)
        stream_close(&streams[i]);
}

static void wait_for_state(GstElement *pipeline)
{
    g_assert_cmpint(gst_element_get_state(pipeline, NULL, NULL, 120 * GST_SECOND), ==,
                    GST_STATE_CHANGE_SUCCESS);
}

static void start_and_stop(gpointer pipeline, guint count)
{
    for (; count; count--)
        g_assert_true(test_play(pipeline, NULL));
}

/* Live, and too fast to wait for, so that the stop often finds the network at work. */
static void test_cycles(void)
{
    g_autoptr(GstElement) pipeline =
        test_pipeline(SMALL_PORTRAIT " is-live=true num-buffers=4 ! video/x-raw,framerate=10000/1 "
                                     "! " CHAIN " ! fakesink");

    assert_flat(start_and_stop, pipeline, scaled(30, 1000));
}

typedef struct {
    GstElement *pipeline, *detect, *input, *output;
    GRand *random;
} Upheaval;

static void set_caps(GstElement *filter, const char *text)
{
    gst_util_set_object_arg(G_OBJECT(filter), "caps", text);
}

/* Pixels stay square: Cairo would keep the glyphs of every shape of label, up to some megabytes. */
static void change_caps(const Upheaval *u)
{
    g_auto(GStrv) formats = test_video_formats();
    const char *const format = formats[g_rand_int_range(u->random, 0, g_strv_length(formats))];
    g_autofree char *input =
        g_strdup_printf("video/x-raw,format=%s,width=%d,height=%d,pixel-aspect-ratio=1/1", format,
                        g_rand_int_range(u->random, 1, 200), g_rand_int_range(u->random, 1, 200));

    if (g_rand_boolean(u->random))
        set_caps(u->input, input);
    else
        set_caps(u->output, g_rand_boolean(u->random) ? "video/x-raw" : "video/x-raw,format=BGRx");
}

static void seek(const Upheaval *u)
{
    g_assert_true(gst_element_seek_simple(u->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                          g_rand_int_range(u->random, 0, 1000) * GST_SECOND));
    wait_for_state(u->pipeline);
}

static void wait_for_frames(const Upheaval *u, guint count)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(u->pipeline);
    const guint64 goal = test_stat(u->detect, "frames") + count;
    const gint64 deadline = g_get_monotonic_time() + 120 * G_TIME_SPAN_SECOND;

    do {
        g_assert_null(gst_bus_timed_pop_filtered(bus, 200 * GST_USECOND, GST_MESSAGE_ERROR));
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
    } while (test_stat(u->detect, "frames") < goal);
}

/* In its delayed mode, a capsfilter keeps a list of its earlier caps. */
static void forget_earlier_caps(GstElement *filter)
{
    g_autoptr(GstCaps) caps = NULL;

    g_object_get(filter, "caps", &caps, NULL);
    gst_util_set_object_arg(G_OBJECT(filter), "caps-change-mode", "immediate");
    g_object_set(filter, "caps", caps, NULL);
    gst_util_set_object_arg(G_OBJECT(filter), "caps-change-mode", "delayed");
}

/* Usage depends on the settings, so it is always measured with the same ones. A change of model
 * frees the plans that the detector keeps for earlier sizes, and one of opacity the painter's dots.
 */
static void calm_down(const Upheaval *u)
{
    shuffle_undo(u->detect);
    set_caps(u->input, "video/x-raw,format=I420,width=200,height=200,pixel-aspect-ratio=1/1");
    set_caps(u->output, "video/x-raw");
    g_object_set(u->detect, "model", "blazeface", "color", 0x80ffffffu, NULL);
    wait_for_frames(u, 10);
    forget_earlier_caps(u->input);
    forget_earlier_caps(u->output);
    g_object_set(u->detect, "model", "default", "color", 0, NULL);
    wait_for_frames(u, 10);
    gst_element_set_state(u->pipeline, GST_STATE_PAUSED);
    wait_for_state(u->pipeline);
    wait_for_frames(u, 0);
}

static void upset(gpointer state, guint count)
{
    const Upheaval *const u = state;

    gst_element_set_state(u->pipeline, GST_STATE_PLAYING);
    wait_for_state(u->pipeline);
    for (; count; count--) {
        const int choice = g_rand_int_range(u->random, 0, 4);

        if (choice == 0)
            seek(u);
        else if (choice == 1)
            change_caps(u);
        else
            shuffle_property(u->detect, u->random);
        wait_for_frames(u, 2);
    }
    calm_down(u);
}

static void test_upheaval(void)
{
    g_autoptr(GstElement) pipeline = test_pipeline(
        SMALL_PORTRAIT
        " ! videoconvert ! videoscale add-borders=false ! capsfilter name=input caps=video/x-raw "
        "caps-change-mode=delayed ! qnetdetect name=detect ! "
        "capsfilter name=output caps=video/x-raw caps-change-mode=delayed ! "
        "qnetframe ! qnetoverlay draw=box+label ! qnetjson ! fakesink");
    g_autoptr(GstElement) detect = gst_bin_get_by_name(GST_BIN(pipeline), "detect");
    g_autoptr(GstElement) input = gst_bin_get_by_name(GST_BIN(pipeline), "input");
    g_autoptr(GstElement) output = gst_bin_get_by_name(GST_BIN(pipeline), "output");
    g_autoptr(GRand) random = g_rand_new_with_seed(g_test_thorough() ? g_test_rand_int() : 1);
    Upheaval u = {pipeline, detect, input, output, random};

    assert_flat(upset, &u, scaled(600, 5000));
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void assert_refused(int side, const char *properties, const char *words)
{
    g_autoptr(GstElement) pipeline = test_pipeline(
        "fakesrc num-buffers=1 sizetype=fixed sizemax=%d ! "
        "video/x-raw,format=GRAY8,framerate=1/1,width=%d,height=%d ! qnetdetect %s ! fakesink",
        side * side, side, side, properties);
    g_autoptr(GError) error = NULL;

    g_assert_false(test_play(pipeline, &error));
    g_printerr("%s\n", error->message);
    g_assert_nonnull(strstr(error->message, words));
}

static void refuse_all(void)
{
    g_autoptr(GstElement) detect =
        gst_object_ref_sink(gst_element_factory_make("qnetdetect", NULL));
    g_autoptr(GstPad) pad = gst_element_get_static_pad(detect, "sink");
    g_autoptr(GstCaps) too_wide =
        gst_caps_from_string("video/x-raw,format=GRAY8,width=16385,height=16,framerate=1/1");
    g_autofree char *path = NULL;
    const int file = g_file_open_tmp("huge-XXXXXX.onnx", &path, NULL);
    g_autofree char *huge_model = g_strdup_printf("model=\"%s\"", path);

    g_assert_false(gst_pad_query_accept_caps(pad, too_wide));

    g_assert_cmpint(ftruncate(file, 8LL << 30), ==, 0);
    assert_refused(16, huge_model, "huge-");
    g_assert_cmpint(g_remove(path), ==, 0);
    g_close(file, NULL);

    assert_refused(16384, "inference-size=0", "16384x16384");

    /* This frame is within the limits, but half of the memory is taken. */
    G_GNUC_UNUSED g_autoptr(GstBuffer) ballast = gst_buffer_new_allocate(NULL, 512 << 20, NULL);

    assert_refused(8192, "inference-size=0", "memory");
}

static void test_limits(void)
{
    if (__sanitizer_get_current_allocated_bytes) {
        g_test_skip("a sanitiser cannot run under a cap on memory");
    } else if (g_test_subprocess()) {
        g_assert_cmpint(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}), ==, 0);
        refuse_all();
    } else {
        g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
        g_test_trap_assert_passed();
    }
}

int main(int argc, char **argv)
{
    /* In gst_deinit() the tracer warns of any object that is left, and warnings are fatal. Its
     * list of objects would hide them from LeakSanitizer. */
    if (!__sanitizer_get_current_allocated_bytes)
        g_setenv("GST_TRACERS", "leaks", TRUE);
    test_gst_init(&argc, &argv);
    g_test_add_func("/endurance/frames", test_frames);
    g_test_add_func("/endurance/cycles", test_cycles);
    g_test_add_func("/endurance/upheaval", test_upheaval);
    g_test_add_func("/endurance/streams", test_streams);
    g_test_add_func("/endurance/limits", test_limits);

    const int status = g_test_run();

    gst_deinit();
    return status;
}
