#include "workers.h"

#include "common/properties.h"
#include "memory.h"
#include "printer.h"
#include "progress.h"

#include <glib-unix.h>
#include <signal.h>

#define TICK_MS 200
#define MAX_CODEC_THREADS 16

typedef struct {
    const Task *task;
    GPtrArray *inputs;
    const Destination *destination;
    Printer *printer;
    Progress *progress;
    GMainLoop *loop;

    gint next_job, next_worker, n_working, n_live, n_cut_off; /* atomic */
    int signal_number;                                        /* of the interruption */

    GMutex lock;
    GCond memory_freed;
    gint64 memory, memory_taken;
} Run;

/* A worker and its present job. */
typedef struct {
    Run *run;
    guint number, index;
    gint64 memory;
    gboolean is_live;
} Worker;

typedef struct {
    Run *run;
    int number;
    guint source;
} Trap;

/* Signals */

static void die_cleanly(int number)
{
    output_abandon_all();
    /* Let a line that is being printed end, unless nobody is reading it. */
    for (int i = 0; i < 100 && ftrylockfile(stdout) != 0; i++)
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    command_say("interrupted; unfinished outputs are removed");
    signal(number, SIG_DFL);
    raise(number);
}

/* That is how a live input is meant to end, so its outputs are completed. */
static gboolean interrupt(gpointer data)
{
    const Trap *trap = data;
    Run *run = trap->run;
    if (run->signal_number || g_atomic_int_get(&run->n_live) == 0)
        die_cleanly(trap->number);
    run->signal_number = trap->number;
    g_cancellable_cancel(run->task->reading.cancellable);
    return G_SOURCE_CONTINUE;
}

