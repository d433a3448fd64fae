/* The general convolution, as a matrix product whose rows are found through a table of offsets.
 * A tile of pixels by blocks stays in registers from its bias to its store. */
#pragma once

#include "kernels/simd/common.h"

/* A place in the output. */
typedef struct {
    const uint8_t *row; /* the input of the row's first pixel */
    int x;
    int pixel;
} ConvCursor;

/* Finds the input of each of the next pixels, and moves on. Pixels past the last repeat it. */
SIMD_INLINE void take_pixels(const QnetConv *conv, ConvCursor *at, int n_pixels,
                             const uint8_t *pixels[])
{
    if (at->x + n_pixels < conv->width) {
        UNROLLED_FOR (int p = 0; p < n_pixels; p++)
            pixels[p] = at->row + (at->x + p) * conv->column_step;
        at->x += n_pixels;
        return;
    }
    UNROLLED_FOR (int p = 0; p < n_pixels; p++) {
        pixels[p] = at->row + at->x * conv->column_step;
        if (at->pixel + p + 1 < conv->n_pixels && ++at->x == conv->width) {
            at->x = 0;
            at->row += conv->row_step;
        }
    }
}

SIMD_INLINE void add_depthwise_step(Tile *tile, int n_pixels, int n_vectors, TileInputs inputs,
                                    ptrdiff_t offset, ptrdiff_t input_plane, const int8_t *weights,
                                    ptrdiff_t block_size)
{
    UNROLLED_FOR (int v = 0; v < n_vectors; v++) {
        const int b = v / INTS_PER_PIXEL;
        const Ints w = ints_load((const int32_t *)(weights + b * block_size) + first_lane(v));

        UNROLLED_FOR (int p = 0; p < n_pixels; p++) {
            const uint8_t *const levels =
                tile_input(inputs, p, offset) + b * input_plane + first_lane(v);

            tile->sums[p][v] = multiply_add(tile->sums[p][v], ints_from_levels(levels), w);
        }
    }
}

SIMD_INLINE void accumulate(Tile *tile, int n_pixels, int n_vectors, const QnetConv *conv,
                            int first_block, TileInputs inputs, QnetProduct product)
{
    const ptrdiff_t block_size = (ptrdiff_t)conv->n_steps * QNET_STEP_SIZE;
    const int8_t *weights = (const int8_t *)conv->weights + first_block * block_size;
    const int32_t *offset = conv->offsets;
    const int32_t *const end = offset + conv->n_steps;

    UNROLLED_FOR (int v = 0; v < n_vectors; v++) {
        const QnetConvBlock *const block = &conv->blocks[first_block + v / INTS_PER_PIXEL];
        const int32_t *const bias = block->bias + first_lane(v);

        UNROLLED_FOR (int p = 0; p < n_pixels; p++)
            tile->sums[p][v] = product == QNET_PRODUCT_DEPTHWISE
                                   ? ints_load(bias)
                                   : dense_bias(bias, block->weight_sums + first_lane(v));
    }
    if (product == QNET_PRODUCT_QUADS)
        for (; offset + 1 < end; offset += 2, weights += 2 * QNET_STEP_SIZE)
            add_dense_step_pair(tile, n_pixels, n_vectors, inputs, offset[0], offset[1], weights,
                                block_size);
    for (; offset < end; offset++, weights += QNET_STEP_SIZE) {
        if (product == QNET_PRODUCT_DEPTHWISE)
            add_depthwise_step(tile, n_pixels, n_vectors, inputs,
                               *offset + first_block * conv->input_plane, conv->input_plane,
                               weights, block_size);
        else
            add_dense_step(tile, n_pixels, n_vectors, inputs, *offset, weights, block_size,
                           product);
    }
}

SIMD_INLINE Floats activate(Floats value, const QnetConvBlock *block, int lane)
{
    return floats_clamp(floats_leak(value, floats_load(block->slope + lane)),
                        floats_load(block->min + lane), floats_load(block->max + lane));
}

/* sum * multiplier needs more than 32 bits, so the ten bits that get rounded go separately. */
SIMD_INLINE Ints finish_fixed(Ints sum, const QnetConvBlock *block, int lane, const QnetRescale *by)
{
    const Ints multiplier = ints_load(block->multiplier + lane);
    const Ints high = ints_multiply(ints_shift_right(sum, ints_splat(10)), multiplier);
    const Ints low = ints_multiply(ints_and(sum, ints_splat(1023)), multiplier);
    const Ints product = ints_add(high, shift_away_from_zero(low, ints_sign(sum), 10));

    return ints_add(rescale(ints_add(product, ints_load(block->addend + lane)), by),
                    ints_splat(128));
}

