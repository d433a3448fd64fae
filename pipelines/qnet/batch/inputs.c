#include "inputs.h"

#include "common/command.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <gst/gst.h>

/* A fixed list rather than what is installed, so that every machine sees the same inputs. */
static const char *const media_extensions[] = {
    "264", "265",  "3g2",  "3gp",  "asf",  "avi",   "avif", "bmp",  "dv",  "f4v", "flv",
    "gif", "h264", "h265", "heic", "heif", "hevc",  "ivf",  "jfif", "jp2", "jpe", "jpeg",
    "jpg", "m2t",  "m2ts", "m2v",  "m4v",  "mjpeg", "mjpg", "mkv",  "mov", "mp4", "mpeg",
    "mpg", "mts",  "mxf",  "ogv",  "pgm",  "png",   "pnm",  "ppm",  "qt",  "tif", "tiff",
    "ts",  "vob",  "webm", "webp", "wmv",  "y4m",   NULL,
};

static gboolean has_media_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(media_extensions, extension);
}

static gboolean is_uri(const char *source)
{
    return strstr(source, "://") && gst_uri_is_valid(source) &&
           !g_file_test(source, G_FILE_TEST_EXISTS);
}

/* The last part of the URI's path, or else its host: always one harmless file name. */
static char *name_of_uri(const char *uri)
{
    const char *start = strstr(uri, "://") + strlen("://");
    g_autofree char *location = g_strndup(start, strcspn(start, "?#"));
    g_autofree char *last = g_path_get_basename(location);
    const char *password_end = strrchr(last, '@');
    char *name = g_uri_unescape_string(password_end ? password_end + 1 : last, "/");
    if (name && name[0] && name[0] != '.' && name[0] != '/')
        return name;
    g_free(name);
    return g_strdup("stream");
}

static GError *check_file(const char *path, goffset *size)
{
    GStatBuf status;
    if (g_stat(path, &status) != 0 || g_access(path, R_OK) != 0)
        return g_error_new_literal(G_IO_ERROR, g_io_error_from_errno(errno), g_strerror(errno));
    /* Merely opening a pipe can block for ever. */
    if (!S_ISREG(status.st_mode))
        return g_error_new_literal(G_IO_ERROR, G_IO_ERROR_NOT_REGULAR_FILE, "not a regular file");
    *size = status.st_size;
    if (status.st_size == 0)
        return g_error_new_literal(G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "the file is empty");
    return NULL;
}

Input *input_new(const char *source)
{
    Input *input = g_new0(Input, 1);
    if (is_uri(source)) {
        input->source = command_hide_passwords(source);
        input->path = g_filename_from_uri(source, NULL, NULL);
    } else {
        input->source = g_strdup(source);
        /* Not canonicalised: ".." after a symbolic link is for the kernel to resolve. */
        g_autofree char *here = g_get_current_dir();
        input->path = g_build_filename(g_path_is_absolute(source) ? "/" : here, source, NULL);
    }
    if (input->path) {
        input->uri = g_filename_to_uri(input->path, NULL, NULL);
        input->name = g_path_get_basename(input->path);
        input->error = check_file(input->path, &input->size);
    } else {
        input->uri = g_strdup(source);
        input->name = name_of_uri(input->source);
    }
    return input;
}

void input_free(Input *input)
{
    g_free(input->source);
    g_free(input->uri);
    g_free(input->path);
    g_free(input->name);
    g_clear_error(&input->error);
    g_free(input);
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
