/* Tensors whose bytes are in other files. */
#include "formats/onnx/reader.h"
#include "graph/errors.h"

#include <string.h>

#define LOCATION_EXTERNAL 1

static const char *find_entry(const Onnx__Tensor *tensor, const char *key)
{
    for (gsize i = 0; i < tensor->n_external; i++) {
        if (strcmp(tensor->external[i]->key, key) == 0)
            return tensor->external[i]->value;
    }
    return NULL;
}

/* Leaves `number` alone without the entry. */
static gboolean read_number(const Onnx__Tensor *tensor, const char *key, guint64 *number,
                            GError **error)
{
    const char *const text = find_entry(tensor, key);

    return !text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, number, NULL) ||
           qnet_invalid(error, "its %s '%.40s' is not a number of bytes", key, text);
}

static gboolean load_tensor(Onnx__Tensor *tensor, QnetExternalFiles *files, GError **error)
{
    const char *const location = find_entry(tensor, "location");
    const gint64 size = qnet_onnx_tensor_bytes(tensor);
    guint64 offset = 0, length = size;

    if (!files)
        return qnet_unsupported(error, "a model of several files cannot be read from memory");
    if (!location || tensor->has_raw)
        return qnet_invalid(error, "it must name one file that holds its data");
    if (!read_number(tensor, "offset", &offset, error) ||
        !read_number(tensor, "length", &length, error))
        return FALSE;
    /* Reading the tensor says what is wrong with its type or shape. */
    if (size <= 0)
        return TRUE;
    if (length != (guint64)size)
        return qnet_invalid(error, "its %" G_GUINT64_FORMAT " bytes do not fit its shape", length);

    tensor->raw.data = qnet_external_files_read(files, location, offset, size, error);
    tensor->has_raw = tensor->raw.data != NULL;
    tensor->raw.len = tensor->has_raw ? size : 0;
    return tensor->has_raw;
}

static gboolean load_if_external(Onnx__Tensor *tensor, QnetExternalFiles *files, GError **error)
{
    if (!tensor || tensor->location != LOCATION_EXTERNAL || load_tensor(tensor, files, error))
        return TRUE;
    g_prefix_error(error, "constant '%s': ", tensor->name);
    return FALSE;
}

gboolean qnet_onnx_load_external(Onnx__Graph *graph, QnetExternalFiles *files, GError **error)
{
    for (gsize i = 0; i < graph->n_initializers; i++) {
        if (!load_if_external(graph->initializers[i], files, error))
            return FALSE;
    }
    for (gsize i = 0; i < graph->n_nodes; i++) {
        for (gsize j = 0; j < graph->nodes[i]->n_attributes; j++) {
            if (!load_if_external(graph->nodes[i]->attributes[j]->tensor, files, error))
                return FALSE;
        }
    }
    return TRUE;
}