SIMD_INLINE Ints finish_level(Ints sum, const QnetConv *conv, const QnetConvBlock *block, int lane,
                              QnetFinish finish)
{
    if (finish == QNET_FINISH_FIXED)
        return finish_fixed(sum, block, lane, &conv->rescale);

    Floats value = floats_multiply(floats_from_ints(sum), floats_load(block->scale + lane));
    if (finish == QNET_FINISH_ACTIVATED_LEVELS)
        value = activate(value, block, lane);
    return ints_add(ints_from_floats(value), ints_load(block->zero + lane));
}

SIMD_INLINE void store_levels(const Tile *tile, int n_pixels, int n_vectors, const QnetConv *conv,
                              int first_block, int first_pixel, int n_wanted, QnetFinish finish)
{
    UNROLLED_FOR (int b = 0; b < n_vectors / INTS_PER_PIXEL; b++) {
        const QnetConvBlock *const block = &conv->blocks[first_block + b];
        uint8_t *const output = conv->output + (first_block + b) * conv->output_plane +
                                (ptrdiff_t)first_pixel * QNET_BLOCK;

        UNROLLED_FOR (int p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
            Ints levels[4];

            UNROLLED_FOR (int i = 0; i < 4; i++) {
                const int pixel = min_int(p + i / INTS_PER_PIXEL, n_pixels - 1);
                const int v = b * INTS_PER_PIXEL + i % INTS_PER_PIXEL;

                levels[i] = finish_level(tile->sums[pixel][v], conv, block, first_lane(v), finish);
            }
            if (n_wanted == n_pixels)
                bytes_store_pixels(output + p * QNET_BLOCK, bytes_from_four(levels), n_pixels - p);
            else if (p < n_wanted)
                bytes_store_pixels(output + p * QNET_BLOCK, bytes_from_four(levels), n_wanted - p);
        }
    }
}

SIMD_INLINE Ints finish_word(Ints sum, const QnetConvBlock *block, int lane)
{
    const Floats value = floats_multiply(floats_from_ints(sum), floats_load(block->scale + lane));

    return ints_from_floats(
        floats_clamp(value, floats_load(block->min + lane), floats_load(block->max + lane)));
}

SIMD_INLINE void store_words(const Tile *tile, int n_pixels, int n_vectors, const QnetConv *conv,
                             int first_block, int first_pixel, int n_wanted)
{
    UNROLLED_FOR (int b = 0; b < n_vectors / INTS_PER_PIXEL; b++) {
        const QnetConvBlock *const block = &conv->blocks[first_block + b];
        int16_t *const output = (int16_t *)(conv->output + (first_block + b) * conv->output_plane) +
                                (ptrdiff_t)first_pixel * QNET_BLOCK;

        UNROLLED_FOR (int p = 0; p < n_pixels; p += PIXELS_PER_WORDS) {
            const Ints first = tile->sums[p][b * INTS_PER_PIXEL];
            const Ints second = tile->sums[p + PIXELS_PER_WORDS - 1][(b + 1) * INTS_PER_PIXEL - 1];
            const Words words = words_from_ints(finish_word(first, block, 0),
                                                finish_word(second, block, first_lane(1)));

            if (n_wanted == n_pixels)
                words_store(output + p * QNET_BLOCK, words);
            else if (p < n_wanted)
                words_store_pixels(output + p * QNET_BLOCK, words, n_wanted - p);
        }
    }
}

SIMD_INLINE void store_floats(const Tile *tile, int n_pixels, int n_vectors, const QnetConv *conv,
                              int first_block, int first_pixel, int n_wanted)
{
    UNROLLED_FOR (int v = 0; v < n_vectors; v++) {
        const int b = first_block + v / INTS_PER_PIXEL, lane = first_lane(v);
        const QnetConvBlock *const block = &conv->blocks[b];
        float *const output =
            (float *)(conv->output + b * conv->output_plane) + (ptrdiff_t)first_pixel * QNET_BLOCK;

        UNROLLED_FOR (int p = 0; p < n_pixels; p++) {
            const Floats scaled = floats_multiply(floats_from_ints(tile->sums[p][v]),
                                                  floats_load(block->scale + lane));
            const Floats value = floats_add(scaled, floats_load(block->offset + lane));

            if (p < n_wanted)
                floats_store(output + p * QNET_BLOCK + lane, activate(value, block, lane));
        }
    }
}

SIMD_INLINE void store_tile(const Tile *tile, int n_pixels, int n_vectors, const QnetConv *conv,
                            int first_block, int first, int n_wanted)
{
    /* Each call names its finish, so that the choice is made once a tile. */
    if (conv->finish == QNET_FINISH_LEVELS)
        store_levels(tile, n_pixels, n_vectors, conv, first_block, first, n_wanted,
                     QNET_FINISH_LEVELS);
    else if (conv->finish == QNET_FINISH_ACTIVATED_LEVELS)
        store_levels(tile, n_pixels, n_vectors, conv, first_block, first, n_wanted,
                     QNET_FINISH_ACTIVATED_LEVELS);
    else if (conv->finish == QNET_FINISH_WORDS)
        store_words(tile, n_pixels, n_vectors, conv, first_block, first, n_wanted);
    else if (conv->finish == QNET_FINISH_FIXED)
        store_levels(tile, n_pixels, n_vectors, conv, first_block, first, n_wanted,
                     QNET_FINISH_FIXED);
    else
        store_floats(tile, n_pixels, n_vectors, conv, first_block, first, n_wanted);
}

