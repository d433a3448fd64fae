/* qnetoverlay, and with it the drawing of qnetdetect. */
#include "picture.h"

#include <math.h>

static const QnetFace plain_face = {
    .id = 7,
    .score = 0.94f,
    .box = {40.25f, 50.5f, 72, 80},
    .landmark_mask = 1 << QNET_LANDMARK_NOSE | 1 << QNET_LANDMARK_LEFT_EYE,
    .landmarks = {[QNET_LANDMARK_NOSE] = {75.5f, 95.5f},
                  [QNET_LANDMARK_LEFT_EYE] = {91, 76.25f},
                  [QNET_LANDMARK_MOUTH] = {75, 115}},
};

static GstBuffer *draw(const char *description, GstCaps *caps, GstBuffer *frame,
                       const QnetFace *faces, guint n_faces)
{
    g_autoptr(GstHarness) harness = test_harness(description, caps);
    GstBuffer *const drawn =
        gst_harness_push_and_pull(harness, picture_with_faces(frame, faces, n_faces));

    g_assert_nonnull(drawn);
    return drawn;
}

static Picture draw_on_black(const char *description, int width, int height, const QnetFace *face)
{
    g_autoptr(GstCaps) caps = picture_caps("RGB", width, height, "");
    g_autoptr(GstBuffer) black = picture_flat(caps, 0);
    g_autoptr(GstBuffer) drawn = draw(description, caps, black, face, 1);

    return picture_read(drawn, caps);
}

/* The bounds of what is not black. */
static QnetRect drawn_bounds(const Picture *picture)
{
    int left = picture->width, top = picture->height, right = 0, bottom = 0;

    for (int y = 0; y < picture->height; y++) {
        for (int x = 0; x < picture->width; x++) {
            if (!picture_at(picture, x, y)[1])
                continue;
            left = MIN(left, x), right = MAX(right, x + 1);
            top = MIN(top, y), bottom = MAX(bottom, y + 1);
        }
    }
    return (QnetRect){left, top, right - left, bottom - top};
}

static double dot_distance(const QnetFace *face, int x, int y)
{
    double distance = INFINITY;

    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        if (face->landmark_mask & 1u << i)
            distance = fmin(distance,
                            hypot(x + 0.5 - face->landmarks[i].x, y + 0.5 - face->landmarks[i].y));
    }
    return distance;
}

static void check_format(const char *format, int width, int height, int padding)
{
    g_autoptr(GstCaps) caps = picture_caps(format, width, height, "");
    g_autoptr(GstBuffer) noise = picture_noise(caps, padding);
    g_autoptr(GstBuffer) drawn =
        draw("qnetoverlay draw=box+landmarks line-width=6 color=0xffffffff", caps, noise,
             &plain_face, 1);
    g_auto(Picture) before = picture_read(noise, caps), after = picture_read(drawn, caps);
    const GstVideoFormatInfo *const info =
        gst_video_format_get_info(gst_video_format_from_string(format));
    const int scale = info->bits > 8 ? 4 : 1;
    const int first = GST_VIDEO_FORMAT_INFO_IS_YUV(info) ? 235 * scale : 255;
    const int second = GST_VIDEO_FORMAT_INFO_IS_RGB(info) ? 255 : 128 * scale;
    /* A chroma sample reaches one pixel further. */
    const double slack = 0.5 + info->w_sub[1];

    g_test_message("%s %dx%d", format, width, height);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            const double outside = fmin(fabs(picture_distance(plain_face.box, x, y)) - 3,
                                        dot_distance(&plain_face, x, y) - 3);
            const guint16 *const pixel = picture_at(&after, x, y);

            /* A dot has a rim of one pixel. */
            if (outside > 1.5 * slack && dot_distance(&plain_face, x, y) - 4 > 1.5 * slack)
                assert_pixel(!picture_differs(&before, &after, x, y), x, y);
            if (outside < -1.5 * slack || (outside < -2 && !info->w_sub[1]))
                assert_pixel(pixel[1] == first && pixel[2] == second && pixel[3] == second &&
                                 (pixel[0] == 255 || !GST_VIDEO_FORMAT_INFO_HAS_ALPHA(info)),
                             x, y);
        }
    }
    picture_assert_same_padding(noise, drawn, caps);
}

static void test_formats(void)
{
    g_auto(GStrv) formats = test_video_formats();

    for (char **format = formats; *format; format++) {
        check_format(*format, 160, 144, 0);
        check_format(*format, 113, 131, 6); /* the line passes the odd edges */
    }
}

