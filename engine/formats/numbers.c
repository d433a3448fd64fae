#include "formats/numbers.h"

#include <math.h>
#include <string.h>

gsize qnet_number_size(QnetNumberType type)
{
    static const gsize sizes[] = {
        [QNET_NUMBER_INT8] = 1,    [QNET_NUMBER_UINT8] = 1,   [QNET_NUMBER_INT16] = 2,
        [QNET_NUMBER_FLOAT16] = 2, [QNET_NUMBER_FLOAT32] = 4, [QNET_NUMBER_INT32] = 4,
        [QNET_NUMBER_INT64] = 8,   [QNET_NUMBER_FLOAT64] = 8,
    };

    return sizes[type];
}

static float decode_float16(int bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float sign = bits >> 15 ? -1 : 1;

    if (exponent == 31)
        return fraction ? NAN : sign * INFINITY;
    if (exponent == 0)
        return sign * (float)fraction * 0x1p-24f;
    return sign * (float)(1024 + fraction) * (float)(1 << exponent) * 0x1p-25f;
}

static float decode_float32(const guint8 *data)
{
    union {
        guint32 bits;
        float value;
    } number;

    memcpy(&number.bits, data, sizeof number.bits);
    number.bits = GUINT32_FROM_LE(number.bits);
    return number.value;
}

static float decode_wide(QnetNumberType type, const guint8 *data)
{
    union {
        gint64 integer;
        double real;
    } number;

    memcpy(&number.integer, data, sizeof number.integer);
    number.integer = GINT64_FROM_LE(number.integer);
    return type == QNET_NUMBER_INT64 ? (float)number.integer : (float)number.real;
}

static float decode(QnetNumberType type, const guint8 *data)
{
    switch (type) {
    case QNET_NUMBER_INT8:
        return (gint8)data[0];
    case QNET_NUMBER_UINT8:
        return data[0];
    case QNET_NUMBER_INT16:
        return (gint16)(data[0] | data[1] << 8);
    case QNET_NUMBER_FLOAT16:
        return decode_float16(data[0] | data[1] << 8);
    case QNET_NUMBER_INT32:
        return (float)(gint32)(data[0] | data[1] << 8 | data[2] << 16 | (guint32)data[3] << 24);
    case QNET_NUMBER_INT64:
    case QNET_NUMBER_FLOAT64:
        return decode_wide(type, data);
    default:
        return decode_float32(data);
    }
}

gboolean qnet_numbers_decode(QnetNumberType type, const guint8 *data, gsize count, float *values)
{
    const gsize size = qnet_number_size(type);
    gboolean finite = TRUE;

    for (gsize i = 0; i < count; i++) {
        values[i] = decode(type, data + i * size);
        finite &= isfinite(values[i]) != 0;
    }
    return finite;
}
