/* One pass over the nodes in order. Each rule looks only at a node and at what feeds it, which is
 * already simplified. The graph has not been checked, so a rule applies only to what it has seen to
 * be well formed, and leaves the rest for the binding to refuse. */
#include "graph/simplify.h"

#include "graph/binding.h"
#include "graph/uses.h"

#include <math.h>

static const QnetActivation no_activation = {1, -INFINITY, INFINITY};

typedef struct {
    QnetGraph *graph;
    /* By tensor index, with room for the constants that rules add. */
    guint *uses;
    gint8 *ranks;
    gboolean *is_output;
    QnetTensor **stand_ins;
    guint64 weights_rewritten;
} Pass;

/* Dropping and folding */

static void mark_needed(gboolean *needed, const GPtrArray *tensors)
{
    for (guint i = 0; i < tensors->len; i++) {
        const QnetTensor *const tensor = g_ptr_array_index(tensors, i);

        if (tensor)
            needed[tensor->index] = TRUE;
    }
}

/* Keeps the order, and takes linear time. */
static void keep_only(GPtrArray *array, const gboolean *keep)
{
    guint kept = 0;

    for (guint i = 0; i < array->len; i++) {
        if (keep[i]) {
            void *const item = array->pdata[i];

            array->pdata[i] = array->pdata[kept];
            array->pdata[kept++] = item;
        }
    }
    g_ptr_array_set_size(array, (int)kept);
}

/* A node is retired by giving its output another producer, or none. */
static void drop_unneeded(QnetGraph *graph)
{
    g_autofree gboolean *tensor_needed = g_new0(gboolean, graph->tensors->len);
    g_autofree gboolean *node_needed = g_new0(gboolean, graph->nodes->len);

    mark_needed(tensor_needed, graph->inputs);
    mark_needed(tensor_needed, graph->outputs);
    for (guint i = graph->nodes->len; i-- > 0;) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);

        node_needed[i] = node->output->producer == node && tensor_needed[node->output->index];
        if (node_needed[i])
            mark_needed(tensor_needed, node->inputs);
    }
    keep_only(graph->nodes, node_needed);
    keep_only(graph->tensors, tensor_needed);

    graph->n_constant_elements = 0;
    for (guint i = 0; i < graph->tensors->len; i++) {
        QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        tensor->index = i;
        if (tensor->values)
            graph->n_constant_elements += qnet_shape_elements(&tensor->shape);
    }
}

static gboolean fold_constants(QnetGraph *graph, GError **error)
{
    g_autoptr(QnetBinding) binding = qnet_binding_new_for_constants(graph, error);

    if (!binding)
        return FALSE;
    for (guint i = 0; i < graph->tensors->len; i++) {
        QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        if (tensor->producer && binding->values[i].known) {
            tensor->producer = NULL;
            tensor->shape = binding->values[i].shape;
            tensor->values = g_steal_pointer(&binding->owned->pdata[i]);
        }
    }
    return TRUE;
}

/* Editing */

static void set_input(Pass *pass, QnetNode *node, guint index, QnetTensor *tensor)
{
    const QnetTensor *const old = qnet_node_input(node, index);

    if (index >= node->inputs->len)
        g_ptr_array_set_size(node->inputs, (int)index + 1);
    node->inputs->pdata[index] = tensor;
    pass->uses[tensor->index]++;
    if (old)
        pass->uses[old->index]--;
}

/* Feeds `node` from what feeds the producer of its first input. */
static void bypass_producer(Pass *pass, QnetNode *node)
{
    const QnetTensor *const skipped = qnet_node_input(node, 0);
    QnetTensor *const source = qnet_node_input(skipped->producer, 0);

    set_input(pass, node, 0, source);
    if (pass->uses[skipped->index] == 0)
        pass->uses[source->index]--;
}

static void become_identity(QnetNode *node)
{
    node->op = QNET_OP_IDENTITY;
    g_ptr_array_set_size(node->inputs, 1);
}

