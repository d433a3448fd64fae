/* The convolution of kernels/winograd.h, for x86, where multiply_add() takes pairs of words. Tiles
 * are numbered along rows. A batch of them is transformed once, to words [tile][point][channel].
 * For each two vectors of outputs, one small matrix product for each point then gives the sums
 * [tile][point][vector], which are transformed back. */
#pragma once

#include "kernels/simd/conv.h"
#include "kernels/winograd.h"

enum {
    SUM_VECTORS = 2,
    SUM_BLOCKS = SUM_VECTORS / INTS_PER_PIXEL,
};

typedef struct {
    const QnetConv *conv;
    int side, n_points;
    int n_input_blocks;
    int tiles_across, height;
    int first_tile, n_tiles;
    int16_t *points;
    ptrdiff_t point_step, tile_step;
    int32_t (*sums)[SUM_VECTORS][LANES];
} Batch;

/* Levels to points, along one axis. */
SIMD_INLINE void spread(int side, Words *to, int step, const Words d[])
{
    if (side == 2) {
        to[0] = words_subtract(d[0], d[2]);
        to[step] = words_add(d[1], d[2]);
        to[2 * step] = words_subtract(d[2], d[1]);
        to[3 * step] = words_subtract(d[1], d[3]);
        return;
    }

    const Words even = words_subtract(d[4], d[2]), odd = words_subtract(d[3], d[1]);
    const Words steep_even = words_subtract(d[4], words_shift_left(d[2], 2));
    const Words steep_odd = words_subtract(d[3], words_shift_left(d[1], 2));

    to[0] = words_add(words_shift_left(words_subtract(d[0], d[2]), 2), even);
    to[step] = words_add(steep_even, steep_odd);
    to[2 * step] = words_subtract(steep_even, steep_odd);
    to[3 * step] = words_add(even, words_shift_left(odd, 1));
    to[4 * step] = words_subtract(even, words_shift_left(odd, 1));
    to[5 * step] = words_subtract(words_subtract(d[5], d[3]), words_shift_left(odd, 2));
}

/* Sums of points to results, along one axis. */
SIMD_INLINE void collect(int side, Ints *to, int step, const Ints m[])
{
    const Ints sum = ints_add(m[1], m[2]), difference = ints_subtract(m[1], m[2]);

    if (side == 2) {
        to[0] = ints_add(m[0], sum);
        to[step] = ints_subtract(difference, m[3]);
        return;
    }

    const Ints outer_sum = ints_add(m[3], m[4]), outer_difference = ints_subtract(m[3], m[4]);

    to[0] = ints_add(ints_add(m[0], sum), outer_sum);
    to[step] = ints_add(difference, ints_shift_left(outer_difference, 1));
    to[2 * step] = ints_add(sum, ints_shift_left(outer_sum, 2));
    to[3 * step] = ints_add(ints_add(difference, ints_shift_left(outer_difference, 3)),
                            ints_shift_left(m[5], 2));
}

/* Divides by 4, or by 9 * 64. The multiple of 9 may have wrapped, but its inverse undoes that. */
SIMD_INLINE Ints remove_factor(int side, Ints result)
{
    enum {
        INVERSE_OF_9 = 0x38e38e39
    };

    if (side == 2)
        return ints_shift_right(result, ints_splat(2));
    return ints_shift_right(ints_multiply(result, ints_splat(INVERSE_OF_9)), ints_splat(6));
}

SIMD_INLINE void transform_tile(const Batch *batch, int tile)
{
    const QnetConv *const conv = batch->conv;
    const int side = batch->side, span = side + 2;
    const ptrdiff_t y = (batch->first_tile + tile) / batch->tiles_across * side;
    const ptrdiff_t x = (batch->first_tile + tile) % batch->tiles_across * side;

    for (int b = 0; b < batch->n_input_blocks; b += PIXELS_PER_WORDS) {
        const ptrdiff_t next_block = b + 1 < batch->n_input_blocks ? conv->input_plane : 0;
        const uint8_t *levels =
            conv->input + b * conv->input_plane + y * conv->row_step + x * QNET_BLOCK;
        int16_t *to = batch->points + tile * batch->tile_step + b * QNET_BLOCK;
        Words columns[QNET_WINOGRAD_MAX_POINTS], line[QNET_WINOGRAD_MAX_SPAN];

        for (int row = 0; row < span; row++, levels += conv->row_step) {
            UNROLLED_FOR (int i = 0; i < span; i++)
                line[i] = words_from_levels_apart(levels + i * QNET_BLOCK, next_block);
            spread(side, columns + row, span, line);
        }
        for (int column = 0; column < span; column++, to += batch->point_step) {
            spread(side, line, 1, columns + column * span);
            UNROLLED_FOR (int i = 0; i < span; i++)
                words_store(to + i * span * batch->point_step, line[i]);
        }
    }
}

