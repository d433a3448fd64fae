/* The float layers that work value by value. */
#include "formats/ncnn/reader.h"

#include <math.h>

static QnetTensor *relu(QnetNcnnReader *r)
{
    const float slope = qnet_ncnn_float(r, 0, 0);

    if (slope == 0)
        return qnet_build_clip(&r->build, r->x, 0, INFINITY);
    return qnet_build_activation(&r->build, r->x, (QnetActivation){slope, -INFINITY, INFINITY});
}

static QnetTensor *clip(QnetNcnnReader *r)
{
    return qnet_build_clip(&r->build, r->x, qnet_ncnn_float(r, 0, -G_MAXFLOAT),
                           qnet_ncnn_float(r, 1, G_MAXFLOAT));
}

static QnetTensor *sigmoid(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_SIGMOID, r->x, NULL);
}

static QnetTensor *swish(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_MUL, r->x, sigmoid(r));
}

static QnetTensor *hyperbolic_tangent(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_TANH, r->x, NULL);
}

static QnetTensor *hard_sigmoid(QnetNcnnReader *r)
{
    return qnet_build_hard_sigmoid(&r->build, r->x, qnet_ncnn_float(r, 0, 0.2f),
                                   qnet_ncnn_float(r, 1, 0.5f));
}

static QnetTensor *hard_swish(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_MUL, r->x, hard_sigmoid(r));
}

static QnetTensor *elu(QnetNcnnReader *r)
{
    return qnet_build_elu(&r->build, r->x, qnet_ncnn_float(r, 0, 0.1f));
}

static QnetTensor *error_function(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_ERF, r->x, NULL);
}

static QnetTensor *gelu(QnetNcnnReader *r)
{
    return qnet_build_gelu(&r->build, r->x, qnet_ncnn_flag(r, 0));
}

static QnetTensor *mish(QnetNcnnReader *r)
{
    return qnet_build_mish(&r->build, r->x);
}

static QnetTensor *softplus(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_SOFTPLUS, r->x, NULL);
}

static QnetTensor *dropout(QnetNcnnReader *r)
{
    return qnet_build_linear(&r->build, r->x, qnet_ncnn_float(r, 0, 1), 0);
}

static QnetTensor *softmax(QnetNcnnReader *r)
{
    const int axis = qnet_ncnn_int(r, 0, 0, -4, 3);

    if (!qnet_ncnn_flag(r, 1) && axis != 0)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                               "without 1=1 the axis has an old meaning; convert the model again");
    return qnet_build_along(&r->build, QNET_OP_SOFTMAX, qnet_ncnn_axis(r, axis), &r->x, 1);
}

/* Key 0 counts the values. They broadcast along the channels. */
static QnetTensor *read_per_channel(QnetNcnnReader *r)
{
    const int channels = qnet_ncnn_int(r, 0, r->awnn, 1, QNET_MAX_CONSTANTS);

    return qnet_ncnn_read_floats(r, (QnetShape){r->rank + 1, {1, channels, 1, 1, 1}});
}

static QnetTensor *prelu(QnetNcnnReader *r)
{
    return qnet_build_op(&r->build, QNET_OP_PRELU, r->x, read_per_channel(r));
}

static QnetTensor *batch_norm(QnetNcnnReader *r)
{
    const float epsilon = qnet_ncnn_float(r, 1, 0);
    QnetTensor *const slope = read_per_channel(r);
    const QnetTensor *const mean = read_per_channel(r);
    const QnetTensor *const variance = read_per_channel(r);
    QnetTensor *const bias = read_per_channel(r);

    for (int c = 0; bias && c < bias->shape.dims[1]; c++) {
        const float deviation = sqrtf(variance->values[c] + epsilon);

        if (isnan(deviation))
            return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "a variance is negative");
        slope->values[c] /= deviation == 0 ? 0.0001f : deviation; /* as ncnn does */
        bias->values[c] -= slope->values[c] * mean->values[c];
    }
    return qnet_build_op(&r->build, QNET_OP_ADD, qnet_build_op(&r->build, QNET_OP_MUL, r->x, slope),
                         bias);
}

/* ncnn lines up the outer axes of two blobs, where the graph lines up the inner ones. */
static QnetTensor *operand(QnetNcnnReader *r, int index)
{
    const QnetNcnnBlob *const blob = r->inputs[index];
    QnetShape shape = {0};

    for (int i = 0; i < r->n_inputs; i++)
        r->rank = MAX(r->rank, r->inputs[i]->rank);
    if (blob->rank == r->rank)
        return blob->tensor;
    for (; shape.rank <= r->rank; shape.rank++)
        shape.dims[shape.rank] = shape.rank > blob->rank;
    return qnet_build_reshape(&r->build, blob->tensor, shape);
}