/* The node's output comes from the producer of its first input instead. */
static void merge_into_producer(QnetNode *node)
{
    QnetNode *const producer = qnet_node_input(node, 0)->producer;

    producer->output = node->output;
    node->output->producer = producer;
}

static gboolean has_grid(const QnetTensor *tensor)
{
    return tensor->grid.kind != QNET_GRID_NONE;
}

/* The node that makes `tensor`, if one use alone sees its result and nothing rounds it. */
static QnetNode *private_producer(const Pass *pass, const QnetTensor *tensor)
{
    const gboolean is_private =
        tensor && pass->uses[tensor->index] == 1 && !has_grid(tensor) && !tensor->integer;

    return is_private ? tensor->producer : NULL;
}

static gboolean is_plain_constant(const QnetTensor *tensor)
{
    return tensor && tensor->values && !tensor->weight_scales;
}

/* Activations */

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
static gboolean get_scalar_operand(const Pass *pass, const QnetNode *node, float *scalar)
{
    const QnetTensor *const operand = qnet_node_input(node, 1);

    if (node->inputs->len != 2 || !is_plain_constant(operand) ||
        qnet_shape_elements(&operand->shape) != 1 ||
        operand->shape.rank > MAX(qnet_tensor_rank(qnet_node_input(node, 0), pass->ranks), 0))
        return FALSE;
    *scalar = operand->values[0];
    return isfinite(*scalar);
}

static gboolean is_negation(const Pass *pass, const QnetNode *node)
{
    float scalar;

    return node && node->op == QNET_OP_MUL && qnet_node_input(node, 0) &&
           get_scalar_operand(pass, node, &scalar) && scalar == -1;
}

static void put_constant_second(QnetNode *node)
{
    const gboolean commutes = node->op == QNET_OP_ADD || node->op == QNET_OP_MUL ||
                              node->op == QNET_OP_MAX || node->op == QNET_OP_MIN;
    QnetTensor *const first = qnet_node_input(node, 0), *const second = qnet_node_input(node, 1);

    if (commutes && first->values && second) {
        node->inputs->pdata[0] = second;
        node->inputs->pdata[1] = first;
    }
}

static void recognise_activation(const Pass *pass, QnetNode *node)
{
    QnetActivation activation = no_activation;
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
        become_identity(node);
}

/* -clamp(-x, a, b) is clamp(x, -b, -a), which is how Espresso spells ReLU6. */
static void cancel_negations(Pass *pass, QnetNode *node)
{
    const QnetNode *const inner = private_producer(pass, qnet_node_input(node, 0));

    if (!is_negation(pass, node) || !is_negation(pass, inner) || inner->activation.slope != 1)
        return;

    const QnetActivation mirrored = {1, -inner->activation.max, -inner->activation.min};
    if (compose(mirrored, node->activation, &node->activation)) {
        bypass_producer(pass, node);
        become_identity(node);
    }
}

/* The layers that feed a concatenation apply an activation for free. */
static void distribute_activation(const Pass *pass, QnetNode *concat)
{
    if (concat->op != QNET_OP_CONCAT || !qnet_node_has_activation(concat))
        return;
    for (guint i = 0; i < concat->inputs->len; i++) {
        const QnetNode *const part = private_producer(pass, qnet_node_input(concat, i));
        QnetActivation both;

        if (!part || !compose(part->activation, concat->activation, &both))
            return;
    }
    for (guint i = 0; i < concat->inputs->len; i++) {
        QnetNode *const part = qnet_node_input(concat, i)->producer;

        compose(part->activation, concat->activation, &part->activation);
    }
    concat->activation = no_activation;
}

static void remove_identity(Pass *pass, QnetNode *node)
{
    QnetTensor *const x = qnet_node_input(node, 0), *const out = node->output;
    QnetNode *const producer = private_producer(pass, x);
    const gboolean is_output = pass->is_output[out->index];
    const gboolean is_sole_use = pass->uses[x->index] == 1;

    if (node->inputs->len != 1)
        return;
    if (producer && !out->integer &&
        compose(producer->activation, node->activation, &producer->activation)) {
        merge_into_producer(node);
        distribute_activation(pass, producer);
        return;
    }
    if (qnet_node_has_activation(node))
        return;
    if (!x->producer && !x->values && is_sole_use && !has_grid(x) && !is_output)
        x->grid = out->grid;
    if (has_grid(out) && !qnet_grid_equal(&x->grid, &out->grid))
        return;

    if (!is_output) {
        pass->stand_ins[out->index] = x;
        pass->uses[x->index] += pass->uses[out->index] - 1;
    } else if (x->producer && is_sole_use) {
        out->grid = x->grid;
        out->integer = x->integer;
        merge_into_producer(node);
    }
}

