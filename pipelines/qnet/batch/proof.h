/* Ties a copy to what it was made from, by one digest in a hidden file beside it. */
#pragma once

#include "job.h"

/* Text that differs whenever the task's copy of an input with that digest might. */
char *proof_describe(const Task *task, const char *input_digest, const char *recipe);

/* Starts the hidden file for a finished copy. */
Output *proof_write(const char *description, const Output *copy, GError **error);

/* Fails unless the file at `path` is the copy that was made so. */
gboolean proof_check(const char *description, const char *path, GError **error);
