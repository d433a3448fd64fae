#include "formats/tflite/flatbuffer.h"

#include <string.h>

static gboolean holds(QnetFlatFile *file, guint64 at, guint64 count)
{
    const gboolean inside = at <= file->size && count <= file->size - at;

    file->damaged |= !inside;
    return inside;
}

static guint64 read_unsigned(QnetFlatFile *file, guint64 at, gsize width)
{
    guint64 number = 0;

    if (holds(file, at, width))
        memcpy(&number, file->data + at, width);
    return GUINT64_FROM_LE(number);
}

static gint64 extend_sign(guint64 number, gsize width)
{
    const guint64 sign = (guint64)1 << (8 * width - 1);

    return (gint64)((number ^ sign) - sign);
}

static float to_float(guint32 bits)
{
    float number;

    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Where the offset stored at `at` leads, or 0. */
static gsize follow(QnetFlatFile *file, gsize at)
{
    const guint64 target = at + read_unsigned(file, at, 4);

    return holds(file, target, 4) ? target : 0;
}

static gsize find_field(QnetFlatTable table, int field)
{
    if (table.at == 0)
        return 0;

    const guint64 vtable =
        (guint64)table.at - extend_sign(read_unsigned(table.file, table.at, 4), 4);
    const guint64 slot = 4 + 2 * field;
    if (slot + 2 > read_unsigned(table.file, vtable, 2))
        return 0;

    const gsize offset = read_unsigned(table.file, vtable + slot, 2);
    return offset ? table.at + offset : 0;
}

QnetFlatTable qnet_flat_root(QnetFlatFile *file)
{
    return (QnetFlatTable){file, follow(file, 0)};
}

gint64 qnet_flat_integer(QnetFlatTable table, int field, gsize width, gint64 fallback)
{
    const gsize at = find_field(table, field);

    return at ? extend_sign(read_unsigned(table.file, at, width), width) : fallback;
}

float qnet_flat_float(QnetFlatTable table, int field)
{
    return to_float((guint32)qnet_flat_integer(table, field, 4, 0));
}

QnetFlatTable qnet_flat_table(QnetFlatTable table, int field)
{
    const gsize at = find_field(table, field);

    return (QnetFlatTable){table.file, at ? follow(table.file, at) : 0};
}

QnetFlatVector qnet_flat_vector(QnetFlatTable table, int field, gsize width)
{
    const gsize at = qnet_flat_table(table, field).at;
    const guint64 count = at ? read_unsigned(table.file, at, 4) : 0;

    if (count == 0 || !holds(table.file, at + 4, count * width))
        return (QnetFlatVector){table.file, 0, width, 0};
    return (QnetFlatVector){table.file, at + 4, width, (guint)count};
}

QnetFlatVector qnet_flat_bytes(QnetFlatFile *file, guint64 at, guint64 count)
{
    return holds(file, at, count) ? (QnetFlatVector){file, at, 1, (guint)count}
                                  : (QnetFlatVector){file, 0, 1, 0};
}

char *qnet_flat_string(QnetFlatTable table, int field, gsize limit)
{
    const QnetFlatVector text = qnet_flat_vector(table, field, 1);

    return g_utf8_make_valid((const char *)table.file->data + text.at,
                             (gssize)MIN(text.count, limit));
}

static gboolean has_index(QnetFlatVector vector, guint64 index)
{
    vector.file->damaged |= index >= vector.count;
    return index < vector.count;
}

guint64 qnet_flat_unsigned_at(QnetFlatVector vector, guint64 index)
{
    return has_index(vector, index)
               ? read_unsigned(vector.file, vector.at + index * vector.width, vector.width)
               : 0;
}

gint64 qnet_flat_integer_at(QnetFlatVector vector, guint64 index)
{
    return extend_sign(qnet_flat_unsigned_at(vector, index), vector.width);
}

float qnet_flat_float_at(QnetFlatVector vector, guint64 index)
{
    return to_float((guint32)qnet_flat_unsigned_at(vector, index));
}

QnetFlatTable qnet_flat_table_at(QnetFlatVector vector, guint64 index)
{
    return (QnetFlatTable){
        vector.file, has_index(vector, index) ? follow(vector.file, vector.at + index * 4) : 0};
}
