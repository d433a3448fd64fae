/* Rules that turn nodes into activations, and move those and grids into earlier nodes. */
#include "graph/rules/rules.h"
#include "graph/uses.h"

#include <math.h>

static float apply(QnetActivation activation, float value)
{
    if (value < 0)
        value = activation.slope == 0 ? 0 : value * activation.slope;
    return CLAMP(value, activation.min, activation.max);
}

/* FALSE if no single activation does `first` and then `second`. */
static gboolean compose(QnetActivation first, QnetActivation second, QnetActivation *both)
{
    const gboolean first_is_none =
        first.slope == 1 && first.min == -INFINITY && first.max == INFINITY;

    if (!(first.min <= first.max && second.min <= second.max))
        return FALSE;
    if (first_is_none)
        *both = second;
    else if (second.slope == 1 || first.min >= 0)
        *both = (QnetActivation){first.slope, CLAMP(first.min, second.min, second.max),
                                 CLAMP(first.max, second.min, second.max)};
    else if (first.slope >= 0 && second.slope >= 0)
        *both = (QnetActivation){first.slope * second.slope, apply(second, first.min),
                                 apply(second, first.max)};
    else
        return FALSE;

    /* ReLU has one spelling. */
    if (both->slope == 0 && both->max >= 0)
        *both = (QnetActivation){1, MAX(both->min, 0), both->max};
    return TRUE;
}

/* Whether the node is of two inputs, the second one number that does not widen the first. */
static gboolean get_scalar_operand(const QnetPass *pass, const QnetNode *node, float *scalar)
{
    const QnetTensor *const operand = qnet_node_input(node, 1);

    if (node->inputs->len != 2 || !qnet_tensor_is_plain_constant(operand) ||
        qnet_shape_elements(&operand->shape) != 1 ||
        operand->shape.rank > MAX(qnet_tensor_rank(qnet_node_input(node, 0), pass->ranks), 0))
        return FALSE;
    *scalar = operand->values[0];
    return isfinite(*scalar);
}

static gboolean is_negation(const QnetPass *pass, const QnetNode *node)
{
    float scalar;

    return node && node->op == QNET_OP_MUL && qnet_node_input(node, 0) &&
           get_scalar_operand(pass, node, &scalar) && scalar == -1;
}

void qnet_rule_put_constant_second(QnetNode *node)
{
    const gboolean commutes = node->op == QNET_OP_ADD || node->op == QNET_OP_MUL ||
                              node->op == QNET_OP_MAX || node->op == QNET_OP_MIN;
    QnetTensor *const first = qnet_node_input(node, 0), *const second = qnet_node_input(node, 1);

    if (commutes && first->values && second) {
        node->inputs->pdata[0] = second;
        node->inputs->pdata[1] = first;
    }
}

void qnet_rule_recognise_activation(const QnetPass *pass, QnetNode *node)
{
    QnetActivation activation = QNET_NO_ACTIVATION;
    float scalar;

    if (!get_scalar_operand(pass, node, &scalar))
        return;
    if (node->op == QNET_OP_PRELU)
        activation.slope = scalar;
    else if (node->op == QNET_OP_MAX)
        activation.min = scalar;
    else if (node->op == QNET_OP_MIN)
        activation.max = scalar;
    else if (!(node->op == QNET_OP_ADD && scalar == 0) && !(node->op == QNET_OP_MUL && scalar == 1))
        return;
    if (compose(activation, node->activation, &node->activation))
        qnet_node_become_identity(node);
}

gboolean qnet_rule_multiply_out_power(QnetPass *pass, QnetNode *node, GError **error)
{
    QnetTensor *const x = qnet_node_input(node, 0);
    QnetTensor *factor = x;
    float exponent;

    if (!get_scalar_operand(pass, node, &exponent) ||
        (exponent != 2 && exponent != 3 && exponent != 4))
        return TRUE;
    if (exponent > 2) {
        const QnetNode *const square =
            qnet_pass_insert_node(pass, QNET_OP_MUL, (QnetTensor *[]){x, x}, 2, error);

        if (!square)
            return FALSE;
        factor = square->output;
    }
    node->op = QNET_OP_MUL;
    qnet_pass_set_input(pass, node, 0, factor);
    qnet_pass_set_input(pass, node, 1, exponent == 4 ? factor : x);
    return TRUE;
}

