/* The workers last as long as the process and sleep between jobs. Nobody ever waits for a *thread*,
 * only for *work*: a part whose owner is late is taken by whoever is free.
 *
 * OpenMP does not suit a plugin. Its runtime takes the host's settings from the environment, may
 * pin the thread that loads it, spins between frames, and stalls when a core is busy.
 *
 * The locks are POSIX's because ThreadSanitizer cannot see GLib's. */
#include "runtime/team.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>

#include "runtime/cores.h"

enum {
    CACHE_LINE = 64,
    SPINS_BEFORE_YIELD = 200,
    /* About what a sleep and a wake-up cost, so lingering at most doubles that waste. */
    LINGER_MICROSECONDS = 30,
};

typedef struct {
    alignas(CACHE_LINE) atomic_uint_least64_t value;
} Counter;

/* The counters run on from one run to the next, so a worker that slept through the end of its run
 * finds everything taken and leaves, and the caller need not wait for it. */
struct QnetJob {
    Counter parts_done;
    Counter stages_taken[QNET_MAX_THREADS]; /* for each part */

    QnetStageFunc func;
    gpointer data;
    gboolean *divides;
    guint n_stages;
    int n_threads;
    guint *parts_until; /* the end of each stage */
    guint64 n_runs;     /* with workers */
    atomic_int n_guests;
    gboolean timed;
    double *part_ends; /* [stage][part] */
};

typedef struct {
    QnetJob *job;
    guint64 run;
    int member;
} Invitation;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t invited;
    Invitation invitations[QNET_MAX_THREADS];
    atomic_int n_invitations;
    int n_cores, n_workers;
    atomic_int n_callers;
    atomic_int n_engaged; /* workers that have an invitation or are at work */
} team = {.lock = PTHREAD_MUTEX_INITIALIZER, .invited = PTHREAD_COND_INITIALIZER};

