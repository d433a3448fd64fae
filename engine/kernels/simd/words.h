/* Into words, through an activation, and out of them. A vector holds whole pixels, so a block's 16
 * constants are repeated across it. Each kernel copies its block, which its stores could alias. */
#pragma once

#include "kernels/simd/common.h"

SIMD_INLINE Words widen_levels(const uint8_t *levels, Words zeros)
{
    return words_shift_left(words_subtract(words_from_levels(levels), zeros), 7);
}

static void widen_simd(int16_t *words, const uint8_t *levels, const int16_t zero[QNET_BLOCK],
                       int n_pixels)
{
    const Words zeros = words_repeat(zero);

    for (int i = 0; i < n_pixels * QNET_BLOCK; i += WORDS_PER_VECTOR)
        words_store(words + i, widen_levels(levels + i, zeros));
}

static void curve_simd(int16_t *words, const QnetCurve *curve, const QnetCurveBlock *block,
                       int n_pixels)
{
    const WordTable constant = word_table_load(curve->constant),
                    linear = word_table_load(curve->linear),
                    square = word_table_load(curve->square);
    const Words zero = words_splat(0), ceiling = words_splat(curve->ceiling);
    const Words most = words_repeat(block->limit), least = words_subtract(zero, most);
    const Words power = words_repeat(block->power), fraction = words_repeat(block->fraction);
    const Words gain = words_repeat(block->gain);

    for (ptrdiff_t at = 0; at < (ptrdiff_t)n_pixels * QNET_BLOCK; at += WORDS_PER_VECTOR) {
        const Words x = words_load(words + at);
        const Words place =
            words_mulhrs(words_multiply(words_clamp(x, least, most), power), fraction);
        const Words i = words_shift_right(place, QNET_CURVE_PIECE_BITS);
        const Words t =
            words_and(words_shift_left(place, 15 - QNET_CURVE_PIECE_BITS), words_splat(INT16_MAX));
        const Words slope =
            words_add(words_lookup(&linear, i), words_mulhrs(t, words_lookup(&square, i)));
        const Words bend = words_add(words_lookup(&constant, i), words_mulhrs(t, slope));

        words_store(words + at,
                    words_add_saturated(words_clamp(x, zero, ceiling), words_mulhrs(bend, gain)));
    }
}

SIMD_INLINE Words scale_words(Words words, const QnetNarrowBlock *block, bool activated)
{
    if (!activated)
        return words_mulhrs(words, words_repeat(block->multiplier));

    const Words multiplier = words_by_sign(words, words_repeat(block->negative_multiplier),
                                           words_repeat(block->multiplier));
    return words_clamp(words_mulhrs(words, multiplier), words_repeat(block->min),
                       words_repeat(block->max));
}

SIMD_INLINE void narrow_pixels(uint8_t *levels, const int16_t *words, const uint8_t *residual,
                               const QnetNarrowBlock *block, int n_pixels, bool activated)
{
    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        Words halves[2];

        UNROLLED_FOR (int i = 0; i < 2; i++) {
            const ptrdiff_t at = p * QNET_BLOCK + i * WORDS_PER_VECTOR;
            Words sum = words_load(words + at);

            if (residual)
                sum = words_add_saturated(
                    sum,
                    words_mulhrs(widen_levels(residual + at, words_repeat(block->residual_zero)),
                                 words_repeat(block->residual_gain)));
            halves[i] =
                words_add_saturated(scale_words(sum, block, activated), words_repeat(block->zero));
        }
        bytes_store_pixels(levels + p * QNET_BLOCK, bytes_from_words(halves[0], halves[1]),
                           n_pixels - p);
    }
}

static void narrow_simd(uint8_t *levels, const int16_t *words, const uint8_t *residual,
                        const QnetNarrowBlock *constants, int n_pixels)
{
    const QnetNarrowBlock block = *constants;

    if (block.activated)
        narrow_pixels(levels, words, residual, &block, n_pixels, true);
    else
        narrow_pixels(levels, words, residual, &block, n_pixels, false);
}
