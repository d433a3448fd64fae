/* The lines of a .param file, and the blobs that join them. */
#include "formats/ncnn/ncnn.h"

#include "formats/ncnn/reader.h"

#include <string.h>

#define KEY_AWNN_RESCALED 20
#define KEY_AWNN_ON_NPU 28
#define KEY_AWNN_SCALES 29

typedef struct {
    QnetNcnnReader reader;
    char *rest; /* of the text, which the names point into */
    int line;
    GPtrArray *words;    /* of that line */
    GPtrArray *blobs;    /* in the order that they appear */
    GHashTable *by_name; /* the same */
} Parser;

/* Splits the next line that is not blank. */
static gboolean next_line(Parser *p)
{
    g_ptr_array_set_size(p->words, 0);
    while (p->rest && p->words->len == 0) {
        char *line = strsep(&p->rest, "\n");

        p->line++;
        while (line) {
            char *const word = strsep(&line, " \t");

            if (*word)
                g_ptr_array_add(p->words, word);
        }
    }
    return p->words->len > 0;
}

static const char *word(const Parser *p, guint index)
{
    return index < p->words->len ? g_ptr_array_index(p->words, index) : "";
}

static int read_count(Parser *p, guint index, const char *what, int max)
{
    guint64 count = 0;

    if (!g_ascii_string_to_unsigned(word(p, index), 10, 0, G_MAXUINT64, &count, NULL))
        qnet_build_fail(&p->reader.build, QNET_ERROR_INVALID,
                        "expected the number of %s, not '%.40s'", what, word(p, index));
    if (count <= (guint64)max)
        return (int)count;
    qnet_build_fail(&p->reader.build, QNET_ERROR_LIMIT, "more than %d %s", max, what);
    return 0;
}

static const QnetNcnnLayer *find_in(const QnetNcnnLayer *layers, const char *type)
{
    for (; layers->type; layers++)
        if (g_str_equal(layers->type, type))
            return layers;
    return NULL;
}

static const QnetNcnnLayer *find_float_layer(const char *type)
{
    const QnetNcnnLayer *const tables[] = {qnet_ncnn_window_layers, qnet_ncnn_arithmetic_layers,
                                           qnet_ncnn_layout_layers};
    const QnetNcnnLayer *layer = NULL;

    for (gsize i = 0; !layer && i < G_N_ELEMENTS(tables); i++)
        layer = find_in(tables[i], type);
    return layer;
}

/* Older files do not say where a layer runs, but only NPU layers rescale. */
static gboolean runs_on_npu(QnetNcnnReader *r, const char *type)
{
    /* An Input's flag holds garbage, and a Split is the same everywhere. */
    if (qnet_ncnn_length(r, KEY_AWNN_ON_NPU) == 0)
        return r->keys[KEY_AWNN_RESCALED] != NULL;
    return r->n_inputs > 0 && !g_str_equal(type, "Split") && qnet_ncnn_flag(r, KEY_AWNN_ON_NPU);
}

static const QnetNcnnLayer *read_keys(Parser *p, guint first)
{
    QnetNcnnReader *const r = &p->reader;
    const char *const type = word(p, 0);
    const QnetNcnnLayer *const layer = find_float_layer(type);

    if (!layer)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "this type is not supported");
    for (guint i = first; i < p->words->len; i++)
        qnet_ncnn_parse_key(r, word(p, i));
    if (p->blobs->len == 0)
        r->awnn = r->keys[KEY_AWNN_SCALES] != NULL;
    if (!r->awnn || !runs_on_npu(r, type))
        return layer;

    const QnetNcnnLayer *const npu_layer = find_in(qnet_ncnn_npu_layers, type);
    if (!npu_layer)
        qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED, "this type is not supported on the NPU");
    return npu_layer;
}

static void find_inputs(Parser *p, const QnetNcnnLayer *layer)
{
    QnetNcnnReader *const r = &p->reader;

    if (r->n_inputs < layer->min_inputs || r->n_inputs > layer->max_inputs || r->n_outputs < 1 ||
        (r->n_outputs > 1 && !layer->many_outputs))
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "it cannot have %d inputs and %d outputs",
                        r->n_inputs, r->n_outputs);

    r->inputs = g_renew(QnetNcnnBlob *, r->inputs, r->n_inputs);
    for (int i = 0; i < r->n_inputs; i++) {
        r->inputs[i] = g_hash_table_lookup(p->by_name, word(p, 4 + i));
        if (r->inputs[i])
            r->inputs[i]->consumed = TRUE;
        else
            qnet_build_fail(&r->build, QNET_ERROR_INVALID, "no earlier layer produces blob '%s'",
                            word(p, 4 + i));
    }
}

