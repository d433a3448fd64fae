/* Ranges for a float network that nobody has calibrated. They come from pictures that are drawn
 * here, so they are the same everywhere and owe nothing to what the network is later shown. */
#pragma once

#include "graph/sized.h"
#include "runtime/program.h"

/* For each tensor, an array of QnetRange or NULL. Returns NULL for a graph that has ranges or is
 * quantised already, or that would take too long. */
GPtrArray *qnet_estimate_ranges(const QnetSizedGraph *example, const QnetPictureInput *picture);
