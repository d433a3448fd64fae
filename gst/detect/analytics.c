#include "analytics.h"

#include "interop.h"

typedef struct {
    guint64 id;
    GstClockTime first_seen;
} Track;

struct Analytics {
    GArray *tracks, *earlier_tracks;
};

Analytics *analytics_new(void)
{
    Analytics *const analytics = g_new(Analytics, 1);

    analytics->tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    analytics->earlier_tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    return analytics;
}

void analytics_free(Analytics *analytics)
{
    g_array_unref(analytics->tracks);
    g_array_unref(analytics->earlier_tracks);
    g_free(analytics);
}

#ifdef HAVE_GST_ANALYTICS
#include <gst/analytics/analytics.h>

static gboolean holds_only_faces(GstAnalyticsRelationMeta *meta, GQuark face)
{
    gpointer state = NULL;
    GstAnalyticsMtd entry;

    while (gst_analytics_relation_meta_iterate(meta, &state, GST_ANALYTICS_MTD_TYPE_ANY, &entry)) {
        const GstAnalyticsMtdType type = gst_analytics_mtd_get_mtd_type(&entry);

        if (type == gst_analytics_tracking_mtd_get_mtd_type())
            continue;
        if (type != gst_analytics_od_mtd_get_mtd_type() ||
            gst_analytics_od_mtd_get_obj_type(&entry) != face)
            return FALSE;
    }
    return TRUE;
}

static GstClockTime first_seen(Analytics *analytics, guint64 id, GstClockTime now)
{
    Track track = {id, now};

    for (guint i = 0; i < analytics->earlier_tracks->len; i++) {
        if (g_array_index(analytics->earlier_tracks, Track, i).id == id)
            track = g_array_index(analytics->earlier_tracks, Track, i);
    }
    g_array_append_val(analytics->tracks, track);
    return track.first_seen;
}

static void add_track(GstAnalyticsRelationMeta *meta, const GstAnalyticsODMtd *detection,
                      guint64 id, GstClockTime first, GstClockTime now)
{
    GstAnalyticsTrackingMtd track;

    if (!gst_analytics_relation_meta_add_tracking_mtd(meta, id, first, &track))
        return;
    gst_analytics_tracking_mtd_update_last_seen(&track, now);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection->id,
                                             track.id);
}

void analytics_attach(Analytics *analytics, GstBuffer *buffer, const FrameFaces *found,
                      GstClockTime running_time)
{
    const GQuark type = g_quark_from_static_string("face");
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);

    /* Single entries cannot be removed, so earlier faces stay if other results are among them. */
    if (meta && holds_only_faces(meta, type) && gst_buffer_remove_meta(buffer, (GstMeta *)meta))
        meta = NULL;
    if (!meta && found->faces.n_faces)
        meta = gst_buffer_add_analytics_relation_meta(buffer);

    *analytics = (Analytics){g_array_set_size(analytics->earlier_tracks, 0), analytics->tracks};
    for (guint i = 0; i < found->faces.n_faces; i++) {
        const QnetFace *const face = &found->faces.faces[i];
        const GstVideoRectangle box = interop_clip(&face->box, found);
        GstAnalyticsODMtd detection;

        if (gst_analytics_relation_meta_add_od_mtd(meta, type, box.x, box.y, box.w, box.h,
                                                   face->score, &detection) &&
            face->id)
            add_track(meta, &detection, face->id, first_seen(analytics, face->id, running_time),
                      running_time);
    }
}
#else
void analytics_attach(Analytics *analytics, GstBuffer *buffer, const FrameFaces *found,
                      GstClockTime running_time)
{
}
#endif
