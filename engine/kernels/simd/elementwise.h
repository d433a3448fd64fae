/* Kernels that treat each value alone. */
#pragma once

#include "kernels/simd/common.h"

static void quantise_simd(uint8_t *levels, const float *values, const QnetConvBlock *block,
                          int n_pixels)
{
    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        Ints rounded[4];

        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const int lane = first_lane(i);
            const Floats scaled = floats_multiply(floats_load(values + p * QNET_BLOCK + i * LANES),
                                                  floats_load(block->scale + lane));
            const Floats clamped = floats_clamp(scaled, floats_load(block->min + lane),
                                                floats_load(block->max + lane));

            rounded[i] = ints_add(ints_from_floats(clamped), ints_load(block->zero + lane));
        }
        bytes_store_pixels(levels + p * QNET_BLOCK, bytes_from_four(rounded), n_pixels - p);
    }
}

static void extend_range_simd(float range[2], const float *values, int n_pixels)
{
    Floats least = floats_splat(range[0]), most = floats_splat(range[1]);
    float lanes[2][LANES];

    for (ptrdiff_t i = 0; i < (ptrdiff_t)n_pixels * QNET_BLOCK; i += LANES) {
        least = floats_min(floats_load(values + i), least);
        most = floats_max(floats_load(values + i), most);
    }
    floats_store(lanes[0], least);
    floats_store(lanes[1], most);
    for (int i = 0; i < LANES; i++) {
        range[0] = lanes[0][i] < range[0] ? lanes[0][i] : range[0];
        range[1] = lanes[1][i] > range[1] ? lanes[1][i] : range[1];
    }
}

static void lookup_simd(uint8_t *output, const uint8_t *input, const uint8_t table[256],
                        int n_pixels)
{
    const ByteTable loaded = byte_table_load(table);

    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        const Bytes indices = bytes_load(input + p * QNET_BLOCK);

        bytes_store_pixels(output + p * QNET_BLOCK, bytes_lookup(&loaded, indices), n_pixels - p);
    }
}

static void fixed_add_simd(uint8_t *output, const uint8_t *a, const uint8_t *b,
                           const QnetRescale rescales[2], int n_pixels)
{
    const QnetRescale of_a = rescales[0], of_sum = rescales[1];
    const Ints to_signed = ints_splat(-128);

    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        Ints levels[4];

        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const ptrdiff_t at = p * QNET_BLOCK + i * LANES;
            const Ints sum = ints_add(rescale(ints_add(ints_from_levels(a + at), to_signed), &of_a),
                                      ints_add(ints_from_levels(b + at), to_signed));

            levels[i] = ints_add(rescale(sum, &of_sum), ints_splat(128));
        }
        bytes_store_pixels(output + p * QNET_BLOCK, bytes_from_four(levels), n_pixels - p);
    }
}
