#include "names.h"

/* Moves one more folder of the path into the name. FALSE if there is none left. */
static gboolean lengthen(Input *input)
{
    if (!input->path)
        return FALSE;
    g_autofree char *path = g_canonicalize_filename(input->path, NULL);
    const gssize slash = (gssize)strlen(path) - (gssize)strlen(input->name) - 1;
    if (slash <= 0 || !g_str_has_suffix(path, input->name))
        return FALSE;
    g_free(input->name);
    input->name = g_strdup(g_strrstr_len(path, slash, "/") + 1);
    return TRUE;
}

static gboolean separate_once(GPtrArray *inputs)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < inputs->len; i++) {
        const Input *input = inputs->pdata[i];
        if (!g_hash_table_add(seen, input->name))
            g_hash_table_add(shared, g_strdup(input->name));
    }
    for (guint i = 0; i < inputs->len; i++) {
        Input *input = inputs->pdata[i];
        if (g_hash_table_contains(shared, input->name) && !lengthen(input)) {
            g_autofree char *name = input->name;
            input->name = g_strdup_printf("%u/%s", i + 1, name);
        }
    }
    return g_hash_table_size(shared) > 0;
}

void names_make_distinct(GPtrArray *inputs)
{
    while (separate_once(inputs))
        continue;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Input *const *)a)->name, (*(Input *const *)b)->name);
}

GPtrArray *names_pick_shard(GPtrArray *inputs, guint index, guint n_shards)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, inputs, NULL, NULL);
    g_ptr_array_sort(sorted, compare_names);
    g_autoptr(GHashTable) picked = g_hash_table_new(NULL, NULL);
    for (guint64 i = index; i < sorted->len; i += n_shards)
        g_hash_table_add(picked, sorted->pdata[i]);

    GPtrArray *shard = g_ptr_array_new();
    for (guint i = 0; i < inputs->len; i++)
        if (g_hash_table_contains(picked, inputs->pdata[i]))
            g_ptr_array_add(shard, inputs->pdata[i]);
    return shard;
}
