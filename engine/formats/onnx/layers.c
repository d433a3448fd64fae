/* Layers that have neither weights nor a window. */
#include "formats/onnx/reader.h"
#include "formats/rearrange.h"

#include <math.h>

static QnetTensor *build_unary(QnetOnnxReader *r)
{
    return qnet_build_op(&r->builder, r->op, qnet_onnx_input(r, 0), NULL);
}

static QnetTensor *build_binary(QnetOnnxReader *r)
{
    QnetTensor *const a = qnet_onnx_input(r, 0), *const b = qnet_onnx_input(r, 1);

    if (qnet_onnx_attribute(r, "axis"))
        return qnet_onnx_unsupported(r, "broadcasting along an axis is not supported");
    return qnet_build_op(&r->builder, r->op, a, b);
}

static QnetTensor *build_variadic(QnetOnnxReader *r)
{
    QnetTensor *result = qnet_onnx_input(r, 0);

    for (guint i = 1; i < r->node->n_inputs; i++)
        result = qnet_build_op(&r->builder, r->op, result, qnet_onnx_input(r, i));
    return result;
}

static QnetTensor *build_identity(QnetOnnxReader *r)
{
    const QnetOnnxValue *const x = qnet_onnx_value(r, 0);

    if (!x)
        return NULL;
    r->result = *x;
    /* The tensor has another name, under which layers may use it. */
    r->result.used = TRUE;
    return x->tensor;
}

static QnetTensor *build_dropout(QnetOnnxReader *r)
{
    if (qnet_onnx_has_input(r, 2))
        return qnet_onnx_unsupported(r, "training is not supported");
    return build_identity(r);
}

static QnetTensor *build_constant(QnetOnnxReader *r)
{
    const Onnx__Attribute *const value = qnet_onnx_attribute(r, "value");
    const Onnx__Attribute *const integer = qnet_onnx_attribute(r, "value_int");

    if (value && value->tensor) {
        r->result.type = value->tensor->type;
        return qnet_onnx_tensor(&r->builder, value->tensor);
    }
    if (qnet_onnx_attribute(r, "value_float"))
        return qnet_build_scalar(&r->builder, qnet_onnx_float(r, "value_float", 0));
    if (qnet_onnx_attribute(r, "value_floats"))
        return qnet_onnx_list(r, "value_floats", 0);
    r->result.type = QNET_ONNX_INT64;
    if (integer)
        return qnet_build_scalar(&r->builder, (float)integer->integer);
    if (qnet_onnx_attribute(r, "value_ints"))
        return qnet_onnx_list(r, "value_ints", 0);
    return qnet_onnx_unsupported(r, "only dense numbers are supported");
}

static QnetTensor *build_constant_of_shape(QnetOnnxReader *r)
{
    const Onnx__Attribute *const attribute = qnet_onnx_attribute(r, "value");
    const Onnx__Tensor *const value = attribute ? attribute->tensor : NULL;
    QnetBuilder *const b = &r->builder;
    QnetTensor *const filler = value ? qnet_onnx_tensor(b, value) : qnet_build_scalar(b, 0);
    QnetTensor *const scalar = qnet_build_reshape(b, filler, (QnetShape){0});

    r->result.type = value ? value->type : QNET_ONNX_FLOAT;
    return qnet_build_op(b, QNET_OP_EXPAND, scalar, qnet_onnx_input(r, 0));
}

static QnetTensor *build_cast(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);
    const gboolean was_integer = qnet_onnx_is_integer(r->result.type);

    r->result.type = qnet_onnx_int(r, "to", 0);
    r->result.used = TRUE;
    qnet_onnx_check_type(&r->builder, r->result.type);
    if (was_integer || !qnet_onnx_is_integer(r->result.type))
        return x;
    return qnet_build_op(&r->builder, QNET_OP_TRUNCATE, x, NULL);
}

static QnetTensor *build_neg(QnetOnnxReader *r)
{
    return qnet_build_linear(&r->builder, qnet_onnx_input(r, 0), -1, 0);
}

static QnetTensor *build_reciprocal(QnetOnnxReader *r)
{
    QnetTensor *const one = qnet_build_scalar(&r->builder, 1);

    return qnet_build_op(&r->builder, QNET_OP_DIV, one, qnet_onnx_input(r, 0));
}

static QnetTensor *build_pow(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);
    QnetTensor *const y = qnet_build_op(&r->builder, QNET_OP_POW, x, qnet_onnx_input(r, 1));

    return qnet_onnx_is_integer(r->result.type)
               ? qnet_build_op(&r->builder, QNET_OP_TRUNCATE, y, NULL)
               : y;
}

static QnetTensor *build_relu(QnetOnnxReader *r)
{
    return qnet_build_clip(&r->builder, qnet_onnx_input(r, 0), 0, INFINITY);
}

