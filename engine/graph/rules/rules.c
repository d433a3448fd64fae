#include "graph/rules/rules.h"

#include "graph/uses.h"

void qnet_pass_set_input(QnetPass *pass, QnetNode *node, guint index, QnetTensor *tensor)
{
    const QnetTensor *const old = qnet_node_input(node, index);

    if (index >= node->inputs->len)
        g_ptr_array_set_size(node->inputs, (int)index + 1);
    node->inputs->pdata[index] = tensor;
    pass->uses[tensor->index]++;
    if (old)
        pass->uses[old->index]--;
}

QnetNode *qnet_pass_insert_node(QnetPass *pass, QnetOp op, QnetTensor *const *inputs,
                                guint n_inputs, GError **error)
{
    GPtrArray *const nodes = pass->graph->nodes;
    const QnetNode *const next = nodes->pdata[pass->position];
    g_autofree char *name = g_strconcat(next->output->name, "/input", NULL);
    QnetNode *const node =
        qnet_graph_add_node(pass->graph, op, next->name, name, inputs, n_inputs, error);

    if (!node)
        return NULL;
    g_ptr_array_insert(nodes, (int)pass->position++,
                       g_ptr_array_steal_index(nodes, nodes->len - 1));
    for (guint i = 0; i < n_inputs; i++)
        pass->uses[inputs[i]->index]++;
    pass->ranks[node->output->index] = (gint8)qnet_node_output_rank(node, pass->ranks);
    return node;
}

void qnet_pass_bypass_producer(QnetPass *pass, QnetNode *node)
{
    const QnetTensor *const skipped = qnet_node_input(node, 0);
    QnetTensor *const source = qnet_node_input(skipped->producer, 0);

    qnet_pass_set_input(pass, node, 0, source);
    if (pass->uses[skipped->index] == 0)
        pass->uses[source->index]--;
}

void qnet_node_become_identity(QnetNode *node)
{
    node->op = QNET_OP_IDENTITY;
    g_ptr_array_set_size(node->inputs, 1);
}

void qnet_node_merge_into_producer(QnetNode *node)
{
    QnetNode *const producer = qnet_node_input(node, 0)->producer;

    producer->output = node->output;
    node->output->producer = producer;
}

QnetNode *qnet_pass_private_producer(const QnetPass *pass, const QnetTensor *tensor)
{
    const gboolean is_private = tensor && pass->uses[tensor->index] == 1 &&
                                !qnet_tensor_has_grid(tensor) && !tensor->integer;

    return is_private ? tensor->producer : NULL;
}

static gboolean is_transposition(const QnetNode *node)
{
    return node && node->op == QNET_OP_TRANSPOSE && node->inputs->len == 1 &&
           qnet_node_input(node, 0) && node->permutation.rank > 0 &&
           qnet_shape_is_permutation(&node->permutation);
}

void qnet_rule_merge_transpositions(QnetPass *pass, QnetNode *node)
{
    const QnetNode *const first = qnet_node_input(node, 0)->producer;
    QnetShape *const order = &node->permutation;
    gboolean moves = FALSE;

    if (!is_transposition(node) || !is_transposition(first) || qnet_node_has_activation(first) ||
        first->permutation.rank != order->rank)
        return;
    if (qnet_tensor_has_grid(first->output) &&
        !qnet_grid_equal(&first->output->grid, &qnet_node_input(first, 0)->grid))
        return;
    for (int i = 0; i < order->rank; i++) {
        order->dims[i] = first->permutation.dims[order->dims[i]];
        moves |= order->dims[i] != i;
    }
    qnet_pass_bypass_producer(pass, node);
    if (!moves)
        qnet_node_become_identity(node);
}
