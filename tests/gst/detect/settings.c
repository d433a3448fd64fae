/* What qnetdetect's properties and a stream's events do. */
#include "picture.h"

#include <glib/gstdio.h>
#include <qnet/model.h>

typedef struct {
    GstSample *sample;
    GstHarness *harness;
    GstElement *detect;
    Listener *listener;
    guint n_frames;
} Fixture;

/* The portrait twice, side by side. */
static void set_up(Fixture *f, gconstpointer data)
{
    f->sample = test_first_sample(
        "compositor name=c background=black sink_1::xpos=256 ! video/x-raw,format=I420 ! "
        "videocrop bottom=200 name=last filesrc location=" TEST_PORTRAIT " ! jpegdec ! "
        "videocrop left=140 right=116 ! tee name=t t. ! queue ! c. t. ! queue ! c. last.");
    f->harness = test_harness("qnetdetect draw=none", gst_sample_get_caps(f->sample));
    f->detect = test_detector(f->harness);
    f->listener = listener_new(f->harness);
}

static void tear_down(Fixture *f, gconstpointer data)
{
    listener_free(f->listener);
    gst_harness_teardown(f->harness);
    gst_sample_unref(f->sample);
}

static FrameFaces next(Fixture *f)
{
    return test_push(f->harness, f->sample, f->n_frames++);
}

static QnetFaces next_with(Fixture *f, const char *property, const char *value)
{
    gst_util_set_object_arg(G_OBJECT(f->detect), property, value);
    return next(f).faces;
}

static void assert_warned(Fixture *f, const char *word)
{
    g_autofree char *warning = listener_pop(f->listener, GST_MESSAGE_WARNING);

    g_assert_nonnull(warning);
    g_assert_nonnull(strstr(warning, word));
}

static void test_filters(Fixture *f, gconstpointer data)
{
    g_assert_cmpuint(next(f).faces.n_faces, ==, 2);
    g_assert_cmpuint(next_with(f, "max-faces", "1").n_faces, ==, 1);
    g_assert_cmpuint(next_with(f, "track", "false").n_faces, ==, 1);
    g_assert_cmpuint(next_with(f, "max-faces", "0").n_faces, ==, 2);
    g_assert_cmpuint(next(f).faces.faces->id, ==, 0);
    g_assert_cmpuint(next_with(f, "nms-threshold", "1").n_faces, >, 2);
    g_assert_cmpuint(next_with(f, "nms-threshold", "-1").n_faces, ==, 2);
    g_assert_cmpuint(next_with(f, "threshold", "1").n_faces, ==, 0);
    g_assert_cmpuint(next_with(f, "threshold", "-1").n_faces, ==, 2);
    g_assert_cmpuint(next_with(f, "min-size", "300").n_faces, ==, 0);
}

static void test_sizes(Fixture *f, gconstpointer data)
{
    g_object_set(f->detect, "track", FALSE, NULL);
    g_assert_cmpuint(next_with(f, "inference-size", "8").n_faces, ==, 0);
    g_assert_cmpuint(next_with(f, "extra-size", "320").n_faces, ==, 2);
}

/* With tracking, which would otherwise carry a face on for a while. */
static void test_regions(Fixture *f, gconstpointer data)
{
    g_assert_cmpuint(next(f).faces.n_faces, ==, 2);

    QnetFaces faces = next_with(f, "exclude-regions", "<<0,0,256,400>>");

    g_assert_cmpuint(faces.n_faces, ==, 1);
    g_assert_cmpfloat(faces.faces->box.x, >, 200);

    g_assert_cmpuint(next_with(f, "regions", "<<0,0,256,400>,<500,0,12,12>>").n_faces, ==, 0);
    faces = next_with(f, "exclude-regions", "<>");
    g_assert_cmpuint(faces.n_faces, ==, 1);
    g_assert_cmpfloat(faces.faces->box.x, <, 200);

    g_assert_cmpuint(next_with(f, "regions", "<<1,2,3>>").n_faces, ==, 1);
    assert_warned(f, "regions");

    g_auto(GValue) regions = G_VALUE_INIT;
    g_auto(GValue) expected = G_VALUE_INIT;

    g_object_get_property(G_OBJECT(f->detect), "regions", &regions);
    g_value_init(&expected, GST_TYPE_ARRAY);
    g_assert_true(gst_value_deserialize(&expected, "<<0,0,256,400>,<500,0,12,12>>"));
    g_assert_cmpint(gst_value_compare(&regions, &expected), ==, GST_VALUE_EQUAL);
}

/* The portrait, cut off so that its face leaves by the left edge as `index` rises. */
static GstBuffer *leaving_frame(GstSample *grey, guint index)
{
    GstBuffer *const buffer = test_frame(grey, index);
    const gsize shift = 84 + 20 * MIN(index, 7);
    GstMapInfo map;

    g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_READWRITE));
    for (guint8 *row = map.data; row < map.data + map.size; row += 512) {
        memmove(row, row + shift, 512 - shift);
        memset(row + 512 - shift, 0, shift);
    }
    gst_buffer_unmap(buffer, &map);
    return buffer;
}

