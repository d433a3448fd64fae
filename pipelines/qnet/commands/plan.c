/* qnet plan: what to hide in each input, as a file to check, edit and export. */
#include "common/properties.h"
#include "hiding.h"
#include "plan/apply.h"
#include "plan/export.h"
#include "plan/lookup.h"
#include "plan/make.h"

enum {
    EXPORT_MOT,
    EXPORT_CVAT,
    EXPORT_MATTE,
    N_EXPORTS
};

static const struct {
    const char *name, *suffix;
    void (*write)(const Plan *plan, FILE *out);
} exports[N_EXPORTS] = {
    [EXPORT_MOT] = {"mot", ".mot.txt", plan_export_mot},
    [EXPORT_CVAT] = {"cvat", ".cvat.xml", plan_export_cvat},
    [EXPORT_MATTE] = {"matte", ".matte.mp4"},
};

typedef struct {
    char *plans;
    GStrv export_lists;
    gboolean wanted[N_EXPORTS];
    const char *folder;
    QnetModel *model;
    char *settings;
} Options;

static void options_clear(Options *options)
{
    g_free(options->plans);
    g_strfreev(options->export_lists);
    g_clear_pointer(&options->model, qnet_model_unref);
    g_free(options->settings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* A job's outputs. They are all started before the search, so that a name that is taken fails at
 * once. Each is NULL if it is not wanted, or is kept. */
typedef struct {
    const Output *plan, *texts[EXPORT_MATTE];
    Copy *matte;
} Outputs;

static gboolean write_text(const Output *output, void (*write)(const Plan *, FILE *),
                           const Plan *plan, GError **error)
{
    FILE *const out = fopen(output->path, "we");

    if (!out)
        return command_set_write_error(error, "the output");
    write(plan, out);

    const gboolean has_failed = ferror(out);
    return (fclose(out) == 0 && !has_failed) || command_set_write_error(error, "the output");
}

static void write_json(const Plan *plan, FILE *out)
{
    g_autoptr(GString) json = plan_to_json(plan);

    fputs(json->str, out);
}

static gboolean start_exports(Job *job, Outputs *outputs, GError **error)
{
    const Options *const options = job->task->data;

    for (int i = 0; i < N_EXPORTS; i++) {
        if (!options->wanted[i] || job_keeps(job, exports[i].suffix))
            continue;
        if (i == EXPORT_MATTE)
            outputs->matte = job_start_matte(job, exports[i].suffix, error);
        else
            outputs->texts[i] = job_start_output(job, exports[i].suffix, OUTPUT_FILE, error);
        if (i == EXPORT_MATTE ? !outputs->matte : !outputs->texts[i])
            return FALSE;
    }
    return TRUE;
}

static gboolean write_exports(Job *job, Plan *plan, const Outputs *outputs, GError **error)
{
    for (int i = 0; i < EXPORT_MATTE; i++) {
        const gboolean is_measured = plan->width && plan->height && plan->n_frames;

        if (outputs->texts[i] && !((is_measured || plan_measure(job, plan, error)) &&
                                   write_text(outputs->texts[i], exports[i].write, plan, error)))
            return FALSE;
    }
    return !outputs->matte || plan_write_matte(job, plan, outputs->matte, error);
}

static gboolean export_only(Job *job, GError **error)
{
    const Options *const options = job->task->data;
    g_autoptr(Plan) plan = plan_look_up(options->plans, job, error);
    Outputs outputs = {0};

    return plan && start_exports(job, &outputs, error) && write_exports(job, plan, &outputs, error);
}

static gboolean resume(Job *job, const char *path, GError **error)
{
    const Options *const options = job->task->data;
    g_autoptr(Plan) plan = plan_look_up(path, job, error);
    Outputs outputs = {0};

    if (plan && g_strcmp0(plan->settings, options->settings) != 0) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "%s was made with other settings; --force replaces it", path);
        return FALSE;
    }
    return plan && start_exports(job, &outputs, error) && write_exports(job, plan, &outputs, error);
}

/* A text editor sets no "edited", but a search neither spares a track nor makes one unseen. */
static gboolean is_edited(const PlanTrack *track)
{
    return track->edited || !track->hide || track->seen->len == 0;
}

