/* Puts whatever loads through the rest of the engine, unless that would be slow. */
#pragma once

#include "model/model.h"

/* Takes the file's graph, and the card if there is one. Aborts if two instruction sets disagree, or
 * if the runtime's shapes are not the reference's. Returns whether the network ran. */
gboolean fuzz_exercise(QnetModelFile *file, QnetCard *card);
