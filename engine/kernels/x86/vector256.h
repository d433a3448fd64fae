/* The vector helpers on AVX2. This file documents them for every instruction set. Lanes are in
 * memory order, and no address need be aligned. */
#pragma once

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/simd/inline.h"

enum {
    VECTOR_SIZE = 32
};

typedef __m256i Bytes, Words, Ints;
typedef __m256 Floats;

SIMD_INLINE Bytes bytes_load(const void *from)
{
    return _mm256_loadu_si256(from);
}

/* Four levels in every 32-bit lane, ready for dot(). */
SIMD_INLINE Bytes bytes_repeat_four(const uint8_t *from)
{
    return _mm256_broadcastd_epi32(_mm_loadu_si32(from));
}

/* Stores as many 16-byte pixels as the vector has, but at most `n_pixels`, which is positive. */
SIMD_INLINE void bytes_store_pixels(uint8_t *to, Bytes bytes, ptrdiff_t n_pixels)
{
    if (n_pixels >= 2)
        _mm256_storeu_si256((__m256i *)to, bytes);
    else
        _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(bytes));
}

/* Narrowing saturates. The packs work within 128-bit halves, so a permutation restores order. */
SIMD_INLINE Bytes bytes_from_words(Words a, Words b)
{
    return _mm256_permute4x64_epi64(_mm256_packus_epi16(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

SIMD_INLINE Bytes bytes_from_ints(Ints a, Ints b, Ints c, Ints d)
{
    const Bytes packed = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));

    return _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

SIMD_INLINE Words words_from_ints(Ints a, Ints b)
{
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

/* 256 bytes as 16 rows. Within each half of the table, a row is stored XORed with the one before.
 */
typedef struct {
    Bytes rows[2][8];
} ByteTable;

SIMD_INLINE ByteTable byte_table_load(const uint8_t table[256])
{
    ByteTable loaded;

    UNROLLED_FOR (int half = 0; half < 2; half++) {
        Bytes previous = _mm256_setzero_si256();

        UNROLLED_FOR (int row = 0; row < 8; row++) {
            const Bytes bytes = _mm256_broadcastsi128_si256(
                _mm_loadu_si128((const __m128i *)table + half * 8 + row));

            loaded.rows[half][row] = _mm256_xor_si256(bytes, previous);
            previous = bytes;
        }
    }
    return loaded;
}

/* A shuffle gives zero for a negative index, so counting the index down by rows XORs together the
 * rows up to its own, which leaves its own. */
SIMD_INLINE Bytes bytes_lookup(const ByteTable *table, Bytes indices)
{
    Bytes index = _mm256_and_si256(indices, _mm256_set1_epi8(127));
    Bytes low = _mm256_setzero_si256(), high = low;

    UNROLLED_FOR (int row = 0; row < 8; row++) {
        low = _mm256_xor_si256(low, _mm256_shuffle_epi8(table->rows[0][row], index));
        high = _mm256_xor_si256(high, _mm256_shuffle_epi8(table->rows[1][row], index));
        index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    return _mm256_blendv_epi8(low, high, indices);
}

/* Lane i of each pixel becomes its lanes[i], or 0 if that is 128. */
SIMD_INLINE Bytes bytes_shuffle(Bytes pixels, const uint8_t lanes[16])
{
    return _mm256_shuffle_epi8(
        pixels, _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)lanes)));
}

SIMD_INLINE Bytes bytes_or(Bytes a, Bytes b)
{
    return _mm256_or_si256(a, b);
}

SIMD_INLINE Words words_splat(int16_t value)
{
    return _mm256_set1_epi16(value);
}

SIMD_INLINE Words words_load(const int16_t *from)
{
    return _mm256_loadu_si256((const __m256i *)from);
}

/* Pixels that are `step` words apart. */
SIMD_INLINE Words words_load_apart(const int16_t *from, ptrdiff_t step)
{
    return words_load(from);
}

/* The same 16 words for each pixel. */
SIMD_INLINE Words words_repeat(const int16_t *from)
{
    return words_load(from);
}

SIMD_INLINE Words words_from_levels(const uint8_t *from)
{
    return _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
}

/* Pixels that are `step` bytes apart. */
SIMD_INLINE Words words_from_levels_apart(const uint8_t *from, ptrdiff_t step)
{
    return words_from_levels(from);
}

SIMD_INLINE void words_store(int16_t *to, Words words)
{
    _mm256_storeu_si256((__m256i *)to, words);
}

/* As bytes_store_pixels(). */
SIMD_INLINE void words_store_pixels(int16_t *to, Words words, ptrdiff_t n_pixels)
{
    words_store(to, words);
}

/* 16 words, as their low bytes and their high bytes, since shuffles reach only 16 bytes. */
typedef struct {
    Bytes low, high;
} WordTable;

SIMD_INLINE WordTable word_table_load(const int16_t table[16])
{
    static const uint8_t low_then_high[] = {0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    const Bytes sorted = bytes_shuffle(words_load(table), low_then_high);

    return (WordTable){_mm256_permute4x64_epi64(sorted, _MM_SHUFFLE(2, 0, 2, 0)),
                       _mm256_permute4x64_epi64(sorted, _MM_SHUFFLE(3, 1, 3, 1))};
}

/* By the low four bits of each index. */
SIMD_INLINE Words words_lookup(const WordTable *table, Words indices)
{
    const Words entry = _mm256_and_si256(indices, words_splat(15));
    const Bytes into_low = bytes_or(entry, words_splat(INT16_MIN));
    const Bytes into_high = bytes_or(_mm256_slli_epi16(entry, 8), words_splat(128));

    return bytes_or(_mm256_shuffle_epi8(table->low, into_low),
                    _mm256_shuffle_epi8(table->high, into_high));
}

SIMD_INLINE Words words_add(Words a, Words b)
{
    return _mm256_add_epi16(a, b);
}

SIMD_INLINE Words words_add_saturated(Words a, Words b)
{
    return _mm256_adds_epi16(a, b);
}

SIMD_INLINE Words words_subtract(Words a, Words b)
{
    return _mm256_sub_epi16(a, b);
}

SIMD_INLINE Words words_shift_left(Words words, int count)
{
    return _mm256_slli_epi16(words, count);
}

/* Keeps the sign. */
SIMD_INLINE Words words_shift_right(Words words, int count)
{
    return _mm256_srai_epi16(words, count);
}

SIMD_INLINE Words words_and(Words a, Words b)
{
    return _mm256_and_si256(a, b);
}

/* words < 0 ? negative : otherwise */
SIMD_INLINE Words words_by_sign(Words words, Words negative, Words otherwise)
{
    return _mm256_xor_si256(
        otherwise, words_and(words_shift_right(words, 15), _mm256_xor_si256(negative, otherwise)));
}

/* The low 16 bits. */
SIMD_INLINE Words words_multiply(Words a, Words b)
{
    return _mm256_mullo_epi16(a, b);
}

/* (a * b + 2^14) >> 15. Both must not be -32768. */
SIMD_INLINE Words words_mulhrs(Words a, Words b)
{
    return _mm256_mulhrs_epi16(a, b);
}

SIMD_INLINE Words words_min(Words a, Words b)
{
    return _mm256_min_epi16(a, b);
}

SIMD_INLINE Words words_max(Words a, Words b)
{
    return _mm256_max_epi16(a, b);
}

/* The greater of each two pixels, along `a` and then `b`. */
SIMD_INLINE Words words_max_of_neighbours(Words a, Words b)
{
    return words_max(a, b);
}

SIMD_INLINE Ints ints_load(const int32_t *from)
{
    return _mm256_loadu_si256((const __m256i *)from);
}

SIMD_INLINE Ints ints_splat(int32_t value)
{
    return _mm256_set1_epi32(value);
}

SIMD_INLINE Ints ints_from_levels(const uint8_t *from)
{
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
}

SIMD_INLINE Ints ints_from_words(Words words, int half)
{
    return _mm256_cvtepi16_epi32(half ? _mm256_extracti128_si256(words, 1)
                                      : _mm256_castsi256_si128(words));
}

/* To nearest, ties to even. The value must fit. */
SIMD_INLINE Ints ints_from_floats(Floats floats)
{
    return _mm256_cvtps_epi32(floats);
}

SIMD_INLINE void ints_store(int32_t *to, Ints ints)
{
    _mm256_storeu_si256((__m256i *)to, ints);
}

SIMD_INLINE Ints ints_add(Ints a, Ints b)
{
    return _mm256_add_epi32(a, b);
}

SIMD_INLINE Ints ints_subtract(Ints a, Ints b)
{
    return _mm256_sub_epi32(a, b);
}

SIMD_INLINE Ints ints_multiply(Ints a, Ints b)
{
    return _mm256_mullo_epi32(a, b);
}

SIMD_INLINE Ints ints_and(Ints a, Ints b)
{
    return _mm256_and_si256(a, b);
}

SIMD_INLINE Ints ints_shift_left(Ints ints, int count)
{
    return _mm256_slli_epi32(ints, count);
}

SIMD_INLINE Ints ints_shift_right(Ints ints, Ints counts)
{
    return _mm256_srav_epi32(ints, counts);
}

/* -1 where negative, otherwise 0. */
SIMD_INLINE Ints ints_sign(Ints ints)
{
    return _mm256_srai_epi32(ints, 31);
}

SIMD_INLINE Ints ints_clamp(Ints ints, Ints min, Ints max)
{
    return _mm256_min_epi32(_mm256_max_epi32(ints, min), max);
}

SIMD_INLINE Floats floats_load(const float *from)
{
    return _mm256_loadu_ps(from);
}

SIMD_INLINE Floats floats_from_ints(Ints ints)
{
    return _mm256_cvtepi32_ps(ints);
}

SIMD_INLINE void floats_store(float *to, Floats floats)
{
    _mm256_storeu_ps(to, floats);
}

SIMD_INLINE Floats floats_add(Floats a, Floats b)
{
    return _mm256_add_ps(a, b);
}

SIMD_INLINE Floats floats_multiply(Floats a, Floats b)
{
    return _mm256_mul_ps(a, b);
}

/* a < b ? a : b, to the letter, so NaN in `a` gives `b`. */
SIMD_INLINE Floats floats_min(Floats a, Floats b)
{
    return _mm256_min_ps(a, b);
}

/* a > b ? a : b */
SIMD_INLINE Floats floats_max(Floats a, Floats b)
{
    return _mm256_max_ps(a, b);
}

/* value < 0 ? value * slope : value */
SIMD_INLINE Floats floats_leak(Floats value, Floats slope)
{
    return _mm256_blendv_ps(value, _mm256_mul_ps(value, slope),
                            _mm256_cmp_ps(value, _mm256_setzero_ps(), _CMP_LT_OQ));
}
