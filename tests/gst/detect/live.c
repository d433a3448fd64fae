/* qnetdetect behind live sources, with a network that keeps up and with one that does not. */
#include "detect/pace.h"
#include "support.h"

#include <time.h>

#define SMALL "format=I420,width=128,height=150"
#define PERIOD_US 40000
#define PERIOD (PERIOD_US * GST_USECOND)

static gint64 wait_of(const Pace *pace)
{
    return pace_deadline(pace) - pace->arrival;
}

static void test_pace_waits_until_overloaded(void)
{
    Pace pace = {0};

    pace_advance(&pace, 0, PERIOD, 1000);
    g_assert_cmpint(wait_of(&pace), ==, PERIOD_US * 9 / 10);
    pace_add_cost(&pace, 2L * PERIOD_US);
    g_assert_cmpint(wait_of(&pace), >, 0);
    pace_add_cost(&pace, 2L * PERIOD_US);
    g_assert_cmpint(wait_of(&pace), ==, 0);
    pace_add_cost(&pace, PERIOD_US / 2);
    g_assert_cmpint(wait_of(&pace), >, 0);
}

static void test_pace_notices_a_backlog(void)
{
    Pace pace = {0};
    gint64 now = 0;
    guint i = 0;

    for (; i < 20; i++, now += PERIOD_US * 11 / 10)
        pace_advance(&pace, i * PERIOD, PERIOD, now);
    g_assert_cmpint(wait_of(&pace), ==, PERIOD_US / 4);
    for (; i < 60; i++, now += PERIOD_US)
        pace_advance(&pace, i * PERIOD, PERIOD, now);
    g_assert_cmpint(wait_of(&pace), ==, PERIOD_US * 9 / 10);
}

static FrameFaces push_timed(GstHarness *harness, GstSample *sample, guint index,
                             GstClockTime period)
{
    GstBuffer *const frame = test_frame(sample, index);

    GST_BUFFER_PTS(frame) = index * period;
    GST_BUFFER_DURATION(frame) = period;

    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, frame);

    return test_faces(output);
}

/* No network keeps up with a million frames a second, and every one does with a frame a minute. */
static guint count_own_detections(const char *description, gboolean live, GstClockTime period)
{
    g_autoptr(GstSample) portrait = test_portrait(SMALL);
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(portrait));
    guint count = 0;

    g_object_set(test_detector(harness), "refiner", "none", NULL);
    gst_harness_set_live(harness, live);
    for (guint i = 0; i < 30; i++) {
        const FrameFaces found = push_timed(harness, portrait, i, period);

        g_assert_cmpuint(found.faces.n_faces, ==, 1);
        g_assert_cmpint(found.faces.faces->predicted, ==, !found.inferred);
        g_assert_true(found.inferred || i > 0);
        count += found.inferred;
    }
    g_assert_cmpuint(test_stat(test_detector(harness), "frames"), ==, 30);
    return count;
}

static void test_only_overload_skips(void)
{
    g_assert_cmpuint(count_own_detections("qnetdetect", TRUE, 60 * GST_SECOND), ==, 30);
    g_assert_cmpuint(count_own_detections("qnetdetect", FALSE, GST_USECOND), ==, 30);
    g_assert_cmpuint(count_own_detections("qnetdetect overload=wait", TRUE, GST_USECOND), ==, 30);
    g_assert_cmpuint(count_own_detections("qnetdetect", TRUE, GST_USECOND), <, 30);
    g_assert_cmpuint(count_own_detections("qnetdetect track=false", TRUE, GST_USECOND), <, 30);
}

static void test_waits_for_a_redactor(void)
{
    static const char *const descriptions[] = {
        "qnetdetect ! qnetredact",
        "qnetdetect ! queue ! videoconvert ! video/x-raw,format=RGB ! qnetredact",
        "qnetdetect ! tee name=t ! queue ! fakesink async=false t. ! queue ! qnetredact",
    };

    for (guint i = 0; i < G_N_ELEMENTS(descriptions); i++)
        g_assert_cmpuint(count_own_detections(descriptions[i], TRUE, GST_USECOND), ==, 30);
    g_assert_cmpuint(
        count_own_detections("qnetdetect overload=skip ! qnetredact allow-predicted=true", TRUE,
                             GST_USECOND),
        <, 30);
}

