/* qnet watch: a window on a camera, file or stream, with the faces marked. */
#include "camera.h"
#include "common/command.h"
#include "common/pads.h"
#include "common/properties.h"
#include "media/reader.h"

#include <glib/gstdio.h>

typedef struct {
    GstElement *label; /* NULL where GStreamer cannot draw text */
    gint64 first_time, last_time, label_time;
    guint64 n_frames, n_labelled;
} Meter;

static gboolean count_frame(GstPad *pad, GstBuffer *buffer, GstClockTime time, gpointer data,
                            GError **error)
{
    Meter *meter = data;
    meter->last_time = g_get_monotonic_time();
    if (meter->n_frames++ == 0)
        meter->first_time = meter->label_time = meter->last_time;
    const double seconds = (double)(meter->last_time - meter->label_time) / G_TIME_SPAN_SECOND;
    if (seconds < 1)
        return TRUE;

    g_autofree char *text =
        g_strdup_printf("%.1f fps", (meter->n_frames - 1 - meter->n_labelled) / seconds);
    if (meter->label)
        g_object_set(meter->label, "text", text, NULL);
    else
        command_say("%s", text);
    meter->label_time = meter->last_time;
    meter->n_labelled = meter->n_frames - 1;
    return TRUE;
}

static void report(const Meter *meter, GstPad *video)
{
    const GstVideoInfo info = pad_video_info(video);
    const double seconds = (double)(meter->last_time - meter->first_time) / G_TIME_SPAN_SECOND;
    command_say("%" G_GUINT64_FORMAT " frames of %dx%d at %.1f fps", meter->n_frames, info.width,
                info.height, seconds > 0 ? (meter->n_frames - 1) / seconds : 0);
}

/* With no display, autovideosink settles for a sink that shows nothing, and does not say so. */
static gboolean has_settled_for_nothing(GstElement *sink)
{
    const GList *chosen =
        g_str_equal(G_OBJECT_TYPE_NAME(sink), "GstAutoVideoSink") ? GST_BIN_CHILDREN(sink) : NULL;
    return chosen && g_str_has_prefix(GST_OBJECT_NAME(chosen->data), "fake");
}

static gboolean open_display(GstElement *sink, GError **error)
{
    if (!pipeline_make_ready(sink, error))
        return FALSE;
    if (!has_settled_for_nothing(sink))
        return TRUE;
    g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE,
                        "cannot open a window: there is no display, or gstreamer1.0-x and "
                        "gstreamer1.0-gl are not installed. 'qnet detect' needs no window");
    return FALSE;
}

/* A live source sets the pace itself. Waiting for the clock would add delay and drop late frames,
 * and waiting for a first frame would pause the source, which is playing already. */
static void stop_sink_waiting(GstBin *pipeline, GstBin *parent, GstElement *element, gpointer data)
{
    if (GST_IS_BASE_SINK(element))
        g_object_set(element, "async", FALSE, "sync", FALSE, "qos", FALSE, NULL);
}

static gboolean play(Reader *reader, GstElement *detector, GstElement *sink, GError **error)
{
    Meter meter = {0};
    Chain chain = {reader->pipeline, reader->video};
    chain_add(&chain, "queue", FRAME_QUEUE);
    chain_add(&chain, "videoconvert", NULL);
    chain_add_element(&chain, properties_clone(detector));
    chain_add(&chain, "videoconvert", NULL);
    GstElement *flip = chain_add(&chain, "videoflip", NULL);
    if (!flip)
        return chain_finish(&chain, error);
    int orientation;
    g_object_get(detector, "orientation", &orientation, NULL);
    g_object_set(flip, "video-direction", orientation, NULL);

    if (reader->is_picture)
        chain_add(&chain, "imagefreeze", NULL);
    else if (pipeline_has_element("textoverlay"))
        meter.label = chain_add(&chain, "textoverlay",
                                "halignment=left valignment=top shaded-background=true");
    chain_add(&chain, "videoconvert", NULL);
    if (chain_add(&chain, "videoscale", NULL))
        reader_watch(reader, chain.end, count_frame, &meter);
    if (reader->is_live)
        g_signal_connect(reader->pipeline, "deep-element-added", G_CALLBACK(stop_sink_waiting),
                         NULL);
    gst_util_set_object_arg(G_OBJECT(sink), "sync", "true");
    chain_add_element(&chain, sink);

    if (!chain_finish(&chain, error) || !reader_run(reader, error))
        return FALSE;
    report(&meter, flip->srcpads->data);
    return TRUE;
}

static gboolean is_device(const char *path)
{
    GStatBuf status;
    return g_stat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

static gboolean watch(const char *source, GstElement *detector, GstElement *sink,
                      const ReaderOptions *options, GError **error)
{
    GstElement *camera = NULL;
    if (!source || is_device(source)) {
        camera = camera_open(source, error);
        if (!camera)
            return FALSE;
    }
    g_autoptr(Input) input = input_new(source ? source : "camera");
    g_autoptr(Reader) reader = reader_open(input, camera, options, error);
    if (reader && play(reader, detector, sink, error))
        return TRUE;
    g_prefix_error(error, "%s: ", input->source);
    return FALSE;
}

Status command_watch(char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) detector = properties_element_new("qnetdetect", NULL, &error);
    if (!detector)
        return command_fail(error);

    g_autofree char *sink_name = NULL;
    ReaderOptions options = {.timeout = READER_DEFAULT_TIMEOUT, .for_playback = TRUE};
    const GOptionEntry entries[] = {
        {"sink", 0, 0, G_OPTION_ARG_STRING, &sink_name,
         "The GStreamer element that shows the video [autovideosink]", "NAME"},
        READER_TIMEOUT_OPTION(&options),
        {NULL},
    };
    GstElement *elements[] = {detector, NULL};
    g_autoptr(GOptionContext) context = properties_context_new("[SOURCE]", elements);
    g_option_context_set_summary(context, "Shows the first camera, or a device, file or URI, in a "
                                          "window with the faces marked.");
    g_option_context_add_main_entries(context, entries, NULL);
    properties_add_options(context, elements, (const char *[]){"updates", NULL});
    g_auto(GStrv) operands = NULL;
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (g_strv_length(operands) > 1)
        return command_usage("only one source can be watched");
    if (options.timeout < 1)
        return command_usage("--timeout is at least 1");

    g_autoptr(QnetModel) model = properties_load_model(detector, &error);
    if (!model)
        return command_fail(error);
    g_autoptr(GstElement) sink =
        properties_element_new(sink_name ? sink_name : "autovideosink", NULL, &error);
    if (!sink)
        return command_fail(error);
    const gboolean watched =
        open_display(sink, &error) && watch(operands[0], detector, sink, &options, &error);
    gst_element_set_state(sink, GST_STATE_NULL);
    return watched ? STATUS_DONE : command_fail(error);
}
