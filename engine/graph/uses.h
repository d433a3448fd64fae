/* What can be told of a graph's tensors without a size. */
#pragma once

#include "graph/graph.h"

/* By tensor index: how often each is a node's input or the graph's output. Free with g_free(). */
guint *qnet_graph_count_uses(const QnetGraph *graph);

/* The rank of the node's output, or -1 if only a sized graph can tell. `ranks` holds the same for
 * the results of earlier nodes, by tensor index. */
int qnet_node_output_rank(const QnetNode *node, const gint8 *ranks);

/* The rank of a constant, an input or a result in `ranks`, or -1. */
int qnet_tensor_rank(const QnetTensor *tensor, const gint8 *ranks);

/* Whether its operator only chooses among its first input's values, and so commutes with rounding.
 */
gboolean qnet_node_only_moves(const QnetNode *node);
