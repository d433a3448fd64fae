/* Espresso's layers as nodes. docs/formats.md says which meanings are inferred. */
#include "formats/espresso/reader.h"

#include <math.h>

static int integer(QnetEspressoReader *r, const char *key, int fallback, int min, int max)
{
    return qnet_espresso_int(&r->build, r->layer, key, fallback, min, max);
}

static gboolean flag(QnetEspressoReader *r, const char *key)
{
    return integer(r, key, 0, 0, 1);
}

static int dimension(QnetEspressoReader *r, const char *key)
{
    return integer(r, key, 0, 1, QNET_MAX_CONSTANTS);
}

static int extent(QnetEspressoReader *r, const char *key, int fallback)
{
    return integer(r, key, fallback, 1, QNET_MAX_WINDOW);
}

static int margin(QnetEspressoReader *r, const char *key)
{
    return integer(r, key, 0, 0, QNET_MAX_WINDOW);
}

static int mode(QnetEspressoReader *r, const char *key)
{
    return integer(r, key, 0, G_MININT, G_MAXINT);
}

static float real(QnetEspressoReader *r, const char *key, float fallback)
{
    return qnet_espresso_float(&r->build, r->layer, key, fallback);
}

static QnetTensor *refuse(QnetEspressoReader *r, const char *key)
{
    return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "'%s' %g is not supported", key,
                           real(r, key, 0));
}

/* For a key of which one value is understood. */
static void expect(QnetEspressoReader *r, const char *key, float value)
{
    if (real(r, key, value) != value)
        refuse(r, key);
}

static QnetTensor *activate(QnetEspressoReader *r, QnetTensor *x)
{
    expect(r, "has_prelu", 0);
    expect(r, "negative_slope", 0);
    if (flag(r, "has_relu") || flag(r, "fused_relu"))
        x = qnet_build_clip(&r->build, x, 0, INFINITY);
    if (flag(r, "has_tanh") || flag(r, "fused_tanh"))
        x = qnet_build_op(&r->build, QNET_OP_TANH, x, NULL);
    return x;
}

/* Layers with weights. */

static QnetTensor *read_bias(QnetEspressoReader *r, int outputs)
{
    const QnetShape shape = {1, {outputs}};

    if (qnet_espresso_has_array(r, "biases"))
        return qnet_espresso_read_array(r, "biases", QNET_NUMBER_FLOAT32, shape);
    if (flag(r, "has_biases"))
        return qnet_espresso_read_array(r, "blob_biases", QNET_NUMBER_FLOAT32, shape);
    return qnet_build_constant(&r->build, shape, NULL);
}

/* Bytes that span a range for each output: all the minima, then all the maxima. */
static QnetTensor *read_ranged_weights(QnetEspressoReader *r, QnetShape shape)
{
    const int outputs = shape.dims[0];
    QnetTensor *const weights =
        qnet_espresso_read_array(r, "quantization_lut_weights_blob", QNET_NUMBER_UINT8, shape);
    const QnetTensor *const ranges = qnet_espresso_read_array(
        r, "quantization_ranges_blob", QNET_NUMBER_FLOAT32, (QnetShape){2, {2, outputs}});

    if (!ranges)
        return NULL;

    const gssize length = qnet_shape_elements(&shape) / outputs;
    for (int o = 0; o < outputs; o++) {
        const float min = ranges->values[o], max = ranges->values[outputs + o];

        for (gssize i = o * length; i < (o + 1) * length; i++)
            weights->values[i] = min + weights->values[i] * (max - min) / 255;
    }
    return weights;
}

static QnetTensor *read_weights(QnetEspressoReader *r, QnetShape shape)
{
    if (qnet_espresso_has_array(r, "blob_weights_f16"))
        return qnet_espresso_read_array(r, "blob_weights_f16", QNET_NUMBER_FLOAT16, shape);
    if (qnet_espresso_has_array(r, "quantization_lut_weights_blob"))
        return read_ranged_weights(r, shape);
    return qnet_espresso_read_array(r, "blob_weights", QNET_NUMBER_FLOAT32, shape);
}

