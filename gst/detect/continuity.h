/* Whether a frame carries on from the one before, so that tracks may too. */
#pragma once

#include <gst/gst.h>

/* Start from zeros. */
typedef struct {
    gboolean restarted, new_segment; /* since the last frame */
    GstClockTime last_pts, last_duration;
} Continuity;

/* Call for each event, with the segment that held before it. */
void continuity_follow_event(Continuity *continuity, GstEvent *event, const GstSegment *segment);

/* Call for each frame. `pts` and `duration` may be GST_CLOCK_TIME_NONE. */
gboolean continuity_breaks(Continuity *continuity, const GstSegment *segment, GstClockTime pts,
                           GstClockTime duration);
