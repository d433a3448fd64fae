#include "graph/binding.h"

#include "graph/operators/operators.h"
#include "graph/oracle.h"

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

void qnet_binding_free(QnetBinding *binding)
{
    g_ptr_array_unref(binding->owned);
    g_free(binding->geometry);
    g_free(binding->values);
    g_free(binding);
}

gboolean qnet_binding_allocate(QnetBinding *binding, const QnetTensor *tensor, GError **error)
{
    QnetValue *const value = qnet_binding_value(binding, tensor);

    g_free(binding->owned->pdata[tensor->index]);
    value->values = g_try_new(float, MAX(qnet_value_count(value), 1));
    binding->owned->pdata[tensor->index] = value->values;
    return value->values ||
           qnet_failure(error, QNET_ERROR_NO_MEMORY, "no memory for '%s'", tensor->name);
}

static QnetBinding *bind_constants(const QnetGraph *graph)
{
    QnetBinding *const binding = g_new0(QnetBinding, 1);

    binding->graph = graph;
    binding->values = g_new0(QnetValue, graph->tensors->len);
    binding->geometry = g_new0(QnetGeometry, graph->tensors->len);
    binding->owned = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(binding->owned, (int)graph->tensors->len);
    for (guint i = 0; i < graph->tensors->len; i++) {
        const QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        if (tensor->values)
            binding->values[i] = (QnetValue){tensor->shape, tensor->values, TRUE};
    }
    return binding;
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

static gboolean check_inputs(const QnetBinding *binding, const QnetNode *node, GError **error)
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

        const QnetValue *const value = qnet_binding_value(binding, input);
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
static gboolean spend_weights(const QnetBinding *binding, const QnetNode *node, Spending *spent,
                              GError **error)
{
    if (is_convolution(node) || node->op == QNET_OP_LOOKUP)
        spent->weights += qnet_value_count(qnet_binding_value(binding, qnet_node_input(node, 1)));
    return spent->weights <= QNET_MAX_CONSTANTS ||
           qnet_over_limit(error, "the layers use more than %d weights", QNET_MAX_CONSTANTS);
}

static gboolean inputs_are_known(const QnetBinding *binding, const QnetNode *node)
{
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (input && !qnet_binding_value(binding, input)->known)
            return FALSE;
    }
    return TRUE;
}

static gboolean bind_node(QnetBinding *binding, const QnetNode *node, Spending *spent,
                          GError **error)
{
    if (!check_inputs(binding, node, error) || !check_activation(&node->activation, error) ||
        !spend_weights(binding, node, spent, error))
        return qnet_blame_node(node, error);

    const QnetCall call = qnet_call(binding, node);
    if (!qnet_operator(node->op)->bind(&call, error) ||
        !check_tensor(node->output, &call.out->shape, error))
        return qnet_blame_node(node, error);

    const guint64 count = qnet_value_count(call.out), work = count + call.geometry->work;
    if (node->op != QNET_OP_SHAPE && !inputs_are_known(binding, node)) {
        binding->work += work;
        return binding->work <= QNET_MAX_WORK ||
               qnet_over_limit(
                   error, "one run at this size takes more than %" G_GUINT64_FORMAT " operations",
                   QNET_MAX_WORK);
    }

    spent->known_elements += count;
    spent->known_work += work;
    if (spent->known_elements > QNET_MAX_KNOWN || spent->known_work > QNET_MAX_KNOWN_WORK)
        return qnet_over_limit(error, "layer '%s' computes too much from constants", node->name);
    call.out->known = TRUE;
    return qnet_binding_allocate(binding, node->output, error) &&
           qnet_oracle_run_node(binding, node, error);
}

QnetBinding *qnet_binding_new(const QnetGraph *graph, const QnetShape *input_shapes, GError **error)
{
    g_autoptr(QnetBinding) binding = bind_constants(graph);
    Spending spent = {0};

    for (guint i = 0; i < graph->inputs->len; i++) {
        const QnetTensor *const input = g_ptr_array_index(graph->inputs, i);

        if (!check_tensor(input, &input_shapes[i], error))
            return NULL;
        qnet_binding_value(binding, input)->shape = input_shapes[i];
    }
    for (guint i = 0; i < graph->nodes->len; i++) {
        if (!bind_node(binding, g_ptr_array_index(graph->nodes, i), &spent, error))
            return NULL;
    }
    return g_steal_pointer(&binding);
}

QnetBinding *qnet_binding_new_for_constants(const QnetGraph *graph, GError **error)
{
    g_autoptr(QnetBinding) binding = bind_constants(graph);
    Spending spent = {0};

    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);

        if (inputs_are_known(binding, node) && !bind_node(binding, node, &spent, error))
            return NULL;
    }
    return g_steal_pointer(&binding);
}

QnetWindow qnet_binding_window(const QnetBinding *binding, const QnetNode *node)
{
    return binding->geometry[node->output->index].window;
}

int qnet_binding_source_index(const QnetBinding *binding, const QnetNode *node, int axis,
                              int position)
{
    const QnetCall call = qnet_call(binding, node);

    if (node->op == QNET_OP_RESIZE)
        return qnet_resize_source_index(&call, axis, position);
    return call.geometry->slice.start[axis] + position * call.geometry->slice.step[axis];
}
