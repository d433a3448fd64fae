/* What qnetredact does over time. Frames are white and covers black. */
#include "picture.h"

#include <math.h>

enum {
    WIDTH = 320,
    HEIGHT = 120
};

typedef struct {
    const char *properties;
    const char *seen; /* a letter a frame: d detected, p predicted, ? doubtful, | a cut, . none */
    const char *covered; /* x the face is hidden, . the frame is untouched */
    float speed;         /* pixels a frame; the face is 24 wide */
    const char *fields;  /* of the caps */
    gboolean untracked, untimed;
} Scenario;

static GstCaps *grey_caps(const char *fields)
{
    return picture_caps("GRAY8", WIDTH, HEIGHT, fields ? fields : "");
}

static GstHarness *redactor(const char *properties, GstCaps *caps)
{
    g_autofree char *description = g_strconcat("qnetredact method=fill ", properties, NULL);

    return test_harness(description, caps);
}

static QnetRect box_at(float speed, float frame)
{
    return (QnetRect){20 + speed * frame, 20 + speed * frame / 5, 24, 28};
}

static GstBuffer *white_frame(GstCaps *caps, guint index, const QnetFace *face)
{
    g_autoptr(GstBuffer) white = picture_flat(caps, 255);
    GstBuffer *const frame = picture_with_faces(white, face, face != NULL);

    GST_BUFFER_PTS(frame) = gst_util_uint64_scale(index, GST_SECOND, 30);
    GST_BUFFER_OFFSET(frame) = index;
    return frame;
}

static void push(GstHarness *harness, GstBuffer *frame)
{
    g_assert_cmpint(gst_harness_push(harness, frame), ==, GST_FLOW_OK);
}

/* Pulls a frame, in which `box` must be hidden. Returns the hidden share of the whole. */
static double pull(GstHarness *harness, GstCaps *caps, guint index, const QnetRect *box)
{
    g_autoptr(GstBuffer) frame = gst_harness_try_pull(harness);
    g_assert_nonnull(frame);
    g_assert_cmpuint(GST_BUFFER_OFFSET(frame), ==, index);

    g_auto(Picture) picture = picture_read(frame, caps);
    int n_hidden = 0;
    for (int y = 0; y < picture.height; y++) {
        for (int x = 0; x < picture.width; x++) {
            const gboolean hidden = picture_at(&picture, x, y)[1] == 0;
            if (box && !hidden && picture_distance(*box, x, y) < 0)
                g_error("frame %u shows the face at %d,%d", index, x, y);
            n_hidden += hidden;
        }
    }
    return (double)n_hidden / (picture.width * picture.height);
}

static void test_scenario(gconstpointer data)
{
    const Scenario *const scenario = data;
    g_autoptr(GstCaps) caps = grey_caps(scenario->fields);
    g_autoptr(GstHarness) harness = redactor(scenario->properties, caps);

    for (guint i = 0; scenario->seen[i]; i++) {
        const QnetFace face = {.id = !scenario->untracked,
                               .predicted = scenario->seen[i] == 'p',
                               .box = box_at(scenario->speed, i)};
        GstBuffer *const frame = white_frame(caps, i, NULL);
        const char seen = scenario->seen[i];
        faces_meta_attach(
            frame, &(FrameFaces){WIDTH, HEIGHT, TRUE, .faces = {&face, seen == 'd' || seen == 'p'},
                                 .doubtful = {&(QnetFace){.box = face.box}, seen == '?'},
                                 .cut = seen == '|'});
        if (scenario->untimed)
            GST_BUFFER_PTS(frame) = GST_CLOCK_TIME_NONE;
        push(harness, frame);
    }
    g_assert_true(gst_harness_push_event(harness, gst_event_new_eos()));

    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, strlen(scenario->covered));
    for (guint i = 0; scenario->covered[i]; i++) {
        const QnetRect box = box_at(scenario->speed, i);
        if (scenario->covered[i] == 'x')
            g_assert_cmpfloat(pull(harness, caps, i, &box), <, scenario->speed ? 0.25 : 0.04);
        else
            g_assert_cmpfloat(pull(harness, caps, i, NULL), ==, 0);
    }
}

