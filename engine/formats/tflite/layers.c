/* Layers that have neither weights nor a window. */
#include "formats/rearrange.h"
#include "formats/tflite/reader.h"

#include <math.h>

/* Where each axis of N, H, W, C is in N, C, H, W. */
static const int picture_axes[] = {0, 2, 3, 1};

gboolean qnet_tflite_has_input(const QnetTfliteReader *r, guint index)
{
    return index < r->inputs.count && qnet_flat_integer_at(r->inputs, index) != -1;
}

QnetTfliteValue *qnet_tflite_value(QnetTfliteReader *r, guint index)
{
    if (!qnet_tflite_has_input(r, index))
        return qnet_tflite_invalid(r, "input %u is missing", index);
    return qnet_tflite_value_at(r, qnet_flat_integer_at(r->inputs, index));
}

QnetTensor *qnet_tflite_plain(QnetTfliteReader *r, guint index)
{
    return qnet_tflite_as_plain(r, qnet_tflite_value(r, index));
}

QnetTensor *qnet_tflite_picture(QnetTfliteReader *r)
{
    r->makes_picture = TRUE;
    return qnet_tflite_as_picture(r, qnet_tflite_value(r, 0));
}

int qnet_tflite_int(const QnetTfliteReader *r, int field, int fallback)
{
    return (int)qnet_flat_integer(r->options, field, 4, fallback);
}

int qnet_tflite_byte(const QnetTfliteReader *r, int field)
{
    return (int)qnet_flat_integer(r->options, field, 1, 0);
}

QnetTensor *qnet_tflite_activate(QnetTfliteReader *r, QnetTensor *x, int field)
{
    enum {
        NONE,
        RELU,
        RELU_N1_TO_1,
        RELU6
    };
    const int kind = qnet_tflite_byte(r, field);

    switch (kind) {
    case NONE:
        return x;
    case RELU:
        return qnet_build_clip(&r->builder, x, 0, INFINITY);
    case RELU_N1_TO_1:
        return qnet_build_clip(&r->builder, x, -1, 1);
    case RELU6:
        return qnet_build_clip(&r->builder, x, 0, 6);
    default:
        return qnet_tflite_unsupported(r, "fused activation %d is not supported", kind);
    }
}

/* Takes the first `count` inputs in one layout: that of pictures if one is, and the rest fit it. */
static void take_alike(QnetTfliteReader *r, guint count, QnetTensor **inputs)
{
    gboolean any = FALSE, all_fit = TRUE;

    for (guint i = 0; i < count; i++) {
        const QnetTfliteValue *const value = qnet_tflite_value(r, i);

        any |= value && value->is_picture;
        all_fit &= value && value->rank <= 4;
    }
    r->makes_picture = any && all_fit;
    for (guint i = 0; i < count; i++)
        inputs[i] = r->makes_picture ? qnet_tflite_as_picture(r, qnet_tflite_value(r, i))
                                     : qnet_tflite_plain(r, i);
}

static QnetTensor *take_either(QnetTfliteReader *r)
{
    QnetTensor *x;

    take_alike(r, 1, &x);
    return x;
}

static int axis_in_layout(QnetTfliteReader *r, int axis)
{
    return r->makes_picture && axis >= -4 && axis < 4 ? picture_axes[(axis + 4) % 4] : axis;
}

static const QnetTensor *constant_input(QnetTfliteReader *r, guint index)
{
    const QnetTensor *const tensor = qnet_tflite_plain(r, index);

    if (tensor && !tensor->values)
        return qnet_tflite_unsupported(r, "input %u must be a constant", index);
    return tensor;
}

