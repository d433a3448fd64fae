/* qnet bench on a CK-NNTest dataset: a list of convolutions, each named by its sizes. */
#include "bench.h"
#include "shape.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define SECONDS_EACH 0.2
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_NESTING 32
#define MAX_SIZE 65536

/* Rounding to 8 bits costs one or two per cent; a misplaced weight costs tens. */
#define MAX_FLOAT_ERROR 0.05

typedef struct {
    const char *name, *label; /* the parser's */
    QnetConvolution convolution;
    const char *kernel; /* interned */
    guint64 multiply_adds;
    Timing timing;
    float level; /* the step between the result's integers */
    double float_error;
    gboolean correct;
} Shape;

typedef struct {
    double largest;
    double relative; /* the root mean square, over that of the reference */
} Difference;

static gboolean parse_name(const char *name, gboolean depthwise, QnetConvolution *convolution)
{
    g_auto(GStrv) parts = g_strsplit(name, "-", -1);
    const guint count = depthwise ? 5 : 7;
    int n[7];

    if (g_strv_length(parts) != 1 + count || !g_str_equal(parts[0], "shape"))
        return FALSE;
    for (guint i = 0; i < count; i++) {
        guint64 number;
        const gboolean is_pad = i == count - 1;
        if (!g_ascii_string_to_unsigned(parts[1 + i], 10, !is_pad, MAX_SIZE, &number, NULL))
            return FALSE;
        n[i] = (int)number;
    }
    *convolution = (QnetConvolution){
        .channels = n[0],
        .height = n[1],
        .width = n[2],
        .kernel = depthwise ? 3 : n[3],
        .n_outputs = depthwise ? n[0] : n[4],
        .stride = n[count - 2],
        .pad = n[count - 1],
        .groups = depthwise ? n[0] : 1,
    };
    return TRUE;
}

/* NULL unless `node` is an object with that member. */
static JsonNode *member(JsonNode *node, const char *name)
{
    return node && JSON_NODE_HOLDS_OBJECT(node)
               ? json_object_get_member(json_node_get_object(node), name)
               : NULL;
}

static JsonArray *as_array(JsonNode *node)
{
    return node && JSON_NODE_HOLDS_ARRAY(node) ? json_node_get_array(node) : NULL;
}

static const char *as_string(JsonNode *node)
{
    return node && json_node_get_value_type(node) == G_TYPE_STRING ? json_node_get_string(node)
                                                                   : NULL;
}

static gboolean has_tag(JsonNode *root, const char *start)
{
    JsonArray *tags = as_array(member(root, "tags"));
    for (guint i = 0; tags && i < json_array_get_length(tags); i++) {
        const char *tag = as_string(json_array_get_element(tags, i));
        if (tag && g_str_has_prefix(tag, start))
            return TRUE;
    }
    return FALSE;
}

static GArray *list_shapes(JsonNode *root, GError **error)
{
    JsonArray *names = as_array(member(root, "dataset_files"));
    if (!names || json_array_get_length(names) == 0) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "not an NNTest dataset: it needs a list of shapes in \"dataset_files\"");
        return NULL;
    }

    /* Only the tags tell a depthwise shape from a pool's, which also has five sizes. */
    const gboolean depthwise = has_tag(root, "tensor-depthwiseconv") || has_tag(root, "depthwise");
    g_autoptr(GArray) shapes = g_array_new(FALSE, FALSE, sizeof(Shape));
    for (guint i = 0; i < json_array_get_length(names); i++) {
        Shape shape = {.name = as_string(json_array_get_element(names, i))};
        if (!shape.name || !parse_name(shape.name, depthwise, &shape.convolution)) {
            g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                        "entry %u of \"dataset_files\", '%s', must be %s", i + 1,
                        shape.name ? shape.name : "(not text)",
                        depthwise ? "shape-C-H-W-stride-pad, as the tags say depthwise"
                                  : "shape-C-H-W-kernel-outputs-stride-pad, unless the tags say "
                                    "depthwise; other operators are not supported");
            return NULL;
        }
        shape.label =
            as_string(member(member(member(root, "desc_dataset_files"), shape.name), "name"));
        g_array_append_val(shapes, shape);
    }
    return g_steal_pointer(&shapes);
}

