/* Convolutions, and the patterns of them that become one step. */
#include <string.h>

#include "runtime/lower/layer.h"
#include "runtime/lower/lower.h"

enum {
    MAX_TERMS = 1 << 14, /* so that nine-bit weights times levels stay within 30 bits */
    MAX_SIBLINGS = 8,
};

static gboolean has_integer_weights(const QnetNode *node)
{
    return qnet_node_input(node, 1)->weight_scales != NULL;
}

static gboolean is_depthwise(const QnetLowering *lowering, const QnetNode *node)
{
    return node->groups == qnet_example_channels(lowering, qnet_node_input(node, 0)) &&
           node->groups == qnet_example_channels(lowering, node->output);
}

gint64 qnet_conv_packed_size(const QnetLowering *lowering, const QnetNode *node)
{
    const int n_inputs = is_depthwise(lowering, node)
                             ? 1
                             : qnet_example_channels(lowering, qnet_node_input(node, 0));

    return (gint64)qnet_divide_up(qnet_example_channels(lowering, node->output), QNET_BLOCK) *
           qnet_divide_up(n_inputs, QNET_DOT) * node->window.x.size * node->window.y.size *
           QNET_STEP_SIZE;
}

gboolean qnet_conv_fits(const QnetLowering *lowering, const QnetNode *node)
{
    const int *const dims = qnet_node_input(node, 1)->shape.dims;

    return qnet_lowering_is_image(lowering, qnet_node_input(node, 0)) &&
           qnet_lowering_is_image(lowering, node->output) &&
           dims[1] * dims[2] * dims[3] <= MAX_TERMS &&
           qnet_conv_packed_size(lowering, node) <= lowering->packing_budget / 4;
}

static gboolean is_float_conv(const QnetLowering *lowering, const QnetNode *node)
{
    return node && node->op == QNET_OP_CONV && qnet_conv_fits(lowering, node) &&
           !has_integer_weights(node) && !node->dynamic_input && !node->output->grid.kind;
}

static gboolean words_can_activate(const QnetLowering *lowering, const QnetLayer *layer)
{
    for (int c = 0; c < qnet_example_channels(lowering, layer->conv->output); c++)
        if (!(qnet_layer_slope(layer, c) >= 0 && qnet_layer_slope(layer, c) <= 1))
            return FALSE;
    return TRUE;
}

static gboolean can_stream(const QnetLowering *lowering, const QnetNode *node)
{
    return is_float_conv(lowering, node) && is_depthwise(lowering, node) &&
           words_can_activate(lowering, &(QnetLayer){node}) &&
           node->window.x.size <= QNET_MAX_DEPTHWISE_WINDOW &&
           node->window.y.size <= QNET_MAX_DEPTHWISE_WINDOW;
}

static gboolean is_unpadded(const QnetWindowAxis *axis, int size, int stride)
{
    return axis->size == size && axis->stride == stride && qnet_window_axis_is_plain(axis);
}

/* The depthwise convolution that the layer, a 1x1 one, can feed row by row. */
static const QnetNode *streamed_reader(const QnetLowering *lowering, const QnetLayer *layer)
{
    const QnetNode *const node = layer->conv;
    const QnetNode *const reader = qnet_lowering_sole_reader(lowering, qnet_layer_output(layer));
    const gboolean pointwise = is_float_conv(lowering, node) && node->groups == 1 &&
                               is_unpadded(&node->window.x, 1, 1) &&
                               is_unpadded(&node->window.y, 1, 1);
    const gboolean stays_in_words = !layer->sum && !(layer->prelu && layer->function.n_nodes) &&
                                    words_can_activate(lowering, layer);

    return pointwise && stays_in_words && qnet_lowering_has_codes(lowering, node->output) &&
                   can_stream(lowering, reader)
               ? reader
               : NULL;
}

/* A depthwise kernel's own activation has only slopes from 0 to 1. */
static gboolean needs_tail(const QnetLowering *lowering, const QnetLayer *layer, gboolean streamed)
{
    return qnet_layer_has_tail(layer) || (streamed && !words_can_activate(lowering, layer));
}

static const QnetNode *streamed_pool(const QnetLowering *lowering, const QnetLayer *depthwise)
{
    const QnetNode *const pool = qnet_lowering_sole_reader(lowering, qnet_layer_output(depthwise));

    if (!pool || pool->op != QNET_OP_MAX_POOL || needs_tail(lowering, depthwise, TRUE) ||
        !qnet_stream_can_pool(&depthwise->conv->window))
        return NULL;

    const QnetWindow *const window = &pool->window;
    const gboolean halves = is_unpadded(&window->x, 2, 2) && is_unpadded(&window->y, 2, 2) &&
                            window->padding == QNET_PADDING_EXPLICIT && !window->round_up &&
                            !window->global;
    return halves && qnet_lowering_is_bare(lowering, pool) &&
                   qnet_lowering_is_image(lowering, pool->output) &&
                   qnet_lowering_wants_levels(lowering, pool->output)
               ? pool
               : NULL;
}

