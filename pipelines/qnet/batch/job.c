#include "job.h"

#include "common/command.h"
#include "common/pads.h"
#include "common/properties.h"
#include "crops.h"
#include "media/copy.h"
#include "video/orientation.h"

#include <stdio.h>

#define CROPS_SUFFIX ".faces"

/* In the order of publishing, so that an annotated copy is never without its records. */
typedef enum {
    OUTPUT_CROPS,
    OUTPUT_RECORDS,
    OUTPUT_COPY,
    N_OUTPUTS,
} Output;

typedef struct {
    const Job *job;
    gboolean wanted[N_OUTPUTS];
    Draft *drafts[N_OUTPUTS];
    Reader *reader;
    Crops *crops;
    Copy copy;
    Records *records;
    GString *text;     /* records that are yet to be written */
    FILE *record_file; /* NULL when they go to the spool */
} Work;

static void work_clear(Work *work)
{
    g_clear_pointer(&work->reader, reader_free);
    g_clear_pointer(&work->record_file, fclose);
    for (Output i = 0; i < N_OUTPUTS; i++)
        g_clear_pointer(&work->drafts[i], draft_free);
    g_clear_pointer(&work->crops, crops_free);
    g_clear_pointer(&work->records, records_free);
    g_string_free(work->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

static gboolean is_done(const Job *job, const char *suffix)
{
    return job->destination && destination_is_done(job->destination, job->input, suffix);
}

/* FALSE if there is nothing left to make. */
static gboolean choose_outputs(Work *work)
{
    const Job *job = work->job;
    const Task *task = job->task;
    gboolean *wanted = work->wanted;
    wanted[OUTPUT_CROPS] = task->crops && !is_done(job, CROPS_SUFFIX);
    wanted[OUTPUT_COPY] = task->painter && !is_done(job, "") && !is_done(job, CLIP_SUFFIX) &&
                          !is_done(job, PICTURE_SUFFIX);
    wanted[OUTPUT_RECORDS] = task->records && !is_done(job, records_get_suffix(task->record_style));
    return wanted[OUTPUT_CROPS] || wanted[OUTPUT_COPY] || wanted[OUTPUT_RECORDS];
}

/* Only `detect` writes records, so a copy beside them may be annotated instead of redacted. */
static gboolean check_kept_copy(const Job *job, GError **error)
{
    static const RecordStyle styles[] = {
        {FALSE, FALSE}, {FALSE, TRUE}, {TRUE, FALSE}, {TRUE, TRUE}};
    if (job->task->records)
        return TRUE;
    for (gsize i = 0; i < G_N_ELEMENTS(styles); i++) {
        const char *suffix = records_get_suffix(styles[i]);
        if (is_done(job, suffix)) {
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS,
                        "its copy has a %s file beside it, so it may be from 'qnet detect "
                        "--annotate' and show the faces; use another folder, or --force",
                        suffix);
            return FALSE;
        }
    }
    return TRUE;
}

/* The path to write to, or NULL. */
static const char *start_output(Work *work, Output output, const char *suffix, GError **error)
{
    work->drafts[output] =
        destination_start(work->job->destination, work->job->input, suffix,
                          output == OUTPUT_CROPS ? DRAFT_FOLDER : DRAFT_FILE, error);
    return work->drafts[output] ? work->drafts[output]->path : NULL;
}

static gboolean start_records(Work *work, GError **error)
{
    const RecordStyle style = work->job->task->record_style;
    work->records = records_new(style, work->job->input->source);
    if (!work->job->destination)
        return TRUE;
    const char *path = start_output(work, OUTPUT_RECORDS, records_get_suffix(style), error);
    if (!path)
        return FALSE;
    records_append_header(style, work->text);
    work->record_file = fopen(path, "we");
    return work->record_file || command_set_write_error(error, path);
}

static gboolean start_crops(Work *work, GError **error)
{
    const char *path = start_output(work, OUTPUT_CROPS, CROPS_SUFFIX, error);
    if (!path)
        return FALSE;
    int orientation;
    g_object_get(work->job->task->detector, "orientation", &orientation, NULL);
    work->crops = crops_new(path, orientation_choose(orientation, work->reader->orientation));
    return TRUE;
}

static gboolean start_copy(Work *work, GError **error)
{
    const Task *task = work->job->task;
    const CopyFormat format = containers_choose(work->reader);
    const char *path = start_output(work, OUTPUT_COPY, format.suffix, error);
    work->copy = (Copy){work->reader, format, path, task->quality, task->reading.n_threads};
    return path != NULL;
}

static gboolean start_outputs(Work *work, GError **error)
{
    return (!work->wanted[OUTPUT_COPY] || start_copy(work, error)) &&
           (!work->wanted[OUTPUT_RECORDS] || start_records(work, error)) &&
           (!work->wanted[OUTPUT_CROPS] || start_crops(work, error));
}

static gboolean write_text(Work *work, GError **error)
{
    const Job *job = work->job;
    gboolean written;
    if (work->record_file)
        written =
            (fputs(work->text->str, work->record_file) >= 0 && fflush(work->record_file) == 0) ||
            command_set_write_error(error, work->drafts[OUTPUT_RECORDS]->final_path);
    else
        written = spool_write(job->spool, job->index, job->worker, work->text, error);
    g_string_truncate(work->text, 0);
    return written;
}

static gboolean take_frame(GstPad *pad, GstBuffer *buffer, GstClockTime time, gpointer data,
                           GError **error)
{
    Work *work = data;
    g_autofree FrameFaces *found = faces_meta_read(buffer);
    if (!found) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
                            "a frame was not searched for faces");
        return FALSE;
    }
    const GstClockTime duration = work->reader->duration;
    const gboolean is_timed = GST_CLOCK_TIME_IS_VALID(time) && GST_CLOCK_TIME_IS_VALID(duration);
    progress_add_frame(work->job->progress, work->job->index, found->faces.n_faces,
                       is_timed ? (double)time / duration : 0);

    if (work->crops && !crops_add_frame(work->crops, pad, buffer, found->faces, error))
        return FALSE;
    if (!work->records)
        return TRUE;
    records_add_frame(work->records, time, found, work->text);
    return write_text(work, error);
}

