/* qnet inspect: what the engine makes of a model, where its time goes, and what would help. */
#include "bench.h"

#include <stdio.h>
#include <string.h>

#define SECONDS 0.1
/* A smaller share of the time is not worth advice. */
#define LEAST_SHARE 0.02

/* In the kernel's name of a step that quantises its input anew at every run. */
#define MEASURES_INPUT "dynamic"

typedef struct {
    const Workload *workload;
    guint n_steps;
    double *shares; /* of the time, for each step */
    double total_ms;
} Profile;

static const QnetRunnerStep *get_step(const Profile *profile, guint index)
{
    return qnet_runner_get_step(profile->workload->runner, index);
}

static double float_share(const Profile *profile, guint *n_steps)
{
    double share = 0;

    *n_steps = 0;
    for (guint i = 0; i < profile->n_steps; i++) {
        if (!get_step(profile, i)->integer) {
            share += profile->shares[i];
            ++*n_steps;
        }
    }
    return share;
}

static gboolean is_batch(const Workload *workload)
{
    QnetShape shape = {0};

    if (qnet_model_get_n_inputs(workload->model) > 0)
        qnet_runner_get_input(workload->runner, 0, &shape);
    return shape.rank == 4 && shape.dims[0] > 1;
}

/* One remedy serves all layers that lack a scale, and one all layers of a type that lack a kernel.
 */
static gboolean have_same_cause(const QnetRunnerStep *a, const QnetRunnerStep *b)
{
    return a->float_layer && b->float_layer && a->float_for_scale == b->float_for_scale &&
           (a->float_for_scale || g_str_equal(a->float_type, b->float_type));
}

static char *describe_cause(const QnetRunnerStep *step, guint n_layers, double share)
{
    g_autofree char *name = workload_printable(step->float_layer);
    g_autofree char *more =
        n_layers > 1 ? g_strdup_printf(" and %u more", n_layers - 1) : g_strdup("");

    if (step->float_for_scale)
        return g_strdup_printf(
            "the file gives '%s' (%s)%s no scale, which costs %.0f%% of the time "
            "with conversions: quantise all its operators, or give qnet the "
            "float model",
            name, step->float_type, more, 100 * share);
    return g_strdup_printf("%s has no integer kernel here ('%s'%s), which costs %.0f%% of the time "
                           "with conversions: export the model without it, if you can",
                           step->float_type, name, more, 100 * share);
}

/* Marks the steps that have the same cause as `first` as done. */
static void advise_on_cause(const Profile *profile, guint first, gboolean *done,
                            GStrvBuilder *advice)
{
    const QnetRunnerStep *const step = get_step(profile, first);
    g_autoptr(GHashTable) layers = g_hash_table_new(g_str_hash, g_str_equal);
    double share = 0;

    for (guint i = first; i < profile->n_steps; i++) {
        if (have_same_cause(step, get_step(profile, i))) {
            g_hash_table_add(layers, (gpointer)get_step(profile, i)->float_layer);
            share += profile->shares[i];
            done[i] = TRUE;
        }
    }

    g_autofree char *text = describe_cause(step, g_hash_table_size(layers), share);
    if (share >= LEAST_SHARE)
        g_strv_builder_add(advice, text);
}

static void advise_on_layers(const Profile *profile, GStrvBuilder *advice)
{
    g_autofree gboolean *done = g_new0(gboolean, profile->n_steps);

    for (guint i = 0; i < profile->n_steps; i++) {
        if (get_step(profile, i)->float_layer && !done[i])
            advise_on_cause(profile, i, done, advice);
    }
}

static gboolean measures_inputs(const Profile *profile)
{
    for (guint i = 0; i < profile->n_steps; i++) {
        if (strstr(get_step(profile, i)->kernel, MEASURES_INPUT))
            return TRUE;
    }
    return FALSE;
}

