/* qnet redact: copies of pictures and clips with the faces hidden. */
#include "hiding.h"
#include "plan/apply.h"
#include "plan/lookup.h"
#include "plan/make.h"

typedef struct {
    char *plans;
    GStrv keep, only;
    GArray *ids; /* int: those that one of the two lists */
} Options;

static void options_clear(Options *options)
{
    g_free(options->plans);
    g_strfreev(options->keep);
    g_strfreev(options->only);
    g_array_unref(options->ids);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static gboolean search_and_copy(Job *job, GError **error)
{
    gboolean done = FALSE;

    if (!job_prove_copy(job, NULL, &done, error))
        return FALSE;
    if (done)
        return TRUE;
    if (!job_open(job, error))
        return FALSE;
    if (!job->reader->can_seek)
        return job_paint_copy(job, NULL, NULL, error);

    job->n_passes = 2;
    Copy *const copy = job_start_copy(job, error);
    g_autoptr(Plan) plan = copy ? plan_make(job, error) : NULL;
    return plan && plan_write_copy(job, plan, copy, error);
}

static gboolean choose_tracks(Plan *plan, const Options *options, GError **error)
{
    for (guint i = 0; options->only && i < plan->tracks->len; i++)
        ((PlanTrack *)plan->tracks->pdata[i])->hide = FALSE;
    for (guint i = 0; i < options->ids->len; i++) {
        const int id = g_array_index(options->ids, int, i);
        PlanTrack *const track = plan_find_track(plan, id);

        if (!track) {
            g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                        "the plan has no track with the id %d", id);
            return FALSE;
        }
        track->hide = options->only != NULL;
    }
    return TRUE;
}

static gboolean copy_by_plan(Job *job, GError **error)
{
    const Options *const options = job->task->data;
    g_autoptr(Plan) plan = plan_look_up(options->plans, job, error);

    return plan && choose_tracks(plan, options, error) && plan_apply(job, plan, error);
}

static gboolean parse_ids(GStrv lists, GArray *ids)
{
    g_autofree char *list = g_strjoinv(",", lists);
    g_auto(GStrv) words = g_strsplit(list, ",", -1);

    for (char **word = words; *word; word++) {
        guint64 id;

        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, G_MAXINT, &id, NULL))
            return FALSE;
        g_array_append_vals(ids, &(int){(int)id}, 1);
    }
    return ids->len > 0;
}

static Status parse_choice(Options *options, GStrv operands)
{
    const char *const option = options->keep ? "--keep" : "--only";

    if (!options->keep && !options->only)
        return STATUS_DONE;
    if (options->keep && options->only)
        return command_usage("--keep and --only exclude each other");
    if (!options->plans)
        return command_usage("%s needs --plan, which gives the ids; make one with 'qnet plan'",
                             option);
    if (operands[1] || g_file_test(operands[0], G_FILE_TEST_IS_DIR))
        return command_usage("%s needs exactly one input, as ids start again in each plan", option);
    if (!parse_ids(options->keep ? options->keep : options->only, options->ids))
        return command_usage("%s takes the ids of tracks, such as 3 or 3,7", option);
    return STATUS_DONE;
}

Status command_redact(char **argv)
{
    g_auto(Options) options = {.ids = g_array_new(FALSE, FALSE, sizeof(int))};
    const GOptionEntry entries[] = {
        {"plan", 0, 0, G_OPTION_ARG_FILENAME, &options.plans,
         "Hide what this plan, or folder of plans, says; run no model", "PLANS"},
        {"keep", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.keep, "Spare these tracks of the plan",
         "ID,..."},
        {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.only,
         "Hide only these tracks of the plan", "ID,..."},
        {NULL},
    };
    const BatchUsage usage = {
        "INPUT... -o DIR",
        "Writes a copy of each picture or clip with the faces hidden. No detector finds every\n"
        "face: to check and correct a copy, use 'qnet plan' and 'qnet review'.",
        entries,
    };
    g_autoptr(QnetModel) model = NULL;
    g_auto(Batch) batch = {.task.data = &options};
    Status status = hiding_parse(&batch, usage, argv, &options.plans, &model);

    if (status == STATUS_DONE)
        status = parse_choice(&options, batch.operands);
    batch.task.run = options.plans ? copy_by_plan : search_and_copy;
    return status == STATUS_DONE ? batch_run(&batch) : status;
}
