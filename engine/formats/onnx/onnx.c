#include "formats/onnx/onnx.h"

#include "formats/onnx/reader.h"
#include "graph/errors.h"
#include "graph/uses.h"

#include <string.h>

#define MAX_ATTRIBUTES 64
#define MAX_LABEL 256 /* of a name that each node of a layer repeats */

/* Two bytes of file can ask for a whole message, so the parser gets a budget. */
typedef struct {
    gsize left;
    gboolean exhausted;
} Budget;

static void *budget_allocate(void *data, size_t size)
{
    const gsize overhead = 32;
    Budget *const budget = data;

    budget->exhausted |= budget->left < overhead || size > budget->left - overhead;
    if (budget->exhausted)
        return NULL;
    budget->left -= size + overhead;
    return g_try_malloc(MAX(size, 1));
}

static void budget_free(void *data, void *pointer)
{
    g_free(pointer);
}

static gboolean is_standard(const char *domain)
{
    return domain[0] == '\0' || strcmp(domain, "ai.onnx") == 0;
}

static const QnetOnnxLayer *find_layer(const Onnx__Node *node)
{
    const QnetOnnxLayer *const tables[] = {qnet_onnx_plain_layers, qnet_onnx_weighted_layers,
                                           qnet_onnx_quantised_layers, qnet_onnx_fused_layers};

    if (!is_standard(node->domain) && strcmp(node->domain, "com.microsoft") != 0)
        return NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const QnetOnnxLayer *layer = tables[i]; layer->type; layer++) {
            if (strcmp(layer->type, node->op_type) == 0)
                return layer;
        }
    }
    return NULL;
}

/* A tensor from an earlier layer just gets a second name. */
static void define(QnetOnnxReader *r, char *name, QnetOnnxValue value)
{
    if (g_tree_lookup(r->values, name))
        qnet_onnx_invalid(r, "'%s' is defined twice", name);
    if (!value.tensor || r->builder.error)
        return;
    if (value.tensor->index >= r->builder.first_tensor) {
        r->builder.result = name;
        qnet_build_end(&r->builder, value.tensor);
        value.tensor->integer =
            qnet_onnx_is_integer(value.type) && value.levels.kind == QNET_GRID_NONE;
    }
    g_tree_insert(r->values, name, g_memdup2(&value, sizeof value));
}

static void read_initializer(QnetOnnxReader *r, const Onnx__Tensor *tensor)
{
    qnet_build_begin(&r->builder, tensor->name, tensor->name);
    define(r, tensor->name, (QnetOnnxValue){qnet_onnx_tensor(&r->builder, tensor), tensor->type});
    g_prefix_error(&r->builder.error, "constant '%s': ", tensor->name);
}

static QnetTensor *add_input(QnetOnnxReader *r, const char *name, const Onnx__TensorType *type)
{
    const gsize rank = type->shape ? type->shape->n_dims : 0;
    QnetShape shape = {(int)rank};

    if (rank > QNET_MAX_RANK)
        return qnet_build_fail(&r->builder, QNET_ERROR_LIMIT, "more than %d axes", QNET_MAX_RANK);
    for (gsize i = 0; i < rank; i++) {
        const gint64 size = type->shape->dims[i]->value;

        shape.dims[i] = size > 0 && size <= QNET_MAX_ELEMENTS ? (int)size : -1;
    }
    qnet_onnx_check_type(&r->builder, type->element);
    return r->builder.error
               ? NULL
               : qnet_graph_add_input(r->builder.graph, name, &shape, &r->builder.error);
}

static void read_input(QnetOnnxReader *r, const Onnx__Port *port)
{
    const Onnx__TensorType *const type = port->type ? port->type->tensor : NULL;

    /* Old files list their weights among the inputs too. */
    if (g_tree_lookup(r->values, port->name))
        return;
    qnet_build_begin(&r->builder, port->name, port->name);
    if (type)
        define(r, port->name, (QnetOnnxValue){add_input(r, port->name, type), type->element});
    else
        qnet_onnx_unsupported(r, "it is not a tensor");
    g_prefix_error(&r->builder.error, "input '%s': ", port->name);
}

static void build_output(QnetOnnxReader *r, const QnetOnnxLayer *layer, const char *label)
{
    const GPtrArray *const nodes = r->builder.graph->nodes;
    const guint first_node = nodes->len;
    const QnetOnnxValue *const x = qnet_onnx_has_input(r, 0) ? qnet_onnx_value(r, 0) : NULL;
    char *const name = r->node->outputs[r->output];
    g_autofree char *prefix = g_strndup(name, MAX_LABEL);

    qnet_build_begin(&r->builder, label, prefix);
    r->builder.layer_type = layer->type;
    r->op = layer->op;
    r->result = (QnetOnnxValue){.type = x ? x->type : QNET_ONNX_FLOAT};

    QnetTensor *const tensor = layer->build(r);
    r->result.tensor = tensor;
    define(r, name, r->result);
    for (guint i = first_node; i < nodes->len; i++) {
        const QnetNode *const node = g_ptr_array_index(nodes, i);

        r->ranks[node->output->index] = (gint8)qnet_node_output_rank(node, r->ranks);
    }
}

