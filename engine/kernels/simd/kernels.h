/* The SIMD kernels, written once for every instruction set. Before including this, a file supplies
 * - the vector types Bytes, Words, Ints and Floats, of VECTOR_SIZE bytes, and their helpers, as
 *   x86/vector256.h documents them;
 * - dot(), dot_twice() and multiply_add(), and the tile sizes, as x86/avx2.c documents them. */
#pragma once

#include "kernels/simd/conv.h"
#include "kernels/simd/depthwise.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/pointwise.h"
#include "kernels/simd/words.h"

#define SIMD_KERNELS                                                                               \
    .conv = conv_simd, .pointwise = pointwise_simd, .depthwise = depthwise_simd,                   \
    .depthwise_3x3 = depthwise_3x3_simd, .depthwise_3x3_pool = depthwise_3x3_pool_simd,            \
    .widen = widen_simd, .quantise = quantise_simd, .extend_ranges = extend_ranges_simd,           \
    .sigmoid = sigmoid_simd, .lookup = lookup_simd, .fixed_add = fixed_add_simd,                   \
    .curve = curve_simd, .narrow = narrow_simd, .multiply = multiply_simd, .gather = gather_simd,  \
    .sum_pixels = sum_pixels_simd
