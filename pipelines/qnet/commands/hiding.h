/* What `qnet plan` and `qnet redact` share: their elements, and the rules for their options. */
#pragma once

#include "batch/batch.h"

#include <qnet/model.h>

/* Sets up the batch's task and parses the options; `plans` is where --plan is put. With --plan the
 * task is left with no detector, and otherwise `model` holds the detector's. Reports a failure
 * itself, and gives STATUS_DONE if the command can go on. */
Status hiding_parse(Batch *batch, BatchUsage usage, char **argv, char *const *plans,
                    QnetModel **model);
