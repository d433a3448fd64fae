#include "harness.h"

#include "video/video.h"

#include <gio/gio.h>

struct Harness {
    GstElement *element;
    GstBus *bus;
    GstPad *source, *sink;
    gboolean is_redacted;
    GstVideoInfo info; /* of the last frame */
    GQueue samples;
};

static GstFlowReturn take_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    Harness *harness = gst_pad_get_element_private(pad);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    g_queue_push_tail(&harness->samples, gst_sample_new(buffer, caps, NULL, NULL));
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
}

static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    gst_event_unref(event);
    return TRUE;
}

static gboolean answer_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    const Harness *harness = gst_pad_get_element_private(pad);
    const GstStructure *custom = gst_query_get_structure(query);
    if (custom && gst_structure_has_name(custom, FACES_REDACTED_QUERY))
        return harness->is_redacted;
    return gst_pad_query_default(pad, parent, query);
}

Harness *harness_new(GstElement *element, gboolean is_redacted)
{
    static GstStaticPadTemplate source =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
    static GstStaticPadTemplate sink =
        GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
    Harness *harness = g_new(Harness, 1);
    *harness = (Harness){gst_object_ref_sink(element), gst_bus_new(),
                         gst_object_ref_sink(gst_pad_new_from_static_template(&source, "src")),
                         gst_object_ref_sink(gst_pad_new_from_static_template(&sink, "sink")),
                         is_redacted};
    gst_video_info_init(&harness->info);
    gst_pad_set_element_private(harness->sink, harness);
    gst_pad_set_chain_function(harness->sink, take_buffer);
    gst_pad_set_event_function(harness->sink, take_event);
    gst_pad_set_query_function(harness->sink, answer_query);
    gst_pad_set_active(harness->source, TRUE);
    gst_pad_set_active(harness->sink, TRUE);
    gst_pad_link_full(harness->source, element->sinkpads->data, GST_PAD_LINK_CHECK_NOTHING);
    gst_pad_link_full(element->srcpads->data, harness->sink, GST_PAD_LINK_CHECK_NOTHING);
    gst_element_set_bus(element, harness->bus);
    gst_element_set_state(element, GST_STATE_PLAYING);
    gst_pad_push_event(harness->source, gst_event_new_stream_start("qnet"));
    return harness;
}

void harness_free(Harness *harness)
{
    g_queue_clear_full(&harness->samples, (GDestroyNotify)gst_sample_unref);
    gst_bus_set_flushing(harness->bus, TRUE);
    gst_element_set_state(harness->element, GST_STATE_NULL);
    gst_object_unref(harness->element);
    gst_object_unref(harness->source);
    gst_object_unref(harness->sink);
    gst_object_unref(harness->bus);
    g_free(harness);
}

static GstVideoInfo describe_view(const QnetFrame *view)
{
    static const GstVideoColorMatrix matrices[] = {
        [QNET_MATRIX_BT601] = GST_VIDEO_COLOR_MATRIX_BT601,
        [QNET_MATRIX_BT709] = GST_VIDEO_COLOR_MATRIX_BT709,
        [QNET_MATRIX_BT2020] = GST_VIDEO_COLOR_MATRIX_BT2020,
        [QNET_MATRIX_SMPTE240M] = GST_VIDEO_COLOR_MATRIX_SMPTE240M,
        [QNET_MATRIX_FCC] = GST_VIDEO_COLOR_MATRIX_FCC,
    };
    GstVideoInfo info;
    gst_video_info_set_interlaced_format(&info, video_format_from_engine(view->format),
                                         view->interlaced ? GST_VIDEO_INTERLACE_MODE_INTERLEAVED
                                                          : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
                                         view->width, view->height);
    gst_util_double_to_fraction(view->pixel_aspect, &info.par_n, &info.par_d);
    if (GST_VIDEO_INFO_IS_YUV(&info)) {
        info.colorimetry.matrix = matrices[view->matrix];
        info.colorimetry.range =
            view->full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
    }
    return info;
}

/* The memory is read-only, so whoever would write to it gets a copy. */
static GstBuffer *wrap_view(const QnetFrame *view, const GstVideoInfo *info)
{
    GstBuffer *buffer = gst_buffer_new();
    gsize offsets[GST_VIDEO_MAX_PLANES] = {0};
    int strides[GST_VIDEO_MAX_PLANES] = {0};
    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
        const gsize size =
            (gsize)view->strides[i] * (GST_VIDEO_INFO_COMP_HEIGHT(info, i) - 1) +
            (gsize)GST_VIDEO_INFO_COMP_WIDTH(info, i) * GST_VIDEO_INFO_COMP_PSTRIDE(info, i);
        offsets[i] = gst_buffer_get_size(buffer);
        strides[i] = view->strides[i];
        gst_buffer_append_memory(buffer, gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY,
                                                                (gpointer)view->planes[i], size, 0,
                                                                size, NULL, NULL));
    }
    gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(info),
                                   view->width, view->height, GST_VIDEO_INFO_N_PLANES(info),
                                   offsets, strides);
    return buffer;
}

static void announce(Harness *harness, const GstVideoInfo *info)
{
    const gboolean is_first = harness->info.width == 0;
    g_autoptr(GstCaps) caps = gst_video_info_to_caps(info);
    gst_pad_push_event(harness->source, gst_event_new_caps(caps));
    harness->info = *info;
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    if (is_first)
        gst_pad_push_event(harness->source, gst_event_new_segment(&segment));
}

gboolean harness_push(Harness *harness, const Frame *frame, const QnetFrame *view,
                      const FrameFaces *found, GError **error)
{
    const GstVideoInfo info = describe_view(view);
    if (!gst_video_info_is_equal(&info, &harness->info))
        announce(harness, &info);
    GstBuffer *buffer = wrap_view(view, &info);
    GST_BUFFER_PTS(buffer) = frame->time;
    GST_BUFFER_DURATION(buffer) = frame->is_page ? GST_CLOCK_TIME_NONE : (guint64)frame->duration;
    if (found)
        faces_meta_attach(buffer, found);
    const GstFlowReturn flow = gst_pad_push(harness->source, buffer);

    /* That discards the other messages too. */
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(harness->bus, GST_MESSAGE_ERROR);
    if (message)
        gst_message_parse_error(message, error, NULL);
    else if (flow != GST_FLOW_OK)
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "%s cannot take a frame: %s",
                    GST_OBJECT_NAME(gst_element_get_factory(harness->element)),
                    gst_flow_get_name(flow));
    return !message && flow == GST_FLOW_OK;
}

void harness_finish(Harness *harness)
{
    gst_pad_push_event(harness->source, gst_event_new_eos());
}

GstSample *harness_pull(Harness *harness)
{
    return g_queue_pop_head(&harness->samples);
}
