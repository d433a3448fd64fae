/* Winograd's F(2x2, 3x3): a 2x2 tile of a 3x3 convolution from 16 products instead of 36, in exact
 * integers. The products are of words, so it pays only where there is no dot product of bytes.
 *
 * A tile's 4x4 levels and a filter's 3x3 weights each become 16 *points*. The weights' points are
 * four times too large, which keeps them whole: int16_t [block][point][input / 2][16 outputs][2].
 */
#pragma once

#include "kernels/kernels.h"

enum {
    QNET_WINOGRAD_POINTS = 16,
    QNET_WINOGRAD_TILES = 28, /* transformed at a time */
    /* The most that a filter's weights may sum to in magnitude, for four times a sum to fit. */
    QNET_WINOGRAD_MAX_WEIGHTS = INT32_MAX / 4 / UINT8_MAX,
};

static inline size_t qnet_winograd_block_size(int n_input_blocks)
{
    return sizeof(int16_t) * QNET_WINOGRAD_POINTS * n_input_blocks * QNET_BLOCK * QNET_BLOCK;
}

static inline size_t qnet_winograd_scratch_size(int n_input_blocks)
{
    return sizeof(int16_t) * QNET_WINOGRAD_POINTS * QNET_WINOGRAD_TILES * n_input_blocks *
           QNET_BLOCK;
}

/* Stores the points of the weights with which `output` meets `input`. */
static inline void qnet_winograd_pack(int16_t *packed, int n_input_blocks, int output, int input,
                                      const int16_t window[9])
{
    static const int8_t spread[4][3] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
    const ptrdiff_t point_step = (ptrdiff_t)n_input_blocks * QNET_BLOCK * QNET_BLOCK;

    packed += output / QNET_BLOCK * point_step * QNET_WINOGRAD_POINTS +
              (input / 2 * QNET_BLOCK + output % QNET_BLOCK) * 2 + input % 2;
    for (int point = 0; point < QNET_WINOGRAD_POINTS; point++) {
        int sum = 0;

        for (int tap = 0; tap < 9; tap++)
            sum += spread[point / 4][tap / 3] * spread[point % 4][tap % 3] * window[tap];
        packed[point * point_step] = (int16_t)sum;
    }
}
