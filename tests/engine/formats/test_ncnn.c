/* ncnn models, on cases small enough to work out by hand. check_ncnn.py compares with ncnn itself.
 */
#include "harness.h"
#include "samples.h"
#include "support/data.h"

#include <math.h>
#include <string.h>

#define FLOAT_TAG 0

/* The layers turn "x", which is 0 to 11 as 2x2x3, into "y". */
typedef struct {
    const char *layers;
    QnetShape shape;
    float expected[16];
    int n_weights;
    float weights[12];
} Case;

/* clang-format off */
static const Case cases[] = {
    {"Convolution l 1 1 x y 0=1 1=2 5=1 6=8 9=3 -23310=2,0,11", {4, {1, 1, 1, 2}}, {10.5f, 11},
     10, {FLOAT_TAG, 1, 0, 0, 0, 0, 0, 0, 1, 0.5f}},
    {"ConvolutionDepthWise l 1 1 x y 0=2 1=2 11=1 3=2 4=-234 6=4 7=2", {4, {1, 2, 1, 2}},
     {0, 21, -6, -8}, 5, {FLOAT_TAG, 1, 10, 0, -1}},
    /* The input rounds to halves of 0, 1, 1, 2...; the weights to 127 and -25 hundredths. */
    {"Convolution l 1 1 x y 0=1 1=1 6=2 8=2", {4, {1, 1, 2, 3}},
     {-1.5f, 0.54f, 0.54f, 2.58f, 2.58f, 4.62f}, 5, {FLOAT_TAG, 2, -0.254f, 100, 0.5f}},
    {"Pooling l 1 1 x y 1=2 2=2", {4, {1, 2, 1, 2}}, {4, 5, 10, 11}},
    {"Pooling l 1 1 x y 0=1 1=2 2=2 6=1", {4, {1, 2, 1, 2}}, {2, 1.75f, 8, 4.75f}},
    {"Pooling l 1 1 x y 0=1 4=1", {2, {1, 2}}, {2.5f, 8.5f}},
    {"Pooling a 1 1 x p 4=1\nBinaryOp l 2 1 x p y 0=7", {4, {1, 2, 2, 3}},
     {5, 4, 3, 2, 1, 0, 5, 4, 3, 2, 1, 0}},
    {"Reshape a 1 1 x r 0=0 1=-1\nInnerProduct l 1 1 r y 0=1 2=3", {3, {1, 4, 1}}, {2, 5, 8, 11},
     4, {FLOAT_TAG, 0, 0, 1}},
    {"Permute l 1 1 x y 0=4", {4, {1, 3, 2, 2}}, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}},
    {"Crop l 1 1 x y 0=1 2=1 3=1 4=-233 5=-233", {4, {1, 1, 2, 1}}, {7, 10}},
    {"Slice a 1 2 x p q -23300=2,1,-233 1=2\nConcat l 2 1 q p y 0=-1", {4, {1, 2, 2, 3}},
     {1, 2, 0, 4, 5, 3, 7, 8, 6, 10, 11, 9}},
    {"Interp l 1 1 x y 0=2 3=1 4=2 6=0", {4, {1, 2, 1, 2}}, {1.75f, 3.25f, 7.75f, 9.25f}},
    {"BatchNorm a 1 1 x n 0=2\nPooling l 1 1 n y 4=1", {2, {1, 2}}, {4, 1},
     8, {2, 1, 1, 11, 4, 1, 0, 1}},
    {"Split l 1 2 x y z", {4, {1, 2, 2, 3}}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
};
/* clang-format on */

