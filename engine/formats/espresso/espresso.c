/* The layers of a .net file, and the blobs that join them. */
#include "formats/espresso/espresso.h"

#include "formats/espresso/reader.h"

#define FORMAT_VERSION 200

typedef struct {
    QnetEspressoReader reader;
    const char *shape_name;
    JsonObject *shapes;  /* NULL without a .shape file */
    GPtrArray *blobs;    /* in the order that they appear */
    GHashTable *by_name; /* the same */
} Parser;

static void blob_free(gpointer data)
{
    QnetEspressoBlob *const blob = data;

    g_free(blob->name);
    g_free(blob);
}

static QnetEspressoBlob *add_blob(Parser *p, const char *name, QnetEspressoBlob blob)
{
    if (g_hash_table_contains(p->by_name, name))
        qnet_build_fail(&p->reader.build, QNET_ERROR_INVALID, "blob '%s' already exists", name);
    if (p->reader.build.error)
        return NULL;

    QnetEspressoBlob *const stored = g_memdup2(&blob, sizeof blob);
    stored->name = g_strdup(name);
    g_ptr_array_add(p->blobs, stored);
    g_hash_table_insert(p->by_name, stored->name, stored);
    return stored;
}

static QnetShape picture_shape(Parser *p, const char *name)
{
    static const char *const keys[] = {"k", "h", "w"};
    QnetBuilder *const b = &p->reader.build;
    const int channels = qnet_espresso_int(b, p->reader.layer, "K", -1, -1, QNET_MAX_ELEMENTS);
    QnetShape shape = {4, {1, channels, -1, -1}};

    if (b->error)
        return shape;

    JsonObject *const all = qnet_espresso_object(b, p->shapes, "layer_shapes");
    JsonObject *const sizes = qnet_espresso_object(b, all, name);
    for (int i = 0; sizes && i < 3; i++)
        shape.dims[1 + i] = qnet_espresso_int(b, sizes, keys[i], 1, 1, QNET_MAX_ELEMENTS);
    g_prefix_error(&b->error, "input '%s' in %s: ", name, p->shape_name);
    return shape;
}

/* A blob that no layer has produced is an input. A lookup takes any number of token ids. */
static QnetEspressoBlob *add_input(Parser *p, const char *name)
{
    QnetBuilder *const b = &p->reader.build;
    const gboolean tokens = qnet_espresso_int(b, p->reader.layer, "is_lookup", 0, 0, 1);
    const QnetShape shape = tokens ? (QnetShape){1, {-1}} : picture_shape(p, name);
    QnetTensor *const input =
        b->error ? NULL : qnet_graph_add_input(b->graph, name, &shape, &b->error);

    if (input)
        input->integer = tokens;
    return add_blob(p, name, (QnetEspressoBlob){.tensor = input});
}

static GStrv blob_names(QnetEspressoReader *r, const char *key, int min, int max)
{
    const char *const list = qnet_espresso_string(&r->build, r->layer, key, "");
    g_auto(GStrv) names = g_strsplit(list, ",", max + 1);
    const int count = (int)g_strv_length(names);

    if (count < min || count > max)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                               "'%s' names too %s blobs for this type", key,
                               count < min ? "few" : "many");
    return g_steal_pointer(&names);
}

static void find_inputs(Parser *p, const QnetEspressoLayer *layer)
{
    QnetEspressoReader *const r = &p->reader;
    g_auto(GStrv) names = blob_names(r, "bottom", layer->min_inputs, layer->max_inputs);

    for (r->n_inputs = 0; !r->build.error && names[r->n_inputs]; r->n_inputs++) {
        const char *const name = names[r->n_inputs];
        QnetEspressoBlob *const known = g_hash_table_lookup(p->by_name, name);
        QnetEspressoBlob *const blob = known ? known : add_input(p, name);

        if (!blob)
            return;
        if (blob->kind != QNET_ESPRESSO_REAL && !layer->takes_integers)
            qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "blob '%s' is not dequantised",
                            name);
        blob->consumed = TRUE;
        r->inputs[r->n_inputs] = blob;
    }
}

static void build_layer(Parser *p, const QnetEspressoLayer *layer, const char *name)
{
    QnetEspressoReader *const r = &p->reader;
    g_auto(GStrv) tops = blob_names(r, "top", layer->n_outputs, layer->n_outputs);

    find_inputs(p, layer);
    if (r->build.error)
        return;

    r->x = r->inputs[0]->tensor;
    r->result = (QnetEspressoBlob){.width = r->inputs[0]->width};
    qnet_build_begin(&r->build, *name ? name : tops[0], tops[0]);
    r->build.layer_type = layer->type;
    r->result.tensor = layer->build(r);
    if (r->result.kind == QNET_ESPRESSO_REAL)
        r->result.tensor = qnet_build_end(&r->build, r->result.tensor);
    add_blob(p, tops[0], r->result);
    if (r->result.kind == QNET_ESPRESSO_LEVELS)
        add_blob(p, tops[1], (QnetEspressoBlob){.kind = QNET_ESPRESSO_SCALE, .tensor = r->x});
}

static void read_layer(Parser *p, JsonNode *node, guint index)
{
    QnetEspressoReader *const r = &p->reader;

    r->layer = JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;

    const char *const type = qnet_espresso_string(&r->build, r->layer, "type", "");
    const char *const name = qnet_espresso_string(&r->build, r->layer, "name", "");
    const QnetEspressoLayer *const layer = qnet_espresso_find_layer(type);

    if (layer)
        build_layer(p, layer, name);
    else if (*type)
        qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "this type is not supported");
    else
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "it has no 'type'");
    g_prefix_error(&r->build.error, "layer %u, %.40s '%.80s': ", index + 1, type, name);
}

