/* Layers with weights or a window. */
#include "formats/onnx/reader.h"
#include "formats/rearrange.h"
#include "graph/uses.h"

#include <math.h>
#include <string.h>

static QnetWindow read_window(QnetOnnxReader *r, int height, int width)
{
    static const char *const paddings[] = {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL};
    static const QnetPadding kinds[] = {QNET_PADDING_EXPLICIT, QNET_PADDING_SAME_UPPER,
                                        QNET_PADDING_SAME_LOWER, QNET_PADDING_EXPLICIT};
    int sizes[] = {height, width}, strides[] = {1, 1}, dilations[] = {1, 1}, pads[4] = {0};

    qnet_onnx_ints(r, "kernel_shape", sizes, 2);
    qnet_onnx_ints(r, "strides", strides, 2);
    qnet_onnx_ints(r, "dilations", dilations, 2);
    qnet_onnx_ints(r, "pads", pads, 4);
    return (QnetWindow){
        .y = {sizes[0], strides[0], dilations[0], pads[0], pads[2]},
        .x = {sizes[1], strides[1], dilations[1], pads[1], pads[3]},
        .padding = kinds[qnet_onnx_choice(r, "auto_pad", paddings)],
        .round_up = qnet_onnx_int(r, "ceil_mode", 0) != 0,
        .count_pad = qnet_onnx_int(r, "count_include_pad", 0) != 0,
    };
}

QnetTensor *qnet_onnx_pool(QnetOnnxReader *r, QnetTensor *x)
{
    QnetWindow window = read_window(r, 1, 1);

    window.global = strstr(r->node->op_type, "Global") != NULL;
    if (!window.global && !qnet_onnx_attribute(r, "kernel_shape"))
        return qnet_onnx_invalid(r, "it has no kernel_shape");
    if (qnet_onnx_int(r, "channels_last", 0))
        return qnet_onnx_unsupported(r, "channels_last is not supported");

    const QnetNode *const node = qnet_build_windowed(&r->builder, r->op, &window, &x, 1);
    return node ? node->output : NULL;
}

static QnetTensor *build_pool(QnetOnnxReader *r)
{
    return qnet_onnx_pool(r, r->op == QNET_OP_MAX_POOL ? qnet_onnx_moved_input(r)
                                                       : qnet_onnx_input(r, 0));
}

/* Whether the file's own integers can serve as filters that run along `axis`. */
static gboolean has_integer_filters(const QnetOnnxValue *weights, int axis)
{
    return weights->bytes && (qnet_shape_elements(&weights->scaling.scales->shape) == 1 ||
                              weights->scaling.axis == axis);
}

/* Copies constant weights, whose filters run along their first axis or their second and last, into
 * a convolution's of `shape`. */
static QnetTensor *arrange_filters(QnetOnnxReader *r, const QnetOnnxValue *weights, int axis,
                                   QnetShape shape)
{
    const gboolean integers = has_integer_filters(weights, axis);
    const float *const source = integers ? weights->bytes->values : weights->tensor->values;
    const gssize count = qnet_shape_elements(&shape);

    if (count <= 0)
        return qnet_onnx_invalid(r, "it has no weights");

    QnetTensor *const filters = qnet_build_constant(&r->builder, shape, NULL);
    if (!filters)
        return NULL;

    const gsize outputs = shape.dims[0], taps = count / outputs;
    filters->weight_scales = integers ? g_new(float, outputs) : NULL;
    for (gsize o = 0; o < outputs; o++) {
        const float zero = integers ? qnet_onnx_pick(weights->scaling.zeros, o) : 0;

        for (gsize i = 0; i < taps; i++)
            filters->values[o * taps + i] =
                source[axis == 0 ? o * taps + i : i * outputs + o] - zero;
        if (integers)
            filters->weight_scales[o] = qnet_onnx_pick(weights->scaling.scales, o);
    }
    return filters;
}

QnetTensor *qnet_onnx_conv(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights,
                           QnetTensor *bias)
{
    if (r->builder.error)
        return NULL;

    const QnetShape shape = weights->tensor->shape;
    if (weights->tensor->values && shape.rank != 4)
        return qnet_onnx_unsupported(r, "only convolutions in two dimensions are supported");

    QnetTensor *const filters =
        has_integer_filters(weights, 0) ? arrange_filters(r, weights, 0, shape) : weights->tensor;
    const QnetWindow window = read_window(r, shape.dims[2], shape.dims[3]);
    QnetNode *const node = qnet_build_windowed(&r->builder, QNET_OP_CONV, &window,
                                               (QnetTensor *[]){x, filters, bias}, 3);
    if (!node)
        return NULL;
    node->groups = qnet_onnx_int(r, "group", 1);
    return node->output;
}

static QnetTensor *build_conv(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const bias = qnet_onnx_optional_input(r, 2);

    return qnet_onnx_conv(r, x, qnet_onnx_value(r, 1), bias);
}

