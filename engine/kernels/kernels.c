#include "kernels/kernels.h"

const QnetKernels *qnet_kernels_get(QnetCpuLevel level)
{
    switch (level) {
#if QNET_SIMD && defined(__x86_64__)
    case QNET_CPU_AVX2:
        return &qnet_kernels_avx2;
    case QNET_CPU_AVXVNNI:
        return &qnet_kernels_avxvnni;
    case QNET_CPU_AVX512:
        return &qnet_kernels_avx512;
#elif QNET_SIMD && defined(__aarch64__)
    case QNET_CPU_NEON:
        return &qnet_kernels_neon;
    case QNET_CPU_DOTPROD:
        return &qnet_kernels_dotprod;
#endif
    default:
        return &qnet_kernels_c;
    }
}
