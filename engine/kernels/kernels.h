/* The network's kernels. Each has a plain C twin that gives the same bits.
 *
 * A picture is stored as planes, one for each block of 16 channels; a plane is rows of pixels, and
 * a pixel is its 16 channels side by side. A channel is an 8-bit unsigned *level*, a 16-bit
 * signed *word* or a float.
 *
 * Kernels may read QNET_SLACK bytes past the end of an input. They write only their result, unless
 * they say otherwise. They do not allocate, and know nothing of threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/cpu.h"

enum {
    QNET_BLOCK = 16,     /* channels in a block */
    QNET_DOT = 4,        /* input channels that one step multiplies */
    QNET_STEP_SIZE = 64, /* bytes of weights for one step of one block */
    QNET_SLACK = 512,
    QNET_MAX_DEPTHWISE_WINDOW = 9, /* each side, for words */
};

/* What a convolution's steps multiply. The dense kinds differ in how long sums of products may
 * stay in 16 bits, which saves instructions where there is no dot product. Their weights are
 * int8_t [block][step][16 outputs][4 inputs]. */
typedef enum {
    QNET_PRODUCT_ANY,
    /* No weight is -128, and the sum of products of inputs 0 and 1, or 2 and 3, fits 16 bits. */
    QNET_PRODUCT_PAIRS,
    /* Among the weights of such a pair in steps 2n and 2n + 1, those of one sign sum to at most 128
     * in magnitude, and none is -128. */
    QNET_PRODUCT_QUADS,
    /* Each channel meets only itself: int32_t [block][step][16], each within 16 bits. */
    QNET_PRODUCT_DEPTHWISE,
} QnetProduct;

/* What becomes of a sum. activate(v) is clamp(v < 0 ? v * slope : v, min, max). */
typedef enum {
    QNET_FINISH_LEVELS,           /* round(sum * scale) + zero, saturated; scale is at most 0.5 */
    QNET_FINISH_ACTIVATED_LEVELS, /* round(activate(sum * scale)) + zero, saturated */
    QNET_FINISH_FLOATS,           /* activate(sum * scale + offset) */
    QNET_FINISH_WORDS,            /* round(clamp(sum * scale, min, max)), within 16 bits */
    QNET_FINISH_FIXED,            /* AWNN: rescale(rs(sum * multiplier, 10) + addend) + 128 */
} QnetFinish;

/* rs(clamp(v, -limit, limit) * multiplier, shift), where rs() divides by a power of two with ties
 * away from zero. `shift` is at least 1, and `limit` keeps the product within 31 bits. */
typedef struct {
    int32_t multiplier, shift, limit;
} QnetRescale;

/* The constants of one block of a convolution's outputs. */
typedef struct {
    int32_t bias[QNET_BLOCK];
    int32_t weight_sums[QNET_BLOCK]; /* for processors that multiply only signed by signed */
    float scale[QNET_BLOCK];
    int32_t zero[QNET_BLOCK];
    float offset[QNET_BLOCK];
    float slope[QNET_BLOCK], min[QNET_BLOCK], max[QNET_BLOCK];
    int32_t multiplier[QNET_BLOCK], addend[QNET_BLOCK]; /* the multiplier is within 0..32767 */
} QnetConvBlock;

/* Any convolution of levels. Output pixel (x, y) reads, at each step, the levels at
 * input + y * row_step + x * column_step + offsets[step], so the caller supplies the padding. */
typedef struct {
    const uint8_t *input;
    ptrdiff_t row_step, column_step;
    ptrdiff_t input_plane; /* depthwise and Winograd only: bytes from one block to the next */
    const int32_t *offsets;
    int n_steps;

    QnetProduct product;
    const void *weights;
    const QnetConvBlock *blocks;
    int n_blocks;

    QnetFinish finish;
    QnetRescale rescale;
    uint8_t *output;
    ptrdiff_t output_plane; /* bytes */
    int width, n_pixels;    /* the output's rows are whole, and have no gaps */
} QnetConv;

/* clamp(max(v, mulhrs(v, slope)), min, max), where mulhrs(a, b) is (a * b + 2^14) >> 15 and the
 * slope is not negative. */