static QnetShape constant_list(QnetTfliteReader *r, guint index)
{
    const QnetTensor *const tensor = constant_input(r, index);
    const gssize count = tensor ? qnet_shape_elements(&tensor->shape) : 0;
    QnetShape list = {(int)MIN(count, QNET_MAX_RANK)};

    if (count > QNET_MAX_RANK)
        qnet_tflite_invalid(r, "input %u has more than %d numbers", index, QNET_MAX_RANK);
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = (int)fmin(fmax(tensor->values[i], -G_MAXINT), G_MAXINT);
    return list;
}

/* NULL if the options have no such list. */
static QnetTensor *option_list(QnetTfliteReader *r, int field)
{
    const QnetFlatVector numbers = qnet_flat_vector(r->options, field, 4);
    QnetTensor *const list =
        numbers.count ? qnet_build_constant(&r->builder, (QnetShape){1, {(int)numbers.count}}, NULL)
                      : NULL;

    for (guint i = 0; list && i < numbers.count; i++)
        list->values[i] = (float)qnet_flat_integer_at(numbers, i);
    return list;
}

static QnetTensor *build_unary(QnetTfliteReader *r)
{
    return qnet_build_op(&r->builder, r->op, take_either(r), NULL);
}

static QnetTensor *build_binary(QnetTfliteReader *r)
{
    QnetTensor *inputs[2];

    take_alike(r, 2, inputs);
    return qnet_build_op(&r->builder, r->op, inputs[0], inputs[1]);
}

static QnetTensor *build_arithmetic(QnetTfliteReader *r)
{
    return qnet_tflite_activate(r, build_binary(r), 0);
}

static QnetTensor *build_neg(QnetTfliteReader *r)
{
    return qnet_build_linear(&r->builder, take_either(r), -1, 0);
}

static QnetTensor *build_square(QnetTfliteReader *r)
{
    QnetTensor *const x = take_either(r);

    return qnet_build_op(&r->builder, QNET_OP_MUL, x, x);
}

static QnetTensor *build_squared_difference(QnetTfliteReader *r)
{
    QnetTensor *const difference = build_binary(r);

    return qnet_build_op(&r->builder, QNET_OP_MUL, difference, difference);
}

static QnetTensor *build_rsqrt(QnetTfliteReader *r)
{
    QnetTensor *const root = build_unary(r);

    return qnet_build_op(&r->builder, QNET_OP_DIV, qnet_build_scalar(&r->builder, 1), root);
}

/* It takes no notice of scales: what it converts are a quantised tensor's levels. */
static QnetTensor *build_cast(QnetTfliteReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *x = take_either(r), from = {0}, to = {0};

    if (!x)
        return NULL;
    qnet_tflite_set_type(r, qnet_flat_table_at(r->tensors, qnet_flat_integer_at(r->inputs, 0)),
                         &from);
    qnet_tflite_set_type(r, r->result, &to);
    if (from.grid.kind != QNET_GRID_NONE) {
        x = qnet_build_linear(b, x, 1 / from.grid.scale, (float)from.grid.zero + 0.5f);
        x = qnet_build_op(b, QNET_OP_FLOOR, x, NULL);
    }
    if (to.grid.kind == QNET_GRID_NONE)
        return qnet_build_op(b, to.integer ? QNET_OP_TRUNCATE : QNET_OP_IDENTITY, x, NULL);
    x = qnet_build_op(b, QNET_OP_TRUNCATE, x, NULL);
    return qnet_build_linear(b, x, to.grid.scale, (float)-to.grid.zero * to.grid.scale);
}

static QnetTensor *build_relu(QnetTfliteReader *r)
{
    return qnet_build_clip(&r->builder, take_either(r), 0, INFINITY);
}

static QnetTensor *build_relu6(QnetTfliteReader *r)
{
    return qnet_build_clip(&r->builder, take_either(r), 0, 6);
}

static QnetTensor *build_relu_n1_to_1(QnetTfliteReader *r)
{
    return qnet_build_clip(&r->builder, take_either(r), -1, 1);
}

static QnetTensor *build_elu(QnetTfliteReader *r)
{
    return qnet_build_elu(&r->builder, take_either(r), 1);
}

