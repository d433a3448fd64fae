/* qnet run: any network, from .npy files or a picture to .npy files. */
#include "batch/inputs.h"
#include "feeding.h"
#include "media/frames.h"
#include "npy.h"
#include "shape.h"
#include "workload.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    QnetModel *model;
    int inference_size, n_threads;
    QnetRunner *runner;
} Run;

static gboolean take_frame(const QnetFrame *frame, gpointer data, GError **error)
{
    Run *run = data;
    run->runner =
        qnet_runner_new_for_frame(run->model, frame, run->inference_size, run->n_threads, error);
    return FALSE;
}

static gboolean feed_picture(Run *run, const char *source, GError **error)
{
    g_autoptr(Input) input = input_new(source);
    return frames_read(input, 1, take_frame, run, error);
}

/* People leave the batch dimension out, or add one that the file does not have. */
static QnetShape match_rank(QnetShape shape, int rank)
{
    for (; shape.rank < rank; shape.rank++) {
        memmove(shape.dims + 1, shape.dims, shape.rank * sizeof(int));
        shape.dims[0] = 1;
    }
    while (rank > 0 && shape.rank > rank && shape.dims[0] == 1)
        memmove(shape.dims, shape.dims + 1, --shape.rank * sizeof(int));
    return shape;
}

/* An array of the very type that a quantised input has holds levels, as in the model's own
 * runtime. Any other holds real values. */
static void copy_input(const Run *run, guint index, const NpyArray *array)
{
    float *values = qnet_runner_get_input(run->runner, index, NULL);
    const gsize count = shape_count_elements(&array->shape);
    QnetLevels levels;

    if (!qnet_model_get_input_levels(run->model, index, &levels) || array->item_size != 1 ||
        array->kind != (levels.is_signed ? 'i' : 'u'))
        levels = (QnetLevels){.step = 1};
    for (gsize i = 0; i < count; i++)
        values[i] = (float)((array->values[i] - levels.zero) * levels.step);
}

static gboolean feed_tensors(Run *run, char **paths, GError **error)
{
    const guint n_inputs = qnet_model_get_n_inputs(run->model);
    g_autofree QnetShape *shapes = g_new(QnetShape, n_inputs);
    g_autoptr(GArray) arrays = g_array_new(FALSE, TRUE, sizeof(NpyArray));

    g_array_set_clear_func(arrays, (GDestroyNotify)npy_clear);
    g_array_set_size(arrays, n_inputs);
    for (guint i = 0; i < n_inputs; i++) {
        NpyArray *array = &g_array_index(arrays, NpyArray, i);
        if (!npy_read(paths[i], array, error))
            return FALSE;
        shapes[i] = match_rank(array->shape, qnet_model_get_input_shape(run->model, i)->rank);
    }

    run->runner = qnet_runner_new(run->model, shapes, run->n_threads, error);
    for (guint i = 0; run->runner && i < n_inputs; i++)
        copy_input(run, i, &g_array_index(arrays, NpyArray, i));
    return run->runner != NULL;
}

/* An output's name may hold slashes, and two names may differ in nothing else. */
static const char *choose_file_name(const char *output, GHashTable *taken)
{
    g_autofree char *stem = g_strdelimit(workload_printable(output), "/\\", '_');
    char *name = g_strconcat(stem, ".npy", NULL);

    for (int n = 2; g_hash_table_contains(taken, name); n++) {
        g_free(name);
        name = g_strdup_printf("%s-%d.npy", stem, n);
    }
    g_hash_table_add(taken, name);
    return name;
}

static gboolean is_an_input(const char *path, char **inputs)
{
    g_autofree char *identity = inputs_identify(path);
    for (; identity[0] && *inputs; inputs++) {
        g_autofree char *other = inputs_identify(*inputs);
        if (g_str_equal(identity, other))
            return TRUE;
    }
    return FALSE;
}

