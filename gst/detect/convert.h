/* Gives downstream another pixel format when it does not take the input's. */
#pragma once

#include <gst/video/video.h>

/* Makes sure that the answered allocation query has a pool for the converted frames. */
void convert_choose_pool(GstQuery *query);

/* Whether a meta of the `input` buffer also holds for its conversion. */
gboolean convert_keeps_meta(GstBuffer *input, const GstVideoInfo *info, const GstMeta *meta);

/* A frame may be stored larger than its caps in `info` say. This is the part that they describe.
 * It borrows the frame's mapping. */
GstVideoFrame convert_visible_part(const GstVideoFrame *frame, const GstVideoInfo *info);
