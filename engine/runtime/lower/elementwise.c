/* Activations, requantisation, sums, products and arithmetic with a constant for each channel,
 * where no convolution has taken them along. They run on integers only where their input is levels.
 */
#include "runtime/lower/function.h"
#include "runtime/lower/lower.h"

static void add_blend(QnetLowering *lowering, const QnetNode *node, const QnetBlend *blends,
                      const QnetBuffer *a, const QnetBuffer *b)
{
    const QnetBuffer *const output = qnet_lowering_new_result(
        lowering, node->output, qnet_lowering_wants_levels(lowering, node->output));

    qnet_lowering_add_step(lowering, qnet_blend_step_new(blends, a, b, output, qnet_own_grid(node)),
                           node);
}

/* From one grid to another a table is exact, whatever the format's way of rounding. */
static void add_table(QnetLowering *lowering, const QnetNode *node, const QnetBuffer *input,
                      const QnetGrid *from)
{
    const QnetActivation *const activation = &node->activation;
    const QnetGrid *const to = qnet_own_grid(node);
    guint8 table[256];

    for (int level = 0; level < 256; level++) {
        const float value = qnet_grid_real(from, level - (int)input->codes[0].zero + from->zero);
        const float leaked = value < 0 ? value * activation->slope : value;

        table[level] = qnet_grid_level(to, fminf(fmaxf(leaked, activation->min), activation->max)) +
                       qnet_grid_offset(to);
    }
    qnet_lowering_add_step(
        lowering,
        qnet_lookup_step_new(table, 1, input,
                             qnet_lowering_new_result(lowering, node->output, TRUE)),
        node);
}

void qnet_settle_levels(QnetLowering *lowering, const QnetNode *node, QnetBuffer *moved,
                        const QnetGrid *moved_grid)
{
    if (qnet_lowering_is_bare(lowering, node)) {
        qnet_forms(lowering, node->output)->levels = moved;
    } else if (moved_grid && qnet_own_grid(node)) {
        add_table(lowering, node, moved, moved_grid);
    } else {
        g_autofree QnetBlend *blends = qnet_blends_new(moved->n_channels, &node->activation);

        add_blend(lowering, node, blends, moved, NULL);
    }
}

gboolean qnet_lower_identity(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const input = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, input);

    if (!qnet_lowering_is_image(lowering, node->output))
        return FALSE;
    if (forms->levels) {
        qnet_settle_levels(lowering, node, qnet_lowering_get_levels(lowering, input), forms->grid);
        return TRUE;
    }
    if (!forms->floats || !qnet_own_grid(node) || qnet_node_has_activation(node))
        return FALSE;

    const QnetBuffer *const floats = qnet_lowering_get_floats(lowering, input);
    const QnetBuffer *const levels = qnet_lowering_new_result(lowering, node->output, TRUE);
    qnet_lowering_add_step(lowering, qnet_quantise_step_new(floats, levels, qnet_own_grid(node)),
                           node);
    return TRUE;
}

static gboolean is_like_output(const QnetLowering *lowering, const QnetNode *node,
                               const QnetTensor *tensor)
{
    return qnet_lowering_is_image(lowering, tensor) &&
           qnet_shape_equal(qnet_example_shape(lowering, tensor),
                            qnet_example_shape(lowering, node->output));
}

/* One value for each channel, as squeeze-and-excitation gives. */
static gboolean is_gate(const QnetLowering *lowering, const QnetNode *node,
                        const QnetTensor *tensor)
{
    const QnetShape shape = {4, {1, qnet_example_channels(lowering, node->output), 1, 1}};

    return qnet_lowering_is_image(lowering, tensor) &&
           qnet_shape_equal(qnet_example_shape(lowering, tensor), &shape);
}

/* Whether it has the result's pixels, and either its channels or one for them all. */
static gboolean covers_output(const QnetLowering *lowering, const QnetNode *node,
                              const QnetTensor *tensor)
{
    QnetShape mask = *qnet_example_shape(lowering, node->output);

    mask.dims[1] = 1;
    return is_like_output(lowering, node, tensor) ||
           (qnet_lowering_is_image(lowering, tensor) &&
            qnet_shape_equal(qnet_example_shape(lowering, tensor), &mask));
}

/* The levels of a tensor that covers the result, in each of the result's channels. */
static const QnetBuffer *get_operand(QnetLowering *lowering, const QnetNode *node,
                                     const QnetTensor *tensor)
{
    QnetBuffer *const levels = qnet_lowering_get_levels(lowering, tensor);

    if (is_like_output(lowering, node, tensor))
        return levels;

    QnetBuffer *const copies =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);
    g_autofree QnetChannel *channels = g_new(QnetChannel, copies->n_channels);
    for (int c = 0; c < copies->n_channels; c++) {
        channels[c] = (QnetChannel){levels, 0};
        copies->codes[c] = levels->codes[0];
    }
    qnet_lowering_assemble(lowering, channels, copies);
    return copies;
}

