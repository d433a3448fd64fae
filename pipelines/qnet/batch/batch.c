#include "batch.h"

#include "common/properties.h"
#include "media/copy.h"
#include "names.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>

#define TICK_MS 200
#define MAX_CODEC_THREADS 16

typedef struct {
    Job template;
    GPtrArray *inputs;
    GMainLoop *loop;
    gint next_job, next_worker, n_working; /* atomic */
} Run;

void batch_clear(Batch *batch)
{
    gst_clear_object(&batch->task.detector);
    gst_clear_object(&batch->task.painter);
    g_strfreev(batch->operands);
    g_free(batch->folder);
    g_free(batch->shard);
}

/* Options */

static gboolean parse_shard(const char *text, guint64 *index, guint64 *n_shards)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "1/1", "/", 2);
    return g_strv_length(parts) == 2 &&
           g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXINT, n_shards, NULL) &&
           g_ascii_string_to_unsigned(parts[0], 10, 1, *n_shards, index, NULL);
}

static const char *find_misuse(Batch *batch)
{
    if (!batch->operands[0])
        return "name a file, a folder or a URI";
    if (batch->folder && !batch->folder[0])
        return "-o needs a folder's name";
    if (batch->force && batch->resume)
        return "--force and --resume exclude each other";
    if (batch->resume && !batch->folder)
        return "--resume needs -o";
    if (batch->n_jobs < 0)
        return "--jobs cannot be negative";
    if (batch->task.quality < 1 || batch->task.quality > 100)
        return "--quality is from 1 to 100";
    if (batch->task.reading.timeout < 1)
        return "--timeout is at least 1";
    if (!parse_shard(batch->shard, &batch->shard_index, &batch->n_shards))
        return "--shard takes I/N, with I from 1 to N";
    return NULL;
}

gboolean batch_parse(Batch *batch, const BatchUsage *usage, char **argv)
{
    Task *task = &batch->task;
    task->quality = COPY_DEFAULT_QUALITY;
    task->reading.timeout = READER_DEFAULT_TIMEOUT;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &batch->folder, "Write into this folder", "DIR"},
        {"force", 'f', 0, G_OPTION_ARG_NONE, &batch->force, "Replace outputs that exist"},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &batch->resume, "Skip outputs that exist"},
        {"quality", 0, 0, G_OPTION_ARG_INT, &task->quality,
         "Quality of copies, from 1 to 100 [" G_STRINGIFY(COPY_DEFAULT_QUALITY) "]", "NUMBER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &batch->n_jobs,
         "Inputs to work on at once; 0 is one for each core [0]", "NUMBER"},
        {"shard", 0, 0, G_OPTION_ARG_STRING, &batch->shard,
         "Do only the Ith of N shares of the inputs, counting from 1", "I/N"},
        READER_TIMEOUT_OPTION(&task->reading),
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &batch->quiet, "Print only warnings and errors"},
        {NULL},
    };
    GstElement *elements[] = {task->detector, task->painter, NULL};
    g_autoptr(GOptionContext) context = properties_context_new(usage->operands, elements);
    g_option_context_set_summary(context, usage->summary);
    if (usage->entries)
        g_option_context_add_main_entries(context, usage->entries, NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    properties_add_options(context, elements, usage->skip);
    if (!command_parse(context, argv, &batch->operands))
        return FALSE;

    const char *misuse = find_misuse(batch);
    if (misuse)
        command_usage("%s", misuse);
    return !misuse;
}

/* Signals */

static gboolean die_cleanly(gpointer number)
{
    draft_abandon_all();
    /* Let a line that is being printed end, unless nobody is reading it. */
    for (int i = 0; i < 100 && ftrylockfile(stdout) != 0; i++)
        g_usleep(10 * G_TIME_SPAN_MILLISECOND);
    command_say("interrupted; unfinished outputs are removed");
    signal(GPOINTER_TO_INT(number), SIG_DFL);
    raise(GPOINTER_TO_INT(number));
    return G_SOURCE_REMOVE;
}

static void catch_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    for (gsize i = 0; i < G_N_ELEMENTS(fatal); i++) {
        /* What nohup or a shell has chosen to ignore stays ignored. */
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            g_unix_signal_add(fatal[i], die_cleanly, GINT_TO_POINTER(fatal[i]));
    }
    /* A limit on file size then fails one input, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
}

/* Workers */

