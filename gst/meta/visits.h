/* The engine's visits in GStreamer's terms. */
#pragma once

#include "meta.h"

#include <qnet/visits.h>

/* `time` is stream time, or GST_CLOCK_TIME_NONE. */
gboolean visits_add_frame(QnetVisits *visits, const QnetFrame *frame, GstClockTime time,
                          const FrameFaces *found, GError **error);

/* Both may be GST_CLOCK_TIME_NONE. */
GstClockTime sighting_get_time(const QnetSighting *sighting);
GstClockTime visit_get_duration(const QnetVisit *visit);