typedef struct {
    int16_t slope[QNET_BLOCK], min[QNET_BLOCK], max[QNET_BLOCK];
} QnetWordActivation;

typedef struct {
    int32_t bias[QNET_BLOCK], weight_sums[QNET_BLOCK];
    int32_t shift[QNET_BLOCK];
    QnetWordActivation activation;
    int16_t unused[QNET_BLOCK]; /* keeps the next block aligned */
} QnetPointwiseBlock;

/* One row of a 1x1 convolution from levels to words: activate(saturate(sum >> shift)).
 * The weights are QNET_PRODUCT_QUADS, with a step for each four inputs. The row is written in
 * whole tiles, up to QNET_POINTWISE_TILE - 1 pixels past its end. */
enum {
    QNET_POINTWISE_TILE = 8
};

typedef struct {
    const uint8_t *input;
    ptrdiff_t input_plane;
    int n_steps; /* even */

    const int8_t *weights;
    const QnetPointwiseBlock *blocks;
    int n_blocks;
    bool activated, leaks; /* the slopes count only if it leaks */

    int16_t *output;
    ptrdiff_t output_plane; /* words */
    int width;
} QnetPointwise;

typedef struct {
    int16_t bias[QNET_BLOCK];
    int16_t multiplier[QNET_BLOCK], zero[QNET_BLOCK]; /* the multiplier is not negative */
    QnetWordActivation activation;
    float scale[QNET_BLOCK];
} QnetDepthwiseBlock;

/* A depthwise convolution of words: sum = activate(bias + each mulhrs(word, weight)). Sums wrap,
 * so weights must be small enough; none is -32768. The result is the level
 * mulhrs(sum, multiplier) + zero, saturated, or the word itself, or the float sum * scale. */
typedef struct {
    const int16_t *const *rows;                        /* the padded input rows, top first */
    ptrdiff_t input_plane;                             /* words */
    int window_width, window_height, stride, dilation; /* the last two are horizontal */

    const int16_t *weights; /* [block][row][column][16] */
    const QnetDepthwiseBlock *blocks;
    int n_blocks;
    bool activated;

    QnetFinish finish; /* LEVELS, WORDS or FLOATS */
    uint8_t *output;
    ptrdiff_t output_plane; /* bytes */
    int width;              /* of the output */
} QnetDepthwise;

/* An activation such as SiLU, as a ramp plus a bend of quadratic pieces:
 *   place = mulhrs(clamp(word, -limit, limit) * power, fraction), within 15 bits
 *   i = (place >> 11) & 15, so the pieces left of zero are the last eight
 *   t = (place << 4) & 32767
 *   bend = constant[i] + mulhrs(t, linear[i] + mulhrs(t, square[i]))
 *   word = saturate(clamp(word, 0, ceiling) + mulhrs(bend, gain))
 * One curve serves every channel, since each has its own way there and back. */
enum {
    QNET_CURVE_PIECES = 16,
    QNET_CURVE_PIECE_BITS = 11,
};

typedef struct {
    int16_t constant[QNET_CURVE_PIECES], linear[QNET_CURVE_PIECES], square[QNET_CURVE_PIECES];
    int16_t ceiling; /* 0 for no ramp */
} QnetCurve;

typedef struct {
    int16_t limit[QNET_BLOCK], power[QNET_BLOCK], fraction[QNET_BLOCK], gain[QNET_BLOCK];
} QnetCurveBlock;

/* Words to levels. With a residual, mulhrs((its level - residual_zero) * 128, residual_gain) is
 * first added, saturating. The level is then mulhrs(word, multiplier) + zero, saturated. If it is
 * `activated`, negative words take the other multiplier, and the product is clamped. */
typedef struct {
    int16_t residual_zero[QNET_BLOCK], residual_gain[QNET_BLOCK];
    int16_t multiplier[QNET_BLOCK], negative_multiplier[QNET_BLOCK]; /* neither is -32768 */
    int16_t min[QNET_BLOCK], max[QNET_BLOCK], zero[QNET_BLOCK];
    bool activated;
} QnetNarrowBlock;

