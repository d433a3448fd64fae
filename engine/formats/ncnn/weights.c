/* The arrays of a .bin file. */
#include "formats/ncnn/reader.h"

#include <string.h>

static const struct {
    guint32 tag;
    QnetNumberType type;
} tags[] = {
    {0x00000000, QNET_NUMBER_FLOAT32}, {0x0002c056, QNET_NUMBER_FLOAT32},
    {0x01306b47, QNET_NUMBER_FLOAT16}, {0x000d4b38, QNET_NUMBER_INT8},
    {0x000d4438, QNET_NUMBER_INT16},
};

/* Every array is padded to a multiple of four bytes. */
static const guint8 *take(QnetNcnnReader *r, gsize size)
{
    gsize total;
    const guint8 *const data = g_bytes_get_data(r->bin->bytes, &total);
    const gsize start = r->offset, padded = (size + 3) / 4 * 4;

    if (r->build.error || padded > total - start)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                               "%s ends after %zu bytes, but this layer needs %zu from byte %zu; "
                               "it is cut short or belongs to another model",
                               r->bin->name, total, padded, start);
    r->offset += padded;
    return data + start;
}

static QnetTensor *read_array(QnetNcnnReader *r, QnetShape shape, QnetNumberType type,
                              gboolean must_be_finite)
{
    const gssize count = qnet_shape_elements(&shape);
    const gsize start = r->offset;

    if (count < 0)
        return qnet_build_fail(&r->build, QNET_ERROR_LIMIT, "an array has more than %d values",
                               QNET_MAX_ELEMENTS);

    const guint8 *const data = take(r, count * qnet_number_size(type));
    QnetTensor *const array = qnet_build_constant(&r->build, shape, NULL);
    if (array && !qnet_numbers_decode(type, data, count, array->values) && must_be_finite)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                               "the array at byte %zu of %s holds an infinity or a NaN", start,
                               r->bin->name);
    return array;
}

QnetTensor *qnet_ncnn_read_tagged(QnetNcnnReader *r, QnetShape shape, QnetNumberType *type)
{
    guint32 tag;
    const guint8 *const data = take(r, sizeof tag);

    if (!data)
        return NULL;
    memcpy(&tag, data, sizeof tag);
    tag = GUINT32_FROM_LE(tag);
    for (gsize i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (tags[i].tag == tag) {
            *type = tags[i].type;
            return read_array(r, shape, *type, TRUE);
        }
    }
    return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                           "%s has the unknown tag 0x%08x at byte %zu; it may belong to another "
                           "model",
                           r->bin->name, tag, r->offset - sizeof tag);
}

QnetTensor *qnet_ncnn_read_floats(QnetNcnnReader *r, QnetShape shape)
{
    return read_array(r, shape, QNET_NUMBER_FLOAT32, TRUE);
}

QnetTensor *qnet_ncnn_read_scales(QnetNcnnReader *r, int count)
{
    return read_array(r, (QnetShape){1, {count}}, QNET_NUMBER_FLOAT32, FALSE);
}
