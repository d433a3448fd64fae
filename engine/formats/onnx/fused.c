/* The float layers that stand for several: ONNX Runtime's optimiser writes them, and later opsets
 * took some over. */
#include "formats/onnx/reader.h"
#include "graph/uses.h"

#include <math.h>

/* `first` and `second` are the activation's own attributes, in the standard's order. */
static QnetTensor *activate(QnetOnnxReader *r, QnetTensor *x, float first, float second)
{
    enum {
        NONE,
        RELU,
        LEAKY_RELU,
        CLIP,
        HARD_SIGMOID,
        SIGMOID,
        TANH,
        SOFTPLUS,
        ELU
    };
    static const char *const names[] = {"",        "Relu", "LeakyRelu", "Clip", "HardSigmoid",
                                        "Sigmoid", "Tanh", "Softplus",  "Elu",  NULL};
    QnetBuilder *const b = &r->builder;
    const int kind = qnet_onnx_choice(r, "activation", names);

    if ((kind == LEAKY_RELU && isnan(first)) ||
        ((kind == CLIP || kind == HARD_SIGMOID) && isunordered(first, second)))
        return qnet_onnx_invalid(r, "%s lacks its parameters", names[kind]);

    switch (kind) {
    case RELU:
        return qnet_build_clip(b, x, 0, INFINITY);
    case LEAKY_RELU:
        return qnet_build_activation(b, x, (QnetActivation){first, -INFINITY, INFINITY});
    case CLIP:
        return qnet_build_clip(b, x, first, second);
    case HARD_SIGMOID:
        return qnet_build_hard_sigmoid(b, x, first, second);
    case SIGMOID:
        return qnet_build_op(b, QNET_OP_SIGMOID, x, NULL);
    case TANH:
        return qnet_build_op(b, QNET_OP_TANH, x, NULL);
    case SOFTPLUS:
        return qnet_build_op(b, QNET_OP_SOFTPLUS, x, NULL);
    case ELU:
        return qnet_build_elu(b, x, isnan(first) ? 1 : first);
    default:
        return x;
    }
}

static float parameter(const QnetOnnxReader *r, gsize index)
{
    const Onnx__Attribute *const list = qnet_onnx_attribute(r, "activation_params");

    return list && index < list->n_reals ? list->reals[index] : NAN;
}

static QnetTensor *build_fused_conv(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const bias = qnet_onnx_optional_input(r, 2);
    QnetTensor *y = qnet_onnx_conv(r, x, qnet_onnx_value(r, 1), bias);

    if (qnet_onnx_has_input(r, 3))
        y = qnet_build_op(&r->builder, QNET_OP_ADD, y, qnet_onnx_input(r, 3));
    return activate(r, y, parameter(r, 0), parameter(r, 1));
}

static QnetTensor *build_fused_gemm(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0), *const addend = qnet_onnx_optional_input(r, 2);

    return activate(r, qnet_onnx_gemm(r, x, qnet_onnx_value(r, 1), addend),
                    qnet_onnx_float(r, "activation_alpha", NAN),
                    qnet_onnx_float(r, "activation_beta", NAN));
}

/* Swaps a factor's last two axes if the attribute says so. */
static QnetTensor *take_factor(QnetOnnxReader *r, guint index, const char *attribute)
{
    QnetTensor *const x = qnet_onnx_input(r, index);

    if (!x || !qnet_onnx_int(r, attribute, 0))
        return x;

    QnetShape order = {qnet_tensor_rank(x, r->ranks), {0, 1, 2, 3, 4, 5}};
    if (order.rank < 2)
        return qnet_onnx_unsupported(r, "%s needs two axes or more, and their number to be known",
                                     attribute);
    order.dims[order.rank - 2]++;
    order.dims[order.rank - 1]--;
    return qnet_build_transpose(&r->builder, x, order);
}

static QnetTensor *build_fused_matmul(QnetOnnxReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *const x = take_factor(r, 0, "transA");
    QnetTensor *const y = qnet_onnx_int(r, "transB", 0)
                              ? qnet_build_op(b, QNET_OP_MATMUL, x, take_factor(r, 1, "transB"))
                              : qnet_onnx_matmul(r, x, qnet_onnx_value(r, 1));

    if (qnet_onnx_int(r, "transBatchA", 0) || qnet_onnx_int(r, "transBatchB", 0))
        return qnet_onnx_unsupported(r, "transposing the batch is not supported");
    return qnet_build_linear(b, y, qnet_onnx_float(r, "alpha", 1), 0);
}

/* With an alpha of 1 this is SiLU. */
static QnetTensor *build_quick_gelu(QnetOnnxReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *const x = qnet_onnx_input(r, 0);
    QnetTensor *const scaled = qnet_build_linear(b, x, qnet_onnx_float(r, "alpha", 1.702f), 0);

    return qnet_build_op(b, QNET_OP_MUL, x, qnet_build_op(b, QNET_OP_SIGMOID, scaled, NULL));
}

static QnetTensor *take_biased(QnetOnnxReader *r)
{
    QnetTensor *const x = qnet_onnx_input(r, 0);

    return qnet_onnx_has_input(r, 1)
               ? qnet_build_op(&r->builder, QNET_OP_ADD, x, qnet_onnx_input(r, 1))
               : x;
}

static QnetTensor *build_gelu(QnetOnnxReader *r)
{
    const int by_tanh = qnet_onnx_choice(r, "approximate", (const char *[]){"none", "tanh", NULL});

    return qnet_build_gelu(&r->builder, take_biased(r), by_tanh);
}

static QnetTensor *build_fast_gelu(QnetOnnxReader *r)
{
    return qnet_build_gelu(&r->builder, take_biased(r), TRUE);
}

static QnetTensor *build_mish(QnetOnnxReader *r)
{
    return qnet_build_mish(&r->builder, qnet_onnx_input(r, 0));
}

const QnetOnnxLayer qnet_onnx_fused_layers[] = {
    {"BiasGelu", build_gelu},
    {"FastGelu", build_fast_gelu},
    {"FusedConv", build_fused_conv},
    {"FusedGemm", build_fused_gemm},
    {"FusedMatMul", build_fused_matmul},
    {"Gelu", build_gelu},
    {"Mish", build_mish},
    {"QuickGelu", build_quick_gelu},
    {0},
};
