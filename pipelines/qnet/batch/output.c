#include "output.h"

#include "common/command.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

static GMutex lock;
static GList *unpublished;

char *output_name_hidden(const char *final_path, const char *extension)
{
    g_autofree char *folder = g_path_get_dirname(final_path);
    g_autofree char *name = g_path_get_basename(final_path);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s/.qnet-%.16s.%s", folder, hash, extension);
}

/* Whatever else someone has put in the folder stays. */
static void remove_numbered_pictures(const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_regex_match_simple("^[0-9]+\\.png$", name, G_REGEX_RAW, 0))
            g_unlink(path);
    }
}

static void remove_output(gpointer data, gpointer unused)
{
    const Output *output = data;
    if (output->kind == OUTPUT_FOLDER)
        remove_numbered_pictures(output->path);
    g_remove(output->path);
}

static int open_output(const Output *output)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    if (g_mkdir_with_parents(output->kind == OUTPUT_FOLDER ? output->path : folder, 0777) != 0)
        return -1;
    const int flags = output->kind == OUTPUT_FOLDER ? O_RDONLY | O_DIRECTORY : O_RDWR | O_CREAT;
    return g_open(output->path, flags | O_NOFOLLOW | O_CLOEXEC, 0666);
}

static gboolean take_lock(const Output *output)
{
    /* Some network file systems have no locks at all, which is no reason to fail. */
    if (flock(output->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FALSE;
    /* The lock's last holder may have published this very file meanwhile. */
    struct stat opened, named;
    return fstat(output->fd, &opened) == 0 && stat(output->path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static gboolean claim(Output *output, GError **error)
{
    output->fd = open_output(output);
    if (output->fd < 0)
        return command_set_write_error(error, output->final_path);
    if (!take_lock(output)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_BUSY, "another run is writing %s",
                    output->final_path);
        return FALSE;
    }
    if (output->kind == OUTPUT_FOLDER)
        remove_numbered_pictures(output->path);
    else if (ftruncate(output->fd, 0) != 0)
        return command_set_write_error(error, output->final_path);
    return TRUE;
}

Output *output_new(const char *final_path, OutputKind kind, GError **error)
{
    g_autoptr(Output) output = g_new(Output, 1);
    *output = (Output){kind, output_name_hidden(final_path, "part"), g_strdup(final_path)};

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!claim(output, error))
        return NULL;
    unpublished = g_list_prepend(unpublished, output);
    return g_steal_pointer(&output);
}

gboolean output_flush(const Output *output, GError **error)
{
    return fsync(output->fd) == 0 || errno == EINVAL ||
           command_set_write_error(error, output->final_path);
}

gboolean output_publish(Output *output, gboolean replace, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GStatBuf existing;
    if (!replace && g_lstat(output->final_path, &existing) == 0) {
        errno = EEXIST;
        return command_set_write_error(error, output->final_path);
    }
    if (output->kind == OUTPUT_FOLDER && !g_file_test(output->final_path, G_FILE_TEST_IS_SYMLINK))
        remove_numbered_pictures(output->final_path);
    if (g_rename(output->path, output->final_path) != 0)
        return command_set_write_error(error, output->final_path);
    unpublished = g_list_remove(unpublished, output);
    return TRUE;
}

void output_free(Output *output)
{
    g_mutex_lock(&lock);
    if (g_list_find(unpublished, output))
        remove_output(output, NULL);
    unpublished = g_list_remove(unpublished, output);
    g_mutex_unlock(&lock);

    if (output->fd >= 0)
        close(output->fd);
    g_free(output->path);
    g_free(output->final_path);
    g_free(output);
}

void output_abandon_all(void)
{
    g_mutex_lock(&lock);
    g_list_foreach(unpublished, remove_output, NULL);
}
