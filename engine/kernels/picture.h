/* Row kernels that scale, turn and convert video. All levels give the same bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/cpu.h"

#define QNET_TAP_TOTAL 128 /* what the weights of one output add up to */
#define QNET_BLOCK_SIZE 32 /* outputs of a pick or filter block */
#define QNET_PICK_WINDOW 32
#define QNET_PICK_NONE 0xFF
#define QNET_FILTER_WINDOW 16
#define QNET_WALK_BITS 16  /* of a position's fraction */
#define QNET_STRIP_ROWS 16 /* the most that one transposition takes */

/* Two groups of 16 outputs. Each output is one byte of its group's window, or zero. */
typedef struct {
    uint8_t picks[QNET_BLOCK_SIZE];
    int32_t windows[2]; /* offsets into the row */
} QnetPickBlock;

/* Eight groups of 4 outputs. Each output gains four weighted bytes of its group's window. */
typedef struct {
    uint8_t picks[QNET_BLOCK_SIZE][4];
    int8_t minus_weights[QNET_BLOCK_SIZE][4]; /* negated, so that a weight of 128 fits */
    int32_t windows[8];
} QnetFilterStep;

/* Luma and two chromas to three channels. The first chroma belongs to the first channel, so it is
 * U for BGR and V for RGB. Gains have 13 fractional bits; luma's is at most 1.25, and
 * the others at most 2.25 in size. */
typedef struct {
    int16_t black, luma_gain;
    int16_t first_gain, last_gain;
    int16_t green_gains[2];
} QnetColourGains;

/* Evenly spaced positions along a line in a picture. */
typedef struct {
    int64_t x, y, x_step, y_step;
} QnetWalk;

typedef struct {
    /* The weighted mean of `n_rows` rows of `n` bytes. Nothing is touched past `n`. */
    void (*blend)(uint8_t *out, const uint8_t *const *rows, const uint8_t *weights, int n_rows,
                  int n);
    /* The same for `n` little-endian 16-bit samples, each first shifted left by `shift`. */
    void (*blend_deep)(uint8_t *out, const uint8_t *const *rows, const uint8_t *weights, int n_rows,
                       int n, int shift);

    /* These read whole windows and write whole blocks. A filter block is `n_steps` steps. */
    void (*pick)(uint8_t *out, const uint8_t *row, const QnetPickBlock *blocks, int n_blocks);
    void (*filter)(uint8_t *out, const uint8_t *row, const QnetFilterStep *steps, int n_steps,
                   int n_blocks);

    /* Makes `n` pixels of four bytes, the last of them zero. Nothing is touched past `n`. */
    void (*convert)(uint8_t *out, const uint8_t *luma, const uint8_t *first, const uint8_t *last,
                    const QnetColourGains *gains, int n);

    /* Turns `n_rows` rows of `n` four-byte pixels into as many columns. */
    void (*transpose)(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                      int n_rows, int n);

    /* `n` four-byte pixels, each from the four around its position, which must all exist. They are
     * blended down and then across, by 256ths, and rounded each time. */
    void (*interpolate)(uint8_t *out, const uint8_t *in, ptrdiff_t stride, QnetWalk walk, int n);
} QnetPictureKernels;

void qnet_picture_kernels_init(QnetPictureKernels *kernels, QnetCpuLevel level);

/* For qnet_picture_kernels_init() and the SIMD kernels, which leave short rows to plain C. */
void qnet_picture_kernels_init_avx2(QnetPictureKernels *kernels);
void qnet_picture_kernels_init_neon(QnetPictureKernels *kernels);
extern const QnetPictureKernels qnet_picture_kernels_c;

/* Where the vector after the one at `x` starts: the last ends at `n`, and after it comes `n`. */
static inline int qnet_next_vector(int x, int size, int n)
{
    return x + 2 * size <= n || x + size == n ? x + size : n - size;
}

/* The top left of the four pixels around the walk's position. */
static inline const uint8_t *qnet_walk_corner(QnetWalk walk, const uint8_t *in, ptrdiff_t stride)
{
    return in + (walk.y >> QNET_WALK_BITS) * stride + (walk.x >> QNET_WALK_BITS) * 4;
}

static inline QnetWalk qnet_walk_on(QnetWalk walk, int n)
{
    return (QnetWalk){walk.x + n * walk.x_step, walk.y + n * walk.y_step, walk.x_step, walk.y_step};
}
