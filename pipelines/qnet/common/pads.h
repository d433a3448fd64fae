/* Reads what is passing a pad, by the pad's caps and segment. */
#pragma once

#include <gst/video/video.h>

/* The stream time of a timestamp at `pad`, or GST_CLOCK_TIME_NONE. */
GstClockTime pad_stream_time(GstPad *pad, GstClockTime timestamp);

/* The format of the raw video that passes `pad`; GST_VIDEO_FORMAT_UNKNOWN if none has yet. */
GstVideoInfo pad_video_info(GstPad *pad);

/* Maps, for reading, a buffer that is passing `pad`. */
gboolean pad_map_frame(GstPad *pad, GstBuffer *buffer, GstVideoFrame *frame, GError **error);
