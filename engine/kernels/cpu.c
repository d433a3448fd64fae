#include "kernels/cpu.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#if QNET_SIMD && defined(__x86_64__)
static int has_avx_vnni(void)
{
    unsigned eax, ebx, ecx, edx;

    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI);
}
#endif

int qnet_cpu_supports(QnetCpuLevel level)
{
    switch (level) {
#if QNET_SIMD && defined(__x86_64__)
    case QNET_CPU_AVX2:
        return __builtin_cpu_supports("avx2");
    case QNET_CPU_AVXVNNI:
        return __builtin_cpu_supports("avx2") && has_avx_vnni();
    case QNET_CPU_AVX512:
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#elif QNET_SIMD && defined(__aarch64__)
    case QNET_CPU_NEON:
        return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0;
    case QNET_CPU_DOTPROD:
        return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
    default:
        return level == QNET_CPU_C;
    }
}

const char *qnet_cpu_level_name(QnetCpuLevel level)
{
    static const char *const names[QNET_N_CPU_LEVELS] = {
        "c",
#if defined(__x86_64__)
        "avx2",
        "avxvnni",
        "avx512",
#elif defined(__aarch64__)
        "neon",
        "dotprod",
#endif
    };

    return names[level];
}

QnetCpuLevel qnet_cpu_level(void)
{
    const char *const cap = getenv("QNET_CPU");
    QnetCpuLevel level = QNET_N_CPU_LEVELS - 1;

    while (cap && *cap && level > QNET_CPU_C && strcmp(cap, qnet_cpu_level_name(level)) != 0)
        level--;
    while (!qnet_cpu_supports(level))
        level--;
    return level;
}