/* A search can be run again, but a person's corrections would be lost. */
static gboolean check_unedited(Job *job, const char *path, GError **error)
{
    g_autoptr(Plan) plan = plan_load(path, NULL);

    for (guint i = 0; plan && i < plan->tracks->len; i++) {
        if (is_edited(plan->tracks->pdata[i])) {
            g_set_error(
                error, QNET_ERROR, QNET_ERROR_INVALID,
                "%s exists and has been edited; export it with --plan, or delete it to start again",
                path);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean search(Job *job, GError **error)
{
    const Options *const options = job->task->data;
    g_autofree char *name = g_strconcat(job->input->name, PLAN_SUFFIX, NULL);
    g_autofree char *path = g_build_filename(options->folder, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *const digest = job_get_digest(job, error);
    Outputs outputs = {0};

    if (!digest)
        return FALSE;
    if (job_keeps(job, PLAN_SUFFIX))
        return resume(job, path, error);
    if (!check_unedited(job, path, error) ||
        !(outputs.plan = job_start_output(job, PLAN_SUFFIX, OUTPUT_FILE, error)) ||
        !start_exports(job, &outputs, error))
        return FALSE;

    job->n_passes = outputs.matte ? 2 : 1;
    g_autoptr(Plan) plan = plan_make(job, error);
    if (!plan)
        return FALSE;
    plan_set_source_path(plan, folder, job->input->path);
    plan->sha256 = g_strdup(digest);
    plan->model = g_strdup(qnet_model_get_name(options->model));
    plan->settings = g_strdup(options->settings);
    return write_text(outputs.plan, write_json, plan, error) &&
           write_exports(job, plan, &outputs, error);
}

static Status parse_exports(Options *options)
{
    if (!options->export_lists)
        return options->plans ? command_usage("--plan needs --export") : STATUS_DONE;

    g_autofree char *list = g_strjoinv(",", options->export_lists);
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    if (!names[0])
        return command_usage("--export takes mot, cvat or matte");
    for (char **name = names; *name; name++) {
        int i = 0;

        while (i < N_EXPORTS && g_ascii_strcasecmp(g_strstrip(*name), exports[i].name) != 0)
            i++;
        if (i == N_EXPORTS)
            return command_usage("--export takes mot, cvat or matte, not '%s'", *name);
        options->wanted[i] = TRUE;
    }
    return STATUS_DONE;
}

/* The search's options that were given, and the times that shape the tracks. */
static char *describe_settings(const Task *task)
{
    GString *const text = g_string_new(NULL);
    guint n_specs, hold, look_ahead;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(task->detector), &n_specs);

    for (guint i = 0; i < n_specs; i++) {
        const char *const name = specs[i]->name;
        g_auto(GValue) value = G_VALUE_INIT;

        if (!properties_was_given(task->detector, name) || g_str_equal(name, "n-threads"))
            continue;
        g_object_get_property(G_OBJECT(task->detector), name, &value);

        g_autofree char *setting = gst_value_serialize(&value);
        g_string_append_printf(text, "%s=%s ", name, setting);
    }
    g_object_get(task->painter, "hold", &hold, "look-ahead", &look_ahead, NULL);
    g_string_append_printf(text, "hold=%u look-ahead=%u", hold, look_ahead);
    return g_string_free(text, FALSE);
}

Status command_plan(char **argv)
{
    g_auto(Options) options = {0};
    const GOptionEntry entries[] = {
        {"export", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.export_lists,
         "Also write any of mot, cvat and matte", "FORMAT,..."},
        {"plan", 0, 0, G_OPTION_ARG_FILENAME, &options.plans,
         "Only export this plan, or folder of plans; run no model", "PLANS"},
        {NULL},
    };
    const BatchUsage usage = {
        "INPUT... -o PLANS",
        "Finds the faces in each picture or clip, and writes a plan of what to hide. Check it\n"
        "with 'qnet review', and apply it there or with 'qnet redact --plan'.",
        entries,
    };
    g_auto(Batch) batch = {.task.data = &options};
    Status status = hiding_parse(&batch, usage, argv, &options.plans, &options.model);

    if (status == STATUS_DONE)
        status = parse_exports(&options);
    if (status != STATUS_DONE)
        return status;
    options.folder = batch.folder;
    options.settings = options.plans ? NULL : describe_settings(&batch.task);
    batch.task.run = options.plans ? export_only : search;
    return batch_run(&batch);
}
