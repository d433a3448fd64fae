/* AWNN's layers, which must match the reference bit for bit. */
#include "runtime/lower/lower.h"

static gboolean has_signed_grid(const QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetGrid *const grid = qnet_forms(lowering, tensor)->grid;

    return qnet_lowering_is_image(lowering, tensor) && grid && grid->min < 0 && grid->zero == 0;
}

static int count_tables(const QnetNode *lookup)
{
    return (int)(qnet_shape_elements(&qnet_node_input(lookup, 1)->shape) / 256);
}

static gboolean is_lookup(const QnetLowering *lowering, const QnetNode *node)
{
    return node && node->op == QNET_OP_LOOKUP && !qnet_node_has_activation(node) &&
           has_signed_grid(lowering, qnet_node_input(node, 0)) &&
           has_signed_grid(lowering, node->output);
}

/* The lookup's tables in levels, for an input whose zero is `input_zero`. A result that is never
 * negative is stored with zero 0, which lets the next convolution use a faster product. */
static guint8 *translate_tables(const QnetNode *lookup, int input_zero, QnetBuffer *output)
{
    const float *const entries = qnet_node_input(lookup, 1)->values;
    const QnetGrid *const grid = &lookup->output->grid;
    const int n_entries = count_tables(lookup) * 256;
    guint8 *const tables = g_malloc(n_entries);

    output->seven_bits = TRUE;
    for (int i = 0; i < n_entries; i++)
        output->seven_bits &= entries[i] >= 0;

    const int zero = output->seven_bits ? 0 : 128;
    for (int c = 0; c < output->n_channels; c++)
        output->codes[c].zero = output->codes[c].mean = zero;
    for (int i = 0; i < n_entries; i++) {
        const float entry = entries[i / 256 * 256 + MIN(i % 256 - input_zero + 128, 255)];

        tables[i] = (int)fminf(fmaxf(entry, (float)grid->min), (float)grid->max) + zero;
    }
    return tables;
}

gboolean qnet_lower_lookup(QnetLowering *lowering, const QnetNode *node)
{
    if (!is_lookup(lowering, node))
        return FALSE;

    const QnetBuffer *const input = qnet_lowering_get_levels(lowering, qnet_node_input(node, 0));
    QnetBuffer *const output = qnet_lowering_new_result(lowering, node->output, TRUE);
    g_autofree guint8 *tables = translate_tables(node, (int)input->codes[0].zero, output);

    lowering->packing_budget -= (gint64)count_tables(node) * 256;
    qnet_lowering_add_step(lowering,
                           qnet_lookup_step_new(tables, count_tables(node), input, output), node);
    return TRUE;
}

static gboolean fits_kernels(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const a = qnet_node_input(node, 0), *const b = qnet_node_input(node, 1);

    if (!has_signed_grid(lowering, a) || !has_signed_grid(lowering, node->output) ||
        qnet_node_has_activation(node) || node->output->grid.min != INT8_MIN ||
        node->output->grid.max != INT8_MAX)
        return FALSE;
    if (node->op == QNET_OP_FIXED_CONV)
        return qnet_conv_fits(lowering, node);
    return has_signed_grid(lowering, b) &&
           qnet_shape_equal(qnet_example_shape(lowering, a), qnet_example_shape(lowering, b));
}

static QnetStep *new_step(QnetLowering *lowering, const QnetNode *node, const guint8 *table,
                          const QnetBuffer *output)
{
    const QnetTensor *const a = qnet_node_input(node, 0), *const b = qnet_node_input(node, 1);

    if (node->op == QNET_OP_FIXED_CONV)
        return qnet_fixed_conv_step_new(lowering->kernels, node, table,
                                        qnet_lowering_get_levels_or_pixels(lowering, a), output);

    const QnetBuffer *const a_levels = qnet_lowering_get_levels(lowering, a);
    return qnet_fixed_add_step_new(node, table, a_levels, qnet_lowering_get_levels(lowering, b),
                                   output);
}

gboolean qnet_lower_fixed(QnetLowering *lowering, const QnetNode *node)
{
    if (!fits_kernels(lowering, node))
        return FALSE;

    const QnetNode *const reader = qnet_lowering_sole_reader(lowering, node->output);
    const QnetNode *const lookup =
        is_lookup(lowering, reader) && count_tables(reader) == 1 ? reader : NULL;
    const QnetTensor *const result = (lookup ? lookup : node)->output;
    QnetBuffer *const output = qnet_lowering_new_result(lowering, result, TRUE);
    g_autofree guint8 *table = lookup ? translate_tables(lookup, 128, output) : NULL;
    QnetStep *const step = new_step(lowering, node, table, output);

    if (node->op == QNET_OP_FIXED_CONV)
        lowering->packing_budget -= qnet_conv_packed_size(lowering, node);
    if (!step) {
        qnet_forms(lowering, result)->levels = NULL;
        return FALSE;
    }
    qnet_lowering_add_step(lowering, step, node);
    if (lookup)
        qnet_step_add_layer(step, lookup);
    qnet_forms(lowering, result)->done = TRUE;
    return TRUE;
}
