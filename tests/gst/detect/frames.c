/* qnetdetect on every kind of frame: formats, sizes, layouts, orientations and memory. */
#include "support.h"

#define DETECT "qnetdetect draw=none"

static QnetFace rgb_face(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=RGB");

    return test_only_face(DETECT, portrait);
}

static GstSample *with_buffer(GstSample *sample, GstBuffer *buffer)
{
    g_autoptr(GstBuffer) owned = buffer;

    return gst_sample_new(owned, gst_sample_get_caps(sample), NULL, NULL);
}

static GstVideoInfo info_of(GstSample *sample)
{
    GstVideoInfo info;

    g_assert_true(gst_video_info_from_caps(&info, gst_sample_get_caps(sample)));
    return info;
}

static gboolean same_bytes(GstBuffer *a, GstBuffer *b)
{
    GstMapInfo map;

    g_assert_true(gst_buffer_map(a, &map, GST_MAP_READ));

    const gboolean same = gst_buffer_memcmp(b, 0, map.data, map.size) == 0;

    gst_buffer_unmap(a, &map);
    return same;
}

static void test_portrait_matches_reference(void)
{
    /* From the float model in ONNX Runtime. */
    const QnetRect box = {182.9f, 120.5f, 170.3f, 212.5f};
    g_autoptr(GstSample) portrait = test_portrait("format=RGB");
    const QnetFace face = test_only_face(DETECT " model=yunet search=once refiner=none", portrait);

    test_assert_overlap(&face.box, &box, 0.9);
    g_assert_cmpfloat_with_epsilon(face.landmarks[QNET_LANDMARK_RIGHT_EYE].x, 227.1, 5);
    g_assert_cmpfloat_with_epsilon(face.landmarks[QNET_LANDMARK_RIGHT_EYE].y, 193.3, 5);
    g_assert_cmpuint(face.id, ==, 1);
    g_assert_false(face.predicted);
}

/* One stream goes through them all, so this is also the test of renegotiation. */
static void test_formats_and_widths(void)
{
    g_auto(GStrv) formats = test_video_formats();
    g_autoptr(GstSample) rgb = test_portrait("format=RGB");
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect track=false", gst_sample_get_caps(rgb));
    const QnetFace expected = rgb_face();
    float least = 1;
    guint index = 0;

    for (char **format = formats; *format; format++) {
        for (int width = 509; width <= 512; width++) {
            g_autoptr(GstSample) portrait = test_first_sample(
                "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoconvert ! "
                "video/x-raw,format=RGB ! videocrop right=%d bottom=%d ! videoconvert ! "
                "video/x-raw,format=%s",
                512 - width, width % 2, *format);

            gst_harness_set_src_caps(harness, gst_caps_ref(gst_sample_get_caps(portrait)));

            const FrameFaces found = test_push(harness, portrait, index++);

            g_assert_cmpint(found.width, ==, width);
            g_assert_cmpuint(found.faces.n_faces, ==, 1);
            least = MIN(least, qnet_rect_overlap(&found.faces.faces->box, &expected.box));
            if (least < 0.9)
                g_error("%s at width %d: overlap %.3f", *format, width, least);
        }
    }
    g_test_message("least overlap with the RGB result: %.3f", least);
}

static void test_extreme_sizes(void)
{
    static const int sizes[][2] = {{1, 1}, {2, 1}, {3, 5}, {16384, 2}, {1, 4000}, {7680, 4320}};
    static const char *const outputs[] = {"I420", "BGRx"};

    for (guint i = 0; i < G_N_ELEMENTS(sizes) * G_N_ELEMENTS(outputs) - 1; i++) {
        const int *const size = sizes[i / 2];
        g_autoptr(GstSample) output = test_first_sample(
            "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=I420,width=%d,height=%d "
            "! qnetdetect ! video/x-raw,format=%s",
            size[0], size[1], outputs[i % 2]);
        const FrameFaces found = test_faces(gst_sample_get_buffer(output));

        g_assert_cmpint(found.width, ==, size[0]);
        g_assert_cmpint(found.height, ==, size[1]);
        g_assert_true(found.inferred);
        g_assert_cmpuint(found.faces.n_faces, ==, 0);
    }
}

