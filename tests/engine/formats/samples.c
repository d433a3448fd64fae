#include "samples.h"

const char sample_awnn[] =
    "7767517\n"
    "21 24\n"
    "Input in 0 1 in 0=20 1=18 2=3 -23328=1,1148273363 -23329=1,128.281006\n"
    "Convolution first 1 1 in a 0=37 1=3 3=2 4=1 5=1 6=999 19=1 20=1 21=60 22=15 24=2 25=1 "
    "-23328=1,1 -23329=1,30.5\n"
    "PReLU leaky 1 1 a b 0=37 20=1 21=21000 22=14 23=2 -23328=1,1 -23329=1,39.1\n"
    "Split fork 1 2 b b0 b1 -23328=1,1 -23329=2,39.1,39.1\n"
    "Convolution wide 1 1 b0 c 0=11 1=3 11=1 4=1 14=0 5=1 6=1221 20=1 21=70 22=15 23=0 24=2 25=1 "
    "26=20660 27=13 -23328=1,1 -23329=1,16.5\n"
    "Pooling peak 1 1 b1 d 1=3 2=2 3=1 5=1 20=1 21=27359 22=15 -23328=1,1 -23329=1,32.6\n"
    "Convolution bare 1 1 d e 0=11 1=1 6=407 20=1 21=50 22=15 -23328=1,1 -23329=1,11.3\n"
    "Interp up 1 1 e f 0=1 3=9 4=10 -23328=1,0 -23329=1,11.3\n"
    "Eltwise sum 2 1 c f g 0=1 20=1 21=20891 22=15 17=23923 18=14 16=1 -23328=1,1 -23329=1,10.5\n"
    "ReLU relu 1 1 g h 20=1 21=23297 22=14 23=1 -23328=1,1 -23329=1,14.9\n"
    "Split again 1 3 h h0 h1 h2 -23328=1,1 -23329=3,14.9,14.9,14.9\n"
    "BatchNorm norm 1 1 h0 i 0=11 20=1 21=31588 22=14 -23328=1,1 -23329=1,14.9\n"
    "Concat join 2 1 i h1 j -23328=1,1 -23329=1,14.9\n"
    "Pooling mean 1 1 j k 0=1 1=2 2=2 5=1 20=1 21=21221 22=14 -23328=1,1 -23329=1,19.3\n"
    "InnerProduct dense 1 1 k l 0=41 1=1 2=18040 20=1 21=112 22=15 24=2 25=1 -23328=1,1 "
    "-23329=1,94.1\n"
    "InnerProduct classes 1 1 l classes 0=9 2=369 20=1 21=375 22=15 25=1 -23328=1,1 -23329=1,20.4\n"
    "Convolution head 1 1 h2 m 0=4 1=1 5=1 6=44 20=1 21=300 22=15 24=2 25=1 -23328=1,1 "
    "-23329=1,23.4\n"
    "PReLU shared 1 1 m n 20=1 21=16396 22=14 23=2 -23328=1,1 -23329=1,23.417\n"
    "Permute turn 1 1 n o 0=3 -23328=1,0 -23329=1,23.417\n"
    "Reshape rows 1 1 o p 0=2 1=1 2=-1 -23328=1,0 -23329=1,21.358831\n"
    "Softmax scores 1 1 p scores 0=2 1=1 -23328=1,0 -23329=1,127.032043\n";

const char sample_mud[] = "[basic]\n"
                          "type = awnn\n"
                          "param = ./model.param\n"
                          "bin = ./model.bin\n"
                          "\n"
                          "[inputs]\n"
                          "in = 18,20,3,127.5, 120 ,110,0.0078125, 0.5, 0.25\n"
                          "\n"
                          "[extra]\n"
                          "inputs_scale=\n";

