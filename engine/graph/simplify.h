/* Rewrites that leave a graph's meaning, and the names of its inputs and outputs, as they are. */
#pragma once

#include "graph/graph.h"

/* Folds constants; folds batch norm, constant scales and zero padding into convolutions; moves
 * activations and grids into the nodes that feed them; drops what no output needs. A tensor that
 * survives keeps its name, and a fused node's output has the name of the last tensor fused.
 * Afterwards every CONV has a bias. Safe on a graph that cannot be sized. */
gboolean qnet_graph_simplify(QnetGraph *graph, GError **error);
