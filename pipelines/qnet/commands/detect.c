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

static gboolean draws_mesh(GstElement *painter)
{
    const GParamSpec *draw = g_object_class_find_property(G_OBJECT_GET_CLASS(painter), "draw");
    guint flags;
    g_object_get(painter, "draw", &flags, NULL);
    return (flags &
            g_flags_get_value_by_nick(G_PARAM_SPEC_FLAGS(draw)->flags_class, "mesh")->value) != 0;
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
         "One row for each visit instead of each frame"},
        {"annotate", 0, 0, G_OPTION_ARG_NONE, &annotate, "Also write a copy with the faces marked"},
        {"crops", 0, 0, G_OPTION_ARG_NONE, &detection.crops,
         "Also write each visit's best shot, aligned"},
        {NULL},
    };
    const BatchUsage usage = {
        "INPUT...",
        "Finds the faces in files, folders and URIs. Writes to standard output, or with -o to\n"
        "DIR/NAME.jsonl for each input.",
        entries,
        (const char *[]){"updates", "events", NULL},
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
        if (draws_mesh(task->painter))
            g_object_set(task->detector, "mesh", TRUE, NULL);
    }
    g_autoptr(QnetModel) model = properties_load_model(task->detector, &error);
    if (!model)
        return command_fail(error);
    double threshold;
    g_object_get(task->detector, "threshold", &threshold, NULL);
    detection.threshold = threshold < 0 ? qnet_model_get_threshold(model) : (float)threshold;
    return batch_run(&batch);
}