static void test_colorimetry(void)
{
    static const struct {
        const char *format, *fields;
        guint16 green[3];
    } cases[] = {
        {"NV12", "colorimetry=bt601", {145, 54, 34}},
        {"NV21", "colorimetry=bt709", {173, 42, 26}},
        {"YV12", "colorimetry=1:4:0:0", {150, 44, 21}},
        {"UYVY", "colorimetry=1:3:0:0", {182, 30, 12}},
        {"P010_10LE", "colorimetry=bt2020", {658, 189, 100}},
        {"I420_10LE", "colorimetry=bt709", {691, 167, 105}},
        {"xBGR", "", {0, 255, 0}},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GstCaps) caps = picture_caps(cases[i].format, 160, 144, cases[i].fields);
        g_autoptr(GstBuffer) noise = picture_noise(caps, 0);
        g_autoptr(GstBuffer) drawn =
            draw("qnetoverlay line-width=6 color=0x00ff00", caps, noise, &plain_face, 1);
        g_auto(Picture) after = picture_read(drawn, caps);

        for (int c = 0; c < 3; c++)
            g_assert_cmpint(picture_at(&after, 40, 90)[c + 1], ==, cases[i].green[c]);
    }
}

static double shared_length(double begin, double end, int pixel)
{
    return fmax(fmin(end, pixel + 1) - fmax(begin, pixel), 0);
}

/* How much of the pixel is in `box`, grown by `margin`. */
static double shared_area(QnetRect box, double margin, int x, int y)
{
    return shared_length(box.x - margin, box.x + box.width + margin, x) *
           shared_length(box.y - margin, box.y + box.height + margin, y);
}

static void test_coverage_is_exact(void)
{
    for (int i = 0; i < 300; i++) {
        const int line = g_test_rand_int_range(1, 8), alpha = i % 2 ? 255 : 128;
        const QnetFace face = {
            .box = {g_test_rand_double_range(-20, 40), g_test_rand_double_range(-20, 40),
                    g_test_rand_double_range(21, 60), g_test_rand_double_range(21, 60)}};
        const QnetFace small = {.box = {face.box.x / 2 + 12, face.box.y / 2 + 12,
                                        face.box.width / 3 - 6, face.box.height / 3 - 6}};
        const QnetFace *const chosen = i % 3 ? &face : &small;
        g_autofree char *description =
            g_strdup_printf("qnetoverlay draw=box line-width=%d color=0x%02xff0000", line, alpha);
        g_auto(Picture) after = draw_on_black(description, 61, 47, chosen);

        for (int y = 0; y < after.height; y++) {
            for (int x = 0; x < after.width; x++) {
                const double expected = alpha * (shared_area(chosen->box, line / 2.0, x, y) -
                                                 shared_area(chosen->box, -line / 2.0, x, y));
                assert_pixel(fabs(picture_at(&after, x, y)[1] - expected) <= (expected ? 4 : 0), x,
                             y);
            }
        }
    }
}

static void test_each_track_has_a_color(void)
{
    guint16 colors[8][4];

    for (gsize i = 0; i < G_N_ELEMENTS(colors); i++) {
        const QnetFace face = {.id = i + 1, .box = {10, 10, 20, 20}};
        g_auto(Picture) after = draw_on_black("qnetoverlay draw=box", 40, 40, &face);

        memcpy(colors[i], picture_at(&after, 10, 20), sizeof *colors);
        for (gsize other = 0; other < i; other++)
            g_assert_true(memcmp(colors[i], colors[other], sizeof *colors) != 0);
    }
}

static void test_label(void)
{
    QnetFace other_score = plain_face;
    other_score.score = 0.51f;
    const char *const description = "qnetoverlay draw=label color=0xffffffff";
    g_auto(Picture) small = draw_on_black(description, 320, 240, &plain_face);
    g_auto(Picture) other = draw_on_black(description, 320, 240, &other_score);
    g_auto(Picture) large = draw_on_black(description, 2560, 1440, &plain_face);
    const QnetRect label = drawn_bounds(&small);
    int n_dark = 0, n_changed = 0;

    g_assert_cmpfloat_with_epsilon(label.x, plain_face.box.x, 2.5);
    g_assert_cmpfloat_with_epsilon(label.y + label.height, plain_face.box.y, 2.5);
    g_assert_cmpfloat(drawn_bounds(&large).height, >, 1.5 * label.height);
    for (int y = label.y; y < label.y + label.height; y++) {
        for (int x = label.x; x < label.x + label.width; x++) {
            n_dark += picture_at(&small, x, y)[1] < 100;
            n_changed += picture_differs(&small, &other, x, y);
        }
    }
    g_assert_cmpint(n_dark, >, label.width * label.height / 12);
    g_assert_cmpint(n_dark, <, label.width * label.height / 2);
    g_assert_cmpint(n_changed, >, 20);
}

