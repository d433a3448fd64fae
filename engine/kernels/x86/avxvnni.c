#include "kernels/kernels.h"
#include "kernels/x86/vector256.h"

#define HAS_DOT_PRODUCT 1

enum {
    SIGNED_LEVELS = 0,
    TILE_PIXELS = 4,
    TILE_BLOCKS = 1,
};

SIMD_INLINE Ints dot(Ints sums, Bytes levels, Bytes weights, QnetProduct product)
{
    return _mm256_dpbusd_avx_epi32(sums, levels, weights);
}

SIMD_INLINE Ints multiply_add(Ints sums, Ints levels, Ints weights)
{
    return _mm256_dpwssd_avx_epi32(sums, levels, weights);
}

#include "kernels/simd/kernels.h"
#include "kernels/x86/winograd.h"

const QnetKernels qnet_kernels_avxvnni = {SIMD_KERNELS, .winograd_4x4 = winograd_4x4};
