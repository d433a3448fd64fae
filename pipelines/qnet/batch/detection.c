#include "detection.h"

#include "common/command.h"
#include "crops.h"
#include "visitors.h"

#define CROPS_SUFFIX ".faces"

typedef struct {
    Job *job;
    Visitors *visitors; /* for crops and summaries */
    Crops *crops;
    Records *records;
    GString *text;        /* records that are yet to be written */
    const Output *output; /* NULL when they go to standard output */
    FILE *file;
} Work;

static void work_clear(Work *work)
{
    g_clear_pointer(&work->file, fclose);
    g_clear_pointer(&work->visitors, visitors_free);
    g_clear_pointer(&work->crops, crops_free);
    g_clear_pointer(&work->records, records_free);
    g_string_free(work->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

static gboolean start_crops(Work *work, GError **error)
{
    const Output *output = job_start_output(work->job, CROPS_SUFFIX, OUTPUT_FOLDER, error);
    if (output)
        work->crops = crops_new(output->path);
    return output != NULL;
}

static gboolean start_records(Work *work, RecordStyle style, GError **error)
{
    work->records = records_new(style, work->job->input->source);
    if (!work->job->destination)
        return TRUE;
    work->output = job_start_output(work->job, records_get_suffix(style), OUTPUT_FILE, error);
    if (!work->output)
        return FALSE;
    records_append_header(style, work->text);
    work->file = fopen(work->output->path, "we");
    return work->file || command_set_write_error(error, work->output->final_path);
}

static gboolean write_text(Work *work, GError **error)
{
    const gboolean written =
        work->file ? (fputs(work->text->str, work->file) >= 0 && fflush(work->file) == 0) ||
                         command_set_write_error(error, work->output->final_path)
                   : work->job->observer.print(work->job, work->text, error);
    g_string_truncate(work->text, 0);
    return written;
}

static gboolean take_visit(const QnetVisit *visit, gpointer data, GError **error)
{
    Work *work = data;
    if (work->records)
        records_add_visit(work->records, visit);
    return !work->crops || crops_add_visit(work->crops, visit, error);
}

static gboolean take_frame(Frame **frame, const FrameFaces *found, gpointer data, GError **error)
{
    Work *work = data;
    if (work->visitors && !visitors_add_frame(work->visitors, *frame, found, error))
        return FALSE;
    if (!work->records)
        return TRUE;
    records_add_frame(work->records, (*frame)->time, found, work->text);
    return write_text(work, error);
}

gboolean detection_run(Job *job, GError **error)
{
    const Detection *detection = job->task->data;
    const gboolean crops = detection->crops && !job_keeps(job, CROPS_SUFFIX);
    const gboolean records = !job_keeps(job, records_get_suffix(detection->style));
    const gboolean copy = job->task->painter && !job_keeps_copy(job);
    if (!crops && !records && !copy)
        return TRUE;

    g_auto(Work) work = {job, .text = g_string_new(NULL)};
    if (crops || detection->style.summary)
        work.visitors = visitors_new(detection->threshold, take_visit, &work);
    if (!job_open(job, error) || (crops && !start_crops(&work, error)) ||
        (records && !start_records(&work, detection->style, error)) ||
        !(copy ? job_paint_copy(job, take_frame, &work, error)
               : job_read(job, TRUE, take_frame, &work, error)) ||
        (work.visitors && !visitors_finish(work.visitors, error)))
        return FALSE;
    if (records)
        records_finish(work.records, work.text);
    return !records || write_text(&work, error);
}
