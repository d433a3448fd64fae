/* What qnetredact does to one frame. */
#include "picture.h"

#include <math.h>

static GstBuffer *redact(const char *properties, GstCaps *caps, GstBuffer *frame,
                         const QnetRect *box)
{
    g_autofree char *description = g_strconcat("qnetredact ", properties, NULL);
    g_autoptr(GstHarness) harness = test_harness(description, caps);
    GstBuffer *const hidden =
        gst_harness_push_and_pull(harness, picture_with_faces(frame, &(QnetFace){.box = *box}, 1));

    g_assert_nonnull(hidden);
    return hidden;
}

/* Whether the pixel's centre is in the default margin's shape, grown by `slack` pixels. */
static gboolean in_cover(QnetRect box, gboolean ellipse, double slack, int x, int y)
{
    const double dx = fabs(x + 0.5 - box.x - box.width / 2.0) / (0.75 * box.width + slack);
    const double dy = fabs(y + 0.5 - box.y - box.height / 2.0) / (0.75 * box.height + slack);

    return (ellipse ? hypot(dx, dy) : fmax(dx, dy)) <= 1;
}

/* Each mean is of a few hundred samples of noise, and so lies near the middle of the range. */
static gboolean is_smooth_noise(const guint16 *pixel, int top)
{
    for (int c = 1; c < 4; c++) {
        if (abs(2 * pixel[c] - top) > top / 3)
            return FALSE;
    }
    return TRUE;
}

static void check_cover(const char *format, const char *fields, const char *method,
                        gboolean ellipse, QnetRect box)
{
    g_autofree char *properties =
        g_strdup_printf("method=%s shape=%s", method, ellipse ? "ellipse" : "box");
    g_autoptr(GstCaps) caps = picture_caps(format, 151, *fields ? 140 : 141, fields);
    g_autoptr(GstBuffer) noise = picture_noise(caps, 10);
    g_autoptr(GstBuffer) hidden = redact(properties, caps, noise, &box);
    g_auto(Picture) before = picture_read(noise, caps), after = picture_read(hidden, caps);
    const GstVideoFormatInfo *const info =
        gst_video_format_get_info(gst_video_format_from_string(format));
    const int scale = info->bits > 8 ? 4 : 1;
    const int dark = GST_VIDEO_FORMAT_INFO_IS_YUV(info) ? 16 * scale : 0;
    const int grey = GST_VIDEO_FORMAT_INFO_IS_RGB(info) ? 0 : 128 * scale;
    const double chroma_reach = *fields ? 2 * info->w_sub[1] : info->w_sub[1];

    g_test_message("%s %s %s", format, fields, properties);
    for (int y = 0; y < after.height; y++) {
        for (int x = 0; x < after.width; x++) {
            const guint16 *const pixel = picture_at(&after, x, y);

            if (!in_cover(box, ellipse, 1.5 * (0.5 + chroma_reach), x, y))
                assert_pixel(!picture_differs(&before, &after, x, y), x, y);
            else if (!in_cover(box, ellipse, 0, x, y))
                continue;
            else if (g_str_equal(method, "fill"))
                assert_pixel((pixel[0] == 255 || !GST_VIDEO_FORMAT_INFO_HAS_ALPHA(info)) &&
                                 pixel[1] == dark && pixel[2] == grey && pixel[3] == grey,
                             x, y);
            else
                assert_pixel(is_smooth_noise(pixel, 256 * scale), x, y);
        }
    }
    picture_assert_same_padding(noise, hidden, caps);
}

static void test_method(gconstpointer method)
{
    const QnetRect inside = {41.3f, 30.6f, 61, 72}, at_the_edges = {101, 91, 70, 80};
    g_auto(GStrv) formats = test_video_formats();

    for (char **format = formats; *format; format++) {
        check_cover(*format, "", method, TRUE, inside);
        check_cover(*format, "", method, FALSE, inside);
        check_cover(*format, "", method, TRUE, at_the_edges);
        check_cover(*format, "interlace-mode=interleaved", method, TRUE, inside);
    }
}

static void test_margin(void)
{
    static const QnetRect box = {30, 20, 20, 10};
    static const struct {
        const char *properties;
        QnetRect cover;
    } cases[] = {
        {"method=fill shape=box margin=0", {30, 20, 20, 10}},
        {"method=fill shape=box margin=1", {10, 10, 60, 30}},
    };
    g_autoptr(GstCaps) caps = picture_caps("GRAY8", 77, 49, "");
    g_autoptr(GstBuffer) white = picture_flat(caps, 255);

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GstBuffer) hidden = redact(cases[i].properties, caps, white, &box);
        g_auto(Picture) after = picture_read(hidden, caps);

        for (int y = 0; y < after.height; y++) {
            for (int x = 0; x < after.width; x++)
                assert_pixel(picture_at(&after, x, y)[1] ==
                                 (picture_distance(cases[i].cover, x, y) < 0 ? 0 : 255),
                             x, y);
        }
    }
}

