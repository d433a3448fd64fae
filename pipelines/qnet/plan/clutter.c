#include "clutter.h"

#include "boxes.h"

/* Frames without a sighting that refute the first one, and each further one. The second is more
 * than a deep sweep takes to come round. */
#define REFUTING_FRAMES 3
#define FURTHER_REFUTING_FRAMES 12

#define WEAK_SCORE 0.7F /* a mean */
#define HEAD_SIZE 1.8F  /* in sizes of its face */
#define MIN_SHARE_ON_HEAD 0.6F
#define MAX_HAIR_SIZE_RATIO 2.5F /* a smaller box is somebody further off */
#define MAX_GLIMPSE_IN_VIEW 5    /* frames in which it is sighted, or its pixels are found */
#define TURNING_FRAMES 2         /* the fewest in which a head shows both its face and its back */

gboolean clutter_is_refuted(const Fragment *fragment)
{
    int n_passed_over = 0;

    for (int frame = fragment->start; frame <= fragment_get_end(fragment); frame++) {
        const Step *const step = fragment_get_step(fragment, frame);

        n_passed_over += !step->lost && step->score == 0;
    }
    return !fragment->is_sure &&
           n_passed_over >= REFUTING_FRAMES + FURTHER_REFUTING_FRAMES * (fragment->n_sightings - 1);
}

static gboolean is_weak(const Fragment *fragment)
{
    return fragment->total_score < WEAK_SCORE * fragment->n_sightings;
}

static QnetRect scale_box(QnetRect box, float factor)
{
    return box_around(box_centre(box), factor * box.width, factor * box.height);
}

static float get_share_on_head(const Step *step, const Step *face)
{
    return box_share_inside(step->box, scale_box(face->box, HEAD_SIZE));
}

/* Pixels that come from elsewhere, or go there, are somebody who passes. */
static gboolean stays_with(const Fragment *fragment, const Fragment *person)
{
    for (int frame = fragment->start; frame <= fragment_get_end(fragment); frame++) {
        const Step *const step = fragment_get_step(fragment, frame);
        const Step *const face = fragment_get_step(person, frame);

        if (!step->lost && (!face || get_share_on_head(step, face) == 0))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_hair(const Fragment *fragment, const Fragment *person)
{
    float total_share = 0;

    if (!is_weak(fragment) || fragment->best_score >= CLEAR_SCORE)
        return FALSE;
    for (int frame = fragment->seen.first; frame <= fragment->seen.last; frame++) {
        const Step *const step = fragment_get_step(fragment, frame);
        const Step *const face = fragment_get_step(person, frame);

        /* Where the person was not seen, it may be somebody in their place. */
        if (step->score > 0 && face && face->score > 0 &&
            box_size_ratio(step->box, face->box) < MAX_HAIR_SIZE_RATIO)
            total_share += get_share_on_head(step, face);
    }
    return total_share > MIN_SHARE_ON_HEAD * (float)fragment->n_sightings;
}

/* What showed of a person for a frame or two, as they went out of sight or came back. */
static gboolean is_glimpse(const Fragment *fragment, const Fragment *person)
{
    int n_in_view = 0;

    if (fragment->seen.last - fragment->seen.first >= CLUTTER_GLIMPSE_FRAMES ||
        fragment->seen.first < person->seen.first - CLUTTER_GLIMPSE_FRAMES ||
        fragment->seen.last > person->seen.last + CLUTTER_GLIMPSE_FRAMES)
        return FALSE;
    for (int frame = fragment->start; frame <= fragment_get_end(fragment); frame++) {
        const Step *const step = fragment_get_step(fragment, frame);
        const Step *const face = fragment_get_step(person, frame);

        n_in_view += !step->lost;
        if (step->score > 0 && (!face || face->score > 0 ||
                                box_share_inside(step->box, face->box) < MIN_SHARE_ON_HEAD))
            return FALSE;
    }
    return n_in_view <= MAX_GLIMPSE_IN_VIEW;
}

gboolean clutter_is_back_of_head(const Fragment *fragment, const Fragment *person)
{
    const int first = fragment->seen.first;

    if (!is_weak(fragment) || is_weak(person) || first != person->seen.last + 1 ||
        fragment->start > first - TURNING_FRAMES)
        return FALSE;
    /* After an edit its pixels were not there before, and a passer-by's were elsewhere. */
    for (int frame = fragment->start; frame < first; frame++) {
        const Step *const step = fragment_get_step(fragment, frame);
        const Step *const face = fragment_get_step(person, frame);

        if (step->lost ? frame >= first - TURNING_FRAMES
                       : !face || get_share_on_head(step, face) < MIN_SHARE_ON_HEAD)
            return FALSE;
    }
    return TRUE;
}

static void fold(const Fragment *fragment, Fragment *person)
{
    for (int frame = fragment->start; frame <= fragment_get_end(fragment); frame++) {
        const Step *const step = fragment_get_step(fragment, frame);
        Step *const face = fragment_get_step(person, frame);

        if (step->lost)
            continue;
        /* The margin of the larger cover hides the rest of the box. */
        face->box = box_union(face->box, scale_box(step->box, 0.5F));
        face->lost = FALSE;
    }
    /* So that no sighting falls outside the hold. */
    person->seen.first = MIN(person->seen.first, fragment->seen.first);
    person->seen.last = MAX(person->seen.last, fragment->seen.last);
}

gboolean clutter_fold_into_head(const Fragment *fragment, const GPtrArray *fragments)
{
    for (guint i = 0; i < fragments->len; i++) {
        Fragment *const person = fragments->pdata[i];

        if (!is_weak(person) && (is_glimpse(fragment, person) || is_hair(fragment, person)) &&
            stays_with(fragment, person)) {
            fold(fragment, person);
            return TRUE;
        }
    }
    return FALSE;
}
