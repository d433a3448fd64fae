/* The files, folders and URIs on a command line, as a list of inputs. */
#pragma once

#include <gio/gio.h>

typedef struct {
    char *source; /* the path or URI as the user would write it, less a password; any bytes */
    char *uri;
    char *path;    /* absolute; NULL unless the input is a local file */
    char *name;    /* the path below the folder that was named, or else the file's own name */
    goffset size;  /* in bytes; 0 if unknown */
    GError *error; /* why it cannot be read, if that is already known */
} Input;

/* A file or URI. */
Input *input_new(const char *source);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The Inputs that `operands` name, each once. A folder stands for the pictures and clips in it and
 * below it, in an order that is the same on every machine; the subfolder `skip`, if not NULL, is
 * left out. What is missing or unreadable is listed too, with its error. */
GPtrArray *inputs_expand(char *const *operands, const char *skip);

/* The same by whatever path or link the file is reached. Empty if there is no such file. */
char *inputs_identify(const char *path);