/* The MemoryData layer is there so that no .bin file is empty. */
static void test_layers(void)
{
    const Input input = {{4, {1, 2, 2, 3}}, (float[]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}};
    g_autoptr(Folder) folder = folder_new();

    for (const Case *c = cases; c < cases + G_N_ELEMENTS(cases); c++) {
        g_autofree char *param =
            g_strdup_printf("7767517\n%d 9\nInput x 0 1 x\n%s\nMemoryData m 0 1 m 0=1\n",
                            strchr(c->layers, '\n') ? 4 : 3, c->layers);
        g_autoptr(GBytes) bin = g_bytes_new(c->weights, (c->n_weights + 1) * sizeof(float));

        g_test_message("%s", c->layers);
        folder_write(folder, "model.bin", bin);

        g_autoptr(QnetGraph) graph =
            load(folder_write_text(folder, "model.param", param), NORMAL_OUTPUTS, NULL);
        g_autoptr(GHashTable) results = run(graph, REFERENCE, &input, NULL);
        const Result *const y = result(results, "y");

        g_assert_true(qnet_shape_equal(&y->shape, &c->shape));
        for (gsize i = 0; i < y->count; i++)
            g_assert_cmpfloat_with_epsilon(y->values[i], c->expected[i], 1e-5);
    }
}

/* The runtime quantises the float layers as it goes. */
static void assert_near_reference(const QnetGraph *graph, const Input *input)
{
    g_autoptr(GHashTable) expected = run(graph, REFERENCE, input, NULL);

    for (int engine = REFERENCE; find_engine(&engine); engine++) {
        g_autoptr(GHashTable) results = run(graph, engine, input, NULL);

        for (guint i = 0; i < graph->outputs->len; i++) {
            const char *const name = ((const QnetTensor *)graph->outputs->pdata[i])->name;
            const Result *const a = result(results, name), *const b = result(expected, name);

            g_assert_true(qnet_shape_equal(&a->shape, &b->shape));
            for (gsize n = 0; n < a->count; n++)
                g_assert_cmpfloat_with_epsilon(a->values[n], b->values[n], 0.05);
        }
    }
}

static void test_any_size(void)
{
    const QnetInputHint feed = {.mean = {128, 128, 128}, .scale = {0.01f, 0.01f, 0.01f}};
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) bin = sample_ncnn_weights();

    folder_write(folder, "model.bin", bin);

    g_autoptr(QnetGraph) graph =
        load(folder_write_text(folder, "model.param", sample_ncnn), NORMAL_OUTPUTS, NULL);
    const QnetTensor *const declared = g_ptr_array_index(graph->inputs, 0);
    g_assert_true(qnet_shape_equal(&declared->shape, &(QnetShape){4, {1, 3, -1, -1}}));

    for (int side = 9; side < 40; side += 7) {
        g_auto(Input) input = input_from_noise(side, 50 - side, feed);

        assert_near_reference(graph, &input);
    }
}

static void test_real_model(gconstpointer name)
{
    g_autofree char *path = test_data_or_skip(name);

    if (!path)
        return;

    g_autoptr(QnetGraph) graph = load(path, NORMAL_OUTPUTS, NULL);
    for (int side = 64; side <= 640; side += 96) {
        g_autoptr(GError) error = NULL;
        g_autoptr(QnetSizedGraph) sized =
            qnet_sized_graph_new(graph, &(QnetShape){4, {1, 3, side, 704 - side}}, &error);

        g_assert_no_error(error);
        g_assert_cmpuint(sized->work, >, 10000000);
    }
}

