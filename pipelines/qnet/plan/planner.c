#include "planner.h"

#include "boxes.h"
#include "clutter.h"
#include "history.h"
#include "join.h"
#include "keyframes.h"
#include "sightings.h"

/* A face that is missed for no longer keeps its track, even with no hold. */
#define MIN_MEMORY (500 * (gint64)GST_MSECOND)

#define END_OF_SCENE (-1)

#define LOOK_SIGHTINGS 5 /* how many a look is the mean of */

/* Frames that a doubtful box is covered beyond where its pixels are found. */
#define DOUBTFUL_HOLD 2

struct Planner {
    gint64 hold, look_ahead;
    Plan *plan;
    Timeline *timeline;
    GArray *sightings; /* of the newest frame */

    /* The scene. */
    int start, width, height;
    History *history;
    GPtrArray *fragments; /* that are no tracks yet */
    GQueue newcomers;     /* those not yet compared with earlier ones, oldest first */
};

Planner *planner_new(gint64 hold, gint64 look_ahead)
{
    Planner *const planner = g_new(Planner, 1);

    *planner = (Planner){
        .hold = hold,
        .look_ahead = look_ahead,
        .plan = plan_new(),
        .timeline = g_array_new(FALSE, FALSE, sizeof(gint64)),
        .sightings = g_array_new(FALSE, FALSE, sizeof(Sighting)),
        .history = history_new(),
        .fragments = g_ptr_array_new_with_free_func((GDestroyNotify)fragment_free),
    };
    return planner;
}

void planner_free(Planner *planner)
{
    if (!planner)
        return;
    plan_free(planner->plan);
    g_array_unref(planner->timeline);
    g_array_unref(planner->sightings);
    history_free(planner->history);
    g_ptr_array_unref(planner->fragments);
    g_queue_clear(&planner->newcomers);
    g_free(planner);
}

static int get_newest(const Planner *planner)
{
    return (int)planner->timeline->len - 1;
}

/* From sightings to fragments */

static void follow_backwards(const Planner *planner, Fragment *fragment)
{
    const int first = fragment->seen.first;
    Follower follower = fragment->follower;
    Step step;

    while (fragment->start > planner->start &&
           timeline_is_within(planner->timeline, fragment->start - 1, first, planner->look_ahead) &&
           history_follow(planner->history, fragment->start - 1, &follower, &step)) {
        g_array_prepend_val(fragment->steps, step);
        fragment->start--;
    }
}

static void start_fragment(Planner *planner, const Sighting *sighting, const Thumbnail *thumbnail)
{
    const int now = get_newest(planner);
    const Step step = {sighting->box, sighting->score};
    Fragment *const fragment = g_new(Fragment, 1);

    *fragment = (Fragment){
        .steps = g_array_new(FALSE, FALSE, sizeof(Step)),
        .start = now,
        .seen = {now, now},
        .n_sightings = 1,
        .total_score = sighting->score,
        .best_score = sighting->score,
        .is_sure = sighting->is_sure,
        .is_open = TRUE,
        .follower = follower_start(thumbnail, sighting->box),
        .tracker_id = sighting->tracker_id,
        .colours = sighting->colours,
    };
    g_array_append_val(fragment->steps, step);
    fragment->first_look = fragment->best_look = fragment->last_look =
        (Look){sighting->colours, fragment->follower.patch};
    follow_backwards(planner, fragment);
    g_ptr_array_add(planner->fragments, fragment);
    g_queue_push_tail(&planner->newcomers, fragment);
}

static void continue_fragment(const Sighting *sighting, const Thumbnail *thumbnail)
{
    Fragment *const fragment = sighting->fragment;
    Follower *const follower = &fragment->follower;
    const Step step = {sighting->box, sighting->score};
    const int now = fragment_get_end(fragment) + 1, n_lost = follower->n_lost;

    for (int i = 1; i <= n_lost; i++)
        fragment_get_step(fragment, now - i)->box =
            box_mix(sighting->box, follower->box, (float)i / (float)(n_lost + 1));
    g_array_append_val(fragment->steps, step);
    follower_move(follower, thumbnail, sighting->box);

    fragment->seen.last = now;
    fragment->n_sightings++;
    fragment->total_score += sighting->score;
    fragment->is_sure |= sighting->is_sure;
    fragment->tracker_id = sighting->tracker_id;
    fragment->colours = sighting->colours;

    const float share = 1 / (float)MIN(fragment->n_sightings, LOOK_SIGHTINGS);
    colours_mix(&fragment->last_look.colours, &sighting->colours, share);
    patch_mix(&fragment->last_look.patch, &follower->patch, share);
    fragment->last_look.unrest += (sighting->change - fragment->last_look.unrest) * share;
    if (fragment->n_sightings <= LOOK_SIGHTINGS)
        fragment->first_look = fragment->last_look;
    if (sighting->score > fragment->best_score) {
        fragment->best_score = sighting->score;
        fragment->best_look = fragment->last_look;
    }
}