static QnetWindow read_window(QnetEspressoReader *r, int width, int height)
{
    QnetWindow window = {
        .y = {height, extent(r, "stride_y", 1), extent(r, "dilation_y", 1)},
        .x = {width, extent(r, "stride_x", 1), extent(r, "dilation_x", 1)},
    };

    expect(r, "pad_fill_mode", 0);
    expect(r, "pad_value", 0);
    if (mode(r, "pad_mode") == 1) {
        window.padding = QNET_PADDING_SAME_UPPER;
        return window;
    }
    expect(r, "pad_mode", 0);
    window.y.pad_begin = margin(r, "pad_t");
    window.y.pad_end = margin(r, "pad_b");
    window.x.pad_begin = margin(r, "pad_l");
    window.x.pad_end = margin(r, "pad_r");
    return window;
}

static void need_picture(QnetEspressoReader *r)
{
    if (r->inputs[0]->width)
        qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "it is not supported on tokens");
}

static QnetTensor *convolution(QnetEspressoReader *r)
{
    const QnetWindow window = read_window(r, extent(r, "Nx", 0), extent(r, "Ny", 0));
    const int inputs = dimension(r, "K"), outputs = dimension(r, "C");
    const int groups = integer(r, "n_groups", 1, 1, inputs);

    need_picture(r);
    expect(r, "has_batch_norm", 0);
    expect(r, "n_parallel", 1);
    if (inputs % groups != 0)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                               "%d channels do not divide into %d groups", inputs, groups);

    QnetTensor *const weights =
        read_weights(r, (QnetShape){4, {outputs, inputs / groups, window.y.size, window.x.size}});
    QnetTensor *const operands[] = {r->x, weights, read_bias(r, outputs)};
    QnetNode *const node = qnet_build_windowed(&r->build, QNET_OP_CONV, &window, operands, 3);
    if (!node)
        return NULL;
    node->groups = groups;
    return activate(r, node->output);
}

/* A column's bytes run piecewise linearly through its minimum, quartiles and maximum. */
static float decode_quartiles(float byte, const float p[4])
{
    if (byte <= 64)
        return p[0] + (p[1] - p[0]) * byte / 64;
    if (byte <= 192)
        return p[1] + (p[2] - p[1]) * (byte - 64) / 128;
    return p[2] + (p[3] - p[2]) * (byte - 192) / 63;
}

static QnetTensor *read_embeddings(QnetEspressoReader *r, int rows, int width)
{
    const QnetShape shape = {2, {rows, width}};

    if (mode(r, "quantization_mode") != 2)
        return refuse(r, "quantization_mode");

    const QnetTensor *const quartiles =
        qnet_espresso_read_array(r, "Q", QNET_NUMBER_FLOAT32, (QnetShape){2, {width, 4}});
    QnetTensor *const table = qnet_espresso_read_array(r, "W_int8", QNET_NUMBER_UINT8, shape);
    const QnetTensor *const bias = read_bias(r, width);

    for (int c = 0; bias && c < width; c++) {
        const float *const p = quartiles->values + 4 * c;

        if (p[0] > p[1] || p[1] > p[2] || p[2] > p[3])
            return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                                   "'Q' does not hold four ascending values for column %d", c);
        for (int i = c; i < rows * width; i += width)
            table->values[i] = decode_quartiles(table->values[i], p) + bias->values[c];
    }
    return table;
}

static QnetTensor *look_up(QnetEspressoReader *r, int rows, int width)
{
    QnetBuilder *const b = &r->build;
    QnetTensor *const inputs[] = {read_embeddings(r, rows, width), r->x};
    QnetTensor *const found = qnet_build_along(b, QNET_OP_GATHER, 0, inputs, 2);

    r->result.width = width;
    return activate(r, qnet_build_rows_to_picture(b, found, width));
}

/* A dense layer takes each token of a sequence, or the whole of a picture. */
static QnetNode *dense(QnetEspressoReader *r, QnetTensor *weights, QnetTensor *bias)
{
    if (r->build.error)
        return NULL;

    QnetTensor *x = r->x;
    if (r->result.width)
        r->result.width = weights->shape.dims[0];
    else
        x = qnet_build_reshape(&r->build, x, (QnetShape){4, {1, weights->shape.dims[1], 1, 1}});
    return qnet_build_node(&r->build, QNET_OP_CONV, (QnetTensor *[]){x, weights, bias}, 3);
}

