/* What the elements share about raw video: formats, frames and time. */
#pragma once

#include <gst/video/video.h>
#include <qnet/frame.h>

/* For GST_VIDEO_CAPS_MAKE(). The engine reads each of them in place. */
#define VIDEO_FORMATS                                                                              \
    "{ I420, YV12, NV12, NV21, YUY2, UYVY, Y42B, Y444, BGRx, RGBx, xRGB, xBGR, BGRA, RGBA, ARGB, " \
    "ABGR, RGB, BGR, P010_10LE, I420_10LE, GRAY8 }"

/* Gives the class the pads "sink" and "src", both for VIDEO_FORMATS. */
void video_add_pad_templates(GstElementClass *klass);

/* gst_video_info_from_caps(), except that a declared range is kept. Many cameras declare one but no
 * matrix, and GStreamer then discards the range as well. */
gboolean video_read_caps(GstVideoInfo *info, const GstCaps *caps);

GstVideoFormat video_format_from_engine(QnetFormat format);

/* The engine's view of a mapped frame in one of VIDEO_FORMATS, with its buffer's crop meta. */
QnetFrame video_describe_frame(const GstVideoFrame *frame, QnetOrientation orientation);

/* The buffer's duration, or else the frame rate's. GST_CLOCK_TIME_NONE if neither is known. */
GstClockTime video_frame_duration(const GstVideoFrame *frame);

/* Both are GST_CLOCK_TIME_NONE outside the segment, and in one that does not count time. */
GstClockTime video_stream_time(const GstSegment *segment, GstClockTime pts);
GstClockTime video_running_time(const GstSegment *segment, GstClockTime pts);

/* Whether an event from downstream says that a frame reached the sink late. */
gboolean video_event_is_complaint(GstEvent *event);
