#include "clutter.h"

#include "boxes.h"

/* Frames without a sighting that refute the first one, and each further one. The second is more
 * than a deep sweep takes to come round. */
#define REFUTING_FRAMES 3
#define FURTHER_REFUTING_FRAMES 12

#define WEAK_SCORE 0.7F /* a mean */
#define HEAD_SIZE 1.8F  /* in sizes of its face */
#define MIN_SHARE_ON_HEAD 0.6F
#define MAX_GLIMPSE_FRAMES 2
#define MIN_TIME_ON_HEAD 0.8F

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

static gboolean is_on_head(const Fragment *fragment, const Fragment *person)
{
    int n_on_head = 0;

    if (fragment->seen.first < person->start || fragment->seen.last > fragment_get_end(person))
        return FALSE;
    for (int frame = fragment->seen.first; frame <= fragment->seen.last; frame++) {
        const Step *const step = fragment_get_step(fragment, frame);
        const Step *const face = fragment_get_step(person, frame);

        /* Where the person was not seen, it may be somebody in their place. */
        n_on_head +=
            step->score > 0 && face->score > 0 &&
            box_share_inside(step->box, scale_box(face->box, HEAD_SIZE)) > MIN_SHARE_ON_HEAD;
    }
    return (float)n_on_head >= MIN_TIME_ON_HEAD * (float)fragment->n_sightings;
}

/* What showed of a person in a frame or two of a gap that their track bridges. */
static gboolean is_glimpse(const Fragment *fragment, const Fragment *person)
{
    if (fragment->seen.last - fragment->seen.first >= MAX_GLIMPSE_FRAMES ||
        fragment->seen.first <= person->seen.first || fragment->seen.last >= person->seen.last)
        return FALSE;
    for (int frame = fragment->seen.first; frame <= fragment->seen.last; frame++) {
        const Step *const face = fragment_get_step(person, frame);

        if (face->score > 0 || box_share_inside(fragment_get_step(fragment, frame)->box,
                                                face->box) < MIN_SHARE_ON_HEAD)
            return FALSE;
    }
    return TRUE;
}

gboolean clutter_fold_into_head(const Fragment *fragment, const GPtrArray *fragments)
{
    for (guint i = 0; i < fragments->len; i++) {
        const Fragment *const person = fragments->pdata[i];

        if (is_weak(person) ||
            !(is_glimpse(fragment, person) || (is_weak(fragment) && is_on_head(fragment, person))))
            continue;
        /* The margin of the larger cover hides the rest of the box. */
        for (int frame = fragment->seen.first; frame <= fragment->seen.last; frame++) {
            QnetRect *const box = &fragment_get_step(person, frame)->box;

            *box = box_union(*box, scale_box(fragment_get_step(fragment, frame)->box, 0.5F));
        }
        return TRUE;
    }
    return FALSE;
}