static void test_face_stops_while_lost(void)
{
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("", caps);

    for (guint i = 0; i < 20; i++) {
        const QnetFace face = {.id = 1, .box = box_at(10, MIN(i, 8))};
        push(harness, white_frame(caps, i, i < 5 ? &face : NULL));
        pull(harness, caps, i, &face.box);
    }
}

static void test_cover_does_not_fly_off(void)
{
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("", caps);
    const QnetRect lost = box_at(12, 2);

    for (guint i = 0; i < 30; i++) {
        push(harness,
             white_frame(caps, i, i < 3 ? &(QnetFace){.id = 1, .box = box_at(12, i)} : NULL));

        g_autoptr(GstBuffer) frame = gst_harness_pull(harness);
        g_auto(Picture) picture = picture_read(frame, caps);
        for (int y = 0; y < HEIGHT; y++) {
            for (int x = 0; x < WIDTH; x++)
                assert_pixel(picture_at(&picture, x, y)[1] ||
                                 picture_distance(lost, x, y) < 3 * lost.width,
                             x, y);
        }
    }
}

/* As when a hand hides half of the face from the network, but not from a viewer. */
static void test_box_shrinks_suddenly(void)
{
    const QnetRect whole = {100, 30, 48, 56}, part = {124, 30, 24, 28};
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("", caps);

    for (guint i = 0; i < 12; i++) {
        push(harness, white_frame(caps, i, &(QnetFace){.id = 1, .box = i < 3 ? whole : part}));
        g_assert_cmpint(pull(harness, caps, i, i <= 8 ? &whole : &part) > 0.04, ==, i <= 8);
    }
}

static void test_faint_sightings_lead_no_cover_away(void)
{
    const QnetRect lost = box_at(0, 0);
    g_autoptr(GstCaps) caps = grey_caps(NULL);

    for (guint64 id = 0; id <= 1; id++) {
        g_autoptr(GstHarness) harness = redactor("", caps);

        for (guint i = 0; i < 20; i++) {
            const QnetFace face = {id, .score = i ? 0.15f : 0.9f, .box = box_at(8, i)};

            push(harness, white_frame(caps, i, &face));
            pull(harness, caps, i, i % 2 ? &lost : &face.box);
        }
    }
}

static void test_first_sighting_leaves_no_cover_behind(void)
{
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("", caps);

    for (guint i = 0; i < 10; i++) {
        const QnetFace face = {.id = i > 0, .box = box_at(10, i)};
        GstBuffer *const frame = white_frame(caps, i, NULL);

        faces_meta_attach(frame, &(FrameFaces){WIDTH, HEIGHT, TRUE, .faces = {&face, i > 0},
                                               .doubtful = {&face, i == 0}});
        push(harness, frame);
        g_assert_cmpfloat(pull(harness, caps, i, &face.box), <, 0.04);
    }
}

/* As after a compositor, where each input's detector counts its ids from 1. */
static void test_every_meta(void)
{
    const QnetFace left = {.id = 1, .box = {20, 20, 24, 28}};
    const QnetFace right = {.id = 1, .box = {200, 20, 24, 28}};
    g_autoptr(GstCaps) caps = grey_caps(NULL);

    for (int side = 0; side < 2; side++) {
        g_autoptr(GstHarness) harness = redactor("", caps);

        for (guint i = 0; i < 5; i++) {
            GstBuffer *const frame = white_frame(caps, i, i < 2 ? &left : NULL);
            g_autoptr(GstBuffer) other = white_frame(caps, i, &right);

            g_assert_true(gst_buffer_copy_into(frame, other, GST_BUFFER_COPY_META, 0, -1));
            push(harness, frame);
            g_assert_cmpfloat(pull(harness, caps, i, side ? &right.box : &left.box), <, 0.08);
        }
    }
}

