#include "graph/reference.h"

#include "graph/operators/operators.h"
#include "graph/uses.h"

#include <string.h>

static void activate(QnetActivation activation, float *values, gsize count)
{
    for (gsize i = 0; i < count; i++) {
        float value = values[i] * (values[i] < 0 ? activation.slope : 1);

        value = value < activation.min ? activation.min : value;
        values[i] = value > activation.max ? activation.max : value;
    }
}

gboolean qnet_reference_run_node(const QnetSizedGraph *sized, const QnetNode *node, GError **error)
{
    const QnetOperator *const op = qnet_operator(node->op);
    const QnetCall call = qnet_call(sized, node);
    const gsize count = qnet_value_count(call.out);

    if (count == 0)
        return TRUE;
    if (op->check_data && !op->check_data(&call, error))
        return qnet_blame_node(node, error);
    op->run(&call);
    if (qnet_node_has_activation(node))
        activate(node->activation, call.out->values, count);
    qnet_grid_round(&node->output->grid, call.out->values, count);
    return TRUE;
}

typedef struct {
    QnetSizedGraph *sized;
    guint *uses_left;
    guint64 bytes;
} Run;

static gboolean acquire(Run *run, const QnetTensor *tensor, GError **error)
{
    run->bytes += qnet_value_count(qnet_sized_graph_value(run->sized, tensor)) * sizeof(float);
    if (run->bytes > QNET_MAX_PLAN_BYTES)
        return qnet_over_limit(error, "a run at this size needs more than %d MiB",
                               (int)(QNET_MAX_PLAN_BYTES >> 20));
    return qnet_sized_graph_allocate(run->sized, tensor, error);
}

static void release_inputs(Run *run, const QnetNode *node)
{
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);
        QnetValue *const value = input ? qnet_sized_graph_value(run->sized, input) : NULL;

        if (!value || value->known || --run->uses_left[input->index] > 0)
            continue;
        run->bytes -= qnet_value_count(value) * sizeof(float);
        g_clear_pointer(&run->sized->owned->pdata[input->index], g_free);
        value->values = NULL;
    }
}

gboolean qnet_reference_run(QnetSizedGraph *sized, const float *const *inputs,
                            QnetReferenceObserver observer, gpointer user_data, GError **error)
{
    const QnetGraph *const graph = sized->graph;
    g_autofree guint *uses = qnet_graph_count_uses(graph);
    Run run = {sized, uses};

    for (guint i = 0; i < graph->inputs->len; i++) {
        const QnetTensor *const input = g_ptr_array_index(graph->inputs, i);
        QnetValue *const value = qnet_sized_graph_value(sized, input);
        const gsize count = qnet_value_count(value);

        if (!acquire(&run, input, error))
            return FALSE;
        if (count > 0)
            memcpy(value->values, inputs[i], count * sizeof(float));
        qnet_grid_round(&input->grid, value->values, count);
        if (observer)
            observer(input, value, user_data);
    }
    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);
        const QnetValue *const value = qnet_sized_graph_value(sized, node->output);

        if (!value->known &&
            !(acquire(&run, node->output, error) && qnet_reference_run_node(sized, node, error)))
            return FALSE;
        if (observer)
            observer(node->output, value, user_data);
        release_inputs(&run, node);
    }
    return TRUE;
}
