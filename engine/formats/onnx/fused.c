/* The layers that ONNX Runtime's optimiser writes for a float layer and its activation. */
#include "formats/onnx/reader.h"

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
        TANH
    };
    static const char *const names[] = {"",        "Relu", "LeakyRelu", "Clip", "HardSigmoid",
                                        "Sigmoid", "Tanh", NULL};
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

/* With an alpha of 1 this is SiLU. */
static QnetTensor *build_quick_gelu(QnetOnnxReader *r)
{
    QnetBuilder *const b = &r->builder;
    QnetTensor *const x = qnet_onnx_input(r, 0);
    QnetTensor *const scaled = qnet_build_linear(b, x, qnet_onnx_float(r, "alpha", 1.702f), 0);

    return qnet_build_op(b, QNET_OP_MUL, x, qnet_build_op(b, QNET_OP_SIGMOID, scaled, NULL));
}

const QnetOnnxLayer qnet_onnx_fused_layers[] = {
    {"FusedConv", build_fused_conv},
    {"FusedGemm", build_fused_gemm},
    {"QuickGelu", build_quick_gelu},
    {0},
};
