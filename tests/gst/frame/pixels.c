/* What qnetframe's output shows: in every format, at any size, and where its meta says. */
#include "picture.h"

#include <math.h>

static GstBuffer *jump_to(GstHarness *harness, GstBuffer *frame, GstCaps *caps, QnetFace face)
{
    GstVideoInfo info;

    gst_video_info_from_caps(&info, caps);
    for (int i = 0;; i++) {
        GstBuffer *const input = gst_buffer_copy(frame);

        faces_meta_attach(input,
                          &(FrameFaces){info.width, info.height, TRUE, {&face, 1}, .cut = i});

        GstBuffer *const output = gst_harness_push_and_pull(harness, input);

        if (i)
            return output;
        gst_buffer_unref(output);
    }
}

/* A slope in each of the four channels, which interpolation leaves a slope. */
static double slope(int channel, double x, double y)
{
    static const double across[] = {0.5, 2, -1.5, 1}, down[] = {1, 0.5, 1, -2};

    return 128 + across[channel] * (x - 40) + down[channel] * (y - 30);
}

static GstBuffer *draw_slopes(GstCaps *caps)
{
    GstBuffer *const buffer = picture_flat(caps, 0);
    GstVideoFrame frame;
    GstVideoInfo info;

    gst_video_info_from_caps(&info, caps);
    g_assert_true(gst_video_frame_map(&frame, &info, buffer, GST_MAP_WRITE));
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS(&info); c++) {
        const GstVideoFormatInfo *const format = info.finfo;
        /* Some releases count P010's offsets in samples, and others in bytes. */
        const int offset = format->depth[c] == 8 ? format->poffset[c] : 2 * !!format->poffset[c];

        for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&frame, c); y++) {
            for (int x = 0; x < GST_VIDEO_FRAME_COMP_WIDTH(&frame, c); x++) {
                guint8 *const sample = (guint8 *)frame.data[format->plane[c]] + offset +
                                       y * GST_VIDEO_FRAME_COMP_STRIDE(&frame, c) +
                                       x * GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, c);
                const double value = slope((c + 1) % 4, (x + 0.5) * (1 << format->w_sub[c]),
                                           (y + 0.5) * (1 << format->h_sub[c]));

                if (format->depth[c] == 8)
                    *sample = lround(value);
                else
                    GST_WRITE_UINT16_LE(sample, lround(value * 4) << format->shift[c]);
            }
        }
    }
    gst_video_frame_unmap(&frame);
    return buffer;
}

static void check_format(const char *name, int width, int height)
{
    g_autoptr(GstCaps) caps = picture_caps(name, 81, 61, "");
    g_autoptr(GstBuffer) input = draw_slopes(caps);
    g_autofree char *description = g_strdup_printf(
        "qnetframe ! capsfilter caps=video/x-raw,width=%d,height=%d", width, height);
    g_autoptr(GstHarness) harness = test_harness(description, caps);
    const QnetFace face = {1, .score = 1, .box = {40.3F, 20.7F, 10, 13.1F}};
    g_autoptr(GstBuffer) output = jump_to(harness, input, caps, face);
    g_autoptr(GstCaps) out_caps = gst_pad_get_current_caps(harness->sinkpad);
    g_auto(Picture) picture = picture_read(output, out_caps);
    const GstVideoFormatInfo *const format =
        gst_video_format_get_info(gst_video_format_from_string(name));
    const QnetRect moved = test_faces(output).faces.faces[0].box;
    const double scale = face.box.height / moved.height;

    g_assert_cmpfloat_with_epsilon(moved.width / moved.height, 10 / 13.1, 0.001);
    for (guint c = 0; c < format->n_components; c++) {
        const int across = 1 << format->w_sub[c], down = 1 << format->h_sub[c];

        /* The outermost samples are not interpolated with what is outside the shot. */
        for (int y = 4 * down; y < height - 4 * down; y += down) {
            for (int x = 4 * across; x < width - 4 * across; x += across) {
                const double expected =
                    slope((c + 1) % 4, face.box.x + (x + across / 2.0 - moved.x) * scale,
                          face.box.y + (y + down / 2.0 - moved.y) * scale);
                const double got =
                    picture_at(&picture, x, y)[(c + 1) % 4] / (format->depth[c] == 8 ? 1.0 : 4.0);

                assert_pixel(fabs(got - expected) < (format->depth[c] == 8 ? 1.6 : 0.7), x, y);
            }
        }
    }
}

static void test_formats(void)
{
    g_auto(GStrv) formats = test_video_formats();

    for (char **format = formats; *format; format++) {
        g_test_message("%s", *format);
        check_format(*format, 80, 60);
        check_format(*format, 26, 20);
    }
}

