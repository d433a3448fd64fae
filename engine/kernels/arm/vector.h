/* The vector helpers on NEON; x86/vector256.h says what each does. A vector is two registers, so
 * that it holds a whole pixel of words. */
#pragma once

#include <arm_neon.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/simd/inline.h"

enum {
    VECTOR_SIZE = 32
};

typedef struct {
    uint8x16_t low, high;
} Bytes;

typedef struct {
    int16x8_t low, high;
} Words;

typedef struct {
    int32x4_t low, high;
} Ints;

typedef struct {
    float32x4_t low, high;
} Floats;

SIMD_INLINE Bytes bytes_load(const void *from)
{
    return (Bytes){vld1q_u8(from), vld1q_u8((const uint8_t *)from + 16)};
}

/* NEON cannot multiply unsigned by signed, so the levels are made signed. */
SIMD_INLINE Bytes bytes_repeat_four(const uint8_t *from)
{
    uint32_t four;

    memcpy(&four, from, sizeof four);

    const uint8x16_t levels = veorq_u8(vreinterpretq_u8_u32(vdupq_n_u32(four)), vdupq_n_u8(128));
    return (Bytes){levels, levels};
}

SIMD_INLINE void bytes_store_pixels(uint8_t *to, Bytes bytes, ptrdiff_t n_pixels)
{
    vst1q_u8(to, bytes.low);
    if (n_pixels >= 2)
        vst1q_u8(to + 16, bytes.high);
}

SIMD_INLINE Bytes bytes_from_words(Words a, Words b)
{
    return (Bytes){vqmovun_high_s16(vqmovun_s16(a.low), a.high),
                   vqmovun_high_s16(vqmovun_s16(b.low), b.high)};
}

SIMD_INLINE Words words_from_ints(Ints a, Ints b)
{
    return (Words){vqmovn_high_s32(vqmovn_s32(a.low), a.high),
                   vqmovn_high_s32(vqmovn_s32(b.low), b.high)};
}

SIMD_INLINE Bytes bytes_from_ints(Ints a, Ints b, Ints c, Ints d)
{
    return bytes_from_words(words_from_ints(a, b), words_from_ints(c, d));
}

typedef struct {
    uint8x16x4_t quarters[4];
} ByteTable;

SIMD_INLINE ByteTable byte_table_load(const uint8_t table[256])
{
    return (ByteTable){{vld1q_u8_x4(table), vld1q_u8_x4(table + 64), vld1q_u8_x4(table + 128),
                        vld1q_u8_x4(table + 192)}};
}

SIMD_INLINE uint8x16_t lookup_register(const ByteTable *table, uint8x16_t indices)
{
    uint8x16_t found = vqtbl4q_u8(table->quarters[0], indices);

    UNROLLED_FOR (int quarter = 1; quarter < 4; quarter++)
        found = vqtbx4q_u8(found, table->quarters[quarter],
                           vsubq_u8(indices, vdupq_n_u8(64 * quarter)));
    return found;
}

SIMD_INLINE Bytes bytes_lookup(const ByteTable *table, Bytes indices)
{
    return (Bytes){lookup_register(table, indices.low), lookup_register(table, indices.high)};
}

SIMD_INLINE Bytes bytes_shuffle(Bytes pixels, const uint8_t lanes[16])
{
    return (Bytes){vqtbl1q_u8(pixels.low, vld1q_u8(lanes)),
                   vqtbl1q_u8(pixels.high, vld1q_u8(lanes))};
}

SIMD_INLINE Bytes bytes_or(Bytes a, Bytes b)
{
    return (Bytes){vorrq_u8(a.low, b.low), vorrq_u8(a.high, b.high)};
}

SIMD_INLINE Words words_splat(int16_t value)
{
    return (Words){vdupq_n_s16(value), vdupq_n_s16(value)};
}

SIMD_INLINE Words words_load(const int16_t *from)
{
    return (Words){vld1q_s16(from), vld1q_s16(from + 8)};
}