/* One for each of the model's outputs. */
static GPtrArray *choose_paths(const QnetModel *model, char **inputs, const char *folder,
                               GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < qnet_model_get_n_outputs(model); i++) {
        const char *name = choose_file_name(qnet_model_get_output_name(model, i), taken);
        char *path = g_build_filename(folder, name, NULL);

        g_ptr_array_add(paths, path);
        if (is_an_input(path, inputs)) {
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS,
                        "%s is an input and is never overwritten; choose another folder", path);
            return NULL;
        }
    }
    return g_steal_pointer(&paths);
}

static gboolean write_outputs(const Run *run, char **inputs, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return command_set_write_error(error, folder);
    g_autoptr(GPtrArray) paths = choose_paths(run->model, inputs, folder, error);
    if (!paths)
        return FALSE;

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        QnetShape shape;
        const float *values = qnet_runner_get_output(run->runner, i, &shape);

        if (!npy_write(path, &shape, values, error))
            return FALSE;
        g_autofree char *shape_text = qnet_shape_to_string(&shape);
        printf("%s %s\n", path, shape_text);
    }
    return TRUE;
}

static Status run_model(Run *run, char **inputs, const char *folder)
{
    const guint n_inputs = qnet_model_get_n_inputs(run->model);
    if (g_strv_length(inputs) != n_inputs)
        return command_usage("give one file for each of the model's inputs, of which it has %u",
                             n_inputs);

    g_autofree char *lower_case = g_ascii_strdown(inputs[0], -1);
    const gboolean is_picture =
        qnet_model_takes_picture(run->model) && !g_str_has_suffix(lower_case, ".npy");
    if (is_picture && qnet_model_input_is_assumed(run->model))
        return command_usage("%s does not say how it is fed a picture. Give its card, or --mean, "
                             "--scale and --channels:\n"
                             "--scale 1 for 0 to 255, --scale 1/255 for 0 to 1, --mean 127.5 "
                             "--scale 1/127.5 for -1 to 1",
                             qnet_model_get_name(run->model));

    g_autoptr(GError) error = NULL;
    const gboolean done =
        (is_picture ? feed_picture(run, inputs[0], &error) : feed_tensors(run, inputs, &error)) &&
        qnet_runner_run(run->runner, &error) && write_outputs(run, inputs, folder, &error);

    g_clear_pointer(&run->runner, qnet_runner_free);
    return done ? STATUS_DONE : command_fail(error);
}

Status command_run(char **argv)
{
    Run run = {.inference_size = -1};
    g_autofree char *folder = NULL;
    g_auto(Feeding) feeding = {0};
    gboolean use_float = FALSE;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "The folder to write to", "DIR"},
        {"inference-size", 0, 0, G_OPTION_ARG_INT, &run.inference_size,
         "The picture's longest side; -1 is the card's and 0 the picture's own", "N"},
        {"n-threads", 0, 0, G_OPTION_ARG_INT, &run.n_threads, "0 is automatic", "N"},
        {"float", 0, 0, G_OPTION_ARG_NONE, &use_float,
         "Use the slow float interpreter, not the integer kernels"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL INPUT... -o DIR");
    g_option_context_set_summary(
        context, "Runs any network on a picture, or on one .npy file for each of its inputs.\n"
                 "Writes DIR/<output name>.npy, as float32, with '_' for each '/' in the name.");
    g_option_context_add_main_entries(context, entries, NULL);
    feeding_add_options(context, &feeding);

    g_auto(GStrv) operands = NULL;
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (g_strv_length(operands) < 2 || !folder)
        return command_usage("name a model, its inputs and, with -o, a folder");
    if (run.n_threads < 0 || run.inference_size < -1)
        return command_usage("--n-threads must be at least 0, and --inference-size at least -1");

    g_autoptr(QnetModel) model = NULL;
    const Status status = feeding_load_model(
        &feeding, operands[0], use_float ? QNET_LOAD_FLOAT : QNET_LOAD_DEFAULT, &model);
    run.model = model;
    return status == STATUS_DONE ? run_model(&run, operands + 1, folder) : status;
}
