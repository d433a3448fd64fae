/* Saves visits' best shots as pictures. */
#pragma once

#include <qnet/visits.h>

typedef struct Crops Crops;

/* The pictures are written to `folder` as ID.png. */
Crops *crops_new(const char *folder);
void crops_free(Crops *crops);

/* Of two visits by one track, the better shot stays. */
gboolean crops_add_visit(Crops *crops, const QnetVisit *visit, GError **error);
