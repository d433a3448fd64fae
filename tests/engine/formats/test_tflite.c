/* The TFLite reader on a made-up, on real and on bad files. */
#include "flat_writer.h"
#include "harness.h"
#include "support/data.h"
#include "tflite_sample.h"

static void check_sample(GBytes *bytes)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(QnetGraph) graph =
        load(folder_write(folder, "model.tflite", bytes), NORMAL_OUTPUTS, NULL);
    const Input input = {{4, {1, 1, 2, 2}}, (float[]){1.1f, 2, -60, 0.4f}};
    const float expected[] = {3.5f, 0.25f, -23.5f, 37};
    const QnetNode *const conv = g_ptr_array_index(graph->nodes, 1);

    g_assert_cmpuint(graph->nodes->len, ==, 3);
    g_assert_cmpfloat(qnet_node_input(conv, 1)->values[2], ==, -3);
    g_assert_cmpfloat(qnet_node_input(conv, 1)->weight_scales[1], ==, 0.25f);
    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) results = run(graph, engine, &input, NULL);

        g_assert_cmpmem(result(results, "y")->values, sizeof expected, expected, sizeof expected);
    }
}

static void test_int8(void)
{
    g_autoptr(GBytes) bytes = sample_tflite((TfliteFaults){0});

    check_sample(bytes);
}

/* MediaPipe appends its metadata as a ZIP archive. */
static void test_appended_metadata(void)
{
    static const guint8 empty_archive[22] = "PK\5\6";
    GByteArray *const file = g_bytes_unref_to_array(sample_tflite((TfliteFaults){0}));
    g_autoptr(GBytes) bytes =
        g_byte_array_free_to_bytes(g_byte_array_append(file, empty_archive, sizeof empty_archive));

    check_sample(bytes);
}

/* One layer on x, of 1, 1, 2, 2, and a constant 3. Its inputs are tensors 0 and 1 respectively. */
typedef struct {
    int code, n_inputs, inputs[2];
    int n_outputs, output_type;
    float expected[4]; /* all outputs in turn */
} OneLayer;

static GBytes *write_one_layer(const OneLayer *layer)
{
    enum {
        FLOAT32,
        INT32 = 2
    };
    GByteArray *const file = g_byte_array_new();
    const gint64 shape = flat_list(file, FIELDS(1, 1, 2, 2));
    const gint64 tensors =
        flat_list(file, FIELDS(flat_table(file, FIELDS(shape, FLOAT32)),
                               flat_table(file, FIELDS(0, INT32, 1)),
                               flat_table(file, FIELDS(shape, layer->output_type)),
                               flat_table(file, FIELDS(shape, layer->output_type))));
    const gint64 inputs = flat_array(file, layer->inputs, layer->n_inputs, 4);
    const gint64 outputs = flat_array(file, (int[]){2, 3}, layer->n_outputs, 4);
    const gint64 layers = flat_list(file, FIELDS(flat_table(file, FIELDS(0, inputs, outputs))));
    const gint64 subgraph =
        flat_table(file, FIELDS(tensors, flat_list(file, FIELDS(0)), outputs, layers));
    const gint64 three = flat_table(file, FIELDS(flat_array(file, &(gint32){3}, 4, 1)));
    const gint64 buffers = flat_list(file, FIELDS(flat_table(file, FIELDS(0)), three));
    const gint64 codes = flat_list(file, FIELDS(flat_table(file, FIELDS(0, 0, 0, layer->code))));
    const gint64 root =
        flat_table(file, FIELDS(3, codes, flat_list(file, FIELDS(subgraph)), 0, buffers));

    return flat_finish(file, root, "TFL3");
}

static QnetGraph *load_one_layer(const OneLayer *layer)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) bytes = write_one_layer(layer);

    return load(folder_write(folder, "model.tflite", bytes), NORMAL_OUTPUTS, NULL);
}

static void test_single_layers(void)
{
    enum {
        SPLIT = 49,
        CAST = 53,
        ARG_MAX = 56,
        RSQRT = 76,
        SQUARED_DIFFERENCE = 99
    };
    static const OneLayer layers[] = {
        {SPLIT, 2, {1, 0}, 2, .expected = {0.25f, 16, 4, 1}},
        {CAST, 1, {0}, 1, .output_type = 2, {0, 4, 16, 1}},
        {ARG_MAX, 2, {0, 1}, 1, .output_type = 2, {1, 0}},
        {RSQRT, 1, {0}, 1, .expected = {2, 0.5f, 0.25f, 1}},
        {SQUARED_DIFFERENCE, 2, {0, 1}, 1, .expected = {7.5625f, 1, 169, 4}},
    };
    const Input input = {{4, {1, 1, 2, 2}}, (float[]){0.25f, 4, 16, 1}};

    for (const OneLayer *layer = layers; layer < layers + G_N_ELEMENTS(layers); layer++) {
        g_autoptr(QnetGraph) graph = load_one_layer(layer);
        g_autoptr(GHashTable) results = run(graph, REFERENCE, &input, NULL);
        const gsize count = layer->code == SPLIT || layer->code == ARG_MAX ? 2 : 4;

        for (int i = 0; i < layer->n_outputs; i++) {
            const Result *const y = result(results, i ? "#3" : "#2");

            g_assert_cmpmem(y->values, y->count * sizeof(float), layer->expected + i * count,
                            count * sizeof(float));
        }
    }
}

