/* Quantised layers. Each is read as its float layer between dequantisation and quantisation, which
 * in our graph are a grid on a tensor and scales on integer weights. An input of these layers is
 * followed by its scale and its zero point. */
#include "formats/onnx/reader.h"

static gboolean is_byte(int type)
{
    return type == QNET_ONNX_INT8 || type == QNET_ONNX_UINT8;
}

static QnetOnnxScaling read_scaling(QnetOnnxReader *r, guint index, int axis)
{
    QnetOnnxScaling scaling = {qnet_onnx_constant_input(r, index), NULL, axis};

    if (qnet_onnx_has_input(r, index + 1))
        scaling.zeros = qnet_onnx_constant_input(r, index + 1);
    if (qnet_onnx_int(r, "block_size", 0))
        qnet_onnx_unsupported(r, "quantisation in blocks is not supported");
    return scaling;
}

static gboolean has_one_or(const QnetTensor *list, int count)
{
    return !list || qnet_shape_elements(&list->shape) == 1 ||
           qnet_shape_elements(&list->shape) == count;
}

/* Resolves the axis, and gives the number of consecutive values that share a scale; 0 on failure.
 */
static gsize fit_scaling(QnetOnnxReader *r, QnetOnnxScaling *scaling, const QnetShape *shape)
{
    gsize run = 1;

    if (has_one_or(scaling->scales, 1) && has_one_or(scaling->zeros, 1))
        return QNET_MAX_ELEMENTS;
    scaling->axis += scaling->axis < 0 ? shape->rank : 0;
    if (scaling->axis < 0 || scaling->axis >= shape->rank ||
        qnet_shape_elements(&scaling->scales->shape) != shape->dims[scaling->axis] ||
        !has_one_or(scaling->zeros, shape->dims[scaling->axis])) {
        qnet_onnx_invalid(r, "the scales and zero points do not fit the tensor");
        return 0;
    }
    for (int i = scaling->axis + 1; i < shape->rank; i++)
        run *= MAX(shape->dims[i], 1);
    return run;
}

static QnetGrid make_grid(QnetOnnxReader *r, const QnetOnnxScaling *scaling, gsize index, int type)
{
    const int min = type == QNET_ONNX_INT8 ? -128 : 0;
    const float zero = qnet_onnx_pick(scaling->zeros, index);
    const gboolean zero_fits = zero >= (float)min && zero <= (float)min + 255;
    const QnetGrid grid = {QNET_GRID_DIVIDING, qnet_onnx_pick(scaling->scales, index),
                           zero_fits ? (int)zero : 0, min, min + 255};

    if (!is_byte(type))
        qnet_onnx_unsupported(r, "only int8 and uint8 quantisation is supported");
    else if (!zero_fits || !qnet_grid_is_valid(&grid))
        qnet_onnx_invalid(r, "cannot quantise with scale %g and zero point %g", grid.scale, zero);
    return grid;
}

static QnetGrid activation_grid(QnetOnnxReader *r, const QnetOnnxScaling *scaling, int type)
{
    if (has_one_or(scaling->scales, 1) && has_one_or(scaling->zeros, 1))
        return make_grid(r, scaling, 0, type);
    qnet_onnx_unsupported(r, "only constants can have a scale for each channel");
    return (QnetGrid){0};
}

static QnetTensor *round_to(QnetOnnxReader *r, QnetTensor *x, QnetGrid grid)
{
    QnetTensor *const y = qnet_build_op(&r->builder, QNET_OP_IDENTITY, x, NULL);

    if (y)
        y->grid = grid;
    return y;
}

static QnetOnnxValue dequantise_constant(QnetOnnxReader *r, const QnetOnnxValue *x,
                                         QnetOnnxScaling scaling)
{
    const QnetShape *const shape = &x->tensor->shape;
    const gsize run = fit_scaling(r, &scaling, shape), count = qnet_shape_elements(shape);
    const gsize n_scales = qnet_shape_elements(&scaling.scales->shape);
    QnetTensor *const reals = qnet_build_constant(&r->builder, *shape, NULL);

    for (gsize i = 0; reals && run && i < count; i++) {
        const gsize index = i / run % n_scales;

        reals->values[i] = (x->tensor->values[i] - qnet_onnx_pick(scaling.zeros, index)) *
                           qnet_onnx_pick(scaling.scales, index);
    }
    return (QnetOnnxValue){reals, QNET_ONNX_FLOAT, .bytes = is_byte(x->type) ? x->tensor : NULL,
                           .scaling = scaling};
}