void qnet_rule_cancel_negations(QnetPass *pass, QnetNode *node)
{
    const QnetNode *const inner = qnet_pass_private_producer(pass, qnet_node_input(node, 0));

    if (!is_negation(pass, node) || !is_negation(pass, inner) || inner->activation.slope != 1)
        return;

    const QnetActivation mirrored = {1, -inner->activation.max, -inner->activation.min};
    if (compose(mirrored, node->activation, &node->activation)) {
        qnet_pass_bypass_producer(pass, node);
        qnet_node_become_identity(node);
    }
}

static void distribute_activation(const QnetPass *pass, QnetNode *node)
{
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetNode *const part = qnet_pass_private_producer(pass, qnet_node_input(node, i));
        QnetActivation both;

        if (!part || !compose(part->activation, node->activation, &both))
            return;
    }
    for (guint i = 0; i < node->inputs->len; i++) {
        QnetNode *const part = qnet_node_input(node, i)->producer;

        compose(part->activation, node->activation, &part->activation);
    }
    node->activation = QNET_NO_ACTIVATION;
}

void qnet_rule_lift_activation(const QnetPass *pass, QnetNode *node)
{
    QnetTensor *const x = qnet_node_input(node, 0);

    if ((node->op == QNET_OP_CONCAT || node->op == QNET_OP_DEPTH_TO_SPACE) &&
        qnet_node_has_activation(node))
        distribute_activation(pass, node);
    if (node->op == QNET_OP_DEPTH_TO_SPACE && !qnet_node_has_activation(node) &&
        qnet_pass_private_producer(pass, x))
        x->grid = node->output->grid;
}

/* A dense layer is a convolution, a transposition and a reshape. What follows it commutes with the
 * last two, and belongs in the first. */
static void lift_into_dense_layer(const QnetPass *pass, QnetNode *node)
{
    static const QnetOp steps[] = {QNET_OP_RESHAPE, QNET_OP_TRANSPOSE, QNET_OP_CONV};
    QnetNode *source = node;

    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        source = qnet_pass_private_producer(pass, qnet_node_input(source, 0));
        if (!source || source->op != steps[i] ||
            (source->op != QNET_OP_CONV && qnet_node_has_activation(source)))
            return;
    }
    if (compose(source->activation, node->activation, &source->activation)) {
        source->output->grid = node->output->grid;
        node->activation = QNET_NO_ACTIVATION;
    }
}

/* Also true of a uint8 grid and the int8 one that TFLite converts it to. */
static gboolean allow_same_reals(const QnetGrid *a, const QnetGrid *b)
{
    return a->kind == b->kind && a->scale == b->scale && qnet_grid_is_valid(a) &&
           qnet_grid_is_valid(b) && a->min - a->zero == b->min - b->zero &&
           a->max - a->zero == b->max - b->zero;
}

void qnet_rule_remove_identity(QnetPass *pass, QnetNode *node)
{
    QnetTensor *const x = qnet_node_input(node, 0), *const out = node->output;
    QnetNode *const producer = qnet_pass_private_producer(pass, x);
    const gboolean is_output = pass->is_output[out->index];
    const gboolean is_sole_use = pass->uses[x->index] == 1;

    if (node->inputs->len != 1)
        return;
    lift_into_dense_layer(pass, node);
    if (producer && !out->integer &&
        compose(producer->activation, node->activation, &producer->activation)) {
        qnet_node_merge_into_producer(node);
        qnet_rule_lift_activation(pass, producer);
        return;
    }
    if (qnet_node_has_activation(node))
        return;
    if (!x->producer && !x->values && is_sole_use && !qnet_tensor_has_grid(x) && !is_output)
        x->grid = out->grid;
    if (qnet_tensor_has_grid(out) && !allow_same_reals(&x->grid, &out->grid))
        return;

    if (!is_output) {
        pass->stand_ins[out->index] = x;
        pass->uses[x->index] += pass->uses[out->index] - 1;
    } else if (x->producer && is_sole_use) {
        out->grid = x->grid;
        out->integer = x->integer;
        qnet_node_merge_into_producer(node);
    }
}
