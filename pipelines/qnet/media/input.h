/* A file, pipe or address to read from. */
#pragma once

#include <gio/gio.h>

/* Of `source`, `path` and `name`, none holds a URI's user, password, query or fragment. */
typedef struct {
    char *source;  /* as the user would write it; any bytes */
    char *path;    /* absolute; NULL unless the input is a local file */
    char *uri;     /* whole, secrets too; NULL for a local file */
    char *name;    /* the path below the folder that was named, or else the file's own name */
    goffset size;  /* in bytes; 0 if unknown */
    GError *error; /* why it cannot be read, if that is already known */
} Input;

Input *input_new(const char *source);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* A pipe or a live source, which gives other bytes each time. */
gboolean input_is_stream(const Input *input);

/* The SHA-256 of a file's bytes, in hexadecimal. */
char *file_digest(const char *path, GError **error);