static void test_whole_picture_is_unchanged(void)
{
    static const int sizes[][2] = {{1, 1}, {3, 5}, {67, 31}, {128, 64}};
    g_auto(GStrv) formats = test_video_formats();

    for (char **format = formats; *format; format++) {
        for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
            g_autoptr(GstCaps) caps = picture_caps(*format, sizes[i][0], sizes[i][1], "");
            g_autoptr(GstHarness) harness = test_harness("qnetframe", caps);
            g_autoptr(GstBuffer) input = picture_noise(caps, 6);
            g_autoptr(GstBuffer) output =
                gst_harness_push_and_pull(harness, picture_with_faces(input, NULL, 0));
            g_auto(Picture) before = picture_read(input, caps);
            g_auto(Picture) after = picture_read(output, caps);

            g_test_message("%s %dx%d", *format, sizes[i][0], sizes[i][1]);
            for (int y = 0; y < before.height; y++)
                for (int x = 0; x < before.width; x++)
                    assert_pixel(!picture_differs(&before, &after, x, y), x, y);
        }
    }
}

static void test_sizes(void)
{
    /* The input's pixel aspect, what is asked for, and the output. */
    static const char *const cases[][3] = {
        {"1/1", "", "1/1,width=640,height=360"},
        {"1/1", ",height=180", "1/1,width=320,height=180"},
        {"1/1", ",width=1280", "1/1,width=1280,height=720"},
        {"1/1", ",width=202,height=360", "1/1,width=202,height=360"},
        {"3/2", "", "3/2,width=640,height=360"},
        {"3/2", ",pixel-aspect-ratio=1/1", "1/1,width=960,height=360"},
        {"3/2", ",width=202,height=360", "1/1,width=202,height=360"},
        {"3/2", ",width=202,height=360,pixel-aspect-ratio=[1/9,9/1]", "1/1,width=202,height=360"},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GstSample) sample = test_first_sample(
            "videotestsrc ! video/x-raw,width=640,height=360,pixel-aspect-ratio=%s ! "
            "qnetdetect ! qnetframe ! video/x-raw%s ! identity",
            cases[i][0], cases[i][1]);
        g_autofree char *text = g_strconcat("video/x-raw,pixel-aspect-ratio=", cases[i][2], NULL);
        g_autoptr(GstCaps) expected = gst_caps_from_string(text);

        g_assert_true(gst_caps_is_subset(gst_sample_get_caps(sample), expected));
    }
}

/* A second detector finds the real face where the first one's meta and region were carried. */
static void test_real_face(void)
{
    g_autoptr(GstSample) sample = test_first_sample(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! "
        "video/x-raw,width=170,height=200,pixel-aspect-ratio=1/1 ! videobox left=-380 right=-90 "
        "top=-40 bottom=-120 ! imagefreeze ! video/x-raw,framerate=30/1 ! identity");
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect draw=none ! qnetframe", gst_sample_get_caps(sample));
    g_autoptr(GstBuffer) settled = NULL;

    for (guint i = 0; i < 120; i++) {
        g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, test_frame(sample, i));
        GstMapInfo map;

        if (i == 89)
            settled = gst_buffer_copy_deep(output);
        if (i < 90)
            continue;
        g_assert_true(gst_buffer_map(output, &map, GST_MAP_READ));
        g_assert_cmpint(gst_buffer_memcmp(settled, 0, map.data, map.size), ==, 0);
        gst_buffer_unmap(output, &map);
    }

    const QnetFace carried = test_faces(settled).faces.faces[0];
    const GstVideoRegionOfInterestMeta *const region =
        gst_buffer_get_video_region_of_interest_meta(settled);
    g_autoptr(GstSample) framed = gst_sample_new(settled, gst_sample_get_caps(sample), NULL, NULL);
    const QnetFace found = test_only_face("qnetdetect", framed);

    test_assert_overlap(&carried.box, &found.box, 0.8);
    test_assert_overlap(&carried.box, (&(QnetRect){region->x, region->y, region->w, region->h}),
                        0.9);
    g_assert_cmpfloat_with_epsilon(found.box.x + found.box.width / 2, 320, 15);
    g_assert_cmpfloat_with_epsilon(found.box.height, 0.4 * 360, 15);
}

static void test_warns_without_a_detector(void)
{
    g_autoptr(GstCaps) caps = picture_caps("I420", 32, 32, "");
    g_autoptr(GstHarness) harness = test_harness("qnetframe", caps);
    g_autoptr(Listener) listener = listener_new(harness);

    gst_buffer_unref(gst_harness_push_and_pull(harness, picture_flat(caps, 0)));

    g_autofree char *warning = listener_pop(listener, GST_MESSAGE_WARNING);

    g_assert_nonnull(strstr(warning, "Put qnetdetect before qnetframe"));
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/frame/formats", test_formats);
    g_test_add_func("/frame/whole-picture-is-unchanged", test_whole_picture_is_unchanged);
    g_test_add_func("/frame/sizes", test_sizes);
    g_test_add_func("/frame/real-face", test_real_face);
    g_test_add_func("/frame/warns-without-a-detector", test_warns_without_a_detector);
    return g_test_run();
}
