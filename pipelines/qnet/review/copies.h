/* Writes the plans' copies in the background. Any thread may use it. */
#pragma once

#include "batch/job.h"
#include "plan-file.h"

typedef struct Copies Copies;

/* `files` are PlanFiles. Of `task`, the painter and the quality count. */
Copies *copies_new(GPtrArray *files, const char *folder, const Task *task);

/* Stops first, which removes an unfinished copy. */
void copies_free(Copies *copies);

/* Does nothing if it is writing already. `revisions` has the one to apply for each file, or NULL to
 * leave that file out. Files that it did not write itself stay, unless `replace` is set. */
void copies_start(Copies *copies, GPtrArray *revisions, gboolean replace);

void copies_stop(Copies *copies);

/* The progress, as JSON. */
GString *copies_describe(Copies *copies);