static void test_neighbour_keeps_its_hold(void)
{
    const QnetFace faces[] = {{.box = {60, 40, 24, 28}}, {.box = {76, 40, 24, 28}}};
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstBuffer) white = picture_flat(caps, 255);
    g_autoptr(GstHarness) harness = redactor("", caps);

    for (guint i = 0; i < 10; i++) {
        GstBuffer *const frame = picture_with_faces(white, faces, i < 3 ? 2 : 1);
        GST_BUFFER_OFFSET(frame) = i;
        push(harness, frame);
        pull(harness, caps, i, &faces[1].box);
    }
}

/* As behind qnetframe, which goes on closing in after the face is lost. */
static void test_hold_follows_a_crop(void)
{
    const QnetFace face = {.id = 1, .box = {120, 20, 24, 28}};
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("", caps);

    for (guint i = 0; i < 20; i++) {
        const float zoom = 1 + i / 20.0f, left = 5.0f * i;
        const QnetRect shown = {(face.box.x - left) * zoom, face.box.y * zoom,
                                face.box.width * zoom, face.box.height * zoom};
        g_autoptr(GstBuffer) whole = white_frame(caps, i, i < 1 ? &face : NULL);
        GstBuffer *const part = picture_flat(caps, 255);

        GST_BUFFER_OFFSET(part) = i;
        faces_meta_crop(part, whole, &(QnetRect){left, 0, WIDTH / zoom, HEIGHT / zoom}, WIDTH,
                        HEIGHT);
        push(harness, part);
        g_assert_cmpfloat(pull(harness, caps, i, &shown), <, 0.04 * zoom * zoom);
    }
}

static void test_both_fields(void)
{
    g_autoptr(GstCaps) caps = grey_caps("interlace-mode=interleaved");

    for (int side = -1; side <= 1; side += 2) {
        g_autoptr(GstHarness) harness = redactor("look-ahead=100", caps);
        for (guint i = 0; i < 8; i++)
            push(harness, white_frame(caps, i, &(QnetFace){.id = 1, .box = box_at(24, i)}));
        gst_harness_push_event(harness, gst_event_new_eos());
        for (guint i = 0; i < 8; i++) {
            const QnetRect other_field = box_at(24, i + side / 2.0f);
            pull(harness, caps, i, &other_field);
        }
    }
}

static void test_hold_is_in_stream_time(void)
{
    static const GstClockTime milliseconds[] = {5000, 5001, 5900, 100, 200};
    const QnetFace face = {.box = box_at(0, 0)};
    g_autoptr(GstCaps) caps = grey_caps("framerate=0/1");
    g_autoptr(GstHarness) harness = redactor("", caps);

    /* The step backwards counts as one frame. */
    for (guint i = 0; i < G_N_ELEMENTS(milliseconds); i++) {
        GstBuffer *const frame = white_frame(caps, i, i ? NULL : &face);
        GST_BUFFER_PTS(frame) = milliseconds[i] * GST_MSECOND;
        push(harness, frame);
        g_assert_cmpint(pull(harness, caps, i, NULL) > 0, ==, i < 4);
    }
}

static void assert_refused(GstBuffer *frame, const char *reason)
{
    static const char *const properties[] = {"", "look-ahead=100 allow-predicted=true"};
    g_autoptr(GstCaps) caps = grey_caps(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(properties); i++) {
        g_autoptr(GstHarness) harness = redactor(properties[i], caps);
        g_autoptr(Listener) listener = listener_new(harness);
        g_assert_cmpint(gst_harness_push(harness, gst_buffer_ref(frame)), ==, GST_FLOW_ERROR);
        gst_harness_push_event(harness, gst_event_new_eos());
        g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 0);
        g_autofree char *error = listener_pop(listener, GST_MESSAGE_ERROR);
        g_assert_nonnull(strstr(error, reason));
    }
    gst_buffer_unref(frame);
}

