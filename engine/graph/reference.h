/* The plain float interpreter. It defines what each operator means, serves calibration and
 * tests, and runs the nodes that have no integer kernel. Its results are the same on every
 * processor. */
#pragma once

#include "graph/sized.h"

/* Computes one node, with its activation and its output's grid, from and into the sized graph's
 * `values`. Allocates nothing. Fails only on bad data, such as a token id out of range. */
gboolean qnet_reference_run_node(const QnetSizedGraph *sized, const QnetNode *node, GError **error);

/* Sees each input and each result once, while its values exist. */
typedef void (*QnetReferenceObserver)(const QnetTensor *tensor, const QnetValue *value,
                                      gpointer user_data);

/* Runs the whole graph on copies of `inputs` that are rounded to their grids. Afterwards the
 * sized graph holds the outputs' values. `observer` may be NULL. */
gboolean qnet_reference_run(QnetSizedGraph *sized, const float *const *inputs,
                            QnetReferenceObserver observer, gpointer user_data, GError **error);
