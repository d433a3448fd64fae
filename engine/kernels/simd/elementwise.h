/* Kernels that treat each value alone. */
#pragma once

#include "kernels/exp.h"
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

static void extend_ranges_simd(QnetLaneRanges *ranges, const float *values, int n_pixels)
{
    for (int lane = 0; lane < QNET_BLOCK; lane += LANES) {
        Floats least = floats_load(ranges->least + lane), most = floats_load(ranges->most + lane);

        for (ptrdiff_t i = lane; i < (ptrdiff_t)n_pixels * QNET_BLOCK; i += QNET_BLOCK) {
            least = floats_min(floats_load(values + i), least);
            most = floats_max(floats_load(values + i), most);
        }
        floats_store(ranges->least + lane, least);
        floats_store(ranges->most + lane, most);
    }
}

/* The compiler vectorises this, and may not reorder its arithmetic. */
static void sigmoid_simd(float *restrict output, const float *restrict input, int count)
{
    for (int i = 0; i < count; i++)
        output[i] = qnet_sigmoid(input[i]);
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
                           const QnetFixedAdd *add, int n_pixels)
{
    const QnetRescale of_a = add->of_a, of_sum = add->of_sum;
    const Ints less_a_zero = ints_splat(-add->a_zero), less_b_zero = ints_splat(-add->b_zero);

    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        Ints levels[4];

        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const ptrdiff_t at = p * QNET_BLOCK + i * LANES;
            const Ints sum =
                ints_add(rescale_unlimited(ints_add(ints_from_levels(a + at), less_a_zero), &of_a),
                         ints_add(ints_from_levels(b + at), less_b_zero));

            levels[i] = ints_add(rescale(sum, &of_sum), ints_splat(128));
        }
        bytes_store_pixels(output + p * QNET_BLOCK, bytes_from_four(levels), n_pixels - p);
    }
}

static void multiply_simd(uint8_t *output, const uint8_t *a, const uint8_t *b,
                          const QnetMultiplyBlock *constants, int n_pixels)
{
    const QnetMultiplyBlock block = *constants;

    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        Ints levels[4];

        UNROLLED_FOR (int i = 0; i < 4; i++) {
            const ptrdiff_t at = p * QNET_BLOCK + i * LANES;
            const int lane = first_lane(i);
            Ints product = ints_subtract(ints_from_levels(a + at), ints_load(block.a_zero + lane));

            if (b)
                product = ints_multiply(product, ints_subtract(ints_from_levels(b + at),
                                                               ints_load(block.b_zero + lane)));

            const Floats scaled =
                floats_multiply(floats_from_ints(product), floats_load(block.scale + lane));
            const Floats clamped =
                floats_clamp(scaled, floats_load(block.min + lane), floats_load(block.max + lane));

            levels[i] = ints_add(ints_from_floats(clamped), ints_load(block.zero + lane));
        }
        bytes_store_pixels(output + p * QNET_BLOCK, bytes_from_four(levels), n_pixels - p);
    }
}

static void gather_simd(uint8_t *output, const QnetGatherSource *sources, int n_sources,
                        int n_pixels)
{
    for (ptrdiff_t p = 0; p < n_pixels; p += PIXELS_PER_BYTES) {
        Bytes pixels =
            bytes_shuffle(bytes_load(sources[0].levels + p * QNET_BLOCK), sources[0].lanes);

        for (int i = 1; i < n_sources; i++)
            pixels = bytes_or(pixels, bytes_shuffle(bytes_load(sources[i].levels + p * QNET_BLOCK),
                                                    sources[i].lanes));
        bytes_store_pixels(output + p * QNET_BLOCK, pixels, n_pixels - p);
    }
}

static void sum_pixels_simd(int32_t sums[QNET_BLOCK], const uint8_t *levels, int n_pixels)
{
    Ints totals[INTS_PER_PIXEL];

    UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++)
        totals[v] = ints_splat(0);
    for (int p = 0; p < n_pixels; p++, levels += QNET_BLOCK)
        UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++)
            totals[v] = ints_add(totals[v], ints_from_levels(levels + first_lane(v)));
    UNROLLED_FOR (int v = 0; v < INTS_PER_PIXEL; v++)
        ints_store(sums + first_lane(v), totals[v]);
}
