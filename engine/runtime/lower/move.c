/* Nodes that rearrange values. Levels keep their codes through them. */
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
static void update_means(QnetBuffer *buffer)
{
    const GArray *const ranges = buffer->tensor->ranges;

    for (int c = 0; ranges && (int)ranges->len == buffer->n_channels && c < buffer->n_channels;
         c++) {
        QnetCode *const code = &buffer->codes[c];

        if (code->scale > 0)
            code->mean = CLAMP(g_array_index(ranges, QnetRange, c).mean / code->scale + code->zero,
                               0, UINT8_MAX);
    }
}

gboolean qnet_lower_spatial(QnetLowering *lowering, const QnetNode *node)
{
    const QnetForms *const forms = qnet_forms(lowering, qnet_node_input(node, 0));
    const QnetBuffer *const input = forms->levels;

    if (!input || !qnet_lowering_is_image(lowering, node->output) ||
        (node->op == QNET_OP_RESIZE && node->resize.sampling == QNET_SAMPLING_LINEAR) ||
        !keeps_channels(lowering, node, input->n_channels))
        return FALSE;

    QnetBuffer *const output =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);
    memcpy(output->codes, input->codes, input->n_channels * sizeof *input->codes);
    output->seven_bits = input->seven_bits;
    if (qnet_lowering_is_bare(lowering, node))
        update_means(output);
    qnet_lowering_add_step(lowering,
                           node->op == QNET_OP_MAX_POOL
                               ? qnet_max_pool_step_new(node, input, output)
                               : qnet_resample_step_new(node, input, output),
                           node);
    qnet_settle_levels(lowering, node, output, forms->grid);
    return TRUE;
}

static void join(QnetLowering *lowering, const QnetNode *node, const QnetBuffer *input,
                 QnetBuffer *output, int first_channel)
{
    memcpy(output->codes + first_channel, input->codes, input->n_channels * sizeof *input->codes);
    qnet_lowering_add_step(lowering, qnet_join_step_new(input, output, first_channel), node);
}

static gboolean is_on_grid(const QnetBuffer *levels, const QnetGrid *grid)
{
    QnetCode code;

    qnet_codes_from_grid(&code, 1, grid);
    return grid->max - grid->min == UINT8_MAX && levels->codes[0].scale == code.scale &&
           levels->codes[0].zero == code.zero &&
           qnet_codes_are_uniform(levels->codes, levels->n_channels);
}

gboolean qnet_lower_concat(QnetLowering *lowering, const QnetNode *node)
{
    if (!qnet_lowering_is_image(lowering, node->output) || (node->axis != 1 && node->axis != -3) ||
        !qnet_lowering_inputs_suit_levels(lowering, node))
        return FALSE;

    QnetBuffer *const output =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);
    int first_channel = 0;
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetBuffer *const input =
            qnet_lowering_get_levels(lowering, qnet_node_input(node, i));

        join(lowering, node, input, output, first_channel);
        first_channel += input->n_channels;
    }
    if (node->output->grid.kind && !qnet_node_has_activation(node) &&
        is_on_grid(output, &node->output->grid))
        qnet_forms(lowering, node->output)->levels = output;
    else
        qnet_settle_levels(lowering, node, output, NULL);
    return TRUE;
}

/* The added channels keep a scale of 0, so whatever their levels are, they stand for 0. */
gboolean qnet_lower_pad(QnetLowering *lowering, const QnetNode *node)
{
    enum {
        N_PADS = 8,
        AFTER_CHANNELS = 5
    };
    const QnetBuffer *const input = qnet_forms(lowering, qnet_node_input(node, 0))->levels;
    const QnetTensor *const pads = qnet_node_input(node, 1);
    const QnetTensor *const value = qnet_node_input(node, 2);

    if (!input || !qnet_lowering_is_image(lowering, node->output) || !pads->values ||
        qnet_shape_elements(&pads->shape) != N_PADS ||
        (value && (!value->values || value->values[0] != 0)))
        return FALSE;
    for (int i = 0; i < N_PADS; i++)
        if (i == AFTER_CHANNELS ? pads->values[i] < 0 : pads->values[i] != 0)
            return FALSE;

    QnetBuffer *const output =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);
    join(lowering, node, input, output, 0);
    qnet_settle_levels(lowering, node, output, NULL);
    return TRUE;
}

gboolean qnet_lower_transpose(QnetLowering *lowering, const QnetNode *node)
{
    static const QnetShape to_channels_first = {4, {0, 3, 1, 2}},
                           to_channels_last = {4, {0, 2, 3, 1}};
    const QnetTensor *const input = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, input);
    QnetForms *const result = qnet_forms(lowering, node->output);

    if (!qnet_lowering_is_bare(lowering, node))
        return FALSE;
    if (forms->is_picture && !input->producer && lowering->picture->channels_last &&
        qnet_shape_equal(&node->permutation, &to_channels_first)) {
        result->is_picture = TRUE;
        return TRUE;
    }
    if (!(forms->levels || forms->floats) ||
        !qnet_shape_equal(&node->permutation, &to_channels_last))
        return FALSE;
    result->plain = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    qnet_lowering_add_step(lowering, qnet_lowering_export(lowering, input, TRUE, result->plain),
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
