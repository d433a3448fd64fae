#include "worker.h"

struct Worker {
    GThread *thread;
    GMutex lock;
    GCond changed;
    Job *job;
    gboolean stopping;
};

void job_run(Job *job, const QnetFrame *frame, const QnetDetectOptions *options)
{
    qnet_detector_detect(job->detector, frame, options, &job->faces, &job->error);
    job->end_time = g_get_monotonic_time();
}

/* NULL when it is time to stop. */
static Job *next_job(Worker *worker)
{
    g_mutex_lock(&worker->lock);
    while (!worker->job && !worker->stopping)
        g_cond_wait(&worker->changed, &worker->lock);

    Job *const job = worker->job;

    g_mutex_unlock(&worker->lock);
    return job;
}

static void set_job(Worker *worker, Job *job)
{
    g_mutex_lock(&worker->lock);
    worker->job = job;
    g_cond_broadcast(&worker->changed);
    g_mutex_unlock(&worker->lock);
}

static gpointer work(gpointer worker)
{
    for (Job *job; (job = next_job(worker));) {
        qnet_detector_finish(job->detector, &job->faces, &job->error);
        job->end_time = g_get_monotonic_time();
        set_job(worker, NULL);
    }
    return NULL;
}

Worker *worker_new(GError **error)
{
    Worker *const worker = g_new0(Worker, 1);

    g_mutex_init(&worker->lock);
    g_cond_init(&worker->changed);
    worker->thread = g_thread_try_new("qnetdetect", work, worker, error);
    if (worker->thread)
        return worker;
    worker_free(worker);
    return NULL;
}

void worker_free(Worker *worker)
{
    g_mutex_lock(&worker->lock);
    worker->stopping = TRUE;
    g_cond_broadcast(&worker->changed);
    g_mutex_unlock(&worker->lock);

    g_clear_pointer(&worker->thread, g_thread_join);
    g_cond_clear(&worker->changed);
    g_mutex_clear(&worker->lock);
    g_free(worker);
}

void worker_start(Worker *worker, Job *job)
{
    set_job(worker, job);
}

gboolean worker_wait(Worker *worker, gint64 deadline)
{
    g_mutex_lock(&worker->lock);
    while (worker->job) {
        if (!g_cond_wait_until(&worker->changed, &worker->lock, deadline))
            break;
    }

    const gboolean ended = !worker->job;

    g_mutex_unlock(&worker->lock);
    return ended;
}
