#include "draft.h"

#include "common/command.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

static GMutex lock;
static GList *unpublished;

/* The same for every run, and short however long the final name is. */
static char *hidden_path(const char *final_path)
{
    g_autofree char *folder = g_path_get_dirname(final_path);
    g_autofree char *name = g_path_get_basename(final_path);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s/.qnet-%.16s.part", folder, hash);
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

static void remove_draft(gpointer data, gpointer unused)
{
    const Draft *draft = data;
    if (draft->kind == DRAFT_FOLDER)
        remove_numbered_pictures(draft->path);
    g_remove(draft->path);
}

static int open_draft(const Draft *draft)
{
    g_autofree char *folder = g_path_get_dirname(draft->path);
    if (g_mkdir_with_parents(draft->kind == DRAFT_FOLDER ? draft->path : folder, 0777) != 0)
        return -1;
    const int flags = draft->kind == DRAFT_FOLDER ? O_RDONLY | O_DIRECTORY : O_RDWR | O_CREAT;
    return g_open(draft->path, flags | O_NOFOLLOW | O_CLOEXEC, 0666);
}

static gboolean take_lock(const Draft *draft)
{
    /* Some network file systems have no locks at all, which is no reason to fail. */
    if (flock(draft->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FALSE;
    /* The lock's last holder may have published this very file meanwhile. */
    struct stat opened, named;
    return fstat(draft->fd, &opened) == 0 && stat(draft->path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

static gboolean claim(Draft *draft, GError **error)
{
    draft->fd = open_draft(draft);
    if (draft->fd < 0)
        return command_set_write_error(error, draft->final_path);
    if (!take_lock(draft)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_BUSY, "another run is writing %s",
                    draft->final_path);
        return FALSE;
    }
    if (draft->kind == DRAFT_FOLDER)
        remove_numbered_pictures(draft->path);
    else if (ftruncate(draft->fd, 0) != 0)
        return command_set_write_error(error, draft->final_path);
    return TRUE;
}

Draft *draft_new(const char *final_path, DraftKind kind, GError **error)
{
    g_autoptr(Draft) draft = g_new(Draft, 1);
    *draft = (Draft){kind, hidden_path(final_path), g_strdup(final_path)};

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!claim(draft, error))
        return NULL;
    unpublished = g_list_prepend(unpublished, draft);
    return g_steal_pointer(&draft);
}

gboolean draft_publish(Draft *draft, gboolean replace, GError **error)
{
    if (fsync(draft->fd) != 0 && errno != EINVAL)
        return command_set_write_error(error, draft->final_path);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GStatBuf existing;
    if (!replace && g_lstat(draft->final_path, &existing) == 0) {
        errno = EEXIST;
        return command_set_write_error(error, draft->final_path);
    }
    if (draft->kind == DRAFT_FOLDER && !g_file_test(draft->final_path, G_FILE_TEST_IS_SYMLINK))
        remove_numbered_pictures(draft->final_path);
    if (g_rename(draft->path, draft->final_path) != 0)
        return command_set_write_error(error, draft->final_path);
    unpublished = g_list_remove(unpublished, draft);
    return TRUE;
}

void draft_free(Draft *draft)
{
    g_mutex_lock(&lock);
    if (g_list_find(unpublished, draft))
        remove_draft(draft, NULL);
    unpublished = g_list_remove(unpublished, draft);
    g_mutex_unlock(&lock);

    if (draft->fd >= 0)
        close(draft->fd);
    g_free(draft->path);
    g_free(draft->final_path);
    g_free(draft);
}

void draft_abandon_all(void)
{
    g_mutex_lock(&lock);
    g_list_foreach(unpublished, remove_draft, NULL);
}
