#include "graph/uses.h"

static void count_uses(guint *uses, const GPtrArray *tensors)
{
    for (guint i = 0; i < tensors->len; i++) {
        const QnetTensor *const tensor = g_ptr_array_index(tensors, i);

        if (tensor)
            uses[tensor->index]++;
    }
}

guint *qnet_graph_count_uses(const QnetGraph *graph)
{
    guint *const uses = g_new0(guint, graph->tensors->len);

    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);

        count_uses(uses, node->inputs);
    }
    count_uses(uses, graph->outputs);
    return uses;
}

gboolean qnet_node_only_moves(const QnetNode *node)
{
    switch (node->op) {
    case QNET_OP_IDENTITY:
    case QNET_OP_MAX_POOL:
    case QNET_OP_TRANSPOSE:
    case QNET_OP_RESHAPE:
    case QNET_OP_SQUEEZE:
    case QNET_OP_UNSQUEEZE:
    case QNET_OP_FLATTEN:
    case QNET_OP_SLICE:
    case QNET_OP_EXPAND:
    case QNET_OP_DEPTH_TO_SPACE:
        return TRUE;
    default:
        return node->op == QNET_OP_RESIZE && node->resize.sampling != QNET_SAMPLING_LINEAR;
    }
}

int qnet_tensor_rank(const QnetTensor *tensor, const gint8 *ranks)
{
    if (!tensor)
        return -1;
    if (tensor->producer)
        return ranks[tensor->index];
    /* An input that declares no shape looks like a scalar. */
    return tensor->values || tensor->shape.rank > 0 ? tensor->shape.rank : -1;
}

int qnet_node_output_rank(const QnetNode *node, const gint8 *ranks)
{
    const QnetTensor *const second = qnet_node_input(node, 1);
    const int rank = qnet_tensor_rank(qnet_node_input(node, 0), ranks);
    const int second_rank = qnet_tensor_rank(second, ranks);

    switch (node->op) {
    case QNET_OP_CONV:
    case QNET_OP_FIXED_CONV:
    case QNET_OP_MAX_POOL:
    case QNET_OP_AVERAGE_POOL:
    case QNET_OP_RESIZE:
    case QNET_OP_DEPTH_TO_SPACE:
        return 4;
    case QNET_OP_FLATTEN:
        return 2;
    case QNET_OP_SHAPE:
        return 1;
    case QNET_OP_ADD:
    case QNET_OP_SUB:
    case QNET_OP_MUL:
    case QNET_OP_DIV:
    case QNET_OP_MAX:
    case QNET_OP_MIN:
    case QNET_OP_POW:
    case QNET_OP_PRELU:
    case QNET_OP_ELU:
        return rank < 0 || second_rank < 0 ? -1 : MAX(rank, second_rank);
    case QNET_OP_MATMUL:
        return rank < 2 || second_rank < 2 ? -1 : MAX(rank, second_rank);
    case QNET_OP_TRANSPOSE:
        return node->permutation.rank ? node->permutation.rank : rank;
    case QNET_OP_RESHAPE:
        return second && second->values
                   ? (int)MIN(qnet_shape_elements(&second->shape), QNET_MAX_RANK)
                   : -1;
    case QNET_OP_REDUCE_SUM:
    case QNET_OP_REDUCE_MEAN:
    case QNET_OP_REDUCE_MAX:
    case QNET_OP_ARG_MAX:
        return node->keep_axes ? rank : -1;
    case QNET_OP_GATHER:
    case QNET_OP_SQUEEZE:
    case QNET_OP_UNSQUEEZE:
    case QNET_OP_EXPAND:
        return -1;
    default:
        return rank;
    }
}