static void test_fails_closed(void)
{
    g_autoptr(GstCaps) caps = grey_caps(NULL);

    assert_refused(picture_flat(caps, 255), "has no QnetFacesMeta");
    assert_refused(white_frame(caps, 0, &(QnetFace){.box = {NAN, 0, 9, 9}}), "invalid box");
    assert_refused(white_frame(caps, 0, &(QnetFace){.box = {0, 0, INFINITY, 9}}), "invalid box");
    assert_refused(white_frame(caps, 0, &(QnetFace){.box = {20, 20, 9, -9}}), "invalid box");

    GstBuffer *const doubtful = picture_flat(caps, 255);
    faces_meta_attach(doubtful, &(FrameFaces){WIDTH, HEIGHT, TRUE,
                                              .doubtful = {&(QnetFace){.box = {NAN, 0, 9, 9}}, 1}});
    assert_refused(doubtful, "invalid box");

    GstBuffer *const stale = picture_flat(caps, 255);
    faces_meta_attach(stale, &(FrameFaces){2 * WIDTH, 2 * HEIGHT, TRUE});
    assert_refused(stale, "another size");

    GstBuffer *const unmappable = white_frame(caps, 0, NULL);
    gst_buffer_remove_all_memory(unmappable);
    assert_refused(unmappable, "cannot be mapped");
}

static void test_unseen_frames(void)
{
    const QnetFace face = {.id = 1, .predicted = TRUE, .box = box_at(0, 0)};
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) strict = redactor("", caps);
    g_autoptr(GstHarness) lenient = redactor("allow-predicted=true", caps);
    g_autoptr(Listener) listener = listener_new(strict);

    for (guint i = 0; i < 3; i++) {
        GstBuffer *const frame = white_frame(caps, i, NULL);
        faces_meta_attach(frame, &(FrameFaces){WIDTH, HEIGHT, i == 2, {&face, 1}});
        push(strict, gst_buffer_ref(frame));
        push(lenient, frame);
        pull(lenient, caps, i, &face.box);
    }
    pull(strict, caps, 2, &face.box);
    g_autofree char *warning = listener_pop(listener, GST_MESSAGE_WARNING);
    g_assert_nonnull(strstr(warning, "allow-predicted"));
    g_assert_null(listener_pop(listener, GST_MESSAGE_WARNING));
}

static void test_latency(void)
{
    g_autoptr(GstCaps) caps = grey_caps("framerate=25/1");
    g_autoptr(GstHarness) prompt = redactor("", caps);
    g_autoptr(GstHarness) delayed = redactor("look-ahead=500", caps);

    gst_harness_set_live(prompt, TRUE);
    gst_harness_set_live(delayed, TRUE);
    gst_harness_set_upstream_latency(delayed, 7 * GST_MSECOND);
    g_assert_cmpuint(gst_harness_query_latency(prompt), ==, 0);
    g_assert_cmpuint(gst_harness_query_latency(delayed), ==, (7 + 500 + 40) * GST_MSECOND);
    for (guint i = 0; i < 20; i++) {
        push(delayed, white_frame(caps, i, NULL));
        g_assert_cmpuint(gst_harness_buffers_received(delayed), ==, MAX(i + 1, 15) - 15);
    }
}

static void test_late_frame_outlasts_its_wait(void)
{
    g_autoptr(GstCaps) caps = grey_caps("framerate=25/1");
    g_autoptr(GstHarness) harness = redactor("look-ahead=100", caps);

    for (guint i = 0; i < 4; i++) {
        GstBuffer *const frame = white_frame(caps, 30 * i, NULL);

        if (i == 3)
            gst_harness_push_upstream_event(harness,
                                            gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 1, 0));
        GST_BUFFER_DURATION(frame) = 40 * GST_MSECOND;
        push(harness, frame);
    }

    g_autoptr(GstBuffer) before = gst_harness_pull(harness), after = gst_harness_pull(harness);

    g_assert_cmpuint(GST_BUFFER_DURATION(before), ==, 40 * GST_MSECOND);
    g_assert_cmpuint(GST_BUFFER_DURATION(after), ==, (40 + 2000 - 140) * GST_MSECOND);
}

