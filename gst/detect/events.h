/* The messages `qnet-face-entered` and `qnet-face-left`. */
#pragma once

#include "meta/visits.h"
#include "settings.h"

typedef struct {
    GstElement *element; /* posts them; borrowed */
    QnetVisits *visits;  /* NULL until a frame comes with `events` set */
} Events;

/* Call with every frame, whether or not the settings ask for events. `time` is stream time. */
gboolean events_add_frame(Events *events, const QnetFrame *frame, GstClockTime time,
                          const Settings *settings, const FrameFaces *found, GError **error);

/* Posts the end of each open visit, and forgets them all. */
void events_finish(Events *events);
