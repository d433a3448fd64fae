/* qnetredact behind a real detector, whatever that is set to and whatever is around it. */
#include "picture.h"

#define PORTRAIT "format=GRAY8,width=256,height=300"
#define REDACT "qnetredact method=fill"

/* From the brows to the chin. */
static const QnetRect face = {104, 88, 60, 66};

static double black_share(GstBuffer *frame, GstCaps *caps, QnetRect box)
{
    g_auto(Picture) picture = picture_read(frame, caps);
    int n_black = 0;

    for (int y = (int)box.y; y < box.y + box.height; y++) {
        for (int x = (int)box.x; x < box.x + box.width; x++)
            n_black += picture_at(&picture, x, y)[1] <= 16;
    }
    return n_black / (box.width * box.height);
}

static gboolean is_black(GstBuffer *frame, GstCaps *caps, QnetRect box)
{
    return black_share(frame, caps, box) == 1;
}

static gboolean is_untouched(GstBuffer *frame, GstSample *original)
{
    GstMapInfo map;

    g_assert_true(gst_buffer_map(frame, &map, GST_MAP_READ));

    const int difference =
        gst_buffer_memcmp(gst_sample_get_buffer(original), 0, map.data, map.size);

    gst_buffer_unmap(frame, &map);
    return difference == 0;
}

/* The two elements are in separate pipelines, as across an appsink and an appsrc. */
static void test_unreported_face(gconstpointer properties)
{
    g_autofree char *description = g_strconcat("qnetdetect updates=on_face ", properties, NULL);
    g_autoptr(GstSample) portrait = test_portrait(PORTRAIT);
    GstCaps *const caps = gst_sample_get_caps(portrait);
    g_autoptr(GstHarness) detector = test_harness(description, caps);
    g_autoptr(GstHarness) redactor = test_harness(REDACT, caps);
    g_autoptr(Listener) listener = listener_new(detector);

    for (guint i = 0; i < 2; i++) {
        GstBuffer *const frame = gst_harness_push_and_pull(detector, test_frame(portrait, i));

        g_assert_cmpuint(test_faces(frame).faces.n_faces, ==, 0);
        g_assert_true(is_untouched(frame, portrait));
        g_assert_null(gst_buffer_get_video_region_of_interest_meta_id(frame, 0));
        g_assert_null(gst_bus_pop_filtered(GST_ELEMENT_BUS(listener), GST_MESSAGE_ELEMENT));

        g_autoptr(GstBuffer) hidden = gst_harness_push_and_pull(redactor, frame);

        g_assert_true(is_black(hidden, caps, face));
    }
}

/* Without a redactor these settings mean one pass, which cannot see the face. */
static void test_small_face(gconstpointer properties)
{
    g_autoptr(GstSample) scene = test_first_sample(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! videoconvert ! "
        "video/x-raw,format=I420,width=44,height=52 ! videobox right=-1876 bottom=-1028 fill=white "
        "! video/x-raw,format=I420");
    GstCaps *const caps = gst_sample_get_caps(scene);
    g_autofree char *description =
        g_strdup_printf("qnetdetect draw=none %s ! " REDACT, (const char *)properties);
    g_autoptr(GstHarness) harness = test_harness(description, caps);
    g_autoptr(GstBuffer) hidden = NULL;

    for (guint i = 0; i < 13; i++) {
        gst_clear_buffer(&hidden);
        hidden = gst_harness_push_and_pull(harness, test_frame(scene, i));
    }
    g_assert_true(is_black(hidden, caps, (QnetRect){18, 15, 10, 11}));
}

static void test_first_sighting(void)
{
    g_autoptr(GstSample) portrait = test_portrait(PORTRAIT);
    GstCaps *const caps = gst_sample_get_caps(portrait);
    g_autoptr(GstHarness) detector = test_harness("qnetdetect draw=none", caps);
    g_autoptr(GstHarness) redactor = test_harness(REDACT, caps);

    g_object_set(test_detector(detector), "min-size", 500, NULL);
    test_push(detector, portrait, 0);
    g_object_set(test_detector(detector), "min-size", 0, NULL);

    g_autoptr(GstBuffer) hidden = gst_harness_push_and_pull(
        redactor, gst_harness_push_and_pull(detector, test_frame(portrait, 1)));

    g_assert_true(is_black(hidden, caps, face));
}