/* JSON-GLib recurses without a limit, so deep nesting would overflow the stack. */
static gboolean is_shallow(const char *text)
{
    int depth = 0;
    gboolean quoted = FALSE;

    for (const char *c = text; *c && depth <= MAX_NESTING; c++) {
        if (quoted && c[0] == '\\' && c[1])
            c++;
        else if (*c == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*c == '[' || *c == '{') - (depth > 0 && (*c == ']' || *c == '}'));
    }
    return depth <= MAX_NESTING;
}

static JsonNode *read_json(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    if (!is_shallow(text)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT, "nested more than %d deep", MAX_NESTING);
        return NULL;
    }

    const char *start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + 3 : text;
    g_autoptr(JsonParser) parser = json_parser_new();
    if (!json_parser_load_from_data(parser, start, -1, error)) {
        g_prefix_error(error, "not JSON: ");
        return NULL;
    }

    JsonNode *root = json_parser_get_root(parser);
    return root ? json_node_copy(root) : json_node_new(JSON_NODE_NULL);
}

/* The convolution, run once on the same seeded input as every other form of it. */
static QnetRunner *run_once(const QnetConvolution *convolution, QnetLoadFlags flags, int n_threads,
                            GError **error)
{
    g_autoptr(QnetModel) model = qnet_model_new_convolution(convolution, flags, error);
    g_autoptr(QnetRunner) runner = model ? qnet_runner_new(model, NULL, n_threads, error) : NULL;
    if (!runner)
        return NULL;

    QnetShape shape;
    float *input = qnet_runner_get_input(runner, 0, &shape);
    g_autoptr(GRand) random = g_rand_new_with_seed(42);
    for (gsize i = shape_count_elements(&shape); i-- > 0;)
        input[i] = (float)g_rand_double_range(random, -1, 1);
    return qnet_runner_run(runner, error) ? g_steal_pointer(&runner) : NULL;
}

static gboolean compare_with_reference(const QnetRunner *runner, const QnetConvolution *convolution,
                                       Difference *difference, GError **error)
{
    g_autoptr(QnetRunner) reference = run_once(convolution, QNET_LOAD_FLOAT, 1, error);
    if (!reference)
        return FALSE;

    QnetShape shape;
    const float *wanted = qnet_runner_get_output(reference, 0, &shape);
    const float *got = qnet_runner_get_output(runner, 0, NULL);
    double noise = 0, signal = 0, largest = 0;
    for (gsize i = shape_count_elements(&shape); i-- > 0;) {
        noise += ((double)got[i] - wanted[i]) * ((double)got[i] - wanted[i]);
        largest = fmax(largest, fabsf(got[i] - wanted[i]));
        signal += (double)wanted[i] * wanted[i];
    }
    *difference = (Difference){largest, noise == 0 ? 0 : sqrt(noise / signal)};
    return TRUE;
}

static gboolean check_shape(Shape *shape, const QnetRunner *runner, GError **error)
{
    QnetConvolution in_float = shape->convolution;
    in_float.quantised = FALSE;
    Difference difference;

    if (!compare_with_reference(runner, &in_float, &difference, error))
        return FALSE;
    shape->float_error = difference.relative;
    shape->correct = shape->float_error <= MAX_FLOAT_ERROR;
    if (!shape->convolution.quantised)
        return TRUE;

    /* With the same integers, a result can at worst round to the next level. */
    if (!compare_with_reference(runner, &shape->convolution, &difference, error))
        return FALSE;
    shape->correct &= difference.largest <= 1.5 * shape->level;
    return TRUE;
}

/* Times the steps that multiply: inside a network there are no conversions around them. */
static gboolean time_shape(Shape *shape, QnetRunner *runner, const BenchOptions *options,
                           GError **error)
{
    const guint n_steps = qnet_runner_get_n_steps(runner);
    g_autofree double *step_ms = g_new(double, n_steps);
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    const gint64 start = g_get_monotonic_time();

    for (guint i = 0; i < n_steps; i++) {
        const QnetRunnerStep *step = qnet_runner_get_step(runner, i);
        shape->multiply_adds += step->multiply_adds;
        if (step->multiply_adds) {
            shape->kernel = g_intern_string(step->kernel);
            shape->level = step->max_scale;
        }
    }
    do {
        double sum = 0;
        if (!qnet_runner_profile(runner, step_ms, error))
            return FALSE;
        for (guint i = 0; i < n_steps; i++)
            sum += qnet_runner_get_step(runner, i)->multiply_adds ? step_ms[i] : 0;
        g_array_append_val(times, sum);
    } while (bench_wants_more(options, times->len, start, SECONDS_EACH));
    shape->timing = bench_summarise(times);
    return TRUE;
}