static gboolean lower_sum(QnetLowering *lowering, const QnetNode *node)
{
    const QnetBuffer *inputs[2];

    if (!covers_output(lowering, node, qnet_node_input(node, 0)) ||
        !covers_output(lowering, node, qnet_node_input(node, 1)) ||
        !qnet_lowering_inputs_suit_levels(lowering, node))
        return FALSE;
    for (int i = 0; i < 2; i++)
        inputs[i] = get_operand(lowering, node, qnet_node_input(node, i));

    g_autofree QnetBlend *blends = qnet_blends_new(inputs[0]->n_channels, &node->activation);
    for (int c = 0; node->op == QNET_OP_SUB && c < inputs[0]->n_channels; c++)
        blends[c].factors[1] = -1;
    add_blend(lowering, node, blends, inputs[0], inputs[1]);
    return TRUE;
}

gboolean qnet_is_channel_constant(const QnetTensor *tensor, int n_channels)
{
    const gssize count = qnet_shape_elements(&tensor->shape);
    const int rank = tensor->shape.rank;

    return tensor->values && (count == 1 || (count == n_channels && rank >= 3 &&
                                             tensor->shape.dims[rank - 3] == n_channels));
}

static gboolean has_channel_constant(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const input = qnet_node_input(node, 0);

    return is_like_output(lowering, node, input) &&
           qnet_is_channel_constant(qnet_node_input(node, 1),
                                    qnet_example_channels(lowering, input)) &&
           (node->op != QNET_OP_PRELU || node->activation.slope == 1);
}

/* The blends must have no activation yet. */
static void extend_blends(QnetBlend *blends, int n_channels, const QnetNode *node)
{
    const QnetTensor *const constant = qnet_node_input(node, 1);

    for (int c = 0; c < n_channels; c++) {
        const float value = constant->values[c % qnet_shape_elements(&constant->shape)];

        blends[c].activation = node->activation;
        if (node->op == QNET_OP_MUL) {
            blends[c].factors[0] *= value;
            blends[c].bias *= value;
        } else if (node->op == QNET_OP_PRELU) {
            blends[c].activation.slope = value;
        } else {
            blends[c].bias += node->op == QNET_OP_SUB ? -value : value;
        }
    }
}

/* The next node that the same blend can do, as the sum in a batch norm; or NULL. */
static const QnetNode *next_in_blend(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetNode *const next = qnet_lowering_sole_reader(lowering, node->output);

    if (!next || node->op == QNET_OP_PRELU || qnet_node_has_activation(node) ||
        qnet_lowering_has_codes(lowering, node->output))
        return NULL;

    const gboolean blends = next->op == QNET_OP_ADD || next->op == QNET_OP_SUB ||
                            next->op == QNET_OP_MUL || next->op == QNET_OP_PRELU;
    return blends && has_channel_constant(lowering, next) ? next : NULL;
}

static gboolean lower_with_constant(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const input = qnet_node_input(node, 0);

    if (!qnet_forms(lowering, input)->levels || !has_channel_constant(lowering, node))
        return FALSE;

    const QnetBuffer *const levels = qnet_lowering_get_levels(lowering, input);
    g_autofree QnetBlend *blends = qnet_blends_new(levels->n_channels, &QNET_NO_ACTIVATION);
    for (const QnetNode *next = node; next; next = next_in_blend(lowering, node)) {
        node = next;
        extend_blends(blends, levels->n_channels, node);
        qnet_forms(lowering, node->output)->done = TRUE;
    }
    add_blend(lowering, node, blends, levels, NULL);
    return TRUE;
}

static gboolean can_multiply(const QnetLowering *lowering, const QnetNode *node,
                             const QnetTensor *a)
{
    return is_like_output(lowering, node, a) && node->activation.slope == 1 &&
           qnet_lowering_wants_levels(lowering, node->output);
}

static void add_product(QnetLowering *lowering, const QnetNode *node, const QnetBuffer *a,
                        const QnetBuffer *b)
{
    const QnetBuffer *const output = qnet_lowering_new_result(lowering, node->output, TRUE);
    QnetStep *const step =
        qnet_multiply_step_new(&node->activation, a, b, output, qnet_own_grid(node));

    qnet_lowering_claim(lowering, node, step);
    qnet_lowering_add_step(lowering, step, NULL);
}

