#include "formats/files.h"

#include "graph/bounds.h"
#include "graph/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *skip_byte_order_mark(const char *text)
{
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

const char *qnet_text_skip_blanks(const char *text)
{
    const char *const start = skip_byte_order_mark(text);

    return start + strspn(start, " \t\r\n");
}

static gboolean check_size(const char *name, guint64 size, gsize max_size, GError **error)
{
    if (size == 0)
        return qnet_invalid(error, "%s: the file is empty", name);
    if (size > max_size)
        return qnet_over_limit(error,
                               "%s: the file has %" G_GUINT64_FORMAT " bytes, and the limit is %zu",
                               name, size, max_size);
    return TRUE;
}

gboolean qnet_file_check(const QnetSource *source, gsize max_size, GError **error)
{
    gsize size;
    const char *const data = g_bytes_get_data(source->bytes, &size);

    if (!check_size(source->name, size, max_size, error))
        return FALSE;

    g_autofree char *head = g_ascii_strdown(data, MIN(size, 256));
    const char *const start = qnet_text_skip_blanks(head);

    if (g_str_has_prefix(start, "version https://git-lfs."))
        return qnet_invalid(
            error,
            "%s: this is a Git LFS pointer, not the file itself; run 'git lfs pull' or "
            "download the raw file",
            source->name);
    if (g_str_has_prefix(start, "<!doctype html") || g_str_has_prefix(start, "<html"))
        return qnet_invalid(
            error,
            "%s: this is a saved web page (HTML), not the file itself; download the raw "
            "file",
            source->name);
    return TRUE;
}

static gpointer fail_from_errno(const char *path, GError **error)
{
    const char *const cause = g_strerror(errno);

    g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND, "%s: %s", path, cause);
    return NULL;
}

/* Returns a descriptor, or -1. */
static int open_regular(const char *path, guint64 *size, GError **error)
{
    /* Without O_NONBLOCK, opening a pipe waits for a writer. */
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0) {
        fail_from_errno(path, error);
    } else if (!S_ISREG(status.st_mode)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: this is %s, not a regular file",
                    path, S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    } else {
        *size = status.st_size;
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

/* A copy, not a mapping: a mapped file that is cut short meanwhile would raise SIGBUS. */
static guint8 *read_part(int fd, const char *path, guint64 offset, gsize size, GError **error)
{
    g_autofree guint8 *data = g_try_malloc(size);

    if (!data) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY, "%s: no memory to read it", path);
        return NULL;
    }
    for (gsize done = 0; done < size;) {
        const gssize count = pread(fd, data + done, size - done, (off_t)(offset + done));

        if (count == 0) {
            g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                        "%s: the file shrank while it was read", path);
            return NULL;
        }
        if (count < 0 && errno != EINTR)
            return fail_from_errno(path, error);
        done += MAX(count, 0);
    }
    return g_steal_pointer(&data);
}

GBytes *qnet_file_read(const char *path, gsize max_size, GError **error)
{
    guint64 size;
    const int fd = open_regular(path, &size, error);

    if (fd < 0)
        return NULL;

    guint8 *const data =
        check_size(path, size, max_size, error) ? read_part(fd, path, 0, size, error) : NULL;
    close(fd);

    g_autoptr(GBytes) bytes = data ? g_bytes_new_take(data, size) : NULL;
    if (!bytes || !qnet_file_check(&(QnetSource){path, bytes}, max_size, error))
        return NULL;
    return g_steal_pointer(&bytes);
}

char *qnet_file_to_text(const QnetSource *source, GError **error)
{
    gsize size;
    const char *const data = g_bytes_get_data(source->bytes, &size);

    if (size == 0)
        return g_strdup("");
    if (memchr(data, 0, size)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: this is not UTF-8 text",
                    source->name);
        return NULL;
    }

    char *const text = g_utf8_make_valid(data, (gssize)size);
    const char *from = skip_byte_order_mark(text);
    char *to = text;

    while (*from) {
        const gsize length = strcspn(from, "\r\n");
        gsize kept = length;

        while (kept > 0 && g_ascii_isspace(from[kept - 1]))
            kept--;
        memmove(to, from, kept);
        to += kept;
        from += length;
        if (*from) {
            from += from[0] == '\r' && from[1] == '\n' ? 2 : 1;
            *to++ = '\n';
        }
    }
    *to = '\0';
    return text;
}