static void test_pool_is_not_starved(void)
{
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("look-ahead=1000", caps);
    g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
    GstStructure *const config = gst_buffer_pool_get_config(pool);
    GstBufferPoolAcquireParams no_wait = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};

    gst_buffer_pool_config_set_params(config, caps, WIDTH * HEIGHT, 1, 1);
    g_assert_true(gst_buffer_pool_set_config(pool, config));
    g_assert_true(gst_buffer_pool_set_active(pool, TRUE));
    for (guint i = 0; i < 40; i++) {
        GstBuffer *frame;
        g_assert_cmpint(gst_buffer_pool_acquire_buffer(pool, &frame, &no_wait), ==, GST_FLOW_OK);
        faces_meta_attach(frame, &(FrameFaces){WIDTH, HEIGHT, TRUE});
        push(harness, frame);
    }
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 10);
    gst_buffer_pool_set_active(pool, FALSE);
}

static void assert_output_caps(GstHarness *harness, GstCaps *expected)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);

    g_assert_true(gst_caps_is_equal(caps, expected));
}

static void test_caps_change(void)
{
    const QnetFace early = {.id = 1, .box = {20, 20, 24, 28}};
    const QnetFace late = {.id = 2, .box = {400, 100, 48, 56}};
    g_autoptr(GstCaps) small = grey_caps(NULL);
    g_autoptr(GstCaps) large = picture_caps("RGB", 2 * WIDTH, 2 * HEIGHT, "");
    g_autoptr(GstHarness) harness = redactor("look-ahead=100", small);

    push(harness, white_frame(small, 0, &early));
    gst_harness_push_event(harness, gst_event_new_caps(large));
    for (guint i = 1; i < 3; i++)
        push(harness, white_frame(large, i, &late));
    assert_output_caps(harness, small);
    push(harness, white_frame(large, 3, &late));
    assert_output_caps(harness, large);
    gst_harness_push_event(harness, gst_event_new_eos());

    pull(harness, small, 0, &(QnetRect){200, 50, 24, 28});
    pull(harness, large, 1, &(QnetRect){40, 40, 48, 56});
}

static void test_flush(void)
{
    g_autoptr(GstCaps) first = grey_caps(NULL), second = picture_caps("RGB", 64, 64, "");
    g_autoptr(GstHarness) harness = redactor("look-ahead=500", first);
    GstSegment segment;

    push(harness, white_frame(first, 0, &(QnetFace){.box = box_at(0, 0)}));
    gst_harness_push_event(harness, gst_event_new_caps(second));
    gst_harness_push_event(harness, gst_event_new_flush_start());
    gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(harness, gst_event_new_segment(&segment));
    push(harness, white_frame(second, 1, NULL));
    gst_harness_push_event(harness, gst_event_new_eos());

    assert_output_caps(harness, second);
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 1);
    g_assert_cmpfloat(pull(harness, second, 1, NULL), ==, 0);
}

