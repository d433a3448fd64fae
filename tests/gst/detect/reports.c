/* What qnetdetect tells applications and other elements: regions, messages, signal, analytics. */
#include "picture.h"

#ifdef HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static GstSample *blank_like(GstSample *sample)
{
    g_autoptr(GstBuffer) blank = test_frame(sample, 0);

    gst_buffer_memset(blank, 0, 128, gst_buffer_get_size(blank));
    return gst_sample_new(blank, gst_sample_get_caps(sample), NULL, NULL);
}

static GstBuffer *detect_once(const char *description, GstSample *sample)
{
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(sample));

    return gst_harness_push_and_pull(harness, test_frame(sample, 0));
}

static void test_region_is_clipped(void)
{
    g_autoptr(GstSample) cut = test_first_sample(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videocrop bottom=310 ! videoconvert");
    g_autoptr(GstBuffer) output = detect_once("qnetdetect", cut);
    const QnetRect box = test_faces(output).faces.faces->box;
    const GstVideoRegionOfInterestMeta *const region =
        gst_buffer_get_video_region_of_interest_meta_id(output, 0);

    g_assert_cmpfloat(box.y + box.height, >, 300);
    g_assert_cmpstr(g_quark_to_string(region->roi_type), ==, "face");
    g_assert_cmpfloat_with_epsilon(region->x, box.x, 1);
    g_assert_cmpfloat_with_epsilon(region->y, box.y, 1);
    g_assert_cmpfloat_with_epsilon(region->w, box.width, 2);
    g_assert_cmpuint(region->y + region->h, ==, 290);
}

static void test_second_detector_replaces(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=I420");
    g_autoptr(GstBuffer) again = detect_once("qnetdetect draw=none ! qnetdetect", portrait);
    g_autoptr(GstBuffer) none =
        detect_once("qnetdetect draw=none ! qnetdetect min-size=500", portrait);
    const GType region = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;

    g_assert_cmpuint(gst_buffer_get_n_meta(again, gst_meta_get_info(FACES_META_NAME)->api), ==, 1);
    g_assert_cmpuint(gst_buffer_get_n_meta(again, region), ==, 1);
    g_assert_cmpuint(test_faces(none).faces.n_faces, ==, 0);
    g_assert_cmpuint(gst_buffer_get_n_meta(none, region), ==, 0);
}

static GstMessage *pop_message(Listener *listener)
{
    return gst_bus_pop_filtered(GST_ELEMENT_BUS(listener), GST_MESSAGE_ELEMENT);
}

static QnetRect get_box(const GstStructure *face, const char *prefix)
{
    static const char *const names[] = {"x", "y", "width", "height"};
    guint numbers[4] = {0};

    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat(prefix, names[i], NULL);

        g_assert_true(gst_structure_get_uint(face, name, &numbers[i]));
    }
    return (QnetRect){numbers[0], numbers[1], numbers[2], numbers[3]};
}

static void test_message_reads_like_facedetect(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=RGB");
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect updates=every_frame", gst_sample_get_caps(portrait));
    g_autoptr(Listener) listener = listener_new(harness);
    const QnetFace expected = *test_push(harness, portrait, 30).faces.faces;
    g_autoptr(GstMessage) message = pop_message(listener);
    const GstStructure *const fields = gst_message_get_structure(message);
    guint64 timestamp, stream_time, running_time, duration;

    g_assert_true(gst_structure_has_name(fields, "facedetect"));
    g_assert_true(gst_structure_get(fields, "timestamp", G_TYPE_UINT64, &timestamp, "stream-time",
                                    G_TYPE_UINT64, &stream_time, "running-time", G_TYPE_UINT64,
                                    &running_time, "duration", G_TYPE_UINT64, &duration, NULL));
    g_assert_cmpuint(timestamp, ==, GST_SECOND);
    g_assert_cmpuint(stream_time, ==, GST_SECOND);
    g_assert_cmpuint(running_time, ==, GST_SECOND);
    g_assert_cmpuint(duration, ==, GST_SECOND / 30);

    const GValue *const faces = gst_structure_get_value(fields, "faces");

    g_assert_cmpuint(gst_value_list_get_size(faces), ==, 1);

    const GstStructure *const face = gst_value_get_structure(gst_value_list_get_value(faces, 0));
    const QnetRect box = get_box(face, ""), eyes = get_box(face, "eyes->");
    const QnetRect nose = get_box(face, "nose->"), mouth = get_box(face, "mouth->");

    g_assert_true(gst_structure_has_name(face, "face"));
    test_assert_overlap(&box, &expected.box, 0.97);
    g_assert_true(box.y < eyes.y && eyes.y < nose.y && nose.y < mouth.y);
    g_assert_cmpfloat_with_epsilon(nose.x + nose.width / 2,
                                   expected.landmarks[QNET_LANDMARK_NOSE].x, 1);
}