static QnetTensor *build_gelu(QnetTfliteReader *r)
{
    return qnet_build_gelu(&r->builder, take_either(r), qnet_tflite_byte(r, 0) != 0);
}

static QnetTensor *build_leaky_relu(QnetTfliteReader *r)
{
    const QnetActivation leaky = {qnet_flat_float(r->options, 0), -INFINITY, INFINITY};

    return qnet_build_activation(&r->builder, take_either(r), leaky);
}

static QnetTensor *build_hard_swish(QnetTfliteReader *r)
{
    return qnet_build_hard_swish(&r->builder, take_either(r), 1.0f / 6, 0.5f);
}

static QnetTensor *build_softmax(QnetTfliteReader *r)
{
    QnetTensor *const x =
        qnet_build_linear(&r->builder, take_either(r), qnet_flat_float(r->options, 0), 0);

    return qnet_build_along(&r->builder, QNET_OP_SOFTMAX, axis_in_layout(r, -1), &x, 1);
}

static QnetTensor *build_concatenation(QnetTfliteReader *r)
{
    enum {
        AXIS,
        ACTIVATION
    };
    QnetTensor *parts[QNET_MAX_INPUTS];

    take_alike(r, r->inputs.count, parts);

    const int axis = axis_in_layout(r, qnet_tflite_int(r, AXIS, 0));
    return qnet_tflite_activate(
        r, qnet_build_along(&r->builder, QNET_OP_CONCAT, axis, parts, r->inputs.count), ACTIVATION);
}

static int constant_axis(QnetTfliteReader *r, guint index)
{
    const QnetShape list = constant_list(r, index);

    if (list.rank != 1)
        qnet_tflite_invalid(r, "it takes one axis");
    return axis_in_layout(r, list.dims[0]);
}

/* Its first input is the axis. */
static QnetTensor *build_split(QnetTfliteReader *r)
{
    QnetTfliteValue *const value = qnet_tflite_value(r, 1);

    r->makes_picture = value && value->is_picture;

    QnetTensor *const x =
        r->makes_picture ? qnet_tflite_as_picture(r, value) : qnet_tflite_as_plain(r, value);
    return qnet_build_equal_part(&r->builder, x, constant_axis(r, 0), r->output, r->n_outputs);
}

/* One size may be -1, for the rest. The parts after that one are counted from the end. */
static QnetTensor *build_split_v(QnetTfliteReader *r)
{
    QnetTensor *const x = take_either(r);
    const QnetTensor *const sizes = constant_input(r, 1);
    guint rest = r->n_outputs;
    float before = 0, after = 0;

    if (!sizes || qnet_shape_elements(&sizes->shape) != (gssize)r->n_outputs)
        return qnet_tflite_invalid(r, "it needs a size for each output");
    for (guint i = 0; i < r->n_outputs; i++) {
        if (sizes->values[i] == -1 && rest == r->n_outputs)
            rest = i;
        else if (!(sizes->values[i] >= 1))
            return qnet_tflite_invalid(r, "a size is %g", sizes->values[i]);
        before += i < r->output ? sizes->values[i] : 0;
        after += i > r->output ? sizes->values[i] : 0;
    }

    const float own = sizes->values[r->output], from_end = after > 0 ? -after : QNET_MAX_ELEMENTS;
    QnetTensor *const start =
        qnet_build_scalar(&r->builder, r->output <= rest ? before : -after - own);
    QnetTensor *const end =
        qnet_build_scalar(&r->builder, r->output < rest ? before + own : from_end);
    return qnet_build_slice(&r->builder, x, constant_axis(r, 2), start, end);
}

static QnetTensor *build_arg_max(QnetTfliteReader *r)
{
    QnetTensor *const x = qnet_tflite_plain(r, 0);

    return qnet_build_op(&r->builder, QNET_OP_ARG_MAX, x, qnet_tflite_plain(r, 1));
}

