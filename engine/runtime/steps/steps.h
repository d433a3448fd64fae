/* The kinds of step. Each constructor packs its constants, and the caller checks beforehand that
 * the step fits the layer. Unless they say otherwise, inputs and outputs are levels. */
#pragma once

#include "runtime/curve.h"
#include "runtime/quantise.h"

/* What a step does to a convolution's result, in this order, before it rounds it to levels. Each
 * part may be NULL. */
typedef struct {
    const QnetFittedCurve *curve;
    const QnetBuffer *residual; /* is added */
    QnetActivation activation;
    const float *slopes; /* for each channel, in place of the activation's */
} QnetTail;

/* The filters of one or more nodes, and what follows them. */
typedef struct {
    const QnetNode *node; /* gives the window and the grid */
    const GArray *filters;
    const QnetTail *tail; /* or NULL. The filters' own activations then only clamp. */
    const guint8 *table;  /* or NULL. It takes the result from the node's grid to the output's. */
} QnetConvLayer;

/* conv.c: any convolution, exact in 32 bits. The input may be pixels, or dynamic; the output may be
 * floats. With a tail, the output's scales are adjusted to what the kernel gives. */
QnetStep *qnet_conv_step_new(const QnetKernels *kernels, const QnetConvLayer *layer,
                             const QnetBuffer *input, QnetBuffer *output);

/* AWNN's convolution, and then `table` if it is not NULL. Returns NULL if the constants are beyond
 * what the kernels compute exactly. */
QnetStep *qnet_fixed_conv_step_new(const QnetKernels *kernels, const QnetNode *node,
                                   const guint8 *table, const QnetBuffer *input,
                                   const QnetBuffer *output);

/* stream.c: a depthwise convolution of float weights, with the layers around it, fused by rows. */
typedef struct {
    const QnetConvLayer *pointwise; /* or NULL. Its tail is at most a curve. */
    const QnetConvLayer *depthwise;
    gboolean pool; /* a 2x2 max pool follows; needs qnet_stream_can_pool() and no tail */
} QnetStream;

gboolean qnet_stream_can_pool(const QnetWindow *window);

/* The output may be floats. If it is levels, their scales are adjusted to what the kernel gives. */
QnetStep *qnet_stream_step_new(const QnetStream *layers, const QnetBuffer *input,
                               QnetBuffer *output);

/* elementwise.c: activation(a * factors[0] + b * factors[1] + bias) for each channel. */
typedef struct {
    float factors[2], bias;
    QnetActivation activation;
} QnetBlend;

/* `b` and `grid` may be NULL, and the output may be floats. */
QnetStep *qnet_blend_step_new(const QnetBlend *channels, const QnetBuffer *a, const QnetBuffer *b,
                              const QnetBuffer *output, const QnetGrid *grid);

/* multiply.c: activation(a * b), where the activation only clamps. `b` has the size of `a`, or is
 * plain, with one value for each channel. */
QnetStep *qnet_multiply_step_new(const QnetActivation *activation, const QnetBuffer *a,
                                 const QnetBuffer *b, const QnetBuffer *output,
                                 const QnetGrid *grid);

/* One table of 256 levels, or one for each channel. Both buffers may be pixels. */
QnetStep *qnet_lookup_step_new(const guint8 *tables, int n_tables, const QnetBuffer *input,
                               const QnetBuffer *output);

/* As qnet_fixed_conv_step_new(). */
QnetStep *qnet_fixed_add_step_new(const QnetNode *node, const guint8 *table, const QnetBuffer *a,
                                  const QnetBuffer *b, const QnetBuffer *output);

/* Plain to plain. */
QnetStep *qnet_sigmoid_step_new(const QnetBuffer *input, const QnetBuffer *output);

/* pool.c */
QnetStep *qnet_max_pool_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output);

/* An AVERAGE_POOL with no padding, or a REDUCE_MEAN of rows and columns. The output is plain.
 * `values` is NULL, or 256 finite ones that the levels stand for in place of their codes. */
QnetStep *qnet_average_step_new(const QnetNode *node, const QnetBuffer *input, const float *values,
                                const QnetBuffer *output);

/* interpolate.c: a linear RESIZE, whose result keeps the input's codes. */
QnetStep *qnet_interpolate_step_new(const QnetNode *node, const QnetBuffer *input,
                                    const QnetBuffer *output);

/* move.c: steps that only choose among their input's levels. */

/* A RESIZE to the nearest pixel, or a SLICE of rows and columns. */
QnetStep *qnet_resample_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output);

/* Where a channel's levels are. With no buffer, it is all zeros. */
typedef struct {
    QnetBuffer *buffer;
    int index;
} QnetChannel;

/* Fills the output's blocks from `channels`, but for those that `in_place` marks. */
QnetStep *qnet_gather_step_new(const QnetChannel *channels, const gboolean *in_place,
                               const QnetBuffer *output);

/* Pixel (x, y) of each square of the output comes from group y * side + x of the input's blocks. */
QnetStep *qnet_depth_to_space_step_new(int side, const QnetBuffer *input, const QnetBuffer *output);

/* convert.c: from one storage to another. */

/* Some channels of floats, or of levels with these 256 `values`, to plain. With `channels_last` the
 * output is transposed to N, H, W, C; without, they go to its channels from `first_target` on. */
QnetStep *qnet_export_step_new(const QnetBuffer *input, const float *values, QnetSpan channels,
                               gboolean channels_last, const QnetBuffer *output, int first_target);

/* Plain to floats, or to levels. The values must be on `grid` already, so there are no ties. */
QnetStep *qnet_import_step_new(const QnetBuffer *input, const QnetBuffer *output,
                               const QnetGrid *grid);

/* Pixels to plain, through [channel][256] values. */
QnetStep *qnet_unpack_step_new(const float *values, const QnetBuffer *input, gboolean channels_last,
                               const QnetBuffer *output);

/* Floats to levels. `grid` may be NULL. */
QnetStep *qnet_quantise_step_new(const QnetBuffer *input, const QnetBuffer *output,
                                 const QnetGrid *grid);

typedef enum {
    QNET_DYNAMIC_TENSOR,    /* one code, from the least and the greatest value */
    QNET_DYNAMIC_CHANNELS,  /* one such code for each channel */
    QNET_DYNAMIC_SYMMETRIC, /* -127..127, from the greatest magnitude */
} QnetDynamic;

/* Floats to dynamic levels. */
QnetStep *qnet_dynamic_step_new(const QnetBuffer *input, const QnetBuffer *output,
                                QnetDynamic kind);

/* reference.c: any node, plain to plain. The caller adds the inputs. */
QnetStep *qnet_reference_step_new(const QnetNode *node, const QnetBuffer *output);