const char sample_ncnn[] =
    "7767517\n"
    "33 38\n"
    "Input in 0 1 in\n"
    "Convolution half 1 1 in a 0=8 1=3 3=2 4=1 5=1 6=216 9=2 -23310=1,1.000000e-01\n"
    "BatchNorm norm 1 1 a b 0=8 1=1e-5\n"
    "PReLU prelu 1 1 b c 0=8\n"
    "Split fork 1 4 c c0 c1 c2 c3\n"
    "ConvolutionDepthWise int8 1 1 c0 d 0=8 1=3 3=2 4=-233 5=1 6=72 7=8 8=101 9=1\n"
    "Convolution point 1 1 d e 0=8 1=1 6=64 8=2\n"
    "Interp up 1 1 e f 0=1 1=2.0 2=2.0\n"
    "Crop crop 2 1 f c1 g\n"
    "Eltwise sum 2 1 g c2 h 0=1 -23301=2,0.5,2.0\n"
    "Pooling all 1 1 c3 i 0=1 4=1\n"
    "InnerProduct dense 1 1 i j 0=8 1=1 2=64\n"
    "HardSigmoid gate 1 1 j k\n"
    "BinaryOp excite 2 1 h k l 0=2\n"
    "ShuffleChannel shuffle 1 1 l m 0=2\n"
    "Slice halves 1 2 m m0 m1 -23300=2,-233,-233\n"
    "Swish swish 1 1 m0 n\n"
    "TanH tanh 1 1 m1 o\n"
    "Concat join 2 1 o n p\n"
    "Padding pad 1 1 p q 0=1 3=2 5=0.5\n"
    "Pooling peak 1 1 q r 1=3 2=2\n"
    "Scale scale 1 1 r s 0=8 1=1\n"
    "Clip clip 1 1 s t 0=-1.0 1=6.0\n"
    "Interp smooth 1 1 t u 0=2 3=4 4=6\n"
    "Split again 1 2 u u0 u1\n"
    "Permute turn 1 1 u0 v 0=3\n"
    "Reshape rows 1 1 v w 0=2 1=-1\n"
    "Softmax scores 1 1 w scores 0=1 1=1\n"
    "Crop row 1 1 u1 x -23309=1,1 -23310=1,2 -23311=1,1\n"
    "Squeeze squeeze 1 1 x y 1=1\n"
    "Flatten flat 1 1 y z\n"
    "MemoryData data 0 1 data 0=48\n"
    "BinaryOp less 2 1 z data features 0=7\n";

static void put(GByteArray *bytes, guint64 value, guint size)
{
    const guint64 little = GUINT64_TO_LE(value);

    g_byte_array_append(bytes, (const guint8 *)&little, size);
}

static void put_floats(GByteArray *bytes, GRand *random, int count, double min, double max)
{
    for (int i = 0; i < count; i++) {
        const float value = (float)g_rand_double_range(random, min, max);

        g_byte_array_append(bytes, (const guint8 *)&value, sizeof value);
    }
}

GBytes *sample_ncnn_weights(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GByteArray *const bin = g_byte_array_new();

    put(bin, 0x01306b47, 4); /* half: magnitudes from 1/8 to 1/4 */
    for (int i = 0; i < 216; i++)
        put(bin, 0x3000 | (g_rand_int(random) & 0x83ff), 2);
    put_floats(bin, random, 8 + 4 * 8 + 8, 0.1, 1); /* its bias, norm and prelu */

    put(bin, 0x000d4b38, 4); /* int8 */
    for (int i = 0; i < 72; i++)
        put(bin, g_rand_int_range(random, -127, 128), 1);
    put_floats(bin, random, 8, -1, 1);
    put_floats(bin, random, 8, 200, 400);
    put_floats(bin, random, 2, 30, 30);

    put(bin, 0, 4); /* point: floats that are rounded on loading */
    put_floats(bin, random, 64, -0.5, 0.5);
    put_floats(bin, random, 8, 254, 254);
    put_floats(bin, random, 1, 30, 30);

    put(bin, 0, 4); /* dense, scale and data */
    put_floats(bin, random, 64 + 8 + 2 * 8 + 48, -1, 1);
    return g_byte_array_free_to_bytes(bin);
}

#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char sample_classifier[] = JSON({
    "storage": "model.espresso.weights", "format_version": 200, "layers": [
    {"type": "inner_product", "name": "embed", "bottom": "input", "top": "rows", "is_lookup": 1,
     "nB": 50, "nC": 8, "quantization_mode": 2, "has_biases": 1, "blob_biases": 1,
     "weights": {"Q": 3, "W_int8": 5}},
    {"type": "dynamic_quantize", "bottom": "rows", "top": "q1,s1", "simple_mode": 1},
    {"type": "inner_product", "name": "hidden", "bottom": "q1", "top": "sums1", "nB": 8, "nC": 100,
     "quantization_mode": 5, "has_biases": 0, "weights": {"W_int8": 7}},
    {"type": "dynamic_dequantize", "bottom": "sums1,s1", "top": "hidden", "has_relu": true,
     "w_quantization_scale": 94.024185180664062, "weights": {"biases": 9}},
    {"type": "reduce", "bottom": "hidden", "top": "mean", "mode": 1, "axis_mode": 16},
    {"type": "dynamic_quantize", "bottom": "mean", "top": "q2,s2"},
    {"type": "inner_product", "bottom": "q2", "top": "sums2", "nB": 100, "nC": 3,
     "quantization_mode": 5, "weights": {"W_int8": 11}},
    {"type": "dynamic_dequantize", "bottom": "sums2,s2", "top": "logits",
     "w_quantization_scale": 7.6616954803466797, "weights": {"biases": 13}},
    {"type": "softmax", "bottom": "logits", "top": "output", "C": 2}]});

