/* The rule that folds a space-to-depth stem into the convolution after it. Each of the
 * convolution's channels is followed back, so it does not matter how the stem is spelled. */
#include <math.h>

#include "graph/rules/rules.h"

enum {
    MAX_SIDE = 4,
    MAX_DEPTH = 8, /* nodes in a row */
};

/* The convolution's axes. */
enum {
    BATCH,
    CHANNELS,
    ROWS,
    COLUMNS,
    N_AXES
};

/* Where one channel comes from. The arrays are by the convolution's axes. */
typedef struct {
    QnetTensor *tensor;
    QnetShape axes; /* which of the tensor's each one is */
    QnetGrid grid;  /* that it is rounded to on the way */
    int channel, n_channels;
    int starts[N_AXES], steps[N_AXES];
    float limits[N_AXES]; /* all this holds only if the tensor is no larger */
} Origin;

/* The values of a constant input that has `count` of them, or NULL. */
static const float *get_list(const QnetNode *node, guint index, gssize count)
{
    const QnetTensor *const list = qnet_node_input(node, index);

    return qnet_tensor_is_plain_constant(list) && qnet_shape_elements(&list->shape) == count
               ? list->values
               : NULL;
}

static gboolean is_whole_below(float value, int end)
{
    return value >= 0 && value < (float)end && value == truncf(value);
}

/* The convolution's axis for one of the tensor's, or -1. */
static int find_axis(const Origin *origin, float axis)
{
    for (int i = 0; i < N_AXES; i++)
        if ((float)origin->axes.dims[i] == (axis < 0 ? axis + N_AXES : axis))
            return i;
    return -1;
}

static gboolean is_in_order(const Origin *origin)
{
    return qnet_shape_equal(&origin->axes, &(QnetShape){N_AXES, {0, 1, 2, 3}});
}

static gboolean is_strided(const Origin *origin)
{
    return origin->steps[ROWS] > 1 || origin->steps[COLUMNS] > 1;
}

/* Goes on to an input of the node. Rounding commutes with moving, but not with other rounding. */
static gboolean pass_through(Origin *origin, const QnetNode *node, guint index)
{
    if (qnet_node_has_activation(node) || !qnet_node_input(node, index))
        return FALSE;
    if (!origin->grid.kind)
        origin->grid = node->output->grid;
    origin->tensor = qnet_node_input(node, index);
    return !qnet_tensor_has_grid(node->output) ||
           qnet_grid_equal(&origin->grid, &node->output->grid);
}

static gboolean follow_transpose(Origin *origin, const QnetNode *node)
{
    if (node->permutation.rank != N_AXES || !qnet_shape_is_permutation(&node->permutation))
        return FALSE;
    for (int i = 0; i < N_AXES; i++)
        origin->axes.dims[i] = node->permutation.dims[origin->axes.dims[i]];
    return pass_through(origin, node, 0);
}

/* The parts are equal if they all lead to one tensor. */
static gboolean follow_concat(Origin *origin, const QnetNode *node)
{
    const int n_parts = (int)node->inputs->len;

    if (find_axis(origin, (float)node->axis) != CHANNELS || origin->n_channels % n_parts != 0)
        return FALSE;
    origin->n_channels /= n_parts;

    const int part = origin->channel / origin->n_channels;
    origin->channel %= origin->n_channels;
    return pass_through(origin, node, part);
}

static gboolean follow_gather(Origin *origin, const QnetNode *node)
{
    const float *const indices = get_list(node, 1, origin->n_channels);

    if (find_axis(origin, (float)node->axis) != CHANNELS || !indices ||
        qnet_node_input(node, 1)->shape.rank != 1 ||
        !is_whole_below(indices[origin->channel], origin->n_channels))
        return FALSE;
    origin->channel = (int)indices[origin->channel];
    origin->limits[CHANNELS] = fminf(origin->limits[CHANNELS], (float)origin->n_channels);
    return pass_through(origin, node, 0);
}

static gboolean slice_axis(Origin *origin, int axis, float start, float end, float step)
{
    if (start <= -QNET_MAX_ELEMENTS)
        start = 0;
    if (axis < 0 || !(end > 0) || !is_whole_below(step - 1, axis >= ROWS ? MAX_SIDE : 1) ||
        !is_whole_below(start, (int)step) || (step > 1 && origin->steps[axis] > 1))
        return FALSE;
    if (step > 1) {
        origin->starts[axis] = (int)start;
        origin->steps[axis] = (int)step;
    }
    origin->limits[axis] = fminf(origin->limits[axis], end);
    return TRUE;
}

