#include "workload.h"

#include "shape.h"
#include "sizes.h"

#include <stdio.h>

/* The frame that a camera is most likely to give. */
#define USUAL_WIDTH 1920
#define USUAL_HEIGHT 1080

/* A search for a size takes far less, unless the model is absurd. */
#define SEARCH_SECONDS 5

void workload_add_options(GOptionContext *context, WorkloadOptions *options)
{
    const GOptionEntry entries[] = {
        {"size", 0, 0, G_OPTION_ARG_STRING, &options->size,
         "The picture that the network sees (default: what a 1080p frame gives)", "WxH"},
        {"shape", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options->shapes,
         "Feed a tensor of this shape instead; once for each input", "AxBx..."},
        {"n-threads", 0, 0, G_OPTION_ARG_INT, &options->n_threads, "0 is automatic", "N"},
        {"float", 0, 0, G_OPTION_ARG_NONE, &options->use_float,
         "Use the slow float interpreter, not the integer kernels"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print one JSON object"},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

void workload_options_clear(WorkloadOptions *options)
{
    g_free(options->size);
    g_strfreev(options->shapes);
}

static gboolean parse_shape(const char *text, int most, QnetShape *shape)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "xX", -1);
    for (shape->rank = 0; parts[shape->rank]; shape->rank++) {
        guint64 size;
        if (shape->rank == QNET_MAX_RANK ||
            !g_ascii_string_to_unsigned(parts[shape->rank], 10, 1, most, &size, NULL))
            return FALSE;
        shape->dims[shape->rank] = (int)size;
    }
    return shape->rank > 0;
}

static gboolean feed_picture(Workload *workload, Size size, int inference_size, int n_threads,
                             GError **error)
{
    const gsize length = (gsize)size.width * size.height;
    g_autofree guint8 *pixels = g_malloc(length);
    for (gsize i = 0; i < length; i++)
        pixels[i] = (guint8)(i * 7 / 5);

    const QnetFrame frame = {QNET_FORMAT_GRAY8, size.width, size.height, {pixels}, {size.width}};
    workload->runner =
        qnet_runner_new_for_frame(workload->model, &frame, inference_size, n_threads, error);
    return workload->runner != NULL;
}

/* NULL for `shapes` is the declared ones. */
static gboolean feed_tensors(Workload *workload, const QnetShape *shapes, int n_threads,
                             GError **error)
{
    workload->runner = qnet_runner_new(workload->model, shapes, n_threads, error);

    /* Zeros and ones are also valid as token ids. */
    for (guint i = 0; workload->runner && i < qnet_model_get_n_inputs(workload->model); i++) {
        QnetShape shape;
        float *values = qnet_runner_get_input(workload->runner, i, &shape);
        for (gsize j = shape_count_elements(&shape); j-- > 0;)
            values[j] = (float)(j % 2);
    }
    return workload->runner != NULL;
}

static Status feed_size(Workload *workload, const WorkloadOptions *options)
{
    g_autoptr(GError) error = NULL;
    QnetShape size;

    if (options->shapes || !qnet_model_takes_picture(workload->model))
        return command_usage("--size is for a model that is fed a picture; use --shape alone");
    if (!parse_shape(options->size, QNET_MAX_FRAME_SIDE, &size) || size.rank != 2)
        return command_usage("--size must be like 640x384, up to %d a side", QNET_MAX_FRAME_SIDE);
    return feed_picture(workload, (Size){size.dims[0], size.dims[1]}, 0, options->n_threads, &error)
               ? STATUS_DONE
               : command_fail(error);
}

static Status feed_shapes(Workload *workload, const WorkloadOptions *options)
{
    const guint n_inputs = qnet_model_get_n_inputs(workload->model);
    if (g_strv_length(options->shapes) != n_inputs)
        return command_usage("the model has %u inputs; give --shape once for each", n_inputs);

    g_autofree QnetShape *shapes = g_new0(QnetShape, n_inputs);
    for (guint i = 0; i < n_inputs; i++)
        if (!parse_shape(options->shapes[i], G_MAXINT, &shapes[i]))
            return command_usage("--shape must be like 1x3x224x224");

    g_autoptr(GError) error = NULL;
    return feed_tensors(workload, shapes, options->n_threads, &error) ? STATUS_DONE
                                                                      : command_fail(error);
}

static gboolean leaves_size_free(const QnetModel *model)
{
    for (guint i = 0; i < qnet_model_get_n_inputs(model); i++) {
        const QnetShape *const shape = qnet_model_get_input_shape(model, i);

        for (int axis = 1; axis < shape->rank; axis++) {
            if (shape->dims[axis] < 0)
                return TRUE;
        }
    }
    return FALSE;
}

/* Each input's last two free axes get the size, and any others 1. */
static gboolean try_tensors(Workload *workload, Size size, int n_threads)
{
    const guint n_inputs = qnet_model_get_n_inputs(workload->model);
    g_autofree QnetShape *shapes = g_new(QnetShape, n_inputs);

    for (guint i = 0; i < n_inputs; i++) {
        const int sides[QNET_MAX_RANK] = {size.width, size.height, 1, 1, 1, 1};

        shapes[i] = *qnet_model_get_input_shape(workload->model, i);
        for (int axis = shapes[i].rank, n_free = 0; axis-- > 0;) {
            if (shapes[i].dims[axis] < 0)
                shapes[i].dims[axis] = axis ? sides[n_free++] : 1;
        }
    }
    return feed_tensors(workload, shapes, n_threads, NULL);
}

static gboolean try_picture(Workload *workload, Size size, int n_threads)
{
    return qnet_model_takes_picture(workload->model) &&
           feed_picture(workload, size, 0, n_threads, NULL);
}

static gboolean search_sizes(Workload *workload, gboolean (*try_size)(Workload *, Size, int),
                             int n_threads)
{
    g_autoptr(GArray) sizes = sizes_list();
    const gint64 end = g_get_monotonic_time() + SEARCH_SECONDS * G_TIME_SPAN_SECOND;

    for (guint i = 0; i < sizes->len && g_get_monotonic_time() < end; i++) {
        if (try_size(workload, g_array_index(sizes, Size, i), n_threads))
            return TRUE;
    }
    return FALSE;
}

/* ncnn files seldom declare their size, though a Reshape or a dense layer may fix it. */
static Status feed_default(Workload *workload, int n_threads)
{
    g_autoptr(GError) error = NULL;

    if (qnet_model_takes_picture(workload->model)
            ? feed_picture(workload, (Size){USUAL_WIDTH, USUAL_HEIGHT}, -1, n_threads, &error)
            : feed_tensors(workload, NULL, n_threads, &error))
        return STATUS_DONE;
    if (!leaves_size_free(workload->model) ||
        !g_error_matches(error, QNET_ERROR, QNET_ERROR_INVALID))
        return command_fail(error);
    if (search_sizes(workload, try_picture, n_threads) ||
        search_sizes(workload, try_tensors, n_threads))
        return STATUS_DONE;
    command_say(
        "%s\nThe file declares no size, and no usual one fits. Give it with --size or --shape.",
        error->message);
    return STATUS_FAILED;
}

Status workload_open(Workload *workload, const char *name, const WorkloadOptions *options)
{
    if (options->n_threads < 0)
        return command_usage("--n-threads cannot be negative");

    g_autoptr(GError) error = NULL;
    workload->is_float = options->use_float || g_strcmp0(g_getenv("QNET_FLOAT"), "1") == 0;
    workload->model = qnet_model_load_full(
        name, workload->is_float ? QNET_LOAD_FLOAT : QNET_LOAD_DEFAULT, &error);
    if (!workload->model)
        return command_fail(error);

    const Status status = options->size     ? feed_size(workload, options)
                          : options->shapes ? feed_shapes(workload, options)
                                            : feed_default(workload, options->n_threads);
    if (status != STATUS_DONE)
        return status;

    for (guint i = 0; i < qnet_runner_get_n_steps(workload->runner); i++) {
        const QnetRunnerStep *step = qnet_runner_get_step(workload->runner, i);
        workload->multiply_adds += step->multiply_adds;
        workload->integer_multiply_adds += step->integer ? step->multiply_adds : 0;
    }
    return STATUS_DONE;
}

void workload_clear(Workload *workload)
{
    g_clear_pointer(&workload->runner, qnet_runner_free);
    g_clear_pointer(&workload->model, qnet_model_unref);
}

char *workload_printable(const char *name)
{
    char *text = g_utf8_make_valid(name, -1);
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '?';
    return text;
}

static void print_tensor(const char *label, const char *name, const QnetShape *shape)
{
    g_autofree char *safe_name = workload_printable(name);
    g_autofree char *shape_text = qnet_shape_to_string(shape);
    printf("%-8s%s %s\n", label, safe_name, shape_text);
}

void workload_print_summary(const Workload *workload)
{
    const QnetModel *model = workload->model;
    const char *head = qnet_model_get_head_type(model);
    g_autofree char *name = workload_printable(qnet_model_get_name(model));
    QnetShape shape;

    printf("model   %s (%s)\nhead    %s\n", name, qnet_model_get_format(model),
           head ? head : "none");
    for (guint i = 0; i < qnet_model_get_n_inputs(model); i++) {
        qnet_runner_get_input(workload->runner, i, &shape);
        print_tensor("input", qnet_model_get_input_name(model, i), &shape);
    }
    for (guint i = 0; i < qnet_model_get_n_outputs(model); i++) {
        qnet_runner_get_output(workload->runner, i, &shape);
        print_tensor("output", qnet_model_get_output_name(model, i), &shape);
    }
    printf("cpu     %s, n-threads %d\n", qnet_cpu_name(),
           qnet_runner_get_n_threads(workload->runner));
    printf("memory  %zu KiB\n", (qnet_runner_get_memory(workload->runner) + 1023) / 1024);
    printf("work    %" G_GUINT64_FORMAT " multiply-adds\n", workload->multiply_adds);
}

static void set_shape(JsonObject *object, const QnetShape *shape)
{
    JsonArray *dims = json_array_new();
    for (int i = 0; i < shape->rank; i++)
        json_array_add_int_element(dims, shape->dims[i]);
    json_object_set_array_member(object, "shape", dims);
}

static void add_tensor(JsonArray *array, const char *name, const QnetShape *shape)
{
    JsonObject *tensor = json_object_new();
    json_object_set_string_member(tensor, "name", name);
    set_shape(tensor, shape);
    json_array_add_object_element(array, tensor);
}

JsonObject *workload_to_json(const Workload *workload)
{
    const QnetModel *model = workload->model;
    JsonArray *inputs = json_array_new(), *outputs = json_array_new();
    QnetShape shape;

    for (guint i = 0; i < qnet_model_get_n_inputs(model); i++) {
        qnet_runner_get_input(workload->runner, i, &shape);
        add_tensor(inputs, qnet_model_get_input_name(model, i), &shape);
    }
    for (guint i = 0; i < qnet_model_get_n_outputs(model); i++) {
        qnet_runner_get_output(workload->runner, i, &shape);
        add_tensor(outputs, qnet_model_get_output_name(model, i), &shape);
    }

    JsonObject *object = json_object_new();
    json_object_set_string_member(object, "model", qnet_model_get_name(model));
    json_object_set_string_member(object, "format", qnet_model_get_format(model));
    json_object_set_string_member(object, "head", qnet_model_get_head_type(model));
    json_object_set_array_member(object, "inputs", inputs);
    json_object_set_array_member(object, "outputs", outputs);
    json_object_set_string_member(object, "cpu", qnet_cpu_name());
    json_object_set_int_member(object, "n_threads", qnet_runner_get_n_threads(workload->runner));
    json_object_set_int_member(object, "memory_bytes", qnet_runner_get_memory(workload->runner));
    json_object_set_int_member(object, "multiply_adds", workload->multiply_adds);
    json_object_set_double_member(object, "integer_share",
                                  (double)workload->integer_multiply_adds /
                                      (double)MAX(workload->multiply_adds, 1));
    return object;
}

JsonObject *workload_step_to_json(const QnetRunnerStep *step)
{
    JsonObject *object = json_object_new();
    json_object_set_string_member(object, "layers", step->layers);
    json_object_set_string_member(object, "kernel", step->kernel);
    json_object_set_boolean_member(object, "integer", step->integer);
    set_shape(object, &step->shape);
    json_object_set_int_member(object, "multiply_adds", step->multiply_adds);
    if (step->max_scale > 0) {
        json_object_set_double_member(object, "min_scale", step->min_scale);
        json_object_set_double_member(object, "max_scale", step->max_scale);
    }
    return object;
}

void workload_print_json(JsonObject *object)
{
    g_autoptr(JsonNode) root = json_node_new(JSON_NODE_OBJECT);
    json_node_take_object(root, object);

    g_autofree char *text = json_to_string(root, FALSE);
    puts(text);
}
