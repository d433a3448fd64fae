/* qnetjson: turns video that carries QnetFacesMeta into one line of JSON a frame.
 *
 *   gst-launch-1.0 -q v4l2src ! qnetdetect draw=none ! qnetjson ! fdsink
 */
#include "elements.h"
#include "meta/json.h"
#include "video/video.h"

#define GST_TYPE_QNET_JSON (gst_qnet_json_get_type())
G_DECLARE_FINAL_TYPE(GstQnetJson, gst_qnet_json, GST, QNET_JSON, GstElement)

struct _GstQnetJson {
    GstElement parent;
    GstPad *sink_pad, *src_pad;

    GstSegment segment;
    guint64 n_frames;
};

G_DEFINE_FINAL_TYPE(GstQnetJson, gst_qnet_json, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(qnetjson, "qnetjson", GST_RANK_NONE, GST_TYPE_QNET_JSON)

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE(
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS("video/x-raw; video/x-raw(ANY)"));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE(
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS("application/x-ndjson"));

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    GstQnetJson *const self = GST_QNET_JSON(parent);
    g_autoptr(GstBuffer) video = buffer;
    g_autofree FrameFaces *found = faces_meta_read(video);

    /* An empty list would claim that the frame was searched. */
    if (!found) {
        GST_ELEMENT_ERROR(self, STREAM, FORMAT, (FACES_META_MISSING("qnetjson")), (NULL));
        return GST_FLOW_ERROR;
    }

    GString *const json = g_string_new(NULL);

    faces_json_append_line(json, NULL, self->n_frames++,
                           video_stream_time(&self->segment, GST_BUFFER_PTS(video)), found);

    const gsize size = json->len;
    GstBuffer *const line = gst_buffer_new_wrapped(g_string_free(json, FALSE), size);

    GST_BUFFER_PTS(line) = GST_BUFFER_PTS(video);
    GST_BUFFER_DURATION(line) = GST_BUFFER_DURATION(video);
    gst_clear_buffer(&video);
    return gst_pad_push(self->src_pad, line);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstQnetJson *const self = GST_QNET_JSON(parent);

    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
        g_autoptr(GstCaps) caps = gst_pad_get_pad_template_caps(self->src_pad);

        gst_event_unref(event);
        return gst_pad_set_caps(self->src_pad, caps);
    }
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
        gst_event_copy_segment(event, &self->segment);
    return gst_pad_event_default(pad, parent, event);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
        return gst_pad_query_default(pad, parent, query);

    /* No pixel is read, so a decoder need not repack its frames. */
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
}

/* A decoder that hears of late lines drops frames, and each frame is to have its line. */
static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
        return gst_pad_event_default(pad, parent, event);
    gst_event_unref(event);
    return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstQnetJson *const self = GST_QNET_JSON(element);

    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
        gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
        self->n_frames = 0;
    }
    return GST_ELEMENT_CLASS(gst_qnet_json_parent_class)->change_state(element, transition);
}

static void gst_qnet_json_class_init(GstQnetJsonClass *klass)
{
    GstElementClass *const element_class = GST_ELEMENT_CLASS(klass);

    element_class->change_state = change_state;
    gst_element_class_add_static_pad_template(element_class, &sink_template);
    gst_element_class_add_static_pad_template(element_class, &src_template);
    gst_element_class_set_static_metadata(element_class, "Faces as JSON Lines", "Formatter/Video",
                                          "Writes the faces of each frame as one line of JSON",
                                          "The qnet project");
}

static void gst_qnet_json_init(GstQnetJson *self)
{
    self->sink_pad = gst_pad_new_from_static_template(&sink_template, "sink");
    gst_pad_set_chain_function(self->sink_pad, chain);
    gst_pad_set_event_function(self->sink_pad, sink_event);
    gst_pad_set_query_function(self->sink_pad, sink_query);
    gst_element_add_pad(GST_ELEMENT(self), self->sink_pad);

    self->src_pad = gst_pad_new_from_static_template(&src_template, "src");
    gst_pad_set_event_function(self->src_pad, src_event);
    gst_pad_use_fixed_caps(self->src_pad);
    gst_element_add_pad(GST_ELEMENT(self), self->src_pad);
}
