#include "model/ranges.h"

#include "model/keys.h"

#define GROUP "ranges"

static void add_key(GPtrArray *list, GHashTable *counts, const QnetTensor *tensor)
{
    const int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, tensor->name)) + 1;
    GString *const key = g_string_new(NULL);

    /* Names may hold '=' or '[', be empty, or be used twice. Keys may not. */
    g_string_append_uri_escaped(key, tensor->name, "/:;,+@()", FALSE);
    if (count > 1 || key->len == 0)
        g_string_append_printf(key, "*%d", count);
    g_hash_table_insert(counts, tensor->name, GINT_TO_POINTER(count));
    list->pdata[tensor->index] = g_string_free(key, FALSE);
}

GPtrArray *qnet_ranges_list_keys(const QnetGraph *graph)
{
    GPtrArray *const list = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);

    g_ptr_array_set_size(list, (int)graph->tensors->len);
    for (guint i = 0; i < graph->inputs->len; i++)
        add_key(list, counts, graph->inputs->pdata[i]);
    for (guint i = 0; i < graph->nodes->len; i++)
        add_key(list, counts, ((QnetNode *)graph->nodes->pdata[i])->output);
    return list;
}

static GArray *parse_ranges(const char *text)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(QnetRange));

    while (*text) {
        float numbers[3];

        if (qnet_keys_scan_numbers(&text, numbers, 3) != 3)
            return NULL;

        const QnetRange range = {numbers[0], numbers[1], numbers[2]};
        if (range.mean < range.min || range.mean > range.max)
            return NULL;
        g_array_append_val(ranges, range);
    }
    return g_steal_pointer(&ranges);
}

static gboolean attach(GKeyFile *keys, const char *key, const QnetSizedGraph *sized,
                       QnetTensor *tensor, GError **error)
{
    g_autofree char *text = g_key_file_get_value(keys, GROUP, key, NULL);
    g_autoptr(GArray) ranges = parse_ranges(text);
    const QnetShape *const shape = &qnet_sized_graph_value(sized, tensor)->shape;

    if (!ranges) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "'%s' in [ranges] must be 'least greatest mean;' for each channel", key);
        return FALSE;
    }
    if (shape->rank != 4 || shape->dims[1] != (int)ranges->len) {
        g_autofree char *actual = qnet_shape_to_string(shape);
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "'%s' in [ranges] has %u channels, but the tensor is %s; run 'qnet calibrate'",
                    key, ranges->len, actual);
        return FALSE;
    }
    g_clear_pointer(&tensor->ranges, g_array_unref);
    tensor->ranges = g_steal_pointer(&ranges);
    return TRUE;
}

gboolean qnet_ranges_attach(GKeyFile *keys, const QnetSizedGraph *sized,
                            const GPtrArray *unsimplified, GError **error)
{
    const QnetGraph *const graph = sized->graph;
    g_auto(GStrv) given = g_key_file_get_keys(keys, GROUP, NULL, NULL);
    g_autoptr(GPtrArray) current = qnet_ranges_list_keys(graph);
    g_autoptr(GHashTable) tensors = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < unsimplified->len; i++) {
        if (unsimplified->pdata[i])
            g_hash_table_insert(tensors, unsimplified->pdata[i], NULL);
    }
    for (guint i = 0; i < current->len; i++) {
        if (current->pdata[i])
            g_hash_table_insert(tensors, current->pdata[i], graph->tensors->pdata[i]);
    }

    for (char **key = given; key && *key; key++) {
        gpointer tensor;

        if (!g_hash_table_lookup_extended(tensors, *key, NULL, &tensor)) {
            g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                        "'%s' in [ranges] is not a tensor of this model; run 'qnet calibrate'",
                        *key);
            return FALSE;
        }
        if (tensor && !attach(keys, *key, sized, tensor, error))
            return FALSE;
    }
    return TRUE;
}

static void append_number(GString *text, float number, char separator)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    /* Adding zero turns -0 into 0. */
    g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.4g", number + 0.0));
    g_string_append_c(text, separator);
}

void qnet_ranges_write(GKeyFile *keys, const char *key, const GArray *ranges)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < ranges->len; i++) {
        const QnetRange *const range = &g_array_index(ranges, QnetRange, i);

        append_number(text, range->min, ' ');
        append_number(text, range->max, ' ');
        append_number(text, range->mean, ';');
    }
    g_key_file_set_value(keys, GROUP, key, text->str);
}
