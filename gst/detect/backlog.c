#include "backlog.h"

#include "video/video.h"

/* A search makes the frames of at most this many times its own length stale. */
#define CATCH_UP_SPEED 2

void backlog_follow_event(Backlog *backlog, GstEvent *event)
{
    if (video_event_is_complaint(event))
        g_atomic_int_set(&backlog->complained, TRUE);
    else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
        backlog->stale_until = 0;
}

gboolean backlog_holds(Backlog *backlog, GstClockTime running_time)
{
    return g_atomic_int_get(&backlog->complained) && running_time < backlog->stale_until;
}

void backlog_finish_frame(Backlog *backlog, GstBaseTransform *element, const GstVideoFrame *frame,
                          GstClockTime latency, GstClockTime cost)
{
    const GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(element));
    const GstClockTime time = video_running_time(&element->segment, GST_BUFFER_PTS(frame->buffer));

    if (!GST_CLOCK_TIME_IS_VALID(time) || !GST_CLOCK_TIME_IS_VALID(now) || now <= latency)
        return;

    /* The running time of the frame that the source would give at this moment. */
    const GstClockTime newest = now - latency, duration = video_frame_duration(frame);
    const GstClockTime own = GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0;
    const gboolean complained = g_atomic_int_get(&backlog->complained);

    /* While the network keeps up, nothing is dropped unless the sink complains again. */
    if (cost < own)
        g_atomic_int_set(&backlog->complained, FALSE);
    /* Frames that come late for another reason are not the network's to drop. */
    backlog->stale_until = MIN(newest, time + CATCH_UP_SPEED * cost);
    GST_BUFFER_DURATION(frame->buffer) =
        complained && newest > time ? newest - time + own : duration;
}
