/* The ONNX reader on quantised, real and bad files. tests/engine/graph has the standard's cases. */
#include "formats/onnx/reader.h"
#include "harness.h"
#include "onnx_sample.h"
#include "support/data.h"

#include <math.h>
#include <unistd.h>

/* Takes the model. */
static void check_refused(GByteArray *model, QnetError code, const char *pattern)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(model);

    assert_refused(folder_write(folder, "bad.onnx", bytes), code, pattern);
}

static GByteArray *one_node(const char *type, const char *inputs, const char *output)
{
    GByteArray *const model = onnx_begin();

    onnx_add_node(model, type, inputs, output);
    return model;
}

static GByteArray *one_constant(int type, const gint64 *dims)
{
    GByteArray *const model = one_node("Add", "x,w", "y");

    onnx_add_constant(model, "w", type, dims, &(float){1}, 4);
    return model;
}

static QnetGraph *load_bytes(GBytes *bytes)
{
    g_autoptr(Folder) folder = folder_new();

    return load(folder_write(folder, "model.onnx", bytes), NORMAL_OUTPUTS, NULL);
}

static void check_results(const QnetGraph *graph, const float expected[4])
{
    const Input input = {{4, {1, 2, 1, 2}}, (float[]){1.1f, -60, 2, 0.4f}};

    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) results = run(graph, engine, &input, NULL);

        for (int i = 0; i < 4; i++)
            g_assert_cmpfloat(result(results, "y")->values[i], ==, expected[i]);
    }
}

static void test_quantised(gconstpointer qdq)
{
    g_autoptr(GBytes) bytes = sample_onnx(GPOINTER_TO_INT(qdq));
    g_autoptr(QnetGraph) graph = load_bytes(bytes);
    const QnetNode *const conv = g_ptr_array_index(graph->nodes, 0);

    g_assert_cmpuint(graph->nodes->len, ==, 1);
    g_assert_cmpfloat(qnet_node_input(conv, 0)->grid.scale, ==, 0.5f);
    g_assert_cmpfloat(qnet_node_input(conv, 1)->values[2], ==, -3);
    g_assert_cmpfloat(qnet_node_input(conv, 1)->weight_scales[1], ==, 0.25f);
    /* The input becomes (1, 2) and (-50, 0.5). */
    check_results(graph, (float[]){3.5f, -23.5f, 0.25f, 37});
}

/* Whatever reads a quantised tensor in another way than it was written sees the file's levels. */
static void test_levels(void)
{
    static const struct {
        const char *type, *inputs;
        float expected[4];
    } readings[] = {
        {"Max", "q,q", {102, 0, 104, 101}},
        {"DequantizeLinear", "q,half", {51, 0, 52, 50.5f}},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(readings); i++) {
        GByteArray *const model = one_node("QuantizeLinear", "x,half,zero", "q");

        onnx_add_constant(model, "half", QNET_ONNX_FLOAT, (gint64[]){0}, &(float){0.5f}, 4);
        onnx_add_constant(model, "zero", QNET_ONNX_UINT8, (gint64[]){0}, &(guint8){100}, 1);
        onnx_add_node(model, readings[i].type, readings[i].inputs, "y");

        g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(model);
        g_autoptr(QnetGraph) graph = load_bytes(bytes);
        check_results(graph, readings[i].expected);
    }
}

static void test_bad_layers(void)
{
    check_refused(one_node("LSTM", "x", "y"), QNET_ERROR_UNSUPPORTED,
                  "*bad.onnx: layer 'y' (LSTM): the operator is not supported");
    check_refused(one_node("L\xff", "x", "y"), QNET_ERROR_UNSUPPORTED, "* (L\uFFFD): *");
    check_refused(one_node("Relu", "y", "y"), QNET_ERROR_INVALID,
                  "* nothing before it computes 'y'");
    check_refused(one_node("Relu", "x", "x"), QNET_ERROR_INVALID, "* 'x' is defined twice");
    check_refused(one_node("Relu", "x", "z"), QNET_ERROR_INVALID,
                  "* no layer computes the output 'y'");
    check_refused(one_node("Conv", "x", "y"), QNET_ERROR_INVALID, "* (Conv): input 1 is missing");
    check_refused(one_node("Gemm", "x,x", "y"), QNET_ERROR_UNSUPPORTED, "* constant matrix");
    check_refused(one_node("QuantizeLinear", "x,x", "y"), QNET_ERROR_UNSUPPORTED,
                  "* 'x' must be a constant");
}

static void test_bad_constants(void)
{
    check_refused(one_constant(QNET_ONNX_FLOAT, (gint64[]){2, 0}), QNET_ERROR_INVALID,
                  "* constant 'w': its 4 bytes do not fit its shape");
    check_refused(one_constant(QNET_ONNX_FLOAT, (gint64[]){G_MAXINT64, G_MAXINT64, 0}),
                  QNET_ERROR_INVALID, "* do not fit its shape");
    check_refused(one_constant(QNET_ONNX_FLOAT, (gint64[]){1, 1, 1, 1, 1, 1, 1, 0}),
                  QNET_ERROR_LIMIT, "* more than 6 axes");
    check_refused(one_constant(8, (gint64[]){0}), QNET_ERROR_UNSUPPORTED, "* element type 8 *");
}

