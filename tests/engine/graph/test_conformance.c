/* The ONNX reader and the reference against the standard's own cases, from Debian's
 * libonnx-testdata. Every case whose operators qnet knows must pass, before and after simplifying,
 * or be listed here and refused with an error. */
#include "formats/onnx/onnx.h"
#include "formats/onnx/reader.h"
#include "graph/reference.h"
#include "graph/simplify.h"

#include <math.h>
#include <string.h>

#define CASES "/usr/share/libonnx-testdata/data"

static const char *const refused[] = {
    /* Element types */
    "*BFLOAT16*",
    "*STRING*",
    "*_uint16",
    "*_uint32",
    "*_uint64",
    "test_identity_*",
    /* Windows that are not two-dimensional */
    "*Conv1d*",
    "*Conv3d*",
    "*MaxPool1d*",
    "*Pool3d*",
    "*pool_1d*",
    "*pool_3d*",
    "test_operator_maxpool",
    /* Training */
    "*training*",
    "*dropout*_mask*",
    "*_with_argmax_*",
    /* Modes */
    "*_cubic*",
    "*_tf_*",
    "*edge_pad",
    "*reflect_pad",
    "*ReflectionPad2d",
    "*ReplicationPad2d",
    "test_operator_pad",
    "test_operator_add_*broadcast",
    "*_allowzero_*",
    "test_argmax_*_select_last_index",
    /* Transposed convolutions that are not two-dimensional, or have unequal strides */
    "test_convtranspose_?d",
    "test_convtranspose_pad*",
    "test_convtranspose_*_shape",
    "test_convtranspose_with_kernel",
    "test_ConvTranspose2d*",
    NULL,
};

/* Where qnet differs on purpose, as docs/operators.md says. */
static const char *const skipped[] = {
    "*FLOAT_to_FLOAT16*",
    "*DOUBLE_to_FLOAT16*",                                /* values stay float32 */
    "test_resize_downsample_scales_linear_align_corners", /* it follows ONNX Runtime */
    NULL,
};

static GHashTable *passed_operators;

static gboolean matches(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++) {
        if (g_pattern_match_simple(*patterns, name))
            return TRUE;
    }
    return FALSE;
}

static GBytes *read_case_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);

    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static Onnx__Tensor *read_case_tensor(const char *folder, const char *kind, guint index)
{
    g_autofree char *name = g_strdup_printf("test_data_set_0/%s_%u.pb", kind, index);
    g_autoptr(GBytes) bytes = read_case_file(folder, name);

    return bytes
               ? onnx__tensor__unpack(NULL, g_bytes_get_size(bytes), g_bytes_get_data(bytes, NULL))
               : NULL;
}

/* Adds the tensor to `store`, and frees it. */
static QnetTensor *decode(QnetGraph *store, Onnx__Tensor *tensor)
{
    QnetBuilder builder = {store, .layer = "", .result = ""};
    QnetTensor *const constant = qnet_onnx_tensor(&builder, tensor);

    g_assert_no_error(builder.error);
    onnx__tensor__free_unpacked(tensor, NULL);
    return constant;
}

static gboolean is_initialised(const Onnx__Graph *graph, const char *name)
{
    for (gsize i = 0; i < graph->n_initializers; i++) {
        if (strcmp(graph->initializers[i]->name, name) == 0)
            return TRUE;
    }
    return FALSE;
}

/* The cases feed weights and sizes as inputs, where real models store them. This stores those from
 * input `first` on, by appending a second message, which protobuf merges into the first. */
static GBytes *store_inputs(const char *folder, GBytes *file, const Onnx__Model *model, guint first)
{
    GByteArray *const bytes = g_bytes_unref_to_array(g_bytes_ref(file));

    for (guint i = first; i < model->graph->n_inputs; i++) {
        char *const name = model->graph->inputs[i]->name;
        Onnx__Tensor *tensor =
            is_initialised(model->graph, name) ? NULL : read_case_tensor(folder, "input", i);
        Onnx__Graph graph = ONNX__GRAPH__INIT;
        Onnx__Model addition = ONNX__MODEL__INIT;

        if (!tensor)
            continue;

        Onnx__Tensor named = *tensor, *initializer = &named;
        named.name = name;
        graph.n_initializers = 1;
        graph.initializers = &initializer;
        addition.graph = &graph;

        const guint end = bytes->len;
        g_byte_array_set_size(bytes, end + onnx__model__get_packed_size(&addition));
        onnx__model__pack(&addition, bytes->data + end);
        onnx__tensor__free_unpacked(tensor, NULL);
    }
    return g_byte_array_free_to_bytes(bytes);
}

static void check_output(const QnetTensor *tensor, const QnetValue *value,
                         const QnetTensor *expected, gboolean as_levels)
{
    if (!qnet_shape_equal(&value->shape, &expected->shape)) {
        g_test_fail_printf("'%s' has the wrong shape", tensor->name);
        return;
    }
    for (gssize i = 0; i < qnet_shape_elements(&value->shape); i++) {
        const float want = expected->values[i];
        const float got =
            as_levels ? (float)qnet_grid_level(&tensor->grid, value->values[i]) : value->values[i];

        if (!(got == want || (isnan(got) && isnan(want)) ||
              fabsf(got - want) <= 1e-5f + 1e-4f * fabsf(want))) {
            g_test_fail_printf("'%s'[%zd] is %g, not %g", tensor->name, i, got, want);
            return;
        }
    }
}

