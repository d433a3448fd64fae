/* Rules that fold their neighbours into convolutions. */
#include "graph/rules/rules.h"

#include <math.h>

/* The number of output channels, or 0 if the node is not a convolution with constant weights. */
static int count_filters(const QnetNode *node)
{
    const QnetTensor *const weights =
        node && node->op == QNET_OP_CONV ? qnet_node_input(node, 1) : NULL;

    if (!weights || !weights->values || weights->shape.rank != 4 ||
        qnet_shape_elements(&weights->shape) == 0)
        return 0;
    return weights->shape.dims[0];
}

/* Gives the node a new constant input: a copy of `values`, or zeros. */
static gboolean replace_constant(QnetPass *pass, QnetNode *node, guint index,
                                 const QnetShape *shape, const float *values, GError **error)
{
    QnetTensor *const tensor =
        qnet_graph_add_constant(pass->graph, node->name, shape, values, error);

    if (tensor)
        qnet_pass_set_input(pass, node, index, tensor);
    return tensor != NULL;
}

static gboolean make_private(QnetPass *pass, QnetNode *node, guint index, GError **error)
{
    const QnetTensor *const tensor = qnet_node_input(node, index);

    return pass->uses[tensor->index] == 1 ||
           replace_constant(pass, node, index, &tensor->shape, tensor->values, error);
}

gboolean qnet_rule_add_missing_bias(QnetPass *pass, QnetNode *conv, GError **error)
{
    const QnetShape shape = {1, {count_filters(conv)}};

    return shape.dims[0] == 0 || qnet_node_input(conv, 2) ||
           replace_constant(pass, conv, 2, &shape, NULL, error);
}

/* Whether the node puts nothing but zeros around the rows and columns of a picture. */
static gboolean is_zero_border(const QnetNode *pad)
{
    if (!pad || pad->op != QNET_OP_PAD || qnet_node_has_activation(pad))
        return FALSE;

    const QnetTensor *const x = qnet_node_input(pad, 0), *const pads = qnet_node_input(pad, 1);
    const QnetTensor *const filler = qnet_node_input(pad, 2);
    const QnetGrid *const grid = &pad->output->grid;

    if (!x || !qnet_tensor_is_plain_constant(pads) || qnet_shape_elements(&pads->shape) != 8)
        return FALSE;
    if (filler &&
        !(filler->values && qnet_shape_elements(&filler->shape) == 1 && filler->values[0] == 0))
        return FALSE;
    if (qnet_tensor_has_grid(pad->output) &&
        !(qnet_grid_equal(grid, &x->grid) && grid->min <= grid->zero && grid->zero <= grid->max))
        return FALSE;
    for (int i = 0; i < 8; i++) {
        const float size = pads->values[i];

        if (size != truncf(size) || size < 0 || size > (i % 4 < 2 ? 0 : QNET_MAX_WINDOW))
            return FALSE;
    }
    return TRUE;
}

static gboolean widen(int *pad, float extra)
{
    if (*pad < 0 || *pad > QNET_MAX_WINDOW - (int)extra)
        return FALSE;
    *pad += (int)extra;
    return TRUE;
}

void qnet_rule_fold_padding(QnetPass *pass, QnetNode *conv)
{
    const QnetNode *const pad = qnet_node_input(conv, 0)->producer;
    QnetWindow window = conv->window;

    if (window.padding != QNET_PADDING_EXPLICIT || !is_zero_border(pad))
        return;

    const float *const pads = qnet_node_input(pad, 1)->values;
    if (widen(&window.y.pad_begin, pads[2]) && widen(&window.x.pad_begin, pads[3]) &&
        widen(&window.y.pad_end, pads[6]) && widen(&window.x.pad_end, pads[7])) {
        conv->window = window;
        qnet_pass_bypass_producer(pass, conv);
    }
}

/* Whether the constant has one value, or one for each channel of a picture. */
static gboolean is_per_channel(const QnetTensor *tensor, int channels)
{
    if (!qnet_tensor_is_plain_constant(tensor) || tensor->shape.rank > 4)
        return FALSE;

    const gssize count = qnet_shape_elements(&tensor->shape);
    return count == 1 || (count == channels && tensor->shape.rank >= 3 &&
                          tensor->shape.dims[tensor->shape.rank - 3] == channels);
}

/* Each of the operand's numbers is for `run` filters in a row, and they then start again. */
static void rewrite_filters(const QnetNode *conv, QnetOp op, const QnetTensor *operand, int run)
{
    const QnetTensor *const weights = qnet_node_input(conv, 1);
    const gsize taps = qnet_shape_elements(&weights->shape) / weights->shape.dims[0];
    float *const bias = qnet_node_input(conv, 2)->values;

    for (int o = 0; o < weights->shape.dims[0]; o++) {
        const float number = operand->values[o / run % qnet_shape_elements(&operand->shape)];

        if (op == QNET_OP_ADD || op == QNET_OP_SUB) {
            bias[o] += op == QNET_OP_ADD ? number : -number;
            continue;
        }

        const float factor = op == QNET_OP_MUL ? number : 1 / number;
        bias[o] *= factor;
        for (gsize i = 0; i < taps; i++)
            weights->values[o * taps + i] *= factor;
    }
}

/* How many filters make one channel of a DepthToSpace, or 0 if the node is not a plain one. */
static int count_places(const QnetNode *node)
{
    const gboolean is_plain = node && node->op == QNET_OP_DEPTH_TO_SPACE &&
                              !qnet_node_has_activation(node) && node->blocks.size >= 1 &&
                              node->blocks.size <= QNET_MAX_WINDOW;

    return is_plain ? node->blocks.size * node->blocks.size : 0;
}

gboolean qnet_rule_fold_into_convolution(QnetPass *pass, QnetNode *node, GError **error)
{
    QnetNode *const before = qnet_pass_private_producer(pass, qnet_node_input(node, 0));
    const int places = count_places(before);
    QnetNode *const conv =
        places ? qnet_pass_private_producer(pass, qnet_node_input(before, 0)) : before;
    const QnetTensor *const operand = qnet_node_input(node, 1);
    const gboolean scales = node->op == QNET_OP_MUL || node->op == QNET_OP_DIV;
    const int channels = count_filters(conv);

    if (channels == 0 || qnet_node_has_activation(conv) || node->inputs->len != 2 ||
        node->output->integer || !is_per_channel(operand, channels / MAX(places, 1)))
        return TRUE;

    const QnetTensor *const weights = qnet_node_input(conv, 1);
    const QnetTensor *const bias = qnet_node_input(conv, 2);
    if ((scales && weights->weight_scales) || !qnet_tensor_is_plain_constant(bias) ||
        qnet_shape_elements(&bias->shape) != channels)
        return TRUE;

    /* A long chain of scales after one huge convolution must not hold up loading. */
    pass->weights_rewritten += scales ? qnet_shape_elements(&weights->shape) : channels;
    if (pass->weights_rewritten > QNET_MAX_KNOWN_WORK)
        return TRUE;

    if ((scales && !make_private(pass, conv, 1, error)) || !make_private(pass, conv, 2, error))
        return FALSE;
    rewrite_filters(conv, node->op, operand, places && before->blocks.channels_first ? places : 1);
    conv->activation = node->activation;
    qnet_node_merge_into_producer(node);
    qnet_rule_lift_activation(pass, before);
    return TRUE;
}
