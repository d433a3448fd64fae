/* qnetdetect between cameras and sinks that differ in what they can do. */
#include "support.h"

#define MODE(format, width, height, rates)                                                         \
    "video/x-raw,format=" #format ",width=" #width ",height=" #height ",framerate=" rates ";"
#define MJPEG_MODE "image/jpeg,width=1920,height=1080,framerate=30/1;"

typedef struct {
    const char *modes;
    const char *expected;
} Camera;

static const Camera cameras[] = {
    {MODE(YUY2, 1920, 1080, "6/1") MODE(YUY2, 1280, 720, "10/1") MODE(YUY2, 320, 240, "30/1")
         MODE(YUY2, 640, 480, "{ 30/1, 15/1 }"),
     MODE(YUY2, 640, 480, "30/1")},
    {MODE(NV12, 3840, 2160, "30/1") MODE(YUY2, 1920, 1080, "5/1") MODE(NV12, 1920, 1080, "25/1"),
     MODE(NV12, 1920, 1080, "25/1")},
    {MJPEG_MODE MODE(UYVY, 1280, 720, "24/1"), MODE(UYVY, 1280, 720, "24/1")},
    {MODE(GRAY8, 640, 360, "15/1"), MODE(GRAY8, 640, 360, "15/1")},
    {MODE(YUY2, 2560, 1440, "5/1"), MODE(YUY2, 2560, 1440, "5/1")},
    {"video/x-raw,format=I420,width=[ 32, 3280, 2 ],height=[ 32, 2464, 2 ],framerate=30/1",
     MODE(I420, 1920, 1080, "30/1")},
    /* A mode that just misses a mark does not lose to a tiny or slow one. */
    {MODE(YUY2, 160, 120, "30/1") MODE(YUY2, 1280, 720, "24000/1001"),
     MODE(YUY2, 1280, 720, "24000/1001")},
    {MODE(YUY2, 640, 480, "20/1") MODE(YUY2, 160, 120, "30/1"), MODE(YUY2, 640, 480, "20/1")},
    {MODE(NV12, 320, 240, "30/1") MODE(NV12, 1920, 1200, "30/1"), MODE(NV12, 1920, 1200, "30/1")},
    {MODE(YUY2, 2592, 1944, "2/1") MODE(YUY2, 640, 480, "20/1"), MODE(YUY2, 640, 480, "20/1")},
    {MODE(YUY2, 1280, 720, "{ 15/1, 60/1 }"), MODE(YUY2, 1280, 720, "60/1")},
};

static void assert_caps(GstCaps *caps, const char *expected_text)
{
    g_autoptr(GstCaps) expected = gst_caps_from_string(expected_text);
    g_autofree char *text = gst_caps_to_string(caps);

    if (!gst_caps_is_subset(caps, expected))
        g_error("got %s, not %s", text, expected_text);
}

static gboolean list_modes(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
        return FALSE;
    gst_query_set_caps_result(query, gst_pad_get_element_private(pad));
    return TRUE;
}

