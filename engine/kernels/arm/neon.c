#include "kernels/arm/vector.h"
#include "kernels/kernels.h"

#define HAS_DOT_PRODUCT 0

enum {
    SIGNED_LEVELS = 1,
    TILE_PIXELS = 4,
    TILE_BLOCKS = 1,
};

/* The 16 products of two registers of signed bytes. */
SIMD_INLINE Words multiply_bytes(uint8x16_t levels, uint8x16_t weights)
{
    const int8x16_t a = vreinterpretq_s8_u8(levels), b = vreinterpretq_s8_u8(weights);

    return (Words){vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)};
}

SIMD_INLINE int32x4_t add_fours(int32x4_t sums, Words products, QnetProduct product)
{
    if (product == QNET_PRODUCT_ANY)
        return vaddq_s32(sums, vpaddq_s32(vpaddlq_s16(products.low), vpaddlq_s16(products.high)));
    return vpadalq_s16(sums, vpaddq_s16(products.low, products.high));
}

SIMD_INLINE Ints dot(Ints sums, Bytes levels, Bytes weights, QnetProduct product)
{
    return (Ints){add_fours(sums.low, multiply_bytes(levels.low, weights.low), product),
                  add_fours(sums.high, multiply_bytes(levels.high, weights.high), product)};
}

SIMD_INLINE Ints dot_twice(Ints sums, Bytes levels, Bytes weights, Bytes next_levels,
                           Bytes next_weights)
{
    const Words low = words_add(multiply_bytes(levels.low, weights.low),
                                multiply_bytes(next_levels.low, next_weights.low));
    const Words high = words_add(multiply_bytes(levels.high, weights.high),
                                 multiply_bytes(next_levels.high, next_weights.high));

    return (Ints){add_fours(sums.low, low, QNET_PRODUCT_QUADS),
                  add_fours(sums.high, high, QNET_PRODUCT_QUADS)};
}

#include "kernels/simd/kernels.h"

const QnetKernels qnet_kernels_neon = {SIMD_KERNELS};
