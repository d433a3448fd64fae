/* The threads of a batch: their share of the cores and memory, their progress, and Ctrl-C. */
#pragma once

#include "batch.h"

/* Runs the batch's task on each of `inputs`. `destination` may be NULL. */
Status workers_run(Batch *batch, GPtrArray *inputs, const Destination *destination);