static GStrv advise(const Profile *profile)
{
    const QnetModel *const model = profile->workload->model;
    const gboolean can_calibrate =
        qnet_model_takes_picture(model) && qnet_model_lacks_ranges(model);
    g_autoptr(GStrvBuilder) advice = g_strv_builder_new();

    if (profile->workload->is_float) {
        g_strv_builder_add(advice, "leave out --float and QNET_FLOAT, to use the integer kernels");
    } else if (is_batch(profile->workload)) {
        g_strv_builder_add(advice, "a batch runs in float: feed one picture at a time");
    } else if (measures_inputs(profile) && qnet_model_lacks_ranges(model)) {
        /* Other layers are then float only because their neighbours are. */
        g_strv_builder_add(
            advice, can_calibrate ? "with no ranges, layers measure their input at every run and "
                                    "pass floats on: 'qnet calibrate' keeps them in integers"
                                  : "layers measure their input at every run and pass floats on: "
                                    "export the model quantised");
    } else {
        if (can_calibrate)
            g_strv_builder_add(advice, "its ranges are estimated: 'qnet calibrate' measures them, "
                                       "which is more exact and loads faster");
        advise_on_layers(profile, advice);
    }
    return g_strv_builder_end(advice);
}

static void print_table(const Profile *profile)
{
    g_auto(GStrv) advice = advise(profile);
    guint n_float;
    const double share = float_share(profile, &n_float);

    workload_print_summary(profile->workload);
    printf("time    %.3f ms; %u of the %u steps are float, and take %.1f%% of it\n",
           profile->total_ms, n_float, profile->n_steps, 100 * share);
    for (char **line = advice; *line; line++)
        printf("advice  %s\n", *line);

    printf("\n%-30s %-7s %6s  %-20s %13s  %-19s %s\n", "kernel", "kind", "time", "result",
           "multiply-adds", "scales", "layers");
    for (guint i = 0; i < profile->n_steps; i++) {
        const QnetRunnerStep *step = get_step(profile, i);
        g_autofree char *shape = qnet_shape_to_string(&step->shape);
        g_autofree char *layers = workload_printable(step->layers);
        g_autofree char *scales =
            step->max_scale > 0 ? g_strdup_printf("%.3g..%.3g", step->min_scale, step->max_scale)
                                : g_strdup("-");

        printf("%-30s %-7s %5.1f%%  %-20s %13" G_GUINT64_FORMAT "  %-19s %s\n", step->kernel,
               step->integer ? "integer" : "float", 100 * profile->shares[i], shape,
               step->multiply_adds, scales, layers);
    }
}

static void print_json(const Profile *profile)
{
    JsonObject *object = workload_to_json(profile->workload);
    JsonArray *steps = json_array_new(), *lines = json_array_new();
    g_auto(GStrv) advice = advise(profile);
    guint n_float;

    for (guint i = 0; i < profile->n_steps; i++) {
        JsonObject *step = workload_step_to_json(get_step(profile, i));

        json_object_set_double_member(step, "time_share", profile->shares[i]);
        json_array_add_object_element(steps, step);
    }
    for (char **line = advice; *line; line++)
        json_array_add_string_element(lines, *line);
    json_object_set_double_member(object, "float_time_share", float_share(profile, &n_float));
    json_object_set_array_member(object, "advice", lines);
    json_object_set_array_member(object, "steps", steps);
    workload_print_json(object);
}

static Status inspect(const Workload *workload, gboolean as_json)
{
    const guint n_steps = qnet_runner_get_n_steps(workload->runner);
    g_autofree double *shares = g_new0(double, n_steps);
    Profile profile = {workload, n_steps, shares};
    g_autoptr(GError) error = NULL;

    if (!bench_time_steps(workload->runner, 1, SECONDS, shares, &error))
        return command_fail(error);
    for (guint i = 0; i < n_steps; i++)
        profile.total_ms += shares[i];
    for (guint i = 0; profile.total_ms > 0 && i < n_steps; i++)
        shares[i] /= profile.total_ms;
    (as_json ? print_json : print_table)(&profile);
    return STATUS_DONE;
}

Status command_inspect(char **argv)
{
    g_auto(WorkloadOptions) options = {0};
    g_auto(GStrv) operands = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL");
    g_option_context_set_summary(
        context, "Shows the steps that a model runs as, which of them are float, their shares of "
                 "the time, and\nwhat would make it faster. MODEL is a name from 'qnet models', a "
                 "card or a model file.");
    workload_add_options(context, &options);
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (g_strv_length(operands) != 1)
        return command_usage("name one model, such as 'default'");

    g_auto(Workload) workload = {0};
    const Status status = workload_open(&workload, operands[0], &options);
    return status == STATUS_DONE ? inspect(&workload, options.json) : status;
}