static gboolean follow_slice(Origin *origin, const QnetNode *node)
{
    static const float first_axes[N_AXES] = {0, 1, 2, 3};
    const QnetTensor *const first = qnet_node_input(node, 1);
    const gssize count = first ? qnet_shape_elements(&first->shape) : 0;
    const float *const starts = get_list(node, 1, count), *const ends = get_list(node, 2, count);
    const float *const axes = qnet_node_input(node, 3) ? get_list(node, 3, count) : first_axes;
    const float *const steps = get_list(node, 4, count);

    if (!starts || !ends || !axes || !steps || count > N_AXES)
        return FALSE;
    for (gssize i = 0; i < count; i++)
        if (!slice_axis(origin, find_axis(origin, axes[i]), starts[i], ends[i], steps[i]))
            return FALSE;
    return pass_through(origin, node, 0);
}

static const QnetNode *find_feeder(const QnetNode *node, QnetOp op)
{
    const QnetTensor *const input = node ? qnet_node_input(node, 0) : NULL;

    return input && input->producer && input->producer->op == op ? input->producer : NULL;
}

/* PyTorch's pixel_unshuffle: a reshape to N, C, rows, side, columns, side, a transposition that
 * takes both sides to the channels, and a reshape that merges them. */
static gboolean follow_unshuffle(Origin *origin, const QnetNode *merge)
{
    const QnetNode *const swap = find_feeder(merge, QNET_OP_TRANSPOSE);
    const QnetNode *const split = find_feeder(swap, QNET_OP_RESHAPE);
    const float *const merged = get_list(merge, 1, N_AXES);
    const float *const sizes = split ? get_list(split, 1, 6) : NULL;

    if (!merged || !sizes || swap->permutation.rank != 6 ||
        !qnet_shape_is_permutation(&swap->permutation) || !is_in_order(origin))
        return FALSE;

    const int *const order = swap->permutation.dims;
    const int side = is_whole_below(sizes[3], MAX_SIDE + 1) ? (int)sizes[3] : 0;
    if (order[0] != 0 || order[4] != 2 || order[5] != 4 || side < 2 || sizes[5] != sizes[3] ||
        merged[ROWS] != sizes[2] || merged[COLUMNS] != sizes[4] ||
        !is_whole_below(sizes[1], QNET_MAX_TAPS) ||
        (int)sizes[1] * side * side != origin->n_channels)
        return FALSE;

    int indices[6] = {0};
    for (int i = 3, rest = origin->channel; i > 0; rest /= (int)sizes[order[i--]])
        indices[order[i]] = rest % (int)sizes[order[i]];
    origin->channel = indices[1];
    origin->n_channels /= side * side;
    return slice_axis(origin, CHANNELS, 0, sizes[1], 1) &&
           slice_axis(origin, ROWS, (float)indices[3], sizes[2] * sizes[3], sizes[3]) &&
           slice_axis(origin, COLUMNS, (float)indices[5], sizes[4] * sizes[5], sizes[5]) &&
           pass_through(origin, merge, 0) && pass_through(origin, swap, 0) &&
           pass_through(origin, split, 0);
}

/* A failure leaves the origin spoilt. */
static gboolean follow(Origin *origin)
{
    const QnetNode *const node = origin->tensor->producer;

    if (!node || !qnet_node_input(node, 0))
        return FALSE;
    if (origin->steps[ROWS] > 1 && origin->steps[COLUMNS] > 1)
        return !is_in_order(origin) && node->op == QNET_OP_TRANSPOSE &&
               follow_transpose(origin, node);
    switch (node->op) {
    case QNET_OP_IDENTITY:
        return pass_through(origin, node, 0);
    case QNET_OP_TRANSPOSE:
        return follow_transpose(origin, node);
    case QNET_OP_SLICE:
        return follow_slice(origin, node);
    case QNET_OP_CONCAT:
        return !is_strided(origin) && follow_concat(origin, node);
    case QNET_OP_GATHER:
        return !is_strided(origin) && follow_gather(origin, node);
    case QNET_OP_RESHAPE:
        return follow_unshuffle(origin, node);
    default:
        return FALSE;
    }
}

static Origin trace(QnetTensor *tensor, int channel, int n_channels)
{
    Origin origin = {
        .tensor = tensor,
        .axes = {N_AXES, {0, 1, 2, 3}},
        .channel = channel,
        .n_channels = n_channels,
        .limits = {INFINITY, INFINITY, INFINITY, INFINITY},
    };
    Origin next = origin;

    for (int depth = 0; depth < MAX_DEPTH && follow(&next); depth++)
        origin = next;
    return origin;
}

