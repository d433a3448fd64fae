#include "pace.h"

#define DEFAULT_DURATION (GST_SECOND / 30)
#define LONGEST_STEP (3600 * GST_SECOND)

/* One slow run is a hiccup of the machine; this many are an overload. */
#define SLOW_RUNS 2

/* Each frame forgives this share of the backlog, which a pause or a drifting clock also causes. */
#define BACKLOG_LEAK 32

static GstClockTime time_since_last(const Pace *pace, GstClockTime pts, GstClockTime duration)
{
    /* Timestamps fall in reverse playback. */
    if (pace->time && GST_CLOCK_TIME_IS_VALID(pts) && GST_CLOCK_TIME_IS_VALID(pace->pts) &&
        pts != pace->pts)
        return MAX(pts, pace->pts) - MIN(pts, pace->pts);
    return duration && GST_CLOCK_TIME_IS_VALID(duration) ? duration : DEFAULT_DURATION;
}

void pace_advance(Pace *pace, GstClockTime pts, GstClockTime duration, gint64 arrival)
{
    const GstClockTime step = MIN(time_since_last(pace, pts, duration), LONGEST_STEP);

    if (pace->time) {
        const gint64 delay = arrival - pace->arrival - (gint64)GST_TIME_AS_USECONDS(step);

        pace->backlog = MAX(0, pace->backlog - pace->backlog / BACKLOG_LEAK + delay);
    }
    /* A step also spans any frames that the source dropped, so a duration is the better guide. */
    pace->period = GST_TIME_AS_USECONDS(duration ? MIN(duration, step) : step);
    pace->time += (gint64)step;
    pace->pts = pts;
    pace->arrival = arrival;
}

/* The streaming thread has other work too, such as decoding. When the two together are too much,
 * the frame still waits for a network that is not to blame. */
static gint64 patience(const Pace *pace)
{
    return pace->backlog > pace->period ? pace->period / 4 : pace->period * 9 / 10;
}

void pace_add_cost(Pace *pace, gint64 cost)
{
    pace->n_slow = cost > patience(pace) ? MIN(pace->n_slow + 1, SLOW_RUNS) : 0;
}

gint64 pace_deadline(const Pace *pace)
{
    return pace->arrival + (pace->n_slow < SLOW_RUNS ? patience(pace) : 0);
}
