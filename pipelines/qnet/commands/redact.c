/* qnet redact: copies of pictures and clips with the faces hidden. */
#include "batch/batch.h"
#include "common/properties.h"

#define DETECTOR_SETTINGS "refiner=none overload=wait"
#define REDACTOR_SETTINGS "hold=1000 look-ahead=1000"

static gboolean would_drop_frames(const Task *task)
{
    int interval;
    gboolean allow_predicted;
    g_object_get(task->detector, "interval", &interval, NULL);
    g_object_get(task->painter, "allow-predicted", &allow_predicted, NULL);
    return interval > 1 && !allow_predicted;
}

static gboolean redact(Job *job, GError **error)
{
    gboolean done;
    return job_prove_copy(job, NULL, &done, error) &&
           (done || job_paint_copy(job, NULL, NULL, error));
}

Status command_redact(char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Batch) batch = {.task = {redact, .hides = TRUE}};
    Task *task = &batch.task;
    task->detector = properties_element_new("qnetdetect", DETECTOR_SETTINGS, &error);
    if (task->detector)
        task->painter = properties_element_new("qnetredact", REDACTOR_SETTINGS, &error);
    if (!task->painter)
        return command_fail(error);

    const BatchUsage usage = {
        "INPUT... -o DIR",
        "Writes a copy of each picture or clip with the faces hidden. No detector finds every\n"
        "face: look at a copy before you publish it.",
        .skip = (const char *[]){"confirm", "draw", "color", "line-width", "updates", NULL},
    };
    if (!batch_parse(&batch, &usage, argv))
        return STATUS_USAGE;
    if (!batch.folder)
        return command_usage("name the folder for the copies with -o");
    if (would_drop_frames(task))
        return command_usage("--interval leaves frames unsearched; "
                             "add --allow-predicted=true to accept that");

    g_autoptr(QnetModel) model = properties_load_model(task->detector, &error);
    if (!model)
        return command_fail(error);
    return batch_run(&batch);
}
