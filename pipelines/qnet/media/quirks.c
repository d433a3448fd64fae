#include "quirks.h"

#include <gst/base/gstadapter.h>
#include <gst/video/video.h>

#define READ_AHEAD (2 * GST_SECOND)
#define USUAL_FRAME_DURATION (GST_SECOND / 25)

#define ORIGINAL_GETRANGE "qnet-original-getrange"

/* At the end of a file, gst-libav 1.22.0 tells FFmpeg that it read no bytes, and FFmpeg tries again
 * for ever. An error makes it stop, and the demuxer then ends the stream as it should. */
static GstFlowReturn fail_at_end(GstPad *pad, GstObject *parent, guint64 offset, guint length,
                                 GstBuffer **buffer)
{
    const GstPadGetRangeFunction original = g_object_get_data(G_OBJECT(pad), ORIGINAL_GETRANGE);
    const GstFlowReturn flow = original(pad, parent, offset, length, buffer);
    return flow == GST_FLOW_EOS ? GST_FLOW_ERROR : flow;
}

static void wrap_getrange(GstPad *pad, GstPad *peer, gpointer data)
{
    const GstPadGetRangeFunction original = GST_PAD_GETRANGEFUNC(peer);
    if (!original || original == fail_at_end)
        return;
    g_object_set_data(G_OBJECT(peer), ORIGINAL_GETRANGE, original);
    gst_pad_set_getrange_function(peer, fail_at_end);
}

/* These formats have no parser, and their decoders take each block that is read for a picture. */
static GstPadProbeReturn gather_file(GstPad *pad, GstPadProbeInfo *info, gpointer adapter)
{
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
        gst_adapter_push(adapter, GST_PAD_PROBE_INFO_BUFFER(info));
        return GST_PAD_PROBE_HANDLED;
    }
    const gsize size = gst_adapter_available(adapter);
    if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_EOS && size > 0) {
        GstBuffer *file = gst_adapter_take_buffer(adapter, size);
        gst_pad_remove_probe(pad, info->id);
        gst_pad_chain(pad, file);
    }
    return GST_PAD_PROBE_OK;
}

/* The GIF decoder times every frame 0, so each is given the times of its packet. */
static GstPadProbeReturn remember_packet(GstPad *pad, GstPadProbeInfo *info, gpointer packets)
{
    g_async_queue_push(packets, gst_buffer_ref(GST_PAD_PROBE_INFO_BUFFER(info)));
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn time_as_packet(GstPad *pad, GstPadProbeInfo *info, gpointer packets)
{
    g_autoptr(GstBuffer) packet = g_async_queue_try_pop(packets);
    if (packet) {
        info->data = gst_buffer_make_writable(info->data);
        gst_buffer_copy_into(info->data, packet, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    }
    return GST_PAD_PROBE_OK;
}

static void keep_packet_times(GstElement *decoder, GstPad *sink)
{
    g_autoptr(GstPad) source = gst_element_get_static_pad(decoder, "src");
    GAsyncQueue *packets = g_async_queue_new_full((GDestroyNotify)gst_buffer_unref);
    gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_BUFFER, remember_packet, packets, NULL);
    gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_BUFFER, time_as_packet, packets,
                      (GDestroyNotify)g_async_queue_unref);
}

void quirks_mend_element(GstElement *element)
{
    const char *type = G_OBJECT_TYPE_NAME(element);
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
    if (g_str_has_prefix(type, "avdemux_"))
        g_signal_connect(pad, "linked", G_CALLBACK(wrap_getrange), NULL);
    else if (g_str_equal(type, "avdec_bmp") || g_str_equal(type, "avdec_tiff"))
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                          gather_file, gst_adapter_new(), g_object_unref);
    else if (g_str_equal(type, "avdec_gif"))
        keep_packet_times(element, pad);
}

typedef struct {
    GstBus *parent, *pipeline;
    GThread *plugger; /* its errors only make decodebin try another demuxer */
} Relay;

static void relay_free(gpointer data)
{
    Relay *relay = data;
    gst_object_unref(relay->parent);
    gst_object_unref(relay->pipeline);
    g_free(relay);
}

static GstBusSyncReply relay_message(GstBus *bus, GstMessage *message, gpointer data)
{
    const Relay *relay = data;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && g_thread_self() != relay->plugger)
        gst_bus_post(relay->pipeline, gst_message_ref(message));
    gst_bus_post(relay->parent, message);
    return GST_BUS_DROP;
}

void quirks_keep_demuxer_errors(GstElement *element, GstElement *pipeline)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    if (!factory || !gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DEMUXER))
        return;
    const Relay relay = {gst_element_get_bus(element), gst_element_get_bus(pipeline),
                         g_thread_self()};
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_bus_set_sync_handler(bus, relay_message, g_memdup2(&relay, sizeof relay), relay_free);
    gst_element_set_bus(element, bus);
}

static GstPadProbeReturn supply_timestamp(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    GstClockTime *next = data;
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    const GstClockTime duration =
        GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : USUAL_FRAME_DURATION;
    if (!GST_BUFFER_PTS_IS_VALID(buffer)) {
        info->data = buffer = gst_buffer_make_writable(buffer);
        buffer->pts = *next;
        buffer->duration = duration;
    }
    *next = buffer->pts + duration;
    return GST_PAD_PROBE_OK;
}

/* Many cameras declare a range but no matrix. GStreamer then discards the range as well. */
static GstPadProbeReturn supply_matrix(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS)
        return GST_PAD_PROBE_OK;
    GstCaps *caps;
    gst_event_parse_caps(info->data, &caps);
    const char *text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
    GstVideoColorimetry declared;
    GstVideoInfo assumed;
    if (!text || !gst_video_colorimetry_from_string(&declared, text) ||
        declared.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN ||
        !gst_video_info_from_caps(&assumed, caps))
        return GST_PAD_PROBE_OK;

    declared.matrix = assumed.colorimetry.matrix;
    g_autofree char *completed = gst_video_colorimetry_to_string(&declared);
    g_autoptr(GstCaps) mended = gst_caps_copy(caps);
    gst_caps_set_simple(mended, "colorimetry", G_TYPE_STRING, completed, NULL);
    gst_event_unref(info->data);
    info->data = gst_event_new_caps(mended);
    return GST_PAD_PROBE_OK;
}

void quirks_mend_video(GstPad *pad)
{
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, supply_timestamp, g_new0(GstClockTime, 1),
                      g_free);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, supply_matrix, NULL, NULL);
}

static GstPadProbeReturn start_at_zero(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_SEGMENT)
        return GST_PAD_PROBE_OK;
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_event_unref(info->data);
    info->data = gst_event_new_segment(&segment);
    return GST_PAD_PROBE_OK;
}

void quirks_keep_file_times(GstPad *pad, const GstCaps *container)
{
    g_autoptr(GstCaps) affected = gst_caps_from_string("video/x-matroska; video/webm; video/x-flv");
    if (container && gst_caps_is_subset(container, affected))
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, start_at_zero, NULL, NULL);
}

static void limit_queue(const GValue *queue, gpointer data)
{
    g_object_set(g_value_get_object(queue), "max-size-time", READ_AHEAD, NULL);
}

void quirks_limit_read_ahead(GstElement *decodebin)
{
    g_autoptr(GstIterator) queues =
        gst_bin_iterate_all_by_element_factory_name(GST_BIN(decodebin), "multiqueue");
    gst_iterator_foreach(queues, limit_queue, NULL);
}