/* Transpositions */

static gboolean is_transposition(const QnetNode *node)
{
    return node && node->op == QNET_OP_TRANSPOSE && node->inputs->len == 1 &&
           qnet_node_input(node, 0) && node->permutation.rank > 0 &&
           qnet_shape_is_permutation(&node->permutation);
}

static void merge_transpositions(Pass *pass, QnetNode *node)
{
    const QnetNode *const first = qnet_node_input(node, 0)->producer;
    QnetShape *const order = &node->permutation;
    gboolean moves = FALSE;

    if (!is_transposition(node) || !is_transposition(first) || qnet_node_has_activation(first) ||
        first->permutation.rank != order->rank)
        return;
    if (has_grid(first->output) &&
        !qnet_grid_equal(&first->output->grid, &qnet_node_input(first, 0)->grid))
        return;
    for (int i = 0; i < order->rank; i++) {
        order->dims[i] = first->permutation.dims[order->dims[i]];
        moves |= order->dims[i] != i;
    }
    bypass_producer(pass, node);
    if (!moves)
        become_identity(node);
}

/* Convolutions */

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
static gboolean replace_constant(Pass *pass, QnetNode *node, guint index, const QnetShape *shape,
                                 const float *values, GError **error)
{
    QnetTensor *const tensor =
        qnet_graph_add_constant(pass->graph, node->name, shape, values, error);

    if (tensor)
        set_input(pass, node, index, tensor);
    return tensor != NULL;
}

static gboolean make_private(Pass *pass, QnetNode *node, guint index, GError **error)
{
    const QnetTensor *const tensor = qnet_node_input(node, index);

    return pass->uses[tensor->index] == 1 ||
           replace_constant(pass, node, index, &tensor->shape, tensor->values, error);
}