const char sample_convnet[] = JSON({
    "storage": "model.espresso.weights", "format_version": 200,
    "transform_params": {"image": {"scale": 0.5, "bias_r": -1, "bias_b": -3, "is_network_bgr": 1}},
    "layers": [
    {"type": "general_padding", "bottom": "image", "top": "padded", "pad_b": 1, "pad_value": 20},
    {"type": "convolution", "bottom": "padded", "top": "conv", "K": 1, "C": 2, "Nx": 2, "Ny": 1,
     "stride_x": 2, "blob_weights_f16": 1, "has_biases": 1, "blob_biases": 3, "fused_relu": 1},
    {"type": "pool", "bottom": "conv", "top": "peak", "avg_or_max": 1, "size_x": 1, "size_y": 2,
     "stride_y": 2},
    {"type": "activation", "bottom": "peak", "top": "line", "mode": 6, "alpha": 2, "beta": -1},
    {"type": "elementwise", "bottom": "line,peak", "top": "sum", "operation": 0, "alpha": 1},
    {"type": "elementwise", "bottom": "sum", "top": "floor", "operation": 25, "alpha": 4},
    {"type": "reduce", "bottom": "floor", "top": "rows", "mode": 0, "axis_mode": 1},
    {"type": "inner_product", "bottom": "rows", "top": "dense", "nB": 4, "nC": 1,
     "quantization_lut_weights_blob": 5, "quantization_ranges_blob": 7},
    {"type": "elementwise", "bottom": "dense", "top": "inverse", "operation": 10}]});

const char sample_convnet_shape[] = JSON({"layer_shapes": {"image": {"n": 1, "k": 1, "h": 3, "w": 4}}});
/* clang-format on */

typedef struct {
    const void *data;
    gsize size;
} Array;

/* The arrays get the odd ids, and the even ones pad them to 64 bytes. */
static GBytes *espresso_weights(const Array *arrays, gsize count)
{
    GByteArray *const file = g_byte_array_new();
    g_autoptr(GByteArray) contents = g_byte_array_new();

    put(file, 2 * count, 8);
    for (gsize i = 0; i < count; i++) {
        const gsize filler = -(8 + 32 * count + contents->len) % 64;

        put(file, 2 * i, 8);
        put(file, filler, 8);
        put(file, 2 * i + 1, 8);
        put(file, arrays[i].size, 8);
        g_byte_array_append(contents, (const guint8[64]){0}, filler);
        g_byte_array_append(contents, arrays[i].data, arrays[i].size);
    }
    return g_byte_array_free_to_bytes(g_byte_array_append(file, contents->data, contents->len));
}

static void fill_floats(GRand *random, float *values, int count, double limit)
{
    for (int i = 0; i < count; i++)
        values[i] = (float)g_rand_double_range(random, -limit, limit);
}

static void fill_bytes(GRand *random, void *bytes, gsize count, int min, int max)
{
    for (gsize i = 0; i < count; i++)
        ((guint8 *)bytes)[i] = g_rand_int_range(random, min, max + 1);
}

/* The embeddings are small, so that the last layer's large weights leave every class a chance. */
Classifier *classifier_new(int vocabulary)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const gsize table_size = (gsize)vocabulary * CLASSIFIER_WIDTH;
    Classifier *const c = g_malloc(sizeof *c + table_size);

    c->vocabulary = vocabulary;
    for (int column = 0; column < CLASSIFIER_WIDTH; column++) {
        double knot = -0.012;

        for (int i = 0; i < 4; i++) {
            c->quartiles[column][i] = (float)knot;
            knot += g_rand_double_range(random, 0.002, 0.014);
        }
    }
    fill_floats(random, c->bias, CLASSIFIER_WIDTH, 0.003);
    fill_floats(random, c->hidden_bias, CLASSIFIER_HIDDEN, 0.005);
    fill_floats(random, c->last_bias, CLASSIFIER_CLASSES, 0.5);
    fill_bytes(random, c->embeddings, table_size, 0, 255);
    fill_bytes(random, c->hidden, sizeof c->hidden, -127, 127);
    fill_bytes(random, c->last, sizeof c->last, -127, 127);
    return c;
}

GBytes *classifier_weights(const Classifier *c)
{
    const Array arrays[] = {
        {c->bias, sizeof c->bias},
        {c->quartiles, sizeof c->quartiles},
        {c->embeddings, (gsize)c->vocabulary * CLASSIFIER_WIDTH},
        {c->hidden, sizeof c->hidden},
        {c->hidden_bias, sizeof c->hidden_bias},
        {c->last, sizeof c->last},
        {c->last_bias, sizeof c->last_bias},
    };

    return espresso_weights(arrays, G_N_ELEMENTS(arrays));
}

GBytes *sample_convnet_weights(void)
{
    static const guint16 kernels[] = {0x3c00, 0x3c00, 0xbc00, 0x3800}; /* 1, 1; -1, 0.5 */
    static const float bias[] = {0, 2}, range[] = {-1, 4};
    static const guint8 dense[] = {0, 51, 102, 255}; /* -1, 0, 1, 4 */
    const Array arrays[] = {
        {kernels, sizeof kernels},
        {bias, sizeof bias},
        {dense, sizeof dense},
        {range, sizeof range},
    };

    return espresso_weights(arrays, G_N_ELEMENTS(arrays));
}