/* What a player shows for a frame with this tag, whose face is in the very middle. */
static Picture shown_label(const char *tag, const char *properties)
{
    const QnetFace face = {.id = 12, .score = 0.7f, .box = {50, 50, 60, 60}};
    g_autoptr(GstCaps) caps = picture_caps("RGB", 160, 160, "");
    g_autoptr(GstBuffer) black = picture_flat(caps, 0);
    g_autofree char *description =
        g_strdup_printf("qnetoverlay draw=label color=0xffffffff %s ! videoflip video-direction=%s",
                        properties, *properties ? "90r" : "auto");
    g_autoptr(GstHarness) harness = test_harness(description, caps);

    gst_harness_push_event(
        harness, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tag, NULL)));
    g_autoptr(GstBuffer) shown =
        gst_harness_push_and_pull(harness, picture_with_faces(black, &face, 1));
    return picture_read(shown, caps);
}

static void assert_same_label(const Picture *a, const Picture *b)
{
    const QnetRect first = drawn_bounds(a), second = drawn_bounds(b);

    g_assert_cmpfloat_with_epsilon(first.x, second.x, 2.5);
    g_assert_cmpfloat_with_epsilon(first.y, second.y, 2.5);
    g_assert_cmpfloat(first.width, ==, second.width);
    g_assert_cmpfloat(first.height, ==, second.height);
    for (int y = 0; y < first.height; y++) {
        for (int x = 0; x < first.width; x++)
            assert_pixel(abs(picture_at(a, first.x + x, first.y + y)[1] -
                             picture_at(b, second.x + x, second.y + y)[1]) < 64,
                         x, y);
    }
}

static void test_labels_are_upright(void)
{
    static const char *const tags[] = {"rotate-90",      "rotate-180",     "rotate-270",
                                       "flip-rotate-0",  "flip-rotate-90", "flip-rotate-180",
                                       "flip-rotate-270"};
    g_auto(Picture) upright = shown_label("rotate-0", "");
    g_auto(Picture) overridden = shown_label("rotate-180", "orientation=90r");

    assert_same_label(&upright, &overridden);
    for (gsize i = 0; i < G_N_ELEMENTS(tags); i++) {
        g_auto(Picture) turned = shown_label(tags[i], "");
        g_test_message("%s", tags[i]);
        assert_same_label(&upright, &turned);
    }
}

static void test_label_stays_in_view(void)
{
    const QnetFace face = {.id = 1, .score = 1, .box = {130, 30, 50, 50}};
    g_autoptr(GstCaps) caps = picture_caps("RGB", 200, 160, "");
    g_autoptr(GstBuffer) black = picture_flat(caps, 0);
    GstVideoCropMeta *const crop = gst_buffer_add_video_crop_meta(black);

    crop->x = 20, crop->y = 40, crop->width = 120, crop->height = 100;
    g_autoptr(GstBuffer) drawn = draw("qnetoverlay draw=label", caps, black, &face, 1);
    g_auto(Picture) after = picture_read(drawn, caps);
    const QnetRect label = drawn_bounds(&after);
    g_assert_cmpfloat(label.y, ==, 40);
    g_assert_cmpfloat_with_epsilon(label.x + label.width, 140, 1.5);
}

static Picture draw_found(const char *description, guint8 grey, FrameFaces found)
{
    g_autoptr(GstCaps) caps = picture_caps("RGB", 320, 240, "");
    g_autoptr(GstHarness) harness = test_harness(description, caps);
    GstBuffer *const frame = picture_flat(caps, grey);

    found.width = 320;
    found.height = 240;
    faces_meta_attach(frame, &found);

    g_autoptr(GstBuffer) drawn = gst_harness_push_and_pull(harness, frame);
    return picture_read(drawn, caps);
}

static int count_green_over(const Picture *picture, int level)
{
    int count = 0;

    for (int i = 0; i < picture->width * picture->height; i++)
        count += picture->pixels[i][2] > level;
    return count;
}

