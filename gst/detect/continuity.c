#include "continuity.h"

/* How late a frame may be and still follow the one before, as at a variable rate. */
#define MAX_PAUSE (GST_SECOND / 4)

void continuity_follow_event(Continuity *continuity, GstEvent *event, const GstSegment *segment)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START ||
        GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
        continuity->restarted = TRUE;
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
        const GstSegment *next;

        gst_event_parse_segment(event, &next);
        continuity->new_segment |= !gst_segment_is_equal(next, segment);
    }
}

static gboolean follows_last_frame(const Continuity *continuity, GstClockTime pts, double rate)
{
    if (!GST_CLOCK_TIME_IS_VALID(pts) || !GST_CLOCK_TIME_IS_VALID(continuity->last_pts))
        return FALSE;

    const GstClockTime earlier = rate > 0 ? continuity->last_pts : pts;
    const GstClockTime later = rate > 0 ? pts : continuity->last_pts;
    const GstClockTime duration =
        GST_CLOCK_TIME_IS_VALID(continuity->last_duration) ? continuity->last_duration : 0;

    return later > earlier && later - earlier <= duration + MAX_PAUSE;
}

gboolean continuity_breaks(Continuity *continuity, const GstSegment *segment, GstClockTime pts,
                           GstClockTime duration)
{
    /* A new segment may be a seek or a loop, or only a demuxer's correction. */
    const gboolean breaks =
        continuity->restarted ||
        (continuity->new_segment && !follows_last_frame(continuity, pts, segment->rate));

    *continuity = (Continuity){.last_pts = pts, .last_duration = duration};
    return breaks;
}
