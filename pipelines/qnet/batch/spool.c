#include "spool.h"

#include "common/command.h"

#include <glib/gstdio.h>
#include <stdio.h>

typedef struct {
    FILE *file; /* NULL while no text is waiting */
    off_t start, end;
    gboolean finished;
} Backlog;

struct Spool {
    GMutex lock;
    Backlog *jobs;
    FILE **files;
    guint n_jobs, n_workers;
    guint current; /* the job whose turn it is */
};

Spool *spool_new(guint n_jobs, guint n_workers)
{
    Spool *spool = g_new0(Spool, 1);
    spool->jobs = g_new0(Backlog, n_jobs);
    spool->files = g_new0(FILE *, n_workers);
    spool->n_jobs = n_jobs;
    spool->n_workers = n_workers;
    return spool;
}

void spool_free(Spool *spool)
{
    for (guint i = 0; i < spool->n_workers; i++)
        g_clear_pointer(&spool->files[i], fclose);
    g_free(spool->files);
    g_free(spool->jobs);
    g_mutex_clear(&spool->lock);
    g_free(spool);
}

/* Holds the stream's lock until the lines are out, for whoever would end the process. */
static gboolean print_lines(const char *text, gsize length, GError **error)
{
    flockfile(stdout);
    const gboolean printed = fwrite(text, 1, length, stdout) == length && fflush(stdout) == 0;
    funlockfile(stdout);
    return printed || command_set_write_error(error, "standard output");
}

static FILE *open_nameless_file(GError **error)
{
    g_autofree char *path = NULL;
    const int fd = g_file_open_tmp("qnet-XXXXXX", &path, error);
    if (fd < 0)
        return NULL;
    g_unlink(path);
    return fdopen(fd, "w+");
}

static gboolean postpone(Backlog *backlog, FILE *file, const GString *text, GError **error)
{
    fseeko(file, 0, SEEK_END);
    const off_t start = ftello(file);
    if (fwrite(text->str, 1, text->len, file) != text->len || fflush(file) != 0)
        return command_set_write_error(error, g_get_tmp_dir());
    if (!backlog->file)
        *backlog = (Backlog){file, start};
    backlog->end = ftello(file);
    return TRUE;
}

gboolean spool_write(Spool *spool, guint job, guint worker, const GString *text, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    if (job == spool->current)
        return print_lines(text->str, text->len, error);
    if (!spool->files[worker])
        spool->files[worker] = open_nameless_file(error);
    return spool->files[worker] && postpone(&spool->jobs[job], spool->files[worker], text, error);
}

static gboolean catch_up(const Backlog *backlog, GError **error)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;
    fseeko(backlog->file, backlog->start, SEEK_SET);
    while (ftello(backlog->file) < backlog->end) {
        const ssize_t length = getline(&line, &capacity, backlog->file);
        if (length < 0)
            return command_set_write_error(error, g_get_tmp_dir());
        if (!print_lines(line, length, error))
            return FALSE;
    }
    return TRUE;
}

gboolean spool_finish(Spool *spool, guint job, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->lock);
    spool->jobs[job].finished = TRUE;
    while (spool->current + 1 < spool->n_jobs && spool->jobs[spool->current].finished) {
        const Backlog *next = &spool->jobs[++spool->current];
        if (next->file && !catch_up(next, error))
            return FALSE;
    }
    return TRUE;
}
