/* Which faces get the places that `max-faces` allows. A face keeps its place until it leaves, or
 * another has been clearly better for a while. */
#pragma once

#include <qnet/face.h>

typedef struct Choice Choice;

Choice *choice_new(void);
void choice_free(Choice *choice);

/* Moves all but `n_places` of `faces`, which are best first, to the end of `rest`. Both
 * are arrays of QnetFace. `time` is in nanoseconds, and rises. */
void choice_make(Choice *choice, GArray *faces, guint n_places, gint64 time, GArray *rest);