static void test_excluded_face_stays_clear(void)
{
    g_autoptr(GstSample) portrait = test_portrait(PORTRAIT);
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect threshold=1 exclude-regions=\"<<0,0,256,300>>\" ! " REDACT,
                     gst_sample_get_caps(portrait));
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(harness, test_frame(portrait, 0));

    g_assert_true(is_untouched(output, portrait));
}

static void test_faces_beyond_the_most(void)
{
    g_autoptr(GstSample) pair = test_first_sample(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! videoconvert ! "
        "video/x-raw,format=I420,width=256,height=300 ! tee name=t "
        "t. ! queue ! c. t. ! queue ! c. compositor name=c sink_1::xpos=256 ! "
        "video/x-raw,format=I420");
    GstCaps *const caps = gst_sample_get_caps(pair);
    g_autoptr(GstHarness) harness = test_harness("qnetdetect max-faces=1 ! " REDACT, caps);
    g_autoptr(GstBuffer) hidden = gst_harness_push_and_pull(harness, test_frame(pair, 0));

    g_assert_cmpuint(test_faces(hidden).faces.n_faces, ==, 1);
    g_assert_true(is_black(hidden, caps, face));
    g_assert_true(
        is_black(hidden, caps, (QnetRect){face.x + 256, face.y, face.width, face.height}));
}

#define DETECTED_BRANCH                                                                            \
    "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! videoconvert ! "                  \
    "video/x-raw,format=I420,width=256,height=300 ! qnetdetect draw=none ! c. "
#define COMPOSITE                                                                                  \
    DETECTED_BRANCH DETECTED_BRANCH                                                                \
        "compositor name=c sink_1::xpos=256 ! video/x-raw,format=I420 ! " REDACT

/* Before 1.28 a compositor drops every meta, and then nothing may pass. */
static void test_compositor(void)
{
    guint major, minor, micro, nano;

    gst_version(&major, &minor, &micro, &nano);
    if (minor < 28) {
        g_autoptr(GstElement) pipeline = test_pipeline(COMPOSITE " ! fakesink");

        g_assert_false(test_play(pipeline, NULL));
        return;
    }

    g_autoptr(GstSample) pair = test_first_sample(COMPOSITE);

    for (int side = 0; side < 2; side++)
        g_assert_true(is_black(gst_sample_get_buffer(pair), gst_sample_get_caps(pair),
                               (QnetRect){face.x + 256 * side, face.y, face.width, face.height}));
}

/* The picture is stored on its side with a tag, and `turn` stands between that and the detector. */
static void test_turned_upstream(gconstpointer turn)
{
    g_autoptr(GstSample) stored = test_first_sample(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! videoconvert ! "
        "video/x-raw," PORTRAIT " ! videoflip video-direction=90l");
    g_autofree char *description = g_strconcat(turn, " ! qnetdetect ! " REDACT, NULL);
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(stored));

    gst_harness_push_event(
        harness, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)));

    g_autoptr(GstBuffer) hidden = gst_harness_push_and_pull(harness, test_frame(stored, 0));
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->sinkpad);

    g_assert_cmpint(test_faces(hidden).orientation, ==, QNET_ORIENTATION_IDENTITY);
    g_assert_cmpuint(test_faces(hidden).faces.n_faces, ==, 1);
    g_assert_true(is_black(hidden, caps, face));
}

/* A flip that does not make the picture upright leaves the tag in force. */
static void test_tag_outlasts_an_idle_flip(void)
{
    g_autoptr(GstSample) portrait = test_portrait(PORTRAIT);
    g_autoptr(GstHarness) harness =
        test_harness("videoflip ! qnetdetect", gst_sample_get_caps(portrait));

    gst_harness_push_event(
        harness, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)));
    g_assert_cmpint(test_push(harness, portrait, 0).orientation, ==, QNET_ORIENTATION_ROTATE_90);
}

