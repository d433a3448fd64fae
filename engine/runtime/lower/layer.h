/* A convolution with the nodes after it that its step can take along. */
#pragma once

#include "runtime/lower/function.h"

/* In the order that they run. All but the first are optional. */
typedef struct {
    const QnetNode *conv;
    QnetFunction function; /* a table if the convolution's result has a grid, and else a curve */
    QnetFittedCurve curve;
    const QnetNode *sum;
    const QnetTensor *residual; /* the sum's other input */
    const QnetNode *prelu;
} QnetLayer;

/* For a convolution whose input has fixed codes. May lower the nodes that make the residual. */
QnetLayer qnet_layer_find(QnetLowering *lowering, const QnetNode *conv);

const QnetTensor *qnet_layer_output(const QnetLayer *layer);

/* Whether it needs more than its filters' own activations can do. */
static inline gboolean qnet_layer_has_tail(const QnetLayer *layer)
{
    return layer->sum || (layer->function.n_nodes > 0 && !qnet_own_grid(layer->conv));
}

/* The slope below zero of the layer's PReLU, or else of its convolution's activation. */
float qnet_layer_slope(const QnetLayer *layer, int c);

/* Marks its nodes as done by the step. */
void qnet_layer_claim(QnetLowering *lowering, const QnetLayer *layer, QnetStep *step);
