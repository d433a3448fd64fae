#include "kernels/arm/vector.h"
#include "kernels/kernels.h"

#define HAS_DOT_PRODUCT 1

enum {
    SIGNED_LEVELS = 1,
    TILE_PIXELS = 4,
    TILE_BLOCKS = 1,
};

SIMD_INLINE int32x4_t dot_register(int32x4_t sums, uint8x16_t levels, uint8x16_t weights)
{
    return vdotq_s32(sums, vreinterpretq_s8_u8(levels), vreinterpretq_s8_u8(weights));
}

SIMD_INLINE Ints dot(Ints sums, Bytes levels, Bytes weights, QnetProduct product)
{
    return (Ints){dot_register(sums.low, levels.low, weights.low),
                  dot_register(sums.high, levels.high, weights.high)};
}

#include "kernels/simd/kernels.h"

const QnetKernels qnet_kernels_dotprod = {SIMD_KERNELS};