static void test_activations(void)
{
    enum {
        ELU = 111,
        GELU = 150
    };
    static const OneLayer layers[] = {
        {ELU, 1, {0}, 1, .expected = {-0.864665f, -0.632121f, 0, 1}},
        {GELU, 1, {0}, 1, .expected = {-0.0455f, -0.158655f, 0, 0.841345f}},
    };
    const Input input = {{4, {1, 1, 2, 2}}, (float[]){-2, -1, 0, 1}};

    for (const OneLayer *layer = layers; layer < layers + G_N_ELEMENTS(layers); layer++) {
        g_autoptr(QnetGraph) graph = load_one_layer(layer);
        g_autoptr(GHashTable) results = run(graph, REFERENCE, &input, NULL);

        for (int i = 0; i < 4; i++)
            g_assert_cmpfloat_with_epsilon(result(results, "#2")->values[i], layer->expected[i],
                                           1e-5);
    }
}

static void check_refused(TfliteFaults faults, QnetError code, const char *pattern)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) bytes = sample_tflite(faults);

    assert_refused(folder_write(folder, "bad.tflite", bytes), code, pattern);
}

static void test_faults(void)
{
    check_refused((TfliteFaults){.last_operator = 16}, QNET_ERROR_UNSUPPORTED,
                  "*bad.tflite: layer 'y' (LSTM): the operator is not supported");
    check_refused((TfliteFaults){.last_operator = 999}, QNET_ERROR_UNSUPPORTED,
                  "* (operator 999): *");
    check_refused((TfliteFaults){.weights_index = 6}, QNET_ERROR_INVALID, "* there is no tensor 6");
    check_refused((TfliteFaults){.weights_index = 5}, QNET_ERROR_INVALID,
                  "* nothing before it computes 'y'");
    check_refused((TfliteFaults){.weights_index = 1}, QNET_ERROR_UNSUPPORTED, "* must be constant");
    check_refused((TfliteFaults){.weights_index = 3}, QNET_ERROR_INVALID, "* must have 4 axes *");
    check_refused((TfliteFaults){.weights_type = 17}, QNET_ERROR_UNSUPPORTED,
                  "* element type 17 *");
    check_refused((TfliteFaults){.missing_weights = 1}, QNET_ERROR_INVALID,
                  "* layer 'qy' (CONV_2D): * 3 bytes do not fit its shape");
    check_refused((TfliteFaults){.zero_scale = TRUE}, QNET_ERROR_INVALID, "* with scale 0 *");
}

static void test_truncated(void)
{
    g_autoptr(GBytes) whole = sample_tflite((TfliteFaults){0});

    for (gsize size = 8; size < g_bytes_get_size(whole); size++) {
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(whole, NULL), size);
        g_autoptr(GError) error = NULL;
        QnetModelFile file;

        g_assert_false(qnet_formats_read_bytes("part", part, &file, &error));
        g_assert_cmpstr(error->message, ==,
                        "part: not a valid TFLite model: it is truncated or corrupt");
    }
}

/* The layout changes once after the input, and then only before a reshape. */
static void test_layouts(void)
{
    static const char *const names[] = {
        "models/blazeface/face_detection_short_range.tflite",
        "models/blazeface/face_detection_full_range.tflite",
        "models/blazeface/face_detection_full_range_sparse.tflite",
        "models/mobilenet_v1_quant/mobilenet_v1_0.25_128_quant.tflite",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = test_data_or_skip(names[i]);
        int counts[QNET_N_OPS] = {0};

        if (!path)
            return;

        g_autoptr(QnetGraph) graph = load(path, NORMAL_OUTPUTS, NULL);
        const QnetTensor *const input = g_ptr_array_index(graph->inputs, 0);
        g_autoptr(QnetSizedGraph) sized = qnet_sized_graph_new(graph, &input->shape, NULL);
        g_assert_nonnull(sized);
        for (guint j = 0; j < graph->nodes->len; j++)
            counts[((const QnetNode *)g_ptr_array_index(graph->nodes, j))->op]++;
        g_assert_cmpint(input->shape.dims[3], ==, 3);
        g_assert_cmpint(counts[QNET_OP_TRANSPOSE], ==, 1 + counts[QNET_OP_RESHAPE]);
        g_assert_cmpint(counts[QNET_OP_IDENTITY], ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tflite/int8", test_int8);
    g_test_add_func("/tflite/appended-metadata", test_appended_metadata);
    g_test_add_func("/tflite/faults", test_faults);
    g_test_add_func("/tflite/truncated", test_truncated);
    g_test_add_func("/tflite/layouts", test_layouts);
    g_test_add_func("/tflite/activations", test_activations);
    g_test_add_func("/tflite/single-layers", test_single_layers);
    return g_test_run();
}
