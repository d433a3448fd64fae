#include "fragment.h"

#include "boxes.h"

#define MIN_SPAN_FRAMES 2
#define TIME_SLACK 1000000    /* containers round times to milliseconds */
#define MAX_DISAGREEMENT 0.3F /* in sizes, of a face followed forwards and backwards */

gboolean timeline_is_within(const Timeline *timeline, int a, int b, gint64 span)
{
    const gint64 apart = g_array_index(timeline, gint64, b) - g_array_index(timeline, gint64, a);

    return a == b ||
           (span > 0 && (ABS(b - a) <= MIN_SPAN_FRAMES || ABS(apart) <= span + TIME_SLACK));
}

void fragment_free(Fragment *fragment)
{
    g_array_unref(fragment->steps);
    g_free(fragment);
}

Step *fragment_get_step(const Fragment *fragment, int frame)
{
    if (frame < fragment->start || frame > fragment_get_end(fragment))
        return NULL;
    return &g_array_index(fragment->steps, Step, frame - fragment->start);
}

static const QnetRect *get_found_box(const Fragment *fragment, int frame)
{
    const Step *const step = fragment_get_step(fragment, frame);

    return step && !step->lost ? &step->box : NULL;
}

/* Pixels can lead astray, after whatever hides a face. So unless those from both sides agree, the
 * straight way is covered as well. */
static Step bridge(const Fragment *earlier, const Fragment *later, int frame)
{
    const int from = earlier->seen.last, to = later->seen.first;
    const float share = (float)(frame - from) / (float)(to - from);
    const QnetRect *const forwards = get_found_box(earlier, frame);
    const QnetRect *const backwards = get_found_box(later, frame);
    QnetRect box = box_mix(*get_found_box(earlier, from), *get_found_box(later, to), share);

    if (forwards && backwards && box_distance(*forwards, *backwards) < MAX_DISAGREEMENT)
        return (Step){box_mix(*forwards, *backwards, share)};
    box = forwards ? box_union(box, *forwards) : box;
    box = backwards ? box_union(box, *backwards) : box;
    return (Step){box, .lost = !forwards && !backwards};
}

/* When the detector's box jumps to the hair, what was the face stays covered while it is found. */
static void keep_covering(Fragment *later, const Fragment *earlier)
{
    const int end = MIN(fragment_get_end(earlier), fragment_get_end(later));

    for (int frame = later->seen.first; frame <= end; frame++) {
        const Step *const face = fragment_get_step(earlier, frame);
        Step *const step = fragment_get_step(later, frame);

        if (!face->lost && qnet_rect_overlap(&face->box, &step->box) > 0)
            step->box = box_union(step->box, face->box);
    }
}

void fragment_prepend(Fragment *later, Fragment *earlier)
{
    GArray *const steps = earlier->steps;
    g_autoptr(GArray) gap = g_array_new(FALSE, FALSE, sizeof(Step));

    if (later->seen.first == earlier->seen.last + 1)
        keep_covering(later, earlier);
    for (int frame = earlier->seen.last + 1; frame < later->seen.first; frame++) {
        const Step step = bridge(earlier, later, frame);

        g_array_append_val(gap, step);
    }
    g_array_set_size(steps, earlier->seen.last + 1 - earlier->start);
    g_array_append_vals(steps, gap->data, gap->len);
    g_array_append_vals(steps, fragment_get_step(later, later->seen.first),
                        fragment_get_end(later) + 1 - later->seen.first);

    earlier->steps = later->steps;
    later->steps = steps;
    later->start = earlier->start;
    later->seen.first = earlier->seen.first;
    later->n_sightings += earlier->n_sightings;
    later->total_score += earlier->total_score;
    if (earlier->best_score > later->best_score) {
        later->best_score = earlier->best_score;
        later->best_look = earlier->best_look;
    }
    later->is_sure |= earlier->is_sure;
}