static QnetTensor *scale(QnetNcnnReader *r)
{
    const gboolean from_blob = qnet_ncnn_float(r, 0, 0) == QNET_NCNN_UNSET;

    if (r->n_inputs != 1 + from_blob)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID, "key 0 calls for %d inputs",
                               1 + from_blob);
    if (from_blob)
        return qnet_build_op(&r->build, QNET_OP_MUL, r->x, operand(r, 1));

    QnetTensor *const y = qnet_build_op(&r->build, QNET_OP_MUL, r->x, read_per_channel(r));
    return qnet_ncnn_flag(r, 1) ? qnet_build_op(&r->build, QNET_OP_ADD, y, read_per_channel(r)) : y;
}

static QnetTensor *binary_op(QnetNcnnReader *r)
{
    enum {
        POWER = 6,
        REVERSED_SUB,
        REVERSED_DIV,
        REVERSED_POWER
    };
    static const QnetOp ops[] = {
        QNET_OP_ADD,
        QNET_OP_SUB,
        QNET_OP_MUL,
        QNET_OP_DIV,
        QNET_OP_MAX,
        QNET_OP_MIN,
        [POWER] = QNET_OP_POW,
        [REVERSED_SUB] = QNET_OP_SUB,
        [REVERSED_DIV] = QNET_OP_DIV,
        [REVERSED_POWER] = QNET_OP_POW,
    };
    QnetBuilder *const b = &r->build;
    const int type = qnet_ncnn_int(r, 0, 0, 0, G_MAXINT);
    const gboolean with_scalar = qnet_ncnn_flag(r, 1);

    if (type > REVERSED_POWER)
        return qnet_build_fail(b, QNET_ERROR_UNSUPPORTED, "operation %d is not supported", type);
    if (r->n_inputs != 2 - with_scalar)
        return qnet_build_fail(b, QNET_ERROR_INVALID, "key 1 calls for %d inputs", 2 - with_scalar);

    QnetTensor *const x = operand(r, 0);
    QnetTensor *const y =
        with_scalar ? qnet_build_scalar(b, qnet_ncnn_float(r, 2, 0)) : operand(r, 1);
    return type > POWER ? qnet_build_op(b, ops[type], y, x) : qnet_build_op(b, ops[type], x, y);
}

static QnetTensor *eltwise(QnetNcnnReader *r)
{
    static const QnetOp ops[] = {QNET_OP_MUL, QNET_OP_ADD, QNET_OP_MAX};
    const QnetOp op = ops[qnet_ncnn_int(r, 0, 0, 0, 2)];
    const gboolean weighted = qnet_ncnn_length(r, 1) > 0 && op == QNET_OP_ADD;
    QnetTensor *result = NULL;

    for (int i = 0; i < r->n_inputs; i++) {
        QnetTensor *const term = qnet_build_linear(&r->build, operand(r, i),
                                                   weighted ? qnet_ncnn_float_at(r, 1, i) : 1, 0);

        result = i == 0 ? term : qnet_build_op(&r->build, op, result, term);
    }
    return result;
}

const QnetNcnnLayer qnet_ncnn_arithmetic_layers[] = {
    {"BatchNorm", batch_norm, 1, 1},
    {"BinaryOp", binary_op, 1, 2},
    {"Clip", clip, 1, 1},
    {"Dropout", dropout, 1, 1},
    {"ELU", elu, 1, 1},
    {"Eltwise", eltwise, 2, QNET_MAX_INPUTS},
    {"Erf", error_function, 1, 1},
    {"GELU", gelu, 1, 1},
    {"HardSigmoid", hard_sigmoid, 1, 1},
    {"HardSwish", hard_swish, 1, 1},
    {"Mish", mish, 1, 1},
    {"PReLU", prelu, 1, 1},
    {"ReLU", relu, 1, 1},
    {"Scale", scale, 1, 2},
    {"Sigmoid", sigmoid, 1, 1},
    {"Softmax", softmax, 1, 1},
    {"Softplus", softplus, 1, 1},
    {"Swish", swish, 1, 1},
    {"TanH", hyperbolic_tangent, 1, 1},
    {NULL},
};