/* The layers that one step computes for some of its channels. Each is optional. */
typedef struct {
    QnetLayer first, depthwise;
    const QnetNode *pool;
} Chain;

static const QnetTensor *chain_output(const Chain *chain)
{
    return chain->pool
               ? chain->pool->output
               : qnet_layer_output(chain->depthwise.conv ? &chain->depthwise : &chain->first);
}

static Chain find_chain(QnetLowering *lowering, const QnetNode *node, const QnetBuffer *input)
{
    if (input->dynamic)
        return (Chain){.first.conv = node};

    Chain chain = {.first = qnet_layer_find(lowering, node)};
    if (input->storage != QNET_STORAGE_LEVELS)
        return chain;

    const QnetNode *const reader = streamed_reader(lowering, &chain.first);
    if (reader)
        chain.depthwise = qnet_layer_find(lowering, reader);
    else if (can_stream(lowering, node))
        chain = (Chain){.depthwise = chain.first};
    if (chain.depthwise.conv)
        chain.pool = streamed_pool(lowering, &chain.depthwise);
    return chain;
}

static gboolean same_window(const QnetNode *a, const QnetNode *b)
{
    return a && b ? memcmp(&a->window, &b->window, sizeof a->window) == 0 : a == b;
}

static gboolean is_head(const QnetLowering *lowering, const Chain *chain)
{
    return is_float_conv(lowering, chain->first.conv) && chain->first.conv->groups == 1 &&
           !qnet_layer_has_tail(&chain->first) &&
           !qnet_lowering_wants_levels(lowering, chain_output(chain));
}

/* A detector's heads have a few channels each, and would each waste most of a block. Adds those
 * that can share the first chain's step, and returns the number of chains. */
static int gather_heads(QnetLowering *lowering, const QnetBuffer *input, Chain chains[MAX_SIBLINGS])
{
    int n_chains = 1;

    if (input->dynamic || !is_head(lowering, &chains[0]))
        return n_chains;

    const GPtrArray *const readers =
        qnet_forms(lowering, qnet_node_input(chains[0].first.conv, 0))->readers;
    for (guint i = 0; i < MIN(readers->len, MAX_SIBLINGS) && n_chains < MAX_SIBLINGS; i++) {
        const QnetNode *const reader = readers->pdata[i];

        if (reader == chains[0].first.conv || qnet_forms(lowering, reader->output)->done ||
            !is_float_conv(lowering, reader))
            continue;

        const Chain chain = find_chain(lowering, reader, input);
        if (is_head(lowering, &chain) && same_window(chain.first.conv, chains[0].first.conv) &&
            same_window(chain.depthwise.conv, chains[0].depthwise.conv))
            chains[n_chains++] = chain;
    }
    return n_chains;
}

static QnetBuffer *new_output(QnetLowering *lowering, const Chain *chains, int n_chains,
                              gboolean as_levels)
{
    QnetBuffer *const output =
        qnet_lowering_new_result(lowering, chain_output(&chains[0]), as_levels);

    for (int i = 1; i < n_chains; i++) {
        const QnetTensor *const tensor = chain_output(&chains[i]);

        qnet_forms(lowering, tensor)->floats = output;
        qnet_forms(lowering, tensor)->first_channel = output->n_channels;
        output->n_channels += qnet_example_channels(lowering, tensor);
    }
    return output;
}

/* A QnetConvLayer, with the memory that it points to. */
typedef struct {
    QnetConvLayer layer;
    GArray *filters;
    QnetTail tail;
    float *slopes;
    guint8 table[256];
} Description;

