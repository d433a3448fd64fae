#include "graph/simplify.h"

#include "graph/rules/rules.h"
#include "graph/sized.h"
#include "graph/uses.h"

static void mark_needed(gboolean *needed, const GPtrArray *tensors)
{
    for (guint i = 0; i < tensors->len; i++) {
        const QnetTensor *const tensor = g_ptr_array_index(tensors, i);

        if (tensor)
            needed[tensor->index] = TRUE;
    }
}

/* Keeps the order, and takes linear time. */
static void keep_only(GPtrArray *array, const gboolean *keep)
{
    guint kept = 0;

    for (guint i = 0; i < array->len; i++) {
        if (keep[i]) {
            void *const item = array->pdata[i];

            array->pdata[i] = array->pdata[kept];
            array->pdata[kept++] = item;
        }
    }
    g_ptr_array_set_size(array, (int)kept);
}

/* A node is retired by giving its output another producer, or none. */
static void drop_unneeded(QnetGraph *graph)
{
    g_autofree gboolean *tensor_needed = g_new0(gboolean, graph->tensors->len);
    g_autofree gboolean *node_needed = g_new0(gboolean, graph->nodes->len);

    mark_needed(tensor_needed, graph->inputs);
    mark_needed(tensor_needed, graph->outputs);
    for (guint i = graph->nodes->len; i-- > 0;) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);

        node_needed[i] = node->output->producer == node && tensor_needed[node->output->index];
        if (node_needed[i])
            mark_needed(tensor_needed, node->inputs);
    }
    keep_only(graph->nodes, node_needed);
    keep_only(graph->tensors, tensor_needed);

    graph->n_constant_elements = 0;
    for (guint i = 0; i < graph->tensors->len; i++) {
        QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        tensor->index = i;
        if (tensor->values)
            graph->n_constant_elements += qnet_shape_elements(&tensor->shape);
    }
}

static gboolean fold_constants(QnetGraph *graph, GError **error)
{
    g_autoptr(QnetSizedGraph) sized = qnet_sized_graph_new_for_constants(graph, error);

    if (!sized)
        return FALSE;
    for (guint i = 0; i < graph->tensors->len; i++) {
        QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        if (tensor->producer && sized->values[i].known) {
            tensor->producer = NULL;
            tensor->shape = sized->values[i].shape;
            tensor->values = g_steal_pointer(&sized->owned->pdata[i]);
        }
    }
    return TRUE;
}

static gboolean simplify_node(QnetPass *pass, QnetNode *node, GError **error)
{
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (input && pass->stand_ins[input->index])
            node->inputs->pdata[i] = pass->stand_ins[input->index];
    }
    pass->ranks[node->output->index] = (gint8)qnet_node_output_rank(node, pass->ranks);
    if (!qnet_node_input(node, 0))
        return TRUE;

    qnet_rule_put_constant_second(node);
    qnet_rule_recognise_activation(pass, node);
    qnet_rule_cancel_negations(pass, node);
    qnet_rule_merge_transpositions(pass, node);
    switch (node->op) {
    case QNET_OP_IDENTITY:
        qnet_rule_remove_identity(pass, node);
        return TRUE;
    case QNET_OP_CONCAT:
    case QNET_OP_DEPTH_TO_SPACE:
        qnet_rule_lift_activation(pass, node);
        return TRUE;
    case QNET_OP_CONV:
        qnet_rule_fold_padding(pass, node);
        return qnet_rule_fold_space_to_depth(pass, node, error) &&
               qnet_rule_add_missing_bias(pass, node, error);
    case QNET_OP_ADD:
    case QNET_OP_SUB:
    case QNET_OP_MUL:
    case QNET_OP_DIV:
        return qnet_rule_fold_into_convolution(pass, node, error);
    case QNET_OP_POW:
        return qnet_rule_multiply_out_power(pass, node, error);
    default:
        return TRUE;
    }
}

static gboolean simplify_nodes(QnetGraph *graph, GError **error)
{
    /* A node's rules add at most three tensors. */
    const guint capacity = graph->tensors->len + 3 * graph->nodes->len;
    g_autofree guint *counted = qnet_graph_count_uses(graph);
    g_autofree guint *uses = g_new0(guint, capacity);
    g_autofree gint8 *ranks = g_new0(gint8, capacity);
    g_autofree gboolean *is_output = g_new0(gboolean, capacity);
    g_autofree QnetTensor **stand_ins = g_new0(QnetTensor *, capacity);
    QnetPass pass = {graph, 0, uses, ranks, is_output, stand_ins};

    for (guint i = 0; i < graph->tensors->len; i++)
        uses[i] = counted[i];
    mark_needed(is_output, graph->outputs);
    for (; pass.position < graph->nodes->len; pass.position++) {
        if (!simplify_node(&pass, g_ptr_array_index(graph->nodes, pass.position), error))
            return FALSE;
    }
    return TRUE;
}

gboolean qnet_graph_simplify(QnetGraph *graph, GError **error)
{
    drop_unneeded(graph);
    if (!fold_constants(graph, error))
        return FALSE;
    drop_unneeded(graph);

    const gboolean done = simplify_nodes(graph, error);
    drop_unneeded(graph);
    qnet_rules_spread_grids(graph);
    return done;
}
