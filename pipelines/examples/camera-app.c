/* Prints the faces that a camera sees. It needs nothing of qnet but the installed plugin:
 *
 *   cc camera-app.c -o camera-app $(pkg-config --cflags --libs gstreamer-app-1.0)
 *   ./camera-app
 *   ./camera-app 'filesrc location=clip.mp4 ! decodebin'
 */
#include <gst/app/gstappsink.h>

static double number(const GstStructure *face, const char *name)
{
    return g_value_get_double(gst_structure_get_value(face, name));
}

static void print_face(const GstStructure *face)
{
    guint64 id = 0;

    gst_structure_get_uint64(face, "id", &id);
    g_print("face %" G_GUINT64_FORMAT ": %.0fx%.0f at %.0f,%.0f", id, number(face, "width"),
            number(face, "height"), number(face, "x"), number(face, "y"));
    if (gst_structure_has_field(face, "nose-x"))
        g_print(", nose at %.0f,%.0f", number(face, "nose-x"), number(face, "nose-y"));
    g_print("\n");
}

/* Runs on the streaming thread. The sample's buffer holds the frame's pixels too. */
static GstFlowReturn on_sample(GstAppSink *sink, gpointer data)
{
    g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);

    if (!sample)
        return GST_FLOW_FLUSHING;

    GstCustomMeta *const meta =
        gst_buffer_get_custom_meta(gst_sample_get_buffer(sample), "QnetFacesMeta");
    const GValue *const faces =
        gst_structure_get_value(gst_custom_meta_get_structure(meta), "faces");

    for (guint i = 0; i < gst_value_array_get_size(faces); i++)
        print_face(gst_value_get_structure(gst_value_array_get_value(faces, i)));
    return GST_FLOW_OK;
}

static void play(GstElement *pipeline, GError **error)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);

    gst_app_sink_set_callbacks(GST_APP_SINK(sink), &(GstAppSinkCallbacks){.new_sample = on_sample},
                               NULL, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);

    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

    if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
        gst_message_parse_error(end, error, NULL);
    gst_element_set_state(pipeline, GST_STATE_NULL);
}

int main(int argc, char **argv)
{
    gst_init(&argc, &argv);

    g_autofree char *description =
        g_strconcat(argc > 1 ? argv[1] : "v4l2src",
                    " ! qnetdetect draw=none ! appsink name=sink sync=false", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) pipeline = gst_parse_launch(description, &error);

    if (!error)
        play(pipeline, &error);
    if (error)
        g_printerr("%s\n", error->message);
    return error ? 1 : 0;
}