static void test_region_at_the_edge(void)
{
    g_autoptr(GstSample) grey = test_portrait("format=GRAY8,width=512,height=600");
    GstCaps *const caps = gst_sample_get_caps(grey);
    g_autoptr(GstHarness) plain = test_harness("qnetdetect draw=none", caps);
    g_autoptr(GstHarness) whole =
        test_harness("qnetdetect draw=none regions=\"<<0,0,512,600>>\"", caps);
    guint n_half_out = 0;

    for (guint i = 0; i < 24; i++) {
        /* From here on the tracker alone carries the face on. */
        if (i == 8) {
            g_object_set(test_detector(plain), "interval", 100, NULL);
            g_object_set(test_detector(whole), "interval", 100, NULL);
        }
        g_autoptr(GstBuffer) expected = gst_harness_push_and_pull(plain, leaving_frame(grey, i));
        g_autoptr(GstBuffer) got = gst_harness_push_and_pull(whole, leaving_frame(grey, i));
        const QnetFaces faces = test_faces(expected).faces;

        n_half_out += faces.n_faces && faces.faces->box.x + faces.faces->box.width / 2 < 0;
        g_assert_cmpuint(test_faces(got).faces.n_faces, ==, faces.n_faces);
    }
    g_assert_cmpuint(n_half_out, >, 0);
}

static void test_interval(Fixture *f, gconstpointer data)
{
    g_object_set(f->detect, "interval", 3, NULL);
    for (guint i = 0; i < 12; i++) {
        g_object_set(f->detect, "track", i < 6, NULL);

        const FrameFaces found = next(f);

        g_assert_cmpint(found.inferred, ==, i % 3 == 0);
        g_assert_cmpuint(found.faces.n_faces, ==, 2);
        g_assert_cmpint(found.faces.faces->predicted, ==, !found.inferred);
        g_assert_cmpint(found.faces.faces->id > 0, ==, i < 6);
    }
    g_assert_cmpuint(test_stat(f->detect, "frames"), ==, 12);
    g_assert_cmpuint(test_stat(f->detect, "inferred"), ==, 4);
    g_assert_cmpuint(test_stat(f->detect, "skipped"), ==, 8);
}

static void test_confirm(Fixture *f, gconstpointer confirm)
{
    g_object_set(f->detect, "confirm", confirm != NULL, NULL);
    g_assert_cmpuint(next_with(f, "min-size", "300").n_faces, ==, 0);
    g_assert_cmpuint(next_with(f, "min-size", "0").n_faces, ==, confirm ? 0 : 2);
    g_assert_cmpuint(next(f).faces.n_faces, ==, 2);
}

/* The frame goes to the network out of turn, and its faces have new ids. */
static void assert_restarts(Fixture *f, guint64 *last_id)
{
    const FrameFaces found = next(f);

    g_assert_true(found.inferred);
    g_assert_cmpuint(found.faces.n_faces, ==, 2);
    g_assert_cmpuint(MIN(found.faces.faces[0].id, found.faces.faces[1].id), >, *last_id);
    *last_id = MAX(found.faces.faces[0].id, found.faces.faces[1].id);
    g_assert_false(next(f).inferred);
}