QnetTensor *qnet_onnx_leaky_relu(QnetOnnxReader *r, QnetTensor *x)
{
    const QnetActivation leaky = {qnet_onnx_float(r, "alpha", 0.01f), -INFINITY, INFINITY};

    return qnet_build_activation(&r->builder, x, leaky);
}

static QnetTensor *build_leaky_relu(QnetOnnxReader *r)
{
    return qnet_onnx_leaky_relu(r, qnet_onnx_input(r, 0));
}

static QnetTensor *build_clip(QnetOnnxReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *x = qnet_build_clip(b, qnet_onnx_input(r, 0), qnet_onnx_float(r, "min", -INFINITY),
                                    qnet_onnx_float(r, "max", INFINITY));

    if (qnet_onnx_has_input(r, 1))
        x = qnet_build_op(b, QNET_OP_MAX, x, qnet_onnx_input(r, 1));
    if (qnet_onnx_has_input(r, 2))
        x = qnet_build_op(b, QNET_OP_MIN, x, qnet_onnx_input(r, 2));
    return x;
}

static QnetTensor *build_hard_sigmoid(QnetOnnxReader *r)
{
    return qnet_build_hard_sigmoid(&r->builder, qnet_onnx_input(r, 0),
                                   qnet_onnx_float(r, "alpha", 0.2f),
                                   qnet_onnx_float(r, "beta", 0.5f));
}

static QnetTensor *build_hard_swish(QnetOnnxReader *r)
{
    return qnet_build_hard_swish(&r->builder, qnet_onnx_input(r, 0), 1.0f / 6, 0.5f);
}

static QnetTensor *build_elu(QnetOnnxReader *r)
{
    return qnet_build_elu(&r->builder, qnet_onnx_input(r, 0), qnet_onnx_float(r, "alpha", 1));
}

static QnetTensor *build_softmax(QnetOnnxReader *r)
{
    const gboolean flattens = r->opset < 13;
    QnetTensor *const y = build_unary(r);

    if (y) {
        y->producer->axis = qnet_onnx_int(r, "axis", flattens ? 1 : -1);
        y->producer->to_end = flattens;
    }
    return y;
}

static QnetTensor *build_reduce(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const axes = qnet_onnx_list(r, "axes", 1);

    if (qnet_onnx_int(r, "noop_with_empty_axes", 0)) {
        if (axes && !axes->values)
            return qnet_onnx_unsupported(r, "the axes must be constant");
        if (!axes || qnet_shape_elements(&axes->shape) == 0)
            return qnet_build_op(&r->builder, QNET_OP_IDENTITY, x, NULL);
    }

    QnetTensor *const y = qnet_build_op(&r->builder, r->op, x, axes);
    if (y)
        y->producer->keep_axes = qnet_onnx_int(r, "keepdims", 1) != 0;
    return y;
}

static QnetTensor *build_arg_max(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);
    const int axis = qnet_onnx_int(r, "axis", 0);

    if (qnet_onnx_int(r, "select_last_index", 0))
        return qnet_onnx_unsupported(r, "select_last_index is not supported");

    QnetTensor *const y =
        qnet_build_op(&r->builder, QNET_OP_ARG_MAX, x, qnet_build_ints(&r->builder, &axis, 1));
    if (y)
        y->producer->keep_axes = qnet_onnx_int(r, "keepdims", 1) != 0;
    r->result.type = QNET_ONNX_INT64;
    return y;
}

static QnetTensor *build_shape(QnetOnnxReader *r)
{
    QnetBuilder *const b = &r->builder;
    const QnetOnnxValue *const x = qnet_onnx_value(r, 0);
    const int start = qnet_onnx_int(r, "start", 0), end = qnet_onnx_int(r, "end", QNET_MAX_RANK);
    QnetTensor *const shape = x ? qnet_build_op(b, QNET_OP_SHAPE, x->tensor, NULL) : NULL;

    r->result.type = QNET_ONNX_INT64;
    if (start == 0 && end == QNET_MAX_RANK)
        return shape;

    QnetTensor *const first = qnet_build_ints(b, &start, 1);
    return qnet_build_slice(b, shape, 0, first, qnet_build_ints(b, &end, 1));
}

static QnetTensor *build_to_shape(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_moved_input(r);

    return qnet_build_op(&r->builder, r->op, x, qnet_onnx_input(r, 1));
}

static QnetTensor *build_with_axes(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_moved_input(r);

    return qnet_build_op(&r->builder, r->op, x, qnet_onnx_list(r, "axes", 1));
}

static QnetTensor *build_flatten(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_moved_input(r);

    return qnet_build_along(&r->builder, QNET_OP_FLATTEN, qnet_onnx_int(r, "axis", 1), &x, 1);
}

