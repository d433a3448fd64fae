/* One input's faces as text: JSON Lines or CSV, by frame or by visit. */
#pragma once

#include "meta/visits.h"

typedef struct {
    gboolean csv;
    gboolean summary; /* a row for each visit */
} RecordStyle;

/* What follows the input's name in the name of the file, such as ".jsonl". */
const char *records_get_suffix(RecordStyle style);

/* The line that a file or the standard output starts with, if any. */
void records_append_header(RecordStyle style, GString *text);

typedef struct Records Records;

/* `source` may hold any bytes. */
Records *records_new(RecordStyle style, const char *source);
void records_free(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)

/* A summary has a row for it. */
void records_add_visit(Records *records, const QnetVisit *visit);

/* Each appends whole lines, or nothing. `time` may be GST_CLOCK_TIME_NONE. */
void records_add_frame(Records *records, GstClockTime time, const FrameFaces *found, GString *text);
void records_finish(Records *records, GString *text);
