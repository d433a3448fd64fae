/* The rules of the simplifier, which makes one pass over the nodes in order.
 *
 * A rule looks only at a node, whose first input is present, and at what feeds it, which is already
 * simplified. The graph has not been checked, so a rule applies only to what it has seen to be well
 * formed, and leaves the rest for the sized graph to refuse. */
#pragma once

#include "graph/graph.h"

typedef struct {
    QnetGraph *graph;
    guint position; /* of the node in hand */
    /* By tensor index, with room for the tensors that rules add. */
    guint *uses;
    gint8 *ranks;
    gboolean *is_output;
    QnetTensor **stand_ins; /* what later nodes read in place of a tensor that has vanished */
    guint64 weights_rewritten;
} QnetPass;

void qnet_rule_put_constant_second(QnetNode *node);

/* Max, Min or PRelu with a scalar, adding 0 and multiplying by 1 become an Identity. */
void qnet_rule_recognise_activation(const QnetPass *pass, QnetNode *node);

/* For a Pow: products are fifty times as fast, for exponents from 2 to 4. */
gboolean qnet_rule_multiply_out_power(QnetPass *pass, QnetNode *node, GError **error);

/* -clamp(-x, a, b) is clamp(x, -b, -a), which is how Espresso spells ReLU6. */
void qnet_rule_cancel_negations(QnetPass *pass, QnetNode *node);

/* The layers that feed a concatenation or a DepthToSpace apply its activation for free, and the
 * latter's grid too. */
void qnet_rule_lift_activation(const QnetPass *pass, QnetNode *node);

void qnet_rule_remove_identity(QnetPass *pass, QnetNode *node);
void qnet_rule_merge_transpositions(QnetPass *pass, QnetNode *node);
void qnet_rule_fold_padding(QnetPass *pass, QnetNode *conv);
gboolean qnet_rule_add_missing_bias(QnetPass *pass, QnetNode *conv, GError **error);

/* Squares of pixels that become channels, as in YOLO's Focus stem, and the convolution that reads
 * them, are one convolution with a larger window and stride. */
gboolean qnet_rule_fold_space_to_depth(QnetPass *pass, QnetNode *conv, GError **error);

/* For an Add, Sub, Mul or Div by a constant for each channel. It sees through a DepthToSpace. */
gboolean qnet_rule_fold_into_convolution(QnetPass *pass, QnetNode *node, GError **error);

/* For the whole graph, after the pass. */
void qnet_rules_spread_grids(QnetGraph *graph);

/* The edits that rules make. */

void qnet_pass_set_input(QnetPass *pass, QnetNode *node, guint index, QnetTensor *tensor);

/* Adds a node before the one in hand. No rule will look at it. */
QnetNode *qnet_pass_insert_node(QnetPass *pass, QnetOp op, QnetTensor *const *inputs,
                                guint n_inputs, GError **error);

/* Feeds `node` from what feeds the producer of its first input. */
void qnet_pass_bypass_producer(QnetPass *pass, QnetNode *node);

/* The node that makes `tensor`, if one use alone sees its result and nothing rounds it. */
QnetNode *qnet_pass_private_producer(const QnetPass *pass, const QnetTensor *tensor);

void qnet_node_become_identity(QnetNode *node);

/* The node's output comes from the producer of its first input instead. */
void qnet_node_merge_into_producer(QnetNode *node);

static inline gboolean qnet_tensor_has_grid(const QnetTensor *tensor)
{
    return tensor->grid.kind != QNET_GRID_NONE;
}

static inline gboolean qnet_tensor_is_plain_constant(const QnetTensor *tensor)
{
    return tensor && tensor->values && !tensor->weight_scales;
}