/* Half-transparent labels would be brighter where two met. */
static void test_labels_do_not_overlap(void)
{
    const char *const description = "qnetoverlay draw=label color=0x8000ff00";
    QnetFace faces[60];

    for (guint i = 0; i < G_N_ELEMENTS(faces); i++)
        faces[i] = (QnetFace){i + 1, .score = 0.8f, .box = {i * 53 % 300, i * 37 % 220, 20, 24}};

    g_auto(Picture) one = draw_found(description, 0, (FrameFaces){.faces = {faces, 1}});
    g_auto(Picture) crowd = draw_found(description, 0, (FrameFaces){.faces = {faces, 60}});
    g_assert_cmpint(count_green_over(&crowd, 100), >, 5 * count_green_over(&one, 100));
    g_assert_cmpint(count_green_over(&crowd, 130), ==, 0);
    for (guint i = 1; i < G_N_ELEMENTS(faces); i++) {
        const QnetRect box = faces[i].box;

        if (box.y > 20)
            g_assert_cmpint(picture_at(&crowd, box.x + 10, box.y + 12)[2], ==, 0);
    }
}

static void test_dots_show_on_their_own_color(void)
{
    const QnetFace small = {.box = {40, 40, 16, 20}, .landmark_mask = 1, .landmarks = {{46, 48}}};
    const FrameFaces found = {.faces = {&small, 1}};
    g_auto(Picture) white = draw_found("qnetoverlay draw=landmarks color=0xffffff", 255, found);
    g_auto(Picture) black = draw_found("qnetoverlay draw=landmarks color=0xff000000", 0, found);

    g_assert_cmpint(320 * 240 - count_green_over(&white, 128), >=, 4);
    g_assert_cmpint(count_green_over(&black, 128), >=, 4);
}

static void test_pose(void)
{
    static const struct {
        QnetPose pose;
        int x, y; /* on the blue axis, which points ahead */
    } cases[] = {{{-60}, 110, 120}, {{0, 60}, 160, 70}, {{60, 0, 90}, 160, 170}};
    const QnetFace face = {.box = {110, 70, 100, 100}};

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const QnetFaceDetails details = {TRUE, cases[i].pose};
        g_auto(Picture) after = draw_found("qnetoverlay draw=pose", 0,
                                           (FrameFaces){.faces = {&face, 1}, .details = &details});

        g_assert_cmpint(picture_at(&after, cases[i].x, cases[i].y)[3], >, 200);
    }

    g_auto(Picture) unknown =
        draw_found("qnetoverlay draw=pose+mesh", 0, (FrameFaces){.faces = {&face, 1}});
    g_assert_cmpint(count_green_over(&unknown, 0), ==, 0);
}

static void test_mesh(void)
{
    const QnetFace face = {.box = {20, 20, 280, 200}};
    QnetPoint points[468];

    /* Point 152 is the chin, and point 4 is on no contour. */
    for (gsize i = 0; i < G_N_ELEMENTS(points); i++)
        points[i] = i == 152 ? (QnetPoint){100.5f, 200.5f}
                    : i == 4 ? (QnetPoint){250.5f, 50.5f}
                             : (QnetPoint){100, 50};
    for (guint n = 467; n <= 468; n++) {
        const QnetFaceDetails details = {.mesh = points, .n_mesh_points = n};
        g_auto(Picture) after = draw_found("qnetoverlay draw=mesh color=0xffffff", 0,
                                           (FrameFaces){.faces = {&face, 1}, .details = &details});

        g_assert_cmpint(picture_at(&after, 100, 200)[1], >, 128);
        g_assert_cmpint(picture_at(&after, 100, 120)[1] > 128, ==, n == 468);
        g_assert_cmpint(picture_at(&after, 250, 50)[1] > 128, ==, n != 468);
    }
}

static float hostile_number(void)
{
    static const float numbers[] = {NAN,           INFINITY, -INFINITY, 3e38f, -3e38f,
                                    2147483648.0f, -1e9f,    1e-40f,    0,     -5,
                                    0.5f,          3,        30,        32767};

    return numbers[g_test_rand_int_range(0, G_N_ELEMENTS(numbers))];
}

