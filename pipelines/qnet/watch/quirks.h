/* What GStreamer's demuxers and decoders need in order to play as a person expects. */
#pragma once

#include <gst/gst.h>

/* Mends the elements that a decodebin or uridecodebin will make. */
void quirks_mend_decoder(GstElement *decoder);

/* Of the frames so far. All zero is the start. */
typedef struct {
    GstClockTime given, next;
} FrameTimes;

/* Gives a time to a frame that has none, as in bare Motion JPEG, or the last one's, as in a GIF.
 * Takes the buffer, and returns it or a copy. */
GstBuffer *quirks_time_frame(FrameTimes *times, GstBuffer *frame);
