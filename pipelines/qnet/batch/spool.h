/* Puts the text of jobs that run side by side on standard output, one job after another. */
#pragma once

#include <glib.h>

/* The earliest unfinished job writes straight through; the others' text waits in temporary files,
 * one for each worker. Any thread may call these. */
typedef struct Spool Spool;

Spool *spool_new(guint n_jobs, guint n_workers);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* A worker has one job at a time, and a job stays with one worker. `text` is whole lines. */
gboolean spool_write(Spool *spool, guint job, guint worker, const GString *text, GError **error);

/* Call for every job, whatever became of it. */
gboolean spool_finish(Spool *spool, guint job, GError **error);