static gboolean add_missing_bias(Pass *pass, QnetNode *conv, GError **error)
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

    if (!x || !is_plain_constant(pads) || qnet_shape_elements(&pads->shape) != 8)
        return FALSE;
    if (filler &&
        !(filler->values && qnet_shape_elements(&filler->shape) == 1 && filler->values[0] == 0))
        return FALSE;
    if (has_grid(pad->output) &&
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

static void fold_padding(Pass *pass, QnetNode *conv)
{
    const QnetNode *const pad = qnet_node_input(conv, 0)->producer;
    QnetWindow window = conv->window;

    if (window.padding != QNET_PADDING_EXPLICIT || !is_zero_border(pad))
        return;

    const float *const pads = qnet_node_input(pad, 1)->values;
    if (widen(&window.y.pad_begin, pads[2]) && widen(&window.x.pad_begin, pads[3]) &&
        widen(&window.y.pad_end, pads[6]) && widen(&window.x.pad_end, pads[7])) {
        conv->window = window;
        bypass_producer(pass, conv);
    }
}

/* Whether the constant has one value, or one for each channel of a picture. */
static gboolean is_per_channel(const QnetTensor *tensor, int channels)
{
    if (!is_plain_constant(tensor) || tensor->shape.rank > 4)
        return FALSE;

    const gssize count = qnet_shape_elements(&tensor->shape);
    return count == 1 || (count == channels && tensor->shape.rank >= 3 &&
                          tensor->shape.dims[tensor->shape.rank - 3] == channels);
}

static void rewrite_filters(const QnetNode *conv, QnetOp op, const QnetTensor *operand)
{
    const QnetTensor *const weights = qnet_node_input(conv, 1);
    const gsize taps = qnet_shape_elements(&weights->shape) / weights->shape.dims[0];
    const int step = qnet_shape_elements(&operand->shape) > 1;
    float *const bias = qnet_node_input(conv, 2)->values;

    for (int o = 0; o < weights->shape.dims[0]; o++) {
        const float number = operand->values[o * step];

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

static gboolean fold_into_convolution(Pass *pass, QnetNode *node, GError **error)
{
    QnetNode *const conv = private_producer(pass, qnet_node_input(node, 0));
    const QnetTensor *const operand = qnet_node_input(node, 1);
    const gboolean scales = node->op == QNET_OP_MUL || node->op == QNET_OP_DIV;
    const int channels = count_filters(conv);

    if (channels == 0 || qnet_node_has_activation(conv) || node->inputs->len != 2 ||
        node->output->integer || !is_per_channel(operand, channels))
        return TRUE;

    const QnetTensor *const weights = qnet_node_input(conv, 1), *const bias =
                                                                    qnet_node_input(conv, 2);
    if ((scales && weights->weight_scales) || !is_plain_constant(bias) ||
        qnet_shape_elements(&bias->shape) != channels)
        return TRUE;

    /* A long chain of scales after one huge convolution must not hold up loading. */
    pass->weights_rewritten += scales ? qnet_shape_elements(&weights->shape) : channels;
    if (pass->weights_rewritten > QNET_MAX_KNOWN_WORK)
        return TRUE;

    if ((scales && !make_private(pass, conv, 1, error)) || !make_private(pass, conv, 2, error))
        return FALSE;
    rewrite_filters(conv, node->op, operand);
    conv->activation = node->activation;
    merge_into_producer(node);
    return TRUE;
}

/* The pass */

static gboolean simplify_node(Pass *pass, QnetNode *node, GError **error)
{
    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (input && pass->stand_ins[input->index])
            node->inputs->pdata[i] = pass->stand_ins[input->index];
    }
    pass->ranks[node->output->index] = (gint8)qnet_node_output_rank(node, pass->ranks);
    if (!qnet_node_input(node, 0))
        return TRUE;

    put_constant_second(node);
    recognise_activation(pass, node);
    cancel_negations(pass, node);
    merge_transpositions(pass, node);
    switch (node->op) {
    case QNET_OP_IDENTITY:
        remove_identity(pass, node);
        return TRUE;
    case QNET_OP_CONCAT:
        distribute_activation(pass, node);
        return TRUE;
    case QNET_OP_CONV:
        fold_padding(pass, node);
        return add_missing_bias(pass, node, error);
    case QNET_OP_ADD:
    case QNET_OP_SUB:
    case QNET_OP_MUL:
    case QNET_OP_DIV:
        return fold_into_convolution(pass, node, error);
    default:
        return TRUE;
    }
}

static gboolean simplify_nodes(QnetGraph *graph, GError **error)
{
    /* A node's rules add at most two constants. */
    const guint capacity = graph->tensors->len + 2 * graph->nodes->len;
    g_autofree guint *counted = qnet_graph_count_uses(graph);
    g_autofree guint *uses = g_new0(guint, capacity);
    g_autofree gint8 *ranks = g_new0(gint8, capacity);
    g_autofree gboolean *is_output = g_new0(gboolean, capacity);
    g_autofree QnetTensor **stand_ins = g_new0(QnetTensor *, capacity);
    Pass pass = {graph, uses, ranks, is_output, stand_ins};

    for (guint i = 0; i < graph->tensors->len; i++)
        uses[i] = counted[i];
    mark_needed(is_output, graph->outputs);
    for (guint i = 0; i < graph->nodes->len; i++) {
        if (!simplify_node(&pass, g_ptr_array_index(graph->nodes, i), error))
            return FALSE;
    }
    return TRUE;
}

gboolean qnet_graph_simplify(QnetGraph *graph, GError **error)
{
    drop_unneeded(graph);
    if (!fold_constants(graph, error))
        return FALSE;
    drop_unneeded(graph);

    const gboolean done = simplify_nodes(graph, error);
    drop_unneeded(graph);
    return done;
}
