/* The pieces of graph that several readers build. */
#pragma once

#include "graph/graph.h"

/* The first error sticks: after it every function does nothing and returns NULL, and accepts the
 * NULLs that earlier calls returned. So a reader chains calls and checks `error` once a layer. */
typedef struct {
    QnetGraph *graph;
    GError *error; /* the reader's to propagate */

    const char *layer_type; /* static; the reader's to set, for the nodes that follow */

    /* Set by qnet_build_begin(). */
    const char *layer, *result;
    guint first_tensor;
} QnetBuilder;

/* Starts a layer. Its nodes are named `layer`, and its tensors `result`/0, `result`/1 and so on. */
void qnet_build_begin(QnetBuilder *b, const char *layer, const char *result);

/* Makes `x` the layer's result: renames it, or copies it if this layer did not compute it. */
QnetTensor *qnet_build_end(QnetBuilder *b, QnetTensor *x);

/* Sets the error unless there is one, and returns NULL. */
gpointer qnet_build_fail(QnetBuilder *b, QnetError code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Zeros if `values` is NULL. */
QnetTensor *qnet_build_constant(QnetBuilder *b, QnetShape shape, const float *values);
QnetTensor *qnet_build_scalar(QnetBuilder *b, float value);
QnetTensor *qnet_build_ints(QnetBuilder *b, const int *values, int count);

QnetNode *qnet_build_node(QnetBuilder *b, QnetOp op, QnetTensor *const *inputs, guint n_inputs);

/* For operators with no attributes. `y` is NULL for those with one input. */
QnetTensor *qnet_build_op(QnetBuilder *b, QnetOp op, QnetTensor *x, QnetTensor *y);

/* For operators whose only attribute is the axis. */
QnetTensor *qnet_build_along(QnetBuilder *b, QnetOp op, int axis, QnetTensor *const *inputs,
                             guint n_inputs);

QnetTensor *qnet_build_activation(QnetBuilder *b, QnetTensor *x, QnetActivation activation);
QnetTensor *qnet_build_clip(QnetBuilder *b, QnetTensor *x, float min, float max);

/* x * scale + offset. */
QnetTensor *qnet_build_linear(QnetBuilder *b, QnetTensor *x, float scale, float offset);

/* Part `index` of `count` equal ones along an axis; the last may be shorter. */
QnetTensor *qnet_build_equal_part(QnetBuilder *b, QnetTensor *x, int axis, guint index,
                                  guint count);

/* clip(x * slope + offset, 0, 1), and x times that. */
QnetTensor *qnet_build_hard_sigmoid(QnetBuilder *b, QnetTensor *x, float slope, float offset);
QnetTensor *qnet_build_hard_swish(QnetBuilder *b, QnetTensor *x, float slope, float offset);

QnetTensor *qnet_build_elu(QnetBuilder *b, QnetTensor *x, float alpha);
QnetTensor *qnet_build_mish(QnetBuilder *b, QnetTensor *x);

/* With `by_tanh`, the usual approximation. */
QnetTensor *qnet_build_gelu(QnetBuilder *b, QnetTensor *x, gboolean by_tanh);

/* x * scales + offsets along axis 1 of a tensor of `rank` axes: batch norm. Either may be NULL. */
QnetTensor *qnet_build_channel_linear(QnetBuilder *b, QnetTensor *x, int rank, int channels,
                                      const float *scales, const float *offsets);

/* A constant with one value a channel that broadcasts along axis 1 of `rank` axes. */
QnetTensor *qnet_build_channel_constant(QnetBuilder *b, int rank, int channels,
                                        const float *values);

/* In `shape`, 0 keeps the size of that axis and -1 is the rest. */
QnetTensor *qnet_build_reshape(QnetBuilder *b, QnetTensor *x, QnetShape shape);
QnetTensor *qnet_build_transpose(QnetBuilder *b, QnetTensor *x, QnetShape permutation);

/* `start` and `end` are lists of one index. */
QnetTensor *qnet_build_slice(QnetBuilder *b, QnetTensor *x, int axis, QnetTensor *start,
                             QnetTensor *end);

/* The size of one axis, as a list of one. A negative `axis` counts from the end. */
QnetTensor *qnet_build_size(QnetBuilder *b, QnetTensor *x, int axis);

/* A dense layer is a 1x1 convolution on 1, width, rows, 1. These go there from any tensor whose
 * last axis is `width`, and back to rows, width. */
QnetTensor *qnet_build_rows_to_picture(QnetBuilder *b, QnetTensor *x, int width);
QnetTensor *qnet_build_picture_to_rows(QnetBuilder *b, QnetTensor *x, int width);

/* The same way back, to the shape of `model` but for its last axis. */
QnetTensor *qnet_build_picture_to_rows_like(QnetBuilder *b, QnetTensor *x, int width,
                                            QnetTensor *model);

/* A convolution or a pool with the given window. */
QnetNode *qnet_build_windowed(QnetBuilder *b, QnetOp op, const QnetWindow *window,
                              QnetTensor *const *inputs, guint n_inputs);