static void follow_forwards(const Planner *planner, Fragment *fragment)
{
    const int now = get_newest(planner);
    Step step;

    fragment->is_open = timeline_is_within(planner->timeline, fragment->seen.last, now,
                                           MAX(planner->hold, MIN_MEMORY)) &&
                        history_follow(planner->history, now, &fragment->follower, &step);
    if (fragment->is_open)
        g_array_append_val(fragment->steps, step);
}

static void remember_frame(Planner *planner, Thumbnail *thumbnail)
{
    GArray *const faces = g_array_new(FALSE, FALSE, sizeof(QnetRect));

    for (guint i = 0; i < planner->sightings->len; i++) {
        const Sighting *const sighting = &g_array_index(planner->sightings, Sighting, i);

        if (sighting->is_sure)
            g_array_append_val(faces, sighting->box);
    }
    history_add(planner->history, get_newest(planner), thumbnail, faces);
    history_trim(planner->history, planner->timeline, planner->look_ahead);
}

static void update_fragments(Planner *planner, const Thumbnail *thumbnail)
{
    for (guint i = 0; i < planner->sightings->len; i++) {
        const Sighting *const sighting = &g_array_index(planner->sightings, Sighting, i);

        if (sighting->fragment)
            continue_fragment(sighting, thumbnail);
        else
            start_fragment(planner, sighting, thumbnail);
    }
    for (guint i = 0; i < planner->fragments->len; i++) {
        Fragment *const fragment = planner->fragments->pdata[i];

        if (fragment->is_open && fragment->seen.last < get_newest(planner))
            follow_forwards(planner, fragment);
    }
}

/* From fragments to tracks */

static FrameRange get_covered_range(const Planner *planner, const Fragment *fragment)
{
    FrameRange range = {fragment->start, fragment_get_end(fragment)};

    while (!timeline_is_within(planner->timeline, fragment->seen.last, range.last, planner->hold))
        range.last--;
    if (fragment->is_sure)
        return range;

    FrameRange found = range;
    while (fragment_get_step(fragment, found.first)->lost)
        found.first++;
    while (fragment_get_step(fragment, found.last)->lost)
        found.last--;
    return (FrameRange){MAX(range.first, found.first - DOUBTFUL_HOLD),
                        MIN(range.last, found.last + DOUBTFUL_HOLD)};
}

static void note_sighting(PlanTrack *track, int frame, float score)
{
    GArray *const seen = track->seen;

    if (seen->len > 0 && g_array_index(seen, FrameRange, seen->len - 1).last == frame - 1)
        g_array_index(seen, FrameRange, seen->len - 1).last = frame;
    else
        g_array_append_vals(seen, &(FrameRange){frame, frame}, 1);
    if (score > track->score) {
        track->score = score;
        track->best = frame;
    }
}

/* Rounding can take a box that barely touches the picture out of it, and no plan may hold that. */
static void drop_if_outside(const Planner *planner, PlanTrack *track)
{
    const Plan scene = {.width = planner->width, .height = planner->height};
    g_autofree char *misfit = plan_track_find_misfit(track, &scene);

    if (misfit)
        g_ptr_array_remove(planner->plan->tracks, track);
}

static void add_track(const Planner *planner, const Fragment *fragment)
{
    const FrameRange range = get_covered_range(planner, fragment);
    const int n_frames = range.last + 1 - range.first;
    g_autofree QnetRect *boxes = g_new(QnetRect, n_frames);
    PlanTrack *const track = plan_add_track(planner->plan, 0);

    for (int frame = range.first; frame <= range.last; frame++) {
        const Step *const step = fragment_get_step(fragment, frame);

        boxes[frame - range.first] = step->box;
        if (step->score > 0)
            note_sighting(track, frame, step->score);
    }
    keyframes_fit(track->keyframes, range.first, boxes, n_frames);
    drop_if_outside(planner, track);
}

static gint64 get_max_gap(const Planner *planner)
{
    return MAX(planner->hold, MIN_MEMORY) + planner->look_ahead;
}

/* Whether a fragment that is first seen at `frame` or later could continue one seen at `seen`. */
static gboolean could_meet(const Planner *planner, int seen, int frame)
{
    return frame <= seen ||
           timeline_is_within(planner->timeline, seen, frame - 1, get_max_gap(planner));
}