static gboolean build_pipeline(Work *work, GError **error)
{
    const Task *task = work->job->task;
    Chain chain = {work->reader->pipeline, work->reader->video};
    chain_add(&chain, "queue", FRAME_QUEUE);
    chain_add(&chain, "videoconvert", NULL);
    /* For a format that the detector does not take, videoconvert would rather give up depth. */
    const GstVideoInfo info = pad_video_info(work->reader->video);
    if (GST_VIDEO_INFO_IS_YUV(&info) && GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8)
        chain_add(&chain, "capsfilter", "caps=video/x-raw,format={I420_10LE,P010_10LE}");
    /* Crops are cut before anything is drawn. */
    GstElement *detector = properties_clone(task->detector);
    gst_util_set_object_arg(G_OBJECT(detector), "draw", "none");
    if (chain_add_element(&chain, detector))
        reader_watch(work->reader, chain.end, take_frame, work);

    if (work->wanted[OUTPUT_COPY]) {
        chain_add_element(&chain, properties_clone(task->painter));
        copy_build(&work->copy, &chain);
    } else {
        chain_discard(&chain);
    }
    return chain_finish(&chain, error);
}

static gboolean finish_outputs(Work *work, GError **error)
{
    if (work->wanted[OUTPUT_COPY] && !copy_finish(&work->copy, error))
        return FALSE;
    if (work->records) {
        records_finish(work->records, work->text);
        if (!write_text(work, error))
            return FALSE;
    }
    g_clear_pointer(&work->reader, reader_free);
    for (Output i = 0; i < N_OUTPUTS; i++)
        if (work->drafts[i] && !destination_publish(work->job->destination, work->drafts[i], error))
            return FALSE;
    return TRUE;
}

Outcome job_run(const Job *job, GError **error)
{
    g_auto(Work) work = {
        .job = job,
        .text = g_string_new(NULL),
    };
    if (!choose_outputs(&work))
        return check_kept_copy(job, error) ? OUTCOME_SKIPPED : OUTCOME_FAILED;
    work.reader = reader_open(job->input, NULL, &job->task->reading, error);
    const gboolean done = work.reader && start_outputs(&work, error) &&
                          build_pipeline(&work, error) && reader_run(work.reader, error) &&
                          finish_outputs(&work, error);
    return done ? OUTCOME_DONE : OUTCOME_FAILED;
}
