#include "model/shared.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    gint64 device, inode, size;
    struct timespec modified, changed;
} FileState;

typedef struct {
    char *path;
    FileState state;
} Stamp;

/* One lock guards the list and every count, so that a dying model is never handed out. */
G_LOCK_DEFINE_STATIC(living);
static GSList *living; /* newest first */

static FileState read_state(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return (FileState){0};
    return (FileState){status.st_dev, status.st_ino, status.st_size, status.st_mtim,
                       status.st_ctim};
}

static gboolean same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static gboolean is_current(const GPtrArray *stamps)
{
    for (guint i = 0; i < stamps->len; i++) {
        const Stamp *const stamp = stamps->pdata[i];
        const FileState then = stamp->state, now = read_state(stamp->path);

        if (now.device != then.device || now.inode != then.inode || now.size != then.size ||
            !same_time(now.modified, then.modified) || !same_time(now.changed, then.changed))
            return FALSE;
    }
    return TRUE;
}

static void stamp_free(gpointer data)
{
    Stamp *const stamp = data;

    g_free(stamp->path);
    g_free(stamp);
}

GPtrArray *qnet_stamps_new(void)
{
    return g_ptr_array_new_with_free_func(stamp_free);
}

void qnet_stamps_add(GPtrArray *stamps, const char *path)
{
    Stamp *const stamp = g_new(Stamp, 1);

    *stamp = (Stamp){g_canonicalize_filename(path, NULL), read_state(path)};
    g_ptr_array_add(stamps, stamp);
}

QnetModel *qnet_shared_find(const char *key)
{
    QnetShare *found = NULL;

    G_LOCK(living);
    for (const GSList *link = living; link && !found; link = link->next) {
        QnetShare *const share = link->data;

        if (strcmp(share->key, key) == 0) {
            share->n_references++;
            found = share;
        }
    }
    G_UNLOCK(living);

    if (found && !is_current(found->stamps)) {
        qnet_model_unref((QnetModel *)found);
        return NULL;
    }
    return (QnetModel *)found;
}

void qnet_shared_add(QnetModel *model, const char *key, GPtrArray *stamps)
{
    QnetShare *const share = (QnetShare *)model;

    share->key = g_strdup(key);
    share->stamps = g_ptr_array_ref(stamps);

    G_LOCK(living);
    living = g_slist_prepend(living, share);
    G_UNLOCK(living);
}

QnetModel *qnet_model_ref(QnetModel *model)
{
    g_return_val_if_fail(model, NULL);

    G_LOCK(living);
    ((QnetShare *)model)->n_references++;
    G_UNLOCK(living);
    return model;
}

void qnet_model_unref(QnetModel *model)
{
    QnetShare *const share = (QnetShare *)model;

    if (!model)
        return;
    G_LOCK(living);
    const gboolean last = --share->n_references == 0;
    if (last)
        living = g_slist_remove(living, share);
    G_UNLOCK(living);

    if (last) {
        g_free(share->key);
        g_clear_pointer(&share->stamps, g_ptr_array_unref);
        qnet_model_free(model);
    }
}
