/* The kinds of step. Each constructor packs its constants, and the caller checks beforehand that
 * the step fits the layer. Unless they say otherwise, inputs and outputs are levels. */
#pragma once

#include "runtime/quantise.h"

/* conv.c: any convolution, exact in 32 bits. The input may be pixels, or dynamic; the output may be
 * floats. `node` gives the window and the output's grid. */
QnetStep *qnet_conv_step_new(const QnetKernels *kernels, const QnetNode *node,
                             const GArray *filters, const QnetBuffer *input,
                             const QnetBuffer *output);

/* AWNN's convolution, and then `table` if it is not NULL. Returns NULL if the constants are beyond
 * what the kernels compute exactly. */
QnetStep *qnet_fixed_conv_step_new(const QnetKernels *kernels, const QnetNode *node,
                                   const guint8 *table, const QnetBuffer *input,
                                   const QnetBuffer *output);

/* stream.c: a depthwise convolution of float weights, with the layers around it, fused by rows. */
typedef struct {
    const GArray *pointwise; /* the filters of a 1x1 convolution before it, or NULL */
    const GArray *depthwise;
    const QnetNode *node; /* gives the window */
    gboolean pool;        /* a 2x2 max pool follows; needs qnet_stream_can_pool() */
} QnetStream;

#define QNET_MAX_STREAM_WINDOW 9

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

/* One table of 256 levels, or one for each channel. Both buffers may be pixels. */
QnetStep *qnet_lookup_step_new(const guint8 *tables, int n_tables, const QnetBuffer *input,
                               const QnetBuffer *output);

/* As qnet_fixed_conv_step_new(). */
QnetStep *qnet_fixed_add_step_new(const QnetNode *node, const guint8 *table, const QnetBuffer *a,
                                  const QnetBuffer *b, const QnetBuffer *output);

/* Plain to plain. */
QnetStep *qnet_sigmoid_step_new(const QnetBuffer *input, const QnetBuffer *output);

/* move.c: steps that only choose among their input's levels. */
QnetStep *qnet_max_pool_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output);

/* A RESIZE to the nearest pixel, or a SLICE of rows and columns. */
QnetStep *qnet_resample_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output);

/* Copies the whole input to the output's channels from `first_channel` on. It may overwrite the
 * channels after those. */
QnetStep *qnet_join_step_new(const QnetBuffer *input, const QnetBuffer *output, int first_channel);

/* convert.c: from one storage to another. */

/* Some channels of floats, or of levels on `grid`, to plain. With `channels_last` the output is
 * transposed to N, H, W, C. */
QnetStep *qnet_export_step_new(const QnetBuffer *input, const QnetGrid *grid, QnetSpan channels,
                               gboolean channels_last, const QnetBuffer *output);

/* Plain to floats, or to levels on `grid`. */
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
