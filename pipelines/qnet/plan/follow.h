/* Follows a box that a person drew through the neighbouring frames. */
#pragma once

#include "media/reader.h"
#include "plan.h"

/* The keyframes (Keyframe) of what `start` shows, for up to `reach` frames each way. They end at
 * the plan's cuts, at the picture's edge, and where the pixels are lost. It moves the reader, which
 * must be able to seek. */
GArray *plan_follow_box(const Plan *plan, Reader *reader, Keyframe start, int reach,
                        GError **error);