/* The picture inside a larger, white buffer, at `x` and `y`. */
static GstSample *embed(GstSample *sample, int x, int y, gboolean as_crop)
{
    GstVideoInfo info = info_of(sample), stored = info;
    GstVideoAlignment padding = {y, 10, x, 22};
    GstVideoFrame from, to;

    g_assert_true(gst_video_info_align(&stored, &padding));

    GstBuffer *const buffer = gst_buffer_new_allocate(NULL, stored.size, NULL);

    gst_buffer_memset(buffer, 0, 0xff, stored.size);
    g_assert_true(gst_video_frame_map(&from, &info, gst_sample_get_buffer(sample), GST_MAP_READ));
    g_assert_true(gst_video_frame_map(&to, &stored, buffer, GST_MAP_WRITE));
    g_assert_true(gst_video_frame_copy(&to, &from));
    gst_video_frame_unmap(&to);
    gst_video_frame_unmap(&from);

    if (as_crop) {
        GstVideoCropMeta *const crop = gst_buffer_add_video_crop_meta(buffer);

        crop->x = x;
        crop->y = y;
        crop->width = info.width;
        crop->height = info.height;
        gst_video_info_set_format(&stored, GST_VIDEO_INFO_FORMAT(&info), info.width + x + 22,
                                  info.height + y + 10);
    }
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_INFO_FORMAT(&info), stored.width,
                                   stored.height, GST_VIDEO_INFO_N_PLANES(&info), stored.offset,
                                   stored.stride);
    return with_buffer(sample, buffer);
}

static void assert_box_at(const QnetFace *face, const QnetFace *plain, float x, float y)
{
    const QnetRect expected = {plain->box.x + x, plain->box.y + y, plain->box.width,
                               plain->box.height};

    test_assert_overlap(&face->box, &expected, 0.99);
}

static void test_padding_and_crop_meta(void)
{
    static const char *const formats[] = {"format=I420", "format=NV12", "format=YUY2",
                                          "format=RGB"};

    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(GstSample) portrait = test_portrait(formats[i]);
        g_autoptr(GstSample) padded = embed(portrait, 130, 40, FALSE);
        g_autoptr(GstSample) cropped = embed(portrait, 130, 40, TRUE);
        const QnetFace plain = test_only_face(DETECT, portrait);
        const QnetFace in_padded = test_only_face("qnetdetect", padded);
        const QnetFace in_cropped = test_only_face("qnetdetect", cropped);
        const QnetFace converted =
            test_only_face("qnetdetect ! capsfilter caps=video/x-raw,format=BGRx", cropped);

        assert_box_at(&in_padded, &plain, 0, 0);
        assert_box_at(&in_cropped, &plain, 130, 40);
        assert_box_at(&converted, &plain, 0, 0);
    }
}

static void test_pixel_aspect(void)
{
    g_autoptr(GstSample) squeezed =
        test_portrait("format=I420,width=256,height=600,pixel-aspect-ratio=2/1");
    const QnetFace expected = rgb_face();
    QnetRect box = test_only_face(DETECT, squeezed).box;

    box.x *= 2;
    box.width *= 2;
    test_assert_overlap(&box, &expected.box, 0.9);
}

/* The two fields show the face 24 pixels apart. */
static void test_interlaced(void)
{
    g_autoptr(GstSample) still = test_portrait("format=RGB");
    g_autoptr(GstBuffer) woven = test_frame(still, 0);
    g_autoptr(GstCaps) caps = gst_caps_copy(gst_sample_get_caps(still));
    const GstVideoInfo info = info_of(still);
    const QnetFace expected = rgb_face();
    GstMapInfo map;

    g_assert_true(gst_buffer_map(woven, &map, GST_MAP_READWRITE));
    for (int y = 1; y < info.height; y += 2) {
        guint8 *const row = map.data + y * info.stride[0];

        memmove(row + 3 * 24, row, 3 * (gsize)(info.width - 24));
    }
    gst_buffer_unmap(woven, &map);
    gst_caps_set_simple(caps, "interlace-mode", G_TYPE_STRING, "interleaved", NULL);

    g_autoptr(GstSample) sample = gst_sample_new(woven, caps, NULL, NULL);
    const QnetFace face = test_only_face("qnetdetect", sample);

    test_assert_overlap(&face.box, &expected.box, 0.7);
}

/* Where a point of the upright portrait is stored, if `method` is what makes it upright. */
static QnetPoint stored_point(QnetPoint p, GstVideoOrientationMethod method)
{
    const QnetPoint far = {512 - p.x, 600 - p.y};
    const QnetPoint points[] = {
        {p.x, p.y},   {p.y, far.x}, {far.x, far.y}, {far.y, p.x},
        {far.x, p.y}, {p.x, far.y}, {p.y, p.x},     {far.y, far.x},
    };

    return points[method];
}