static void description_clear(Description *description)
{
    g_clear_pointer(&description->filters, g_array_unref);
    g_free(description->slopes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)

static void describe_tail(QnetLowering *lowering, const QnetLayer *layer, Description *description)
{
    const int n_channels = qnet_example_channels(lowering, layer->conv->output);

    description->slopes = layer->prelu ? g_new(float, n_channels) : NULL;
    for (int c = 0; layer->prelu && c < n_channels; c++)
        description->slopes[c] = qnet_layer_slope(layer, c);
    description->tail = (QnetTail){
        .curve = layer->function.n_nodes ? &layer->curve : NULL,
        .residual = layer->sum ? qnet_lowering_get_levels(lowering, layer->residual) : NULL,
        .activation = layer->sum ? layer->sum->activation : QNET_NO_ACTIVATION,
        .slopes = description->slopes,
    };
    description->layer.tail = &description->tail;
}

/* Adds the layer's filters. Only a layer that has the step to itself has a tail or a table. */
static void describe(QnetLowering *lowering, const QnetLayer *layer, gboolean streamed,
                     const QnetBuffer *output, Description *description)
{
    if (!layer->conv)
        return;
    if (!description->filters) {
        description->filters = g_array_new(FALSE, FALSE, sizeof(QnetFilter));
        description->layer = (QnetConvLayer){layer->conv, description->filters};
    }

    const guint first = description->filters->len;
    qnet_filters_append(description->filters, layer->conv,
                        qnet_forms(lowering, layer->conv->output)->ranges);
    if (needs_tail(lowering, layer, streamed)) {
        describe_tail(lowering, layer, description);
    } else if (layer->function.n_nodes) {
        QnetCode code;

        qnet_codes_from_grid(&code, 1, qnet_own_grid(layer->conv));
        qnet_function_tabulate(&layer->function, &code, output->codes, description->table);
        description->layer.table = description->table;
    } else {
        for (guint o = first; o < description->filters->len; o++)
            g_array_index(description->filters, QnetFilter, o).activation.slope =
                qnet_layer_slope(layer, (int)(o - first));
    }
}

static QnetStep *new_step(QnetLowering *lowering, const Chain *chains, int n_chains,
                          const QnetBuffer *input, QnetBuffer *output)
{
    g_auto(Description) first = {0};
    g_auto(Description) depthwise = {0};

    for (int i = 0; i < n_chains; i++) {
        describe(lowering, &chains[i].first, FALSE, output, &first);
        describe(lowering, &chains[i].depthwise, TRUE, output, &depthwise);
    }
    if (!depthwise.filters)
        return qnet_conv_step_new(lowering->kernels, &first.layer, input, output);

    const QnetStream stream = {first.filters ? &first.layer : NULL, &depthwise.layer,
                               chains[0].pool != NULL};
    return qnet_stream_step_new(&stream, input, output);
}

static void claim_layers(QnetLowering *lowering, const Chain *chain, QnetStep *step)
{
    qnet_layer_claim(lowering, &chain->first, step);
    qnet_layer_claim(lowering, &chain->depthwise, step);
    if (chain->pool)
        qnet_lowering_claim(lowering, chain->pool, step);
}

static QnetBuffer *quantise_dynamically(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const tensor = qnet_node_input(node, 0);
    const QnetBuffer *const floats = qnet_lowering_get_floats(lowering, tensor);
    QnetBuffer *const levels = qnet_lowering_new_buffer(lowering, tensor, QNET_STORAGE_LEVELS);
    const QnetDynamic kind = node->dynamic_input            ? QNET_DYNAMIC_SYMMETRIC
                             : is_depthwise(lowering, node) ? QNET_DYNAMIC_CHANNELS
                                                            : QNET_DYNAMIC_TENSOR;

    levels->dynamic = TRUE;
    for (int c = 0; c < levels->n_channels; c++)
        levels->codes[c].scale = 1;
    qnet_lowering_add_step(lowering, qnet_dynamic_step_new(floats, levels, kind), NULL);
    return levels;
}

gboolean qnet_lower_conv(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const tensor = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, tensor);

    /* AWNN says which layers its board computes in float. */
    if (!qnet_conv_fits(lowering, node) ||
        (!has_integer_weights(node) && forms->grid && forms->grid->kind == QNET_GRID_MULTIPLYING))
        return FALSE;

    const gboolean has_levels = forms->levels || qnet_lowering_has_pixels(lowering, tensor) ||
                                qnet_lowering_has_codes(lowering, tensor);
    const QnetBuffer *const input = has_levels && !node->dynamic_input
                                        ? qnet_lowering_get_levels_or_pixels(lowering, tensor)
                                        : quantise_dynamically(lowering, node);
    Chain chains[MAX_SIBLINGS] = {find_chain(lowering, node, input)};
    const int n_chains = gather_heads(lowering, input, chains);
    const QnetTensor *const result = chain_output(&chains[0]);
    QnetBuffer *const output =
        new_output(lowering, chains, n_chains,
                   !input->dynamic && qnet_lowering_wants_levels(lowering, result));
    QnetStep *const step = new_step(lowering, chains, n_chains, input, output);

    for (int i = 0; i < n_chains; i++)
        claim_layers(lowering, &chains[i], step);
    qnet_lowering_add_step(lowering, step, NULL);

    if (input->dynamic && result->grid.kind) {
        const QnetBuffer *const levels = qnet_lowering_new_result(lowering, result, TRUE);

        qnet_forms(lowering, result)->floats = NULL;
        qnet_lowering_add_step(lowering, qnet_quantise_step_new(output, levels, &result->grid),
                               NULL);
    }
    return TRUE;
}