static void relax(int *spins)
{
    if (++*spins > SPINS_BEFORE_YIELD) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await_parts(QnetJob *job, guint64 n_parts)
{
    int spins = 0;

    while (atomic_load_explicit(&job->parts_done.value, memory_order_acquire) < n_parts)
        relax(&spins);
}

static gboolean take_part(QnetJob *job, int part, guint64 stage)
{
    atomic_uint_least64_t *const taken = &job->stages_taken[part].value;
    guint64 seen = atomic_load_explicit(taken, memory_order_relaxed);

    return seen <= stage && atomic_compare_exchange_strong(taken, &seen, stage + 1);
}

/* GLib's clock counts whole microseconds, and many stages take less than one. */
static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static void run_part(QnetJob *job, guint stage, int part, int n_parts)
{
    job->func(job->data, stage, part, n_parts);
    if (job->timed)
        job->part_ends[stage * job->n_threads + part] = now_ms();
}

/* Members start with their own part, which keeps a strip of the picture in one core's cache. */
static void join_stage(QnetJob *job, guint64 run, guint stage, int member)
{
    const int n_parts = job->divides[stage] ? job->n_threads : 1;

    for (int i = 0; i < n_parts && (member == 0 || n_parts > 1); i++) {
        const int part = (member + i) % n_parts;

        if (take_part(job, part, run * job->n_stages + stage)) {
            run_part(job, stage, part, n_parts);
            atomic_fetch_add_explicit(&job->parts_done.value, 1, memory_order_release);
        }
    }
    await_parts(job, run * job->parts_until[job->n_stages - 1] + job->parts_until[stage]);
}

static Invitation await_invitation(void)
{
    const gint64 deadline = g_get_monotonic_time() + LINGER_MICROSECONDS;

    for (int spins = 0; team.n_invitations == 0 && g_get_monotonic_time() < deadline;)
        relax(&spins);

    pthread_mutex_lock(&team.lock);
    while (team.n_invitations == 0)
        pthread_cond_wait(&team.invited, &team.lock);

    const Invitation invitation = team.invitations[--team.n_invitations];
    invitation.job->n_guests++;
    pthread_mutex_unlock(&team.lock);
    return invitation;
}

static gpointer serve(gpointer unused)
{
    sigset_t all;

    /* The application's signals are not a worker's to handle, and the thread that happened to start
     * it may be pinned to one core. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    qnet_unpin_thread();
    for (;;) {
        const Invitation invitation = await_invitation();

        for (guint stage = 0; stage < invitation.job->n_stages; stage++)
            join_stage(invitation.job, invitation.run, stage, invitation.member);
        team.n_engaged--;
        invitation.job->n_guests--;
    }
    return NULL;
}

static void start_team(void)
{
    team.n_cores = qnet_usable_cores();
    for (; team.n_workers < MIN(team.n_cores, QNET_MAX_THREADS) - 1; team.n_workers++) {
        GThread *const thread = g_thread_try_new("qnet-worker", serve, NULL, NULL);

        if (!thread)
            return;
        g_thread_unref(thread);
    }
}

static int invite_workers(QnetJob *job)
{
    pthread_mutex_lock(&team.lock);

    const int idle_cores = team.n_cores - team.n_callers - team.n_engaged;
    const int n_invited = MIN(job->n_threads - 1, MIN(idle_cores, team.n_workers - team.n_engaged));
    for (int member = 1; member <= n_invited; member++) {
        team.invitations[team.n_invitations++] = (Invitation){job, job->n_runs, member};
        team.n_engaged++;
    }
    pthread_mutex_unlock(&team.lock);

    for (int i = 0; i < n_invited; i++)
        pthread_cond_signal(&team.invited);
    return n_invited;
}

static void withdraw_invitations(QnetJob *job)
{
    pthread_mutex_lock(&team.lock);
    for (int i = team.n_invitations - 1; i >= 0; i--) {
        if (team.invitations[i].job == job) {
            team.invitations[i] = team.invitations[--team.n_invitations];
            team.n_engaged--;
        }
    }
    pthread_mutex_unlock(&team.lock);
}

QnetJob *qnet_job_new(QnetStageFunc func, gpointer data, const gboolean *divides, guint n_stages,
                      int n_threads)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    QnetJob *const job = g_aligned_alloc0(1, sizeof *job, CACHE_LINE);

    job->func = func;
    job->data = data;
    job->divides = g_memdup2(divides, n_stages * sizeof *divides);
    job->n_stages = n_stages;
    job->n_threads = n_threads;
    job->part_ends = g_new(double, (gsize)n_stages *n_threads);
    job->parts_until = g_new(guint, n_stages);
    for (guint stage = 0, n_parts = 0; stage < n_stages; stage++)
        job->parts_until[stage] = n_parts += divides[stage] ? n_threads : 1;
    if (n_threads > 1)
        pthread_once(&once, start_team);
    return job;
}

void qnet_job_free(QnetJob *job)
{
    for (int spins = 0; job->n_guests > 0;)
        relax(&spins);
    g_free(job->divides);
    g_free(job->parts_until);
    g_free(job->part_ends);
    g_aligned_free(job);
}

/* The caller's own clock would miss the stages that workers finished while it was held up. */
static void collect_times(const QnetJob *job, int n_threads, double start, double *stage_ms)
{
    for (guint stage = 0; stage < job->n_stages; stage++) {
        const double *const ends = job->part_ends + (gsize)stage * job->n_threads;
        double end = start;

        for (int part = 0; part < (job->divides[stage] ? n_threads : 1); part++)
            end = MAX(end, ends[part]);
        stage_ms[stage] = end - start;
        start = end;
    }
}

void qnet_job_run(QnetJob *job, double *stage_ms)
{
    const double start = stage_ms ? now_ms() : 0;

    job->timed = stage_ms != NULL;
    team.n_callers++;

    const gboolean helped = job->n_threads > 1 && invite_workers(job) > 0;
    for (guint stage = 0; stage < job->n_stages; stage++) {
        if (helped)
            join_stage(job, job->n_runs, stage, 0);
        else
            run_part(job, stage, 0, 1);
    }
    if (helped) {
        job->n_runs++;
        withdraw_invitations(job);
    }
    team.n_callers--;
    if (stage_ms)
        collect_times(job, helped ? job->n_threads : 1, start, stage_ms);
}
