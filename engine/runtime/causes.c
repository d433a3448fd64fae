#include "runtime/causes.h"

#include "runtime/program_private.h"
#include "runtime/step.h"

static gboolean is_quantised(const QnetGraph *graph)
{
    for (guint i = 0; i < graph->tensors->len; i++)
        if (((QnetTensor *)graph->tensors->pdata[i])->grid.kind != QNET_GRID_NONE)
            return TRUE;
    return FALSE;
}

static gboolean lacks_scale(const QnetTensor *tensor)
{
    return tensor && !tensor->values && !tensor->integer && !tensor->ranges &&
           tensor->grid.kind == QNET_GRID_NONE;
}

/* The names of the layers at either end of a tensor that the file left unquantised. One inside a
 * layer does not count, since no exporter could give it a scale. */
static GHashTable *find_unscaled_layers(const QnetGraph *graph)
{
    GHashTable *const names = g_hash_table_new(g_str_hash, g_str_equal);
    const guint n_nodes = is_quantised(graph) ? graph->nodes->len : 0;

    for (guint i = 0; i < n_nodes; i++) {
        const QnetNode *const node = graph->nodes->pdata[i];

        for (guint j = 0; j < node->inputs->len; j++) {
            const QnetTensor *const input = qnet_node_input(node, j);

            if (lacks_scale(input) && input->producer &&
                !g_str_equal(input->producer->name, node->name)) {
                g_hash_table_add(names, input->producer->name);
                g_hash_table_add(names, node->name);
            }
        }
    }
    return names;
}

static gboolean is_always_float(QnetOp op)
{
    return op == QNET_OP_SOFTMAX || op == QNET_OP_MATMUL || op == QNET_OP_REDUCE_SUM ||
           op == QNET_OP_REDUCE_MAX || op == QNET_OP_ARG_MAX || op == QNET_OP_EXPAND ||
           op == QNET_OP_TRUNCATE;
}

static gboolean is_interpreted(const QnetStep *step)
{
    return step->node && !step->class->integer && step->output->storage == QNET_STORAGE_PLAIN;
}

/* An interpreted node is to blame for the floats that it writes, and for what is made of them on
 * the way back to integers. `owners` has such a node for each buffer. */
static void blame_forwards(const QnetStep *step, const QnetNode **owners, const QnetNode **cause)
{
    if (is_interpreted(step))
        *cause = step->node;
    else if (!step->class->integer && step->inputs->len > 0)
        *cause = owners[qnet_step_input(step, 0)->base->index];
    if (step->output->storage != QNET_STORAGE_LEVELS)
        owners[step->output->base->index] = *cause;
}

/* And for the conversion of what it reads, unless the model gives that out anyway. */
static void blame_backwards(const QnetStep *step, const QnetNode **readers, const QnetNode **cause)
{
    if (is_interpreted(step)) {
        for (guint i = 0; i < step->inputs->len; i++)
            readers[qnet_step_input(step, i)->base->index] = step->node;
    } else if (!*cause && step->output->storage == QNET_STORAGE_PLAIN && !step->output->is_output) {
        *cause = readers[step->output->base->index];
    }
}

void qnet_causes_find(const QnetProgram *program, QnetRunnerStep *steps)
{
    const guint n_steps = program->steps->len;
    g_autofree const QnetNode **causes = g_new0(const QnetNode *, n_steps);
    g_autofree const QnetNode **owners = g_new0(const QnetNode *, program->buffers->len);
    g_autofree const QnetNode **readers = g_new0(const QnetNode *, program->buffers->len);
    g_autoptr(GHashTable) unscaled = find_unscaled_layers(program->graph);

    for (guint i = 0; i < n_steps; i++)
        blame_forwards(program->steps->pdata[i], owners, &causes[i]);
    for (guint i = n_steps; i-- > 0;)
        blame_backwards(program->steps->pdata[i], readers, &causes[i]);
    for (guint i = 0; i < n_steps; i++) {
        const QnetNode *const node = causes[i];

        if (!node)
            continue;
        steps[i].float_layer = node->name;
        steps[i].float_type = node->layer_type ? node->layer_type : qnet_op_name(node->op);
        steps[i].float_for_scale =
            !is_always_float(node->op) && g_hash_table_contains(unscaled, node->name);
    }
}