/* By the test clock, three frames come for each that passes. Returns how many pass.
 */
static guint count_passed(const char *description, gboolean complains, GstClockTime period)
{
    g_autoptr(GstSample) portrait = test_portrait(SMALL);
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(portrait));
    GstClockTime now = 3 * period;
    guint count = 0;

    g_object_set(test_detector(harness), "refiner", "none", NULL);
    gst_harness_set_live(harness, TRUE);
    gst_harness_use_testclock(harness);
    for (guint i = 0; i < 12; i++) {
        GstBuffer *const frame = test_frame(portrait, i);

        GST_BUFFER_PTS(frame) = i * period;
        GST_BUFFER_DURATION(frame) = period;
        gst_harness_set_time(harness, now);
        g_assert_cmpint(gst_harness_push(harness, frame), ==, GST_FLOW_OK);

        g_autoptr(GstBuffer) output = gst_harness_try_pull(harness);

        if (!output)
            continue;
        /* A sink shows a late frame if it has not ended yet. */
        if (i > count)
            g_assert_cmpuint(GST_BUFFER_PTS(output) + GST_BUFFER_DURATION(output), >, now);
        if (complains)
            gst_harness_push_upstream_event(
                harness,
                gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 3, now - i * period, i * period));
        now += 3 * period;
        count++;
    }
    return count;
}

static void test_display_is_kept_fresh(void)
{
    g_assert_cmpuint(count_passed("qnetdetect ! qnetredact", FALSE, GST_USECOND), ==, 12);
    g_assert_cmpuint(count_passed("qnetdetect overload=wait ! qnetredact", TRUE, GST_USECOND), ==,
                     12);
    g_assert_cmpuint(count_passed("qnetdetect ! qnetredact", TRUE, GST_USECOND), ==, 4);
    g_assert_cmpuint(count_passed("qnetdetect ! qnetredact", TRUE, 60 * GST_SECOND), ==, 12);
}

static void test_late_detections_arrive(void)
{
    g_autoptr(GstSample) portrait = test_portrait(SMALL);
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect min-size=500", gst_sample_get_caps(portrait));
    guint index = 0;

    gst_harness_set_live(harness, TRUE);
    g_assert_cmpuint(push_timed(harness, portrait, index++, GST_USECOND).faces.n_faces, ==, 0);
    g_object_set(test_detector(harness), "min-size", 0, NULL);
    while (!push_timed(harness, portrait, index++, GST_USECOND).faces.n_faces) {
        g_assert_cmpuint(index, <, 100000);
        g_usleep(1000);
    }
}

static void test_latency_is_passed_on(void)
{
    g_autoptr(GstHarness) harness = gst_harness_new("qnetdetect");

    gst_harness_set_upstream_latency(harness, PERIOD);
    g_assert_cmpuint(gst_harness_query_latency(harness), ==, PERIOD);
}

#define CAMERA_FRAMES 60
#define CAMERA_BUFFERS 4
#define SLOW_DETECTOR "qnetdetect inference-size=0 n-threads=1 refiner=none draw=none"

typedef struct {
    GstHarness *harness;
    GstBuffer *picture;
    gint64 period; /* in microseconds, as the times below are */
    int n_lent, n_shown;
    gint64 first_capture, worst_delay;
} Camera;

static void return_buffer(gpointer data, GstMiniObject *buffer)
{
    Camera *const camera = data;
    const gint64 capture =
        camera->first_capture + (gint64)GST_TIME_AS_USECONDS(GST_BUFFER_PTS(buffer));

    if (g_atomic_int_add(&camera->n_shown, 1))
        camera->worst_delay = MAX(camera->worst_delay, g_get_monotonic_time() - capture);
    g_atomic_int_add(&camera->n_lent, -1);
}