static gboolean run_and_check(const char *folder, const QnetGraph *graph, GError **error)
{
    g_autoptr(QnetGraph) store = qnet_graph_new();
    const QnetTensor *input = NULL;

    if (graph->inputs->len > 0) {
        const QnetTensor *const port = g_ptr_array_index(graph->inputs, 0);
        Onnx__Tensor *const stored = read_case_tensor(folder, "input", 0);
        const gboolean is_levels =
            stored->type != QNET_ONNX_FLOAT && port->grid.kind != QNET_GRID_NONE;

        input = decode(store, stored);
        for (gssize i = 0; is_levels && i < qnet_shape_elements(&input->shape); i++)
            input->values[i] = qnet_grid_real(&port->grid, (int)input->values[i]);
    }

    const float *const values = input ? input->values : NULL;
    g_autoptr(QnetSizedGraph) sized =
        qnet_sized_graph_new(graph, input ? &input->shape : NULL, error);
    if (!sized || !qnet_reference_run(sized, &values, NULL, NULL, error))
        return FALSE;
    for (guint i = 0; i < graph->outputs->len; i++) {
        const QnetTensor *const output = g_ptr_array_index(graph->outputs, i);
        Onnx__Tensor *const stored = read_case_tensor(folder, "output", i);
        const gboolean as_levels =
            stored->type != QNET_ONNX_FLOAT && output->grid.kind != QNET_GRID_NONE;

        check_output(output, qnet_sized_graph_value(sized, output), decode(store, stored),
                     as_levels);
    }
    return TRUE;
}

static Onnx__Model *parse(GBytes *file)
{
    return onnx__model__unpack(NULL, g_bytes_get_size(file), g_bytes_get_data(file, NULL));
}

static void test_case(gconstpointer data)
{
    const char *const folder = data;
    g_autofree char *name = g_path_get_basename(folder);
    g_autoptr(GBytes) file = read_case_file(folder, "model.onnx");
    Onnx__Model *const model = parse(file);
    /* These two work on constants alone. */
    const gboolean is_fed =
        !strstr(name, "constantofshape") && !strstr(name, "quantizelinear_axis");
    g_autoptr(GBytes) bytes = store_inputs(folder, file, model, is_fed);
    g_autoptr(QnetGraph) graph = qnet_graph_new();
    g_autoptr(GError) error = NULL;

    if (qnet_onnx_read(bytes, NULL, graph, &error) && run_and_check(folder, graph, &error) &&
        qnet_graph_simplify(graph, &error) && run_and_check(folder, graph, &error)) {
        for (gsize i = 0; i < model->graph->n_nodes; i++)
            g_hash_table_add(passed_operators, g_strdup(model->graph->nodes[i]->op_type));
    }
    if (matches(name, refused) != (error != NULL))
        g_test_fail_printf("%s", error ? error->message : "it was not refused");
    onnx__model__free_unpacked(model, NULL);
}

static const QnetOnnxLayer *const tables[] = {qnet_onnx_plain_layers, qnet_onnx_weighted_layers,
                                              qnet_onnx_quantised_layers};

static gboolean is_known(const char *type)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const QnetOnnxLayer *layer = tables[i]; layer->type; layer++) {
            if (strcmp(layer->type, type) == 0)
                return TRUE;
        }
    }
    return FALSE;
}

static gboolean has_only_known_operators(const char *folder)
{
    g_autoptr(GBytes) file = read_case_file(folder, "model.onnx");
    Onnx__Model *const model = parse(file);
    gboolean known = TRUE;

    for (gsize i = 0; i < model->graph->n_nodes; i++)
        known &= is_known(model->graph->nodes[i]->op_type);
    onnx__model__free_unpacked(model, NULL);
    return known;
}

static void add_cases(const char *set)
{
    g_autofree char *parent = g_build_filename(CASES, set, NULL);
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        g_autofree char *path = g_strdup_printf("/cases/%s/%s", set, name);

        if (!matches(name, skipped) && has_only_known_operators(folder))
            g_test_add_data_func_full(path, g_steal_pointer(&folder), test_case, g_free);
    }
}

static void test_coverage(void)
{
    if (!g_file_test(CASES, G_FILE_TEST_IS_DIR)) {
        g_test_skip("needs libonnx-testdata");
        return;
    }
    /* ONNX Runtime's own quantised operators have no cases; tests/bench/cross_check.py has. */
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const QnetOnnxLayer *layer = tables[i]; layer->type; layer++) {
            const gboolean is_standard =
                layer->type[0] != 'Q' ||
                matches(layer->type, (const char *[]){"Quant*", "*Conv", "*MatMul", NULL});

            if (is_standard && !g_hash_table_contains(passed_operators, layer->type))
                g_test_fail_printf("no case of %s passed", layer->type);
        }
    }
}

int main(int argc, char **argv)
{
    g_autoptr(GHashTable) passed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    passed_operators = passed;
    g_test_init(&argc, &argv, NULL);
    add_cases("node");
    add_cases("pytorch-converted");
    add_cases("pytorch-operator");
    g_test_add_func("/coverage/every-operator", test_coverage);
    return g_test_run();
}
