/* Tiles live in registers only if their helpers are inlined and their loops unrolled. */
#pragma once

#define SIMD_INLINE static inline __attribute__((always_inline))

#ifdef __clang__
#define UNROLLED_FOR(...) _Pragma("clang loop unroll(full)") for (__VA_ARGS__)
#else
#define UNROLLED_FOR(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)
#endif
