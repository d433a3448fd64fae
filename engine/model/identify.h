/* Cards for model files that come without one. */
#pragma once

#include "formats/formats.h"
#include "model/card.h"

/* The known card with the checksum of the file at `path`, or NULL. Its origin is its name. */
QnetCard *qnet_identify_by_checksum(const char *path);

/* The card, without ranges, of the family that has this simplified graph's outputs. Failing that, a
 * card with no head. */
QnetCard *qnet_identify_by_outputs(const char *name, const QnetModelFile *file, GError **error);

/* Sets an error that lists the graph's outputs and shows the card that the user must write. */
void qnet_identify_explain(const QnetCard *card, const QnetGraph *graph, GError **error);
