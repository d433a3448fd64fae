/* The .weights file: a count, that many pairs of id and size, then the arrays back to back. */
#include "formats/espresso/reader.h"

#include <string.h>

static guint64 read_field(const guint8 *data, gsize index)
{
    guint64 field;

    memcpy(&field, data + index * sizeof field, sizeof field);
    return GUINT64_FROM_LE(field);
}

static GHashTable *refuse(const QnetSource *weights, const char *cause, GError **error)
{
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: %s", weights->name, cause);
    return NULL;
}

GHashTable *qnet_espresso_split_weights(const QnetSource *weights, GError **error)
{
    gsize total;
    const guint8 *const data = g_bytes_get_data(weights->bytes, &total);
    const guint64 count = total >= 8 ? read_field(data, 0) : 0;

    if (count > QNET_MAX_TENSORS || 8 + 16 * count > total)
        return refuse(weights, "it does not start with a table of Espresso weights", error);

    g_autoptr(GHashTable) arrays =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    gsize offset = 8 + 16 * count;
    for (gsize i = 0; i < count; i++) {
        const guint64 id = read_field(data, 1 + 2 * i), size = read_field(data, 2 + 2 * i);

        if (size > total - offset)
            return refuse(weights, "it is shorter than its table says", error);
        if (id > G_MAXINT || g_hash_table_contains(arrays, GINT_TO_POINTER(id)))
            return refuse(weights, "its table has an id twice or out of range", error);
        g_hash_table_insert(arrays, GINT_TO_POINTER(id),
                            g_bytes_new_from_bytes(weights->bytes, offset, size));
        offset += size;
    }
    if (offset != total)
        return refuse(weights, "it is longer than its table says", error);
    return g_steal_pointer(&arrays);
}

/* -1 if the layer names no such array. */
static int array_id(QnetEspressoReader *r, const char *key)
{
    JsonObject *const weights = qnet_espresso_object(&r->build, r->layer, "weights");
    const int listed = qnet_espresso_int(&r->build, weights, key, -1, -1, G_MAXINT);

    return qnet_espresso_int(&r->build, r->layer, key, listed, -1, G_MAXINT);
}

gboolean qnet_espresso_has_array(QnetEspressoReader *r, const char *key)
{
    return array_id(r, key) >= 0;
}

QnetTensor *qnet_espresso_read_array(QnetEspressoReader *r, const char *key, QnetNumberType type,
                                     QnetShape shape)
{
    QnetBuilder *const b = &r->build;
    const int id = array_id(r, key);
    const gssize count = qnet_shape_elements(&shape);
    GBytes *const bytes = g_hash_table_lookup(r->arrays, GINT_TO_POINTER(id));

    if (id < 0)
        return qnet_build_fail(b, QNET_ERROR_INVALID, "it has no '%s'", key);
    if (!bytes)
        return qnet_build_fail(b, QNET_ERROR_INVALID, "%s has no array %d for '%s'",
                               r->weights_name, id, key);
    if (count < 0)
        return qnet_build_fail(b, QNET_ERROR_LIMIT, "'%s' would have more than %d values", key,
                               QNET_MAX_ELEMENTS);
    if (g_bytes_get_size(bytes) != count * qnet_number_size(type))
        return qnet_build_fail(b, QNET_ERROR_INVALID, "'%s' has %zu bytes in %s, but needs %zu",
                               key, g_bytes_get_size(bytes), r->weights_name,
                               count * qnet_number_size(type));

    QnetTensor *const array = qnet_build_constant(b, shape, NULL);
    if (array && !qnet_numbers_decode(type, g_bytes_get_data(bytes, NULL), count, array->values))
        return qnet_build_fail(b, QNET_ERROR_INVALID, "'%s' in %s holds an infinity or a NaN", key,
                               r->weights_name);
    return array;
}
