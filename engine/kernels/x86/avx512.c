#include "kernels/kernels.h"
#include "kernels/x86/vector512.h"

#define HAS_DOT_PRODUCT 1

enum {
    SIGNED_LEVELS = 0,
    TILE_PIXELS = 8,
    TILE_BLOCKS = 4,
};

SIMD_INLINE Ints dot(Ints sums, Bytes levels, Bytes weights, QnetProduct product)
{
    return _mm512_dpbusd_epi32(sums, levels, weights);
}

SIMD_INLINE Ints multiply_add(Ints sums, Ints levels, Ints weights)
{
    return _mm512_dpwssd_epi32(sums, levels, weights);
}

#include "kernels/simd/kernels.h"
#include "kernels/x86/winograd.h"

const QnetKernels qnet_kernels_avx512 = {SIMD_KERNELS, .winograd_4x4 = winograd_4x4};