SIMD_INLINE Words words_load_apart(const int16_t *from, ptrdiff_t step)
{
    return words_load(from);
}

SIMD_INLINE Words words_repeat(const int16_t *from)
{
    return words_load(from);
}

SIMD_INLINE Words words_from_levels(const uint8_t *from)
{
    const uint8x16_t levels = vld1q_u8(from);

    return (Words){vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(levels))),
                   vreinterpretq_s16_u16(vmovl_high_u8(levels))};
}

SIMD_INLINE void words_store(int16_t *to, Words words)
{
    vst1q_s16(to, words.low);
    vst1q_s16(to + 8, words.high);
}

SIMD_INLINE void words_store_pixels(int16_t *to, Words words, ptrdiff_t n_pixels)
{
    words_store(to, words);
}

typedef struct {
    uint8x16x2_t bytes;
} WordTable;

SIMD_INLINE WordTable word_table_load(const int16_t table[16])
{
    return (WordTable){vld1q_u8_x2((const uint8_t *)table)};
}

/* Word i is bytes 2i and 2i + 1. */
SIMD_INLINE int16x8_t lookup_word_register(const WordTable *table, int16x8_t indices)
{
    const int16x8_t pairs =
        vmlaq_n_s16(vdupq_n_s16(0x0100), vandq_s16(indices, vdupq_n_s16(15)), 0x0202);

    return vreinterpretq_s16_u8(vqtbl2q_u8(table->bytes, vreinterpretq_u8_s16(pairs)));
}

SIMD_INLINE Words words_lookup(const WordTable *table, Words indices)
{
    return (Words){lookup_word_register(table, indices.low),
                   lookup_word_register(table, indices.high)};
}