static gboolean measure(Shape *shape, const BenchOptions *options, int *n_threads, GError **error)
{
    shape->convolution.quantised = options->quantised;

    g_autoptr(QnetRunner) runner = run_once(
        &shape->convolution, options->workload.use_float ? QNET_LOAD_FLOAT : QNET_LOAD_DEFAULT,
        options->workload.n_threads, error);
    if (!runner)
        return FALSE;
    *n_threads = MAX(*n_threads, qnet_runner_get_n_threads(runner));
    return time_shape(shape, runner, options, error) && check_shape(shape, runner, error);
}

static void print_times(const Shape *shape)
{
    printf("%-32s %13" G_GUINT64_FORMAT " %9.4f %9.4f %7.1f", shape->name, shape->multiply_adds,
           shape->timing.min_ms, shape->timing.median_ms,
           bench_gmacs(shape->multiply_adds, shape->timing.min_ms));
}

static void print_table(const GArray *shapes, const Shape *total, int n_threads)
{
    printf("cpu %s, n-threads %d\n\n%-32s %13s %9s %9s %7s %7s  %-6s %s\n", qnet_cpu_name(),
           n_threads, "shape", "multiply-adds", "min ms", "median ms", "GMAC/s", "error", "check",
           "kernel");
    for (guint i = 0; i < shapes->len; i++) {
        const Shape *shape = &g_array_index(shapes, Shape, i);
        print_times(shape);
        printf(" %6.2f%%  %-6s %s\n", 100 * shape->float_error, shape->correct ? "ok" : "WRONG",
               shape->kernel);
    }
    print_times(total);
    putchar('\n');
}

static JsonObject *shape_to_json(const Shape *shape)
{
    JsonObject *object = json_object_new();
    json_object_set_int_member(object, "multiply_adds", shape->multiply_adds);
    bench_set_timing(object, shape->timing, shape->multiply_adds);
    json_object_set_boolean_member(object, "correct", shape->correct);
    return object;
}

static void print_json(const GArray *shapes, const Shape *total, int n_threads)
{
    JsonArray *list = json_array_new();
    for (guint i = 0; i < shapes->len; i++) {
        const Shape *shape = &g_array_index(shapes, Shape, i);
        JsonObject *entry = shape_to_json(shape);
        json_object_set_string_member(entry, "name", shape->name);
        json_object_set_string_member(entry, "label", shape->label);
        json_object_set_string_member(entry, "kernel", shape->kernel);
        json_object_set_double_member(entry, "relative_rms_error", shape->float_error);
        json_array_add_object_element(list, entry);
    }

    JsonObject *object = shape_to_json(total);
    json_object_set_string_member(object, "cpu", qnet_cpu_name());
    json_object_set_int_member(object, "n_threads", n_threads);
    json_object_set_array_member(object, "shapes", list);
    workload_print_json(object);
}

Status bench_shapes(const char *path, const BenchOptions *options)
{
    if (options->workload.size || options->workload.shapes)
        return command_usage("a list of shapes has its own sizes");

    g_autoptr(GError) error = NULL;
    g_autoptr(JsonNode) root = read_json(path, &error);
    g_autoptr(GArray) shapes = root ? list_shapes(root, &error) : NULL;
    if (!shapes) {
        command_say("%s: %s", path, error->message);
        return STATUS_FAILED;
    }

    Shape total = {.name = "total", .correct = TRUE};
    int n_threads = 1;
    for (guint i = 0; i < shapes->len; i++) {
        Shape *shape = &g_array_index(shapes, Shape, i);
        if (!measure(shape, options, &n_threads, &error)) {
            command_say("%s: %s: %s", path, shape->name, error->message);
            return STATUS_FAILED;
        }
        if (!shape->correct)
            command_say("%s: the result differs from the float interpreter's", shape->name);
        total.multiply_adds += shape->multiply_adds;
        total.timing.min_ms += shape->timing.min_ms;
        total.timing.median_ms += shape->timing.median_ms;
        total.correct &= shape->correct;
    }
    (options->workload.json ? print_json : print_table)(shapes, &total, n_threads);
    return total.correct ? STATUS_DONE : STATUS_FAILED;
}
