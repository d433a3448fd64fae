/* The operators that every file format is read into. Their meaning is ONNX's unless stated.
 * Pictures are N, C, H, W. Each node has one output; [brackets] mark optional inputs. */
#pragma once

#include <math.h>
#include <qnet/common.h>

typedef enum {
    /* x. With a grid on its output it quantises; with an activation it is ReLU or a clip. */
    QNET_OP_IDENTITY,
    /* x, constant weights [O][I / groups][H][W], constant bias [O]. Dense layers are this too. */
    QNET_OP_CONV,
    QNET_OP_MAX_POOL,
    QNET_OP_AVERAGE_POOL,
    QNET_OP_PRELU, /* x, slopes, broadcast */
    QNET_OP_SIGMOID,
    QNET_OP_EXP,
    QNET_OP_SOFTMAX, /* along `axis` alone, or with `to_end` over it and all that follow */
    QNET_OP_TANH,
    QNET_OP_ERF,
    QNET_OP_SOFTPLUS,
    QNET_OP_ELU, /* x, alpha, broadcast */
    QNET_OP_SQRT,
    QNET_OP_ABS,
    QNET_OP_FLOOR,
    QNET_OP_CEIL,
    QNET_OP_TRUNCATE, /* a cast to an integer */

    /* x, [axes]; all axes if there are none. With `keep_axes` they stay, at size 1. */
    QNET_OP_REDUCE_SUM,
    QNET_OP_REDUCE_MEAN,
    QNET_OP_REDUCE_MAX,
    QNET_OP_ARG_MAX, /* the first index of the maximum along one axis */

    /* a, b, broadcast. Batch norm is a multiplication and an addition. */
    QNET_OP_ADD,
    QNET_OP_SUB,
    QNET_OP_MUL,
    QNET_OP_DIV,
    QNET_OP_MAX,
    QNET_OP_MIN,
    QNET_OP_POW,

    QNET_OP_MATMUL, /* a, b; a product with a stored matrix is a CONV */

    QNET_OP_CONCAT,    /* any number, along `axis` */
    QNET_OP_TRANSPOSE, /* x */
    QNET_OP_RESHAPE,   /* x, shape */
    QNET_OP_SLICE,     /* x, starts, ends, [axes], [steps] */
    QNET_OP_PAD,       /* x, pads (every axis's beginning, then every end), [value] */
    QNET_OP_RESIZE,    /* x, [scales], [sizes]: for N, C, H, W or for H, W. N and C stay. */
    QNET_OP_GATHER,    /* x, indices, along `axis`. Only known indices may be negative. */
    QNET_OP_SHAPE,
    QNET_OP_SQUEEZE,   /* x, [axes] */
    QNET_OP_UNSQUEEZE, /* x, axes */
    QNET_OP_FLATTEN,   /* x, to two axes that part before `axis` */
    QNET_OP_EXPAND,    /* x, shape */
    QNET_OP_DEPTH_TO_SPACE,

    /* AWNN's fixed-point arithmetic, on levels: all of these tensors have grids with zero 0.
     * rs(v, n) is v / 2^n with ties away from zero; out(v) is rs(v * multiplier, shift), clamped.
     */
    /* x, integer weights, integer bias [O], integer multipliers [O]:
     * out(rs(sum * multipliers[o], 10) + bias[o]) */
    QNET_OP_FIXED_CONV,
    /* a, b: out(rs(a * a_multiplier, a_shift) + b) */
    QNET_OP_FIXED_ADD,
    /* x, constant table [1 or C][256]: the output level for each input level from -128 up. */
    QNET_OP_LOOKUP,

    QNET_N_OPS,
} QnetOp;

typedef enum {
    QNET_PADDING_EXPLICIT,
    QNET_PADDING_SAME_UPPER, /* the odd pixel goes at the end */
    QNET_PADDING_SAME_LOWER,
} QnetPadding;

/* One axis of a convolution's or a pool's window. */
typedef struct {
    int size, stride, dilation;
    int pad_begin, pad_end;
} QnetWindowAxis;

typedef struct {
    QnetWindowAxis y, x;
    QnetPadding padding;
    gboolean global;    /* pools: the window is the whole picture */
    gboolean round_up;  /* pools: a last, partial window counts */
    gboolean count_pad; /* average pool: padding counts in the divisor */
} QnetWindow;

/* Applied to a node's result, before the output's grid: clamp(v < 0 ? v * slope : v, min, max). */
typedef struct {
    float slope, min, max;
} QnetActivation;

#define QNET_NO_ACTIVATION ((const QnetActivation){.slope = 1, .min = -INFINITY, .max = INFINITY})

/* Multipliers are within -32768..32768 and shifts within 0..31. */
typedef struct {
    int multiplier, shift;
    int a_multiplier, a_shift;
} QnetFixedPoint;

/* The rs() of AWNN's operators: value / 2^shift, with ties away from zero. */
static inline gint64 qnet_round_shift(gint64 value, int shift)
{
    const gint64 magnitude = (ABS(value) + ((gint64)1 << shift >> 1)) >> shift;

    return value < 0 ? -magnitude : magnitude;
}

typedef enum {
    QNET_COORDINATES_HALF_PIXEL,
    QNET_COORDINATES_ASYMMETRIC,
    QNET_COORDINATES_ALIGN_CORNERS,
    QNET_COORDINATES_PYTORCH_HALF_PIXEL,
} QnetCoordinates;

typedef enum {
    QNET_SAMPLING_FLOOR,
    QNET_SAMPLING_CEIL,
    QNET_SAMPLING_ROUND_DOWN,
    QNET_SAMPLING_ROUND_UP,
    QNET_SAMPLING_OPSET_10, /* the floor when enlarging, and the ceiling when reducing */
    QNET_SAMPLING_LINEAR,
} QnetSampling;

typedef struct {
    QnetCoordinates coordinates;
    QnetSampling sampling;
} QnetResize;

/* DEPTH_TO_SPACE */
typedef struct {
    int size;
    gboolean channels_first; /* the input's channels are [C][y][x], and otherwise [y][x][C] */
} QnetBlocks;