/* A sequence leaves as tokens, width. */
static void add_output(QnetBuilder *b, const QnetEspressoBlob *blob)
{
    QnetTensor *output = blob->tensor;

    if (blob->kind != QNET_ESPRESSO_REAL) {
        qnet_build_fail(b, QNET_ERROR_UNSUPPORTED, "output '%s' is not dequantised", blob->name);
        return;
    }
    if (blob->width) {
        g_free(output->name);
        output->name = g_strconcat(blob->name, "/sequence", NULL);
        qnet_build_begin(b, blob->name, blob->name);
        output = qnet_build_end(b, qnet_build_picture_to_rows(b, output, blob->width));
    }
    if (output)
        g_ptr_array_add(b->graph->outputs, output);
}

/* The file says value = pixel * scale + bias. */
static QnetInputHint read_hint(QnetBuilder *b, JsonObject *net)
{
    static const char *const biases[] = {"bias_r", "bias_g", "bias_b"};
    const QnetTensor *const input = g_ptr_array_index(b->graph->inputs, 0);
    JsonObject *const all = qnet_espresso_object(b, net, "transform_params");
    JsonObject *const own = qnet_espresso_object(b, all, input->name);
    const float scale = qnet_espresso_float(b, own, "scale", 1);
    QnetInputHint hint = {
        .present = own && scale != 0,
        .bgr = qnet_espresso_int(b, own, "is_network_bgr", 0, 0, 1),
    };

    for (int c = 0; hint.present && c < 3; c++) {
        hint.mean[c] = -qnet_espresso_float(b, own, biases[hint.bgr ? 2 - c : c], 0) / scale;
        hint.scale[c] = scale;
    }
    return hint;
}

static JsonArray *find_layers(QnetBuilder *b, JsonObject *net)
{
    JsonNode *const node = json_object_get_member(net, "layers");
    JsonArray *const layers =
        node && JSON_NODE_HOLDS_ARRAY(node) ? json_node_get_array(node) : NULL;
    const int version = qnet_espresso_int(b, net, "format_version", FORMAT_VERSION, 0, G_MAXINT);

    if (version != FORMAT_VERSION)
        return qnet_build_fail(b, QNET_ERROR_UNSUPPORTED,
                               "its format_version is %d, and only %d is supported", version,
                               FORMAT_VERSION);
    if (!layers || json_array_get_length(layers) == 0)
        return qnet_build_fail(b, QNET_ERROR_INVALID, "it has no 'layers'");
    if (json_array_get_length(layers) > QNET_MAX_NODES)
        return qnet_build_fail(b, QNET_ERROR_LIMIT, "more than %d layers", QNET_MAX_NODES);
    return layers;
}

static void parse(Parser *p, JsonObject *net, QnetInputHint *hint)
{
    QnetBuilder *const b = &p->reader.build;
    JsonArray *const layers = find_layers(b, net);

    for (guint i = 0; !b->error && i < json_array_get_length(layers); i++)
        read_layer(p, json_array_get_element(layers, i), i);
    for (guint i = 0; !b->error && i < p->blobs->len; i++) {
        const QnetEspressoBlob *const blob = g_ptr_array_index(p->blobs, i);

        if (!blob->consumed)
            add_output(b, blob);
    }
    if (!b->error)
        *hint = read_hint(b, net);
}

gboolean qnet_espresso_read(const QnetSource *net, const QnetSource *shape,
                            const QnetSource *weights, QnetModelFile *file, GError **error)
{
    g_autoptr(JsonObject) root = qnet_espresso_parse(net, error);
    g_autoptr(GHashTable) arrays = root ? qnet_espresso_split_weights(weights, error) : NULL;
    g_autoptr(JsonObject) shapes =
        arrays && shape->bytes ? qnet_espresso_parse(shape, error) : NULL;

    if (!arrays || (shape->bytes && !shapes))
        return FALSE;

    g_autoptr(QnetGraph) graph = qnet_graph_new();
    g_autoptr(GPtrArray) blobs = g_ptr_array_new_with_free_func(blob_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Parser p = {
        .reader = {.build.graph = graph, .weights_name = weights->name, .arrays = arrays},
        .shape_name = shape->name,
        .shapes = shapes,
        .blobs = blobs,
        .by_name = by_name,
    };

    parse(&p, root, &file->hint);
    if (p.reader.build.error) {
        g_propagate_prefixed_error(error, p.reader.build.error, "%s: ", net->name);
        return FALSE;
    }
    file->graph = g_steal_pointer(&graph);
    file->format = "espresso";
    return TRUE;
}

char *qnet_espresso_weights_name(const QnetSource *net, GError **error)
{
    g_autoptr(JsonObject) root = qnet_espresso_parse(net, error);
    QnetBuilder checks = {0};

    if (!root)
        return NULL;

    const char *const name = qnet_espresso_string(&checks, root, "storage", NULL);
    if (name)
        return g_strdup(name);
    qnet_build_fail(&checks, QNET_ERROR_INVALID,
                    "this JSON has no 'storage', so it is not an Espresso network");
    g_propagate_prefixed_error(error, checks.error, "%s: ", net->name);
    return NULL;
}
