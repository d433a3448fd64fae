#include "npy.h"

#include "shape.h"

#include <string.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define ALIGNMENT 64
#define MAX_ELEMENTS (1 << 28)

typedef struct {
    int byte_order;
    gboolean column_major;
    gsize count;
} Storage;

static gboolean refuse(GError **error, const char *cause)
{
    g_set_error_literal(error, QNET_ERROR, QNET_ERROR_INVALID, cause);
    return FALSE;
}

/* What the pattern's one group matches in the header, or NULL. */
static char *find(const char *header, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static gboolean parse_shape(const char *text, QnetShape *shape, gsize *count)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ", L", -1);
    *count = 1;
    for (char **part = parts; *part; part++) {
        guint64 size;
        if (!**part)
            continue;
        if (shape->rank == QNET_MAX_RANK ||
            !g_ascii_string_to_unsigned(*part, 10, 1, MAX_ELEMENTS / *count, &size, NULL))
            return FALSE;
        shape->dims[shape->rank++] = (int)size;
        *count *= size;
    }
    return TRUE;
}

static gboolean parse_header(const char *header, NpyArray *array, Storage *storage, GError **error)
{
    g_autofree char *type = find(header, "descr['\"] *: *['\"]([<>|](?:[iu][1248]|f[48]|b1))['\"]");
    g_autofree char *order = find(header, "fortran_order['\"] *: *(True|False)");
    g_autofree char *shape = find(header, "shape['\"] *: *\\(([^)]*)\\)");

    if (!order || !shape)
        return refuse(error, "the .npy header is damaged");
    if (!type)
        return refuse(error, "the array must hold integers, float32 or float64");
    if (!parse_shape(shape, &array->shape, &storage->count))
        return refuse(error, "the array is empty, too large, or has over 6 dimensions");
    storage->byte_order = type[0] == '>' ? G_BIG_ENDIAN : G_LITTLE_ENDIAN;
    storage->column_major = order[0] == 'T';
    array->kind = type[1];
    array->item_size = type[2] - '0';
    return TRUE;
}

static guint64 read_number(const guint8 *bytes, int size, int order)
{
    guint64 number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[order == G_BIG_ENDIAN ? i : size - 1 - i];
    return number;
}

static float to_float(guint64 bits, char kind, int size)
{
    const union {
        guint32 bits;
        float value;
    } single = {(guint32)bits};
    const union {
        guint64 bits;
        double value;
    } wide = {bits};
    const guint64 sign = (guint64)1 << (8 * size - 1);

    if (kind == 'f')
        return size == 4 ? single.value : (float)wide.value;
    return kind == 'i' ? (float)(gint64)((bits ^ sign) - sign) : (float)bits;
}

static gsize to_row_major(gsize index, const QnetShape *shape)
{
    gsize result = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        result = result * shape->dims[axis] + index % shape->dims[axis];
        index /= shape->dims[axis];
    }
    return result;
}

static gboolean parse(const guint8 *file, gsize size, NpyArray *array, GError **error)
{
    if (size < MAGIC_SIZE + 6 || memcmp(file, MAGIC, MAGIC_SIZE) != 0)
        return refuse(error, "not a .npy file");

    const int length_size = file[MAGIC_SIZE] == 1 ? 2 : 4;
    const gsize header_start = MAGIC_SIZE + 2 + length_size;
    const gsize header_size = read_number(file + MAGIC_SIZE + 2, length_size, G_LITTLE_ENDIAN);
    if (header_size > size - header_start)
        return refuse(error, "the file is cut short");

    g_autofree char *header = g_strndup((const char *)file + header_start, header_size);
    Storage storage;
    if (!parse_header(header, array, &storage, error))
        return FALSE;
    const guint8 *items = file + header_start + header_size;
    const int item_size = array->item_size;
    if (storage.count > (size - header_start - header_size) / item_size)
        return refuse(error, "the file is cut short");

    array->values = g_new(float, storage.count);
    for (gsize i = 0; i < storage.count; i++) {
        const guint64 bits = read_number(items + i * item_size, item_size, storage.byte_order);
        array->values[storage.column_major ? to_row_major(i, &array->shape) : i] =
            to_float(bits, array->kind, item_size);
    }
    return TRUE;
}

gboolean npy_read(const char *path, NpyArray *array, GError **error)
{
    g_autofree char *file = NULL;
    gsize size;

    *array = (NpyArray){0};
    if (!g_file_get_contents(path, &file, &size, error))
        return FALSE;
    if (parse((const guint8 *)file, size, array, error))
        return TRUE;
    g_prefix_error(error, "%s: ", path);
    return FALSE;
}

void npy_clear(NpyArray *array)
{
    g_clear_pointer(&array->values, g_free);
}

gboolean npy_write(const char *path, const QnetShape *shape, const float *values, GError **error)
{
    const gsize header_start = MAGIC_SIZE + 4;
    g_autoptr(GString) file = g_string_new_len(MAGIC "\1\0\0\0", header_start);

    g_string_append_printf(file, "{'descr': '%cf4', 'fortran_order': False, 'shape': (",
                           G_BYTE_ORDER == G_BIG_ENDIAN ? '>' : '<');
    for (int i = 0; i < shape->rank; i++)
        g_string_append_printf(file, "%d, ", shape->dims[i]);
    g_string_append(file, "), }");
    g_string_append_printf(file, "%*s\n", (int)(ALIGNMENT - 1 - file->len % ALIGNMENT), "");

    const guint16 header_size = GUINT16_TO_LE(file->len - header_start);
    memcpy(file->str + MAGIC_SIZE + 2, &header_size, sizeof header_size);
    g_string_append_len(file, (const char *)values, shape_count_elements(shape) * sizeof(float));
    return g_file_set_contents(path, file->str, file->len, error);
}