/* It may take in tiles past the batch's end, whose sums nobody reads. */
SIMD_INLINE void multiply_tiles(const Batch *batch, int point, int first, int n_tiles,
                                const int16_t *weights, int n_vectors)
{
    const ptrdiff_t n_channels = batch->n_input_blocks * QNET_BLOCK;
    const ptrdiff_t block_step = batch->n_points * n_channels * QNET_BLOCK;
    const int16_t *words = batch->points + first * batch->tile_step + point * batch->point_step;
    const int16_t *const end = words + n_channels;
    Tile tile = {0};

    for (; words < end; words += 2, weights += 2 * QNET_BLOCK) {
        Words w[SUM_VECTORS];

        UNROLLED_FOR (int v = 0; v < n_vectors; v++) {
            const int16_t *const at = weights + v / INTS_PER_PIXEL * block_step + 2 * first_lane(v);

            w[v] = words_load(at);
            /* The next point's. Weights this large are seldom in the near caches. */
            __builtin_prefetch(at + n_channels * QNET_BLOCK, 0, 2);
        }
        UNROLLED_FOR (int t = 0; t < n_tiles; t++) {
            const Ints pair = bytes_repeat_four((const uint8_t *)(words + t * batch->tile_step));

            UNROLLED_FOR (int v = 0; v < n_vectors; v++)
                tile.sums[t][v] = multiply_add(tile.sums[t][v], pair, w[v]);
        }
    }
    UNROLLED_FOR (int t = 0; t < n_tiles; t++)
        UNROLLED_FOR (int v = 0; v < n_vectors; v++)
            ints_store(batch->sums[(first + t) * batch->n_points + point][v], tile.sums[t][v]);
}

SIMD_INLINE void multiply_blocks(const Batch *batch, int first_block, int n_vectors)
{
    const ptrdiff_t point_step = (ptrdiff_t)batch->n_input_blocks * QNET_BLOCK * QNET_BLOCK;
    const int16_t *weights =
        (const int16_t *)batch->conv->weights + point_step * batch->n_points * first_block;

    for (int point = 0; point < batch->n_points; point++, weights += point_step) {
        int first = 0;

        for (; first + TILE_PIXELS / 2 < batch->n_tiles; first += TILE_PIXELS)
            multiply_tiles(batch, point, first, TILE_PIXELS, weights, n_vectors);
        if (first < batch->n_tiles)
            multiply_tiles(batch, point, first, TILE_PIXELS / 2, weights, n_vectors);
    }
}

SIMD_INLINE void finish_tile(const Batch *batch, int b, int tile)
{
    const QnetConv *const conv = batch->conv;
    const int side = batch->side, span = side + 2;
    const int y = (batch->first_tile + tile) / batch->tiles_across * side;
    const int x = (batch->first_tile + tile) % batch->tiles_across * side;
    Ints rows[INTS_PER_PIXEL][QNET_WINOGRAD_MAX_POINTS], line[QNET_WINOGRAD_MAX_SPAN];

    UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++) {
        for (int column = 0; column < span; column++) {
            UNROLLED_FOR (int i = 0; i < span; i++)
                line[i] = ints_load(
                    batch->sums[tile * batch->n_points + i * span + column][b % SUM_BLOCKS + v]);
            collect(side, rows[v] + column, span, line);
        }
    }
    for (int row = 0; row < min_int(side, batch->height - y); row++) {
        Tile pixels;

        UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++) {
            const Ints bias = ints_load(conv->blocks[b].bias + first_lane(v));

            collect(side, line, 1, rows[v] + row * span);
            UNROLLED_FOR (int p = 0; p < side; p++)
                pixels.sums[p][v] = ints_add(remove_factor(side, line[p]), bias);
        }
        store_tile(&pixels, side, INTS_PER_PIXEL, conv, b, (y + row) * conv->width + x,
                   min_int(side, conv->width - x));
    }
}

SIMD_INLINE void run_batch(const Batch *batch)
{
    for (int tile = 0; tile < batch->n_tiles; tile++)
        transform_tile(batch, tile);
    for (int first = 0; first < batch->conv->n_blocks; first += SUM_BLOCKS) {
        const int end = min_int(first + SUM_BLOCKS, batch->conv->n_blocks);

        if (end - first == SUM_BLOCKS)
            multiply_blocks(batch, first, SUM_VECTORS);
        else
            multiply_blocks(batch, first, 1);
        for (int b = first; b < end; b++)
            for (int tile = 0; tile < batch->n_tiles; tile++)
                finish_tile(batch, b, tile);
    }
}

SIMD_INLINE void winograd(const QnetConv *arguments, int side, int n_input_blocks, int16_t *scratch)
{
    const QnetConv conv = *arguments;
    const ptrdiff_t tile_step = qnet_winograd_tile_step(side, n_input_blocks);
    Batch batch = {
        .conv = &conv,
        .side = side,
        .n_points = qnet_winograd_points(side),
        .n_input_blocks = n_input_blocks,
        .tiles_across = (conv.width + side - 1) / side,
        .height = conv.n_pixels / conv.width,
        .points = scratch,
        .point_step = qnet_winograd_point_step(n_input_blocks),
        .tile_step = tile_step,
        .sums = (void *)(scratch + QNET_WINOGRAD_TILES * tile_step),
    };
    const int n_tiles = batch.tiles_across * ((batch.height + side - 1) / side);

    for (; batch.first_tile < n_tiles; batch.first_tile += QNET_WINOGRAD_TILES) {
        batch.n_tiles = min_int(QNET_WINOGRAD_TILES, n_tiles - batch.first_tile);
        run_batch(&batch);
    }
}

static inline void winograd_2x2(const QnetConv *conv, int n_input_blocks, int16_t *scratch)
{
    winograd(conv, 2, n_input_blocks, scratch);
}

static inline void winograd_4x4(const QnetConv *conv, int n_input_blocks, int16_t *scratch)
{
    winograd(conv, 4, n_input_blocks, scratch);
}