static void test_cover_ends_with_its_scene(void)
{
    g_autoptr(GstSample) portrait = test_portrait(PORTRAIT);
    g_autoptr(GstSample) bars =
        test_first_sample("videotestsrc pattern=smpte100 ! video/x-raw," PORTRAIT);
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect ! " REDACT, gst_sample_get_caps(portrait));

    for (guint i = 0; i < 9; i++) {
        g_autoptr(GstBuffer) output =
            gst_harness_push_and_pull(harness, test_frame(i < 5 ? portrait : bars, i));

        /* Until then it could be a flash. */
        if (i >= 7)
            g_assert_true(is_untouched(output, bars));
    }
}

typedef struct {
    GStrv labels; /* "x,y,width,height" for each frame */
    guint n_frames, n_shown;
} Audit;

/* The labelled box also holds some of the book that is in front of the face. */
static void audit_frame(GstElement *sink, GstBuffer *frame, GstPad *pad, Audit *audit)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    g_auto(GStrv) numbers = g_strsplit(audit->labels[audit->n_frames++], ",", 4);
    float box[4];

    for (guint i = 0; i < G_N_ELEMENTS(box); i++)
        box[i] = (float)g_ascii_strtod(numbers[i], NULL);
    audit->n_shown += black_share(frame, caps, (QnetRect){box[0], box[1], box[2], box[3]}) < 0.75;
}

static guint count_shown(const char *clip, GStrv labels, const char *properties)
{
    g_autoptr(GstElement) pipeline = test_pipeline(
        "filesrc name=file ! decodebin ! qnetdetect draw=none refiner=none %s ! " REDACT
        " ! fakesink name=sink signal-handoffs=true",
        properties);
    g_autoptr(GstElement) file = gst_bin_get_by_name(GST_BIN(pipeline), "file");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    Audit audit = {labels};

    g_object_set(file, "location", clip, NULL);
    g_signal_connect(sink, "handoff", G_CALLBACK(audit_frame), &audit);
    g_assert_true(test_play(pipeline, NULL));
    g_assert_cmpuint(audit.n_frames, ==, g_strv_length(labels));
    return audit.n_shown;
}

static void test_occluded_face(void)
{
    g_autofree char *clip = test_data_or_skip("video/faceocc2.webm");
    g_autofree char *path = test_data_or_skip("video/faceocc2.gt.txt");
    g_autofree char *text = NULL;

    if (!clip || !path || !test_elements_or_skip("vp8dec"))
        return;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));

    g_auto(GStrv) labels = g_strsplit(g_strstrip(text), "\n", -1);
    const guint n_shown = count_shown(clip, labels, "");

    g_assert_cmpuint(n_shown, <=, 8);
    g_assert_cmpuint(count_shown(clip, labels, "threshold=0.1"), <=, n_shown);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_data_func("/detected/threshold", "threshold=1", test_unreported_face);
    g_test_add_data_func("/detected/min-size", "min-size=200", test_unreported_face);
    g_test_add_data_func("/detected/untracked", "track=false threshold=1", test_unreported_face);
    g_test_add_data_func("/detected/small/untracked", "track=false", test_small_face);
    g_test_add_data_func("/detected/small/reduced", "inference-size=320", test_small_face);
    g_test_add_func("/detected/first-sighting", test_first_sighting);
    g_test_add_func("/detected/excluded", test_excluded_face_stays_clear);
    g_test_add_func("/detected/max-faces", test_faces_beyond_the_most);
    g_test_add_func("/detected/compositor", test_compositor);
    g_test_add_data_func("/detected/turned/auto", "videoflip video-direction=auto",
                         test_turned_upstream);
    g_test_add_data_func("/detected/turned/far",
                         "videoflip video-direction=auto ! queue ! videoconvert",
                         test_turned_upstream);
    g_test_add_data_func("/detected/turned/by-hand", "videoflip video-direction=90r",
                         test_turned_upstream);
    g_test_add_func("/detected/turned/not", test_tag_outlasts_an_idle_flip);
    g_test_add_func("/detected/cut", test_cover_ends_with_its_scene);
    g_test_add_func("/detected/occluded", test_occluded_face);
    return g_test_run();
}