static QnetTensor *build_pack(QnetTfliteReader *r)
{
    QnetBuilder *const b = &r->builder;
    const int axis = qnet_tflite_int(r, 1, 0);
    QnetTensor *const axes = qnet_build_ints(b, &axis, 1), *parts[QNET_MAX_INPUTS];

    for (guint i = 0; i < r->inputs.count; i++)
        parts[i] = qnet_build_op(b, QNET_OP_UNSQUEEZE, qnet_tflite_plain(r, i), axes);
    return qnet_build_along(b, QNET_OP_CONCAT, axis, parts, r->inputs.count);
}

static QnetTensor *build_shape(QnetTfliteReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *const shape = qnet_build_op(b, QNET_OP_SHAPE, take_either(r), NULL);

    if (!r->makes_picture)
        return shape;
    r->makes_picture = FALSE;
    return qnet_build_op(b, QNET_OP_GATHER, shape, qnet_build_ints(b, picture_axes, 4));
}

static QnetTensor *build_reshape(QnetTfliteReader *r)
{
    QnetTensor *const x = qnet_tflite_plain(r, 0);
    QnetTensor *const shape =
        qnet_tflite_has_input(r, 1) ? qnet_tflite_plain(r, 1) : option_list(r, 0);

    return shape ? qnet_build_op(&r->builder, QNET_OP_RESHAPE, x, shape)
                 : qnet_build_reshape(&r->builder, x, (QnetShape){0});
}

static QnetTensor *build_squeeze(QnetTfliteReader *r)
{
    QnetTensor *const x = qnet_tflite_plain(r, 0);

    return qnet_build_op(&r->builder, QNET_OP_SQUEEZE, x, option_list(r, 0));
}

static QnetTensor *build_expand_dims(QnetTfliteReader *r)
{
    QnetTensor *const x = qnet_tflite_plain(r, 0);

    return qnet_build_op(&r->builder, QNET_OP_UNSQUEEZE, x, qnet_tflite_plain(r, 1));
}

static QnetTensor *build_transpose(QnetTfliteReader *r)
{
    const QnetShape order = constant_list(r, 1);

    return qnet_build_transpose(&r->builder, qnet_tflite_plain(r, 0), order);
}

static QnetTensor *build_strided_slice(QnetTfliteReader *r)
{
    enum {
        OPEN_STARTS,
        OPEN_ENDS,
        ELLIPSES,
        NEW_AXES,
        DROPPED_AXES,
        ENDS_ARE_OFFSETS
    };
    QnetBuilder *const b = &r->builder;
    QnetTensor *const x = qnet_tflite_plain(r, 0);
    QnetShape starts = constant_list(r, 1), ends = constant_list(r, 2), steps = constant_list(r, 3),
              dropped = {0};

    if (qnet_tflite_int(r, ELLIPSES, 0) || qnet_tflite_int(r, NEW_AXES, 0) ||
        qnet_tflite_byte(r, ENDS_ARE_OFFSETS))
        return qnet_tflite_unsupported(r, "ellipses, new axes and offsets are not supported");
    for (int i = 0; i < starts.rank; i++) {
        const int far = steps.dims[i] > 0 ? G_MAXINT : -G_MAXINT;

        if (qnet_tflite_int(r, OPEN_STARTS, 0) & 1 << i)
            starts.dims[i] = -far;
        if (qnet_tflite_int(r, OPEN_ENDS, 0) & 1 << i)
            ends.dims[i] = far;
        if (qnet_tflite_int(r, DROPPED_AXES, 0) & 1 << i) {
            ends.dims[i] = steps.dims[i] = G_MAXINT;
            dropped.dims[dropped.rank++] = i;
        }
    }

    QnetTensor *inputs[5] = {x};
    inputs[1] = qnet_build_ints(b, starts.dims, starts.rank);
    inputs[2] = qnet_build_ints(b, ends.dims, ends.rank);
    inputs[4] = qnet_build_ints(b, steps.dims, steps.rank);

    QnetTensor *const y = qnet_build_along(b, QNET_OP_SLICE, 0, inputs, G_N_ELEMENTS(inputs));
    return dropped.rank ? qnet_build_op(b, QNET_OP_SQUEEZE, y,
                                        qnet_build_ints(b, dropped.dims, dropped.rank))
                        : y;
}

