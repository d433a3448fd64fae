/* Tiles live in registers only if their helpers are inlined and their loops unrolled. Sanitised and
 * emulated builds would take minutes to compile that way, and gain nothing. */
#pragma once

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(EMULATED)
#define SIMD_INLINE static inline
#define UNROLLED_FOR(...) for (__VA_ARGS__)
#elif defined(__clang__)
#define SIMD_INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("clang loop unroll(full)") for (__VA_ARGS__)
#else
#define SIMD_INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)
#endif
