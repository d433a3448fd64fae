/* Depthwise convolutions of words. A vector holds whole pixels, so a tap is one multiplication by
 * the block's 16 weights, repeated across the vector. Two vectors make one store of levels. */
#pragma once

#include "kernels/simd/common.h"

SIMD_INLINE Words sums_to_levels(Words sums, const QnetDepthwiseBlock *block, bool activated)
{
    if (activated)
        sums = activate_words(sums, &block->activation);
    return words_add_saturated(words_mulhrs(sums, words_repeat(block->multiplier)),
                               words_repeat(block->zero));
}

SIMD_INLINE void store_sums_as_levels(uint8_t *output, const Words sums[2],
                                      const QnetDepthwiseBlock *block, bool activated, int n_pixels)
{
    const Bytes levels = bytes_from_words(sums_to_levels(sums[0], block, activated),
                                          sums_to_levels(sums[1], block, activated));

    bytes_store_pixels(output, levels, n_pixels);
}

SIMD_INLINE void store_sums_as_words(int16_t *output, const Words sums[2],
                                     const QnetDepthwiseBlock *block, bool activated, int n_pixels)
{
    UNROLLED_FOR (int i = 0; i < 2; i++)
        if (i * PIXELS_PER_WORDS < n_pixels)
            words_store_pixels(output + i * WORDS_PER_VECTOR,
                               activated ? activate_words(sums[i], &block->activation) : sums[i],
                               n_pixels - i * PIXELS_PER_WORDS);
}

SIMD_INLINE void store_sums_as_floats(float *output, const Words sums[2],
                                      const QnetDepthwiseBlock *block, bool activated, int n_pixels)
{
    UNROLLED_FOR (int i = 0; i < 4; i++) {
        const Words words =
            activated ? activate_words(sums[i / 2], &block->activation) : sums[i / 2];
        const Floats values = floats_from_ints(ints_from_words(words, i % 2));

        if (i / INTS_PER_PIXEL < n_pixels)
            floats_store(output + i * LANES,
                         floats_multiply(values, floats_load(block->scale + first_lane(i))));
    }
}

/* `pixel` counts from the start of the block's plane. */
SIMD_INLINE void store_sums(uint8_t *plane, ptrdiff_t pixel, const Words sums[2],
                            const QnetDepthwiseBlock *block, QnetFinish finish, bool activated,
                            int n_pixels)
{
    if (finish == QNET_FINISH_LEVELS)
        store_sums_as_levels(plane + pixel * QNET_BLOCK, sums, block, activated, n_pixels);
    else if (finish == QNET_FINISH_WORDS)
        store_sums_as_words((int16_t *)plane + pixel * QNET_BLOCK, sums, block, activated,
                            n_pixels);
    else
        store_sums_as_floats((float *)plane + pixel * QNET_BLOCK, sums, block, activated, n_pixels);
}

/* Constant where the caller knows it, so that the loops unroll. */
typedef struct {
    int width, height, stride, dilation;
} WindowShape;

/* One block's window along a row. As a local, it stays in registers as far as it fits them. */
typedef struct {
    const int16_t *rows[QNET_MAX_DEPTHWISE_WINDOW];
    Words weights[QNET_MAX_DEPTHWISE_WINDOW * QNET_MAX_DEPTHWISE_WINDOW], bias;
} Window;

SIMD_INLINE void window_load(Window *window, const QnetDepthwise *depthwise, int b,
                             WindowShape shape, int n_rows)
{
    const int n_taps = shape.width * shape.height;

    for (int row = 0; row < n_rows; row++)
        window->rows[row] = depthwise->rows[row] + b * depthwise->input_plane;
    for (int tap = 0; tap < n_taps; tap++)
        window->weights[tap] = words_repeat(depthwise->weights + (b * n_taps + tap) * QNET_BLOCK);
    window->bias = words_repeat(depthwise->blocks[b].bias);
}

SIMD_INLINE void window_sums(Words sums[2], const Window *window, WindowShape shape, ptrdiff_t x,
                             int n_pixels)
{
    const ptrdiff_t pixel_step = (ptrdiff_t)shape.stride * QNET_BLOCK;

    /* A long stride could carry the pixels past the last beyond the slack. */
    if (shape.stride <= 2)
        n_pixels = PIXELS_PER_BYTES;
    sums[0] = sums[1] = window->bias;
    for (int row = 0; row < shape.height; row++) {
        for (int column = 0; column < shape.width; column++) {
            const int16_t *const tap =
                window->rows[row] + x * pixel_step + column * shape.dilation * QNET_BLOCK;

            UNROLLED_FOR (int i = 0; i < 2; i++) {
                const int p = min_int(i * PIXELS_PER_WORDS, n_pixels - 1);
                const Words words =
                    shape.stride == 1
                        ? words_load(tap + i * WORDS_PER_VECTOR)
                        : words_load_apart(tap + p * pixel_step, p + 1 < n_pixels ? pixel_step : 0);

                sums[i] = words_add(
                    sums[i], words_mulhrs(words, window->weights[row * shape.width + column]));
            }
        }
    }
}