static const char *write_external(const Folder *folder, const char *location, const char *offset)
{
    GByteArray *const model = one_node("Add", "x,w", "y");

    onnx_add_external(model, "w", location, offset);

    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(model);
    return folder_write(folder, "model.onnx", bytes);
}

static void check_external(const char *path)
{
    QnetModelFile file;

    g_assert_true(qnet_formats_read_file(path, &file, NULL));

    g_autoptr(QnetGraph) graph = file.graph;
    g_auto(GStrv) paths = file.external_files;
    g_assert_cmpuint(g_strv_length(paths), ==, 1);
    check_results(graph, (float[]){1.1f + 2, -57, 4, 0.4f + 3});
}

static void test_external_data(void)
{
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(Folder) other = folder_new();
    g_autoptr(GBytes) data = g_bytes_new((float[]){1, 2, 3}, 12);
    const char *const inside = folder_write(folder, "data", data);
    const char *const outside = folder_write(other, "secret", data);
    g_autofree char *other_name = g_path_get_basename(other);
    g_autofree char *upwards = g_build_filename("..", other_name, "secret", NULL);
    const char *const model = write_external(folder, "./data", "4");

    check_external(model);

    /* As in a model hub's cache. */
    g_assert_no_errno(symlink(model, folder_path(other, "link.onnx")));
    g_assert_no_errno(symlink(inside, folder_path(other, "data")));
    check_external(folder_path(other, "link.onnx"));

    g_assert_no_errno(symlink(outside, folder_path(folder, "link")));
    g_assert_no_errno(symlink(other, folder_path(folder, "door")));
    for (const char **name = (const char *[]){outside, upwards, "link", "door/secret", "", NULL};
         *name; name++)
        assert_refused(write_external(folder, *name, "4"), QNET_ERROR_INVALID,
                       "* constant 'w': its data must be inside the model's folder, *");

    assert_refused(write_external(folder, "data", "5"), QNET_ERROR_INVALID,
                   "* it has 12 bytes, and needs 13");
    assert_refused(write_external(folder, "data", "-4"), QNET_ERROR_INVALID, "* is not a number *");
    assert_refused(write_external(folder, "lost", "0"), QNET_ERROR_NOT_FOUND, "*/lost: *");
    folder_write_text(folder, "data", "version https://git-lfs.github.com/spec/v1\n");
    assert_refused(write_external(folder, "data", "4000"), QNET_ERROR_INVALID, "* Git LFS *");
}

/* x is (1.1, -60) and (2, 0.4). */
static void test_fused_conv(void)
{
    GByteArray *const model = one_node("Relu", "x", "z");

    onnx_add_constant(model, "w", QNET_ONNX_FLOAT, (gint64[]){2, 2, 1, 1, 0}, (float[4]){0}, 16);
    onnx_add_constant(model, "b", QNET_ONNX_FLOAT, (gint64[]){2, 0}, (float[]){1, -2}, 8);
    onnx_add_node(model, "FusedConv", "x,w,b,z", "y");

    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(model);
    g_autoptr(QnetGraph) graph = load_bytes(bytes);
    check_results(graph, (float[]){1.1f + 1, 1, 0, 0.4f - 2});
}

static void test_fused_matmul(void)
{
    static const struct {
        const char *flag;
        float expected[4];
    } cases[] = {
        {NULL, {7, 10, 15, 22}}, {"transA", {10, 14, 14, 20}}, {"transB", {5, 11, 11, 25}}};
    const Input input = {{4, {1, 1, 2, 2}}, (float[]){1, 2, 3, 4}};

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        GByteArray *const model = onnx_begin();

        onnx_add_flagged_node(model, "FusedMatMul", "x,x", "y", cases[i].flag);

        g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(model);
        g_autoptr(QnetGraph) graph = load_bytes(bytes);
        g_autoptr(GHashTable) results = run(graph, REFERENCE, &input, NULL);
        g_assert_cmpmem(result(results, "y")->values, sizeof cases[i].expected, cases[i].expected,
                        sizeof cases[i].expected);
    }
}

static double softplus(double x)
{
    return log1p(exp(x));
}

static double mish(double x)
{
    return x * tanh(softplus(x));
}

static double elu(double x)
{
    return x < 0 ? expm1(x) : x;
}

static double gelu(double x)
{
    return x * erfc(-x / G_SQRT2) / 2;
}

static double fast_gelu(double x)
{
    return x * (1 + tanh(sqrt(2 / G_PI) * (x + 0.044715 * x * x * x))) / 2;
}

static double bias_gelu(double x)
{
    return gelu(x + x);
}