/* level = round(clamp((a - a_zero) * (b - b_zero) * scale, min, max)) + zero, saturated. With no
 * `b`, its factor is 1. */
typedef struct {
    int32_t a_zero[QNET_BLOCK], b_zero[QNET_BLOCK], zero[QNET_BLOCK];
    float scale[QNET_BLOCK], min[QNET_BLOCK], max[QNET_BLOCK];
} QnetMultiplyBlock;

/* One plane's share of a block of channels that is put together from several. */
enum {
    QNET_NO_LANE = 0x80
};

typedef struct {
    const uint8_t *levels;
    uint8_t lanes[QNET_BLOCK]; /* the lane that each of the result's is taken from, or none */
} QnetGatherSource;

typedef struct {
    float least[QNET_BLOCK], most[QNET_BLOCK];
} QnetLaneRanges;

/* AWNN: of_sum(of_a(a - a_zero) + b - b_zero) + 128. `of_a` needs no limit. */
typedef struct {
    int32_t a_zero, b_zero;
    QnetRescale of_a, of_sum;
} QnetFixedAdd;

/* conv() for a 3x3 window with no stride, from the weights of winograd.h. It ignores the steps, and
 * reads as if the output were a whole number of tiles. */
typedef void QnetWinograd(const QnetConv *conv, int n_input_blocks, int16_t *scratch);

typedef struct {
    void (*conv)(const QnetConv *conv);
    QnetWinograd *winograd_2x2, *winograd_4x4; /* NULL where conv() is faster */
    void (*pointwise)(const QnetPointwise *pointwise);

    /* One row. */
    void (*depthwise)(const QnetDepthwise *depthwise);
    /* Two rows of levels or words from four input rows, with a 3x3 window and no stride or
     * dilation. */
    void (*depthwise_3x3)(const QnetDepthwise *depthwise);
    /* The same, and then one row of their 2x2 maxima. */
    void (*depthwise_3x3_pool)(const QnetDepthwise *depthwise);

    /* word = (level - zero) * 128. May write one pixel past the end. */
    void (*widen)(int16_t *words, const uint8_t *levels, const int16_t zero[QNET_BLOCK],
                  int n_pixels);
    /* In place. May change one pixel past the end. */
    void (*curve)(int16_t *words, const QnetCurve *curve, const QnetCurveBlock *block,
                  int n_pixels);
    /* `residual` may be NULL. */
    void (*narrow)(uint8_t *levels, const int16_t *words, const uint8_t *residual,
                   const QnetNarrowBlock *block, int n_pixels);
    /* level = round(clamp(value * scale, min, max)) + zero, which must be within 0..255. */
    void (*quantise)(uint8_t *levels, const float *values, const QnetConvBlock *block,
                     int n_pixels);
    /* Widens each channel's range to hold every value that is a number. */
    void (*extend_ranges)(QnetLaneRanges *ranges, const float *values, int n_pixels);
    void (*sigmoid)(float *output, const float *input, int count);

    /* `output` may be `input`. */
    void (*lookup)(uint8_t *output, const uint8_t *input, const uint8_t table[256], int n_pixels);
    void (*fixed_add)(uint8_t *output, const uint8_t *a, const uint8_t *b, const QnetFixedAdd *add,
                      int n_pixels);
    void (*multiply)(uint8_t *output, const uint8_t *a, const uint8_t *b,
                     const QnetMultiplyBlock *block, int n_pixels);
    /* ORs the sources' shares. `output` may be one of them. */
    void (*gather)(uint8_t *output, const QnetGatherSource *sources, int n_sources, int n_pixels);
    /* Each channel's total, which must fit. */
    void (*sum_pixels)(int32_t sums[QNET_BLOCK], const uint8_t *levels, int n_pixels);
} QnetKernels;

/* The level must be supported. */
const QnetKernels *qnet_kernels_get(QnetCpuLevel level);

extern const QnetKernels qnet_kernels_c;
extern const QnetKernels qnet_kernels_avx2, qnet_kernels_avxvnni, qnet_kernels_avx512;
extern const QnetKernels qnet_kernels_neon, qnet_kernels_dotprod;
