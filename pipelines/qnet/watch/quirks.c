#include "quirks.h"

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

static void mend_element(GstBin *decoder, GstBin *parent, GstElement *element, gpointer data)
{
    const char *type = G_OBJECT_TYPE_NAME(element);
    if (g_str_has_prefix(type, "avdemux_"))
        g_signal_connect(element->sinkpads->data, "linked", G_CALLBACK(wrap_getrange), NULL);
    /* Else decodebin holds back megabytes of an HTTP camera's frames, in wait for more tracks. */
    if (g_str_equal(type, "GstMultipartDemux"))
        g_object_set(element, "single-stream", TRUE, NULL);
}

void quirks_mend_decoder(GstElement *decoder)
{
    g_signal_connect(decoder, "deep-element-added", G_CALLBACK(mend_element), NULL);
}

GstBuffer *quirks_time_frame(FrameTimes *times, GstBuffer *frame)
{
    const GstClockTime given = frame->pts;
    if (!GST_CLOCK_TIME_IS_VALID(given) || given == times->given) {
        frame = gst_buffer_make_writable(frame);
        frame->pts = times->next;
    }
    times->given = given;
    times->next =
        frame->pts + (GST_BUFFER_DURATION_IS_VALID(frame) ? frame->duration : USUAL_FRAME_DURATION);
    return frame;
}