static void test_activations(void)
{
    enum {
        COUNT = 2001
    };
    static const struct {
        const char *type, *inputs;
        double (*function)(double);
    } layers[] = {
        {"Softplus", "x", softplus},
        {"Mish", "x", mish},
        {"Elu", "x", elu},
        {"Erf", "x", erf},
        {"Gelu", "x", gelu},
        {"FastGelu", "x", fast_gelu},
        {"BiasGelu", "x,x", bias_gelu},
    };
    float xs[COUNT];

    /* From -125 to 125, and crowded about zero. */
    for (int i = 0; i < COUNT; i++)
        xs[i] = (float)pow(i / 200.0 - 5, 3);
    for (gsize l = 0; l < G_N_ELEMENTS(layers); l++) {
        g_autoptr(GBytes) bytes =
            g_byte_array_free_to_bytes(one_node(layers[l].type, layers[l].inputs, "y"));
        g_autoptr(QnetGraph) graph = load_bytes(bytes);
        g_autoptr(GHashTable) results =
            run(graph, REFERENCE, &(Input){{4, {1, 1, 1, COUNT}}, xs}, NULL);

        for (int i = 0; i < COUNT; i++) {
            const double expected = layers[l].function(xs[i]);

            g_assert_cmpfloat_with_epsilon(result(results, "y")->values[i], expected,
                                           1e-6 * fmax(fabs(expected), 1));
        }
    }
}

static void test_truncated(void)
{
    g_autoptr(GBytes) whole = sample_onnx(FALSE);

    for (gsize size = 1; size < g_bytes_get_size(whole); size++) {
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(whole, NULL), size);
        g_autoptr(GError) error = NULL;
        QnetModelFile file;

        g_assert_false(qnet_formats_read_bytes("part", part, &file, &error));
        g_assert_error(error, QNET_ERROR, QNET_ERROR_INVALID);
    }
}

/* The start of a field that holds a message: 5 bytes, with the length spelt in 4. */
static void open_field(GByteArray *model, int number, guint length)
{
    const guint8 head[] = {number << 3 | 2, length | 128, length >> 7 | 128, length >> 14 | 128,
                           length >> 21};

    g_byte_array_append(model, head, sizeof head);
}

static void test_deep_nesting(void)
{
    /* A graph's node, its attribute and that attribute's graph. */
    static const int cycle[] = {1, 5, 6};
    const guint depth = 300000;
    GByteArray *const model = onnx_begin();

    open_field(model, 7, 5 * depth);
    for (guint i = 0; i < depth; i++)
        open_field(model, cycle[i % 3], 5 * (depth - 1 - i));
    check_refused(model, QNET_ERROR_UNSUPPORTED, "* the operator is not supported");
}

static void test_too_many_parts(void)
{
    const guint count = 1000000;
    GByteArray *const model = onnx_begin();

    open_field(model, 7, 5 * count);
    for (guint i = 0; i < count; i++)
        open_field(model, 1, 0);
    check_refused(model, QNET_ERROR_LIMIT, "* too many parts");
}

/* Most of these files declare one size. */
static void test_any_size(void)
{
    static const char *const names[] = {"face_detection_yunet_2023mar",
                                        "face_detection_yunet_2023mar_int8", "yunet_n_640_640",
                                        "yunet_n_dynamic", "yunet_s_dynamic"};

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strdup_printf("models/yunet/%s.onnx", names[i]);
        g_autofree char *path = test_data_or_skip(name);

        if (!path)
            return;

        g_autoptr(QnetGraph) graph = load(path, NORMAL_OUTPUTS, NULL);
        g_auto(Input) input = input_from_noise(96, 32, (QnetInputHint){.scale = {1, 1, 1}});
        g_autoptr(GHashTable) results = run(graph, REFERENCE, &input, NULL);
        g_assert_true(
            qnet_shape_equal(&result(results, "kps_8")->shape, &(QnetShape){3, {1, 48, 10}}));
        for (guint j = 0; j < graph->nodes->len; j++) {
            const QnetNode *const node = g_ptr_array_index(graph->nodes, j);

            g_assert_cmpint(node->op, !=, QNET_OP_IDENTITY);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/onnx/qlinear", GINT_TO_POINTER(FALSE), test_quantised);
    g_test_add_data_func("/onnx/qdq", GINT_TO_POINTER(TRUE), test_quantised);
    g_test_add_func("/onnx/levels", test_levels);
    g_test_add_func("/onnx/bad-layers", test_bad_layers);
    g_test_add_func("/onnx/bad-constants", test_bad_constants);
    g_test_add_func("/onnx/external-data", test_external_data);
    g_test_add_func("/onnx/fused-conv", test_fused_conv);
    g_test_add_func("/onnx/fused-matmul", test_fused_matmul);
    g_test_add_func("/onnx/activations", test_activations);
    g_test_add_func("/onnx/truncated", test_truncated);
    g_test_add_func("/onnx/deep-nesting", test_deep_nesting);
    g_test_add_func("/onnx/too-many-parts", test_too_many_parts);
    g_test_add_func("/onnx/any-size", test_any_size);
    return g_test_run();
}
