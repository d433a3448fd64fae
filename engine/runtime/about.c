#include <qnet/common.h>

#include "kernels/cpu.h"

const char *qnet_version(void)
{
    return QNET_VERSION;
}

const char *qnet_cpu_name(void)
{
    return qnet_cpu_level_name(qnet_cpu_level());
}
