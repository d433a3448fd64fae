/* qnet inspect: what the engine makes of a model. */
#include "workload.h"

#include <stdio.h>

static void print_steps(const QnetRunner *runner)
{
    printf("\n%-30s %-20s %13s  %-19s %s\n", "kernel", "result", "multiply-adds", "scales",
           "layers");
    for (guint i = 0; i < qnet_runner_get_n_steps(runner); i++) {
        const QnetRunnerStep *step = qnet_runner_get_step(runner, i);
        g_autofree char *shape = qnet_shape_to_string(&step->shape);
        g_autofree char *layers = workload_printable(step->layers);
        g_autofree char *scales =
            step->max_scale > 0 ? g_strdup_printf("%.3g..%.3g", step->min_scale, step->max_scale)
                                : g_strdup("float");

        printf("%-30s %-20s %13" G_GUINT64_FORMAT "  %-19s %s\n", step->kernel, shape,
               step->multiply_adds, scales, layers);
    }
}

static void print_json(const Workload *workload)
{
    JsonObject *object = workload_to_json(workload);
    JsonArray *steps = json_array_new();

    for (guint i = 0; i < qnet_runner_get_n_steps(workload->runner); i++)
        json_array_add_object_element(
            steps, workload_step_to_json(qnet_runner_get_step(workload->runner, i)));
    json_object_set_array_member(object, "steps", steps);
    workload_print_json(object);
}

Status command_inspect(char **argv)
{
    g_auto(WorkloadOptions) options = {0};
    g_auto(GStrv) operands = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL");
    g_option_context_set_summary(
        context, "Shows a model's layers, shapes, scales and multiply-adds, and the kernel that "
                 "each layer gets.\nMODEL is a name from 'qnet models', a card or a model file.");
    workload_add_options(context, &options);
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (g_strv_length(operands) != 1)
        return command_usage("name one model, such as 'default'");

    g_auto(Workload) workload = {0};
    const Status status = workload_open(&workload, operands[0], &options);
    if (status != STATUS_DONE)
        return status;

    if (options.json) {
        print_json(&workload);
    } else {
        workload_print_summary(&workload);
        print_steps(workload.runner);
    }
    return STATUS_DONE;
}
