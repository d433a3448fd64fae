#include "cursor.h"

#include "boxes.h"

struct PlanCursor {
    GPtrArray *tracks; /* all, by their first frame */
    guint n_started;
    int frame;
    GPtrArray *current;
    GArray *boxes;
};

static int compare_starts(gconstpointer a, gconstpointer b)
{
    return plan_track_get_range(*(PlanTrack *const *)a).first -
           plan_track_get_range(*(PlanTrack *const *)b).first;
}

PlanCursor *plan_cursor_new(const Plan *plan)
{
    PlanCursor *const cursor = g_new0(PlanCursor, 1);

    cursor->tracks = g_ptr_array_new();
    g_ptr_array_extend(cursor->tracks, plan->tracks, NULL, NULL);
    g_ptr_array_sort(cursor->tracks, compare_starts);
    cursor->current = g_ptr_array_new();
    cursor->boxes = g_array_new(FALSE, FALSE, sizeof(QnetRect));
    return cursor;
}

void plan_cursor_free(PlanCursor *cursor)
{
    if (!cursor)
        return;
    g_ptr_array_unref(cursor->tracks);
    g_ptr_array_unref(cursor->current);
    g_array_unref(cursor->boxes);
    g_free(cursor);
}

const GPtrArray *plan_cursor_get_tracks(PlanCursor *cursor, int frame)
{
    GPtrArray *const current = cursor->current;
    int n_kept = 0;

    if (frame < cursor->frame) {
        cursor->n_started = 0;
        g_ptr_array_set_size(current, 0);
    }
    cursor->frame = frame;
    while (cursor->n_started < cursor->tracks->len &&
           plan_track_get_range(cursor->tracks->pdata[cursor->n_started]).first <= frame)
        g_ptr_array_add(current, cursor->tracks->pdata[cursor->n_started++]);
    for (guint i = 0; i < current->len; i++)
        if (plan_track_get_range(current->pdata[i]).last >= frame)
            current->pdata[n_kept++] = current->pdata[i];
    g_ptr_array_set_size(current, n_kept);
    return current;
}

static QnetRect span_fields(const PlanTrack *track, int frame, QnetRect box)
{
    QnetRect before = box, after = box;

    plan_track_get_box(track, frame - 1, &before);
    plan_track_get_box(track, frame + 1, &after);
    return box_union(box, box_union(box_mix(box, before, 0.5F), box_mix(box, after, 0.5F)));
}

const GArray *plan_cursor_get_boxes(PlanCursor *cursor, int frame, gboolean interlaced)
{
    const GPtrArray *const tracks = plan_cursor_get_tracks(cursor, frame);

    g_array_set_size(cursor->boxes, 0);
    for (guint i = 0; i < tracks->len; i++) {
        const PlanTrack *const track = tracks->pdata[i];
        QnetRect box;

        if (track->hide && plan_track_get_box(track, frame, &box)) {
            box = interlaced ? span_fields(track, frame, box) : box;
            g_array_append_val(cursor->boxes, box);
        }
    }
    return cursor->boxes;
}