/* The contrast that is left of a chequerboard with squares the size of an eye. */
static int contrast_left(const char *properties, QnetRect box)
{
    const int width = 3840, height = 2160, square = box.height / 8;
    g_autoptr(GstCaps) caps = picture_caps("GRAY8", width, height, "");
    g_autoptr(GstBuffer) board = picture_flat(caps, 0);
    GstMapInfo map;

    g_assert_true(gst_buffer_map(board, &map, GST_MAP_WRITE));
    for (int y = 0; y < height; y++) {
        for (int x = y / square % 2 * square; x < width; x += 2 * square)
            memset(map.data + y * width + x, 255, MIN(square, width - x));
    }
    gst_buffer_unmap(board, &map);

    g_autoptr(GstBuffer) hidden = redact(properties, caps, board, &box);
    int darkest = 255, lightest = 0;
    g_assert_true(gst_buffer_map(hidden, &map, GST_MAP_READ));
    for (int y = box.y; y < box.y + box.height; y++) {
        for (int x = box.x; x < box.x + box.width; x++) {
            darkest = MIN(darkest, map.data[y * width + x]);
            lightest = MAX(lightest, map.data[y * width + x]);
        }
    }
    gst_buffer_unmap(hidden, &map);
    return lightest - darkest;
}

static void test_strength_follows_size(void)
{
    const QnetRect close_up = {1003, 0, 1800, 2160}, distant = {3001, 502, 32, 40};

    g_assert_cmpint(contrast_left("method=blur", close_up), <, 16);
    g_assert_cmpint(contrast_left("method=blur", distant), <, 16);
    g_assert_cmpint(contrast_left("method=pixelate", close_up), <, 16);
    g_assert_cmpint(contrast_left("method=pixelate", distant), <, 16);
}

static void test_extreme_boxes(void)
{
    static const QnetRect everything = {-1e38f, -1e38f, 3e38f, 3e38f};
    static const QnetRect nothing[] = {
        {1e30f, 5, 10, 10}, {-3e38f, -3e38f, 1e-40f, 1}, {1, 1, 0, 0}};
    static const int sides[] = {1, 2, 3, 7, 64};

    for (gsize i = 0; i < G_N_ELEMENTS(sides); i++) {
        g_autoptr(GstCaps) caps = picture_caps("NV12", sides[i], sides[i], "");
        g_autoptr(GstBuffer) noise = picture_noise(caps, 4);
        g_autoptr(GstBuffer) hidden = redact("", caps, noise, &everything);
        g_auto(Picture) before = picture_read(noise, caps), after = picture_read(hidden, caps);

        for (int pixel = 1; pixel < sides[i] * sides[i]; pixel++)
            g_assert_cmpmem(after.pixels[pixel], 8, after.pixels[0], 8);
        for (gsize k = 0; k < G_N_ELEMENTS(nothing); k++) {
            g_autoptr(GstBuffer) passed = redact("", caps, noise, &nothing[k]);
            g_auto(Picture) same = picture_read(passed, caps);
            const gsize size = sides[i] * sides[i] * sizeof *same.pixels;
            g_assert_cmpmem(same.pixels, size, before.pixels, size);
        }
    }
}

static void test_shared_frame_is_not_written(void)
{
    g_autoptr(GstCaps) caps = picture_caps("GRAY8", 8, 8, "");
    g_autoptr(GstBuffer) white = picture_flat(caps, 255);
    g_autoptr(GstBuffer) shared = picture_with_faces(white, &(QnetFace){.box = {0, 0, 8, 8}}, 1);
    g_autoptr(GstHarness) harness = test_harness("qnetredact method=fill", caps);
    g_autoptr(GstBuffer) hidden = gst_harness_push_and_pull(harness, gst_buffer_ref(shared));

    g_assert_cmpint(gst_buffer_memcmp(shared, 0, "\xff", 1), ==, 0);
    g_assert_cmpint(gst_buffer_memcmp(hidden, 0, "\x00", 1), ==, 0);
    g_assert_cmpuint(test_faces(hidden).faces.n_faces, ==, 1);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_data_func("/redact/blur", "blur", test_method);
    g_test_add_data_func("/redact/pixelate", "pixelate", test_method);
    g_test_add_data_func("/redact/fill", "fill", test_method);
    g_test_add_func("/redact/margin", test_margin);
    g_test_add_func("/redact/strength-follows-size", test_strength_follows_size);
    g_test_add_func("/redact/extreme-boxes", test_extreme_boxes);
    g_test_add_func("/redact/shared-frame-is-not-written", test_shared_frame_is_not_written);
    return g_test_run();
}
