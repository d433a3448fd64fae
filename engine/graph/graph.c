#include "graph/graph.h"

#include <math.h>
#include <string.h>

GQuark qnet_error_quark(void)
{
    return g_quark_from_static_string("qnet-error-quark");
}

static void tensor_free(gpointer data)
{
    QnetTensor *const tensor = data;

    g_free(tensor->name);
    g_free(tensor->values);
    g_free(tensor->weight_scales);
    g_clear_pointer(&tensor->ranges, g_array_unref);
    g_free(tensor);
}

static void node_free(gpointer data)
{
    QnetNode *const node = data;

    g_free(node->name);
    g_ptr_array_unref(node->inputs);
    g_free(node);
}

QnetGraph *qnet_graph_new(void)
{
    QnetGraph *const graph = g_new0(QnetGraph, 1);

    graph->tensors = g_ptr_array_new_with_free_func(tensor_free);
    graph->nodes = g_ptr_array_new_with_free_func(node_free);
    graph->inputs = g_ptr_array_new();
    graph->outputs = g_ptr_array_new();
    return graph;
}

void qnet_graph_free(QnetGraph *graph)
{
    g_ptr_array_unref(graph->tensors);
    g_ptr_array_unref(graph->nodes);
    g_ptr_array_unref(graph->inputs);
    g_ptr_array_unref(graph->outputs);
    g_free(graph);
}

static QnetTensor *add_tensor(QnetGraph *graph, const char *name, GError **error)
{
    if (graph->tensors->len >= QNET_MAX_TENSORS) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT, "more than %d tensors", QNET_MAX_TENSORS);
        return NULL;
    }

    QnetTensor *const tensor = g_new0(QnetTensor, 1);
    tensor->name = g_utf8_make_valid(name, -1);
    tensor->index = graph->tensors->len;
    g_ptr_array_add(graph->tensors, tensor);
    return tensor;
}

QnetTensor *qnet_graph_add_input(QnetGraph *graph, const char *name, const QnetShape *shape,
                                 GError **error)
{
    QnetTensor *const tensor = add_tensor(graph, name, error);

    if (tensor) {
        tensor->shape = *shape;
        g_ptr_array_add(graph->inputs, tensor);
    }
    return tensor;
}

QnetTensor *qnet_graph_add_constant(QnetGraph *graph, const char *name, const QnetShape *shape,
                                    const float *values, GError **error)
{
    const gssize count = qnet_shape_elements(shape);

    if (count < 0 || graph->n_constant_elements + count > QNET_MAX_CONSTANTS) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT,
                    "constant '%s' has a negative size or takes the model past %d weights", name,
                    QNET_MAX_CONSTANTS);
        return NULL;
    }

    QnetTensor *const tensor = add_tensor(graph, name, error);
    if (!tensor)
        return NULL;
    tensor->shape = *shape;
    tensor->values = g_try_new0(float, MAX(count, 1));
    if (!tensor->values) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY, "no memory for constant '%s'", name);
        return NULL;
    }
    if (values)
        memcpy(tensor->values, values, count * sizeof(float));
    graph->n_constant_elements += count;
    return tensor;
}

QnetNode *qnet_graph_add_node(QnetGraph *graph, QnetOp op, const char *name,
                              const char *output_name, QnetTensor *const *inputs, guint n_inputs,
                              GError **error)
{
    if (graph->nodes->len >= QNET_MAX_NODES) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT, "more than %d layers", QNET_MAX_NODES);
        return NULL;
    }

    QnetTensor *const output = add_tensor(graph, output_name, error);
    if (!output)
        return NULL;

    const QnetWindowAxis point = {.size = 1, .stride = 1, .dilation = 1};
    QnetNode *const node = g_new(QnetNode, 1);
    *node = (QnetNode){
        .op = op,
        .name = g_utf8_make_valid(name, -1),
        .inputs = g_ptr_array_sized_new(n_inputs),
        .output = output,
        .activation = QNET_NO_ACTIVATION,
        .window = {.y = point, .x = point},
        .groups = 1,
    };
    for (guint i = 0; i < n_inputs; i++)
        g_ptr_array_add(node->inputs, inputs[i]);
    output->producer = node;
    g_ptr_array_add(graph->nodes, node);
    return node;
}

QnetTensor *qnet_node_input(const QnetNode *node, guint index)
{
    return index < node->inputs->len ? g_ptr_array_index(node->inputs, index) : NULL;
}

gboolean qnet_node_has_activation(const QnetNode *node)
{
    const QnetActivation *const activation = &node->activation;

    return activation->slope != 1 || activation->min > -INFINITY || activation->max < INFINITY;
}

gssize qnet_shape_elements(const QnetShape *shape)
{
    gint64 count = 1;
    gboolean empty = FALSE;

    /* A zero must not hide huge neighbours: strides are still computed from them. */
    for (int i = 0; i < shape->rank; i++) {
        empty |= shape->dims[i] == 0;
        count *= MAX(shape->dims[i], 1);
        if (shape->dims[i] < 0 || count > QNET_MAX_ELEMENTS)
            return -1;
    }
    return empty ? 0 : count;
}

gboolean qnet_shape_equal(const QnetShape *a, const QnetShape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof(int)) == 0;
}

gboolean qnet_shape_is_permutation(const QnetShape *shape)
{
    guint seen = 0;

    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] >= 0 && shape->dims[i] < shape->rank)
            seen |= 1u << shape->dims[i];
    }
    return seen == (1u << shape->rank) - 1;
}
