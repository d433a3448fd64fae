#include "flat_writer.h"

/* A place is a distance from the end, with this flag. */
#define PLACE ((gint64)1 << 40)

static gint64 put(GByteArray *file, gint64 field)
{
    const guint32 word = GUINT32_TO_LE(field >= PLACE ? file->len + 4 - (field - PLACE) : field);

    return PLACE + g_byte_array_prepend(file, (const guint8 *)&word, 4)->len;
}

static void put_all(GByteArray *file, const gint64 *fields, gsize count)
{
    while (count > 0)
        put(file, fields[--count]);
}

gint64 flat_list(GByteArray *file, const gint64 *items, gsize count)
{
    put_all(file, items, count);
    return put(file, (gint64)count);
}

gint64 flat_array(GByteArray *file, gconstpointer items, int count, int width)
{
    g_byte_array_prepend(file, (const guint8[4]){0}, -(count * width) & 3);
    g_byte_array_prepend(file, items, count * width);
    return put(file, count);
}

gint64 flat_table(GByteArray *file, const gint64 *fields, gsize count)
{
    guint16 vtable[12] = {GUINT16_TO_LE(sizeof vtable), GUINT16_TO_LE(4 + 4 * count)};

    put_all(file, fields, count);

    const gint64 place = put(file, sizeof vtable);
    for (gsize i = 0; i < count; i++)
        vtable[2 + i] = fields[i] ? GUINT16_TO_LE(4 + 4 * i) : 0;
    g_byte_array_prepend(file, (const guint8 *)vtable, sizeof vtable);
    return place;
}

GBytes *flat_finish(GByteArray *file, gint64 root, const char *identifier)
{
    g_byte_array_prepend(file, (const guint8 *)identifier, 4);
    put(file, root);
    return g_byte_array_free_to_bytes(file);
}
