/* The rule that folds a space-to-depth stem into the convolution after it. */
#include <string.h>

#include "graph/rules/rules.h"

enum {
    MAX_SIDE = 4
};

/* The place in each square of `side` pixels that a tensor takes from its source. */
typedef struct {
    QnetTensor *source;
    int starts[2]; /* row and column; -1 until a slice has chosen */
} Place;

static gboolean only_moves(const QnetNode *node)
{
    const QnetTensor *const x = qnet_node_input(node, 0);

    return x && !qnet_node_has_activation(node) && qnet_grid_equal(&x->grid, &node->output->grid);
}

static gboolean follow_slice(Place *place, int side)
{
    const QnetNode *const slice = place->source->producer;
    const float *lists[4];

    if (!slice || slice->op != QNET_OP_SLICE || !only_moves(slice) ||
        !qnet_tensor_is_plain_constant(qnet_node_input(slice, 1)))
        return FALSE;

    const gssize count = qnet_shape_elements(&qnet_node_input(slice, 1)->shape);
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++) {
        const QnetTensor *const list = qnet_node_input(slice, i + 1);

        if (!qnet_tensor_is_plain_constant(list) || qnet_shape_elements(&list->shape) != count)
            return FALSE;
        lists[i] = list->values;
    }
    for (gssize i = 0; i < count; i++) {
        const float start = lists[0][i], end = lists[1][i], axis = lists[2][i], step = lists[3][i];
        int *const chosen = axis == 2 || axis == -2   ? &place->starts[0]
                            : axis == 3 || axis == -1 ? &place->starts[1]
                                                      : NULL;

        if (!chosen || *chosen >= 0 || step != (float)side || !(end >= QNET_MAX_ELEMENTS) ||
            !(start >= 0 && start < (float)side) || start != (float)(int)start)
            return FALSE;
        *chosen = (int)start;
    }
    place->source = qnet_node_input(slice, 0);
    return count > 0;
}

/* Returns the side of the squares, or 0 if the node is not such a concatenation. */
static int find_places(const QnetNode *concat, Place places[])
{
    int side = 2;

    if (!concat || concat->op != QNET_OP_CONCAT || concat->axis != 1 || !only_moves(concat))
        return 0;
    while (side < MAX_SIDE && side * side < (int)concat->inputs->len)
        side++;
    if (side * side != (int)concat->inputs->len)
        return 0;
    for (int i = 0; i < side * side; i++) {
        places[i] = (Place){qnet_node_input(concat, i), {-1, -1}};
        while (places[i].starts[0] < 0 || places[i].starts[1] < 0)
            if (!places[i].source || !follow_slice(&places[i], side))
                return 0;
        for (int j = 0; j < i; j++)
            if (places[j].source != places[i].source ||
                memcmp(places[j].starts, places[i].starts, sizeof places[i].starts) == 0)
                return 0;
    }
    return side;
}

static gboolean enlarge(QnetWindowAxis *axis, int size, int side)
{
    int *const lengths[] = {&axis->size, &axis->stride, &axis->pad_begin, &axis->pad_end};

    if (axis->size != size || axis->dilation != 1)
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++) {
        if (*lengths[i] < 0 || *lengths[i] > QNET_MAX_WINDOW / side)
            return FALSE;
        *lengths[i] *= side;
    }
    return TRUE;
}

static void spread_weights(const QnetTensor *from, QnetTensor *to, const Place *places, int side)
{
    const int *const dims = from->shape.dims, n_channels = to->shape.dims[1];
    const float *weight = from->values;

    for (gsize o = 0; o < (gsize)dims[0]; o++) {
        for (int i = 0; i < dims[1]; i++) {
            const int *const starts = places[i / n_channels].starts;
            float *const window =
                to->values + (o * n_channels + i % n_channels) * dims[2] * dims[3] * side * side;

            for (int y = 0; y < dims[2]; y++)
                for (int x = 0; x < dims[3]; x++)
                    window[(y * side + starts[0]) * dims[3] * side + x * side + starts[1]] =
                        *weight++;
        }
    }
    if (from->weight_scales)
        to->weight_scales = g_memdup2(from->weight_scales, dims[0] * sizeof(float));
}

gboolean qnet_rule_fold_space_to_depth(QnetPass *pass, QnetNode *conv, GError **error)
{
    const QnetTensor *const weights = qnet_node_input(conv, 1);
    Place places[MAX_SIDE * MAX_SIDE];
    const int side = find_places(qnet_node_input(conv, 0)->producer, places);
    QnetWindow window = conv->window;

    if (side == 0 || !weights || !weights->values || weights->shape.rank != 4 ||
        qnet_shape_elements(&weights->shape) == 0)
        return TRUE;

    const int *const dims = weights->shape.dims;
    if (conv->groups != 1 || conv->dynamic_input || dims[1] % (side * side) != 0 ||
        window.padding != QNET_PADDING_EXPLICIT || !enlarge(&window.y, dims[2], side) ||
        !enlarge(&window.x, dims[3], side))
        return TRUE;

    const QnetShape shape = {4, {dims[0], dims[1] / (side * side), window.y.size, window.x.size}};
    QnetTensor *const spread =
        qnet_graph_add_constant(pass->graph, conv->name, &shape, NULL, error);
    if (!spread)
        return FALSE;
    spread_weights(weights, spread, places, side);
    conv->window = window;
    qnet_pass_set_input(pass, conv, 0, places[0].source);
    qnet_pass_set_input(pass, conv, 1, spread);
    return TRUE;
}
