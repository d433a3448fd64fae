/* How vectors lie over the 16-channel pixels, and arithmetic that several kernels share. */
#pragma once

#include "kernels/kernels.h"
#include "kernels/simd/inline.h"

enum {
    LANES = VECTOR_SIZE / 4,             /* in Ints and Floats */
    INTS_PER_PIXEL = QNET_BLOCK / LANES, /* a pixel's sums take one vector or two */
    PIXELS_PER_WORDS = VECTOR_SIZE / 32, /* one or two */
    PIXELS_PER_BYTES = VECTOR_SIZE / 16, /* two or four: as many as in four Ints */
    WORDS_PER_VECTOR = VECTOR_SIZE / 2,
    MAX_TILE_PIXELS = 8,
    MAX_TILE_VECTORS = 4,
};

/* The sums of some pixels for some blocks: vector v is part v % INTS_PER_PIXEL of block
 * v / INTS_PER_PIXEL. */
typedef struct {
    Ints sums[MAX_TILE_PIXELS][MAX_TILE_VECTORS];
} Tile;

SIMD_INLINE int min_int(int a, int b)
{
    return a < b ? a : b;
}

SIMD_INLINE Floats floats_clamp(Floats value, Floats min, Floats max)
{
    return floats_min(floats_max(value, min), max);
}

/* Where vector v of a tile finds its constants within its block's. */
SIMD_INLINE int first_lane(int v)
{
    return v % INTS_PER_PIXEL * LANES;
}

SIMD_INLINE Bytes load_weights(const int8_t *step, ptrdiff_t block_size, int v)
{
    return bytes_load(step + v / INTS_PER_PIXEL * block_size + first_lane(v) * QNET_DOT);
}

/* Where dot() subtracts 128 from each level to make it signed, this adds the loss back. */
SIMD_INLINE Ints dense_bias(const int32_t *bias, const int32_t *weight_sums)
{
    if (!SIGNED_LEVELS)
        return ints_load(bias);
    return ints_add(ints_load(bias), ints_multiply(ints_load(weight_sums), ints_splat(128)));
}

/* Where each pixel of a tile reads: at `each[p]`, or without a list at `first + p * step`, which
 * the compiler turns into one register and constant displacements. */
typedef struct {
    const uint8_t *const *each;
    const uint8_t *first;
    int step;
} TileInputs;

SIMD_INLINE const uint8_t *tile_input(TileInputs inputs, int p, ptrdiff_t offset)
{
    return inputs.each ? inputs.each[p] + offset : &(inputs.first + offset)[p * inputs.step];
}

/* One step of a dense convolution: each pixel's four levels at `offset` meet every vector. */
SIMD_INLINE void add_dense_step(Tile *tile, int n_pixels, int n_vectors, TileInputs inputs,
                                ptrdiff_t offset, const int8_t *weights, ptrdiff_t block_size,
                                QnetProduct product)
{
    Bytes w[MAX_TILE_VECTORS];

    UNROLLED_FOR (int v = 0; v < n_vectors; v++)
        w[v] = load_weights(weights, block_size, v);
    UNROLLED_FOR (int p = 0; p < n_pixels; p++) {
        const Bytes levels = bytes_repeat_four(tile_input(inputs, p, offset));

        UNROLLED_FOR (int v = 0; v < n_vectors; v++)
            tile->sums[p][v] = dot(tile->sums[p][v], levels, w[v], product);
    }
}

/* Two steps with QNET_PRODUCT_QUADS weights. */
SIMD_INLINE void add_dense_step_pair(Tile *tile, int n_pixels, int n_vectors, TileInputs inputs,
                                     ptrdiff_t offset, ptrdiff_t next_offset, const int8_t *weights,
                                     ptrdiff_t block_size)
{
#if HAS_DOT_PRODUCT
    add_dense_step(tile, n_pixels, n_vectors, inputs, offset, weights, block_size,
                   QNET_PRODUCT_ANY);
    add_dense_step(tile, n_pixels, n_vectors, inputs, next_offset, weights + QNET_STEP_SIZE,
                   block_size, QNET_PRODUCT_ANY);
#else
    UNROLLED_FOR (int p = 0; p < n_pixels; p++) {
        const Bytes levels = bytes_repeat_four(tile_input(inputs, p, offset));
        const Bytes next_levels = bytes_repeat_four(tile_input(inputs, p, next_offset));

        UNROLLED_FOR (int v = 0; v < n_vectors; v++)
            tile->sums[p][v] =
                dot_twice(tile->sums[p][v], levels, load_weights(weights, block_size, v),
                          next_levels, load_weights(weights + QNET_STEP_SIZE, block_size, v));
    }
#endif
}

/* Saturates four vectors that follow each other in memory order. */
SIMD_INLINE Bytes bytes_from_four(const Ints ints[4])
{
    return bytes_from_ints(ints[0], ints[1], ints[2], ints[3]);
}

/* value / 2^shift with ties away from zero, given -1 in the lanes of `negative` where it is. */
SIMD_INLINE Ints shift_away_from_zero(Ints value, Ints negative, int shift)
{
    const Ints half = ints_splat(1 << (shift - 1));

    return ints_shift_right(ints_add(ints_add(value, half), negative), ints_splat(shift));
}

SIMD_INLINE Ints rescale_unlimited(Ints value, const QnetRescale *by)
{
    const Ints product = ints_multiply(value, ints_splat(by->multiplier));

    return shift_away_from_zero(product, ints_sign(product), by->shift);
}

SIMD_INLINE Ints rescale(Ints value, const QnetRescale *by)
{
    return rescale_unlimited(ints_clamp(value, ints_splat(-by->limit), ints_splat(by->limit)), by);
}

SIMD_INLINE Words words_clamp(Words words, Words min, Words max)
{
    return words_min(words_max(words, min), max);
}

SIMD_INLINE Words activate_words(Words words, const QnetWordActivation *activation)
{
    words = words_max(words, words_mulhrs(words, words_repeat(activation->slope)));
    return words_clamp(words, words_repeat(activation->min), words_repeat(activation->max));
}
