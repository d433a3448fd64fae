#include "plan.h"

#include "boxes.h"

static void track_free(gpointer data)
{
    PlanTrack *const track = data;

    g_array_unref(track->keyframes);
    g_array_unref(track->seen);
    g_free(track->extra);
    g_free(track);
}

Plan *plan_new(void)
{
    Plan *const plan = g_new0(Plan, 1);

    plan->cuts = g_array_new(FALSE, FALSE, sizeof(int));
    plan->tracks = g_ptr_array_new_with_free_func(track_free);
    return plan;
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    g_free(plan->source);
    g_free(plan->sha256);
    g_free(plan->model);
    g_free(plan->settings);
    g_array_unref(plan->cuts);
    g_ptr_array_unref(plan->tracks);
    g_free(plan->extra);
    g_free(plan);
}

PlanTrack *plan_add_track(Plan *plan, int id)
{
    PlanTrack *const track = g_new(PlanTrack, 1);

    *track = (PlanTrack){
        .id = id,
        .hide = TRUE,
        .keyframes = g_array_new(FALSE, FALSE, sizeof(Keyframe)),
        .best = -1,
        .seen = g_array_new(FALSE, FALSE, sizeof(FrameRange)),
    };
    g_ptr_array_add(plan->tracks, track);
    return track;
}

PlanTrack *plan_find_track(const Plan *plan, int id)
{
    for (guint i = 0; i < plan->tracks->len; i++) {
        PlanTrack *const track = plan->tracks->pdata[i];

        if (track->id == id)
            return track;
    }
    return NULL;
}

FrameRange plan_track_get_range(const PlanTrack *track)
{
    const Keyframe *const keyframes = (const Keyframe *)track->keyframes->data;

    return (FrameRange){keyframes[0].frame, keyframes[track->keyframes->len - 1].frame};
}

gboolean plan_track_get_box(const PlanTrack *track, int frame, QnetRect *box)
{
    const Keyframe *before = (const Keyframe *)track->keyframes->data;
    const Keyframe *after = before + track->keyframes->len - 1;

    if (frame < before->frame || frame > after->frame)
        return FALSE;
    while (after - before > 1) {
        const Keyframe *const middle = before + (after - before) / 2;

        if (middle->frame <= frame)
            before = middle;
        else
            after = middle;
    }
    *box = frame == after->frame
               ? after->box
               : box_mix(before->box, after->box,
                         (float)(frame - before->frame) / (float)(after->frame - before->frame));
    return TRUE;
}

char *plan_track_find_misfit(const PlanTrack *track, const Plan *plan)
{
    const Keyframe *const keyframes = (const Keyframe *)track->keyframes->data;
    const QnetRect picture = {0, 0, (float)plan->width, (float)plan->height};
    const int last = plan_track_get_range(track).last;
    QnetRect bounds = keyframes[0].box;

    if (plan->n_frames && last >= plan->n_frames)
        return g_strdup_printf("track %d: there is no frame %d; the last is %d", track->id, last,
                               plan->n_frames - 1);
    for (guint i = 1; i < track->keyframes->len; i++)
        bounds = box_union(bounds, keyframes[i].box);
    if (plan->width && plan->height && box_share_inside(bounds, picture) == 0)
        return g_strdup_printf(
            "track %d: every box is outside the picture, which is stored as %dx%d", track->id,
            plan->width, plan->height);
    return NULL;
}

static float round_to_tenth(float value)
{
    return (float)(round(value * 10.0) / 10);
}

QnetRect plan_round_box(QnetRect box)
{
    return (QnetRect){round_to_tenth(box.x), round_to_tenth(box.y),
                      round_to_tenth(MAX(box.width, 1)), round_to_tenth(MAX(box.height, 1))};
}

const char *plan_orientation_name(QnetOrientation orientation)
{
    static const char *const names[] = {"identity", "90r",  "180",   "90l",
                                        "horiz",    "vert", "ul-lr", "ur-ll"};

    return names[orientation];
}
