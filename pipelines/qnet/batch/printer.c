#include "printer.h"

#include "common/command.h"

#include <stdio.h>

typedef struct {
    FILE *file; /* NULL while no text is waiting */
    off_t start, end;
    gboolean finished;
} Backlog;

struct Printer {
    GMutex lock;
    Backlog *jobs;
    FILE **files;
    guint n_jobs, n_workers;
    guint current; /* the job whose turn it is */
};

Printer *printer_new(guint n_jobs, guint n_workers)
{
    Printer *printer = g_new0(Printer, 1);
    printer->jobs = g_new0(Backlog, n_jobs);
    printer->files = g_new0(FILE *, n_workers);
    printer->n_jobs = n_jobs;
    printer->n_workers = n_workers;
    return printer;
}

void printer_free(Printer *printer)
{
    for (guint i = 0; i < printer->n_workers; i++)
        g_clear_pointer(&printer->files[i], fclose);
    g_free(printer->files);
    g_free(printer->jobs);
    g_mutex_clear(&printer->lock);
    g_free(printer);
}

/* Holds the stream's lock until the lines are out, for whoever would end the process. */
static gboolean print_lines(const char *text, gsize length, GError **error)
{
    flockfile(stdout);
    const gboolean printed = fwrite(text, 1, length, stdout) == length && fflush(stdout) == 0;
    funlockfile(stdout);
    return printed || command_set_write_error(error, "standard output");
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

gboolean printer_write(Printer *printer, guint job, guint worker, const GString *text,
                       GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&printer->lock);
    if (job == printer->current)
        return print_lines(text->str, text->len, error);
    if (!printer->files[worker])
        printer->files[worker] = command_open_temporary(error);
    return printer->files[worker] &&
           postpone(&printer->jobs[job], printer->files[worker], text, error);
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

gboolean printer_finish(Printer *printer, guint job, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&printer->lock);
    printer->jobs[job].finished = TRUE;
    while (printer->current + 1 < printer->n_jobs && printer->jobs[printer->current].finished) {
        const Backlog *next = &printer->jobs[++printer->current];
        if (next->file && !catch_up(next, error))
            return FALSE;
    }
    return TRUE;
}
