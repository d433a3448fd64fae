/* The vector helpers on AVX-512. vector256.h says what each does. */
#pragma once

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/simd/inline.h"

enum {
    VECTOR_SIZE = 64
};

typedef __m512i Bytes, Words, Ints;
typedef __m512 Floats;

SIMD_INLINE Bytes bytes_load(const void *from)
{
    return _mm512_loadu_si512(from);
}

SIMD_INLINE Bytes bytes_repeat_four(const uint8_t *from)
{
    return _mm512_broadcastd_epi32(_mm_loadu_si32(from));
}

SIMD_INLINE void bytes_store_pixels(uint8_t *to, Bytes bytes, ptrdiff_t n_pixels)
{
    if (n_pixels >= 4)
        _mm512_storeu_si512(to, bytes);
    else if (n_pixels == 2)
        _mm256_storeu_si256((__m256i *)to, _mm512_castsi512_si256(bytes));
    else
        _mm512_mask_storeu_epi64(to, n_pixels == 1 ? 0x03 : 0x3f, bytes);
}

/* A pack interleaves its operands, 64 bits at a time. */
SIMD_INLINE __m512i undo_interleaving(__m512i packed)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
}

SIMD_INLINE Bytes bytes_from_words(Words a, Words b)
{
    return undo_interleaving(_mm512_packus_epi16(a, b));
}

SIMD_INLINE Bytes bytes_from_ints(Ints a, Ints b, Ints c, Ints d)
{
    const Bytes packed = _mm512_packus_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));

    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), packed);
}

SIMD_INLINE Words words_from_ints(Ints a, Ints b)
{
    return undo_interleaving(_mm512_packs_epi32(a, b));
}

typedef struct {
    __m512i quarters[4];
} ByteTable;

SIMD_INLINE ByteTable byte_table_load(const uint8_t table[256])
{
    return (ByteTable){{bytes_load(table), bytes_load(table + 64), bytes_load(table + 128),
                        bytes_load(table + 192)}};
}

/* Byte permutations need VBMI, which the first VNNI processors lack. This fetches the word that
 * holds the entry for the low byte of each word, and moves the entry down to the low byte. */
SIMD_INLINE Words lookup_low_bytes(const ByteTable *table, Words indices)
{
    const Words word = _mm512_srli_epi16(indices, 1);
    const Words low = _mm512_permutex2var_epi16(table->quarters[0], word, table->quarters[1]);
    const Words high = _mm512_permutex2var_epi16(table->quarters[2], word, table->quarters[3]);
    const Words pair =
        _mm512_mask_blend_epi16(_mm512_test_epi16_mask(indices, _mm512_set1_epi16(128)), low, high);

    return _mm512_mask_srli_epi16(pair, _mm512_test_epi16_mask(indices, _mm512_set1_epi16(1)), pair,
                                  8);
}

SIMD_INLINE Bytes bytes_lookup(const ByteTable *table, Bytes indices)
{
    const Words even = lookup_low_bytes(table, indices);
    const Words odd = lookup_low_bytes(table, _mm512_srli_epi16(indices, 8));

    return _mm512_mask_blend_epi8(0xaaaaaaaaaaaaaaaa, even, _mm512_slli_epi16(odd, 8));
}

SIMD_INLINE Bytes bytes_shuffle(Bytes pixels, const uint8_t lanes[16])
{
    return _mm512_shuffle_epi8(pixels,
                               _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)lanes)));
}

SIMD_INLINE Bytes bytes_or(Bytes a, Bytes b)
{
    return _mm512_or_si512(a, b);
}

SIMD_INLINE Words words_splat(int16_t value)
{
    return _mm512_set1_epi16(value);
}

SIMD_INLINE Words words_load(const int16_t *from)
{
    return _mm512_loadu_si512(from);
}

SIMD_INLINE Words words_load_apart(const int16_t *from, ptrdiff_t step)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)from)),
                              _mm256_loadu_si256((const __m256i *)(from + step)), 1);
}

SIMD_INLINE Words words_repeat(const int16_t *from)
{
    return _mm512_broadcast_i64x4(_mm256_loadu_si256((const __m256i *)from));
}

SIMD_INLINE Words words_from_levels(const uint8_t *from)
{
    return _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
}

SIMD_INLINE Words words_from_levels_apart(const uint8_t *from, ptrdiff_t step)
{
    return _mm512_cvtepu8_epi16(
        _mm256_loadu2_m128i((const __m128i *)(from + step), (const __m128i *)from));
}

SIMD_INLINE void words_store(int16_t *to, Words words)
{
    _mm512_storeu_si512(to, words);
}

SIMD_INLINE void words_store_pixels(int16_t *to, Words words, ptrdiff_t n_pixels)
{
    if (n_pixels >= 2)
        words_store(to, words);
    else
        _mm256_storeu_si256((__m256i *)to, _mm512_castsi512_si256(words));
}

/* The 16 words twice, so that an index's fifth bit does not matter. */
typedef struct {
    Words twice;
} WordTable;

