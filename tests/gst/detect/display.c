/* qnetdetect straight into real video sinks, on the 640x640 screen that xvfb-run makes. */
#include "support.h"

#define BOX_COLOR 0xff00ff00u

#ifdef __SANITIZE_ADDRESS__ /* under which software OpenGL takes many minutes to start */
#define SLOW_SINKS ",glimagesink:0"
#else
#define SLOW_SINKS ""
#endif

/* The bounds of the pure green pixels on the screen. */
static QnetRect find_box_on_screen(void)
{
    g_autoptr(GstSample) screen = test_first_sample(
        "ximagesrc use-damage=false show-pointer=false ! videoconvert ! video/x-raw,format=RGBx");
    int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;
    GstMapInfo map;

    g_assert_true(gst_buffer_map(gst_sample_get_buffer(screen), &map, GST_MAP_READ));
    for (int i = 0; i < 640 * 640; i++) {
        const guint8 *const pixel = map.data + 4 * i;

        if (pixel[0] < 40 && pixel[1] > 215 && pixel[2] < 40) {
            left = MIN(left, i % 640), right = MAX(right, i % 640 + 1);
            top = MIN(top, i / 640), bottom = MAX(bottom, i / 640 + 1);
        }
    }
    gst_buffer_unmap(gst_sample_get_buffer(screen), &map);
    return right ? (QnetRect){left, top, right - left, bottom - top} : (QnetRect){0};
}

static const char *chosen_sink(GstElement *pipeline)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");

    return GST_OBJECT_NAME(
        gst_element_get_factory(GST_IS_BIN(sink) ? GST_BIN_CHILDREN(sink)->data : sink));
}

static void assert_shows_box(const char *format, const char *sink)
{
    if (!test_elements_or_skip("ximagesink ximagesrc autovideosink"))
        return;

    g_autoptr(GstSample) portrait = test_portrait("format=RGB");
    const QnetFace face = test_only_face("qnetdetect", portrait);
    g_autoptr(GstElement) pipeline = test_pipeline(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoconvert ! imagefreeze ! "
        "video/x-raw,format=%s,framerate=5/1 ! qnetdetect draw=box line-width=4 color=%u ! "
        "%s name=sink",
        format, BOX_COLOR, sink);
    QnetRect shown = {0};

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_assert_cmpint(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), ==,
                    GST_STATE_CHANGE_SUCCESS);
    g_test_message("the sink is %s", chosen_sink(pipeline));
    g_assert_true(g_str_has_suffix(chosen_sink(pipeline), "imagesink"));
    for (int tries = 0; tries < 100 && shown.width == 0; tries++) {
        g_usleep(100000);
        shown = find_box_on_screen();
    }
    /* The window may be anywhere. */
    shown.x = face.box.x;
    shown.y = face.box.y;
    test_assert_overlap(&shown, &face.box, 0.85);
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void test_yuy2_into_ximagesink(void)
{
    assert_shows_box("YUY2", "ximagesink");
}

static void test_nv12_into_autovideosink(void)
{
    assert_shows_box("NV12", "autovideosink");
}

int main(int argc, char **argv)
{
    /* These would reach a real screen. */
    g_unsetenv("WAYLAND_DISPLAY");
    g_setenv("GST_PLUGIN_FEATURE_RANK", "kmssink:0,dfbvideosink:0,waylandsink:0" SLOW_SINKS, TRUE);
    test_gst_init(&argc, &argv);
    g_test_add_func("/display/yuy2-into-ximagesink", test_yuy2_into_ximagesink);
    g_test_add_func("/display/nv12-into-autovideosink", test_nv12_into_autovideosink);
    return g_test_run();
}
