/* A stretch of one person's time in view. */
#pragma once

#include "follower.h"
#include "plan.h"

#define CLEAR_SCORE 0.75F /* surely a face, whatever the threshold is */

/* A face in one frame. */
typedef struct {
    QnetRect box;
    float score;   /* 0 if the detector did not see it */
    gboolean lost; /* nor were its pixels found */
} Step;

/* How a person looks near one end of a fragment. */
typedef struct {
    Colours colours;
    Patch patch;
    float unrest; /* the usual change from one sighting to the next */
} Look;

/* A change that is too small to mean another person, however steady the face. */
#define STEADY_CHANGE 0.5F

/* One measure of a difference in colours and a correlation of patches. In footage of crowds one
 * person's is mostly under 1, and two people's seldom is. */
static inline float look_get_change(float colour_difference, float likeness)
{
    return colour_difference / 16 + (1 - likeness) / 0.6F;
}

typedef struct {
    GArray *steps; /* Step, for each frame from `start` */
    int start;
    FrameRange seen; /* from the first sighting to the last; the steps outside it are followed */
    int n_sightings;
    double total_score;
    gboolean is_sure; /* it is more than a doubtful box */
    Look first_look, last_look;
    Look best_look; /* as it was at the best sighting: its ends are often half hidden */
    float best_score;

    /* While it may still be sighted. */
    gboolean is_open;
    Follower follower;
    guint64 tracker_id; /* these two are the last sighting's */
    Colours colours;
} Fragment;

/* The time of each frame so far, in nanoseconds, as gint64. */
typedef GArray Timeline;

/* Whether two frames are at most `span` apart. A span that is not 0 is at least two frames. */
gboolean timeline_is_within(const Timeline *timeline, int a, int b, gint64 span);

void fragment_free(Fragment *fragment);

static inline int fragment_get_end(const Fragment *fragment)
{
    return fragment->start + (int)fragment->steps->len - 1;
}

/* NULL outside the fragment. */
Step *fragment_get_step(const Fragment *fragment, int frame);

/* Makes `later` begin with all of `earlier`, and covers the way between their sightings. `earlier`
 * is then fit only to be freed. */
void fragment_prepend(Fragment *later, Fragment *earlier);
