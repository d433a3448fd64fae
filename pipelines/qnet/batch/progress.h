/* Tells, on standard error, how far a run has got. Any thread may call these. */
#pragma once

#include "job.h"

typedef enum {
    PROGRESS_QUIET,
    PROGRESS_LINES,
    PROGRESS_BAR,
} ProgressStyle;

typedef struct Progress Progress;

/* A job is an index into `inputs`, which are borrowed. */
Progress *progress_new(ProgressStyle style, GPtrArray *inputs);
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

/* `fraction` is how much of the job is done, as far as that is known. */
void progress_advance(Progress *progress, guint job, double fraction);
void progress_add_frame(Progress *progress, guint job, guint n_faces);
void progress_end_job(Progress *progress, guint job, Outcome outcome);

/* Call several times a second. */
void progress_show(Progress *progress);

/* Prints the closing count. TRUE if no job failed. */
gboolean progress_close(Progress *progress);
