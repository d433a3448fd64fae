#include "pads.h"

#include "video/video.h"

GstClockTime pad_stream_time(GstPad *pad, GstClockTime timestamp)
{
    g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    const GstSegment *segment = NULL;
    if (event)
        gst_event_parse_segment(event, &segment);
    return segment ? video_stream_time(segment, timestamp) : GST_CLOCK_TIME_NONE;
}

GstVideoInfo pad_video_info(GstPad *pad)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    GstVideoInfo info;
    if (!caps || !gst_video_info_from_caps(&info, caps))
        gst_video_info_init(&info);
    return info;
}

gboolean pad_map_frame(GstPad *pad, GstBuffer *buffer, GstVideoFrame *frame, GError **error)
{
    const GstVideoInfo info = pad_video_info(pad);
    if (gst_video_frame_map(frame, &info, buffer, GST_MAP_READ))
        return TRUE;
    g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, "cannot map a frame");
    return FALSE;
}
