/* Makes a plan from what the detector finds in each frame.
 *
 * A sighting continues a fragment only if the pixels agree. Each fragment is followed by its pixels
 * backwards from its first sighting and forwards from its last. Once it is clear who else was
 * about, fragments of one person are joined, and a person who has gone becomes a track. */
#pragma once

#include "meta/meta.h"
#include "plan.h"

typedef struct Planner Planner;

/* Nanoseconds for which a face is covered after its last sighting, and before its first. */
Planner *planner_new(gint64 hold, gint64 look_ahead);
void planner_free(Planner *planner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Planner, planner_free)

/* Adds a recording's next frame. `time` is in nanoseconds. */
void planner_add_frame(Planner *planner, const QnetFrame *frame, gint64 time,
                       const FrameFaces *found);

/* Adds a picture, or a page that has nothing to do with the one before. */
void planner_add_page(Planner *planner, const FrameFaces *found);

/* Gives the plan, with only its tracks and cuts. Call it once. */
Plan *planner_finish(Planner *planner);
