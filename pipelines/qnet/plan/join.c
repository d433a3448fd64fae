#include "join.h"

#include "boxes.h"
#include "clutter.h"

/* Each is the most that one person's fragments may differ by. */
#define MAX_SIZE_RATIO 1.6F
#define MAX_MISS 0.6F          /* sizes from where the motion leads, */
#define MAX_MISS_A_SECOND 1.0F /* and more after a gap */

/* Of their look: across a few frames, behind somebody, and after a gap with no known cause. */
#define MAX_BRIEF_CHANGE 1.4F
#define MAX_CROSSING_CHANGE 1.0F
#define MAX_UNEXPLAINED_CHANGE 0.7F
#define BRIEF_FRAMES 5

#define RIVAL_MARGIN 0.3F
#define VELOCITY_FRAMES 8

typedef struct {
    const GPtrArray *fragments;
    const Timeline *timeline;
    gint64 max_gap;
} Scene;

/* Pixels a frame, from the sighting at `end` inwards, which is the way of `direction`. */
static QnetPoint get_velocity(const Fragment *fragment, int end, int direction)
{
    const int n = direction * MIN(VELOCITY_FRAMES, fragment->seen.last - fragment->seen.first);
    const QnetPoint from = box_centre(fragment_get_step(fragment, end)->box);
    const QnetPoint to = box_centre(fragment_get_step(fragment, end + n)->box);

    return n ? (QnetPoint){(to.x - from.x) / (float)n, (to.y - from.y) / (float)n} : (QnetPoint){0};
}

/* How far the two are from meeting, in sizes: by their motion, or by following their pixels. */
static float get_miss(const Fragment *earlier, const Fragment *later)
{
    const int from = earlier->seen.last, to = later->seen.first;
    const QnetRect last = fragment_get_step(earlier, from)->box;
    const QnetRect first = fragment_get_step(later, to)->box;
    const QnetPoint before = get_velocity(earlier, from, -1), after = get_velocity(later, to, 1);
    const float n = (float)(to - from);
    float miss = (box_distance(box_move(last, before, n), first) +
                  box_distance(last, box_move(first, after, -n))) /
                 2;

    /* Someone who stays in one place still nods and sways, which says nothing of where they go. */
    miss = MIN(miss, box_distance(last, first) + MAX_MISS / 2);
    for (int frame = from; frame <= to; frame++) {
        const Step *const a = fragment_get_step(earlier, frame);
        const Step *const b = fragment_get_step(later, frame);

        if (a && b && !a->lost && !b->lost)
            miss = MIN(miss, box_distance(a->box, b->box));
    }
    return miss;
}

static float compare_looks(const Look *a, const Look *b)
{
    return look_get_change(colours_compare(&a->colours, &b->colours),
                           patch_compare(&a->patch, &b->patch));
}

/* Then they are two people. */
static gboolean are_seen_together(const Fragment *a, const Fragment *b)
{
    return a != b && a->seen.first <= b->seen.last && b->seen.first <= a->seen.last;
}

/* Whether somebody who is neither of them passed over the way between them. */
static gboolean is_crossed(const Fragment *earlier, const Fragment *later, Scene scene)
{
    const int from = earlier->seen.last, to = later->seen.first, middle = (from + to) / 2;
    const QnetRect box =
        box_mix(fragment_get_step(earlier, from)->box, fragment_get_step(later, to)->box, 0.5F);

    for (guint i = 0; i < scene.fragments->len; i++) {
        const Fragment *const other = scene.fragments->pdata[i];

        if (are_seen_together(other, earlier) && are_seen_together(other, later) &&
            box_distance(fragment_get_step(other, middle)->box, box) < 1)
            return TRUE;
    }
    return FALSE;
}

static float get_max_change(const Fragment *earlier, const Fragment *later, Scene scene)
{
    const float unrest = earlier->last_look.unrest + later->first_look.unrest;
    const gboolean is_brief = later->seen.first - earlier->seen.last <= BRIEF_FRAMES;
    const float limit =
        is_crossed(earlier, later, scene) ? MAX_CROSSING_CHANGE : MAX_UNEXPLAINED_CHANGE;

    return is_brief ? CLAMP(STEADY_CHANGE + 1.5F * unrest, limit, MAX_BRIEF_CHANGE) : limit;
}

/* How unlike one person they are. Infinite if they are past a limit. */
static float get_cost(const Fragment *earlier, const Fragment *later, Scene scene)
{
    const int from = earlier->seen.last, to = later->seen.first;

    if (from >= to || !timeline_is_within(scene.timeline, from, to - 1, scene.max_gap) ||
        box_size_ratio(fragment_get_step(earlier, from)->box, fragment_get_step(later, to)->box) >
            MAX_SIZE_RATIO)
        return INFINITY;

    const gint64 gap =
        g_array_index(scene.timeline, gint64, to) - g_array_index(scene.timeline, gint64, from);
    const float seconds = CLAMP((float)gap * 1e-9F, 0, 1);
    const float miss = get_miss(earlier, later) / (MAX_MISS + MAX_MISS_A_SECOND * seconds);
    const float change = fminf(compare_looks(&earlier->last_look, &later->first_look),
                               compare_looks(&earlier->best_look, &later->best_look));

    if (miss <= 1 && clutter_is_back_of_head(later, earlier) && !is_crossed(earlier, later, scene))
        return miss + MAX_BRIEF_CHANGE;
    if (miss > 1 || change > get_max_change(earlier, later, scene))
        return INFINITY;
    return miss + change;
}

Fragment *join_find_earlier(const GPtrArray *fragments, const Fragment *later,
                            const Timeline *timeline, gint64 max_gap)
{
    const Scene scene = {fragments, timeline, max_gap};
    Fragment *best = NULL;
    float best_cost = INFINITY;

    for (guint i = 0; i < fragments->len; i++) {
        const float cost = get_cost(fragments->pdata[i], later, scene);

        if (cost < best_cost) {
            best = fragments->pdata[i];
            best_cost = cost;
        }
    }
    for (guint i = 0; best && i < fragments->len; i++) {
        const Fragment *const rival = fragments->pdata[i];
        const float bar = best_cost + RIVAL_MARGIN;

        if (rival->is_sure &&
            ((are_seen_together(rival, best) && get_cost(rival, later, scene) < bar) ||
             (are_seen_together(rival, later) && get_cost(best, rival, scene) < bar)))
            return NULL;
    }
    return best;
}
