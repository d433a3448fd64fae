/* Activations on our own exponential, because libm's differ from one system to the next. Each is
 * within 1e-6 of its value, or of 1 if that is larger. */
#pragma once

#include <math.h>

#include "kernels/exp.h"

static inline float qnet_tanh(float x)
{
    /* Near zero the difference would lose its digits. */
    return fabsf(x) < 0.04f ? x - x * x * x / 3 : 2 * qnet_sigmoid(2 * x) - 1;
}

/* Abramowitz and Stegun's 7.1.26, and near zero, where that loses its digits, the Taylor series. */
static inline float qnet_erf(float x)
{
    const float square = x * x, t = 1 / (1 + 0.3275911f * fabsf(x));
    float series = 1.061405429f;

    series = series * t - 1.453152027f;
    series = series * t + 1.421413741f;
    series = series * t - 0.284496736f;
    series = series * t + 0.254829592f;
    return fabsf(x) < 0.1f ? 1.12837917f * x * (1 - square / 3 + square * square / 10)
                           : copysignf(1 - series * t * qnet_exp(-square), x);
}

/* log(1 + e^x) is max(x, 0) + 2 atanh(s), and s is at most 1/3, so the series is short. */
static inline float qnet_softplus(float x)
{
    const float e = qnet_exp(-fabsf(x)), s = e / (2 + e), square = s * s;
    float series = 1.0f / 13;

    series = series * square + 1.0f / 11;
    series = series * square + 1.0f / 9;
    series = series * square + 1.0f / 7;
    series = series * square + 1.0f / 5;
    series = series * square + 1.0f / 3;
    series = series * square + 1;
    return (x > 0 ? x : 0) + 2 * s * series;
}

static inline float qnet_elu(float x, float alpha)
{
    return x < 0 ? alpha * (qnet_exp(x) - 1) : x;
}
