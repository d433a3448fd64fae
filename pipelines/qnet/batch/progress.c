#include "progress.h"

#include "common/command.h"

#include <math.h>
#include <stdio.h>

#define BAR_WIDTH 20
#define SECONDS_BETWEEN_LINES 10

typedef struct {
    guint64 n_frames, n_faces;
} Counts;

typedef struct {
    Counts counts;
    double done; /* of its size */
} JobProgress;

struct Progress {
    ProgressStyle style;
    GPtrArray *inputs;
    GTimer *timer;

    GMutex lock;
    JobProgress *jobs;
    Counts counts;
    guint outcomes[N_OUTCOMES];
    /* Work is measured in bytes of input, which is known before any file is opened. */
    double done, total;
    double last_line;
};

static double size_of(const Progress *progress, guint job)
{
    const Input *input = progress->inputs->pdata[job];
    return MAX(input->size, 1);
}

Progress *progress_new(ProgressStyle style, GPtrArray *inputs)
{
    Progress *progress = g_new0(Progress, 1);
    progress->style = style;
    progress->inputs = inputs;
    progress->timer = g_timer_new();
    progress->jobs = g_new0(JobProgress, inputs->len);
    for (guint i = 0; i < inputs->len; i++)
        progress->total += size_of(progress, i);
    return progress;
}

void progress_free(Progress *progress)
{
    g_timer_destroy(progress->timer);
    g_free(progress->jobs);
    g_mutex_clear(&progress->lock);
    g_free(progress);
}

static void set_fraction(Progress *progress, guint job, double fraction)
{
    const double done = CLAMP(fraction, 0, 1) * size_of(progress, job);
    progress->done += done - progress->jobs[job].done;
    progress->jobs[job].done = done;
}

static void count_frame(Counts *counts, guint n_faces)
{
    counts->n_frames++;
    counts->n_faces += n_faces;
}

void progress_advance(Progress *progress, guint job, double fraction)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    set_fraction(progress, job, fraction);
}

void progress_add_frame(Progress *progress, guint job, guint n_faces)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    count_frame(&progress->counts, n_faces);
    count_frame(&progress->jobs[job].counts, n_faces);
}

static const char *plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

static char *describe_counts(Counts counts)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT " frame%s, %" G_GUINT64_FORMAT " face%s",
                           counts.n_frames, plural(counts.n_frames), counts.n_faces,
                           plural(counts.n_faces));
}

static guint count_ended(const Progress *progress)
{
    const guint *outcomes = progress->outcomes;
    return outcomes[OUTCOME_DONE] + outcomes[OUTCOME_SKIPPED] + outcomes[OUTCOME_FAILED];
}

void progress_end_job(Progress *progress, guint job, Outcome outcome)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    progress->outcomes[outcome]++;
    if (outcome != OUTCOME_DONE) {
        /* Work that was never done says nothing of the speed. */
        progress->total -= size_of(progress, job) - progress->jobs[job].done;
        return;
    }
    set_fraction(progress, job, 1);
    if (progress->style == PROGRESS_LINES) {
        const Input *input = progress->inputs->pdata[job];
        g_autofree char *counts = describe_counts(progress->jobs[job].counts);
        command_say("[%u/%u] %s: %s", count_ended(progress), progress->inputs->len, input->source,
                    counts);
    }
}

static char *describe_state(const Progress *progress, double fraction, double elapsed)
{
    GString *state = g_string_new(NULL);
    g_string_printf(state, "%d%%, %u/%u files, %.0f fps", (int)(100 * fraction),
                    count_ended(progress), progress->inputs->len,
                    progress->counts.n_frames / elapsed);
    if (fraction > 1e-6) {
        const guint64 left = ceil(elapsed * (1 - fraction) / fraction);
        g_string_append_printf(state, ", %u:%02u:%02u left", (guint)(left / 3600),
                               (guint)(left / 60 % 60), (guint)(left % 60));
    }
    return g_string_free(state, FALSE);
}

void progress_show(Progress *progress)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&progress->lock);
    const double elapsed = g_timer_elapsed(progress->timer, NULL);
    const double fraction = MIN(progress->done / MAX(progress->total, 1), 1);
    g_autofree char *state = describe_state(progress, fraction, elapsed);
    if (progress->style == PROGRESS_BAR) {
        g_autofree char *bar = g_strnfill((gsize)(fraction * BAR_WIDTH), '#');
        fprintf(stderr, "\r[%-*s] %s\033[K", BAR_WIDTH, bar, state);
    } else if (progress->style == PROGRESS_LINES &&
               elapsed >= progress->last_line + SECONDS_BETWEEN_LINES) {
        command_say("%s", state);
        progress->last_line = elapsed;
    }
}

gboolean progress_close(Progress *progress)
{
    const guint n_files = count_ended(progress), n_failed = progress->outcomes[OUTCOME_FAILED];
    const guint n_skipped = progress->outcomes[OUTCOME_SKIPPED];
    g_autofree char *counts = describe_counts(progress->counts);
    g_autofree char *skipped = n_skipped ? g_strdup_printf(" (%u done before)", n_skipped) : NULL;
    if (progress->style != PROGRESS_QUIET)
        command_say("%u file%s%s, %s, %u failure%s", n_files, plural(n_files),
                    skipped ? skipped : "", counts, n_failed, plural(n_failed));
    return n_failed == 0;
}
