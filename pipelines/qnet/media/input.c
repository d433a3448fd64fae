#include "input.h"

#include "common/command.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdio.h>

static gboolean is_uri(const char *source)
{
    return g_regex_match_simple("^[a-zA-Z][-+.a-zA-Z0-9]+://", source, G_REGEX_RAW, 0) &&
           !g_file_test(source, G_FILE_TEST_EXISTS);
}

/* The last part of the URI's path, or else its host: always one harmless file name. */
static char *name_of_uri(const char *uri)
{
    g_autofree char *last = g_path_get_basename(strstr(uri, "://") + strlen("://"));
    char *name = g_uri_unescape_string(last, "/");
    if (name && name[0] && name[0] != '.' && name[0] != '/')
        return name;
    g_free(name);
    return g_strdup("stream");
}

static gboolean is_standard_input(const char *source)
{
    return g_str_equal(source, "-") || g_str_equal(source, "/dev/stdin");
}

/* The URI for a name that a shell gives to a pipe, or NULL. */
static char *find_pipe(const char *source)
{
    if (g_file_test(source, G_FILE_TEST_IS_REGULAR))
        return NULL;
    if (is_standard_input(source))
        return g_strdup("fd://0");
    if (g_str_has_prefix(source, "/dev/fd/"))
        return g_strconcat("fd://", source + strlen("/dev/fd/"), NULL);
    return NULL;
}

static GError *check_file(const char *path, goffset *size)
{
    GStatBuf status;
    if (g_stat(path, &status) != 0 || g_access(path, R_OK) != 0)
        return g_error_new_literal(G_IO_ERROR, g_io_error_from_errno(errno), g_strerror(errno));
    /* Merely opening a named pipe can block for ever. */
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
        input->source = command_strip_uri(source);
        input->path = g_filename_from_uri(input->source, NULL, NULL);
        input->uri = input->path ? NULL : g_strdup(source);
    } else {
        input->source = g_strdup(source);
        input->uri = find_pipe(source);
        /* Not canonicalised: ".." after a symbolic link is for the kernel to resolve. */
        g_autofree char *here = g_get_current_dir();
        if (!input->uri)
            input->path = g_build_filename(g_path_is_absolute(source) ? "/" : here, source, NULL);
    }
    if (input->path) {
        input->name = g_path_get_basename(input->path);
        input->error = check_file(input->path, &input->size);
    } else {
        g_autofree char *shown = command_strip_uri(input->uri);
        input->name = is_standard_input(source) ? g_strdup("stdin") : name_of_uri(shown);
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

gboolean input_is_stream(const Input *input)
{
    return input->uri &&
           !g_regex_match_simple("^(https?|s?ftp):", input->uri, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

char *file_digest(const char *path, GError **error)
{
    /* GChecksum lacks the processor's SHA instructions, and takes ten seconds for a gigabyte. */
    struct sha256_ctx sum;
    sha256_init(&sum);
    FILE *file = fopen(path, "re");
    guchar block[1 << 16];
    for (gsize size; file && !feof(file) && !ferror(file); sha256_update(&sum, size, block))
        size = fread(block, 1, sizeof block, file);

    const gboolean is_whole = file && !ferror(file);
    if (!is_whole)
        g_set_error(error, G_IO_ERROR, g_io_error_from_errno(errno), "cannot read %s: %s", path,
                    g_strerror(errno));
    g_clear_pointer(&file, fclose);

    guint8 digest[SHA256_DIGEST_SIZE];
    char text[BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE)];
    sha256_digest(&sum, sizeof digest, digest);
    base16_encode_update(text, sizeof digest, digest);
    return is_whole ? g_strndup(text, sizeof text) : NULL;
}