SIMD_INLINE void conv_tile(const QnetConv *conv, ConvCursor *at, int first_block, int n_pixels,
                           int n_blocks, QnetProduct product)
{
    const int n_vectors = n_blocks * INTS_PER_PIXEL;
    const int first = at->pixel, n_wanted = min_int(n_pixels, conv->n_pixels - first);
    const uint8_t *pixels[MAX_TILE_PIXELS];
    Tile tile;

    take_pixels(conv, at, n_pixels, pixels);
    at->pixel += n_pixels;
    accumulate(&tile, n_pixels, n_vectors, conv, first_block, (TileInputs){.each = pixels},
               product);
    store_tile(&tile, n_pixels, n_vectors, conv, first_block, first, n_wanted);
}

SIMD_INLINE void conv_any_rows(const QnetConv *conv, int first_block, int tile_pixels, int n_blocks,
                               QnetProduct product)
{
    ConvCursor at = {.row = conv->input};

    while (at.pixel + 2 < conv->n_pixels)
        conv_tile(conv, &at, first_block, tile_pixels, n_blocks, product);
    /* 7x7 pictures and dense layers would waste much of a whole tile on their last pixel. */
    if (at.pixel < conv->n_pixels)
        conv_tile(conv, &at, first_block, 2, n_blocks, product);
}

/* Early layers have so few steps that finding their pixels would take as long as multiplying them.
 * In a long row, at a constant distance, they need no finding. */
SIMD_INLINE void conv_long_rows(const QnetConv *conv, int first_block, int tile_pixels,
                                int n_blocks, QnetProduct product, int column_step)
{
    const int n_vectors = n_blocks * INTS_PER_PIXEL;
    const uint8_t *row = conv->input;

    for (int first = 0; first < conv->n_pixels; first += conv->width, row += conv->row_step) {
        for (int next = 0; next < conv->width; next += tile_pixels) {
            /* The last tile overlaps the one before it. */
            const int x = min_int(next, conv->width - tile_pixels);
            const TileInputs inputs = {.first = row + (ptrdiff_t)x * column_step,
                                       .step = column_step};
            Tile tile;

            accumulate(&tile, tile_pixels, n_vectors, conv, first_block, inputs, product);
            store_tile(&tile, tile_pixels, n_vectors, conv, first_block, first + x, tile_pixels);
        }
    }
}

SIMD_INLINE void conv_blocks(const QnetConv *conv, int first_block, int tile_pixels, int n_blocks,
                             QnetProduct product)
{
    enum {
        LONG_ROW = 64,
        EVERY_OTHER_RGB_PIXEL = 8
    };
    const bool long_rows = conv->width >= LONG_ROW;

    if (long_rows && conv->column_step == QNET_BLOCK)
        conv_long_rows(conv, first_block, tile_pixels, n_blocks, product, QNET_BLOCK);
    else if (long_rows && conv->column_step == EVERY_OTHER_RGB_PIXEL &&
             product != QNET_PRODUCT_DEPTHWISE)
        conv_long_rows(conv, first_block, tile_pixels, n_blocks, product, EVERY_OTHER_RGB_PIXEL);
    else
        conv_any_rows(conv, first_block, tile_pixels, n_blocks, product);
}

SIMD_INLINE void conv_dense(const QnetConv *conv, QnetProduct product)
{
    int b = 0;

    if (TILE_BLOCKS >= 4)
        for (; b + 4 <= conv->n_blocks; b += 4)
            conv_blocks(conv, b, 4, 4, product);
    if (TILE_BLOCKS >= 2)
        for (; b + 2 <= conv->n_blocks; b += 2)
            conv_blocks(conv, b, TILE_PIXELS, 2, product);
    for (; b < conv->n_blocks; b++)
        conv_blocks(conv, b, TILE_PIXELS, 1, product);
}

static void conv_simd(const QnetConv *arguments)
{
    /* Stores of bytes could alias the caller's copy, which would then be read again after each. */
    const QnetConv conv = *arguments;

    if (conv.product == QNET_PRODUCT_DEPTHWISE)
        for (int b = 0; b < conv.n_blocks; b++)
            conv_blocks(&conv, b, TILE_PIXELS, 1, QNET_PRODUCT_DEPTHWISE);
    else if (HAS_DOT_PRODUCT || conv.product == QNET_PRODUCT_ANY)
        conv_dense(&conv, QNET_PRODUCT_ANY);
    else if (conv.product == QNET_PRODUCT_PAIRS)
        conv_dense(&conv, QNET_PRODUCT_PAIRS);
    else
        conv_dense(&conv, QNET_PRODUCT_QUADS);
}