/* From [I][O / groups][H][W] to a convolution's order. */
static QnetTensor *transpose_filters(QnetOnnxReader *r, const QnetOnnxValue *weights, int groups)
{
    const int *const dims = weights->tensor->shape.dims;

    if (qnet_shape_elements(&weights->tensor->shape) < 1 || groups < 1 || dims[0] % groups != 0)
        return qnet_onnx_invalid(r, "its weights do not fit %d groups", groups);

    const gboolean integers = has_integer_filters(weights, 1);
    const float *const source = integers ? weights->bytes->values : weights->tensor->values;
    const int inputs = dims[0] / groups, outputs = dims[1] * groups, area = dims[2] * dims[3];
    QnetTensor *const filters =
        qnet_build_constant(&r->builder, (QnetShape){4, {outputs, inputs, dims[2], dims[3]}}, NULL);
    if (!filters)
        return NULL;

    float *value = filters->values;
    filters->weight_scales = integers ? g_new(float, outputs) : NULL;
    for (int o = 0; o < outputs; o++) {
        const int first = o / dims[1] * inputs, column = o % dims[1];
        const float zero = integers ? qnet_onnx_pick(weights->scaling.zeros, column) : 0;

        for (int i = first; i < first + inputs; i++) {
            for (int tap = 0; tap < area; tap++)
                *value++ = source[(i * dims[1] + column) * area + tap] - zero;
        }
        if (integers)
            filters->weight_scales[o] = qnet_onnx_pick(weights->scaling.scales, column);
    }
    return filters;
}

static int limit_pad(double pad)
{
    return (int)CLAMP(pad, -G_MAXINT, G_MAXINT);
}

/* "Same" padding leaves the result `stride` times as long as the input. */
static void settle_transposed_pads(QnetWindowAxis *axis, QnetPadding padding, int output_padding)
{
    if (padding != QNET_PADDING_EXPLICIT) {
        const double reach = (axis->size - 1.0) * axis->dilation + 1;
        const int total = MAX(limit_pad(reach + output_padding - axis->stride), 0);

        axis->pad_begin = padding == QNET_PADDING_SAME_UPPER ? total / 2 : total - total / 2;
        axis->pad_end = total - axis->pad_begin;
    }
    axis->pad_end = limit_pad((double)axis->pad_end - output_padding);
}

static QnetTensor *build_conv_transpose(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const bias = qnet_onnx_optional_input(r, 2);
    const QnetOnnxValue *const weights = qnet_onnx_value(r, 1);
    const int groups = qnet_onnx_int(r, "group", 1);
    int output_padding[2] = {0};

    if (!weights)
        return NULL;

    const QnetShape shape = weights->tensor->shape;
    if (!weights->tensor->values || shape.rank != 4)
        return qnet_onnx_unsupported(r, "only stored weights in two dimensions are supported");
    if (qnet_onnx_attribute(r, "output_shape"))
        return qnet_onnx_unsupported(r, "output_shape is not supported");

    QnetWindow window = read_window(r, shape.dims[2], shape.dims[3]);
    qnet_onnx_ints(r, "output_padding", output_padding, 2);
    settle_transposed_pads(&window.y, window.padding, output_padding[0]);
    settle_transposed_pads(&window.x, window.padding, output_padding[1]);
    return qnet_build_transposed_conv(&r->builder, x, transpose_filters(r, weights, groups), bias,
                                      &window, groups);
}

static gboolean is_stored_matrix(const QnetOnnxValue *weights)
{
    return weights->tensor->values && weights->tensor->shape.rank == 2;
}

/* Multiplies the last axis of `x` by a matrix whose outputs run along `axis`. */
static QnetTensor *dense(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights, int axis,
                         QnetTensor *bias)
{
    QnetBuilder *const b = &r->builder;
    const int outputs = weights->tensor->shape.dims[axis],
              width = weights->tensor->shape.dims[!axis];
    QnetTensor *const filters =
        arrange_filters(r, weights, axis, (QnetShape){4, {outputs, width, 1, 1}});
    QnetTensor *const inputs[] = {qnet_build_rows_to_picture(b, x, width), filters, bias};
    QnetTensor *const product = qnet_build_along(b, QNET_OP_CONV, 0, inputs, 3);

    return qnet_build_picture_to_rows_like(b, product, outputs, x);
}

QnetTensor *qnet_onnx_matmul(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights)
{
    if (r->builder.error)
        return NULL;
    return is_stored_matrix(weights)
               ? dense(r, x, weights, 1, NULL)
               : qnet_build_op(&r->builder, QNET_OP_MATMUL, x, weights->tensor);
}

static QnetTensor *build_matmul(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);

    return qnet_onnx_matmul(r, x, qnet_onnx_value(r, 1));
}

static gboolean is_row(const QnetTensor *tensor, int width)
{
    const QnetShape *const shape = &tensor->shape;

    return tensor->values && shape->rank > 0 && shape->dims[shape->rank - 1] == width &&
           qnet_shape_elements(shape) == width;
}