static int folder_length(const char *path)
{
    const char *const slash = strrchr(path, '/');

    return slash ? (int)(slash + 1 - path) : 0;
}

char *qnet_file_beside(const char *path, const char *name, GError **error)
{
    const char *const bare = g_str_has_prefix(name, "./") ? name + 2 : name;

    if (!*bare || strpbrk(bare, "/\\") || g_str_equal(bare, "..")) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "%s: '%s' must be the bare name of a file in the model's folder", path, name);
        return NULL;
    }
    return g_strdup_printf("%.*s%s", folder_length(path), path, bare);
}

char *qnet_file_with_extension(const char *path, const char *extension)
{
    const char *const dot = strrchr(path + folder_length(path), '.');

    return g_strdup_printf("%.*s%s", (int)(dot ? (gsize)(dot - path) : strlen(path)), path,
                           extension);
}

/* Both paths are real ones. */
static gboolean is_below(const char *path, const char *folder)
{
    g_autofree char *prefix = g_build_filename(folder, "/", NULL);

    return g_str_has_prefix(path, prefix);
}

/* A model hub's cache has links to a model and to its data, which really lie side by side. */
static gboolean is_with_model(const char *real_path, const char *model_path)
{
    g_autofree char *folder = g_path_get_dirname(model_path);
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *real_model = realpath(model_path, NULL);
    g_autofree char *home = real_model ? g_path_get_dirname(real_model) : NULL;

    return (real_folder && is_below(real_path, real_folder)) || (home && is_below(real_path, home));
}

static char *find_external(const char *model_path, const char *name, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);

    if (*name && *name != '/' && !g_strv_contains((const char *const *)parts, "..")) {
        g_autofree char *path =
            g_strdup_printf("%.*s%s", folder_length(model_path), model_path, name);
        g_autofree char *real_path = realpath(path, NULL);

        if (!real_path)
            return fail_from_errno(path, error);
        if (is_with_model(real_path, model_path))
            return g_steal_pointer(&path);
    }
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                "its data must be inside the model's folder, and '%.200s' is not", name);
    return NULL;
}

/* What a failed download leaves is short, and its contents tell the cause. */
static void blame_short_file(const char *path, guint64 size, guint64 needed, GError **error)
{
    if (size <= QNET_MAX_TEXT_BYTES) {
        g_autoptr(GBytes) whole = qnet_file_read(path, QNET_MAX_TEXT_BYTES, error);

        if (!whole)
            return;
    }
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                "%s is truncated or is another model's: it has %" G_GUINT64_FORMAT
                " bytes, and needs %" G_GUINT64_FORMAT,
                path, size, needed);
}

guint8 *qnet_external_files_read(QnetExternalFiles *files, const char *name, guint64 offset,
                                 gsize size, GError **error)
{
    if (size > QNET_MAX_FILE_BYTES - files->n_bytes) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT, "the external data has more than %d bytes",
                    QNET_MAX_FILE_BYTES);
        return NULL;
    }

    g_autofree char *path = find_external(files->model_path, name, error);
    guint64 file_size;
    const int fd = path ? open_regular(path, &file_size, error) : -1;
    guint8 *data = NULL;

    if (fd < 0)
        return NULL;
    if (offset > file_size || size > file_size - offset)
        blame_short_file(path, file_size, offset + size, error);
    else
        data = read_part(fd, path, offset, size, error);
    close(fd);
    files->n_bytes += size;
    g_hash_table_add(files->paths, g_steal_pointer(&path));
    return data;
}
