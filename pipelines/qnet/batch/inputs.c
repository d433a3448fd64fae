#include "inputs.h"

#include "common/command.h"

#include <glib/gstdio.h>

/* A fixed list rather than what is installed, so that every machine sees the same inputs. */
static const char *const media_extensions[] = {
    "264", "265",  "3g2",  "3gp",  "asf",  "apng", "avi",  "avif", "bmp",   "dv",   "f4v",
    "flv", "gif",  "h264", "h265", "heic", "heif", "hevc", "hif",  "ivf",   "jfif", "jp2",
    "jpe", "jpeg", "jpg",  "jxl",  "m2t",  "m2ts", "m2v",  "m4v",  "mjpeg", "mjpg", "mkv",
    "mov", "mp4",  "mpeg", "mpg",  "mts",  "mxf",  "ogv",  "pgm",  "png",   "pnm",  "ppm",
    "qt",  "tif",  "tiff", "ts",   "vob",  "webm", "webp", "wmv",  "y4m",   NULL,
};

static gboolean has_media_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(media_extensions, extension);
}

char *inputs_identify(const char *path)
{
    GStatBuf status;
    if (g_stat(path, &status) != 0)
        return g_strdup("");
    return g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64)status.st_dev,
                           (guint64)status.st_ino);
}

typedef struct {
    GPtrArray *inputs;
    GHashTable *seen; /* the real paths of folders and files, and URIs */
    guint n_found, n_passed_over;
} Walk;

static gboolean is_new(Walk *walk, const char *path)
{
    char *real = realpath(path, NULL);
    return g_hash_table_add(walk->seen, real ? real : g_strdup(path));
}

static void add(Walk *walk, Input *input)
{
    walk->n_found++;
    if (is_new(walk, input->path ? input->path : input->uri))
        g_ptr_array_add(walk->inputs, input);
    else
        input_free(input);
}

static void add_failure(Walk *walk, const char *source, GError *error)
{
    Input *input = input_new(source);
    g_clear_error(&input->error);
    input->error = error;
    walk->n_found++;
    g_ptr_array_add(walk->inputs, input);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_folder(Walk *walk, const char *root, const char *below)
{
    g_autofree char *folder = g_build_filename(root, below, NULL);
    GError *error = NULL;
    g_autoptr(GDir) dir = g_dir_open(folder, 0, &error);
    if (!dir) {
        add_failure(walk, folder, error);
        return;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(dir));)
        if (name[0] != '.')
            g_ptr_array_add(names, g_build_filename(below, name, NULL));
    g_ptr_array_sort(names, compare_names);

    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(root, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
            if (is_new(walk, path))
                add_folder(walk, root, name);
        } else if (has_media_extension(name)) {
            Input *input = input_new(path);
            g_free(input->name);
            input->name = g_strdup(name);
            add(walk, input);
        } else {
            walk->n_passed_over++;
        }
    }
}

static void add_operand(Walk *walk, const char *operand)
{
    if (!g_file_test(operand, G_FILE_TEST_IS_DIR)) {
        add(walk, input_new(operand));
        return;
    }
    const gboolean first_visit = is_new(walk, operand);
    walk->n_found = walk->n_passed_over = 0;
    add_folder(walk, operand, "");
    if (walk->n_found == 0 && first_visit)
        add_failure(walk, operand,
                    g_error_new_literal(G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
                                        "the folder holds no pictures or clips"));
    else if (walk->n_passed_over > 0)
        command_say("%s: passing over %u file(s) not named like pictures or clips", operand,
                    walk->n_passed_over);
}

GPtrArray *inputs_expand(char *const *operands, const char *skip)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = {g_ptr_array_new_with_free_func((GDestroyNotify)input_free), seen};
    if (skip)
        is_new(&walk, skip);
    for (; *operands; operands++)
        add_operand(&walk, *operands);
    return walk.inputs;
}