static void test_gap(void)
{
    g_autoptr(GstCaps) caps = grey_caps(NULL);
    g_autoptr(GstHarness) harness = redactor("look-ahead=500", caps);

    push(harness, white_frame(caps, 0, NULL));
    gst_harness_push_event(harness, gst_event_new_gap(0, 400 * GST_MSECOND));
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 0);
    gst_harness_push_event(harness, gst_event_new_gap(400 * GST_MSECOND, 100 * GST_MSECOND));
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        Scenario scenario;
    } scenarios[] = {
        {"/redact/no-hold", {"hold=0", ".dd.p.", ".xx.x."}},
        {"/redact/hold", {"hold=100", ".dd......", ".xxxxx..."}},
        {"/redact/guesses-prolong-no-hold", {"hold=100", "dpppp..", "xxxxx.."}},
        {"/redact/look-ahead", {"hold=0 look-ahead=100", ".....d..", "..xxxx.."}},
        {"/redact/both-ends", {"hold=100 look-ahead=100", "d.......d", "xxxx.xxxx"}},
        {"/redact/untimed", {"hold=100 look-ahead=100", "....d....", ".xxxxxxx.", .untimed = TRUE}},
        {"/redact/untimed-at-10-fps",
         {"hold=300", "d....", "xxxx.", .fields = "framerate=10/1", .untimed = TRUE}},
        {"/redact/five-misses/hold", {"", "ddd.....ddd", "xxxxxxxxxxx", 12}},
        {"/redact/five-misses/untracked",
         {"", "ddd.....ddd", "xxxxxxxxxxx", 12, .untracked = TRUE}},
        {"/redact/five-misses/bridge", {"hold=0 look-ahead=200", "d.....d", "xxxxxxx", 12}},
        {"/redact/five-misses/start", {"look-ahead=1000", ".....ddd", "xxxxxxxx", 12}},
        {"/redact/five-misses/untracked-start",
         {"look-ahead=1000", ".....ddd", "xxxxxxxx", 12, .untracked = TRUE}},
        {"/redact/doubtful", {"hold=0", ".?.", ".x."}},
        {"/redact/doubtful-is-held", {"", "???.....???", "xxxxxxxxxxx", 12}},
        {"/redact/cut-ends-hold", {"", "dd.|..d.", "xxx...xx"}},
        {"/redact/cut-ends-look-ahead", {"look-ahead=500", "..|.d", "..xxx"}},
        {"/redact/time-lapse/hold",
         {"", "d...", "xxx.", .fields = "framerate=1/5", .untimed = TRUE}},
        {"/redact/time-lapse/look-ahead",
         {"hold=0 look-ahead=1", "....d.", "..xxx.", .fields = "framerate=1/5", .untimed = TRUE}},
        {"/redact/time-lapse/no-hold",
         {"hold=0", "d.", "x.", .fields = "framerate=1/5", .untimed = TRUE}},
    };

    test_gst_init(&argc, &argv);
    for (gsize i = 0; i < G_N_ELEMENTS(scenarios); i++)
        g_test_add_data_func(scenarios[i].name, &scenarios[i].scenario, test_scenario);
    g_test_add_func("/redact/face-stops-while-lost", test_face_stops_while_lost);
    g_test_add_func("/redact/cover-does-not-fly-off", test_cover_does_not_fly_off);
    g_test_add_func("/redact/first-sighting-leaves-no-cover-behind",
                    test_first_sighting_leaves_no_cover_behind);
    g_test_add_func("/redact/box-shrinks-suddenly", test_box_shrinks_suddenly);
    g_test_add_func("/redact/faint-sightings-lead-no-cover-away",
                    test_faint_sightings_lead_no_cover_away);
    g_test_add_func("/redact/every-meta", test_every_meta);
    g_test_add_func("/redact/neighbour-keeps-its-hold", test_neighbour_keeps_its_hold);
    g_test_add_func("/redact/hold-follows-a-crop", test_hold_follows_a_crop);
    g_test_add_func("/redact/both-fields", test_both_fields);
    g_test_add_func("/redact/hold-is-in-stream-time", test_hold_is_in_stream_time);
    g_test_add_func("/redact/fails-closed", test_fails_closed);
    g_test_add_func("/redact/unseen-frames", test_unseen_frames);
    g_test_add_func("/redact/latency", test_latency);
    g_test_add_func("/redact/late-frame-outlasts-its-wait", test_late_frame_outlasts_its_wait);
    g_test_add_func("/redact/pool-is-not-starved", test_pool_is_not_starved);
    g_test_add_func("/redact/caps-change", test_caps_change);
    g_test_add_func("/redact/flush", test_flush);
    g_test_add_func("/redact/gap", test_gap);
    return g_test_run();
}