SIMD_INLINE void depthwise_row(const QnetDepthwise *depthwise, WindowShape shape)
{
    for (int b = 0; b < depthwise->n_blocks; b++) {
        const QnetDepthwiseBlock *const block = &depthwise->blocks[b];
        uint8_t *const output = depthwise->output + b * depthwise->output_plane;
        Window window;

        window_load(&window, depthwise, b, shape, shape.height);
        for (int x = 0; x < depthwise->width; x += PIXELS_PER_BYTES) {
            const int n_pixels = depthwise->width - x;
            Words sums[2];

            window_sums(sums, &window, shape, x, n_pixels);
            store_sums(output, x, sums, block, depthwise->finish, depthwise->activated, n_pixels);
        }
    }
}

static void depthwise_simd(const QnetDepthwise *arguments)
{
    const QnetDepthwise depthwise = *arguments;
    const WindowShape shape = {depthwise.window_width, depthwise.window_height, depthwise.stride,
                               depthwise.dilation};
    const int side = shape.width == shape.height && shape.dilation == 1 ? shape.width : 0;

    if (side == 3 && shape.stride == 1)
        depthwise_row(&depthwise, (WindowShape){3, 3, 1, 1});
    else if (side == 3 && shape.stride == 2)
        depthwise_row(&depthwise, (WindowShape){3, 3, 2, 1});
    else if (side == 5 && shape.stride == 1)
        depthwise_row(&depthwise, (WindowShape){5, 5, 1, 1});
    else if (side == 5 && shape.stride == 2)
        depthwise_row(&depthwise, (WindowShape){5, 5, 2, 1});
    else
        depthwise_row(&depthwise, shape);
}

/* Two vectors of each of two output rows, which share the middle input rows' loads. */
SIMD_INLINE void window_3x3_sums(const Window *window, ptrdiff_t x, Words upper[2], Words lower[2])
{
    UNROLLED_FOR (int i = 0; i < 2; i++) {
        upper[i] = lower[i] = window->bias;
        UNROLLED_FOR (int row = 0; row < 4; row++) {
            UNROLLED_FOR (int column = 0; column < 3; column++) {
                const Words words = words_load(window->rows[row] + (x + column) * QNET_BLOCK +
                                               i * WORDS_PER_VECTOR);

                if (row < 3)
                    upper[i] =
                        words_add(upper[i], words_mulhrs(words, window->weights[row * 3 + column]));
                if (row > 0)
                    lower[i] = words_add(
                        lower[i], words_mulhrs(words, window->weights[(row - 1) * 3 + column]));
            }
        }
    }
}

SIMD_INLINE void depthwise_row_pair(const QnetDepthwise *depthwise, QnetFinish finish)
{
    for (int b = 0; b < depthwise->n_blocks; b++) {
        Window window;
        const QnetDepthwiseBlock *const block = &depthwise->blocks[b];
        uint8_t *const output = depthwise->output + b * depthwise->output_plane;

        window_load(&window, depthwise, b, (WindowShape){3, 3, 1, 1}, 4);
        for (ptrdiff_t x = 0; x < depthwise->width; x += PIXELS_PER_BYTES) {
            Words upper[2], lower[2];

            window_3x3_sums(&window, x, upper, lower);
            store_sums(output, x, upper, block, finish, depthwise->activated, depthwise->width - x);
            store_sums(output, depthwise->width + x, lower, block, finish, depthwise->activated,
                       depthwise->width - x);
        }
    }
}

static void depthwise_3x3_simd(const QnetDepthwise *arguments)
{
    const QnetDepthwise depthwise = *arguments;

    if (depthwise.finish == QNET_FINISH_LEVELS)
        depthwise_row_pair(&depthwise, QNET_FINISH_LEVELS);
    else
        depthwise_row_pair(&depthwise, QNET_FINISH_WORDS);
}

static void depthwise_3x3_pool_simd(const QnetDepthwise *arguments)
{
    const QnetDepthwise depthwise = *arguments;

    for (int b = 0; b < depthwise.n_blocks; b++) {
        Window window;
        uint8_t *const output = depthwise.output + b * depthwise.output_plane;

        window_load(&window, &depthwise, b, (WindowShape){3, 3, 1, 1}, 4);
        for (ptrdiff_t x = 0; x < depthwise.width; x += PIXELS_PER_WORDS) {
            Words upper[2], lower[2];

            window_3x3_sums(&window, 2 * x, upper, lower);

            const Words maxima = words_max_of_neighbours(words_max(upper[0], lower[0]),
                                                         words_max(upper[1], lower[1]));
            const Words levels = sums_to_levels(maxima, &depthwise.blocks[b], depthwise.activated);
            bytes_store_pixels(output + x * QNET_BLOCK, bytes_from_words(levels, levels),
                               min_int(depthwise.width - x, PIXELS_PER_WORDS));
        }
    }
}
