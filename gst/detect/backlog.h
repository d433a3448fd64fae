/* Keeps a display going behind a live detector that waits for a network that is too slow.
 *
 * Every frame then leaves late, and each later than the last, so a sink that watches the clock
 * would show next to none. Once such a sink complains, the frames that piled up during a search are
 * dropped, and the frame that was searched lasts in their place. A recorder never complains. */
#pragma once

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

typedef struct {
    gint complained;          /* atomic, since the sink may be on another thread */
    GstClockTime stale_until; /* in running time */
} Backlog;

/* Call with every event, from either side. */
void backlog_follow_event(Backlog *backlog, GstEvent *event);

gboolean backlog_holds(Backlog *backlog, GstClockTime running_time);

/* Call when `element` has searched a frame, which took `cost`. `latency` is the source's. It may
 * lengthen the frame's duration. */
void backlog_finish_frame(Backlog *backlog, GstBaseTransform *element, const GstVideoFrame *frame,
                          GstClockTime latency, GstClockTime cost);
