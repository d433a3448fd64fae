#include "events.h"

#include "meta/json.h"

#include <gst/video/video.h>

/* A buffer's rows are multiples of four bytes, and a shot's have no gaps. */
G_STATIC_ASSERT(3 * QNET_SHOT_SIDE % 4 == 0);

static GstSample *best_shot_new(const QnetVisit *visit)
{
    GstVideoInfo info;

    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, QNET_SHOT_SIDE, QNET_SHOT_SIDE);

    g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
    g_autoptr(GstBuffer) buffer = gst_buffer_new_memdup(visit->best_shot, info.size);
    return gst_sample_new(buffer, caps, NULL, NULL);
}

static void post_visit(const QnetVisit *visit, guint n_present, gpointer element)
{
    const QnetSighting *const at = visit->ended ? &visit->last : &visit->first;
    g_autofree char *json = visit_json_object(visit, n_present);
    GstStructure *const fields = gst_structure_new(
        visit->ended ? "qnet-face-left" : "qnet-face-entered", "id", G_TYPE_UINT64, visit->id,
        "timestamp", G_TYPE_UINT64, sighting_get_time(at), "x", G_TYPE_DOUBLE, at->box.x, "y",
        G_TYPE_DOUBLE, at->box.y, "width", G_TYPE_DOUBLE, at->box.width, "height", G_TYPE_DOUBLE,
        at->box.height, "present", G_TYPE_UINT, n_present, "json", G_TYPE_STRING, json, NULL);

    if (visit->ended) {
        g_autoptr(GstSample) shot = best_shot_new(visit);

        gst_structure_set(fields, "duration", G_TYPE_UINT64, visit_get_duration(visit), "best-shot",
                          GST_TYPE_SAMPLE, shot, NULL);
    }
    gst_element_post_message(element, gst_message_new_element(element, fields));
}

gboolean events_add_frame(Events *events, const QnetFrame *frame, GstClockTime time,
                          const Settings *settings, const FrameFaces *found, GError **error)
{
    if (!settings->events) {
        events_finish(events);
        return TRUE;
    }
    if (!events->visits && !settings->track)
        GST_ELEMENT_WARNING(events->element, LIBRARY, SETTINGS,
                            ("There are no events with track=false."), (NULL));
    if (!events->visits)
        events->visits = qnet_visits_new(post_visit, events->element);
    qnet_visits_set_threshold(events->visits, settings_get_threshold(settings));
    return visits_add_frame(events->visits, frame, time, found, error);
}

void events_finish(Events *events)
{
    if (events->visits)
        qnet_visits_close(events->visits);
    g_clear_pointer(&events->visits, qnet_visits_free);
}
