/* Turns a box for each frame into a smooth path with few keyframes. */
#pragma once

#include "plan.h"

/* Appends to `keyframes` a path through the `n_boxes` boxes of the frames from `start` on. No side
 * of it strays by more than a tenth of the box, which is well within a cover's margin. */
void keyframes_fit(GArray *keyframes, int start, const QnetRect *boxes, int n_boxes);
