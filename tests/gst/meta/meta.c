/* QnetFacesMeta on its way through other elements, and as JSON. */
#include "meta/json.h"
#include "support.h"

#include <locale.h>
#include <math.h>

#define WIDTH 640
#define HEIGHT 480
#define FACE_JSON                                                                                  \
    "\"width\":640,\"height\":480,\"inferred\":true,\"faces\":[{\"id\":7,\"score\":0.943,"         \
    "\"predicted\":false,\"box\":[100.0,60.5,80.0,120.0],\"landmarks\":{\"right_eye\":"            \
    "[120.5,100.5],\"nose\":[140.5,130.5]}}]}"

static const QnetFace face = {
    .id = 7,
    .score = 0.9432f,
    .box = {100, 60.5f, 80, 120},
    .landmark_mask = 1 << QNET_LANDMARK_RIGHT_EYE | 1 << QNET_LANDMARK_NOSE,
    .landmarks =
        {[QNET_LANDMARK_RIGHT_EYE] = {120.5f, 100.5f}, [QNET_LANDMARK_NOSE] = {140.5f, 130.5f}},
};
static const FrameFaces one_face = {WIDTH, HEIGHT, TRUE, {&face, 1}};

/* Black, but for the pixels around the right eye, so that tests can see where it really went. */
static GstBuffer *marked_frame(void)
{
    guint8 *const pixels = g_malloc0(WIDTH * HEIGHT);
    GstBuffer *const frame = gst_buffer_new_wrapped(pixels, WIDTH * HEIGHT);

    for (int y = 97; y <= 103; y++)
        memset(pixels + y * WIDTH + 117, 255, 7);
    GST_BUFFER_PTS(frame) = 0;
    faces_meta_attach(frame, &one_face);
    return frame;
}

static GstHarness *grey_harness(const char *description)
{
    g_autoptr(GstCaps) caps =
        gst_caps_from_string("video/x-raw,format=GRAY8,width=640,height=480,framerate=30/1,"
                             "pixel-aspect-ratio=1/1");

    return test_harness(description, caps);
}

static QnetPoint find_mark(GstHarness *harness, GstBuffer *buffer, GstVideoInfo *info)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);
    double sum = 0, sum_x = 0, sum_y = 0;
    GstVideoFrame frame;

    g_assert_true(gst_video_info_from_caps(info, caps));
    g_assert_true(gst_video_frame_map(&frame, info, buffer, GST_MAP_READ));
    for (int y = 0; y < info->height; y++) {
        const guint8 *const row = (guint8 *)frame.data[0] + y * frame.info.stride[0];

        for (int x = 0; x < info->width; x++) {
            const int weight = MAX(row[x] - 32, 0);

            sum += weight;
            sum_x += weight * (x + 0.5);
            sum_y += weight * (y + 0.5);
        }
    }
    gst_video_frame_unmap(&frame);
    return (QnetPoint){sum_x / sum, sum_y / sum};
}

static void assert_follows(const char *description)
{
    g_autoptr(GstHarness) harness = grey_harness(description);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, marked_frame());
    GstVideoInfo info;
    const QnetPoint mark = find_mark(harness, output, &info);
    const FrameFaces found = test_faces(output);

    g_test_message("%s", description);
    g_assert_cmpint(found.width, ==, info.width);
    g_assert_cmpint(found.height, ==, info.height);
    g_assert_cmpuint(found.faces.n_faces, ==, 1);

    const QnetFace *const moved = found.faces.faces;
    const QnetPoint eye = moved->landmarks[QNET_LANDMARK_RIGHT_EYE];

    g_assert_cmpfloat_with_epsilon(eye.x, mark.x, 0.5);
    g_assert_cmpfloat_with_epsilon(eye.y, mark.y, 0.5);
    g_assert_true(eye.x > moved->box.x && eye.x < moved->box.x + moved->box.width);
    g_assert_true(eye.y > moved->box.y && eye.y < moved->box.y + moved->box.height);
    g_assert_cmpuint(moved->id, ==, face.id);
    g_assert_cmpuint(moved->landmark_mask, ==, face.landmark_mask);

    g_autofree char *json = faces_json_object(&found);
    const GstStructure *const fields =
        gst_custom_meta_get_structure(gst_buffer_get_custom_meta(output, FACES_META_NAME));

    g_assert_cmpstr(gst_structure_get_string(fields, "json"), ==, json);
}

/* Before 1.28, elements do not say how they move the picture. */
static void assert_follows_or_is_dropped(const char *description)
{
    guint major, minor, micro, nano;

    gst_version(&major, &minor, &micro, &nano);
    if (minor >= 28) {
        assert_follows(description);
        return;
    }

    g_autoptr(GstHarness) harness = grey_harness(description);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, marked_frame());

    g_assert_null(gst_buffer_get_custom_meta(output, FACES_META_NAME));
}

static void test_round_trip(void)
{
    g_autoptr(GstBuffer) frame = marked_frame();
    g_autoptr(GstBuffer) copy = gst_buffer_copy(frame);
    const FrameFaces found = test_faces(copy);

    g_assert_cmpint(found.width, ==, WIDTH);
    g_assert_cmpint(found.height, ==, HEIGHT);
    g_assert_true(found.inferred);
    g_assert_cmpuint(found.faces.n_faces, ==, 1);
    g_assert_cmpmem(&found.faces.faces->box, sizeof face.box, &face.box, sizeof face.box);
    g_assert_cmpmem(found.faces.faces->landmarks, sizeof face.landmarks, face.landmarks,
                    sizeof face.landmarks);
    g_assert_cmpfloat(found.faces.faces->score, ==, face.score);
}