/* FALSE if the frame is lost for want of a buffer. */
static gboolean capture(Camera *camera, guint index)
{
    if (g_atomic_int_get(&camera->n_lent) == CAMERA_BUFFERS)
        return FALSE;

    GstBuffer *const frame = gst_buffer_copy(camera->picture);

    GST_BUFFER_PTS(frame) = index * camera->period * GST_USECOND;
    GST_BUFFER_DURATION(frame) = camera->period * GST_USECOND;
    g_atomic_int_inc(&camera->n_lent);
    gst_mini_object_weak_ref(GST_MINI_OBJECT(frame), return_buffer, camera);
    return gst_harness_push(camera->harness, frame) == GST_FLOW_OK;
}

/* Three times too short for the network on this machine. CPU time is not swollen by other load. */
static gint64 overloading_period(GstSample *sample)
{
    g_autoptr(GstHarness) harness = test_harness(SLOW_DETECTOR, gst_sample_get_caps(sample));

    test_push(harness, sample, 0);

    const clock_t start = clock();

    test_push(harness, sample, 1);
    return (clock() - start) * G_USEC_PER_SEC / CLOCKS_PER_SEC / 3;
}

/* Returns the frames that the camera lost. */
static guint run_camera(GstSample *sample, gint64 period, const char *overload, guint64 *n_skipped)
{
    g_autofree char *description = g_strconcat(
        "queue max-size-bytes=0 max-size-time=0 ! " SLOW_DETECTOR " overload=", overload, NULL);
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(sample));
    Camera camera = {harness, gst_sample_get_buffer(sample), period};
    guint n_lost = 0;

    gst_harness_set_live(harness, TRUE);
    gst_harness_set_drop_buffers(harness, TRUE);
    capture(&camera, 0);
    while (g_atomic_int_get(&camera.n_lent))
        g_usleep(1000);

    camera.first_capture = g_get_monotonic_time();
    for (guint i = 1; i <= CAMERA_FRAMES; i++) {
        g_usleep(MAX(0, camera.first_capture + i * period - g_get_monotonic_time()));
        n_lost += !capture(&camera, i);
    }
    while (g_atomic_int_get(&camera.n_lent))
        g_usleep(1000);

    *n_skipped = test_stat(test_detector(harness), "skipped");
    g_test_message("overload=%s: %u of %d frames lost, %u not inferred, worst delay %.0f ms",
                   overload, n_lost, CAMERA_FRAMES, (guint)*n_skipped, camera.worst_delay / 1e3);
    return n_lost;
}

static void test_starved_camera(void)
{
    g_autoptr(GstSample) large = test_portrait("format=I420,width=448,height=512");
    const gint64 period = overloading_period(large);
    guint64 n_skipped;
    const guint lost_by_waiting = run_camera(large, period, "wait", &n_skipped);

    g_assert_cmpuint(n_skipped, ==, 0);
    g_assert_cmpuint(lost_by_waiting, >=, CAMERA_FRAMES / 4);
    g_assert_cmpuint(run_camera(large, period, "skip", &n_skipped), <=, lost_by_waiting / 4);
    g_assert_cmpuint(n_skipped, >, 0);
}

int main(int argc, char **argv)
{
    /* The slowest kernels make an overload easy to arrange. */
    g_setenv("QNET_CPU", "c", TRUE);
    test_gst_init(&argc, &argv);
    g_test_add_func("/live/pace/overload", test_pace_waits_until_overloaded);
    g_test_add_func("/live/pace/backlog", test_pace_notices_a_backlog);
    g_test_add_func("/live/only-overload-skips", test_only_overload_skips);
    g_test_add_func("/live/late-detections", test_late_detections_arrive);
    g_test_add_func("/live/waits-for-a-redactor", test_waits_for_a_redactor);
    g_test_add_func("/live/display-is-kept-fresh", test_display_is_kept_fresh);
    g_test_add_func("/live/latency", test_latency_is_passed_on);
    g_test_add_func("/live/starved-camera", test_starved_camera);
    return g_test_run();
}