SIMD_INLINE WordTable word_table_load(const int16_t table[16])
{
    return (WordTable){words_repeat(table)};
}

SIMD_INLINE Words words_lookup(const WordTable *table, Words indices)
{
    return _mm512_permutexvar_epi16(indices, table->twice);
}

SIMD_INLINE Words words_add(Words a, Words b)
{
    return _mm512_add_epi16(a, b);
}

SIMD_INLINE Words words_add_saturated(Words a, Words b)
{
    return _mm512_adds_epi16(a, b);
}

SIMD_INLINE Words words_subtract(Words a, Words b)
{
    return _mm512_sub_epi16(a, b);
}

SIMD_INLINE Words words_shift_left(Words words, int count)
{
    return _mm512_slli_epi16(words, count);
}

SIMD_INLINE Words words_shift_right(Words words, int count)
{
    return _mm512_srai_epi16(words, count);
}

SIMD_INLINE Words words_and(Words a, Words b)
{
    return _mm512_and_si512(a, b);
}

SIMD_INLINE Words words_by_sign(Words words, Words negative, Words otherwise)
{
    return _mm512_mask_blend_epi16(_mm512_movepi16_mask(words), otherwise, negative);
}

SIMD_INLINE Words words_multiply(Words a, Words b)
{
    return _mm512_mullo_epi16(a, b);
}

SIMD_INLINE Words words_mulhrs(Words a, Words b)
{
    return _mm512_mulhrs_epi16(a, b);
}

SIMD_INLINE Words words_min(Words a, Words b)
{
    return _mm512_min_epi16(a, b);
}

SIMD_INLINE Words words_max(Words a, Words b)
{
    return _mm512_max_epi16(a, b);
}

SIMD_INLINE Words words_max_of_neighbours(Words a, Words b)
{
    return words_max(_mm512_shuffle_i64x2(a, b, _MM_SHUFFLE(1, 0, 1, 0)),
                     _mm512_shuffle_i64x2(a, b, _MM_SHUFFLE(3, 2, 3, 2)));
}

SIMD_INLINE Ints ints_load(const int32_t *from)
{
    return _mm512_loadu_si512(from);
}

SIMD_INLINE Ints ints_splat(int32_t value)
{
    return _mm512_set1_epi32(value);
}

SIMD_INLINE Ints ints_from_levels(const uint8_t *from)
{
    return _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

SIMD_INLINE Ints ints_from_words(Words words, int half)
{
    return _mm512_cvtepi16_epi32(half ? _mm512_extracti64x4_epi64(words, 1)
                                      : _mm512_castsi512_si256(words));
}

SIMD_INLINE Ints ints_from_floats(Floats floats)
{
    return _mm512_cvtps_epi32(floats);
}

SIMD_INLINE void ints_store(int32_t *to, Ints ints)
{
    _mm512_storeu_si512(to, ints);
}

SIMD_INLINE Ints ints_add(Ints a, Ints b)
{
    return _mm512_add_epi32(a, b);
}

SIMD_INLINE Ints ints_subtract(Ints a, Ints b)
{
    return _mm512_sub_epi32(a, b);
}

SIMD_INLINE Ints ints_multiply(Ints a, Ints b)
{
    return _mm512_mullo_epi32(a, b);
}

SIMD_INLINE Ints ints_and(Ints a, Ints b)
{
    return _mm512_and_si512(a, b);
}

SIMD_INLINE Ints ints_shift_left(Ints ints, int count)
{
    return _mm512_slli_epi32(ints, count);
}

SIMD_INLINE Ints ints_shift_right(Ints ints, Ints counts)
{
    return _mm512_srav_epi32(ints, counts);
}

SIMD_INLINE Ints ints_sign(Ints ints)
{
    return _mm512_srai_epi32(ints, 31);
}

SIMD_INLINE Ints ints_clamp(Ints ints, Ints min, Ints max)
{
    return _mm512_min_epi32(_mm512_max_epi32(ints, min), max);
}

SIMD_INLINE Floats floats_load(const float *from)
{
    return _mm512_loadu_ps(from);
}

SIMD_INLINE Floats floats_from_ints(Ints ints)
{
    return _mm512_cvtepi32_ps(ints);
}

SIMD_INLINE void floats_store(float *to, Floats floats)
{
    _mm512_storeu_ps(to, floats);
}

SIMD_INLINE Floats floats_add(Floats a, Floats b)
{
    return _mm512_add_ps(a, b);
}

SIMD_INLINE Floats floats_multiply(Floats a, Floats b)
{
    return _mm512_mul_ps(a, b);
}

SIMD_INLINE Floats floats_min(Floats a, Floats b)
{
    return _mm512_min_ps(a, b);
}

SIMD_INLINE Floats floats_max(Floats a, Floats b)
{
    return _mm512_max_ps(a, b);
}

SIMD_INLINE Floats floats_leak(Floats value, Floats slope)
{
    return _mm512_mask_mul_ps(value, _mm512_cmp_ps_mask(value, _mm512_setzero_ps(), _CMP_LT_OQ),
                              value, slope);
}
