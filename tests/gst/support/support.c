#include "support.h"

#include "video/video.h"

#define PATIENCE (120 * GST_SECOND)

void test_gst_init(int *argc, char ***argv)
{
    g_test_init(argc, argv, NULL);
    gst_init(argc, argv);
    faces_meta_register();
}

gboolean test_elements_or_skip(const char *names)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);

    for (char **name = list; *name; name++) {
        if (!gst_registry_check_feature_version(gst_registry_get(), *name, 0, 0, 0)) {
            g_test_skip_printf("needs the element %s", *name);
            return FALSE;
        }
    }
    return TRUE;
}

GStrv test_video_formats(void)
{
    g_autofree char *names = g_strndup(&VIDEO_FORMATS[2], sizeof VIDEO_FORMATS - sizeof "{  }");

    return g_strsplit(names, ", ", -1);
}

GstElement *test_pipeline(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *description = g_strdup_vprintf(format, args);
    va_end(args);

    g_autoptr(GError) error = NULL;
    GstElement *const pipeline = gst_parse_launch(description, &error);

    g_assert_no_error(error);
    return gst_object_ref_sink(pipeline);
}

gboolean test_play(GstElement *pipeline, GError **error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    gst_element_set_state(pipeline, GST_STATE_NULL);

    g_assert_nonnull(end);
    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS)
        return TRUE;
    gst_message_parse_error(end, error, NULL);
    return FALSE;
}

GstSample *test_first_sample(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *description = g_strdup_vprintf(format, args);
    va_end(args);

    g_autoptr(GstElement) pipeline = test_pipeline("%s ! appsink name=sink", description);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    GstSample *sample = NULL;

    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_signal_emit_by_name(sink, "try-pull-sample", PATIENCE, &sample);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    g_assert_nonnull(sample);
    return sample;
}

GstSample *test_portrait(const char *fields)
{
    return test_first_sample("filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoconvert ! "
                             "videoscale add-borders=false ! imagefreeze num-buffers=1 ! "
                             "video/x-raw,framerate=30/1,%s",
                             fields);
}

GstHarness *test_harness(const char *description, GstCaps *caps)
{
    GstHarness *const harness = gst_harness_new_parse(description);

    g_assert_nonnull(harness);
    /* A harness claims to be live unless told otherwise, and results would depend on the load. */
    gst_harness_set_live(harness, FALSE);
    gst_harness_set_src_caps(harness, gst_caps_ref(caps));
    return harness;
}

GstBuffer *test_frame(GstSample *sample, guint index)
{
    GstBuffer *const frame = gst_buffer_copy_deep(gst_sample_get_buffer(sample));

    GST_BUFFER_PTS(frame) = gst_util_uint64_scale(index, GST_SECOND, 30);
    GST_BUFFER_DTS(frame) = GST_CLOCK_TIME_NONE;
    GST_BUFFER_DURATION(frame) = GST_SECOND / 30;
    GST_BUFFER_FLAG_UNSET(frame, GST_BUFFER_FLAG_DISCONT);
    return frame;
}

FrameFaces test_faces(GstBuffer *buffer)
{
    static GPrivate storage = G_PRIVATE_INIT(g_free);
    FrameFaces *const found = faces_meta_read(buffer);

    g_assert_nonnull(found);
    g_private_replace(&storage, found);
    return *found;
}

FrameFaces test_push(GstHarness *harness, GstSample *sample, guint index)
{
    g_assert_cmpint(gst_harness_push(harness, test_frame(sample, index)), ==, GST_FLOW_OK);

    g_autoptr(GstBuffer) output = gst_harness_pull(harness);

    return test_faces(output);
}

QnetFace test_only_face(const char *description, GstSample *sample)
{
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(sample));
    const FrameFaces found = test_push(harness, sample, 0);

    g_assert_cmpuint(found.faces.n_faces, ==, 1);
    return found.faces.faces[0];
}

GstElement *test_detector(GstHarness *harness)
{
    GstElement *const detector = gst_harness_find_element(harness, "qnetdetect");

    gst_object_unref(detector);
    return detector;
}

guint64 test_stat(GstElement *detector, const char *name)
{
    g_autoptr(GstStructure) stats = NULL;
    guint64 count = 0;

    g_object_get(detector, "stats", &stats, NULL);
    g_assert_true(gst_structure_get_uint64(stats, name, &count));
    return count;
}

guint test_count_entries(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    guint count = 0;

    g_assert_nonnull(entries);
    while (g_dir_read_name(entries))
        count++;
    return count;
}

guint test_count_settled_threads(void)
{
    /* A pool keeps an idle thread for half a second. */
    g_thread_pool_set_max_unused_threads(0);
    g_usleep(700 * G_TIME_SPAN_MILLISECOND);
    return test_count_entries("/proc/self/task");
}
