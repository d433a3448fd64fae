/* Which instruction sets the kernels may use. */
#pragma once

/* Each level includes those before it, except that AVX-512 does not imply AVX-VNNI. */
typedef enum {
    QNET_CPU_C,
#if defined(__x86_64__)
    QNET_CPU_AVX2,
    QNET_CPU_AVXVNNI,
    QNET_CPU_AVX512, /* F, BW, DQ, VL and VNNI */
#elif defined(__aarch64__)
    QNET_CPU_NEON,
    QNET_CPU_DOTPROD,
#endif
    QNET_N_CPU_LEVELS,
} QnetCpuLevel;

/* Whether this processor runs the level and this build has it. */
int qnet_cpu_supports(QnetCpuLevel level);

/* The best supported level that QNET_CPU allows. A name that is no level here means plain C. */
QnetCpuLevel qnet_cpu_level(void);

const char *qnet_cpu_level_name(QnetCpuLevel level);