static void run_job(const Job *job)
{
    g_autoptr(GError) error = NULL;
    Outcome outcome = job_run(job, &error);
    if (!spool_finish(job->spool, job->index, error ? NULL : &error))
        outcome = OUTCOME_FAILED;
    if (outcome == OUTCOME_FAILED)
        command_say("%s: %s", job->input->source, error->message);
    progress_end_job(job->progress, job->index, outcome);
}

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

static gpointer work(gpointer data)
{
    Run *run = data;
    Job job = run->template;
    job.worker = g_atomic_int_add(&run->next_worker, 1);
    while (!ferror(stdout) &&
           (job.index = g_atomic_int_add(&run->next_job, 1)) < run->inputs->len) {
        job.input = run->inputs->pdata[job.index];
        run_job(&job);
    }
    if (g_atomic_int_dec_and_test(&run->n_working))
        g_idle_add(quit, run->loop);
    return NULL;
}

static gboolean show_progress(gpointer progress)
{
    progress_show(progress);
    return G_SOURCE_CONTINUE;
}

static void run_workers(const Job *template, GPtrArray *inputs, int n_workers)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    Run run = {*template, inputs, loop, .n_working = n_workers};
    g_autofree GThread **workers = g_new(GThread *, n_workers);
    for (int i = 0; i < n_workers; i++)
        workers[i] = g_thread_new("job", work, &run);

    const guint ticker = g_timeout_add(TICK_MS, show_progress, template->progress);
    g_main_loop_run(loop);
    g_source_remove(ticker);
    for (int i = 0; i < n_workers; i++)
        g_thread_join(workers[i]);
}

/* The number of workers. Each gets its share of the cores. */
static int share_cores(Batch *batch, guint n_inputs)
{
    const int n_cores = qnet_usable_cores();
    const int n_workers = MIN((guint)(batch->n_jobs ? batch->n_jobs : n_cores), MAX(n_inputs, 1));
    const int share = MAX(n_cores / n_workers, 1);
    batch->task.reading.n_threads = MIN(share, MAX_CODEC_THREADS);
    if (n_workers > 1 && !properties_was_given(batch->task.detector, "n-threads"))
        g_object_set(batch->task.detector, "n-threads", share, NULL);
    return n_workers;
}

static ProgressStyle choose_progress_style(const Batch *batch)
{
    if (batch->quiet)
        return PROGRESS_QUIET;
    const gboolean records_scroll_by = !batch->folder && isatty(STDOUT_FILENO);
    return isatty(STDERR_FILENO) && !records_scroll_by ? PROGRESS_BAR : PROGRESS_LINES;
}

static Destination *open_destination(const Batch *batch, GPtrArray *inputs, GError **error)
{
    if (g_mkdir_with_parents(batch->folder, 0777) != 0) {
        command_set_write_error(error, batch->folder);
        return NULL;
    }
    const Existing existing = batch->force    ? EXISTING_IS_REPLACED
                              : batch->resume ? EXISTING_IS_KEPT
                                              : EXISTING_FAILS;
    return destination_new(batch->folder, existing, inputs);
}

static void print_header(RecordStyle style)
{
    g_autoptr(GString) header = g_string_new(NULL);
    records_append_header(style, header);
    fputs(header->str, stdout);
}

Status batch_run(Batch *batch)
{
    g_autoptr(GPtrArray) all = inputs_expand(batch->operands, batch->folder);
    names_make_distinct(all);
    g_autoptr(GPtrArray) inputs = names_pick_shard(all, batch->shard_index - 1, batch->n_shards);

    g_autoptr(GError) error = NULL;
    g_autoptr(Destination) destination =
        batch->folder ? open_destination(batch, all, &error) : NULL;
    if (error)
        return command_fail(error);
    if (!destination)
        print_header(batch->task.record_style);

    const int n_workers = share_cores(batch, inputs->len);
    g_autoptr(Spool) spool = spool_new(inputs->len, n_workers);
    g_autoptr(Progress) progress = progress_new(choose_progress_style(batch), inputs);
    const Job template = {&batch->task, .destination = destination, .spool = spool,
                          .progress = progress};
    catch_signals();
    run_workers(&template, inputs, n_workers);
    return progress_close(progress) ? STATUS_DONE : STATUS_FAILED;
}