static QnetTensor *dequantise_activation(QnetOnnxReader *r, QnetOnnxValue *x,
                                         const QnetOnnxScaling *scaling)
{
    const QnetGrid grid = activation_grid(r, scaling, x->type);
    QnetBuilder *const b = &r->builder;

    if (b->error)
        return NULL;
    /* A quantised input of the graph is fed with reals, like every other. */
    if (!x->tensor->producer && !x->used && x->levels.kind == QNET_GRID_NONE) {
        x->levels = x->tensor->grid = grid;
        x->tensor->integer = FALSE;
    }
    if (qnet_grid_equal(&x->levels, &grid))
        return x->tensor;

    QnetTensor *const steps = qnet_build_linear(b, qnet_onnx_numbers(r, x), 1, (float)-grid.zero);
    return round_to(r, qnet_build_linear(b, steps, grid.scale, 0), grid);
}

static QnetOnnxValue dequantise_along(QnetOnnxReader *r, guint index, int axis)
{
    QnetOnnxValue *const x = qnet_onnx_value(r, index);
    const QnetOnnxScaling scaling = read_scaling(r, index + 1, axis);

    if (!x || !scaling.scales || r->builder.error)
        return (QnetOnnxValue){0};
    if (x->tensor->values)
        return dequantise_constant(r, x, scaling);
    return (QnetOnnxValue){dequantise_activation(r, x, &scaling), QNET_ONNX_FLOAT};
}

static QnetTensor *dequantise(QnetOnnxReader *r, guint index)
{
    return dequantise_along(r, index, 1).tensor;
}

static QnetTensor *quantise_constant(QnetOnnxReader *r, const QnetTensor *x,
                                     QnetOnnxScaling scaling)
{
    const gsize run = fit_scaling(r, &scaling, &x->shape), count = qnet_shape_elements(&x->shape);
    const gsize n_scales = qnet_shape_elements(&scaling.scales->shape);
    QnetTensor *const levels = qnet_build_constant(&r->builder, x->shape, NULL);

    for (gsize i = 0; levels && run && i < count; i++) {
        const QnetGrid grid = make_grid(r, &scaling, i / run % n_scales, r->result.type);

        levels->values[i] = (float)qnet_grid_level(&grid, x->values[i]);
    }
    return levels;
}

/* The scale is input `index`. The result has its zero point's type, or keeps the one it has. */
static QnetTensor *quantise(QnetOnnxReader *r, QnetTensor *x, guint index)
{
    const QnetOnnxScaling scaling = read_scaling(r, index, qnet_onnx_int(r, "axis", 1));
    const QnetOnnxValue *const zero = scaling.zeros ? qnet_onnx_value(r, index + 1) : NULL;

    if (!x || !scaling.scales || r->builder.error)
        return NULL;
    if (zero)
        r->result.type = zero->type;
    if (x->values)
        return quantise_constant(r, x, scaling);
    r->result.levels = activation_grid(r, &scaling, r->result.type);
    return round_to(r, x, r->result.levels);
}

static QnetTensor *build_quantize(QnetOnnxReader *r)
{
    const int type = qnet_onnx_int(r, "output_dtype", 0);

    r->result.type = type ? type : QNET_ONNX_UINT8;
    return quantise(r, qnet_onnx_input(r, 0), 1);
}

static QnetTensor *build_dequantize(QnetOnnxReader *r)
{
    r->result = dequantise_along(r, 0, qnet_onnx_int(r, "axis", 1));
    return r->result.tensor;
}

/* An integer bias counts in steps of the input's scale times its filter's. */
static QnetTensor *dequantise_bias(QnetOnnxReader *r, guint index, float factor)
{
    if (!qnet_onnx_has_input(r, index))
        return NULL;

    const QnetTensor *const bias = qnet_onnx_constant_input(r, index);
    const QnetTensor *const input_scale = qnet_onnx_constant_input(r, 1);
    const QnetTensor *const scales = qnet_onnx_constant_input(r, 4);
    if (!bias || !input_scale || !scales)
        return NULL;

    const int count = (int)qnet_shape_elements(&bias->shape);
    if (!has_one_or(scales, count))
        return qnet_onnx_invalid(r, "the bias does not fit the weights' scales");

    QnetTensor *const reals = qnet_build_constant(&r->builder, bias->shape, NULL);
    for (int i = 0; reals && i < count; i++)
        reals->values[i] = (float)((double)bias->values[i] * factor * input_scale->values[0] *
                                   qnet_onnx_pick(scales, i));
    return reals;
}

