#include "job.h"

#include "finder.h"
#include "proof.h"

#include <glib/gstdio.h>

typedef struct JobState {
    char *stamp, *digest;
    char *description; /* for the proof; NULL for none */
    GPtrArray *outputs, *copies;
    const Output *copy_output;
    int pass;
    gboolean has_started;
} JobState;

/* It changes with every write to the file, and when another takes its name. */
static char *read_stamp(const Input *input)
{
    GStatBuf status;
    if (!input->path || g_stat(input->path, &status) != 0)
        return g_strdup("");
    return g_strdup_printf("%ju %jd %jd.%ld %jd.%ld", (uintmax_t)status.st_ino,
                           (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec, (intmax_t)status.st_ctim.tv_sec,
                           status.st_ctim.tv_nsec);
}

gboolean job_open(Job *job, GError **error)
{
    if (job->reader)
        return TRUE;
    job->reader = reader_open(job->input, &job->task->reading, error);
    if (job->reader && job->observer.opened)
        job->observer.opened(job);
    return job->reader != NULL;
}

const char *job_get_digest(Job *job, GError **error)
{
    const Input *input = job->input;
    if (input->error)
        g_propagate_error(error, g_error_copy(input->error));
    else if (!input->path)
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE,
                            "this needs a local file, which can be read again");
    else if (!job->state->digest)
        job->state->digest = file_digest(input->path, error);
    return job->state->digest;
}

/* Outputs */

static char *find_kept(const Job *job, const char *suffix)
{
    return job->destination ? destination_find_kept(job->destination, job->input, suffix) : NULL;
}

gboolean job_keeps(const Job *job, const char *suffix)
{
    g_autofree char *path = find_kept(job, suffix);
    return path != NULL;
}

static char *find_kept_copy(const Job *job)
{
    static const char *const suffixes[] = {"", COPY_CLIP_SUFFIX, COPY_PICTURE_SUFFIX};
    char *path = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(suffixes) && !path; i++)
        path = find_kept(job, suffixes[i]);
    return path;
}

gboolean job_keeps_copy(const Job *job)
{
    g_autofree char *path = find_kept_copy(job);
    return path != NULL;
}

const Output *job_start_output(Job *job, const char *suffix, OutputKind kind, GError **error)
{
    Output *output = destination_start(job->destination, job->input, suffix, kind, error);
    if (output)
        g_ptr_array_add(job->state->outputs, output);
    job->state->has_started = TRUE;
    return output;
}

/* Takes the copy. */
static const Output *start_writing(Job *job, Copy *copy, const char *suffix, GError **error)
{
    g_ptr_array_add(job->state->copies, copy);
    const Output *output = job_start_output(job, suffix, OUTPUT_FILE, error);
    return output && copy_start(copy, output->path, error) ? output : NULL;
}

static gboolean rewind_input(Job *job, GError **error)
{
    return job_open(job, error) && reader_seek(job->reader, 0, error);
}

Copy *job_start_copy(Job *job, GError **error)
{
    Copy *copy = rewind_input(job, error) ? copy_new(job->reader, job->task->quality, error) : NULL;
    if (!copy)
        return NULL;
    g_autofree char *suffix = copy_make_suffix(copy);
    job->state->copy_output = start_writing(job, copy, suffix, error);
    return job->state->copy_output ? copy : NULL;
}

Copy *job_start_matte(Job *job, const char *suffix, GError **error)
{
    Copy *copy = job_open(job, error) ? copy_new_matte(job->reader, error) : NULL;
    return copy && start_writing(job, copy, suffix, error) ? copy : NULL;
}

gboolean job_prove_copy(Job *job, const char *recipe, gboolean *done, GError **error)
{
    g_autofree char *kept = find_kept_copy(job);
    *done = FALSE;
    if (!job->input->path) {
        if (kept)
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS,
                        "%s exists, and only a local file can be proved to be its source; --force "
                        "replaces it",
                        kept);
        return !kept;
    }
    const char *digest = job_get_digest(job, error);
    if (!digest)
        return FALSE;
    job->state->description = proof_describe(job->task, digest, recipe);
    *done = kept && proof_check(job->state->description, kept, error);
    return !kept || *done;
}