/* Only an input says how large it is. */
static gboolean is_within_limits(const Origin *origin)
{
    const QnetShape *const shape = &origin->tensor->shape;

    for (int i = 0; i < N_AXES; i++) {
        const int size = shape->dims[origin->axes.dims[i]];

        if (origin->limits[i] < QNET_MAX_ELEMENTS &&
            (origin->tensor->producer || shape->rank != N_AXES || size < 1 ||
             (float)size > origin->limits[i] || (i == CHANNELS && size != origin->n_channels)))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_same_stem(const Origin *a, const Origin *b)
{
    return a->tensor == b->tensor && qnet_shape_equal(&a->axes, &b->axes) &&
           qnet_grid_equal(&a->grid, &b->grid) && a->n_channels == b->n_channels &&
           a->steps[ROWS] == b->steps[ROWS] && a->steps[ROWS] == b->steps[COLUMNS];
}

/* Finds each channel's place among the source's channels, and a square's rows and columns. Fails
 * unless every place is taken once. */
static gboolean find_places(QnetTensor *tensor, const Origin *stem, int n_channels, int *places)
{
    const int side = stem->steps[ROWS];
    g_autofree gboolean *taken = g_new0(gboolean, n_channels);

    for (int c = 0; c < n_channels; c++) {
        const Origin origin = trace(tensor, c, n_channels);

        if (!is_same_stem(stem, &origin) || !is_within_limits(&origin))
            return FALSE;
        places[c] = (origin.channel * side + origin.starts[ROWS]) * side + origin.starts[COLUMNS];
        if (taken[places[c]])
            return FALSE;
        taken[places[c]] = TRUE;
    }
    return TRUE;
}

static gboolean enlarge(QnetWindowAxis *axis, QnetPadding padding, int size, int side)
{
    int *const lengths[] = {&axis->size, &axis->stride, &axis->pad_begin, &axis->pad_end};

    if (axis->size != size || axis->dilation != 1)
        return FALSE;
    if (padding != QNET_PADDING_EXPLICIT) {
        /* With a stride, it would depend on the size. */
        if (axis->stride != 1)
            return FALSE;
        axis->pad_begin = (size - (padding == QNET_PADDING_SAME_UPPER)) / 2;
        axis->pad_end = size - 1 - axis->pad_begin;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++) {
        if (*lengths[i] < 0 || *lengths[i] > QNET_MAX_WINDOW / side)
            return FALSE;
        *lengths[i] *= side;
    }
    return TRUE;
}

static void spread_weights(const QnetTensor *from, QnetTensor *to, const int *places, int side)
{
    const int *const dims = from->shape.dims, area = side * side;
    const float *weight = from->values;

    for (gsize o = 0; o < (gsize)dims[0]; o++) {
        for (int i = 0; i < dims[1]; i++) {
            const int row = places[i] % area / side, column = places[i] % side;
            float *const window =
                to->values + (o * to->shape.dims[1] + places[i] / area) * dims[2] * dims[3] * area;

            for (int y = 0; y < dims[2]; y++)
                for (int x = 0; x < dims[3]; x++)
                    window[(y * side + row) * dims[3] * side + x * side + column] = *weight++;
        }
    }
    if (from->weight_scales)
        to->weight_scales = g_memdup2(from->weight_scales, dims[0] * sizeof(float));
}

/* The stem's source, in the order and on the grid that the stem gave it. */
static QnetTensor *adapt_source(QnetPass *pass, const Origin *stem, GError **error)
{
    const gboolean in_order = is_in_order(stem);

    if (in_order && (!stem->grid.kind || qnet_grid_equal(&stem->grid, &stem->tensor->grid)))
        return stem->tensor;

    QnetNode *const node = qnet_pass_insert_node(
        pass, in_order ? QNET_OP_IDENTITY : QNET_OP_TRANSPOSE, &stem->tensor, 1, error);
    if (!node)
        return NULL;
    node->permutation = stem->axes;
    node->output->grid = stem->grid;
    return node->output;
}

gboolean qnet_rule_fold_space_to_depth(QnetPass *pass, QnetNode *conv, GError **error)
{
    const QnetTensor *const weights = qnet_node_input(conv, 1);
    QnetWindow window = conv->window;

    if (!weights || !weights->values || weights->shape.rank != 4 ||
        qnet_shape_elements(&weights->shape) == 0 || weights->shape.dims[1] > QNET_MAX_TAPS ||
        conv->groups != 1 || conv->dynamic_input)
        return TRUE;

    const int *const dims = weights->shape.dims;
    const Origin stem = trace(qnet_node_input(conv, 0), 0, dims[1]);
    const int side = stem.steps[ROWS];
    if (side < 2 || stem.n_channels * side * side != dims[1] ||
        !enlarge(&window.y, window.padding, dims[2], side) ||
        !enlarge(&window.x, window.padding, dims[3], side))
        return TRUE;

    g_autofree int *places = g_new(int, dims[1]);
    if (!find_places(qnet_node_input(conv, 0), &stem, dims[1], places))
        return TRUE;

    const QnetShape shape = {4, {dims[0], stem.n_channels, window.y.size, window.x.size}};
    QnetTensor *const spread =
        qnet_graph_add_constant(pass->graph, conv->name, &shape, NULL, error);
    QnetTensor *const source = spread ? adapt_source(pass, &stem, error) : NULL;
    if (!source)
        return FALSE;
    spread_weights(weights, spread, places, side);
    conv->window = window;
    conv->window.padding = QNET_PADDING_EXPLICIT;
    qnet_pass_set_input(pass, conv, 0, source);
    qnet_pass_set_input(pass, conv, 1, spread);
    return TRUE;
}