static QnetTensor *build_pad(QnetTfliteReader *r)
{
    QnetTensor *const x = take_either(r);
    const QnetTensor *const pairs = constant_input(r, 1);
    QnetTensor *const filler = qnet_tflite_has_input(r, 2) ? qnet_tflite_plain(r, 2) : NULL;

    if (!pairs)
        return NULL;

    const int rank = r->makes_picture ? 4 : pairs->shape.dims[0];
    if (!qnet_shape_equal(&pairs->shape, &(QnetShape){2, {rank, 2}}))
        return qnet_tflite_invalid(r, "it needs a pair of pads for each axis");

    QnetTensor *const pads = qnet_build_constant(&r->builder, (QnetShape){1, {2 * rank}}, NULL);
    for (int i = 0; pads && i < 2 * rank; i++)
        pads->values[i % 2 * rank + axis_in_layout(r, i / 2)] = pairs->values[i];
    return qnet_build_along(&r->builder, QNET_OP_PAD, 0, (QnetTensor *[]){x, pads, filler}, 3);
}

static QnetTensor *build_reduce(QnetTfliteReader *r)
{
    QnetBuilder *const b = &r->builder;
    const QnetTfliteValue *const x = qnet_tflite_value(r, 0);
    const QnetShape axes = constant_list(r, 1);
    const gboolean keep_axes = qnet_tflite_byte(r, 0) != 0;

    if (axes.rank == 0)
        return qnet_build_op(b, QNET_OP_IDENTITY, take_either(r), NULL);
    if (r->op == QNET_OP_REDUCE_MEAN && x && x->is_picture &&
        qnet_shape_equal(&axes, &(QnetShape){2, {1, 2}})) {
        QnetTensor *const mean =
            qnet_build_op(b, QNET_OP_AVERAGE_POOL, qnet_tflite_picture(r), NULL);

        if (mean)
            mean->producer->window.global = TRUE;
        r->makes_picture = keep_axes;
        return keep_axes ? mean : qnet_build_along(b, QNET_OP_FLATTEN, 1, &mean, 1);
    }

    QnetTensor *const plain = qnet_tflite_plain(r, 0);
    QnetTensor *const y = qnet_build_op(b, r->op, plain, qnet_build_ints(b, axes.dims, axes.rank));
    if (y)
        y->producer->keep_axes = keep_axes;
    return y;
}

static QnetTensor *resize(QnetTfliteReader *r, int corners_field, QnetSampling sampling)
{
    const gboolean corners = qnet_tflite_byte(r, corners_field),
                   centres = qnet_tflite_byte(r, corners_field + 1);
    QnetTensor *const x = qnet_tflite_picture(r), *const sizes = qnet_tflite_plain(r, 1);
    QnetNode *const node =
        qnet_build_node(&r->builder, QNET_OP_RESIZE, (QnetTensor *[]){x, NULL, sizes}, 3);

    if (corners && centres)
        return qnet_tflite_unsupported(r,
                                       "aligned corners with half-pixel centres are not supported");
    if (!node)
        return NULL;
    node->resize.coordinates = corners   ? QNET_COORDINATES_ALIGN_CORNERS
                               : centres ? QNET_COORDINATES_HALF_PIXEL
                                         : QNET_COORDINATES_ASYMMETRIC;
    node->resize.sampling =
        sampling == QNET_SAMPLING_FLOOR && (corners || centres) ? QNET_SAMPLING_ROUND_UP : sampling;
    return node->output;
}

