/* Tells CenterFace's offsets from its sizes, which have the same shape. */
#pragma once

#include "graph/graph.h"
#include "model/card.h"

/* Swaps the card's boxes and offsets if the graph's values show them to be the wrong way round.
 * FALSE if the values show neither. A head without offsets passes. */
gboolean qnet_offsets_settle(QnetCard *card, const QnetGraph *graph);
