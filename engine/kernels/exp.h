/* Our own exponential, because libm's differs from one system to the next. */
#pragma once

#include <stdint.h>
#include <string.h>

/* e^x within 3e-7 of its value, with x limited to -87..88. It has no branches, so that loops over
 * it become SIMD. */
static inline float qnet_exp(float x)
{
    /* Adding this leaves the nearest integer in the low bits of the mantissa. */
    const float rounder = 0x1.8p23f;

    x = x > -87.0f ? x : -87.0f;
    x = x < 88.0f ? x : 88.0f;

    /* x = n ln 2 + r, with ln 2 in two parts so that the first product is exact. */
    const float shifted = x * 1.44269504f + rounder;
    const float n = shifted - rounder;
    const float r = x - n * 0.693145752f - n * 1.42860677e-6f;

    float series = 1.0f / 720;
    series = series * r + 1.0f / 120;
    series = series * r + 1.0f / 24;
    series = series * r + 1.0f / 6;
    series = series * r + 0.5f;
    series = series * r + 1.0f;
    series = series * r + 1.0f;

    uint32_t bits;
    float power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    memcpy(&power, &bits, sizeof power);
    return series * power;
}

static inline float qnet_sigmoid(float x)
{
    return 1.0f / (1.0f + qnet_exp(-x));
}
