/* A model of one random convolution, for measuring kernels. */
#include <math.h>

#include "graph/errors.h"
#include "model/model.h"

#define SEED 1
#define DEVIATIONS 5 /* how far the results are taken to spread */

static const QnetGrid input_grid = {QNET_GRID_DIVIDING, 1.0f / 127, .zero = 128, .max = 255};

static void set_ranges(QnetTensor *tensor, const QnetRange *ranges, int n_channels)
{
    tensor->ranges = g_array_new(FALSE, FALSE, sizeof(QnetRange));
    g_array_append_vals(tensor->ranges, ranges, n_channels);
}

/* Fills one output channel's weights, and returns its range for inputs spread over -1..1. */
static QnetRange draw_channel(GRand *random, float *weights, gsize n_taps, float *bias)
{
    double squares = 0, sum = 0;

    for (gsize i = 0; i < n_taps; i++) {
        weights[i] = (float)g_rand_double_range(random, -1, 1);
        squares += weights[i] * weights[i];
        sum += fabsf(weights[i]);
    }
    *bias = (float)g_rand_double_range(random, -1, 1);

    const float reach = (float)MIN(DEVIATIONS * sqrt(squares / 3), sum);
    return (QnetRange){*bias - reach, *bias + reach, *bias};
}

static void quantise(QnetNode *node, int n_outputs)
{
    QnetTensor *const weights = qnet_node_input(node, 1);

    for (gssize i = qnet_shape_elements(&weights->shape); i-- > 0;)
        weights->values[i] = rintf(weights->values[i] * 127);
    weights->weight_scales = g_new(float, n_outputs);
    for (int o = 0; o < n_outputs; o++)
        weights->weight_scales[o] = 1.0f / 127;
    qnet_node_input(node, 0)->grid = input_grid;
}

/* A float network's last result would stay float, but inside a network it is stored in 8 bits. */
static void round_output(QnetNode *node, const QnetRange *ranges, int n_outputs)
{
    float reach = 0;

    for (int o = 0; o < n_outputs; o++)
        reach = MAX(reach, MAX(-ranges[o].min, ranges[o].max));
    node->output->grid = input_grid;
    node->output->grid.scale = reach / 127;
}

static void fill(QnetNode *node, const QnetConvolution *convolution, QnetLoadFlags flags)
{
    QnetTensor *const weights = qnet_node_input(node, 1), *const bias = qnet_node_input(node, 2);
    const gsize n_taps = qnet_shape_elements(&weights->shape) / convolution->n_outputs;
    g_autofree QnetRange *ranges =
        g_new0(QnetRange, MAX(convolution->n_outputs, convolution->channels));
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int o = 0; o < convolution->n_outputs; o++)
        ranges[o] = draw_channel(random, weights->values + o * n_taps, n_taps, &bias->values[o]);
    if (convolution->quantised || !(flags & QNET_LOAD_FLOAT))
        round_output(node, ranges, convolution->n_outputs);
    if (convolution->quantised) {
        quantise(node, convolution->n_outputs);
        return;
    }
    for (int c = 0; c < convolution->channels; c++)
        ranges[c] = (QnetRange){-1, 1, 0};
    set_ranges(qnet_node_input(node, 0), ranges, convolution->channels);
}

static gboolean build(QnetGraph *graph, const QnetConvolution *c, QnetLoadFlags flags,
                      GError **error)
{
    if (MIN(MIN(c->channels, c->n_outputs), MIN(c->height, c->width)) < 1 ||
        MIN(MIN(c->kernel, c->stride), c->groups) < 1 || c->pad < 0 || c->channels % c->groups)
        return qnet_invalid(error, "a convolution's sizes must be positive, and its groups equal");

    const QnetShape input = {4, {1, c->channels, c->height, c->width}};
    const QnetShape weights = {4, {c->n_outputs, c->channels / c->groups, c->kernel, c->kernel}};
    QnetTensor *inputs[3];
    if (!(inputs[0] = qnet_graph_add_input(graph, "input", &input, error)) ||
        !(inputs[1] = qnet_graph_add_constant(graph, "weights", &weights, NULL, error)) ||
        !(inputs[2] =
              qnet_graph_add_constant(graph, "bias", &(QnetShape){1, {c->n_outputs}}, NULL, error)))
        return FALSE;

    QnetNode *const node =
        qnet_graph_add_node(graph, QNET_OP_CONV, "convolution", "output", inputs, 3, error);
    if (!node)
        return FALSE;
    node->window.y = node->window.x = (QnetWindowAxis){c->kernel, c->stride, 1, c->pad, c->pad};
    node->groups = c->groups;
    fill(node, c, flags);
    g_ptr_array_add(graph->outputs, node->output);
    return TRUE;
}

QnetModel *qnet_model_new_convolution(const QnetConvolution *convolution, QnetLoadFlags flags,
                                      GError **error)
{
    g_return_val_if_fail(convolution, NULL);

    g_autoptr(QnetGraph) graph = qnet_graph_new();
    if (!build(graph, convolution, flags, error))
        return NULL;

    QnetModelFile file = {.graph = g_steal_pointer(&graph), .format = "generated"};
    return qnet_model_new("convolution", NULL, &file, NULL, flags, error);
}