static GstSample *stored_portrait(GstVideoOrientationMethod method)
{
    static const int inverses[] = {0, 3, 2, 1, 4, 5, 6, 7};

    return test_first_sample("filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoconvert ! "
                             "video/x-raw,format=RGB ! videoflip video-direction=%d",
                             inverses[method]);
}

static void assert_turned(const QnetFace *face, const QnetFace *upright,
                          GstVideoOrientationMethod method)
{
    /* One pixel of the coarsest built-in network, whose input is rounded in another order. */
    const float tolerance = 600.0f / 128;

    for (QnetLandmark i = QNET_LANDMARK_RIGHT_EYE; i <= QNET_LANDMARK_NOSE; i++) {
        const QnetPoint expected = stored_point(upright->landmarks[i], method);

        g_assert_cmpfloat_with_epsilon(face->landmarks[i].x, expected.x, tolerance);
        g_assert_cmpfloat_with_epsilon(face->landmarks[i].y, expected.y, tolerance);
    }
}

static void push_orientation(GstHarness *harness, const char *tag)
{
    gst_harness_push_event(
        harness, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tag, NULL)));
}

static void test_orientation_tags_mid_stream(void)
{
    /* In the order of GstVideoOrientationMethod. The flip comes first, then the turn. */
    static const char *const tags[] = {"rotate-0",        "rotate-90",     "rotate-180",
                                       "rotate-270",      "flip-rotate-0", "flip-rotate-180",
                                       "flip-rotate-270", "flip-rotate-90"};
    g_autoptr(GstSample) plain = stored_portrait(GST_VIDEO_ORIENTATION_IDENTITY);
    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(plain));
    const QnetFace upright = rgb_face();

    for (guint method = 0; method < G_N_ELEMENTS(tags); method++) {
        g_autoptr(GstSample) stored = stored_portrait(method);

        g_test_message("%s", tags[method]);
        gst_harness_set_src_caps(harness, gst_caps_ref(gst_sample_get_caps(stored)));
        push_orientation(harness, tags[method]);

        const FrameFaces found = test_push(harness, stored, method);

        g_assert_cmpuint(found.faces.n_faces, ==, 1);
        assert_turned(found.faces.faces, &upright, method);
    }

    /* A new stream has no tag yet. */
    gst_harness_push_event(harness, gst_event_new_stream_start("next"));
    gst_harness_set_src_caps(harness, gst_caps_ref(gst_sample_get_caps(plain)));
    assert_turned(test_push(harness, plain, 8).faces.faces, &upright, 0);
}

static void test_orientation_property_beats_tag(void)
{
    g_autoptr(GstSample) stored = stored_portrait(GST_VIDEO_ORIENTATION_90L);
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect orientation=90l", gst_sample_get_caps(stored));
    const QnetFace upright = rgb_face();

    push_orientation(harness, "rotate-90");
    assert_turned(test_push(harness, stored, 0).faces.faces, &upright, GST_VIDEO_ORIENTATION_90L);
}

/* Pushes a frame that the test still holds, as a tee would. Says whether its memory came out. */
static gboolean passes_uncopied(const char *description, GstSample *sample, gboolean read_only)
{
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(sample));
    g_autoptr(GstBuffer) input = test_frame(sample, 0);
    GstMemory *const memory = gst_buffer_peek_memory(input, 0);

    if (read_only)
        GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);

    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, gst_buffer_ref(input));
    const gboolean uncopied = gst_buffer_peek_memory(output, 0) == memory;

    g_assert_true(same_bytes(input, gst_sample_get_buffer(sample)));
    g_assert_null(gst_buffer_get_custom_meta(input, FACES_META_NAME));
    g_assert_true(test_faces(output).inferred);
    g_assert_cmpint(same_bytes(output, input), ==, uncopied);
    return uncopied;
}

static void test_shared_and_read_only_frames(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=NV12");
    g_autoptr(GstSample) empty =
        test_first_sample("videotestsrc pattern=black ! video/x-raw,format=NV12");

    for (gboolean read_only = FALSE; read_only <= TRUE; read_only++) {
        g_assert_true(passes_uncopied(DETECT, portrait, read_only));
        g_assert_true(passes_uncopied("qnetdetect", empty, read_only));
        g_assert_false(passes_uncopied("qnetdetect", portrait, read_only));
    }
}

