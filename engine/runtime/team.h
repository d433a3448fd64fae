/* The process's worker threads, shared by every plan. */
#pragma once

#include <glib.h>

#define QNET_MAX_THREADS 16

/* A list of stages to be run many times. A stage starts when the one before it has ended. */
typedef struct QnetJob QnetJob;

/* Computes one of `n_parts` parts of a stage. Stages that do not divide always run on the thread
 * that called qnet_job_run(). */
typedef void (*QnetStageFunc)(gpointer data, guint stage, int part, int n_parts);

/* `divides` has an entry for each stage, and is copied. */
QnetJob *qnet_job_new(QnetStageFunc func, gpointer data, const gboolean *divides, guint n_stages,
                      int n_threads);
void qnet_job_free(QnetJob *job);

/* The caller does the work, helped by as many workers as there are idle cores for. If
 * `stage_ms` is not NULL, it receives each stage's time. */
void qnet_job_run(QnetJob *job, double *stage_ms);
