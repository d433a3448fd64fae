/* Reading files that nobody vouches for. */
#pragma once

#include <glib.h>

/* A file's contents, with its name for messages. Neither is owned. */
typedef struct {
    const char *name;
    GBytes *bytes;
    gboolean on_disk; /* the name is its path */
} QnetSource;

/* Reads a regular file of 1 to `max_size` bytes. A Git LFS pointer or a web page is refused as
 * such. Errors start with the path. */
GBytes *qnet_file_read(const char *path, gsize max_size, GError **error);

/* The checks of qnet_file_read() for contents that are already in memory. */
gboolean qnet_file_check(const QnetSource *source, gsize max_size, GError **error);

/* The contents as valid UTF-8 with no byte-order mark, "\n" for every line end and no blanks at the
 * end of a line. Lines keep their numbers. Errors start with the name. */
char *qnet_file_to_text(const QnetSource *source, GError **error);

/* Past any byte-order mark and white space. */
const char *qnet_text_skip_blanks(const char *text);

/* The path of the file that `path` calls `name`. Refuses a name that leads to another folder. */
char *qnet_file_beside(const char *path, const char *name, GError **error);

/* `path` with the extension of its file name, if any, replaced by `extension`, such as ".bin". */
char *qnet_file_with_extension(const char *path, const char *extension);

/* The files that a model keeps its tensors in. */
typedef struct {
    const char *model_path;
    GHashTable *paths; /* the set of those that have been read */
    gsize n_bytes;     /* read from them all */
} QnetExternalFiles;

/* `size` bytes, at least one, of the file that the model calls `name`. That must be in the model's
 * folder or below it, also once symbolic links are followed. Free with g_free(). */
guint8 *qnet_external_files_read(QnetExternalFiles *files, const char *name, guint64 offset,
                                 gsize size, GError **error);
