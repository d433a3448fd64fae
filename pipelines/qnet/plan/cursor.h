/* Finds the tracks of one frame after another, without going through them all each time. */
#pragma once

#include "plan.h"

typedef struct PlanCursor PlanCursor;

/* The plan must outlive it, and not change. */
PlanCursor *plan_cursor_new(const Plan *plan);
void plan_cursor_free(PlanCursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlanCursor, plan_cursor_free)

/* Frames may come in any order, though rising is fastest. A result lasts until the next call. */

/* PlanTrack: those whose range has `frame`, hidden or spared. */
const GPtrArray *plan_cursor_get_tracks(PlanCursor *cursor, int frame);

/* QnetRect: the boxes to hide. An interlaced frame's boxes also hold half a frame's motion each
 * way, for the other field. */
const GArray *plan_cursor_get_boxes(PlanCursor *cursor, int frame, gboolean interlaced);
