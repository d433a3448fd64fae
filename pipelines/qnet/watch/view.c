#include "view.h"

#include "common/command.h"
#include "common/elements.h"
#include "common/properties.h"

#include <gst/video/video.h>

typedef struct {
    GstElement *label; /* may be NULL */
    gint64 first_time, last_time, label_time;
    guint64 n_frames, n_labelled;
    int width, height;
} Meter;

static GstPadProbeReturn count_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Meter *meter = data;
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &meter->width, "height",
                      G_TYPE_INT, &meter->height, NULL);
    meter->last_time = g_get_monotonic_time();
    if (meter->n_frames++ == 0)
        meter->first_time = meter->label_time = meter->last_time;
    const double seconds = (double)(meter->last_time - meter->label_time) / G_TIME_SPAN_SECOND;
    if (seconds < 1 || !meter->label)
        return GST_PAD_PROBE_OK;

    g_autofree char *text =
        g_strdup_printf("%.1f fps", (meter->n_frames - 1 - meter->n_labelled) / seconds);
    g_object_set(meter->label, "text", text, NULL);
    meter->label_time = meter->last_time;
    meter->n_labelled = meter->n_frames - 1;
    return GST_PAD_PROBE_OK;
}

void view_report(GstElement *view)
{
    const Meter *meter = g_object_get_data(G_OBJECT(view), "meter");
    const double seconds = (double)(meter->last_time - meter->first_time) / G_TIME_SPAN_SECOND;
    command_say("%" G_GUINT64_FORMAT " frames of %dx%d at %.1f fps", meter->n_frames, meter->width,
                meter->height, seconds > 0 ? (meter->n_frames - 1) / seconds : 0);
}

/* A row of linked elements. After a failure every further step does nothing. */
typedef struct {
    GstBin *bin;
    GstElement *last;
    GError *error;
} Chain;

static void chain_add_element(Chain *chain, GstElement *element)
{
    if (!element || chain->error)
        return;
    gst_bin_add(chain->bin, element);
    if (chain->last && !gst_element_link(chain->last, element))
        g_set_error(&chain->error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
                    "%s does not take raw video",
                    GST_OBJECT_NAME(gst_element_get_factory(element)));
    chain->last = element;
}

/* The element is the bin's, and NULL after a failure. */
static GstElement *chain_add(Chain *chain, const char *factory)
{
    g_autoptr(GstElement) element = chain->error ? NULL : element_new(factory, &chain->error);
    chain_add_element(chain, element);
    return element;
}

/* Turning first puts the detector's regions in the picture as it is displayed. */
static void add_turn(Chain *chain, GstElement *detector)
{
    int orientation;
    g_object_get(detector, "orientation", &orientation, NULL);
    g_object_set(detector, "orientation", GST_VIDEO_ORIENTATION_IDENTITY, NULL);
    chain_add(chain, "videoconvert");
    GstElement *flip = chain_add(chain, "videoflip");
    if (flip)
        g_object_set(flip, "video-direction", orientation, NULL);
}

/* Marks are drawn last, so that they are neither blurred nor enlarged. */
static void add_faces(Chain *chain, const ViewParts *parts)
{
    chain_add(chain, "videoconvert");
    chain_add_element(chain, parts->detector);
    chain_add_element(chain, parts->redactor);
    chain_add_element(chain, parts->framer);
    GstElement *overlay = chain_add(chain, "qnetoverlay");
    if (overlay)
        properties_copy(parts->detector, overlay);
    gst_util_set_object_arg(G_OBJECT(parts->detector), "draw", "none");
}

static GstElement *add_label(Chain *chain)
{
    g_autoptr(GstElement) label = element_new("textoverlay", NULL);
    if (!label)
        return NULL;
    gst_util_set_object_arg(G_OBJECT(label), "halignment", "left");
    gst_util_set_object_arg(G_OBJECT(label), "valignment", "top");
    g_object_set(label, "shaded-background", TRUE, NULL);
    chain_add(chain, "videoconvert");
    chain_add_element(chain, label);
    return label;
}

GstElement *view_new(const ViewParts *parts, GError **error)
{
    g_autoptr(GstElement) view = gst_object_ref_sink(gst_bin_new(NULL));
    Chain chain = {GST_BIN(view)};
    Meter *meter = g_new0(Meter, 1);
    g_object_set_data_full(G_OBJECT(view), "meter", meter, g_free);

    GstElement *queue = chain_add(&chain, "queue");
    add_turn(&chain, parts->detector);
    add_faces(&chain, parts);
    meter->label = parts->shows_rate ? add_label(&chain) : NULL;
    chain_add(&chain, "videoconvert");
    GstElement *scale = chain_add(&chain, "videoscale");
    chain_add_element(&chain, parts->sink);
    if (chain.error) {
        gst_element_set_state(parts->sink, GST_STATE_NULL);
        g_propagate_error(error, chain.error);
        return NULL;
    }

    /* Enough to keep the decoder and the detector both busy. */
    g_object_set(queue, "max-size-buffers", 3, "max-size-bytes", 0, NULL);
    gst_util_set_object_arg(G_OBJECT(parts->sink), "sync", "true");
    gst_pad_add_probe(scale->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, count_frame, meter, NULL);
    gst_element_add_pad(view, gst_ghost_pad_new("sink", queue->sinkpads->data));
    return g_steal_pointer(&view);
}
