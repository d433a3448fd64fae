/* Nodes that rearrange, pool or resize pixels. Levels keep their codes through them. */
#include <string.h>

#include "runtime/lower/lower.h"

static gboolean keeps_channels(const QnetLowering *lowering, const QnetNode *node, int n_channels)
{
    if (qnet_example_shape(lowering, node->output)->dims[1] != n_channels)
        return FALSE;
    for (int c = 0; node->op != QNET_OP_MAX_POOL && c < n_channels; c++)
        if (qnet_sized_graph_source_index(lowering->example, node, 1, c) != c)
            return FALSE;
    return TRUE;
}

/* Pooling shifts the mean, which the next convolution's bias relies on. */
static void update_means(QnetBuffer *buffer, const GArray *ranges)
{
    for (int c = 0; ranges && c < buffer->n_channels; c++) {
        QnetCode *const code = &buffer->codes[c];

        if (code->scale > 0)
            code->mean = CLAMP(g_array_index(ranges, QnetRange, c).mean / code->scale + code->zero,
                               0, UINT8_MAX);
    }
}

static gboolean interpolates(const QnetNode *node)
{
    return node->op == QNET_OP_RESIZE && node->resize.sampling == QNET_SAMPLING_LINEAR;
}

/* Whether a result between the input's levels may be rounded to them. A quantised file says. */
static gboolean can_round(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetGrid *const grid = qnet_forms(lowering, qnet_node_input(node, 0))->grid;

    return grid ? qnet_grid_equal(grid, &node->output->grid)
                : qnet_lowering_wants_levels(lowering, node->output);
}

gboolean qnet_lower_spatial(QnetLowering *lowering, const QnetNode *node)
{
    const QnetForms *const forms = qnet_forms(lowering, qnet_node_input(node, 0));

    if (!forms->levels || !qnet_lowering_is_image(lowering, node->output) ||
        (interpolates(node) && !can_round(lowering, node)) ||
        !keeps_channels(lowering, node, forms->levels->n_channels))
        return FALSE;

    const QnetBuffer *const input = qnet_lowering_get_levels(lowering, qnet_node_input(node, 0));
    QnetBuffer *const output =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);
    memcpy(output->codes, input->codes, input->n_channels * sizeof *input->codes);
    output->seven_bits = input->seven_bits;
    if (qnet_lowering_is_bare(lowering, node))
        update_means(output, qnet_forms(lowering, node->output)->ranges);
    qnet_lowering_add_step(lowering,
                           node->op == QNET_OP_MAX_POOL
                               ? qnet_max_pool_step_new(node, input, output)
                           : interpolates(node) ? qnet_interpolate_step_new(node, input, output)
                                                : qnet_resample_step_new(node, input, output),
                           node);
    qnet_settle_levels(lowering, node, output, forms->grid);
    return TRUE;
}

static gboolean averages_whole_windows(const QnetLowering *lowering, const QnetNode *node)
{
    if (node->op == QNET_OP_REDUCE_MEAN) {
        const QnetTensor *const axes = qnet_node_input(node, 1);
        guint chosen = 0;

        for (gssize i = 0; axes && axes->values && i < qnet_shape_elements(&axes->shape); i++)
            chosen |= 1u << ((int)axes->values[i] + 4) % 4;
        return chosen == (1u << 2 | 1u << 3);
    }

    const QnetWindow *const window = &node->window;
    return window->global ||
           (window->padding == QNET_PADDING_EXPLICIT && !window->round_up &&
            qnet_window_axis_is_plain(&window->x) && qnet_window_axis_is_plain(&window->y));
}

gboolean qnet_lower_average(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const tensor = qnet_node_input(node, 0);
    const QnetMapping *const mapping = qnet_forms(lowering, tensor)->mapping;

    if (!(mapping || qnet_forms(lowering, tensor)->levels) || qnet_node_has_activation(node) ||
        !averages_whole_windows(lowering, node))
        return FALSE;

    const QnetBuffer *const input = qnet_lowering_get_unmapped(lowering, tensor);
    QnetForms *const result = qnet_forms(lowering, node->output);
    result->plain = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    qnet_lowering_add_step(
        lowering,
        qnet_average_step_new(node, input, mapping ? mapping->values : NULL, result->plain), node);
    return TRUE;
}

/* The input channel that gives channel `c` at one place in each square. */
static int depth_source(const QnetNode *node, int n_channels, int place, int c)
{
    return node->blocks.channels_first ? c * node->blocks.size * node->blocks.size + place
                                       : place * n_channels + c;
}

gboolean qnet_lower_depth_to_space(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const tensor = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, tensor);
    const int area = node->blocks.size * node->blocks.size;
    const int n_channels = qnet_example_channels(lowering, node->output);

    if (!forms->levels || !qnet_lowering_is_image(lowering, node->output))
        return FALSE;
    for (int i = 0; i < area * n_channels; i++) {
        const QnetCode pair[] = {
            forms->levels->codes[depth_source(node, n_channels, 0, i / area)],
            forms->levels->codes[depth_source(node, n_channels, i % area, i / area)]};

        if (!qnet_codes_are_uniform(pair, 2))
            return FALSE;
    }

    /* Each place's channels first get whole blocks. */
    QnetBuffer *const input = qnet_lowering_get_levels(lowering, tensor);
    QnetBuffer *const sorted = qnet_lowering_new_buffer(lowering, tensor, QNET_STORAGE_LEVELS);
    QnetBuffer *const output =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);
    const int padded = qnet_buffer_blocks(output) * QNET_BLOCK;
    g_autofree QnetChannel *channels = g_new0(QnetChannel, (gsize)area * padded);

    g_clear_pointer(&sorted->codes, g_free);
    sorted->n_channels = area * padded;
    lowering->packing_budget -= (gint64)sorted->n_channels * QNET_STEP_SIZE;
    for (int c = 0; c < n_channels; c++) {
        output->codes[c] = input->codes[depth_source(node, n_channels, 0, c)];
        for (int place = 0; place < area; place++)
            channels[place * padded + c] =
                (QnetChannel){input, depth_source(node, n_channels, place, c)};
    }
    if (qnet_lowering_is_bare(lowering, node))
        update_means(output, qnet_forms(lowering, node->output)->ranges);
    qnet_lowering_assemble(lowering, channels, sorted);
    qnet_lowering_add_step(lowering,
                           qnet_depth_to_space_step_new(node->blocks.size, sorted, output), node);
    qnet_settle_levels(lowering, node, output, forms->grid);
    return TRUE;
}

gboolean qnet_lower_transpose(QnetLowering *lowering, const QnetNode *node)
{
    static const QnetShape to_channels_last = {4, {0, 2, 3, 1}};
    const QnetTensor *const input = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, input);
    QnetForms *const result = qnet_forms(lowering, node->output);

    if (!qnet_lowering_is_bare(lowering, node) || !(forms->levels || forms->floats) ||
        !qnet_shape_equal(&node->permutation, &to_channels_last))
        return FALSE;
    result->plain = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    qnet_lowering_add_step(lowering, qnet_lowering_export(lowering, input, TRUE, result->plain, 0),
                           node);
    return TRUE;
}

gboolean qnet_lower_reshape(QnetLowering *lowering, const QnetNode *node)
{
    if (!qnet_lowering_is_bare(lowering, node))
        return FALSE;

    const QnetBuffer *const input = qnet_lowering_get_plain(lowering, qnet_node_input(node, 0));
    QnetBuffer *const output = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    output->base = input->base;
    qnet_forms(lowering, node->output)->plain = output;
    return TRUE;
}