static void test_refusals(void)
{
    static const Edit edits[] = {
        {"33 38", "34 38", QNET_ERROR_INVALID, "*model.param: it declares 34 layers but has 33"},
        {"33 38", "999999999 38", QNET_ERROR_LIMIT, "*line 2: more than 16384 layers"},
        {"33 38", "-1 38", QNET_ERROR_INVALID, "*line 2: expected the number of layers*"},
        {"Swish", "LSTM", QNET_ERROR_UNSUPPORTED, "*line 19, LSTM 'swish': this type is not*"},
        {"1 1 m0 n", "1 1 m0", QNET_ERROR_INVALID, "*line 19*ends before its last blob"},
        {"1 1 m0 n", "1 1 m9 n", QNET_ERROR_INVALID, "*no earlier layer produces blob 'm9'"},
        {"1 1 m0 n", "1 1 m0 a", QNET_ERROR_INVALID, "*blob 'a' is produced twice"},
        {"1 1 m0 n", "2 1 m0 m0 n", QNET_ERROR_INVALID, "*cannot have 2 inputs and 1 outputs"},
        {"1 1 m0 n", "1 1 m0 n 7=1", QNET_ERROR_UNSUPPORTED, "*key 7 is not supported"},
        {"5=0.5", "5=0,5", QNET_ERROR_INVALID, "*key 5 has 2 values separated by commas*"},
        {"5=0.5", "ééééééééééééééééééé近", QNET_ERROR_INVALID, "*é*' is not key=number"},
        {"5=0.5", "5=x", QNET_ERROR_INVALID, "*'5=x' is not key=number"},
        {"5=0.5", "5=0.5 5=1", QNET_ERROR_INVALID, "*key 5 is given twice"},
        {"5=0.5", "99=1", QNET_ERROR_INVALID, "*'99=1' is not key=number"},
        {"=2,0.5,2.0", "=3,0.5,2.0", QNET_ERROR_INVALID, "*does not start with its length, 2"},
        {"0=8 1=3 3=2", "0=8 1=3 3=0", QNET_ERROR_INVALID, "*key 3 is 0, but must be*"},
        {"0=8 1=3 3=2", "0=8 3=2", QNET_ERROR_INVALID, "*key 1 is missing*"},
        {"c3 i 0=1 4=1", "c3 i 0=1 7=1 8=2", QNET_ERROR_UNSUPPORTED, "*adaptive pooling*"},
        {"6=216", "6=217", QNET_ERROR_INVALID, "*217 weights do not divide*"},
        {"6=216", "6=72000000", QNET_ERROR_INVALID, "*model.bin ends after*cut short*"},
        {"6=216", "6=144", QNET_ERROR_INVALID, "*line *"},
        {"7=8 8=101", "7=8", QNET_ERROR_INVALID, "*integer weights where this layer takes floats"},
        {"7=8 8=101", "7=3 8=101", QNET_ERROR_INVALID, "*8 outputs do not divide into 3 groups"},
        {"data 0=48", "data 0=47", QNET_ERROR_INVALID, "*model.bin has * another model"},
        {"scores 0=1 1=1", "scores 0=1", QNET_ERROR_UNSUPPORTED, "*old meaning*"},
        {"scores 0=1", "scores 0=2", QNET_ERROR_INVALID, "*blob 'w' has 2 axes, so no axis 2"},
        {"u 0=2", "u 0=3", QNET_ERROR_UNSUPPORTED, "*resize type 3*"},
    };
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GBytes) bin = sample_ncnn_weights();

    folder_write(folder, "model.bin", bin);
    assert_edits_refused(folder, "model.param", sample_ncnn, edits, G_N_ELEMENTS(edits));

    g_autoptr(GBytes) not_a_number = g_bytes_new((float[]){NAN}, sizeof(float));
    folder_write(folder, "model.bin", not_a_number);
    assert_refused(folder_write_text(folder, "model.param",
                                     "7767517\n2 2\nInput x 0 1 x\nPReLU l 1 1 x y 0=1\n"),
                   QNET_ERROR_INVALID, "*byte 0 of *model.bin holds an infinity or a NaN");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ncnn/layers", test_layers);
    g_test_add_func("/ncnn/any-size", test_any_size);
    g_test_add_func("/ncnn/refusals", test_refusals);
    g_test_add_data_func("/ncnn/real/1mb", "models/facedetector_1mb_ncnn/face.param",
                         test_real_model);
    g_test_add_data_func("/ncnn/real/retinaface", "models/retinaface_mnet25_ncnn/mnet.25-opt.param",
                         test_real_model);
    g_test_add_data_func("/ncnn/real/scrfd", "models/scrfd_ncnn/scrfd_500m_kps-opt2.param",
                         test_real_model);
    g_test_add_data_func("/ncnn/real/ultraface", "models/ultraface/RFB-320.param", test_real_model);
    return g_test_run();
}