static void read_node(QnetOnnxReader *r, const Onnx__Node *node)
{
    const QnetOnnxLayer *const layer = find_layer(node);
    g_autofree char *label =
        g_strndup(node->name[0] || node->n_outputs == 0 ? node->name : node->outputs[0], MAX_LABEL);
    /* Other layers' further outputs, such as Dropout's mask, are for training. */
    const gsize n_outputs = strcmp(node->op_type, "Split") == 0 ? node->n_outputs : 1;

    r->node = node;
    if (!layer)
        qnet_onnx_unsupported(r, "the operator is not supported");
    else if (node->n_outputs == 0)
        qnet_onnx_invalid(r, "it has no output");
    else if (MAX(node->n_inputs, node->n_outputs) > QNET_MAX_INPUTS ||
             node->n_attributes > MAX_ATTRIBUTES)
        qnet_build_fail(&r->builder, QNET_ERROR_LIMIT,
                        "more than %d inputs or outputs, or %d attributes", QNET_MAX_INPUTS,
                        MAX_ATTRIBUTES);

    for (r->output = 0; layer && !r->builder.error && r->output < n_outputs; r->output++)
        build_output(r, layer, label);
    for (gsize i = 0; i < node->n_inputs; i++) {
        QnetOnnxValue *const input = g_tree_lookup(r->values, node->inputs[i]);

        if (input)
            input->used = TRUE;
    }
    g_prefix_error(&r->builder.error, "layer '%s' (%s): ", label, node->op_type);
}

static void read_output(QnetOnnxReader *r, const Onnx__Port *port)
{
    const QnetOnnxValue *const value = g_tree_lookup(r->values, port->name);

    if (!value) {
        qnet_onnx_invalid(r, "no layer computes the output '%s'", port->name);
        return;
    }
    qnet_build_begin(&r->builder, port->name, port->name);

    const gboolean is_named =
        value->tensor->producer && strcmp(value->tensor->name, port->name) == 0;
    QnetTensor *const tensor =
        is_named ? value->tensor : qnet_build_end(&r->builder, value->tensor);
    if (tensor)
        g_ptr_array_add(r->builder.graph->outputs, tensor);
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer data)
{
    return strcmp(a, b);
}

static gboolean read_graph(const Onnx__Graph *source, gint64 opset, QnetGraph *graph,
                           GError **error)
{
    g_autoptr(GTree) values = g_tree_new_full(compare_names, NULL, NULL, g_free);
    g_autofree gint8 *ranks = g_new0(gint8, QNET_MAX_TENSORS);
    QnetOnnxReader r = {.builder = {graph}, .opset = opset, .values = values, .ranks = ranks};

    for (gsize i = 0; !r.builder.error && i < source->n_initializers; i++)
        read_initializer(&r, source->initializers[i]);
    for (gsize i = 0; !r.builder.error && i < source->n_inputs; i++)
        read_input(&r, source->inputs[i]);
    for (gsize i = 0; !r.builder.error && i < source->n_nodes; i++)
        read_node(&r, source->nodes[i]);
    for (gsize i = 0; !r.builder.error && i < source->n_outputs; i++)
        read_output(&r, source->outputs[i]);
    if (!r.builder.error)
        return TRUE;

    /* The message quotes the file. */
    g_autoptr(GError) failure = r.builder.error;
    g_autofree char *message = g_utf8_make_valid(failure->message, -1);
    g_set_error_literal(error, failure->domain, failure->code, message);
    return FALSE;
}

static gboolean read_model(Onnx__Model *model, QnetExternalFiles *files, QnetGraph *graph,
                           GError **error)
{
    gint64 opset = 0;

    for (gsize i = 0; i < model->n_opsets; i++) {
        if (is_standard(model->opsets[i]->domain))
            opset = model->opsets[i]->version;
    }
    if (!model->graph || model->graph->n_outputs == 0 || opset < 1)
        return qnet_invalid(error, "not a whole ONNX model: it lacks a graph, outputs or an opset");
    if (model->graph->n_nodes > QNET_MAX_NODES || model->graph->n_outputs > QNET_MAX_INPUTS)
        return qnet_over_limit(error, "more than %d layers or %d outputs", QNET_MAX_NODES,
                               QNET_MAX_INPUTS);
    return qnet_onnx_load_external(model->graph, files, error) &&
           read_graph(model->graph, opset, graph, error);
}

gboolean qnet_onnx_read(GBytes *bytes, QnetExternalFiles *files, QnetGraph *graph, GError **error)
{
    gsize size;
    const guint8 *const data = g_bytes_get_data(bytes, &size);
    Budget budget = {(64 << 20) + 4 * size};
    ProtobufCAllocator allocator = {budget_allocate, budget_free, &budget};
    Onnx__Model *const model = onnx__model__unpack(&allocator, size, data);

    if (!model && budget.exhausted)
        return qnet_over_limit(error, "the ONNX model has too many parts");
    if (!model)
        return qnet_invalid(error, "not a valid ONNX model: it is truncated or corrupt");

    const gboolean done = read_model(model, files, graph, error);
    onnx__model__free_unpacked(model, &allocator);
    return done;
}