static QnetTensor *build_transpose(QnetOnnxReader *r)
{
    const Onnx__Attribute *const order = qnet_onnx_attribute(r, "perm");
    QnetShape permutation = {order ? (int)MIN(order->n_integers, QNET_MAX_RANK) : 0};

    qnet_onnx_ints(r, "perm", permutation.dims, permutation.rank);
    return qnet_build_transpose(&r->builder, qnet_onnx_moved_input(r), permutation);
}

static QnetTensor *build_concat(QnetOnnxReader *r)
{
    QnetTensor *parts[QNET_MAX_INPUTS];

    for (guint i = 0; i < r->node->n_inputs; i++)
        parts[i] = qnet_onnx_input(r, i);
    return qnet_build_along(&r->builder, QNET_OP_CONCAT, qnet_onnx_int(r, "axis", 1), parts,
                            r->node->n_inputs);
}

static QnetTensor *build_gather(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_moved_input(r), *const indices = qnet_onnx_input(r, 1);

    return qnet_build_along(&r->builder, QNET_OP_GATHER, qnet_onnx_int(r, "axis", 0),
                            (QnetTensor *[]){x, indices}, 2);
}

static QnetTensor *build_slice(QnetOnnxReader *r)
{
    static const char *const lists[] = {"starts", "ends", "axes", "steps"};
    QnetTensor *inputs[1 + G_N_ELEMENTS(lists)] = {qnet_onnx_moved_input(r)};

    for (guint i = 1; i < G_N_ELEMENTS(inputs); i++)
        inputs[i] = qnet_onnx_list(r, lists[i - 1], i);
    return qnet_build_along(&r->builder, QNET_OP_SLICE, 0, inputs, G_N_ELEMENTS(inputs));
}

static QnetTensor *build_split(QnetOnnxReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *const x = qnet_onnx_moved_input(r);
    const QnetTensor *const sizes = qnet_onnx_list(r, "split", 1);
    const int axis = qnet_onnx_int(r, "axis", 0);
    float start = 0;

    if (!sizes)
        return qnet_build_equal_part(b, x, axis, r->output, r->node->n_outputs);
    if (!sizes->values || qnet_shape_elements(&sizes->shape) != (gssize)r->node->n_outputs)
        return qnet_onnx_unsupported(r, "the sizes must be constants, one for each output");
    if (sizes->values[r->output] < 0)
        return qnet_onnx_invalid(r, "a size is negative");
    for (guint i = 0; i < r->output; i++)
        start += sizes->values[i];

    QnetTensor *const first = qnet_build_scalar(b, start);
    return qnet_build_slice(b, x, axis, first,
                            qnet_build_scalar(b, start + sizes->values[r->output]));
}

static QnetTensor *build_pad(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const pads = qnet_onnx_list(r, "pads", 1);
    QnetTensor *const filler = qnet_onnx_has_input(r, 2)
                                   ? qnet_onnx_input(r, 2)
                                   : qnet_build_scalar(&r->builder, qnet_onnx_float(r, "value", 0));

    qnet_onnx_choice(r, "mode", (const char *[]){"constant", NULL});
    if (qnet_onnx_has_input(r, 3))
        return qnet_onnx_unsupported(r, "a list of axes is not supported");
    return qnet_build_along(&r->builder, QNET_OP_PAD, 0, (QnetTensor *[]){x, pads, filler}, 3);
}

static QnetResize read_resize(QnetOnnxReader *r)
{
    static const char *const coordinates[] = {
        [QNET_COORDINATES_HALF_PIXEL] = "half_pixel",
        [QNET_COORDINATES_ASYMMETRIC] = "asymmetric",
        [QNET_COORDINATES_ALIGN_CORNERS] = "align_corners",
        [QNET_COORDINATES_PYTORCH_HALF_PIXEL] = "pytorch_half_pixel",
        NULL,
    };
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const QnetSampling samplings[] = {QNET_SAMPLING_ROUND_DOWN, QNET_SAMPLING_ROUND_UP,
                                             QNET_SAMPLING_FLOOR, QNET_SAMPLING_CEIL};
    QnetResize resize = {QNET_COORDINATES_ASYMMETRIC, QNET_SAMPLING_OPSET_10};
    int axes[] = {2, 3};

    if (r->opset >= 11) {
        resize.coordinates = qnet_onnx_choice(r, "coordinate_transformation_mode", coordinates);
        resize.sampling = samplings[qnet_onnx_choice(r, "nearest_mode", roundings)];
    }
    if (qnet_onnx_choice(r, "mode", (const char *[]){"nearest", "linear", "bilinear", NULL}) > 0)
        resize.sampling = QNET_SAMPLING_LINEAR;
    qnet_onnx_choice(r, "keep_aspect_ratio_policy", (const char *[]){"stretch", NULL});
    qnet_onnx_ints(r, "axes", axes, 2);
    if (axes[0] != 2 || axes[1] != 3 || qnet_onnx_int(r, "antialias", 0))
        qnet_onnx_unsupported(r, "antialiasing, and axes other than 2 and 3, are not supported");
    return resize;
}