static void test_events_end_tracks(Fixture *f, gconstpointer data)
{
    guint64 last_id = 0;
    GstSegment segment;

    g_object_set(f->detect, "interval", 100, NULL);
    gst_segment_init(&segment, GST_FORMAT_TIME);
    assert_restarts(f, &last_id);

    gst_harness_push_event(f->harness, gst_event_new_segment(&segment));
    g_assert_false(next(f).inferred);

    gst_harness_push_event(f->harness, gst_event_new_flush_start());
    gst_harness_push_event(f->harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(f->harness, gst_event_new_segment(&segment));
    assert_restarts(f, &last_id);

    /* A demuxer's correction. */
    segment.start = segment.time = 10 * GST_MSECOND;
    gst_harness_push_event(f->harness, gst_event_new_segment(&segment));
    g_assert_false(next(f).inferred);

    /* A seek without a flush, and then a loop. */
    for (int i = 0; i < 2; i++) {
        f->n_frames = 30;
        segment.start = segment.time = GST_SECOND;
        segment.base += GST_SECOND;
        gst_harness_push_event(f->harness, gst_event_new_segment(&segment));
        assert_restarts(f, &last_id);
    }

    gst_harness_push_event(f->harness, gst_event_new_stream_start("next"));
    assert_restarts(f, &last_id);
}

static void test_stats(Fixture *f, gconstpointer data)
{
    static const char *const times[] = {"prepare-ms", "network-ms", "draw-ms"};
    g_autoptr(GstStructure) stats = NULL;
    int n_threads = 0;

    next_with(f, "n-threads", "1");
    next_with(f, "draw", "box");
    g_object_get(f->detect, "stats", &stats, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(times); i++)
        g_assert_cmpfloat(g_value_get_double(gst_structure_get_value(stats, times[i])), >, 0);
    g_assert_cmpstr(gst_structure_get_string(stats, "cpu"), ==, qnet_cpu_name());
    g_assert_true(gst_structure_get_int(stats, "n-threads", &n_threads));
    g_assert_cmpint(n_threads, ==, 1);
}

static void test_failed_model_change(Fixture *f, gconstpointer data)
{
    g_autofree char *model = NULL;
    const guint64 id = next(f).faces.faces->id;
    const QnetFaces faces = next_with(f, "model", "/nowhere/lost.onnx");

    assert_warned(f, "lost.onnx");
    g_assert_cmpuint(faces.n_faces, ==, 2);
    g_assert_true(faces.faces[0].id == id || faces.faces[1].id == id);
    g_object_get(f->detect, "model", &model, NULL);
    g_assert_cmpstr(model, ==, "default");
}

static void test_model_change(Fixture *f, gconstpointer data)
{
    g_autoptr(QnetModel) other = qnet_model_load("blazeface", NULL);

    if (!other) {
        g_test_skip("needs the weights of blazeface");
        return;
    }
    g_assert_false(next(f).faces.faces->landmark_mask & 1 << QNET_LANDMARK_LEFT_EAR);

    const QnetFaces faces = next_with(f, "model", "blazeface");

    g_assert_cmpuint(faces.n_faces, ==, 2);
    g_assert_true(faces.faces->landmark_mask & 1 << QNET_LANDMARK_LEFT_EAR);
}

static GstPadProbeReturn forbid_buffers(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    g_assert_not_reached();
}

static void assert_start_fails(const char *property, const char *value, const char *word)
{
    g_autoptr(GstElement) pipeline =
        test_pipeline("videotestsrc num-buffers=1 ! qnetdetect name=detect ! fakesink");
    g_autoptr(GstElement) detect = gst_bin_get_by_name(GST_BIN(pipeline), "detect");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(detect, "src");
    g_autoptr(GError) error = NULL;

    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, forbid_buffers, NULL, NULL);
    gst_util_set_object_arg(G_OBJECT(detect), property, value);
    g_assert_false(test_play(pipeline, &error));
    g_test_message("%s", error->message);
    g_assert_nonnull(strstr(error->message, word));
}

static void test_bad_settings_stop_the_start(void)
{
    g_autofree char *broken = NULL;

    g_close(g_file_open_tmp("broken-XXXXXX.onnx", &broken, NULL), NULL);
    g_assert_true(g_file_set_contents(broken, "\x08\x06\x3a\xff\x7f\x0a", -1, NULL));
    assert_start_fails("model", broken, "broken-");
    g_assert_cmpint(g_remove(broken), ==, 0);

    assert_start_fails("model", "/nowhere/lost.onnx", "lost.onnx");
    assert_start_fails("model", "no-such-name", "no-such-name");
    assert_start_fails("regions", "<<0,0,10,10>,<5,5,0,10>>", "Entry 2 of regions");
}

static void test_classifier_is_refused(void)
{
    g_autofree char *model =
        test_data_or_skip("models/mobilenet_v1_quant/mobilenet_v1_0.25_128_quant.tflite");

    if (model)
        assert_start_fails("model", model, "mobilenet_v1");
}

static void test_defaults_are_as_declared(void)
{
    g_autoptr(GstElement) detect =
        gst_object_ref_sink(gst_element_factory_make("qnetdetect", NULL));
    guint count;
    g_autofree GParamSpec **pspecs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(detect), &count);

    for (guint i = 0; i < count; i++) {
        g_auto(GValue) value = G_VALUE_INIT;

        if (!(pspecs[i]->flags & GST_PARAM_MUTABLE_PLAYING))
            continue;
        g_object_get_property(G_OBJECT(detect), pspecs[i]->name, &value);
        if (!g_param_value_defaults(pspecs[i], &value))
            g_error("%s does not start at its default", pspecs[i]->name);
    }
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add("/settings/filters", Fixture, NULL, set_up, test_filters, tear_down);
    g_test_add("/settings/sizes", Fixture, NULL, set_up, test_sizes, tear_down);
    g_test_add("/settings/regions", Fixture, NULL, set_up, test_regions, tear_down);
    g_test_add_func("/settings/region-at-the-edge", test_region_at_the_edge);
    g_test_add("/settings/interval", Fixture, NULL, set_up, test_interval, tear_down);
    g_test_add("/settings/confirm", Fixture, "confirm", set_up, test_confirm, tear_down);
    g_test_add("/settings/no-confirm", Fixture, NULL, set_up, test_confirm, tear_down);
    g_test_add("/settings/events", Fixture, NULL, set_up, test_events_end_tracks, tear_down);
    g_test_add("/settings/stats", Fixture, NULL, set_up, test_stats, tear_down);
    g_test_add("/settings/failed-model-change", Fixture, NULL, set_up, test_failed_model_change,
               tear_down);
    g_test_add("/settings/model-change", Fixture, NULL, set_up, test_model_change, tear_down);
    g_test_add_func("/settings/bad-at-start", test_bad_settings_stop_the_start);
    g_test_add_func("/settings/classifier", test_classifier_is_refused);
    g_test_add_func("/settings/defaults", test_defaults_are_as_declared);
    return g_test_run();
}
