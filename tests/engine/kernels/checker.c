/* Usage: check-kernels [SEED [CASES]] */
#include "checker.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    void (*run)(QnetCpuLevel level);
} families[] = {
    {"conv", check_conv},
    {"winograd_2x2", check_winograd_2x2},
    {"winograd_4x4", check_winograd_4x4},
    {"pointwise", check_pointwise},
    {"depthwise", check_depthwise},
    {"elementwise", check_elementwise},
    {"words", check_words},
    {"channels", check_channels},
    {"picture", check_picture},
};

static struct {
    uint64_t random;
    int extreme_percent;
    void *allocations[64];
    size_t n_allocations;
    bool failed;
} state;

int random_int(int min, int max)
{
    state.random = state.random * 6364136223846793005 + 1442695040888963407;
    return (int)(min + (int64_t)((state.random >> 32) % ((int64_t)max - min + 1)));
}

int random_extreme(int min, int max)
{
    if (random_int(0, 99) >= state.extreme_percent)
        return random_int(min, max);
    return random_int(0, 3) ? max : min;
}

static void *allocate(size_t size)
{
    void *const bytes = malloc(size);

    if (!bytes || state.n_allocations == sizeof state.allocations / sizeof(void *))
        abort();
    return state.allocations[state.n_allocations++] = bytes;
}

void *case_alloc(size_t size)
{
    uint8_t *const bytes = allocate(size);

    for (size_t i = 0; i < size; i++)
        bytes[i] = random_extreme(0, UINT8_MAX);
    return bytes;
}

void *case_copy(const void *bytes, size_t size)
{
    return memcpy(allocate(size), bytes, size);
}

void expect_same(const void *expected, const void *actual, size_t size, const char *format, ...)
{
    const uint8_t *const a = expected, *const b = actual;
    size_t at = 0;

    while (at < size && a[at] == b[at])
        at++;
    if (at == size)
        return;

    va_list arguments;
    va_start(arguments, format);
    printf("# byte %zu is %d, not %d: ", at, b[at], a[at]);
    vprintf(format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized): it is, just above
    printf("\n");
    va_end(arguments);
    state.failed = true;
}

static bool run_family(size_t family, QnetCpuLevel level, long seed, long n_cases)
{
    state.random = seed;
    state.failed = false;
    for (long i = 0; i < n_cases && !state.failed; i++) {
        state.extreme_percent = random_int(0, 2) * 50;
        families[family].run(level);
        while (state.n_allocations > 0)
            free(state.allocations[--state.n_allocations]);
    }
    return !state.failed;
}

int main(int argc, char **argv)
{
    const long seed = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    const long n_cases = argc > 2 ? strtol(argv[2], NULL, 10) : 400;
    int n_tests = 0, n_failed = 0;

    for (QnetCpuLevel level = QNET_CPU_C + 1; level < QNET_N_CPU_LEVELS; level++) {
#ifdef EMULATED
        const bool supported = qnet_cpu_supports(QNET_CPU_AVX2);
#else
        const bool supported = qnet_cpu_supports(level);
#endif

        for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
            const bool passed = !supported || run_family(i, level, seed, n_cases);

            printf("%s %d %s %s%s\n", passed ? "ok" : "not ok", ++n_tests,
                   qnet_cpu_level_name(level), families[i].name,
                   supported ? "" : " # SKIP this processor or this build lacks it");
            n_failed += !passed;
        }
    }
    printf("1..%d\n", n_tests);
    return n_failed > 0;
}