static QnetTensor *build_conv(QnetOnnxReader *r)
{
    QnetTensor *const x = dequantise(r, 0);
    const QnetOnnxValue weights = dequantise_along(r, 3, 0);

    if (qnet_onnx_int(r, "channels_last", 0))
        return qnet_onnx_unsupported(r, "channels_last is not supported");
    return quantise(r, qnet_onnx_conv(r, x, &weights, dequantise_bias(r, 8, 1)), 6);
}

static QnetTensor *build_matmul(QnetOnnxReader *r)
{
    QnetTensor *const x = dequantise(r, 0);
    const QnetOnnxValue weights = dequantise_along(r, 3, 1);

    return quantise(r, qnet_onnx_matmul(r, x, &weights), 6);
}

static QnetTensor *build_gemm(QnetOnnxReader *r)
{
    QnetTensor *const x = dequantise(r, 0);
    const QnetOnnxValue weights = dequantise_along(r, 3, !qnet_onnx_int(r, "transB", 0));
    QnetTensor *const y =
        qnet_onnx_gemm(r, x, &weights, dequantise_bias(r, 6, qnet_onnx_float(r, "alpha", 1)));

    if (qnet_onnx_has_input(r, 7))
        return quantise(r, y, 7);
    r->result.type = QNET_ONNX_FLOAT;
    return y;
}

static QnetTensor *build_unary(QnetOnnxReader *r)
{
    return quantise(r, qnet_build_op(&r->builder, r->op, dequantise(r, 0), NULL), 3);
}

static QnetTensor *build_binary(QnetOnnxReader *r)
{
    QnetTensor *const a = dequantise(r, 0), *const b = dequantise(r, 3);

    return quantise(r, qnet_build_op(&r->builder, r->op, a, b), 6);
}

static QnetTensor *build_leaky_relu(QnetOnnxReader *r)
{
    return quantise(r, qnet_onnx_leaky_relu(r, dequantise(r, 0)), 3);
}

static QnetTensor *build_pool(QnetOnnxReader *r)
{
    return quantise(r, qnet_onnx_pool(r, dequantise(r, 0)), 3);
}

static QnetTensor *build_softmax(QnetOnnxReader *r)
{
    QnetTensor *const x = dequantise(r, 0);
    QnetNode *const node = qnet_build_node(&r->builder, QNET_OP_SOFTMAX, &x, 1);

    if (!node)
        return NULL;
    node->axis = qnet_onnx_int(r, "axis", -1);
    node->to_end = qnet_onnx_int(r, "opset", 13) < 13;
    return quantise(r, node->output, 3);
}

static QnetTensor *build_concat(QnetOnnxReader *r)
{
    QnetTensor *parts[QNET_MAX_INPUTS];
    guint count = 0;

    for (guint i = 2; i < r->node->n_inputs; i += 3)
        parts[count++] = dequantise(r, i);
    return quantise(
        r, qnet_build_along(&r->builder, QNET_OP_CONCAT, qnet_onnx_int(r, "axis", 1), parts, count),
        0);
}

const QnetOnnxLayer qnet_onnx_quantised_layers[] = {
    {"DequantizeLinear", build_dequantize},
    {"QGemm", build_gemm},
    {"QLinearAdd", build_binary, QNET_OP_ADD},
    {"QLinearAveragePool", build_pool, QNET_OP_AVERAGE_POOL},
    {"QLinearConcat", build_concat},
    {"QLinearConv", build_conv},
    {"QLinearGlobalAveragePool", build_pool, QNET_OP_AVERAGE_POOL},
    {"QLinearLeakyRelu", build_leaky_relu},
    {"QLinearMatMul", build_matmul},
    {"QLinearMul", build_binary, QNET_OP_MUL},
    {"QLinearSigmoid", build_unary, QNET_OP_SIGMOID},
    {"QLinearSoftmax", build_softmax},
    {"QuantizeLinear", build_quantize},
    {0},
};