static QnetTensor *build_resize(QnetOnnxReader *r)
{
    const QnetResize resize = read_resize(r);
    QnetTensor *const x = qnet_onnx_moved_input(r);
    QnetTensor *const scales = qnet_onnx_list(r, "scales", r->opset >= 11 ? 2 : 1);
    QnetTensor *const inputs[] = {x, scales, qnet_onnx_optional_input(r, 3)};
    QnetNode *const node = qnet_build_node(&r->builder, QNET_OP_RESIZE, inputs, 3);

    if (!node)
        return NULL;
    node->resize = resize;
    if (resize.sampling == QNET_SAMPLING_LINEAR)
        node->output->grid = r->result.levels;
    return node->output;
}

static QnetTensor *build_depth_to_space(QnetOnnxReader *r)
{
    const QnetBlocks blocks = {qnet_onnx_int(r, "blocksize", 0),
                               qnet_onnx_choice(r, "mode", (const char *[]){"DCR", "CRD", NULL})};
    QnetTensor *const y =
        qnet_build_op(&r->builder, QNET_OP_DEPTH_TO_SPACE, qnet_onnx_moved_input(r), NULL);

    if (y)
        y->producer->blocks = blocks;
    return y;
}

static QnetTensor *build_space_to_depth(QnetOnnxReader *r)
{
    return qnet_build_space_to_depth(&r->builder, qnet_onnx_moved_input(r),
                                     qnet_onnx_int(r, "blocksize", 0));
}

const QnetOnnxLayer qnet_onnx_plain_layers[] = {
    {"Abs", build_unary, QNET_OP_ABS},
    {"Add", build_binary, QNET_OP_ADD},
    {"ArgMax", build_arg_max},
    {"Cast", build_cast},
    {"Ceil", build_unary, QNET_OP_CEIL},
    {"Clip", build_clip},
    {"Concat", build_concat},
    {"Constant", build_constant},
    {"ConstantOfShape", build_constant_of_shape},
    {"DepthToSpace", build_depth_to_space},
    {"Div", build_binary, QNET_OP_DIV},
    {"Dropout", build_dropout},
    {"Elu", build_elu},
    {"Erf", build_unary, QNET_OP_ERF},
    {"Exp", build_unary, QNET_OP_EXP},
    {"Expand", build_to_shape, QNET_OP_EXPAND},
    {"Flatten", build_flatten},
    {"Floor", build_unary, QNET_OP_FLOOR},
    {"Gather", build_gather},
    {"HardSigmoid", build_hard_sigmoid},
    {"HardSwish", build_hard_swish},
    {"Identity", build_identity},
    {"LeakyRelu", build_leaky_relu},
    {"Max", build_variadic, QNET_OP_MAX},
    {"Min", build_variadic, QNET_OP_MIN},
    {"Mul", build_binary, QNET_OP_MUL},
    {"Neg", build_neg},
    {"Pad", build_pad},
    {"Pow", build_pow},
    {"Reciprocal", build_reciprocal},
    {"ReduceMax", build_reduce, QNET_OP_REDUCE_MAX},
    {"ReduceMean", build_reduce, QNET_OP_REDUCE_MEAN},
    {"ReduceSum", build_reduce, QNET_OP_REDUCE_SUM},
    {"Relu", build_relu},
    {"Reshape", build_to_shape, QNET_OP_RESHAPE},
    {"Resize", build_resize},
    {"Shape", build_shape},
    {"Sigmoid", build_unary, QNET_OP_SIGMOID},
    {"Slice", build_slice},
    {"Softmax", build_softmax, QNET_OP_SOFTMAX},
    {"Softplus", build_unary, QNET_OP_SOFTPLUS},
    {"SpaceToDepth", build_space_to_depth},
    {"Split", build_split},
    {"Sqrt", build_unary, QNET_OP_SQRT},
    {"Squeeze", build_with_axes, QNET_OP_SQUEEZE},
    {"Sub", build_binary, QNET_OP_SUB},
    {"Sum", build_variadic, QNET_OP_ADD},
    {"Tanh", build_unary, QNET_OP_TANH},
    {"Transpose", build_transpose},
    {"Unsqueeze", build_with_axes, QNET_OP_UNSQUEEZE},
    {"Upsample", build_resize},
    {0},
};
