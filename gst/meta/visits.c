#include "visits.h"

gboolean visits_add_frame(QnetVisits *visits, const QnetFrame *frame, GstClockTime time,
                          const FrameFaces *found, GError **error)
{
    qnet_visits_begin_frame(visits, time <= G_MAXINT64 ? (gint64)time : -1, found->cut,
                            found->faces, found->doubtful);
    for (guint i = 0; i < found->faces.n_faces; i++) {
        if (!qnet_visits_add_face(visits, frame, &found->faces.faces[i],
                                  found->details ? &found->details[i] : NULL, error))
            return FALSE;
    }
    qnet_visits_end_frame(visits);
    return TRUE;
}

GstClockTime sighting_get_time(const QnetSighting *sighting)
{
    return sighting->time < 0 ? GST_CLOCK_TIME_NONE : (GstClockTime)sighting->time;
}

GstClockTime visit_get_duration(const QnetVisit *visit)
{
    if (visit->first.time < 0 || visit->last.time < visit->first.time)
        return GST_CLOCK_TIME_NONE;
    return visit->last.time - visit->first.time;
}
