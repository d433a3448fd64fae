/* The kernel checker: every SIMD kernel against its C twin, on seeded random cases that favour
 * extreme values. It needs only libc, so that it cross-builds and runs under an emulator. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "kernels/cpu.h"

/* From `min` to `max`, evenly. */
int random_int(int min, int max);

/* The same, but in some cases mostly or only the two ends. */
int random_extreme(int min, int max);

/* Random bytes, as random_extreme() gives them, that last until the end of the case. */
void *case_alloc(size_t size);
void *case_copy(const void *bytes, size_t size);

/* Fails the case unless the two are equal. The format describes the case. */
void expect_same(const void *expected, const void *actual, size_t size, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Each runs one random case. */
void check_conv(QnetCpuLevel level);
void check_winograd_2x2(QnetCpuLevel level);
void check_winograd_4x4(QnetCpuLevel level);
void check_pointwise(QnetCpuLevel level);
void check_depthwise(QnetCpuLevel level);
void check_elementwise(QnetCpuLevel level);
void check_words(QnetCpuLevel level);
void check_channels(QnetCpuLevel level);
void check_picture(QnetCpuLevel level);