static void join_newcomer(Planner *planner)
{
    Fragment *const later = g_queue_pop_head(&planner->newcomers);
    Fragment *const earlier =
        join_find_earlier(planner->fragments, later, planner->timeline, get_max_gap(planner));

    if (earlier) {
        fragment_prepend(later, earlier);
        g_ptr_array_remove(planner->fragments, earlier);
    }
}

/* Whether nothing that is first seen at `frontier` or later could continue what ends at `seen`. */
static gboolean is_over(const Planner *planner, int seen, int frontier)
{
    return frontier == END_OF_SCENE || !could_meet(planner, seen, frontier);
}

static void retire_fragments(Planner *planner, int frontier)
{
    GPtrArray *const fragments = planner->fragments;

    /* Clutter goes first, while the people that it may belong to are still there. */
    for (guint i = fragments->len; i-- > 0;) {
        const Fragment *const fragment = fragments->pdata[i];

        if (is_over(planner, fragment->seen.last, frontier) &&
            (clutter_is_refuted(fragment) || clutter_fold_into_head(fragment, fragments)))
            g_ptr_array_remove_index(fragments, i);
    }
    for (guint i = fragments->len; i-- > 0;) {
        const Fragment *const fragment = fragments->pdata[i];

        if (is_over(planner, fragment->seen.last + CLUTTER_GLIMPSE_FRAMES, frontier)) {
            add_track(planner, fragment);
            g_ptr_array_remove_index(fragments, i);
        }
    }
}

/* A newcomer waits until every rival for its past has appeared, and a fragment until every
 * newcomer that could continue it has been judged. */
static void settle_fragments(Planner *planner)
{
    const int now = get_newest(planner);
    const Fragment *waiting;

    while ((waiting = g_queue_peek_head(&planner->newcomers)) &&
           !could_meet(planner, waiting->seen.first, now))
        join_newcomer(planner);
    retire_fragments(planner, waiting ? waiting->seen.first : now);
}

static void end_scene(Planner *planner)
{
    while (planner->newcomers.length > 0)
        join_newcomer(planner);
    retire_fragments(planner, END_OF_SCENE);
    history_clear(planner->history);
}

/* Frames */

static void begin_frame(Planner *planner, int width, int height, gint64 time, gboolean is_cut)
{
    const int index = (int)planner->timeline->len;

    if (is_cut || width != planner->width || height != planner->height) {
        end_scene(planner);
        planner->start = index;
        planner->width = width;
        planner->height = height;
        if (index > 0)
            g_array_append_val(planner->plan->cuts, index);
    }
    g_array_append_val(planner->timeline, time);
}

void planner_add_frame(Planner *planner, const QnetFrame *frame, gint64 time,
                       const FrameFaces *found)
{
    Thumbnail *const thumbnail = thumbnail_new(frame);

    begin_frame(planner, frame->width, frame->height, time, found->cut);
    sightings_collect(planner->sightings, found);
    remember_frame(planner, thumbnail);
    sightings_match(planner->sightings, planner->fragments, frame, thumbnail);
    update_fragments(planner, thumbnail);
    settle_fragments(planner);
}

void planner_add_page(Planner *planner, const FrameFaces *found)
{
    begin_frame(planner, found->width, found->height, 0, TRUE);
    sightings_collect(planner->sightings, found);
    for (guint i = 0; i < planner->sightings->len; i++) {
        const Sighting *const sighting = &g_array_index(planner->sightings, Sighting, i);
        PlanTrack *const track = plan_add_track(planner->plan, 0);

        note_sighting(track, get_newest(planner), sighting->score);
        keyframes_fit(track->keyframes, get_newest(planner), &sighting->box, 1);
        drop_if_outside(planner, track);
    }
}

/* In order of first sighting, and then from the left. */
static int compare_tracks(gconstpointer a, gconstpointer b)
{
    const PlanTrack *const first = *(PlanTrack *const *)a, *const second = *(PlanTrack *const *)b;
    const int later = g_array_index(first->seen, FrameRange, 0).first -
                      g_array_index(second->seen, FrameRange, 0).first;
    const float further = g_array_index(first->keyframes, Keyframe, 0).box.x -
                          g_array_index(second->keyframes, Keyframe, 0).box.x;

    return later ? later : (further > 0) - (further < 0);
}

Plan *planner_finish(Planner *planner)
{
    GPtrArray *const tracks = planner->plan->tracks;

    end_scene(planner);
    g_ptr_array_sort(tracks, compare_tracks);
    for (guint i = 0; i < tracks->len; i++)
        ((PlanTrack *)tracks->pdata[i])->id = (int)i + 1;
    return g_steal_pointer(&planner->plan);
}