static int fix_size(GstStructure *mode, int *width, int *height)
{
    gst_structure_fixate_field_nearest_int(mode, "width", *width);
    gst_structure_fixate_field_nearest_int(mode, "height", *height);
    gst_structure_get(mode, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
    return *width * *height;
}

/* As v4l2src does: it aims at the size of the peer's first structure, and takes the first of the
 * smallest modes that reach it, whatever their frame rates. */
static GstCaps *choose_like_v4l2src(GstCaps *modes, GstCaps *peer)
{
    g_autoptr(GstStructure) aim = gst_structure_copy(gst_caps_get_structure(peer, 0));
    g_autoptr(GstCaps) common = gst_caps_intersect_full(peer, modes, GST_CAPS_INTERSECT_FIRST);
    int aim_width = 3840, aim_height = 2160, least_area = G_MAXINT;
    guint choice = 0;

    fix_size(aim, &aim_width, &aim_height);
    for (guint i = 0; i < gst_caps_get_size(common); i++) {
        int width = aim_width, height = aim_height;
        const int area = fix_size(gst_caps_get_structure(common, i), &width, &height);

        if (width >= aim_width && height >= aim_height && area < least_area) {
            least_area = area;
            choice = i;
        }
    }
    return gst_caps_fixate(gst_caps_copy_nth(common, choice));
}

/* Links a mock camera to the description's element "first". */
static void assert_steered(const char *description, const Camera *camera)
{
    g_autoptr(GstElement) pipeline = test_pipeline("%s", description);
    g_autoptr(GstElement) first = gst_bin_get_by_name(GST_BIN(pipeline), "first");
    g_autoptr(GstPad) sink = gst_element_get_static_pad(first, "sink");
    g_autoptr(GstPad) source = gst_object_ref_sink(gst_pad_new("src", GST_PAD_SRC));
    g_autoptr(GstCaps) modes = gst_caps_from_string(camera->modes);

    gst_pad_set_element_private(source, modes);
    gst_pad_set_query_function(source, list_modes);
    g_assert_cmpint(gst_pad_link(source, sink), ==, GST_PAD_LINK_OK);

    g_autoptr(GstCaps) peer = gst_pad_peer_query_caps(source, NULL);
    g_autoptr(GstCaps) v4l2_choice = choose_like_v4l2src(modes, peer);
    /* Most other sources take the first of their modes that the peer lists. */
    g_autoptr(GstCaps) usual_choice = gst_caps_fixate(gst_pad_peer_query_caps(source, modes));

    assert_caps(v4l2_choice, camera->expected);
    assert_caps(usual_choice, camera->expected);
    for (guint i = 0; i < gst_caps_get_size(modes); i++) {
        g_autoptr(GstCaps) mode = gst_caps_copy_nth(modes, i);

        g_assert_cmpint(gst_caps_can_intersect(mode, peer), ==,
                        gst_structure_has_name(gst_caps_get_structure(mode, 0), "video/x-raw"));
    }
}

static void test_cameras(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(cameras); i++) {
        assert_steered("qnetdetect name=first ! video/x-raw,format=BGRx ! fakesink", &cameras[i]);
        assert_steered("videoconvert name=first ! qnetdetect ! fakesink", &cameras[i]);
    }
}

static void test_only_devices_are_steered(void)
{
    g_autoptr(GstSample) slow_and_large = test_first_sample(
        "videotestsrc pattern=black ! video/x-raw,format=I420,width=2560,height=1440,framerate=5/1 "
        "! videoscale ! videorate ! qnetdetect");
    g_autoptr(GstSample) plain = test_first_sample("videotestsrc ! qnetdetect");

    assert_caps(gst_sample_get_caps(slow_and_large), MODE(I420, 2560, 1440, "5/1"));
    assert_caps(gst_sample_get_caps(plain), "video/x-raw,width=320,height=240,framerate=30/1");
}

static void test_mjpeg_camera(void)
{
    g_autoptr(GstElement) bare =
        test_pipeline("videotestsrc num-buffers=2 ! jpegenc ! qnetdetect ! fakesink");
    g_autoptr(GstElement) cured =
        test_pipeline("videotestsrc num-buffers=2 ! jpegenc ! decodebin ! qnetdetect ! fakesink");
    g_autoptr(GError) error = NULL;

    g_assert_false(test_play(bare, &error));
    g_assert_nonnull(strstr(error->message, "decodebin"));
    g_assert_true(test_play(cured, NULL));
}

static void test_other_memory_is_negotiated_away(void)
{
    g_autoptr(GstElement) detect =
        gst_object_ref_sink(gst_element_factory_make("qnetdetect", NULL));
    g_autoptr(GstPad) sink = gst_element_get_static_pad(detect, "sink");
    g_autoptr(GstCaps) decoder =
        gst_caps_from_string("video/x-raw(memory:DMABuf),format=NV12;"
                             "video/x-raw(memory:GLMemory),format=RGBA; video/x-raw,format=NV12");
    g_autoptr(GstCaps) taken = gst_pad_query_caps(sink, decoder);

    g_assert_false(gst_caps_is_empty(taken));
    assert_caps(taken, "video/x-raw,format=NV12");
}

