#include "graph/sized.h"

#include "graph/operators/operators.h"
#include "graph/reference.h"

#include <math.h>

/* What has been spent of the limits that hold for a whole graph. */
typedef struct {
    guint64 weights, known_elements, known_work;
} Spending;

const char *qnet_op_name(QnetOp op)
{
    return qnet_operator(op)->name;
}

gboolean qnet_blame_node(const QnetNode *node, GError **error)
{
    g_prefix_error(error, "layer '%s' (%s): ", node->name, qnet_op_name(node->op));
    return FALSE;
}

void qnet_sized_graph_free(QnetSizedGraph *sized)
{
    g_ptr_array_unref(sized->owned);
    g_free(sized->geometry);
    g_free(sized->values);
    g_free(sized);
}

gboolean qnet_sized_graph_allocate(QnetSizedGraph *sized, const QnetTensor *tensor, GError **error)
{
    QnetValue *const value = qnet_sized_graph_value(sized, tensor);

    g_free(sized->owned->pdata[tensor->index]);
    value->values = g_try_new(float, MAX(qnet_value_count(value), 1));
    sized->owned->pdata[tensor->index] = value->values;
    return value->values ||
           qnet_failure(error, QNET_ERROR_NO_MEMORY, "no memory for '%s'", tensor->name);
}

static QnetSizedGraph *prepare_constants(const QnetGraph *graph)
{
    QnetSizedGraph *const sized = g_new0(QnetSizedGraph, 1);

    sized->graph = graph;
    sized->values = g_new0(QnetValue, graph->tensors->len);
    sized->geometry = g_new0(QnetGeometry, graph->tensors->len);
    sized->owned = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(sized->owned, (int)graph->tensors->len);
    for (guint i = 0; i < graph->tensors->len; i++) {
        const QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        if (tensor->values)
            sized->values[i] = (QnetValue){tensor->shape, tensor->values, TRUE};
    }
    return sized;
}

static gboolean check_tensor(const QnetTensor *tensor, const QnetShape *shape, GError **error)
{
    const QnetGrid *const grid = &tensor->grid;

    if (shape->rank < 0 || shape->rank > QNET_MAX_RANK)
        return qnet_over_limit(error, "'%s' must have 0 to %d axes", tensor->name, QNET_MAX_RANK);
    if (qnet_shape_elements(shape) < 0)
        return qnet_over_limit(error, "'%s' of shape %s must have 0 to %d elements", tensor->name,
                               qnet_shape_text(shape).text, QNET_MAX_ELEMENTS);
    if (!qnet_grid_is_valid(grid))
        return qnet_invalid(error, "'%s' cannot be quantised with scale %g and zero point %d",
                            tensor->name, grid->scale, grid->zero);
    return TRUE;
}

static gboolean is_convolution(const QnetNode *node)
{
    return node->op == QNET_OP_CONV || node->op == QNET_OP_FIXED_CONV;
}

static gboolean check_inputs(const QnetSizedGraph *sized, const QnetNode *node, GError **error)
{
    const QnetOperator *const op = qnet_operator(node->op);

    if (node->inputs->len > op->max_inputs)
        return qnet_invalid(error, "it has more than %u inputs", op->max_inputs);
    for (guint i = 0; i < MAX(node->inputs->len, op->min_inputs); i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (!input && i < op->min_inputs)
            return qnet_invalid(error, "input %u is missing", i);
        if (!input)
            continue;

        const QnetValue *const value = qnet_sized_graph_value(sized, input);
        if (!check_tensor(input, &value->shape, error))
            return FALSE;
        if (i > 0 && op->has_parameters && !value->known)
            return qnet_unsupported(error, "'%s' must follow from constants and shapes alone",
                                    input->name);
        if (input->weight_scales && !(is_convolution(node) && i == 1))
            return qnet_unsupported(error, "'%s' is quantised as a convolution's weights",
                                    input->name);
    }
    return TRUE;
}

static gboolean check_activation(const QnetActivation *activation, GError **error)
{
    if (!isfinite(activation->slope) || !(activation->min <= activation->max) ||
        activation->min == INFINITY || activation->max == -INFINITY)
        return qnet_invalid(error, "the activation cannot have slope %g and limits %g to %g",
                            activation->slope, activation->min, activation->max);
    return TRUE;
}

