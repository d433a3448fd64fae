#include "backlog.h"

#include "video/video.h"

/* A search makes the frames of at most this many times its own length stale. */
#define CATCH_UP_SPEED 2

void backlog_follow_event(Backlog *backlog, GstEvent *event)
{
    if (video_event_is_complaint(event))
        g_atomic_int_set(&backlog->complained, TRUE);
}

gboolean backlog_holds(Backlog *backlog, GstClockTime running_time)
{
    return g_atomic_int_get(&backlog->complained) && running_time < backlog->stale_until;
}

GstClockTime backlog_finish_frame(Backlog *backlog, GstClockTime running_time,
                                  GstClockTime duration, GstClockTime cost, GstClockTime newest)
{
    const GstClockTime own = GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0;
    const gboolean complained = g_atomic_int_get(&backlog->complained);

    /* While the network keeps up, nothing is dropped unless the sink complains again. */
    if (cost < own)
        g_atomic_int_set(&backlog->complained, FALSE);
    /* Frames that come late for another reason are not the network's to drop. */
    backlog->stale_until = MIN(newest, running_time + CATCH_UP_SPEED * cost);
    return complained && newest > running_time ? newest - running_time + own : duration;
}
