#include "model/weights.h"

#include <string.h>

#include "formats/files.h"
#include "graph/bounds.h"

/* Also what ends a loop of symbolic links. */
#define MAX_DEPTH 8

/* NULL unless the file is text. */
static char *compute_tidy_checksum(const QnetSource *source)
{
    gsize size;
    const char *const data = g_bytes_get_data(source->bytes, &size);

    if (size > QNET_MAX_TEXT_BYTES || !g_utf8_validate_len(data, size, NULL))
        return NULL;

    g_autofree char *text = qnet_file_to_text(source, NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        g_checksum_update(checksum, (const guchar *)line, -1);
        g_checksum_update(checksum, (const guchar *)"\n", 1);
    }
    return g_strdup(g_checksum_get_string(checksum));
}

GStrv qnet_weights_checksums(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = qnet_file_read(path, QNET_MAX_FILE_BYTES, error);
    if (!bytes)
        return NULL;

    g_autofree char *exact = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_autofree char *tidy = compute_tidy_checksum(&(QnetSource){path, bytes});
    return g_strdupv((char *[]){exact, g_strcmp0(exact, tidy) != 0 ? tidy : NULL, NULL});
}

char *qnet_weights_side_path(const QnetCard *card, const char *path)
{
    if (!card->side_file.name)
        return NULL;

    g_autofree char *name = g_path_get_basename(path);
    if (g_str_equal(name, card->weights.name))
        return qnet_file_beside(path, card->side_file.name, NULL);

    /* A pair that has been renamed. */
    const char *const extension = strrchr(card->side_file.name, '.');
    return qnet_file_with_extension(path, extension ? extension : "");
}

static gboolean verify_file(const QnetCardFile *file, const char *path, GError **error)
{
    if (!file->checksums)
        return TRUE;

    g_auto(GStrv) checksums = qnet_weights_checksums(path, error);
    if (!checksums)
        return FALSE;
    for (char **checksum = checksums; *checksum; checksum++)
        if (g_strv_contains((const char *const *)file->checksums, *checksum))
            return TRUE;
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                "%s is damaged or is another model: its SHA-256 is %s, not %s", path, checksums[0],
                file->checksums[0]);
    return FALSE;
}

gboolean qnet_weights_verify(const QnetCard *card, const char *path, GError **error)
{
    g_autofree char *side_path = qnet_weights_side_path(card, path);

    return verify_file(&card->weights, path, error) &&
           (!side_path || verify_file(&card->side_file, side_path, error));
}

/* Keeps the first reason for passing over a file in `refusal`. */
static char *look_in(const QnetCard *card, const char *folder, GError **refusal)
{
    g_autofree char *path = g_build_filename(folder, card->weights.name, NULL);

    if (g_file_test(path, G_FILE_TEST_EXISTS) &&
        qnet_weights_verify(card, path, *refusal ? NULL : refusal))
        return g_steal_pointer(&path);
    return NULL;
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_subfolders(const char *folder, GPtrArray *list)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (name[0] != '.' && g_file_test(path, G_FILE_TEST_IS_DIR))
            g_ptr_array_add(list, g_steal_pointer(&path));
    }
}

/* Nearest first, then by name, so that the answer does not depend on the file system. */
static char *look_under(const QnetCard *card, const char *root, GError **refusal)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(folders, g_strdup(root));
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        g_autoptr(GPtrArray) parents = g_steal_pointer(&folders);

        g_ptr_array_sort(parents, compare_paths);
        folders = g_ptr_array_new_with_free_func(g_free);
        for (guint i = 0; i < parents->len; i++) {
            char *const path = look_in(card, parents->pdata[i], refusal);

            if (path)
                return path;
            add_subfolders(parents->pdata[i], folders);
        }
    }
    return NULL;
}

char *qnet_weights_find(const QnetCard *card, const char *folder, GError **error)
{
    const char *const root = g_getenv("QNET_MODEL_DIR");
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "qnet", "models", NULL);
    g_autoptr(GError) refusal = NULL;
    char *path = folder ? look_in(card, folder, &refusal) : NULL;

    if (!path && root && *root)
        path = look_under(card, root, &refusal);
    if (!path)
        path = look_in(card, cache, &refusal);
    if (path)
        return path;

    if (refusal) {
        g_propagate_prefixed_error(error, g_steal_pointer(&refusal), "%s: ", card->origin);
        return NULL;
    }
    g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND,
                "%s: the weights are missing; put %s%s%s %sin %s or under QNET_MODEL_DIR",
                card->origin, card->weights.name, card->side_file.name ? " and " : "",
                card->side_file.name ? card->side_file.name : "", folder ? "beside the card, " : "",
                cache);
    return NULL;
}
