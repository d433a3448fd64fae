#include "formats/tflite/tflite.h"

#include "formats/tflite/reader.h"
#include "graph/errors.h"

#include <string.h>

#define CUSTOM_OPERATOR 32

enum {
    MODEL_CODES = 1,
    MODEL_SUBGRAPHS,
    MODEL_BUFFERS = 4
};
enum {
    SUBGRAPH_TENSORS,
    SUBGRAPH_INPUTS,
    SUBGRAPH_OUTPUTS,
    SUBGRAPH_OPERATORS
};
enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS = 4
};
enum {
    CODE_BYTE,
    CODE_CUSTOM,
    CODE_NUMBER = 3
};

typedef struct {
    QnetTfliteReader reader;
    QnetFlatVector codes, inputs, outputs, operators;
    GTree *names; /* those given out */
} Model;

static char *operator_type(QnetFlatTable code)
{
    /* The byte ran out at 127, and files since then hold both. */
    const gint64 byte = qnet_flat_integer(code, CODE_BYTE, 1, 0);
    const int number = (int)MAX(byte, qnet_flat_integer(code, CODE_NUMBER, 4, 0));
    const char *const name = qnet_tflite_operator_name(number);

    if (number == CUSTOM_OPERATOR) {
        g_autofree char *custom = qnet_flat_string(code, CODE_CUSTOM, 256);

        return g_strdup_printf("custom %s", custom);
    }
    return name ? g_strdup(name) : g_strdup_printf("operator %d", number);
}

static const QnetTfliteLayer *find_layer(const char *type)
{
    const QnetTfliteLayer *const tables[] = {qnet_tflite_plain_layers, qnet_tflite_weighted_layers};

    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const QnetTfliteLayer *layer = tables[i]; layer->type; layer++) {
            if (strcmp(layer->type, type) == 0)
                return layer;
        }
    }
    return NULL;
}

/* Calibration finds tensors by name, but the format lets names be empty or repeat. */
static const char *unique_name(Model *model, gint64 index)
{
    g_autofree char *own = qnet_tflite_name(qnet_flat_table_at(model->reader.tensors, index));
    const gboolean is_free = own[0] != '\0' && !g_tree_lookup(model->names, own);
    char *const name = is_free ? g_strdup(own) : g_strdup_printf("%s#%d", own, (int)index);
    const char *const given = g_tree_lookup(model->names, name);

    /* Inserting keeps the key that is there, which a layer may still be using. */
    g_tree_insert(model->names, name, given ? (gpointer)given : name);
    return given ? given : name;
}

static QnetTfliteValue *undefined_value(QnetTfliteReader *r, gint64 index)
{
    if (index < 0 || index >= r->tensors.count)
        return qnet_tflite_invalid(r, "there is no tensor %d", (int)index);
    if (r->values[index].plain || r->values[index].picture)
        return qnet_tflite_invalid(r, "tensor %d is defined twice", (int)index);
    return &r->values[index];
}

static void read_input(Model *model, gint64 index)
{
    QnetTfliteReader *const r = &model->reader;
    QnetTfliteValue *const value = undefined_value(r, index);
    const QnetFlatTable tensor = qnet_flat_table_at(r->tensors, index);
    const QnetShape shape = qnet_tflite_declared_shape(r, tensor);
    const char *const name = unique_name(model, index);

    if (value && !r->builder.error) {
        value->plain = qnet_graph_add_input(r->builder.graph, name, &shape, &r->builder.error);
        value->rank = shape.rank;
        value->is_picture = shape.rank == 4;
        if (value->plain)
            qnet_tflite_set_type(r, tensor, value->plain);
    }
    g_prefix_error(&r->builder.error, "input '%s': ", name);
}

static gboolean is_output(const Model *model, gint64 index)
{
    for (guint i = 0; i < model->outputs.count; i++) {
        if (qnet_flat_integer_at(model->outputs, i) == index)
            return TRUE;
    }
    return FALSE;
}

static void build_layer(Model *model, const QnetTfliteLayer *layer, gint64 index, const char *name)
{
    QnetTfliteReader *const r = &model->reader;
    const QnetFlatTable tensor = qnet_flat_table_at(r->tensors, index);
    const QnetTfliteValue *const x = qnet_tflite_value(r, 0);
    const gboolean only_converts = !layer->build;
    QnetTfliteValue *const value = undefined_value(r, index);

    if (!x || !value)
        return;
    /* Constants were decoded, and made dense, as they were loaded. */
    if (only_converts && x->plain && x->plain->values && strcmp(layer->type, "QUANTIZE") != 0) {
        *value = *x;
        return;
    }

    /* A conversion leaves the layout for later, so that an input's grid can stay on the input. */
    r->op = layer->op;
    r->result = tensor;
    r->makes_picture = only_converts && x->is_picture && x->picture;
    QnetTensor *const source = r->makes_picture ? x->picture : x->plain;
    QnetTensor *result = only_converts ? qnet_build_op(&r->builder, QNET_OP_IDENTITY, source, NULL)
                                       : layer->build(r);

    /* An output's own name goes to its N, H, W, C form. */
    g_autofree char *inner_name = g_strconcat(name, "/nchw", NULL);
    r->builder.result = r->makes_picture && is_output(model, index) ? inner_name : name;
    result = qnet_build_end(&r->builder, result);
    if (!result)
        return;
    qnet_tflite_set_type(r, tensor, result);
    *value = (QnetTfliteValue){
        .plain = r->makes_picture ? NULL : result,
        .picture = r->makes_picture ? result : NULL,
        .rank = r->makes_picture ? 4 : qnet_tflite_shape(r, tensor).rank,
        .is_picture = r->makes_picture || (only_converts && x->is_picture),
    };
}

