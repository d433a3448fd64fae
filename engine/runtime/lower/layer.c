#include "runtime/lower/layer.h"

#include <math.h>

#include "runtime/lower/lower.h"

const QnetTensor *qnet_layer_output(const QnetLayer *layer)
{
    const QnetNode *const last = layer->prelu ? layer->prelu : layer->sum;

    if (last)
        return last->output;
    return layer->function.n_nodes ? qnet_function_output(&layer->function) : layer->conv->output;
}

/* Whether it becomes levels whose codes the step may adjust. */
static gboolean has_free_levels(const QnetLowering *lowering, const QnetTensor *tensor)
{
    return qnet_lowering_wants_levels(lowering, tensor) && !qnet_forms(lowering, tensor)->grid;
}

static void find_function(QnetLowering *lowering, QnetLayer *layer)
{
    const QnetTensor *const input = layer->conv->output;
    const GPtrArray *const readers = qnet_forms(lowering, input)->readers;
    const QnetFunction function =
        qnet_function_find(lowering, input, readers->len ? readers->pdata[0] : NULL, TRUE);
    const QnetTensor *const output = qnet_function_output(&function);

    if (function.n_nodes == 0)
        return;
    if (input->grid.kind
            ? output->grid.kind != QNET_GRID_NONE
            : has_free_levels(lowering, output) && qnet_function_fit(&function, &layer->curve))
        layer->function = function;
}

/* Files often list a shortcut's pool or padding after the convolution that it meets. */
static gboolean catch_up(QnetLowering *lowering, const QnetTensor *tensor, int n_nodes)
{
    const QnetNode *const node = tensor->producer;

    if (!node || qnet_forms(lowering, tensor)->done)
        return TRUE;
    if (n_nodes == 0 ||
        (node->op != QNET_OP_MAX_POOL && node->op != QNET_OP_PAD && node->op != QNET_OP_RESIZE))
        return FALSE;
    for (guint i = 1; i < node->inputs->len; i++)
        if (qnet_node_input(node, i) && !qnet_lowering_is_known(lowering, qnet_node_input(node, i)))
            return FALSE;
    if (!catch_up(lowering, qnet_node_input(node, 0), n_nodes - 1))
        return FALSE;
    qnet_lower(lowering, node);
    return TRUE;
}

static void find_sum(QnetLowering *lowering, QnetLayer *layer)
{
    const QnetTensor *const own = qnet_layer_output(layer);
    const QnetNode *const sum = qnet_lowering_sole_reader(lowering, own);

    if (!sum || sum->op != QNET_OP_ADD || !has_free_levels(lowering, sum->output))
        return;

    const QnetTensor *const other = qnet_node_input(sum, qnet_node_input(sum, 0) == own);
    if (qnet_shape_equal(qnet_example_shape(lowering, own), qnet_example_shape(lowering, other)) &&
        catch_up(lowering, other, 2) && qnet_forms(lowering, other)->levels) {
        layer->sum = sum;
        layer->residual = other;
    }
}

static void find_prelu(const QnetLowering *lowering, QnetLayer *layer)
{
    const QnetTensor *const input = qnet_layer_output(layer);
    const QnetNode *const prelu = qnet_lowering_sole_reader(lowering, input);

    if (!prelu || prelu->op != QNET_OP_PRELU || qnet_node_has_activation(input->producer) ||
        qnet_node_has_activation(prelu) || !has_free_levels(lowering, prelu->output) ||
        !qnet_is_channel_constant(qnet_node_input(prelu, 1),
                                  qnet_example_channels(lowering, input)))
        return;

    const QnetTensor *const slopes = qnet_node_input(prelu, 1);
    for (gssize i = 0; i < qnet_shape_elements(&slopes->shape); i++)
        if (!isfinite(slopes->values[i]))
            return;
    layer->prelu = prelu;
}

QnetLayer qnet_layer_find(QnetLowering *lowering, const QnetNode *conv)
{
    QnetLayer layer = {conv};

    if (qnet_own_grid(conv)) {
        find_function(lowering, &layer);
    } else if (qnet_forms(lowering, conv->output)->ranges && conv->activation.slope == 1) {
        find_function(lowering, &layer);
        find_sum(lowering, &layer);
        find_prelu(lowering, &layer);
    }
    return layer;
}

float qnet_layer_slope(const QnetLayer *layer, int c)
{
    if (!layer->prelu)
        return layer->conv->activation.slope;

    const QnetTensor *const slopes = qnet_node_input(layer->prelu, 1);
    return slopes->values[c % qnet_shape_elements(&slopes->shape)];
}

void qnet_layer_claim(QnetLowering *lowering, const QnetLayer *layer, QnetStep *step)
{
    if (!layer->conv)
        return;
    lowering->packing_budget -= qnet_conv_packed_size(lowering, layer->conv);
    qnet_lowering_claim(lowering, layer->conv, step);
    qnet_function_claim(&layer->function, step);
    if (layer->sum)
        qnet_lowering_claim(lowering, layer->sum, step);
    if (layer->prelu)
        qnet_lowering_claim(lowering, layer->prelu, step);
}
