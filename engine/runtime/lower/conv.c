/* Convolutions, and the patterns of them that become one step. */
#include <string.h>

#include "runtime/lower/lower.h"

enum {
    MAX_TERMS = 1 << 14, /* so that nine-bit weights times levels stay within 30 bits */
    MAX_SIBLINGS = 8,
};

static int count_channels(const QnetLowering *lowering, const QnetTensor *tensor)
{
    return qnet_example_shape(lowering, tensor)->dims[1];
}

static gboolean has_integer_weights(const QnetNode *node)
{
    return qnet_node_input(node, 1)->weight_scales != NULL;
}

static gboolean is_depthwise(const QnetLowering *lowering, const QnetNode *node)
{
    return node->groups == count_channels(lowering, qnet_node_input(node, 0)) &&
           node->groups == count_channels(lowering, node->output);
}

gint64 qnet_conv_packed_size(const QnetLowering *lowering, const QnetNode *node)
{
    const int n_inputs =
        is_depthwise(lowering, node) ? 1 : count_channels(lowering, qnet_node_input(node, 0));

    return (gint64)qnet_divide_up(count_channels(lowering, node->output), QNET_BLOCK) *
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

static gboolean words_can_activate(const QnetNode *node)
{
    return node->activation.slope >= 0 && node->activation.slope <= 1 &&
           node->activation.min <= node->activation.max;
}

static gboolean can_stream(const QnetLowering *lowering, const QnetNode *node)
{
    return is_float_conv(lowering, node) && is_depthwise(lowering, node) &&
           words_can_activate(node) && node->window.x.size <= QNET_MAX_STREAM_WINDOW &&
           node->window.y.size <= QNET_MAX_STREAM_WINDOW;
}

static gboolean is_unpadded(const QnetWindowAxis *axis, int size, int stride)
{
    return axis->size == size && axis->stride == stride && axis->dilation == 1 &&
           !axis->pad_begin && !axis->pad_end;
}

/* The depthwise convolution that the node, a 1x1 one, can feed row by row. */
static const QnetNode *streamed_reader(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetNode *const reader = qnet_lowering_sole_reader(lowering, node->output);
    const gboolean pointwise = is_float_conv(lowering, node) && node->groups == 1 &&
                               is_unpadded(&node->window.x, 1, 1) &&
                               is_unpadded(&node->window.y, 1, 1);

    return pointwise && words_can_activate(node) &&
                   qnet_lowering_has_codes(lowering, node->output) && can_stream(lowering, reader)
               ? reader
               : NULL;
}

static const QnetNode *streamed_pool(const QnetLowering *lowering, const QnetNode *depthwise)
{
    const QnetNode *const pool = qnet_lowering_sole_reader(lowering, depthwise->output);

    if (!pool || pool->op != QNET_OP_MAX_POOL || !qnet_stream_can_pool(&depthwise->window))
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
    const QnetNode *conv, *depthwise, *pool;
} Chain;

static const QnetTensor *chain_output(const Chain *chain)
{
    const QnetNode *const last = chain->pool        ? chain->pool
                                 : chain->depthwise ? chain->depthwise
                                                    : chain->conv;

    g_assert(last);
    return last->output;
}

static Chain find_chain(const QnetLowering *lowering, const QnetNode *node, const QnetBuffer *input)
{
    Chain chain = {.conv = node};

    if (input->storage != QNET_STORAGE_LEVELS || input->dynamic)
        return chain;
    chain.depthwise = streamed_reader(lowering, node);
    if (!chain.depthwise && can_stream(lowering, node))
        chain = (Chain){.depthwise = node};
    if (chain.depthwise)
        chain.pool = streamed_pool(lowering, chain.depthwise);
    return chain;
}

static gboolean same_window(const QnetNode *a, const QnetNode *b)
{
    return a && b ? memcmp(&a->window, &b->window, sizeof a->window) == 0 : a == b;
}

static gboolean is_head(const QnetLowering *lowering, const Chain *chain)
{
    return is_float_conv(lowering, chain->conv) && chain->conv->groups == 1 &&
           !qnet_lowering_wants_levels(lowering, chain_output(chain));
}

/* A detector's heads have a few channels each, and would each waste most of a block. Adds those
 * that can share the first chain's step, and returns the number of chains. */
static int gather_heads(const QnetLowering *lowering, const QnetBuffer *input,
                        Chain chains[MAX_SIBLINGS])
{
    int n_chains = 1;

    if (input->dynamic || !is_head(lowering, &chains[0]))
        return n_chains;

    const GPtrArray *const readers =
        qnet_forms(lowering, qnet_node_input(chains[0].conv, 0))->readers;
    for (guint i = 0; i < MIN(readers->len, MAX_SIBLINGS) && n_chains < MAX_SIBLINGS; i++) {
        const QnetNode *const reader = readers->pdata[i];

        if (reader == chains[0].conv || qnet_forms(lowering, reader->output)->done ||
            !is_float_conv(lowering, reader))
            continue;

        const Chain chain = find_chain(lowering, reader, input);
        if (is_head(lowering, &chain) && same_window(chain.conv, chains[0].conv) &&
            same_window(chain.depthwise, chains[0].depthwise))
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
        output->n_channels += count_channels(lowering, tensor);
    }
    return output;
}

static QnetStep *new_step(const QnetLowering *lowering, const Chain *chains, int n_chains,
                          const QnetBuffer *input, QnetBuffer *output)
{
    g_autoptr(GArray) conv = g_array_new(FALSE, FALSE, sizeof(QnetFilter));
    g_autoptr(GArray) depthwise = g_array_new(FALSE, FALSE, sizeof(QnetFilter));

    for (int i = 0; i < n_chains; i++) {
        if (chains[i].conv)
            qnet_filters_append(conv, chains[i].conv);
        if (chains[i].depthwise)
            qnet_filters_append(depthwise, chains[i].depthwise);
    }
    if (!chains[0].depthwise)
        return qnet_conv_step_new(lowering->kernels, chains[0].conv, conv, input, output);

    const QnetStream stream = {chains[0].conv ? conv : NULL, depthwise, chains[0].depthwise,
                               chains[0].pool != NULL};
    return qnet_stream_step_new(&stream, input, output);
}

static void claim_layers(QnetLowering *lowering, const Chain *chain, QnetStep *step)
{
    const QnetNode *const layers[] = {chain->conv, chain->depthwise, chain->pool};

    for (gsize i = 0; i < G_N_ELEMENTS(layers); i++) {
        if (!layers[i])
            continue;
        qnet_step_add_layer(step, layers[i]);
        qnet_forms(lowering, layers[i]->output)->done = TRUE;
        if (layers[i]->op == QNET_OP_CONV)
            lowering->packing_budget -= qnet_conv_packed_size(lowering, layers[i]);
    }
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
