/* Stands in for the compiler's header, so that the VNNI kernels can be checked on a processor that
 * lacks them. SIMDe supplies the intrinsics, but for these few, which its release 0.7 has not. */
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <math.h>

#define _mm256_dpbusd_avx_epi32 _mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 _mm256_dpwssd_epi32

typedef union {
    __m512i ints;
    __m512 floats;
    __m256i half;
    __m128i quarters[4];
    uint8_t u8[64];
    uint16_t u16[32];
    int16_t i16[32];
    int32_t i32[16];
    float f32[16];
} Lanes;

/* A vector whose lane i, of the union's `member`, is `value`. */
#define EACH_LANE(member, value)                                                                   \
    ({                                                                                             \
        Lanes r;                                                                                   \
        for (size_t i = 0; i < 64 / sizeof r.member[0]; i++)                                       \
            r.member[i] = (value);                                                                 \
        r;                                                                                         \
    })

static inline __m512i _mm512_cvtepi16_epi32(__m256i a)
{
    return EACH_LANE(i32, (Lanes){.half = a}.i16[i]).ints;
}

static inline __m512i _mm512_cvtepu8_epi16(__m256i a)
{
    return EACH_LANE(i16, (Lanes){.half = a}.u8[i]).ints;
}

static inline __m512i _mm512_cvtepu8_epi32(__m128i a)
{
    return EACH_LANE(i32, (Lanes){.quarters = {a}}.u8[i]).ints;
}

static inline __m512 _mm512_cvtepi32_ps(__m512i a)
{
    return EACH_LANE(f32, (float)(Lanes){a}.i32[i]).floats;
}

static inline __m512i _mm512_cvtps_epi32(__m512 a)
{
    return EACH_LANE(i32, (int32_t)rintf((Lanes){.floats = a}.f32[i])).ints;
}

static inline __m512i _mm512_srav_epi32(__m512i a, __m512i counts)
{
    return EACH_LANE(i32, (Lanes){a}.i32[i] >> (Lanes){counts}.i32[i]).ints;
}

static inline __m512i _mm512_srai_epi32(__m512i a, int count)
{
    return _mm512_srav_epi32(a, _mm512_set1_epi32(count));
}

static inline __m512i _mm512_mask_srli_epi16(__m512i rest, uint32_t mask, __m512i a, int count)
{
    return _mm512_mask_blend_epi16(mask, rest, _mm512_srli_epi16(a, count));
}

static inline __m512i _mm512_shuffle_i64x2(__m512i a, __m512i b, int order)
{
    return EACH_LANE(quarters, (Lanes){i < 2 ? a : b}.quarters[order >> 2 * i & 3]).ints;
}

static inline void _mm512_mask_storeu_epi64(uint8_t *to, uint8_t mask, __m512i a)
{
    for (int i = 0; i < 64; i++)
        if (mask >> i / 8 & 1)
            to[i] = (Lanes){a}.u8[i];
}