/* Weights are checked, and later packed, once for each layer, however many share them. */
static gboolean spend_weights(const QnetSizedGraph *sized, const QnetNode *node, Spending *spent,
                              GError **error)
{
    if (is_convolution(node) || node->op == QNET_OP_LOOKUP)
        spent->weights += qnet_value_count(qnet_sized_graph_value(sized, qnet_node_input(node, 1)));
    return spent->weights <= QNET_MAX_CONSTANTS ||
           qnet_over_limit(error, "the layers use more than %d weights", QNET_MAX_CONSTANTS);
}

static gboolean inputs_are_known(const QnetSizedGraph *sized, const QnetNode *node)
{
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (input && !qnet_sized_graph_value(sized, input)->known)
            return FALSE;
    }
    return TRUE;
}

static gboolean prepare_node(QnetSizedGraph *sized, const QnetNode *node, Spending *spent,
                             GError **error)
{
    if (!check_inputs(sized, node, error) || !check_activation(&node->activation, error) ||
        !spend_weights(sized, node, spent, error))
        return qnet_blame_node(node, error);

    const QnetCall call = qnet_call(sized, node);
    if (!qnet_operator(node->op)->prepare(&call, error) ||
        !check_tensor(node->output, &call.out->shape, error))
        return qnet_blame_node(node, error);

    const guint64 count = qnet_value_count(call.out), work = count + call.geometry->work;
    if (node->op != QNET_OP_SHAPE && !inputs_are_known(sized, node)) {
        sized->work += work;
        return sized->work <= QNET_MAX_WORK ||
               qnet_over_limit(
                   error, "one run at this size takes more than %" G_GUINT64_FORMAT " operations",
                   QNET_MAX_WORK);
    }

    spent->known_elements += count;
    spent->known_work += work;
    if (spent->known_elements > QNET_MAX_KNOWN || spent->known_work > QNET_MAX_KNOWN_WORK)
        return qnet_over_limit(error, "layer '%s' computes too much from constants", node->name);
    call.out->known = TRUE;
    return qnet_sized_graph_allocate(sized, node->output, error) &&
           qnet_reference_run_node(sized, node, error);
}

QnetSizedGraph *qnet_sized_graph_new(const QnetGraph *graph, const QnetShape *input_shapes,
                                     GError **error)
{
    g_autoptr(QnetSizedGraph) sized = prepare_constants(graph);
    Spending spent = {0};

    for (guint i = 0; i < graph->inputs->len; i++) {
        const QnetTensor *const input = g_ptr_array_index(graph->inputs, i);

        if (!check_tensor(input, &input_shapes[i], error))
            return NULL;
        qnet_sized_graph_value(sized, input)->shape = input_shapes[i];
    }
    for (guint i = 0; i < graph->nodes->len; i++) {
        if (!prepare_node(sized, g_ptr_array_index(graph->nodes, i), &spent, error))
            return NULL;
    }
    return g_steal_pointer(&sized);
}

QnetSizedGraph *qnet_sized_graph_new_for_constants(const QnetGraph *graph, GError **error)
{
    g_autoptr(QnetSizedGraph) sized = prepare_constants(graph);
    Spending spent = {0};

    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);

        if (inputs_are_known(sized, node) && !prepare_node(sized, node, &spent, error))
            return NULL;
    }
    return g_steal_pointer(&sized);
}

QnetWindow qnet_sized_graph_window(const QnetSizedGraph *sized, const QnetNode *node)
{
    return sized->geometry[node->output->index].window;
}

int qnet_sized_graph_source_index(const QnetSizedGraph *sized, const QnetNode *node, int axis,
                                  int position)
{
    const QnetCall call = qnet_call(sized, node);

    if (node->op == QNET_OP_RESIZE)
        return qnet_resize_source_index(&call, axis, position);
    return call.geometry->slice.start[axis] + position * call.geometry->slice.step[axis];
}

double qnet_sized_graph_source_coordinate(const QnetSizedGraph *sized, const QnetNode *node,
                                          int axis, int position)
{
    const QnetCall call = qnet_call(sized, node);

    return qnet_resize_source_coordinate(&call, axis, position);
}
