/* Reads the plans' sources at random. It keeps the last one open, and its last frame. */
#pragma once

#include "media/reader.h"
#include "plan-file.h"

typedef struct Footage Footage;

Footage *footage_new(GCancellable *cancellable);
void footage_free(Footage *footage);

/* Frame `index` of a source whose bytes match `plan`, to change and free. Threads take turns. */
Frame *footage_read(Footage *footage, PlanFile *file, const Plan *plan, int index, GError **error);

/* The keyframes of what `start` shows, in the frames around it. */
GArray *footage_follow(Footage *footage, PlanFile *file, const Plan *plan, Keyframe start,
                       GError **error);