static void build_output(Parser *p, const QnetNcnnLayer *layer, const char *name)
{
    QnetNcnnReader *const r = &p->reader;
    const gboolean is_input = g_str_equal(layer->type, "Input");
    const gboolean is_alias = g_str_equal(layer->type, "Split");

    if (g_hash_table_contains(p->by_name, name))
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "blob '%s' is produced twice", name);
    if (p->blobs->len >= QNET_MAX_TENSORS)
        qnet_build_fail(&r->build, QNET_ERROR_LIMIT, "more than %d blobs", QNET_MAX_TENSORS);
    /* Older files give a Split one scale for all its outputs. */
    if (r->awnn)
        r->grid =
            qnet_ncnn_grid(r, qnet_ncnn_float_at(r, KEY_AWNN_SCALES, is_alias ? 0 : r->output),
                           is_input ? -127 : -128);
    if (r->build.error)
        return;

    r->x = r->n_inputs ? r->inputs[0]->tensor : NULL;
    r->rank = r->n_inputs ? r->inputs[0]->rank : 0;
    qnet_build_begin(&r->build, word(p, 1), name);
    r->build.layer_type = layer->type;

    QnetTensor *tensor = layer->build(r);
    if (!is_alias)
        tensor = qnet_build_end(&r->build, tensor);
    if (r->build.error)
        return;
    if (r->awnn && !is_alias)
        tensor->grid = r->grid;

    const QnetNcnnBlob blob = {.name = name, .tensor = tensor, .rank = r->rank};
    QnetNcnnBlob *const stored = g_memdup2(&blob, sizeof blob);
    g_ptr_array_add(p->blobs, stored);
    g_hash_table_insert(p->by_name, (gpointer)name, stored);
}

/* A line is: type name n_inputs n_outputs inputs... outputs... key=value... */
static void read_layer(Parser *p)
{
    QnetNcnnReader *const r = &p->reader;

    r->n_inputs = read_count(p, 2, "inputs", QNET_MAX_NODES);
    r->n_outputs = read_count(p, 3, "outputs", QNET_MAX_NODES);

    const guint first_output = 4 + r->n_inputs, first_key = first_output + r->n_outputs;
    if (first_key > p->words->len)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "the line ends before its last blob");

    const QnetNcnnLayer *const layer = read_keys(p, first_key);
    if (layer)
        find_inputs(p, layer);
    for (r->output = 0; layer && !r->build.error && r->output < r->n_outputs; r->output++)
        build_output(p, layer, word(p, first_output + r->output));
    qnet_ncnn_refuse_unread_keys(r);
    qnet_ncnn_clear_keys(r);
    g_prefix_error(&r->build.error, "line %d, %.40s '%.80s': ", p->line, word(p, 0), word(p, 1));
}

/* Returns the number of layers. That of blobs is not enforced: editing by hand leaves it wrong. */
static int read_header(Parser *p)
{
    if (!next_line(p) || !g_str_equal(word(p, 0), QNET_NCNN_MAGIC))
        qnet_build_fail(&p->reader.build, QNET_ERROR_INVALID, "expected " QNET_NCNN_MAGIC);
    else
        next_line(p);

    const int n_layers = read_count(p, 0, "layers", QNET_MAX_NODES);
    read_count(p, 1, "blobs", QNET_MAX_TENSORS);
    g_prefix_error(&p->reader.build.error, "line %d: ", p->line);
    return n_layers;
}

static void add_outputs(Parser *p)
{
    QnetBuilder *const b = &p->reader.build;

    for (guint i = 0; !b->error && i < p->blobs->len; i++) {
        const QnetNcnnBlob *const blob = g_ptr_array_index(p->blobs, i);
        QnetTensor *output = blob->tensor;

        if (blob->consumed)
            continue;
        if (!g_str_equal(output->name, blob->name)) {
            qnet_build_begin(b, blob->name, blob->name);
            output = qnet_build_end(b, output);
        }
        g_ptr_array_add(b->graph->outputs, output);
    }
}

static void parse(Parser *p)
{
    QnetNcnnReader *const r = &p->reader;
    const gsize bin_size = g_bytes_get_size(r->bin->bytes);
    const int declared = read_header(p);
    int found = 0;

    for (; !r->build.error && next_line(p); found++)
        read_layer(p);
    if (found != declared)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "it declares %d layers but has %d", declared,
                        found);
    if (r->build.graph->inputs->len == 0)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "it has no Input layer");
    if (r->offset != bin_size)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                        "its layers take %zu bytes, but %s has %zu and so belongs to another model",
                        r->offset, r->bin->name, bin_size);
    add_outputs(p);
}

gboolean qnet_ncnn_read(const QnetSource *param, const QnetSource *bin, QnetModelFile *file,
                        GError **error)
{
    if (!qnet_file_check(param, QNET_MAX_TEXT_BYTES, error))
        return FALSE;

    g_autofree char *text = qnet_file_to_text(param, error);
    if (!text)
        return FALSE;

    g_autoptr(QnetGraph) graph = qnet_graph_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) blobs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Parser p = {
        .reader = {.build.graph = graph, .bin = bin},
        .rest = text,
        .words = words,
        .blobs = blobs,
        .by_name = by_name,
    };

    parse(&p);
    g_free(p.reader.inputs);
    if (p.reader.build.error) {
        g_propagate_prefixed_error(error, p.reader.build.error, "%s: ", param->name);
        return FALSE;
    }
    file->graph = g_steal_pointer(&graph);
    file->format = p.reader.awnn ? "awnn" : "ncnn";
    return TRUE;
}
