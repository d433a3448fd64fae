#include "formats/files.h"

#include "graph/errors.h"

#include <errno.h>
#include <fcntl.h>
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

static GBytes *fail_from_errno(const char *path, GError **error)
{
    const char *const cause = g_strerror(errno);

    g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND, "%s: %s", path, cause);
    return NULL;
}

/* A copy, not a mapping: a mapped file that is cut short meanwhile would raise SIGBUS. */
static GBytes *read_descriptor(int fd, const char *path, gsize max_size, GError **error)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return fail_from_errno(path, error);
    if (!S_ISREG(status.st_mode)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "%s: this is %s, not a regular file",
                    path, S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
        return NULL;
    }
    if (!check_size(path, status.st_size, max_size, error))
        return NULL;

    g_autofree char *data = g_try_malloc(status.st_size);
    if (!data) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY, "%s: no memory to read it", path);
        return NULL;
    }

    gssize size = 0;
    while (size < status.st_size) {
        const gssize count = read(fd, data + size, status.st_size - size);

        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return fail_from_errno(path, error);
        size += MAX(count, 0);
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

GBytes *qnet_file_read(const char *path, gsize max_size, GError **error)
{
    /* Without O_NONBLOCK, opening a pipe waits for a writer. */
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return fail_from_errno(path, error);

    g_autoptr(GBytes) bytes = read_descriptor(fd, path, max_size, error);
    close(fd);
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
