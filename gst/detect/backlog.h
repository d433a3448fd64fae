/* Keeps a display going behind a live detector that waits for a network that is too slow.
 *
 * Every frame then leaves late, and each later than the last, so a sink that watches the clock
 * would show next to none. Once such a sink complains, the frames that piled up during a search are
 * dropped, and the frame that was searched lasts in their place. A recorder never complains. */
#pragma once

#include <gst/gst.h>

typedef struct {
    gint complained;          /* atomic, since the sink may be on another thread */
    GstClockTime stale_until; /* in running time */
} Backlog;

/* Call with every event from downstream. */
void backlog_follow_event(Backlog *backlog, GstEvent *event);

gboolean backlog_holds(Backlog *backlog, GstClockTime running_time);

/* Call when a frame has been searched, which took `cost`. `newest` is the running time of the frame
 * that the source would give at this moment. Returns the duration that the frame now has. */
GstClockTime backlog_finish_frame(Backlog *backlog, GstClockTime running_time,
                                  GstClockTime duration, GstClockTime cost, GstClockTime newest);