/* Reading */

static gboolean take_frame(Job *job, FaceFinder *finder, Frame **frame, JobFrameFunc func,
                           gpointer data, GError **error)
{
    FrameFaces found = {0};
    if (finder && !face_finder_find(finder, *frame, &found, error))
        return FALSE;
    const int pass = job->state->pass;
    if (job->observer.advance)
        job->observer.advance(job, pass == 0 ? &found : NULL,
                              (pass + reader_get_fraction(job->reader, *frame)) /
                                  MAX(job->n_passes, pass + 1));
    return func(frame, finder ? &found : NULL, data, error);
}

gboolean job_read(Job *job, gboolean search, JobFrameFunc func, gpointer data, GError **error)
{
    if (!rewind_input(job, error))
        return FALSE;
    job->state->has_started = TRUE;
    g_autoptr(FaceFinder) finder =
        search ? face_finder_new(job->task->detector, job->task->hides) : NULL;
    GError *failure = NULL;
    for (Frame *next; (next = reader_read(job->reader, &failure));) {
        g_autoptr(Frame) frame = next;
        if (!take_frame(job, finder, &frame, func, data, error))
            return FALSE;
    }
    job->state->pass++;
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

/* Finishing */

static gboolean finish_copies(Job *job, GError **error)
{
    for (guint i = 0; i < job->state->copies->len; i++)
        if (!copy_finish(job->state->copies->pdata[i], error))
            return FALSE;
    return TRUE;
}

/* A change is also the cause of whatever else went wrong. */
static gboolean check_input(const Job *job, GError **error)
{
    g_autofree char *stamp = read_stamp(job->input);
    if (g_str_equal(stamp, job->state->stamp))
        return TRUE;
    g_clear_error(error);
    g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_BUSY,
                        "it changed while it was read; try again when it is complete");
    return FALSE;
}

/* The proof goes first, so that a copy is never without it. */
static gboolean publish(Job *job, GError **error)
{
    const JobState *state = job->state;
    for (guint i = 0; i < state->outputs->len; i++)
        if (!output_flush(state->outputs->pdata[i], error))
            return FALSE;
    if (state->description && state->copy_output) {
        g_autoptr(Output) proof = proof_write(state->description, state->copy_output, error);
        if (!proof || !output_flush(proof, error) || !output_publish(proof, TRUE, error))
            return FALSE;
    }
    for (guint i = 0; i < state->outputs->len; i++)
        if (!destination_publish(job->destination, state->outputs->pdata[i], error))
            return FALSE;
    if (!job->reader || !job->reader->outage)
        return TRUE;
    g_set_error(error, G_IO_ERROR, job->reader->outage->code, "%s; what came before is kept",
                job->reader->outage->message);
    return FALSE;
}

Outcome job_run(Job *job, GError **error)
{
    JobState state = {
        read_stamp(job->input),
        .outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free),
        .copies = g_ptr_array_new_with_free_func((GDestroyNotify)copy_free),
    };
    job->state = &state;
    job->reader = NULL;
    job->n_passes = 0;
    const gboolean is_made = job->task->run(job, error) && finish_copies(job, error);
    const gboolean is_done = check_input(job, error) && is_made && publish(job, error);

    g_ptr_array_unref(state.copies);
    g_clear_pointer(&job->reader, reader_free);
    g_ptr_array_unref(state.outputs);
    g_free(state.stamp);
    g_free(state.digest);
    g_free(state.description);
    job->state = NULL;
    return !is_done ? OUTCOME_FAILED : state.has_started ? OUTCOME_DONE : OUTCOME_SKIPPED;
}