static QnetTensor *build_resize_bilinear(QnetTfliteReader *r)
{
    return resize(r, 2, QNET_SAMPLING_LINEAR);
}

static QnetTensor *build_resize_nearest(QnetTfliteReader *r)
{
    return resize(r, 0, QNET_SAMPLING_FLOOR);
}

static QnetTensor *build_depth_to_space(QnetTfliteReader *r)
{
    QnetTensor *const y =
        qnet_build_op(&r->builder, QNET_OP_DEPTH_TO_SPACE, qnet_tflite_picture(r), NULL);

    if (y)
        y->producer->blocks.size = qnet_tflite_int(r, 0, 0);
    return y;
}

static QnetTensor *build_space_to_depth(QnetTfliteReader *r)
{
    return qnet_build_space_to_depth(&r->builder, qnet_tflite_picture(r), qnet_tflite_int(r, 0, 0));
}

/* A row with no function only converts its input to its output's type. */
const QnetTfliteLayer qnet_tflite_plain_layers[] = {
    {"ABS", build_unary, QNET_OP_ABS},
    {"ADD", build_arithmetic, QNET_OP_ADD},
    {"ARG_MAX", build_arg_max},
    {"CAST", build_cast},
    {"CEIL", build_unary, QNET_OP_CEIL},
    {"CONCATENATION", build_concatenation},
    {"DENSIFY"},
    {"DEPTH_TO_SPACE", build_depth_to_space},
    {"DEQUANTIZE"},
    {"DIV", build_arithmetic, QNET_OP_DIV},
    {"ELU", build_elu},
    {"EXP", build_unary, QNET_OP_EXP},
    {"EXPAND_DIMS", build_expand_dims},
    {"FLOOR", build_unary, QNET_OP_FLOOR},
    {"GELU", build_gelu},
    {"HARD_SWISH", build_hard_swish},
    {"LEAKY_RELU", build_leaky_relu},
    {"LOGISTIC", build_unary, QNET_OP_SIGMOID},
    {"MAXIMUM", build_binary, QNET_OP_MAX},
    {"MEAN", build_reduce, QNET_OP_REDUCE_MEAN},
    {"MINIMUM", build_binary, QNET_OP_MIN},
    {"MUL", build_arithmetic, QNET_OP_MUL},
    {"NEG", build_neg},
    {"PACK", build_pack},
    {"PAD", build_pad},
    {"PADV2", build_pad},
    {"POW", build_binary, QNET_OP_POW},
    {"PRELU", build_binary, QNET_OP_PRELU},
    {"QUANTIZE"},
    {"REDUCE_MAX", build_reduce, QNET_OP_REDUCE_MAX},
    {"RELU", build_relu},
    {"RELU6", build_relu6},
    {"RELU_N1_TO_1", build_relu_n1_to_1},
    {"RESHAPE", build_reshape},
    {"RESIZE_BILINEAR", build_resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", build_resize_nearest},
    {"RSQRT", build_rsqrt, QNET_OP_SQRT},
    {"SHAPE", build_shape},
    {"SOFTMAX", build_softmax},
    {"SPACE_TO_DEPTH", build_space_to_depth},
    {"SPLIT", build_split, .many_outputs = TRUE},
    {"SPLIT_V", build_split_v, .many_outputs = TRUE},
    {"SQRT", build_unary, QNET_OP_SQRT},
    {"SQUARE", build_square},
    {"SQUARED_DIFFERENCE", build_squared_difference, QNET_OP_SUB},
    {"SQUEEZE", build_squeeze},
    {"STRIDED_SLICE", build_strided_slice},
    {"SUB", build_arithmetic, QNET_OP_SUB},
    {"SUM", build_reduce, QNET_OP_REDUCE_SUM},
    {"TANH", build_unary, QNET_OP_TANH},
    {"TRANSPOSE", build_transpose},
    {0},
};
