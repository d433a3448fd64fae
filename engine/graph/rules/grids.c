/* Quantisers leave some tensors without a grid. These rules give them one where that changes no
 * result, so that they can be levels. */
#include "graph/rules/rules.h"
#include "graph/uses.h"

static const QnetGrid no_grid = {QNET_GRID_NONE};

/* The grid that the node could as well be given this input on. */
static const QnetGrid *grid_allowed(const QnetNode *node, guint index)
{
    const gboolean moves = node->op == QNET_OP_CONCAT || (index == 0 && qnet_node_only_moves(node));

    return moves && !qnet_node_has_activation(node) ? &node->output->grid : &no_grid;
}

/* By tensor index: whether it has a grid, or only moves values that have one. */
static gboolean *find_rounded(const QnetGraph *graph)
{
    gboolean *const rounded = g_new(gboolean, graph->tensors->len);

    for (guint i = 0; i < graph->tensors->len; i++)
        rounded[i] = qnet_tensor_has_grid(graph->tensors->pdata[i]);
    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = graph->nodes->pdata[i];
        const QnetTensor *const x = qnet_node_input(node, 0);

        if (x && qnet_node_only_moves(node) && !qnet_node_has_activation(node))
            rounded[node->output->index] |= rounded[x->index];
    }
    return rounded;
}

/* What is only ever moved and then rounded to one grid is rounded when it is made. */
static void round_early(const QnetGraph *graph)
{
    /* By tensor index: what its readers so far agree on, or NULL before the first. */
    g_autofree const QnetGrid **allowed = g_new0(const QnetGrid *, graph->tensors->len);
    g_autofree gboolean *rounded = find_rounded(graph);

    for (guint i = 0; i < graph->outputs->len; i++)
        allowed[((QnetTensor *)graph->outputs->pdata[i])->index] = &no_grid;
    for (guint i = graph->nodes->len; i-- > 0;) {
        const QnetNode *const node = graph->nodes->pdata[i];
        QnetTensor *const output = node->output;

        if (allowed[output->index] && !rounded[output->index] && !output->integer)
            output->grid = *allowed[output->index];
        for (guint j = 0; node->op != QNET_OP_SHAPE && j < node->inputs->len; j++) {
            const QnetTensor *const input = qnet_node_input(node, j);
            const QnetGrid *const grid = grid_allowed(node, j);

            if (input)
                allowed[input->index] =
                    !allowed[input->index] || qnet_grid_equal(allowed[input->index], grid)
                        ? grid
                        : &no_grid;
        }
    }
}

static gboolean is_relu(const QnetNode *node)
{
    return node->op == QNET_OP_IDENTITY && node->activation.slope == 1 &&
           node->activation.min == 0 && node->activation.max == INFINITY;
}

/* ReLU keeps its input's values, or gives 0. */
static void keep_through_relu(const QnetNode *node)
{
    const QnetTensor *const x = qnet_node_input(node, 0);

    if (is_relu(node) && x && !qnet_tensor_has_grid(node->output) && x->grid.zero <= x->grid.max)
        node->output->grid = x->grid;
}

void qnet_rules_spread_grids(QnetGraph *graph)
{
    round_early(graph);
    for (guint i = 0; i < graph->nodes->len; i++)
        keep_through_relu(graph->nodes->pdata[i]);
}
