#include "destination.h"

struct Destination {
    char *folder;
    Existing existing;
    GHashTable *names;      /* of the inputs; borrowed */
    GHashTable *identities; /* of the inputs and of the folders that they are in */
};

Destination *destination_new(const char *folder, Existing existing, GPtrArray *inputs)
{
    Destination *destination = g_new(Destination, 1);
    *destination = (Destination){
        g_strdup(folder),
        existing,
        g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (guint i = 0; i < inputs->len; i++) {
        const Input *input = inputs->pdata[i];
        g_hash_table_add(destination->names, input->name);
        if (input->path) {
            g_autofree char *parent = g_path_get_dirname(input->path);
            g_hash_table_add(destination->identities, inputs_identify(input->path));
            g_hash_table_add(destination->identities, inputs_identify(parent));
        }
    }
    g_hash_table_remove(destination->identities, "");
    return destination;
}

void destination_free(Destination *destination)
{
    g_free(destination->folder);
    g_hash_table_unref(destination->names);
    g_hash_table_unref(destination->identities);
    g_free(destination);
}

static char *make_path(const Destination *destination, const Input *input, const char *suffix)
{
    g_autoptr(GString) name = g_string_new(input->name);
    /* The copy of a.rm must leave the name a.rm.mp4 to an input that has it. */
    do
        g_string_append(name, suffix);
    while (suffix[0] && g_hash_table_contains(destination->names, name->str));
    return g_build_filename(destination->folder, name->str, NULL);
}

static gboolean is_input(const Destination *destination, const char *path)
{
    g_autofree char *identity = inputs_identify(path);
    return g_hash_table_contains(destination->identities, identity);
}

char *destination_find_kept(const Destination *destination, const Input *input, const char *suffix)
{
    g_autofree char *path = make_path(destination, input, suffix);
    return destination->existing == EXISTING_IS_KEPT && !input_is_stream(input) &&
                   g_file_test(path, G_FILE_TEST_EXISTS) && !is_input(destination, path)
               ? g_steal_pointer(&path)
               : NULL;
}

Output *destination_start(const Destination *destination, const Input *input, const char *suffix,
                          OutputKind kind, GError **error)
{
    g_autofree char *path = make_path(destination, input, suffix);
    if (is_input(destination, path)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS,
                    "%s is an input and is never overwritten; choose another folder", path);
        return NULL;
    }
    if (destination->existing != EXISTING_IS_REPLACED && g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS, "%s exists; --force replaces it%s", path,
                    input_is_stream(input) ? ", and a pipe or live source is never resumed"
                                           : " and --resume skips it");
        return NULL;
    }
    return output_new(path, kind, error);
}

gboolean destination_publish(const Destination *destination, Output *output, GError **error)
{
    return output_publish(output, destination->existing == EXISTING_IS_REPLACED, error);
}
