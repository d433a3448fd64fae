/* The TFLite reader on a made-up, on real and on bad files. */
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
    return g_test_run();
}
