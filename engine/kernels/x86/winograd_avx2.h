/* The convolution of kernels/winograd.h on AVX2, where a vector of words is one pixel. Tiles are
 * numbered along rows. A batch of them is transformed once, to [point][tile][channel], and then
 * meets each block of outputs in 16 small matrix products. */
#pragma once

#include "kernels/simd/conv.h"
#include "kernels/winograd.h"

typedef struct {
    const QnetConv *conv;
    int n_channels;
    int tiles_across, height;
    int first_tile, n_tiles;
    int16_t *points;
} Batch;

typedef Ints TileSums[QNET_WINOGRAD_POINTS][INTS_PER_PIXEL];

SIMD_INLINE int16_t *batch_point(const Batch *batch, int point, int tile)
{
    return batch->points + (ptrdiff_t)(point * QNET_WINOGRAD_TILES + tile) * batch->n_channels;
}

SIMD_INLINE void spread_four(Words *to, int step, Words a, Words b, Words c, Words d)
{
    to[0] = words_subtract(a, c);
    to[step] = words_add(b, c);
    to[2 * step] = words_subtract(c, b);
    to[3 * step] = words_subtract(b, d);
}

static void transform_tile(const Batch *batch, int tile)
{
    const QnetConv *const conv = batch->conv;
    const ptrdiff_t y = (batch->first_tile + tile) / batch->tiles_across * 2;
    const ptrdiff_t x = (batch->first_tile + tile) % batch->tiles_across * 2;
    const ptrdiff_t row_step = conv->row_step,
                    point_step = batch_point(batch, 1, 0) - batch->points;
    const uint8_t *levels = conv->input + y * row_step + x * QNET_BLOCK;

    for (int c = 0; c < batch->n_channels; c += QNET_BLOCK, levels += conv->input_plane) {
        int16_t *const to = batch_point(batch, 0, tile) + c;
        Words rows[4][4], points[QNET_WINOGRAD_POINTS];

        UNROLLED_FOR (int row = 0; row < 4; row++) {
            const uint8_t *const at = levels + row * row_step;

            spread_four(rows[row], 1, words_from_levels(at), words_from_levels(at + QNET_BLOCK),
                        words_from_levels(at + 2 * QNET_BLOCK),
                        words_from_levels(at + 3 * QNET_BLOCK));
        }
        UNROLLED_FOR (int i = 0; i < 4; i++)
            spread_four(points + i, 4, rows[0][i], rows[1][i], rows[2][i], rows[3][i]);
        UNROLLED_FOR (int point = 0; point < QNET_WINOGRAD_POINTS; point++)
            words_store(to + point * point_step, points[point]);
    }
}

/* The last group may take in tiles past the batch's end, whose sums nobody reads. */
SIMD_INLINE void multiply_point(const Batch *batch, int point, const int16_t *weights,
                                TileSums sums[])
{
    const ptrdiff_t n_channels = batch->n_channels;

    for (int first = 0; first < batch->n_tiles; first += TILE_PIXELS) {
        const int16_t *const words = batch_point(batch, point, first);
        Tile tile = {0};

        for (ptrdiff_t c = 0; c < n_channels; c += 2) {
            UNROLLED_FOR (int p = 0; p < TILE_PIXELS; p++) {
                const Ints pair = bytes_repeat_four((const uint8_t *)(words + p * n_channels + c));

                UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++)
                    tile.sums[p][v] = multiply_add(tile.sums[p][v], pair,
                                                   words_load(weights + (c + v) * QNET_BLOCK));
            }
        }
        UNROLLED_FOR (int p = 0; p < TILE_PIXELS; p++)
            UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++)
                sums[first + p][point][v] = tile.sums[p][v];
    }
}

/* Result 0 or 1 along one axis. Sums may wrap on the way. */
SIMD_INLINE Ints gather_four(int result, Ints a, Ints b, Ints c, Ints d)
{
    return result == 0 ? ints_add(a, ints_add(b, c)) : _mm256_sub_epi32(b, ints_add(c, d));
}

SIMD_INLINE void finish_tile(const Batch *batch, int b, int tile, TileSums sums)
{
    const QnetConv *const conv = batch->conv;
    const int y = (batch->first_tile + tile) / batch->tiles_across * 2;
    const int x = (batch->first_tile + tile) % batch->tiles_across * 2;

    for (int row = 0; row < min_int(2, batch->height - y); row++) {
        Tile pixels;

        UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++) {
            const Ints bias = ints_load(conv->blocks[b].bias + first_lane(v));
            Ints columns[4];

            UNROLLED_FOR (int i = 0; i < 4; i++)
                columns[i] =
                    gather_four(row, sums[i][v], sums[4 + i][v], sums[8 + i][v], sums[12 + i][v]);
            UNROLLED_FOR (int p = 0; p < 2; p++) {
                const Ints fourfold =
                    gather_four(p, columns[0], columns[1], columns[2], columns[3]);

                pixels.sums[p][v] = ints_add(ints_shift_right(fourfold, ints_splat(2)), bias);
            }
        }
        store_tile(&pixels, 2, INTS_PER_PIXEL, conv, b, (y + row) * conv->width + x,
                   min_int(2, conv->width - x));
    }
}

static void run_batch(const Batch *batch)
{
    const int16_t *weights = batch->conv->weights;
    TileSums sums[QNET_WINOGRAD_TILES];

    for (int tile = 0; tile < batch->n_tiles; tile++)
        transform_tile(batch, tile);
    for (int b = 0; b < batch->conv->n_blocks; b++) {
        for (int point = 0; point < QNET_WINOGRAD_POINTS; point++) {
            multiply_point(batch, point, weights, sums);
            weights += batch->n_channels * QNET_BLOCK;
        }
        for (int tile = 0; tile < batch->n_tiles; tile++)
            finish_tile(batch, b, tile, sums[tile]);
    }
}

static void winograd_avx2(const QnetConv *arguments, int n_input_blocks, int16_t *scratch)
{
    const QnetConv conv = *arguments;
    Batch batch = {
        .conv = &conv,
        .n_channels = n_input_blocks * QNET_BLOCK,
        .tiles_across = (conv.width + 1) / 2,
        .height = conv.n_pixels / conv.width,
        .points = scratch,
    };
    const int n_tiles = batch.tiles_across * ((batch.height + 1) / 2);

    for (; batch.first_tile < n_tiles; batch.first_tile += QNET_WINOGRAD_TILES) {
        batch.n_tiles = min_int(QNET_WINOGRAD_TILES, n_tiles - batch.first_tile);
        run_batch(&batch);
    }
}