SIMD_INLINE Words words_add(Words a, Words b)
{
    return (Words){vaddq_s16(a.low, b.low), vaddq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_add_saturated(Words a, Words b)
{
    return (Words){vqaddq_s16(a.low, b.low), vqaddq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_subtract(Words a, Words b)
{
    return (Words){vsubq_s16(a.low, b.low), vsubq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_shift_left(Words words, int count)
{
    const int16x8_t counts = vdupq_n_s16((int16_t)count);

    return (Words){vshlq_s16(words.low, counts), vshlq_s16(words.high, counts)};
}

SIMD_INLINE Words words_shift_right(Words words, int count)
{
    return words_shift_left(words, -count);
}

SIMD_INLINE Words words_and(Words a, Words b)
{
    return (Words){vandq_s16(a.low, b.low), vandq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_by_sign(Words words, Words negative, Words otherwise)
{
    return (Words){vbslq_s16(vcltzq_s16(words.low), negative.low, otherwise.low),
                   vbslq_s16(vcltzq_s16(words.high), negative.high, otherwise.high)};
}

SIMD_INLINE Words words_multiply(Words a, Words b)
{
    return (Words){vmulq_s16(a.low, b.low), vmulq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_mulhrs(Words a, Words b)
{
    return (Words){vqrdmulhq_s16(a.low, b.low), vqrdmulhq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_min(Words a, Words b)
{
    return (Words){vminq_s16(a.low, b.low), vminq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_max(Words a, Words b)
{
    return (Words){vmaxq_s16(a.low, b.low), vmaxq_s16(a.high, b.high)};
}

SIMD_INLINE Words words_max_of_neighbours(Words a, Words b)
{
    return words_max(a, b);
}

SIMD_INLINE Ints ints_load(const int32_t *from)
{
    return (Ints){vld1q_s32(from), vld1q_s32(from + 4)};
}

SIMD_INLINE Ints ints_splat(int32_t value)
{
    return (Ints){vdupq_n_s32(value), vdupq_n_s32(value)};
}

SIMD_INLINE Ints ints_from_register(int16x8_t words)
{
    return (Ints){vmovl_s16(vget_low_s16(words)), vmovl_high_s16(words)};
}

SIMD_INLINE Ints ints_from_levels(const uint8_t *from)
{
    return ints_from_register(vreinterpretq_s16_u16(vmovl_u8(vld1_u8(from))));
}

SIMD_INLINE Ints ints_from_words(Words words, int half)
{
    return ints_from_register(half ? words.high : words.low);
}

SIMD_INLINE Ints ints_from_floats(Floats floats)
{
    return (Ints){vcvtnq_s32_f32(floats.low), vcvtnq_s32_f32(floats.high)};
}

SIMD_INLINE void ints_store(int32_t *to, Ints ints)
{
    vst1q_s32(to, ints.low);
    vst1q_s32(to + 4, ints.high);
}

SIMD_INLINE Ints ints_subtract(Ints a, Ints b)
{
    return (Ints){vsubq_s32(a.low, b.low), vsubq_s32(a.high, b.high)};
}

SIMD_INLINE Ints ints_add(Ints a, Ints b)
{
    return (Ints){vaddq_s32(a.low, b.low), vaddq_s32(a.high, b.high)};
}

SIMD_INLINE Ints ints_multiply(Ints a, Ints b)
{
    return (Ints){vmulq_s32(a.low, b.low), vmulq_s32(a.high, b.high)};
}

SIMD_INLINE Ints ints_and(Ints a, Ints b)
{
    return (Ints){vandq_s32(a.low, b.low), vandq_s32(a.high, b.high)};
}

SIMD_INLINE Ints ints_shift_right(Ints ints, Ints counts)
{
    return (Ints){vshlq_s32(ints.low, vnegq_s32(counts.low)),
                  vshlq_s32(ints.high, vnegq_s32(counts.high))};
}

SIMD_INLINE Ints ints_sign(Ints ints)
{
    return (Ints){vshrq_n_s32(ints.low, 31), vshrq_n_s32(ints.high, 31)};
}

SIMD_INLINE Ints ints_clamp(Ints ints, Ints min, Ints max)
{
    return (Ints){vminq_s32(vmaxq_s32(ints.low, min.low), max.low),
                  vminq_s32(vmaxq_s32(ints.high, min.high), max.high)};
}

SIMD_INLINE Ints multiply_add(Ints sums, Ints levels, Ints weights)
{
    return (Ints){vmlaq_s32(sums.low, levels.low, weights.low),
                  vmlaq_s32(sums.high, levels.high, weights.high)};
}

SIMD_INLINE Floats floats_load(const float *from)
{
    return (Floats){vld1q_f32(from), vld1q_f32(from + 4)};
}

SIMD_INLINE Floats floats_splat(float value)
{
    return (Floats){vdupq_n_f32(value), vdupq_n_f32(value)};
}

SIMD_INLINE Floats floats_from_ints(Ints ints)
{
    return (Floats){vcvtq_f32_s32(ints.low), vcvtq_f32_s32(ints.high)};
}

SIMD_INLINE void floats_store(float *to, Floats floats)
{
    vst1q_f32(to, floats.low);
    vst1q_f32(to + 4, floats.high);
}

SIMD_INLINE Floats floats_add(Floats a, Floats b)
{
    return (Floats){vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high)};
}

SIMD_INLINE Floats floats_multiply(Floats a, Floats b)
{
    return (Floats){vmulq_f32(a.low, b.low), vmulq_f32(a.high, b.high)};
}

/* NEON's own minimum and maximum treat NaN and the sign of zero differently from C's comparisons.
 */
SIMD_INLINE Floats floats_where_less(Floats a, Floats b, Floats then, Floats otherwise)
{
    return (Floats){vbslq_f32(vcltq_f32(a.low, b.low), then.low, otherwise.low),
                    vbslq_f32(vcltq_f32(a.high, b.high), then.high, otherwise.high)};
}

SIMD_INLINE Floats floats_min(Floats a, Floats b)
{
    return floats_where_less(a, b, a, b);
}

SIMD_INLINE Floats floats_max(Floats a, Floats b)
{
    return floats_where_less(b, a, a, b);
}

SIMD_INLINE Floats floats_leak(Floats value, Floats slope)
{
    return floats_where_less(value, floats_splat(0), floats_multiply(value, slope), value);
}