static void read_operator(Model *model, QnetFlatTable entry)
{
    QnetTfliteReader *const r = &model->reader;
    const QnetFlatVector outputs = qnet_flat_vector(entry, OPERATOR_OUTPUTS, 4);
    const gint64 index = qnet_flat_integer_at(outputs, 0),
                 code = qnet_flat_integer(entry, OPERATOR_CODE, 4, 0);
    g_autofree char *type = operator_type(qnet_flat_table_at(model->codes, code));
    const QnetTfliteLayer *const layer = find_layer(type);
    const char *const name = unique_name(model, index);

    r->inputs = qnet_flat_vector(entry, OPERATOR_INPUTS, 4);
    r->options = qnet_flat_table(entry, OPERATOR_OPTIONS);
    r->n_outputs = outputs.count;
    if (!layer)
        qnet_tflite_unsupported(r, "the operator is not supported");
    else if (outputs.count < 1 || outputs.count > (layer->many_outputs ? QNET_MAX_INPUTS : 1) ||
             r->inputs.count > QNET_MAX_INPUTS)
        qnet_tflite_invalid(r, "it cannot have %u inputs and %u outputs", r->inputs.count,
                            outputs.count);
    for (r->output = 0; layer && !r->builder.error && r->output < outputs.count; r->output++) {
        const gint64 own_index = qnet_flat_integer_at(outputs, r->output);
        const char *const own_name = r->output ? unique_name(model, own_index) : name;

        qnet_build_begin(&r->builder, name, own_name);
        r->builder.layer_type = layer->type;
        build_layer(model, layer, own_index, own_name);
    }
    g_prefix_error(&r->builder.error, "layer '%s' (%s): ", name, type);
}

static void read_output(Model *model, gint64 index)
{
    QnetTfliteReader *const r = &model->reader;
    g_autofree char *own = qnet_tflite_name(qnet_flat_table_at(r->tensors, index));
    g_autofree char *name = own[0] ? g_strdup(own) : g_strdup_printf("#%d", (int)index);

    qnet_build_begin(&r->builder, name, name);

    QnetTensor *const tensor =
        qnet_build_end(&r->builder, qnet_tflite_as_plain(r, qnet_tflite_value_at(r, index)));
    if (tensor)
        g_ptr_array_add(r->builder.graph->outputs, tensor);
    g_prefix_error(&r->builder.error, "output '%s': ", name);
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer data)
{
    return strcmp(a, b);
}

static void read_subgraph(Model *model)
{
    g_autoptr(GTree) names = g_tree_new_full(compare_names, NULL, g_free, NULL);
    g_autofree QnetTfliteValue *values = g_new0(QnetTfliteValue, model->reader.tensors.count);
    GError *const *const error = &model->reader.builder.error;

    model->names = names;
    model->reader.values = values;
    for (guint i = 0; !*error && i < model->inputs.count; i++)
        read_input(model, qnet_flat_integer_at(model->inputs, i));
    for (guint i = 0; !*error && i < model->operators.count; i++)
        read_operator(model, qnet_flat_table_at(model->operators, i));
    for (guint i = 0; !*error && i < model->outputs.count; i++)
        read_output(model, qnet_flat_integer_at(model->outputs, i));
}

gboolean qnet_tflite_read(GBytes *bytes, QnetGraph *graph, GError **error)
{
    QnetFlatFile file = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    const QnetFlatTable root = qnet_flat_root(&file);
    const QnetFlatTable subgraph =
        qnet_flat_table_at(qnet_flat_vector(root, MODEL_SUBGRAPHS, 4), 0);
    Model model = {
        .reader.builder.graph = graph,
        .reader.tensors = qnet_flat_vector(subgraph, SUBGRAPH_TENSORS, 4),
        .reader.buffers = qnet_flat_vector(root, MODEL_BUFFERS, 4),
        .codes = qnet_flat_vector(root, MODEL_CODES, 4),
        .inputs = qnet_flat_vector(subgraph, SUBGRAPH_INPUTS, 4),
        .outputs = qnet_flat_vector(subgraph, SUBGRAPH_OUTPUTS, 4),
        .operators = qnet_flat_vector(subgraph, SUBGRAPH_OPERATORS, 4),
    };

    if (model.reader.tensors.count > QNET_MAX_TENSORS || model.operators.count > QNET_MAX_NODES ||
        model.outputs.count > QNET_MAX_INPUTS)
        return qnet_over_limit(error, "more than %d tensors, %d layers or %d outputs",
                               QNET_MAX_TENSORS, QNET_MAX_NODES, QNET_MAX_INPUTS);
    read_subgraph(&model);

    /* Damage is the cause of whatever else went wrong. */
    if (file.damaged || model.outputs.count == 0) {
        g_clear_error(&model.reader.builder.error);
        return qnet_invalid(error, "not a valid TFLite model: it is truncated or corrupt");
    }
    if (model.reader.builder.error)
        g_propagate_error(error, model.reader.builder.error);
    return !model.reader.builder.error;
}