static gboolean lower_gating(QnetLowering *lowering, const QnetNode *node, const QnetTensor *a,
                             const QnetTensor *gate)
{
    if (!qnet_forms(lowering, a)->levels || !can_multiply(lowering, node, a) ||
        !is_gate(lowering, node, gate))
        return FALSE;

    const QnetBuffer *const levels = qnet_lowering_get_levels(lowering, a);
    add_product(lowering, node, levels, qnet_lowering_get_plain(lowering, gate));
    return TRUE;
}

static gboolean lower_product(QnetLowering *lowering, const QnetNode *node)
{
    const int first = is_like_output(lowering, node, qnet_node_input(node, 0)) ? 0 : 1;
    const QnetTensor *const a = qnet_node_input(node, first);
    const QnetTensor *const b = qnet_node_input(node, 1 - first);

    if (!covers_output(lowering, node, b))
        return lower_gating(lowering, node, a, b);
    if (!can_multiply(lowering, node, a) || !qnet_lowering_inputs_suit_levels(lowering, node))
        return FALSE;

    const QnetBuffer *const levels = qnet_lowering_get_levels(lowering, a);
    add_product(lowering, node, levels, get_operand(lowering, node, b));
    return TRUE;
}

/* PyTorch's expand_as() spells out what the product would broadcast anyway. */
gboolean qnet_lower_expand(QnetLowering *lowering, const QnetNode *node)
{
    const QnetNode *const product = qnet_lowering_sole_reader(lowering, node->output);

    return product && product->op == QNET_OP_MUL && qnet_lowering_is_bare(lowering, node) &&
           lower_gating(lowering, product,
                        qnet_node_input(product, qnet_node_input(product, 0) == node->output),
                        qnet_node_input(node, 0));
}

gboolean qnet_lower_binary(QnetLowering *lowering, const QnetNode *node)
{
    return qnet_lowering_is_image(lowering, node->output) &&
           (lower_with_constant(lowering, node) ||
            (node->op == QNET_OP_MUL && lower_product(lowering, node)) ||
            ((node->op == QNET_OP_ADD || node->op == QNET_OP_SUB) && lower_sum(lowering, node)));
}

/* A blend does one linear node, and is quicker than a table for each channel. */
static gboolean suits_blend(const QnetFunction *function)
{
    const QnetOp op = function->nodes[0]->op;

    return function->n_nodes == 1 &&
           (op == QNET_OP_IDENTITY || op == QNET_OP_ADD || op == QNET_OP_MUL);
}

static void add_lookup(QnetLowering *lowering, const QnetFunction *function)
{
    const QnetBuffer *const input = qnet_lowering_get_unmapped(lowering, function->input);
    const QnetBuffer *const output =
        qnet_lowering_new_result(lowering, qnet_function_output(function), TRUE);
    const gboolean alike = qnet_codes_are_uniform(input->codes, input->n_channels) &&
                           qnet_codes_are_uniform(output->codes, output->n_channels);
    const int n_tables = alike ? 1 : input->n_channels;
    g_autofree guint8 *tables = g_malloc_n(n_tables, 256);

    for (int c = 0; c < n_tables; c++)
        qnet_function_tabulate(function, &input->codes[c], &output->codes[c],
                               tables + (gsize)c * 256);
    lowering->packing_budget -= (gint64)n_tables * 256 * function->n_nodes;

    QnetStep *const step = qnet_lookup_step_new(tables, n_tables, input, output);
    qnet_function_claim(function, step);
    qnet_lowering_add_step(lowering, step, NULL);
}

gboolean qnet_lower_function(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const tensor = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, tensor);

    if (!forms->levels && !forms->mapping)
        return FALSE;

    const QnetFunction function = qnet_function_find(lowering, tensor, node, FALSE);
    const QnetTensor *const result = qnet_function_output(&function);
    if (function.n_nodes == 0 || (forms->levels && suits_blend(&function)))
        return FALSE;
    if (qnet_lowering_wants_levels(lowering, result)) {
        add_lookup(lowering, &function);
        return TRUE;
    }
    return (forms->grid || forms->mapping) && qnet_forms(lowering, result)->feeds_conv &&
           qnet_function_defer(&function, qnet_lowering_get_unmapped(lowering, tensor));
}

gboolean qnet_lower_sigmoid(QnetLowering *lowering, const QnetNode *node)
{
    if (!qnet_lowering_is_bare(lowering, node))
        return FALSE;

    const QnetBuffer *const input = qnet_lowering_get_plain(lowering, qnet_node_input(node, 0));
    QnetForms *const result = qnet_forms(lowering, node->output);
    result->plain = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    qnet_lowering_add_step(lowering, qnet_sigmoid_step_new(input, result->plain), node);
    return TRUE;
}