static void test_damaged_meta_is_not_read(void)
{
    static const char *const damages[] = {"m,faces=1", "m,faces=<1>", "m,width=wide"};

    for (guint i = 0; i < G_N_ELEMENTS(damages); i++) {
        g_autoptr(GstBuffer) frame = marked_frame();
        g_autoptr(GstStructure) damage = gst_structure_new_from_string(damages[i]);
        const char *const name = gst_structure_nth_field_name(damage, 0);

        gst_structure_set_value(
            gst_custom_meta_get_structure(gst_buffer_get_custom_meta(frame, FACES_META_NAME)), name,
            gst_structure_get_value(damage, name));
        g_assert_null(faces_meta_read(frame));
    }
}

static void test_convert_scale_and_tee(void)
{
    assert_follows("videoconvert ! capsfilter caps=video/x-raw,format=I420");
    assert_follows("videoscale ! capsfilter caps=video/x-raw,width=320,height=240");
    assert_follows("videoscale ! capsfilter caps=video/x-raw,width=1280,height=480");
    assert_follows("tee name=t ! queue ! fakesink async=false t. ! queue");
}

static void test_borders(void)
{
    assert_follows_or_is_dropped("videoscale add-borders=true ! capsfilter "
                                 "caps=video/x-raw,width=320,height=320,pixel-aspect-ratio=1/1");
}

static void test_flips(void)
{
    for (int method = GST_VIDEO_ORIENTATION_90R; method < GST_VIDEO_ORIENTATION_AUTO; method++) {
        g_autofree char *flip = g_strdup_printf("videoflip video-direction=%d", method);

        assert_follows_or_is_dropped(flip);
    }
}

static void test_crop(void)
{
    assert_follows_or_is_dropped("videocrop left=40 top=20 right=100 bottom=8");
}

static void test_face_cropped_away(void)
{
    g_autoptr(GstHarness) harness = grey_harness("videocrop left=300");
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, marked_frame());

    g_assert_true(!gst_buffer_get_custom_meta(output, FACES_META_NAME) ||
                  test_faces(output).faces.n_faces == 0);
}

static void assert_line(GstHarness *harness, GstBuffer *frame, const char *expected)
{
    g_autoptr(GstBuffer) line = gst_harness_push_and_pull(harness, frame);
    g_autofree char *text = g_malloc0(gst_buffer_get_size(line) + 1);

    gst_buffer_extract(line, 0, text, gst_buffer_get_size(line));
    g_assert_cmpstr(text, ==, expected);
}

static void test_json_lines(void)
{
    g_autoptr(GstHarness) harness = grey_harness("qnetjson");
    GstBuffer *const empty = gst_buffer_new();
    GstSegment segment;

    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.time = 5 * GST_SECOND;
    gst_harness_push_event(harness, gst_event_new_segment(&segment));
    assert_line(harness, marked_frame(),
                "{\"version\":1,\"frame\":0,\"pts\":5000000000," FACE_JSON "\n");

    faces_meta_attach(empty, &(FrameFaces){WIDTH, HEIGHT});
    assert_line(harness, empty,
                "{\"version\":1,\"frame\":1,\"pts\":null,\"width\":640,\"height\":480,"
                "\"inferred\":false,\"faces\":[]}\n");
}

static void test_json_with_decimal_comma(void)
{
    g_setenv("LOCPATH", g_test_get_dir(G_TEST_BUILT), TRUE);
    if (!setlocale(LC_NUMERIC, "de_DE.ISO-8859-1")) {
        g_test_skip("needs the German locale");
        return;
    }
    g_assert_cmpstr(localeconv()->decimal_point, ==, ",");
    test_json_lines();
    g_assert_nonnull(setlocale(LC_NUMERIC, "C"));
}

static void test_json_of_odd_values(void)
{
    const QnetFace odd = {.predicted = TRUE, .score = 1, .box = {-0.04f, -12.26f, NAN, 1e30f}};
    g_autoptr(GString) json = g_string_new(NULL);

    faces_json_append_line(json, "a\"b\\c\n\x1f é", G_MAXUINT64, 0,
                           &(FrameFaces){1, 1, FALSE, {&odd, 1}});
    g_assert_cmpstr(json->str, ==,
                    "{\"version\":1,\"source\":\"a\\\"b\\\\c\\u000a\\u001f é\","
                    "\"frame\":18446744073709551615,\"pts\":0,\"width\":1,\"height\":1,"
                    "\"inferred\":false,\"faces\":[{\"id\":null,\"score\":1.000,\"predicted\":true,"
                    "\"box\":[0.0,-12.3,null,null],\"landmarks\":{}}]}\n");
}

static void test_json_needs_the_meta(void)
{
    g_autoptr(GstElement) pipeline =
        test_pipeline("videotestsrc num-buffers=1 ! qnetjson ! fakesink");
    g_autoptr(GError) error = NULL;

    g_assert_false(test_play(pipeline, &error));
    g_assert_nonnull(strstr(error->message, "Put qnetdetect before qnetjson"));
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/meta/round-trip", test_round_trip);
    g_test_add_func("/meta/damaged", test_damaged_meta_is_not_read);
    g_test_add_func("/meta/convert-scale-tee", test_convert_scale_and_tee);
    g_test_add_func("/meta/borders", test_borders);
    g_test_add_func("/meta/flips", test_flips);
    g_test_add_func("/meta/crop", test_crop);
    g_test_add_func("/meta/cropped-away", test_face_cropped_away);
    g_test_add_func("/json/lines", test_json_lines);
    g_test_add_func("/json/decimal-comma", test_json_with_decimal_comma);
    g_test_add_func("/json/odd-values", test_json_of_odd_values);
    g_test_add_func("/json/needs-the-meta", test_json_needs_the_meta);
    return g_test_run();
}