static void set_trap(Trap *trap)
{
    /* What nohup or a shell has chosen to ignore stays ignored. */
    struct sigaction action;
    if (sigaction(trap->number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        trap->source = g_unix_signal_add(trap->number, interrupt, trap);
}

/* Following a job */

/* A job that does not fit waits until it does, or is alone. */
static void reserve_memory(const Job *job)
{
    Worker *worker = job->observer.data;
    Run *run = worker->run;
    worker->is_live = job->reader->is_live;
    g_atomic_int_add(&run->n_live, worker->is_live);
    worker->memory = memory_estimate(job->reader, job->task->painter != NULL);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    while (!worker->is_live && run->memory_taken > 0 &&
           run->memory_taken + worker->memory > run->memory)
        g_cond_wait(&run->memory_freed, &run->lock);
    run->memory_taken += worker->memory;
}

static void release_memory(const Worker *worker)
{
    Run *run = worker->run;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    run->memory_taken -= worker->memory;
    g_cond_broadcast(&run->memory_freed);
}

static void advance(const Job *job, const FrameFaces *found, double fraction)
{
    const Worker *worker = job->observer.data;
    if (found)
        progress_add_frame(worker->run->progress, worker->index, found->faces.n_faces);
    progress_advance(worker->run->progress, worker->index, fraction);
}

static gboolean print(const Job *job, const GString *text, GError **error)
{
    const Worker *worker = job->observer.data;
    return printer_write(worker->run->printer, worker->index, worker->number, text, error);
}

static void run_job(Run *run, guint number, guint index)
{
    Worker worker = {run, number, index};
    Job job = {run->task, run->inputs->pdata[index], run->destination,
               .observer = {advance, reserve_memory, print, &worker}};
    g_autoptr(GError) error = NULL;
    Outcome outcome = job_run(&job, &error);
    release_memory(&worker);
    g_atomic_int_add(&run->n_live, -worker.is_live);
    if (!printer_finish(run->printer, index, error ? NULL : &error))
        outcome = OUTCOME_FAILED;
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        g_atomic_int_inc(&run->n_cut_off);
    else if (outcome == OUTCOME_FAILED)
        command_say("%s: %s", job.input->source, error->message);
    progress_end_job(run->progress, index, outcome);
}

/* Threads */

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

static gpointer work(gpointer data)
{
    Run *run = data;
    const guint number = g_atomic_int_add(&run->next_worker, 1);
    for (guint index; !ferror(stdout) &&
                      !g_cancellable_is_cancelled(run->task->reading.cancellable) &&
                      (index = g_atomic_int_add(&run->next_job, 1)) < run->inputs->len;)
        run_job(run, number, index);
    if (g_atomic_int_dec_and_test(&run->n_working))
        g_idle_add(quit, run->loop);
    return NULL;
}

static gboolean show_progress(gpointer progress)
{
    progress_show(progress);
    return G_SOURCE_CONTINUE;
}

static void run_threads(Run *run, int n_workers)
{
    Trap traps[] = {{run, SIGINT}, {run, SIGTERM}, {run, SIGHUP}};
    for (gsize i = 0; i < G_N_ELEMENTS(traps); i++)
        set_trap(&traps[i]);
    /* A limit on file size then fails one input, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);

    g_autofree GThread **threads = g_new(GThread *, n_workers);
    for (int i = 0; i < n_workers; i++)
        threads[i] = g_thread_new("job", work, run);
    const guint ticker = g_timeout_add(TICK_MS, show_progress, run->progress);
    g_main_loop_run(run->loop);
    g_source_remove(ticker);
    for (int i = 0; i < n_workers; i++)
        g_thread_join(threads[i]);

    if (run->signal_number && (run->n_cut_off > 0 || (guint)run->next_job < run->inputs->len))
        die_cleanly(run->signal_number);
    for (gsize i = 0; i < G_N_ELEMENTS(traps); i++)
        g_clear_handle_id(&traps[i].source, g_source_remove);
}

/* The number of workers. Each gets its share of the cores. */
static int share_cores(Batch *batch, GPtrArray *inputs, gint64 memory)
{
    const int n_cores = qnet_usable_cores();
    /* A live input that waited for another would wait for ever. */
    gint64 n_streams = 0;
    for (guint i = 0; i < inputs->len; i++)
        n_streams += input_is_stream(inputs->pdata[i]);
    const gint64 fitting = MAX(CLAMP(memory / MEMORY_PER_JOB, 1, n_cores), n_streams);
    const int n_workers = MIN(batch->n_jobs ? batch->n_jobs : fitting, MAX(inputs->len, 1));

    const int share = n_workers > 1 ? MAX(n_cores / n_workers, 1) : n_cores;
    GstElement *detector = batch->task.detector;
    batch->task.reading.n_threads = MIN(share, MAX_CODEC_THREADS);
    if (n_workers > 1 && detector && !properties_was_given(detector, "n-threads"))
        g_object_set(detector, "n-threads", share, NULL);
    return n_workers;
}

static ProgressStyle choose_progress_style(const Batch *batch)
{
    if (batch->quiet)
        return PROGRESS_QUIET;
    const gboolean records_scroll_by = !batch->folder && isatty(STDOUT_FILENO);
    return isatty(STDERR_FILENO) && !records_scroll_by ? PROGRESS_BAR : PROGRESS_LINES;
}

Status workers_run(Batch *batch, GPtrArray *inputs, const Destination *destination)
{
    const gint64 memory = batch->n_jobs ? G_MAXINT64 : memory_get_available("/");
    const int n_workers = share_cores(batch, inputs, memory);
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    batch->task.reading.cancellable = cancellable;
    g_autoptr(Printer) printer = printer_new(inputs->len, n_workers);
    g_autoptr(Progress) progress = progress_new(choose_progress_style(batch), inputs);
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    Run run = {&batch->task,           inputs,          destination, printer, progress, loop,
               .n_working = n_workers, .memory = memory};
    run_threads(&run, n_workers);
    g_mutex_clear(&run.lock);
    g_cond_clear(&run.memory_freed);
    return progress_close(progress) ? STATUS_DONE : STATUS_FAILED;
}
