/* The 1x1 convolution that feeds a depthwise one. It has few steps, so it saves what the general
 * convolution spends around them: its pixels are neighbours, and a shift is all its rounding. */
#pragma once

#include "kernels/simd/common.h"

SIMD_INLINE void store_shifted(const Tile *tile, int n_pixels, int n_blocks,
                               const QnetPointwise *pointwise, int first_block, int x,
                               bool activated, bool leaks)
{
    UNROLLED_FOR (int b = 0; b < n_blocks; b++) {
        const QnetPointwiseBlock *const block = &pointwise->blocks[first_block + b];
        const Ints shifts[] = {ints_load(block->shift), ints_load(block->shift + first_lane(1))};
        const Words slope = words_repeat(block->activation.slope);
        const Words min = words_repeat(block->activation.min),
                    max = words_repeat(block->activation.max);
        int16_t *const output =
            pointwise->output + (first_block + b) * pointwise->output_plane + x * QNET_BLOCK;

        UNROLLED_FOR (int p = 0; p < n_pixels; p += PIXELS_PER_WORDS) {
            const Ints first = tile->sums[p][b * INTS_PER_PIXEL];
            const Ints second = tile->sums[p + PIXELS_PER_WORDS - 1][(b + 1) * INTS_PER_PIXEL - 1];
            Words words = words_from_ints(ints_shift_right(first, shifts[0]),
                                          ints_shift_right(second, shifts[1]));

            if (leaks)
                words = words_max(words, words_mulhrs(words, slope));
            words_store(output + p * QNET_BLOCK, activated ? words_clamp(words, min, max) : words);
        }
    }
}

SIMD_INLINE void pointwise_tile(const QnetPointwise *pointwise, int first_block, int x,
                                int n_pixels, int n_blocks)
{
    const int n_vectors = n_blocks * INTS_PER_PIXEL;
    const ptrdiff_t block_size = (ptrdiff_t)pointwise->n_steps * QNET_STEP_SIZE;
    const int8_t *weights = pointwise->weights + first_block * block_size;
    const uint8_t *input = pointwise->input + x * QNET_BLOCK;
    Tile tile;

    UNROLLED_FOR (int v = 0; v < n_vectors; v++) {
        const QnetPointwiseBlock *const block =
            &pointwise->blocks[first_block + v / INTS_PER_PIXEL];

        UNROLLED_FOR (int p = 0; p < n_pixels; p++)
            tile.sums[p][v] =
                dense_bias(block->bias + first_lane(v), block->weight_sums + first_lane(v));
    }

    int remaining = pointwise->n_steps;
    for (; remaining >= QNET_BLOCK / QNET_DOT; remaining -= QNET_BLOCK / QNET_DOT) {
        const TileInputs inputs = {.first = input, .step = QNET_BLOCK};

        UNROLLED_FOR (int c = 0; c < QNET_BLOCK; c += 2 * QNET_DOT, weights += 2 * QNET_STEP_SIZE)
            add_dense_step_pair(&tile, n_pixels, n_vectors, inputs, c, c + QNET_DOT, weights,
                                block_size);
        input += pointwise->input_plane;
    }
    if (remaining)
        add_dense_step_pair(&tile, n_pixels, n_vectors,
                            (TileInputs){.first = input, .step = QNET_BLOCK}, 0, QNET_DOT, weights,
                            block_size);

    if (!pointwise->activated)
        store_shifted(&tile, n_pixels, n_blocks, pointwise, first_block, x, false, false);
    else if (!pointwise->leaks)
        store_shifted(&tile, n_pixels, n_blocks, pointwise, first_block, x, true, false);
    else
        store_shifted(&tile, n_pixels, n_blocks, pointwise, first_block, x, true, true);
}

SIMD_INLINE void pointwise_blocks(const QnetPointwise *pointwise, int first_block, int n_pixels,
                                  int n_blocks)
{
    for (int x = 0; x < pointwise->width; x += n_pixels)
        pointwise_tile(pointwise, first_block, x, n_pixels, n_blocks);
}

static void pointwise_simd(const QnetPointwise *arguments)
{
    const QnetPointwise pointwise = *arguments;
    int b = 0;

    if (TILE_BLOCKS >= 4)
        for (; b + 4 <= pointwise.n_blocks; b += 4)
            pointwise_blocks(&pointwise, b, 4, 4);
    if (TILE_BLOCKS >= 2)
        for (; b + 2 <= pointwise.n_blocks; b += 2)
            pointwise_blocks(&pointwise, b, TILE_PIXELS, 2);
    for (; b < pointwise.n_blocks; b++)
        pointwise_blocks(&pointwise, b, TILE_PIXELS, 1);
}