static void test_source_is_asked_for_the_sinks_format(void)
{
    g_autoptr(GstHarness) harness = gst_harness_new("qnetdetect");

    gst_harness_set_sink_caps_str(harness, "video/x-raw,format=BGRx");

    g_autoptr(GstCaps) taken = gst_pad_peer_query_caps(harness->srcpad, NULL);
    g_autoptr(GstCaps) first = gst_caps_copy_nth(taken, 0);

    assert_caps(first, "video/x-raw,format=BGRx");
}

static double mean_difference(GstBuffer *a, GstBuffer *b)
{
    GstMapInfo map_a, map_b;
    double sum = 0;

    g_assert_true(gst_buffer_map(a, &map_a, GST_MAP_READ));
    g_assert_true(gst_buffer_map(b, &map_b, GST_MAP_READ));
    g_assert_cmpuint(map_a.size, ==, map_b.size);
    for (gsize i = 0; i < map_a.size; i++)
        sum += abs(map_a.data[i] - map_b.data[i]);
    gst_buffer_unmap(a, &map_a);
    gst_buffer_unmap(b, &map_b);
    return sum / gst_buffer_get_size(a);
}

/* The sink changes its mind twice, so the element goes from converting to working in place. */
static void test_converts_when_it_must(void)
{
    static const char *const wishes[] = {"BGRx", "YUY2", "I420"};
    g_autoptr(GstSample) portrait = test_portrait("format=YUY2,colorimetry=bt709");
    GstCaps *const caps = gst_sample_get_caps(portrait);
    g_autoptr(GstHarness) harness = test_harness("qnetdetect draw=none track=false", caps);
    const QnetFace expected = test_only_face("qnetdetect track=false", portrait);

    for (guint i = 0; i < G_N_ELEMENTS(wishes); i++) {
        g_autofree char *wish = g_strconcat("video/x-raw,format=", wishes[i], NULL);
        g_autoptr(GstHarness) reference = test_harness("videoconvert dither=none", caps);

        gst_harness_set_sink_caps_str(harness, wish);
        gst_harness_set_sink_caps_str(reference, wish);

        g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, test_frame(portrait, i));
        g_autoptr(GstBuffer) right = gst_harness_push_and_pull(reference, test_frame(portrait, i));
        g_autoptr(GstCaps) output_caps = gst_pad_get_current_caps(harness->sinkpad);

        assert_caps(output_caps, wish);
        g_assert_cmpfloat(mean_difference(output, right), <, 1);
        g_assert_cmpuint(GST_BUFFER_PTS(output), ==, GST_BUFFER_PTS(right));
        test_assert_overlap(&test_faces(output).faces.faces->box, &expected.box, 0.999);
    }
}

static void test_conversion_keeps_other_metas(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=NV12");
    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(portrait));
    GstBuffer *const input = test_frame(portrait, 0);

    gst_harness_set_sink_caps_str(harness, "video/x-raw,format=BGRx");
    gst_buffer_add_video_region_of_interest_meta(input, "car", 1, 2, 3, 4)->id = 9;

    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, input);

    g_assert_nonnull(gst_buffer_get_video_region_of_interest_meta_id(output, 9));
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/negotiation/cameras", test_cameras);
    g_test_add_func("/negotiation/only-devices-are-steered", test_only_devices_are_steered);
    g_test_add_func("/negotiation/mjpeg-camera", test_mjpeg_camera);
    g_test_add_func("/negotiation/other-memory", test_other_memory_is_negotiated_away);
    g_test_add_func("/negotiation/sinks-format-first", test_source_is_asked_for_the_sinks_format);
    g_test_add_func("/negotiation/converts", test_converts_when_it_must);
    g_test_add_func("/negotiation/conversion-keeps-metas", test_conversion_keeps_other_metas);
    return g_test_run();
}
