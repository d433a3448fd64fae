#include "sightings.h"

#include "boxes.h"

#define FAIR_SCORE 0.5F   /* surely a face, if the tracker agrees */
#define SAME_OVERLAP 0.4F /* of two boxes on one face */

#define NEIGHBOUR_DISTANCE 0.9F /* sizes */
#define NEIGHBOUR_FRAMES 5

/* What a face may change by from one sighting to the next. */
#define MAX_DISTANCE 0.6F /* sizes from where it is expected */
#define MAX_TRACKED_DISTANCE 2.0F
#define MAX_SIZE_RATIO 1.6F
#define MAX_CHANGE 1.2F
#define MAX_DRIFT 1.3F /* the change from its look of late, beside a neighbour */
#define MIN_LIKENESS 0.7F

typedef struct {
    float cost, change;
    Sighting *sighting;
    Fragment *fragment;
} Pair;

static gboolean absorb(GArray *sightings, QnetRect box)
{
    for (guint i = 0; i < sightings->len; i++) {
        QnetRect *const known = &g_array_index(sightings, Sighting, i).box;

        if (qnet_rect_overlap(known, &box) > SAME_OVERLAP) {
            *known = box_union(*known, box);
            return TRUE;
        }
    }
    return FALSE;
}

static void add_sighting(GArray *sightings, const FrameFaces *found, const QnetFace *face,
                         gboolean is_doubtful)
{
    const QnetRect picture = {0, 0, (float)found->width, (float)found->height};
    const QnetRect box = face->box;

    if (!isfinite(box.x + box.y + box.width + box.height) || box_share_inside(box, picture) == 0 ||
        (is_doubtful && absorb(sightings, box)))
        return;

    const Sighting sighting = {
        .box = box,
        .score = CLAMP(face->score, 0.001F, 1),
        .tracker_id = face->id,
        .is_sure = face->score >= (is_doubtful ? CLEAR_SCORE : FAIR_SCORE),
    };
    g_array_append_val(sightings, sighting);
}

void sightings_collect(GArray *sightings, const FrameFaces *found)
{
    g_array_set_size(sightings, 0);
    /* The tracker's guesses count only where the network did not look. */
    for (guint i = 0; i < found->faces.n_faces; i++)
        if (!found->faces.faces[i].predicted || !found->inferred)
            add_sighting(sightings, found, &found->faces.faces[i], FALSE);
    for (guint i = 0; i < found->doubtful.n_faces; i++)
        add_sighting(sightings, found, &found->doubtful.faces[i], TRUE);
}

/* Whether something else has just been seen touching it. */
static gboolean has_neighbour(const GPtrArray *fragments, const Fragment *fragment)
{
    for (guint i = 0; i < fragments->len; i++) {
        const Fragment *const other = fragments->pdata[i];

        if (other != fragment && other->is_open &&
            fragment_get_end(other) - other->seen.last <= NEIGHBOUR_FRAMES &&
            box_distance(other->follower.box, fragment->follower.box) < NEIGHBOUR_DISTANCE)
            return TRUE;
    }
    return FALSE;
}

/* Where one person passes in front of another, the detector's box can slide from face to face, with
 * each frame much like the last. Only an older look shows that. */
static gboolean has_kept_look(const Fragment *fragment, const Sighting *sighting,
                              const Thumbnail *thumbnail)
{
    const Follower older = {fragment->last_look.patch, .box = fragment->follower.box};

    return look_get_change(colours_compare(&fragment->last_look.colours, &sighting->colours),
                           follower_compare(&older, thumbnail, sighting->box)) <= MAX_DRIFT;
}

/* A sudden change in a face that was steady is an edit that put somebody else there. */
static float get_max_change(const Fragment *fragment)
{
    const gboolean is_fresh = fragment_get_end(fragment) == fragment->seen.last;

    /* Joining knows more about a face that returns. */
    if (fragment->follower.n_lost)
        return STEADY_CHANGE;
    return fragment->n_sightings > 2 && is_fresh
               ? MIN(STEADY_CHANGE + 3 * fragment->last_look.unrest, MAX_CHANGE)
               : MAX_CHANGE;
}

/* Infinite if the sighting may be somebody else. */
static float get_cost(const Fragment *fragment, QnetRect expected, gboolean is_jostled,
                      const Sighting *sighting, const Thumbnail *thumbnail, float *change)
{
    const gboolean is_tracked =
        sighting->tracker_id && sighting->tracker_id == fragment->tracker_id;
    const float distance = box_distance(expected, sighting->box);

    if (distance > (is_tracked ? MAX_TRACKED_DISTANCE : MAX_DISTANCE) ||
        box_size_ratio(expected, sighting->box) > MAX_SIZE_RATIO)
        return INFINITY;

    const float colour = colours_compare(&fragment->colours, &sighting->colours);
    const float likeness = follower_compare(&fragment->follower, thumbnail, sighting->box);
    *change = look_get_change(colour, likeness);
    if (*change > get_max_change(fragment) || likeness < MIN_LIKENESS)
        return INFINITY;
    if (is_jostled && !has_kept_look(fragment, sighting, thumbnail))
        return INFINITY;

    /* A face that is steadily seen keeps its sightings from a stray fragment beside it. */
    const int n_unseen = fragment_get_end(fragment) - fragment->seen.last;
    return distance + 2 * (1 - likeness) + (n_unseen ? 0.3F : 0) + (fragment->is_sure ? 0 : 0.3F) +
           (sighting->is_sure ? 0 : 0.3F);
}

static int compare_pairs(gconstpointer a, gconstpointer b)
{
    const Pair *const first = a, *const second = b;

    return (first->cost > second->cost) - (first->cost < second->cost);
}

void sightings_match(GArray *sightings, const GPtrArray *fragments, const QnetFrame *frame,
                     const Thumbnail *thumbnail)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < sightings->len; i++) {
        Sighting *const sighting = &g_array_index(sightings, Sighting, i);

        sighting->colours = colours_take(frame, sighting->box);
    }
    for (guint i = 0; i < fragments->len; i++) {
        Fragment *const fragment = fragments->pdata[i];

        if (!fragment->is_open)
            continue;

        const QnetRect expected = follower_predict(&fragment->follower, 1);
        const gboolean is_jostled = has_neighbour(fragments, fragment);
        for (guint j = 0; j < sightings->len; j++) {
            Sighting *const sighting = &g_array_index(sightings, Sighting, j);
            Pair pair = {.sighting = sighting, .fragment = fragment};

            pair.cost = get_cost(fragment, expected, is_jostled, sighting, thumbnail, &pair.change);
            if (isfinite(pair.cost))
                g_array_append_val(pairs, pair);
        }
    }
    g_array_sort(pairs, compare_pairs);
    for (guint i = 0; i < pairs->len; i++) {
        const Pair *const pair = &g_array_index(pairs, Pair, i);

        if (!pair->sighting->fragment && g_hash_table_add(taken, pair->fragment)) {
            pair->sighting->fragment = pair->fragment;
            pair->sighting->change = pair->change;
        }
    }
}
