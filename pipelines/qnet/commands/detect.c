/* qnet detect: the faces in pictures and clips, as data. */
#include "batch/batch.h"
#include "batch/detection.h"
#include "common/properties.h"

static const char *find_misuse(const Batch *batch, gboolean annotate, const char *format)
{
    const Task *task = &batch->task;
    const Detection *detection = task->data;
    gboolean track;
    g_object_get(task->detector, "track", &track, NULL);
    if (format && !g_str_equal(format, "jsonl") && !g_str_equal(format, "csv"))
        return "--format is jsonl or csv";
    if (!batch->folder && (annotate || detection->crops))
        return "--annotate and --crops need -o";
    if (!track && (detection->style.summary || detection->crops))
        return "--summary and --crops need tracking";
    return NULL;
}

Status command_detect(char **argv)
{
    g_autoptr(GError) error = NULL;
    Detection detection = {0};
    g_auto(Batch) batch = {.task = {detection_run, &detection}};
    Task *task = &batch.task;
    task->detector = properties_element_new("qnetdetect", "overload=wait", &error);
    if (!task->detector)
        return command_fail(error);

    g_autofree char *format = NULL;
    gboolean annotate = FALSE;
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "JSON Lines or a table [jsonl]",
         "jsonl|csv"},
        {"summary", 0, 0, G_OPTION_ARG_NONE, &detection.style.summary,
         "One row for each track instead of each frame"},
        {"annotate", 0, 0, G_OPTION_ARG_NONE, &annotate, "Also write a copy with the faces marked"},
        {"crops", 0, 0, G_OPTION_ARG_NONE, &detection.crops,
         "Also write each track's best face as an aligned picture"},
        {NULL},
    };
    const BatchUsage usage = {
        "INPUT...",
        "Finds the faces in files, folders and URIs. Writes to standard output, or with -o to\n"
        "DIR/NAME.jsonl for each input.",
        entries,
        (const char *[]){"updates", NULL},
    };
    if (!batch_parse(&batch, &usage, argv))
        return STATUS_USAGE;
    const char *misuse = find_misuse(&batch, annotate, format);
    if (misuse)
        return command_usage("%s", misuse);
    detection.style.csv = g_strcmp0(format, "csv") == 0;
    g_autoptr(GString) header = g_string_new(NULL);
    records_append_header(detection.style, header);
    batch.header = header->str;

    if (annotate) {
        task->painter = properties_element_new("qnetoverlay", NULL, &error);
        if (!task->painter)
            return command_fail(error);
        properties_copy(task->detector, task->painter);
    }
    g_autoptr(QnetModel) model = properties_load_model(task->detector, &error);
    return model ? batch_run(&batch) : command_fail(error);
}
