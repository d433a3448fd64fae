/* Winograd's 3x3 convolution, in exact integers. A square tile of results with a `side` of 2 takes
 * 16 products instead of 36, and one with a side of 4 takes 36 instead of 144. They are products of
 * words, at half the rate of bytes, and the weights grow 3.6 or 8 times.
 *
 * A tile's levels and a filter's weights each become (side + 2)^2 *points*. To keep the weights'
 * points whole, results are at first 4 or 576 times too large. Packed weights are
 * int16_t [block][point][input / 2][16 outputs][2].
 */
#pragma once

#include "kernels/kernels.h"

enum {
    QNET_WINOGRAD_MAX_SPAN = 6,
    QNET_WINOGRAD_MAX_POINTS = QNET_WINOGRAD_MAX_SPAN * QNET_WINOGRAD_MAX_SPAN,
    QNET_WINOGRAD_TILES = 32,       /* transformed at a time */
    QNET_WINOGRAD_SUMS_SIZE = 128,  /* bytes: the most that a kernel has for one tile and point */
    QNET_WINOGRAD_MAX_WEIGHT = 227, /* in magnitude, for a point to fit a word */
};

static inline int qnet_winograd_points(int side)
{
    return (side + 2) * (side + 2);
}

/* The most that a filter's weights of one sign may sum to. Sums wrap at 32 bits, which loses
 * nothing of an odd factor, so only the factor 4 or 64 must fit. */
static inline int qnet_winograd_max_total(int side)
{
    return INT32_MAX / (side == 2 ? 4 : 64) / UINT8_MAX;
}

static inline size_t qnet_winograd_block_size(int side, int n_input_blocks)
{
    return sizeof(int16_t) * qnet_winograd_points(side) * n_input_blocks * QNET_BLOCK * QNET_BLOCK;
}

/* The words for one point of a tile. Its blocks are made even. */
static inline ptrdiff_t qnet_winograd_point_step(int n_input_blocks)
{
    return (ptrdiff_t)(n_input_blocks + n_input_blocks % 2) * QNET_BLOCK;
}

/* The words for all of them. The extra cache line keeps tiles from sharing cache sets. */
static inline ptrdiff_t qnet_winograd_tile_step(int side, int n_input_blocks)
{
    return qnet_winograd_points(side) * qnet_winograd_point_step(n_input_blocks) + 2 * QNET_BLOCK;
}

static inline size_t qnet_winograd_scratch_size(int side, int n_input_blocks)
{
    return QNET_WINOGRAD_TILES * (sizeof(int16_t) * qnet_winograd_tile_step(side, n_input_blocks) +
                                  (size_t)qnet_winograd_points(side) * QNET_WINOGRAD_SUMS_SIZE);
}

/* Stores the points of the weights with which `output` meets `input`. */
static inline void qnet_winograd_pack(int16_t *packed, int side, int n_input_blocks, int output,
                                      int input, const int16_t window[9])
{
    static const int8_t for_2[][3] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
    /* The last row is a quarter of its true size, which the kernel makes up for. */
    static const int8_t for_4[][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                      {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};
    const int8_t(*const spread)[3] = side == 2 ? for_2 : for_4;
    const ptrdiff_t point_step = (ptrdiff_t)n_input_blocks * QNET_BLOCK * QNET_BLOCK;

    packed += output / QNET_BLOCK * point_step * qnet_winograd_points(side) +
              (input / 2 * QNET_BLOCK + output % QNET_BLOCK) * 2 + input % 2;
    for (int y = 0; y < side + 2; y++) {
        int row[3];

        for (int i = 0; i < 3; i++)
            row[i] = spread[y][0] * window[i] + spread[y][1] * window[3 + i] +
                     spread[y][2] * window[6 + i];
        for (int x = 0; x < side + 2; x++, packed += point_step)
            *packed =
                (int16_t)(spread[x][0] * row[0] + spread[x][1] * row[1] + spread[x][2] * row[2]);
    }
}
