/* The little-endian numbers that weights are stored as. */
#pragma once

#include <glib.h>

typedef enum {
    QNET_NUMBER_INT8,
    QNET_NUMBER_UINT8,
    QNET_NUMBER_INT16,
    QNET_NUMBER_FLOAT16,
    QNET_NUMBER_FLOAT32,
    QNET_NUMBER_INT32,
    QNET_NUMBER_INT64,
    QNET_NUMBER_FLOAT64,
} QnetNumberType;

gsize qnet_number_size(QnetNumberType type);

/* `data` needs no alignment. Returns whether every value is finite. */
gboolean qnet_numbers_decode(QnetNumberType type, const guint8 *data, gsize count, float *values);
