/* Puts the text of jobs that run side by side on standard output, one job after another. */
#pragma once

#include <glib.h>

/* The earliest unfinished job writes straight through; the others' text waits in temporary files,
 * one for each worker. Any thread may call these. */
typedef struct Printer Printer;

Printer *printer_new(guint n_jobs, guint n_workers);
void printer_free(Printer *printer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Printer, printer_free)

/* A worker has one job at a time, and a job stays with one worker. `text` is whole lines. */
gboolean printer_write(Printer *printer, guint job, guint worker, const GString *text,
                       GError **error);

/* Call for every job, whatever became of it. */
gboolean printer_finish(Printer *printer, guint job, GError **error);
