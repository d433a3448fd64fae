/* Runs the network on a thread of its own, one frame at a time. */
#pragma once

#include <qnet/detector.h>

/* The search of one frame. */
typedef struct {
    QnetDetector *detector;
    QnetFaces faces;
    GError *error;
    gint64 end_time; /* as of g_get_monotonic_time() */
} Job;

/* Does the job on the calling thread. */
void job_run(Job *job, const QnetFrame *frame, const QnetDetectOptions *options);

typedef struct Worker Worker;

Worker *worker_new(GError **error);

/* Waits for the job under way. */
void worker_free(Worker *worker);

/* The detector has prepared the frame. It and the job are the worker's until worker_wait() returns
 * TRUE. */
void worker_start(Worker *worker, Job *job);

/* Whether the job has ended by `deadline`, a monotonic time. G_MAXINT64 waits for it. */
gboolean worker_wait(Worker *worker, gint64 deadline);