static void test_updates(void)
{
    /* For frames without, with, with, without and without a face. */
    static const char *const cases[][2] = {
        {"every_frame", "xxxxx"}, {"on_change", "-x-x-"}, {"on_face", "-xx--"}, {"none", "-----"}};
    g_autoptr(GstSample) portrait = test_portrait("format=I420");
    g_autoptr(GstSample) blank = blank_like(portrait);

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *detect = g_strconcat("qnetdetect track=false updates=", cases[i][0], NULL);
        g_autoptr(GstHarness) harness = test_harness(detect, gst_sample_get_caps(portrait));
        g_autoptr(Listener) listener = listener_new(harness);
        char posted[6] = "";

        for (guint index = 0; index < 5; index++) {
            test_push(harness, index == 1 || index == 2 ? portrait : blank, index);

            g_autoptr(GstMessage) message = pop_message(listener);

            posted[index] = message ? 'x' : '-';
        }
        g_assert_cmpstr(posted, ==, cases[i][1]);
    }
}

/* Keeps the buffer, as an application may. */
static void on_faces(GstElement *detect, GstBuffer *buffer, GstStructure *meta, GPtrArray *kept)
{
    g_assert_cmpuint(gst_value_array_get_size(gst_structure_get_value(meta, "faces")), ==,
                     test_faces(buffer).faces.n_faces);
    g_ptr_array_add(kept, gst_buffer_ref(buffer));
    g_object_set(detect, "min-size", 500, NULL);
}

static void test_signal(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=I420");
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect track=false", gst_sample_get_caps(portrait));

    g_signal_connect(test_detector(harness), "faces", G_CALLBACK(on_faces), kept);
    test_push(harness, portrait, 0);
    test_push(harness, portrait, 1);
    g_assert_cmpuint(kept->len, ==, 2);
    g_assert_cmpuint(test_faces(kept->pdata[0]).faces.n_faces, ==, 1);
    g_assert_cmpuint(test_faces(kept->pdata[1]).faces.n_faces, ==, 0);
}

#ifdef HAVE_GST_ANALYTICS
/* The track that is related to the buffer's one detection, which must be its face. */
static GstAnalyticsTrackingMtd get_track(GstBuffer *buffer)
{
    GstAnalyticsRelationMeta *const meta = gst_buffer_get_analytics_relation_meta(buffer);
    const QnetFace *const face = test_faces(buffer).faces.faces;
    GstAnalyticsODMtd detection;
    GstAnalyticsTrackingMtd track;
    int x, y, width, height;
    float score;

    g_assert_cmpuint(gst_analytics_relation_get_length(meta), ==, 2);
    g_assert_true(gst_analytics_relation_meta_get_od_mtd(meta, 0, &detection));
    g_assert_cmpstr(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), ==, "face");
    g_assert_true(gst_analytics_od_mtd_get_location(&detection, &x, &y, &width, &height, &score));
    test_assert_overlap(&((QnetRect){x, y, width, height}), &face->box, 0.97);
    g_assert_cmpfloat(score, ==, face->score);
    g_assert_true(gst_analytics_relation_meta_get_direct_related(
        meta, detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO,
        gst_analytics_tracking_mtd_get_mtd_type(), NULL, &track));
    return track;
}

static void assert_one_track(const char *description)
{
    g_autoptr(GstSample) portrait = test_portrait("format=I420");
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(portrait));
    guint64 ids[3];

    for (guint i = 0; i < G_N_ELEMENTS(ids); i++) {
        g_autoptr(GstBuffer) output =
            gst_harness_push_and_pull(harness, test_frame(portrait, 30 + i));
        const GstAnalyticsTrackingMtd track = get_track(output);
        GstClockTime first_seen, last_seen;
        gboolean lost;

        gst_analytics_tracking_mtd_get_info(&track, &ids[i], &first_seen, &last_seen, &lost);
        g_assert_cmpuint(ids[i], ==, ids[0]);
        g_assert_cmpuint(first_seen, ==, GST_SECOND);
        g_assert_false(lost);
    }
}

static void test_analytics(void)
{
    assert_one_track("qnetdetect");
    assert_one_track("qnetdetect draw=none ! qnetdetect");
}

static void test_ioutracker(void)
{
    if (test_elements_or_skip("ioutracker"))
        assert_one_track("qnetdetect track=false ! ioutracker");
}
#endif

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/reports/region", test_region_is_clipped);
    g_test_add_func("/reports/second-detector", test_second_detector_replaces);
    g_test_add_func("/reports/message", test_message_reads_like_facedetect);
    g_test_add_func("/reports/updates", test_updates);
    g_test_add_func("/reports/signal", test_signal);
#ifdef HAVE_GST_ANALYTICS
    g_test_add_func("/reports/analytics", test_analytics);
    g_test_add_func("/reports/ioutracker", test_ioutracker);
#endif
    return g_test_run();
}
