/* A stream's time, and how long one of its frames can wait for the network when it is live. */
#pragma once

#include <gst/gst.h>

/* Start from zeros. Arrivals, deadlines and costs are monotonic microseconds. */
typedef struct {
    gint64 time; /* nanoseconds; rises with every frame, whatever the timestamps do */
    gint64 arrival;

    GstClockTime pts;
    gint64 period;  /* the usual time from frame to frame */
    gint64 backlog; /* how far the streaming thread has fallen behind the source */
    guint n_slow;   /* the latest runs of the network that took too long, in a row */
} Pace;

/* Call for each frame. `pts` and `duration` may be GST_CLOCK_TIME_NONE. */
void pace_advance(Pace *pace, GstClockTime pts, GstClockTime duration, gint64 arrival);

/* Call with the time from each inferred frame's arrival to its detections. */
void pace_add_cost(Pace *pace, gint64 cost);

/* Until when the current frame waits for its detections. */
gint64 pace_deadline(const Pace *pace);