static void test_draws_in_place(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=YUY2");
    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(portrait));
    GstBuffer *const input = test_frame(portrait, 0);
    const GstMemory *const memory = gst_buffer_peek_memory(input, 0);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, input);

    g_assert_true(gst_buffer_peek_memory(output, 0) == memory);
    g_assert_false(same_bytes(output, gst_sample_get_buffer(portrait)));
}

static void test_short_buffer_is_an_error(void)
{
    g_autoptr(GstElement) pipeline =
        test_pipeline("fakesrc num-buffers=1 sizetype=fixed sizemax=100 filltype=zero ! "
                      "video/x-raw,format=RGB,width=64,height=64,framerate=1/1 ! qnetdetect ! "
                      "fakesink");
    g_autoptr(GError) error = NULL;

    g_assert_false(test_play(pipeline, &error));
    g_assert_nonnull(strstr(error->message, "Could not map"));
}

static void test_timestamps_missing_or_stuck(void)
{
    static const GstClockTime stamps[] = {GST_CLOCK_TIME_NONE, 0};
    g_autoptr(GstSample) portrait = test_portrait("format=I420");
    g_autoptr(GstCaps) caps = gst_caps_copy(gst_sample_get_caps(portrait));

    gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(stamps); i++) {
        g_autoptr(GstHarness) harness = test_harness(DETECT " interval=2", caps);

        for (guint index = 0; index < 5; index++) {
            GstBuffer *const frame = test_frame(portrait, 0);

            GST_BUFFER_PTS(frame) = stamps[i];
            GST_BUFFER_DURATION(frame) = GST_CLOCK_TIME_NONE;

            g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, frame);
            const FrameFaces found = test_faces(output);

            g_assert_cmpuint(GST_BUFFER_PTS(output), ==, stamps[i]);
            g_assert_cmpuint(found.faces.n_faces, ==, 1);
            g_assert_cmpuint(found.faces.faces->id, ==, 1);
            g_assert_cmpint(found.faces.faces->predicted, ==, index % 2);
        }
    }
}

static GstBuffer *process_as(const char *description, GstSample *sample, const char *colorimetry)
{
    g_autoptr(GstCaps) caps = gst_caps_copy(gst_sample_get_caps(sample));

    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, colorimetry, NULL);

    g_autoptr(GstHarness) harness = test_harness(description, caps);

    return gst_harness_push_and_pull(harness, test_frame(sample, 0));
}

static void test_range_without_matrix(void)
{
    static const char *const descriptions[] = {
        "qnetdetect",
        DETECT " ! video/x-raw,format=RGB ! identity",
        DETECT " ! qnetoverlay",
        DETECT " ! qnetredact method=fill",
    };
    /* At this height a missing matrix is taken for BT.601, which is number 4. */
    g_autoptr(GstSample) portrait = test_portrait("format=I420,width=384,height=448");

    for (guint i = 0; i < G_N_ELEMENTS(descriptions); i++) {
        g_autoptr(GstBuffer) bare = process_as(descriptions[i], portrait, "1:0:0:0");
        g_autoptr(GstBuffer) full = process_as(descriptions[i], portrait, "1:4:0:0");
        g_autoptr(GstBuffer) limited = process_as(descriptions[i], portrait, "2:4:0:0");
        const float score = test_faces(full).faces.faces->score;

        g_assert_cmpfloat(test_faces(bare).faces.faces->score, ==, score);
        g_assert_true(same_bytes(bare, full));
        g_assert_false(same_bytes(bare, limited));
    }
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/frames/reference", test_portrait_matches_reference);
    g_test_add_func("/frames/formats-and-widths", test_formats_and_widths);
    g_test_add_func("/frames/extreme-sizes", test_extreme_sizes);
    g_test_add_func("/frames/padding-and-crop-meta", test_padding_and_crop_meta);
    g_test_add_func("/frames/pixel-aspect", test_pixel_aspect);
    g_test_add_func("/frames/range-without-matrix", test_range_without_matrix);
    g_test_add_func("/frames/interlaced", test_interlaced);
    g_test_add_func("/frames/orientation-tags", test_orientation_tags_mid_stream);
    g_test_add_func("/frames/orientation-property", test_orientation_property_beats_tag);
    g_test_add_func("/frames/shared-and-read-only", test_shared_and_read_only_frames);
    g_test_add_func("/frames/draws-in-place", test_draws_in_place);
    g_test_add_func("/frames/short-buffer", test_short_buffer_is_an_error);
    g_test_add_func("/frames/timestamps", test_timestamps_missing_or_stuck);
    return g_test_run();
}