static void test_hostile_faces(void)
{
    static const char *const descriptions[] = {"qnetoverlay", "qnetoverlay line-width=256"};
    static const int sides[] = {1, 3, 33};
    QnetFace faces[200];

    for (int round = 0; round < 6; round++) {
        const int side = sides[round % 3];
        g_autoptr(GstCaps) caps = picture_caps("I420", side, side, "pixel-aspect-ratio=1/1000");
        g_autoptr(GstBuffer) noise = picture_noise(caps, 8);

        for (gsize i = 0; i < G_N_ELEMENTS(faces); i++)
            faces[i] = (QnetFace){
                .id = G_MAXUINT64,
                .score = hostile_number(),
                .box = {hostile_number(), hostile_number(), hostile_number(), hostile_number()},
                .landmark_mask = 1,
                .landmarks = {{hostile_number(), hostile_number()}}};
        g_autoptr(GstBuffer) drawn =
            draw(descriptions[round % 2], caps, noise, faces, G_N_ELEMENTS(faces));
        picture_assert_same_padding(noise, drawn, caps);
    }
}

static void test_hostile_details(void)
{
    QnetPoint points[468];

    for (int round = 0; round < 40; round++) {
        const QnetFaceDetails details = {TRUE,
                                         {hostile_number(), hostile_number(), hostile_number()},
                                         .mesh = points,
                                         .n_mesh_points = G_N_ELEMENTS(points)};

        for (gsize i = 0; i < G_N_ELEMENTS(points); i++)
            points[i] =
                (QnetPoint){i % 50 ? 60 : -32000, i == 10 ? hostile_number() : i % 7 * 5000};

        g_auto(Picture) after =
            draw_found("qnetoverlay draw=pose+mesh", 0,
                       (FrameFaces){.faces = {&plain_face, 1}, .details = &details});
        g_assert_cmpint(picture_at(&after, 319, 0)[1], ==, 0);
    }
}

static void test_shared_frames(void)
{
    g_autoptr(GstCaps) caps = picture_caps("NV12", 160, 144, "");
    g_autoptr(GstBuffer) flat = picture_flat(caps, 0);
    g_autoptr(GstBuffer) shared = picture_with_faces(flat, &plain_face, 1);
    g_autoptr(GstHarness) idle = test_harness("qnetoverlay draw=none", caps);
    g_autoptr(GstHarness) busy = test_harness("qnetoverlay", caps);
    g_autoptr(GstBuffer) passed = gst_harness_push_and_pull(idle, gst_buffer_ref(shared));
    g_autoptr(GstBuffer) drawn = gst_harness_push_and_pull(busy, gst_buffer_ref(shared));
    g_auto(Picture) original = picture_read(shared, caps), after = picture_read(drawn, caps);

    g_assert_true(gst_buffer_peek_memory(passed, 0) == gst_buffer_peek_memory(shared, 0));
    g_assert_cmpfloat(drawn_bounds(&original).width, <, 0);
    g_assert_cmpfloat(drawn_bounds(&after).width, >, plain_face.box.width);
}

static void test_no_meta_warns_once(void)
{
    g_autoptr(GstCaps) caps = picture_caps("NV12", 16, 16, "");
    g_autoptr(GstHarness) harness = test_harness("qnetoverlay", caps);
    g_autoptr(Listener) listener = listener_new(harness);

    for (int i = 0; i < 2; i++)
        g_assert_cmpint(gst_harness_push(harness, picture_flat(caps, 0)), ==, GST_FLOW_OK);
    g_autofree char *warning = listener_pop(listener, GST_MESSAGE_WARNING);
    g_assert_nonnull(strstr(warning, "Put qnetdetect before qnetoverlay"));
    g_assert_null(listener_pop(listener, GST_MESSAGE_WARNING));
    g_assert_cmpuint(gst_harness_buffers_received(harness), ==, 2);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/overlay/formats", test_formats);
    g_test_add_func("/overlay/colorimetry", test_colorimetry);
    g_test_add_func("/overlay/coverage-is-exact", test_coverage_is_exact);
    g_test_add_func("/overlay/each-track-has-a-color", test_each_track_has_a_color);
    g_test_add_func("/overlay/label", test_label);
    g_test_add_func("/overlay/labels-are-upright", test_labels_are_upright);
    g_test_add_func("/overlay/label-stays-in-view", test_label_stays_in_view);
    g_test_add_func("/overlay/labels-do-not-overlap", test_labels_do_not_overlap);
    g_test_add_func("/overlay/dots-show-on-their-own-color", test_dots_show_on_their_own_color);
    g_test_add_func("/overlay/pose", test_pose);
    g_test_add_func("/overlay/mesh", test_mesh);
    g_test_add_func("/overlay/hostile-faces", test_hostile_faces);
    g_test_add_func("/overlay/hostile-details", test_hostile_details);
    g_test_add_func("/overlay/shared-frames", test_shared_frames);
    g_test_add_func("/overlay/no-meta-warns-once", test_no_meta_warns_once);
    return g_test_run();
}
