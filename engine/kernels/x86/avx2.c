#include "kernels/kernels.h"
#include "kernels/x86/vector256.h"

/* Whether one instruction multiplies and adds four bytes exactly. If not, supply dot_twice(). */
#define HAS_DOT_PRODUCT 0

enum {
    SIGNED_LEVELS = 0, /* whether bytes_repeat_four() subtracts 128 */
    TILE_PIXELS = 4,   /* in a tile of one block or two */
    TILE_BLOCKS = 1,   /* the most that fit in registers */
};

SIMD_INLINE Ints add_word_pairs(Ints sums, Words words)
{
    return ints_add(sums, _mm256_madd_epi16(words, _mm256_set1_epi16(1)));
}

/* Adds to each lane the products of its four levels and its four weights. */
SIMD_INLINE Ints dot(Ints sums, Bytes levels, Bytes weights, QnetProduct product)
{
    if (product != QNET_PRODUCT_ANY)
        return add_word_pairs(sums, _mm256_maddubs_epi16(levels, weights));

    /* vpmaddubsw could saturate, so the even and the odd bytes are widened first. */
    const Words even_levels = _mm256_and_si256(levels, _mm256_set1_epi16(255));
    const Words even_weights = _mm256_srai_epi16(_mm256_slli_epi16(weights, 8), 8);
    const Ints even = _mm256_madd_epi16(even_levels, even_weights);
    const Ints odd = _mm256_madd_epi16(_mm256_srli_epi16(levels, 8), _mm256_srai_epi16(weights, 8));

    return ints_add(sums, ints_add(even, odd));
}

/* dot() for two steps of QNET_PRODUCT_QUADS weights, widened once. */
SIMD_INLINE Ints dot_twice(Ints sums, Bytes levels, Bytes weights, Bytes next_levels,
                           Bytes next_weights)
{
    return add_word_pairs(sums, words_add(_mm256_maddubs_epi16(levels, weights),
                                          _mm256_maddubs_epi16(next_levels, next_weights)));
}

/* sums + levels * weights, for weights within 16 bits. */
SIMD_INLINE Ints multiply_add(Ints sums, Ints levels, Ints weights)
{
    return ints_add(sums, _mm256_madd_epi16(levels, weights));
}

#include "kernels/simd/kernels.h"
#include "kernels/x86/winograd.h"

const QnetKernels qnet_kernels_avx2 = {SIMD_KERNELS, .winograd_2x2 = winograd_2x2,
                                       .winograd_4x4 = winograd_4x4};