static QnetTensor *integer_product(QnetEspressoReader *r, QnetShape shape)
{
    static const char *const extras[] = {"has_biases", "has_relu", "has_tanh", "has_prelu"};

    for (gsize i = 0; i < G_N_ELEMENTS(extras); i++)
        expect(r, extras[i], 0);
    if (mode(r, "quantization_mode") != 5)
        return refuse(r, "quantization_mode");
    r->result.kind = QNET_ESPRESSO_SUMS;
    r->result.weights = qnet_espresso_read_array(r, "W_int8", QNET_NUMBER_INT8, shape);
    return r->x;
}

static QnetTensor *inner_product(QnetEspressoReader *r)
{
    const int inputs = dimension(r, "nB"), outputs = dimension(r, "nC");
    const QnetShape shape = {4, {outputs, inputs, 1, 1}};

    if (r->inputs[0]->kind == QNET_ESPRESSO_LEVELS)
        return integer_product(r, shape);
    if (r->inputs[0]->kind != QNET_ESPRESSO_REAL)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "it cannot take blob '%s'",
                               r->inputs[0]->name);
    if (flag(r, "is_lookup"))
        return look_up(r, inputs, outputs);
    if (qnet_espresso_has_array(r, "W_int8"))
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                               "int8 weights need an input from dynamic_quantize");

    QnetTensor *const weights = read_weights(r, shape);
    const QnetNode *const node = dense(r, weights, read_bias(r, outputs));
    return node ? activate(r, node->output) : NULL;
}

static QnetTensor *dynamic_quantize(QnetEspressoReader *r)
{
    expect(r, "simple_mode", 1);
    r->result.kind = QNET_ESPRESSO_LEVELS;
    return r->x;
}

static QnetTensor *dynamic_dequantize(QnetEspressoReader *r)
{
    const QnetEspressoBlob *const sums = r->inputs[0], *const scale = r->inputs[1];
    const float divisor = real(r, "w_quantization_scale", 0);

    expect(r, "simple_mode", 1);
    if (sums->kind != QNET_ESPRESSO_SUMS || scale->kind != QNET_ESPRESSO_SCALE ||
        scale->tensor != sums->tensor)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                               "it must take an int8 inner_product and the scale of its input");
    if (divisor < 1e-30f || divisor > 1e30f)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "'w_quantization_scale' is %g",
                               divisor);

    /* A copy, since two layers could scale the same sums differently. */
    const int outputs = sums->weights->shape.dims[0];
    QnetTensor *const weights =
        qnet_build_constant(&r->build, sums->weights->shape, sums->weights->values);
    QnetNode *const node = dense(r, weights, read_bias(r, outputs));
    if (!node)
        return NULL;
    node->dynamic_input = TRUE;
    weights->weight_scales = g_new(float, outputs);
    for (int o = 0; o < outputs; o++)
        weights->weight_scales[o] = 1 / divisor;
    return activate(r, node->output);
}

/* Layers without weights. */

static QnetTensor *pool(QnetEspressoReader *r)
{
    const QnetOp op = flag(r, "avg_or_max") ? QNET_OP_MAX_POOL : QNET_OP_AVERAGE_POOL;
    QnetWindow window = {.y = {1, 1, 1}, .x = {1, 1, 1}, .global = TRUE};

    need_picture(r);
    if (!flag(r, "is_global"))
        window = read_window(r, extent(r, "size_x", 0), extent(r, "size_y", 0));
    window.count_pad = !flag(r, "average_count_exclude_padding");

    const QnetNode *const node = qnet_build_windowed(&r->build, op, &window, &r->x, 1);
    return node ? node->output : NULL;
}

/* Returns how many there are. The bits of "axis_mode" are w, h, k, n and the tokens. */
static int reduced_axes(QnetEspressoReader *r, int axes[3])
{
    const int tokens = 16, mask = mode(r, "axis_mode");
    int count = 0;

    if (r->result.width) {
        axes[0] = 2;
        return flag(r, "nd_mode") ? mode(r, "nd_axis") == 0 : mask == tokens;
    }
    for (int bit = 0; bit < 3 && mask > 0 && mask < 8; bit++)
        if (mask >> bit & 1)
            axes[count++] = 3 - bit;
    return count;
}

