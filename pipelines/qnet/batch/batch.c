#include "batch.h"

#include "common/properties.h"
#include "names.h"
#include "workers.h"

#define QUALITY_UNSET G_MININT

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
    if (batch->task.quality != QUALITY_UNSET &&
        (batch->task.quality < 1 || batch->task.quality > 100))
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
    task->quality = QUALITY_UNSET;
    task->reading.timeout = READER_DEFAULT_TIMEOUT;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &batch->folder, "Write into this folder", "DIR"},
        {"force", 'f', 0, G_OPTION_ARG_NONE, &batch->force, "Replace outputs that exist"},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &batch->resume,
         "Keep finished outputs, and make the rest; redact keeps only a copy that its proof "
         "matches"},
        {"quality", 0, 0, G_OPTION_ARG_INT, &task->quality,
         "Quality of copies, from 1 to 100 [what gives about the input's size]", "NUMBER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &batch->n_jobs,
         "Inputs to work on at once; 0 is as many as the cores and memory allow [0]", "NUMBER"},
        {"shard", 0, 0, G_OPTION_ARG_STRING, &batch->shard,
         "Do only the Ith of N shares of the inputs, counting from 1", "I/N"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &task->reading.timeout,
         "Give up on an input that stalls for this long [" G_STRINGIFY(READER_DEFAULT_TIMEOUT) "]",
         "SECONDS"},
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
    task->quality = MAX(task->quality, 0);
    return !misuse;
}

/* Running */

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
    if (!destination && batch->header)
        fputs(batch->header, stdout);
    return workers_run(batch, inputs, destination);
}
