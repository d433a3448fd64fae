/* Writes a frame's faces as JSON, the same in every locale. */
#pragma once

#include "visits.h"

/* The meta's `json` field. */
char *faces_json_object(const FrameFaces *found);

/* Appends one line of JSON Lines, with its newline and without the doubtful boxes. `source` is
 * UTF-8, or NULL to leave that key out. `pts` is stream time, or GST_CLOCK_TIME_NONE. */
void faces_json_append_line(GString *json, const char *source, guint64 frame, GstClockTime pts,
                            const FrameFaces *found);

/* The `json` field of the message that a visit has begun or ended. */
char *visit_json_object(const QnetVisit *visit, guint n_present);