static QnetTensor *reduce(QnetEspressoReader *r)
{
    static const QnetOp ops[] = {QNET_OP_REDUCE_SUM, QNET_OP_REDUCE_MEAN};
    const int kind = mode(r, "mode");
    int axes[3];
    const int n_axes = reduced_axes(r, axes);

    if (kind != 0 && kind != 1)
        return refuse(r, "mode");
    if (n_axes == 0)
        return refuse(r, flag(r, "nd_mode") ? "nd_axis" : "axis_mode");

    QnetTensor *const y =
        qnet_build_op(&r->build, ops[kind], r->x, qnet_build_ints(&r->build, axes, n_axes));
    if (y)
        y->producer->keep_axes = TRUE;
    return y;
}

static QnetTensor *softmax(QnetEspressoReader *r)
{
    expect(r, "C", 2);
    return qnet_build_along(&r->build, QNET_OP_SOFTMAX, 1, &r->x, 1);
}

static QnetTensor *general_padding(QnetEspressoReader *r)
{
    const int pads[] = {0, 0, margin(r, "pad_t"), margin(r, "pad_l"),
                        0, 0, margin(r, "pad_b"), margin(r, "pad_r")};

    need_picture(r);
    expect(r, "pad_fill_mode", 0);
    expect(r, "pad_pad_mode", 0);

    QnetTensor *const list = qnet_build_ints(&r->build, pads, G_N_ELEMENTS(pads));
    QnetTensor *const value = qnet_build_scalar(&r->build, real(r, "pad_value", 0));
    return qnet_build_along(&r->build, QNET_OP_PAD, 0, (QnetTensor *[]){r->x, list, value}, 3);
}

static QnetTensor *activation(QnetEspressoReader *r)
{
    switch (mode(r, "mode")) {
    case 0:
        return qnet_build_clip(&r->build, r->x, 0, INFINITY);
    case 6:
        return qnet_build_linear(&r->build, r->x, real(r, "alpha", 1), real(r, "beta", 0));
    default:
        return refuse(r, "mode");
    }
}

static QnetTensor *combine(QnetEspressoReader *r, QnetOp op)
{
    if (r->n_inputs == 1)
        return qnet_build_op(&r->build, op, r->x,
                             qnet_build_scalar(&r->build, real(r, "alpha", 1)));
    expect(r, "alpha", 1);
    return qnet_build_op(&r->build, op, r->x, r->inputs[1]->tensor);
}

static QnetTensor *elementwise(QnetEspressoReader *r)
{
    enum {
        ADD = 0,
        MULTIPLY = 1,
        RECIPROCAL = 10,
        AT_LEAST = 25,
        EXP = 27
    };
    QnetBuilder *const b = &r->build;
    const int operation = mode(r, "operation");

    expect(r, "beta", 0);
    if (operation == ADD || operation == MULTIPLY)
        return activate(r, combine(r, operation == ADD ? QNET_OP_ADD : QNET_OP_MUL));
    if (r->n_inputs == 1 && operation == AT_LEAST)
        return activate(r, qnet_build_clip(b, r->x, real(r, "alpha", 0), INFINITY));
    if (r->n_inputs != 1 || (operation != RECIPROCAL && operation != EXP))
        return refuse(r, "operation");
    expect(r, "alpha", 1);
    return activate(r, operation == EXP
                           ? qnet_build_op(b, QNET_OP_EXP, r->x, NULL)
                           : qnet_build_op(b, QNET_OP_DIV, qnet_build_scalar(b, 1), r->x));
}

const QnetEspressoLayer *qnet_espresso_find_layer(const char *type)
{
    static const QnetEspressoLayer layers[] = {
        {"activation", activation, 1, 1, 1},
        {"convolution", convolution, 1, 1, 1},
        {"dynamic_dequantize", dynamic_dequantize, 2, 2, 1, .takes_integers = TRUE},
        {"dynamic_quantize", dynamic_quantize, 1, 1, 2},
        {"elementwise", elementwise, 1, 2, 1},
        {"general_padding", general_padding, 1, 1, 1},
        {"inner_product", inner_product, 1, 1, 1, .takes_integers = TRUE},
        {"pool", pool, 1, 1, 1},
        {"reduce", reduce, 1, 1, 1},
        {"softmax", softmax, 1, 1, 1},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(layers); i++)
        if (g_str_equal(layers[i].type, type))
            return &layers[i];
    return NULL;
}