QnetTensor *qnet_onnx_gemm(QnetOnnxReader *r, QnetTensor *x, const QnetOnnxValue *weights,
                           QnetTensor *addend)
{
    QnetBuilder *const b = &r->builder;
    const float alpha = qnet_onnx_float(r, "alpha", 1), beta = qnet_onnx_float(r, "beta", 1);
    const int axis = !qnet_onnx_int(r, "transB", 0);

    if (b->error)
        return NULL;
    if (!is_stored_matrix(weights))
        return qnet_onnx_unsupported(r, "the second factor must be a constant matrix");
    if (qnet_onnx_int(r, "transA", 0))
        x = qnet_build_transpose(b, x, (QnetShape){2, {1, 0}});
    if (alpha == 1 && beta == 1 && addend && is_row(addend, weights->tensor->shape.dims[axis]))
        return dense(r, x, weights, axis, addend);

    QnetTensor *const y = qnet_build_linear(b, dense(r, x, weights, axis, NULL), alpha, 0);
    return addend ? qnet_build_op(b, QNET_OP_ADD, y, qnet_build_linear(b, addend, beta, 0)) : y;
}

static QnetTensor *build_gemm(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const addend = qnet_onnx_optional_input(r, 2);

    return qnet_onnx_gemm(r, x, qnet_onnx_value(r, 1), addend);
}

static QnetTensor *scale_channels(QnetOnnxReader *r, QnetTensor *x, int channels,
                                  const float *scales, const float *offsets)
{
    QnetBuilder *const b = &r->builder;
    const int rank = qnet_tensor_rank(x, r->ranks);

    if (rank >= 2)
        return qnet_build_channel_linear(b, x, rank, channels, scales, offsets);

    QnetTensor *const planes = qnet_build_reshape(b, x, (QnetShape){3, {0, 0, -1}});
    QnetTensor *const y = qnet_build_channel_linear(b, planes, 3, channels, scales, offsets);
    return qnet_build_op(b, QNET_OP_RESHAPE, y, qnet_build_op(b, QNET_OP_SHAPE, x, NULL));
}

static QnetTensor *build_batch_norm(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);
    const QnetTensor *const gain = qnet_onnx_constant_input(r, 1);
    const QnetTensor *const bias = qnet_onnx_constant_input(r, 2);
    const QnetTensor *const mean = qnet_onnx_constant_input(r, 3);
    const QnetTensor *const variance = qnet_onnx_constant_input(r, 4);
    const float epsilon = qnet_onnx_float(r, "epsilon", 1e-5f);

    if (!x || !gain || !bias || !mean || !variance)
        return NULL;
    if (qnet_onnx_int(r, "training_mode", 0))
        return qnet_onnx_unsupported(r, "training is not supported");
    if (gain->shape.rank != 1 || !qnet_shape_equal(&gain->shape, &bias->shape) ||
        !qnet_shape_equal(&gain->shape, &mean->shape) ||
        !qnet_shape_equal(&gain->shape, &variance->shape))
        return qnet_onnx_invalid(r, "its constants must be lists of one length");

    const int channels = gain->shape.dims[0];
    g_autofree float *scales = g_new(float, channels);
    g_autofree float *offsets = g_new(float, channels);
    for (int i = 0; i < channels; i++) {
        scales[i] = gain->values[i] / sqrtf(variance->values[i] + epsilon);
        offsets[i] = bias->values[i] - mean->values[i] * scales[i];
    }
    return scale_channels(r, x, channels, scales, offsets);
}

static QnetTensor *build_prelu(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);
    QnetTensor *slopes = qnet_onnx_input(r, 1);

    /* Before broadcasting came in, a list meant one slope for each channel. */
    if (r->opset < 7 && slopes && slopes->values && slopes->shape.rank == 1) {
        const int rank = qnet_tensor_rank(x, r->ranks);

        if (rank < 2)
            return qnet_onnx_unsupported(r, "in this opset the input's rank must be declared");
        slopes =
            qnet_build_channel_constant(&r->builder, rank, slopes->shape.dims[0], slopes->values);
    }
    return qnet_build_op(&r->builder, QNET_OP_PRELU, x, slopes);
}

const QnetOnnxLayer qnet_onnx_weighted_layers[] = {
    {"AveragePool", build_pool, QNET_OP_AVERAGE_POOL},
    {"BatchNormalization", build_batch_norm},
    {"Conv", build_conv},
    {"ConvTranspose", build_conv_transpose},
    {"Gemm", build_gemm},
    {"GlobalAveragePool", build_pool, QNET_OP_AVERAGE_POOL},
    {"GlobalMaxPool", build_pool, QNET_OP_MAX_POOL},
    {"MatMul", build_matmul},
    {"MaxPool", build_pool, QNET_OP_MAX_POOL},
    {"PRelu", build_prelu},
    {0},
};
