/* Arithmetic on a tensor's shape. */
#pragma once

#include <qnet/common.h>

static inline gsize shape_count_elements(const QnetShape *shape)
{
    gsize count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= shape->dims[i];
    return count;
}
