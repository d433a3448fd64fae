#include "networks.h"

#include <math.h>
#include <string.h>

#include "graph/reference.h"

static int pick(Network *network, int min, int max)
{
    return g_rand_int_range(network->random, min, max + 1);
}

Network *network_new(guint seed, NetworkKind kind, int width, int height)
{
    Network *const network = g_new(Network, 1);

    *network = (Network){qnet_graph_new(),
                         g_rand_new_with_seed(seed),
                         kind,
                         {4, {1, 3, height, width}},
                         g_malloc((gsize)width * height * 4),
                         {{120, 128, 100}, {1 / 64.0f, 1 / 70.0f, 1 / 60.0f}}};
    for (int i = 0; i < width * height * 4; i++)
        network->pixels[i] = pick(network, 0, 255);
    qnet_graph_add_input(network->graph, "input", &network->shape, NULL);
    return network;
}

void network_free(Network *network)
{
    qnet_graph_free(network->graph);
    g_rand_free(network->random);
    g_free(network->pixels);
    g_free(network);
}

QnetTensor *network_input(const Network *network)
{
    return network->graph->inputs->pdata[0];
}

static QnetSizedGraph *size_graph(const Network *network)
{
    g_autoptr(GError) error = NULL;
    QnetSizedGraph *const sized = qnet_sized_graph_new(network->graph, &network->shape, &error);

    g_assert_no_error(error);
    return sized;
}

QnetShape network_shape_of(const Network *network, const QnetTensor *tensor)
{
    g_autoptr(QnetSizedGraph) sized = size_graph(network);

    return qnet_sized_graph_value(sized, tensor)->shape;
}

QnetTensor *network_constant(Network *network, QnetShape shape, const float *values)
{
    QnetTensor *const tensor =
        qnet_graph_add_constant(network->graph, "constant", &shape, values, NULL);

    for (gssize i = 0; !values && i < qnet_shape_elements(&shape); i++)
        tensor->values[i] = (float)g_rand_double_range(network->random, -1, 1);
    return tensor;
}

static QnetNode *add_node(Network *network, QnetOp op, QnetTensor *const *inputs, guint n_inputs)
{
    g_autofree char *name = g_strdup_printf("layer%u", network->graph->nodes->len);

    return qnet_graph_add_node(network->graph, op, name, name, inputs, n_inputs, NULL);
}

QnetNode *network_add(Network *network, QnetOp op, QnetTensor *a, QnetTensor *b)
{
    return add_node(network, op, (QnetTensor *[]){a, b}, b ? 2 : 1);
}

QnetNode *network_conv(Network *network, QnetTensor *input, int n_outputs, int groups,
                       QnetWindowAxis window)
{
    const int n_inputs = network_shape_of(network, input).dims[1] / groups;
    QnetTensor *const weights = network_constant(
        network, (QnetShape){4, {n_outputs, n_inputs, window.size, window.size}}, NULL);
    QnetTensor *const bias = network_constant(network, (QnetShape){1, {n_outputs}}, NULL);
    const float gain = sqrtf(4.0f / (float)(n_inputs * window.size * window.size));
    /* Unsigned weights with a lopsided zero point pass eight bits. */
    const float largest = pick(network, 0, 2) ? 127 : 255;

    if (network->kind == NETWORK_QUANTISED)
        weights->weight_scales = g_new(float, n_outputs);
    for (int o = 0; o < n_outputs; o++) {
        bias->values[o] /= 4;
        if (weights->weight_scales)
            weights->weight_scales[o] = gain / largest;
    }
    for (gssize i = 0; i < qnet_shape_elements(&weights->shape); i++)
        weights->values[i] = weights->weight_scales ? rintf(weights->values[i] * largest)
                                                    : weights->values[i] * gain;

    QnetNode *const node =
        add_node(network, QNET_OP_CONV, (QnetTensor *[]){input, weights, bias}, 3);
    node->window.x = node->window.y = window;
    node->groups = groups;
    return node;
}

static QnetTensor *activated(Network *network, QnetNode *node)
{
    static const QnetActivation activations[] = {{1, -INFINITY, INFINITY},
                                                 {1, 0, INFINITY},
                                                 {0.1f, -INFINITY, INFINITY},
                                                 {1, 0, 1.5f},
                                                 {1, -1, 2}};

    node->activation = activations[pick(network, 0, G_N_ELEMENTS(activations) - 1)];
    return node->output;
}

static QnetWindowAxis random_window(Network *network, const QnetShape *shape)
{
    QnetWindowAxis window = {.size = pick(network, 0, 1) ? 3 : pick(network, 1, 5)};

    window.stride = pick(network, 0, 2) ? 1 : pick(network, 2, 3);
    window.dilation = pick(network, 0, 3) ? 1 : 2;

    const int extent = (window.size - 1) * window.dilation + 1;
    window.pad_begin = pick(network, 0, extent / 2);
    window.pad_end = pick(network, 0, extent / 2);
    window.pad_end =
        MAX(window.pad_end, extent - window.pad_begin - MIN(shape->dims[2], shape->dims[3]));
    return window;
}

static QnetTensor *pointwise(Network *network, QnetTensor *input, int n_outputs)
{
    return activated(network,
                     network_conv(network, input, n_outputs, 1, (QnetWindowAxis){1, 1, 1}));
}

static QnetTensor *grow_pool(Network *network, QnetTensor *input, const QnetShape *shape)
{
    QnetNode *const node = network_add(network, QNET_OP_MAX_POOL, input, NULL);
    const gboolean halves = pick(network, 0, 1) && MIN(shape->dims[2], shape->dims[3]) > 1;

    node->window.x = node->window.y =
        halves ? (QnetWindowAxis){2, 2, 1} : (QnetWindowAxis){3, 2, 1, 1, 1};
    node->window.round_up = pick(network, 0, 3) == 0;
    return node->output;
}

static QnetTensor *grow_rearranged(Network *network, QnetTensor *input, const QnetShape *shape)
{
    if (pick(network, 0, 1) && MAX(shape->dims[2], shape->dims[3]) < 30) {
        QnetTensor *const scales =
            network_constant(network, (QnetShape){1, {4}}, (float[]){1, 1, 2, 1.5f});
        QnetNode *const node = network_add(network, QNET_OP_RESIZE, input, scales);

        node->resize.sampling = pick(network, 0, 1) ? QNET_SAMPLING_FLOOR : QNET_SAMPLING_LINEAR;
        return node->output;
    }

    const float pads[8] = {[5] = (float)pick(network, 1, 20)};
    return network_add(network, QNET_OP_PAD, input,
                       network_constant(network, (QnetShape){1, {8}}, pads))
        ->output;
}

static QnetTensor *list(Network *network, int count, const float *numbers)
{
    return network_constant(network, (QnetShape){1, {count}}, numbers);
}

static QnetTensor *with_number(Network *network, QnetOp op, QnetTensor *x, float number)
{
    return network_add(network, op, x, list(network, 1, &number))->output;
}

QnetTensor *network_function(Network *network, QnetTensor *x, NetworkFunction function)
{
    QnetTensor *gate;

    switch (function) {
    case NETWORK_SILU:
        gate = network_add(network, QNET_OP_SIGMOID, x, NULL)->output;
        return network_add(network, QNET_OP_MUL, x, gate)->output;
    case NETWORK_HARD_SWISH:
        gate = with_number(network, QNET_OP_ADD, x, 3);
        gate->producer->activation = (QnetActivation){1, 0, 6};
        return with_number(network, QNET_OP_DIV, network_add(network, QNET_OP_MUL, gate, x)->output,
                           6);
    case NETWORK_GELU:
        gate = network_add(network, QNET_OP_TANH, with_number(network, QNET_OP_MUL, x, 0.85f), NULL)
                   ->output;
        gate = with_number(network, QNET_OP_ADD, gate, 1);
        return network_add(network, QNET_OP_MUL, with_number(network, QNET_OP_MUL, x, 0.5f), gate)
            ->output;
    case NETWORK_TANH:
        return network_add(network, QNET_OP_TANH, x, NULL)->output;
    case NETWORK_CORNER:
        return network_add(network, QNET_OP_ABS, with_number(network, QNET_OP_ADD, x, 0.3f), NULL)
            ->output;
    default:
        gate = network_constant(network,
                                (QnetShape){3, {network_shape_of(network, x).dims[1], 1, 1}}, NULL);
        return network_add(network, QNET_OP_PRELU, x, gate)->output;
    }
}

QnetTensor *network_slice(Network *network, QnetTensor *x, int axis, int start, int end, int step)
{
    QnetTensor *const inputs[] = {
        x, list(network, 1, &(float){(float)start}), list(network, 1, &(float){(float)end}),
        list(network, 1, &(float){(float)axis}), list(network, 1, &(float){(float)step})};

    return add_node(network, QNET_OP_SLICE, inputs, G_N_ELEMENTS(inputs))->output;
}

QnetTensor *network_concat(Network *network, QnetTensor *const *parts, guint n_parts)
{
    QnetNode *const node = add_node(network, QNET_OP_CONCAT, parts, n_parts);

    node->axis = 1;
    return node->output;
}

QnetTensor *network_shuffle(Network *network, QnetTensor *x, int groups)
{
    QnetTensor *const shape = network_add(network, QNET_OP_SHAPE, x, NULL)->output;
    QnetTensor *const parts[] = {list(network, 3, (float[]){1, (float)groups, -1}),
                                 network_slice(network, shape, 0, 2, 4, 1)};
    QnetTensor *const split = add_node(network, QNET_OP_CONCAT, parts, 2)->output;
    QnetNode *const swap = network_add(
        network, QNET_OP_TRANSPOSE, network_add(network, QNET_OP_RESHAPE, x, split)->output, NULL);

    swap->permutation = (QnetShape){5, {0, 2, 1, 3, 4}};
    return network_add(network, QNET_OP_RESHAPE, swap->output, shape)->output;
}

QnetTensor *network_gate(Network *network, QnetTensor *x)
{
    QnetNode *const pool = network_add(network, QNET_OP_AVERAGE_POOL, x, NULL);

    pool->window.global = TRUE;

    const QnetNode *const dense = network_conv(
        network, pool->output, network_shape_of(network, x).dims[1], 1, (QnetWindowAxis){1, 1, 1});
    return network_add(network, QNET_OP_SIGMOID, dense->output, NULL)->output;
}

QnetTensor *network_excite(Network *network, QnetTensor *x)
{
    return network_add(network, QNET_OP_MUL, network_gate(network, x), x)->output;
}

static QnetTensor *conv_and_function(Network *network, QnetTensor *input, int n_outputs, int groups,
                                     QnetWindowAxis window)
{
    QnetTensor *const x = network_conv(network, input, n_outputs, groups, window)->output;

    return network_function(network, x, pick(network, NETWORK_SILU, NETWORK_PRELU));
}

static QnetTensor *grow_inverted_residual(Network *network, QnetTensor *input, int n_channels)
{
    const int side = 2 * pick(network, 1, 2) + 1, groups = pick(network, 0, 3) ? n_channels : 1;
    QnetTensor *x = conv_and_function(network, input, n_channels, 1, (QnetWindowAxis){1, 1, 1});

    x = conv_and_function(network, x, n_channels, groups,
                          (QnetWindowAxis){side, 1, 1, side / 2, side / 2});
    x = network_add(network, QNET_OP_ADD, x, input)->output;
    return pick(network, 0, 1)
               ? x
               : network_function(network, x, pick(network, NETWORK_SILU, NETWORK_PRELU));
}

static QnetTensor *grow_regrouped(Network *network, QnetTensor *input, int n_channels)
{
    const int start = pick(network, 0, 1) ? pick(network, 0, n_channels - 1) : n_channels / 32 * 16;
    QnetTensor *const kept = network_slice(network, input, 1, start, n_channels, 1);
    const int n_new = 16 * pick(network, 1, 2) + (n_channels - start) % 2;
    QnetTensor *const joined =
        network_concat(network, (QnetTensor *[]){pointwise(network, kept, n_new), kept}, 2);

    return pick(network, 0, 1) ? network_shuffle(network, joined, 2) : joined;
}

static QnetTensor *grow_upsampled(Network *network, QnetTensor *input)
{
    QnetNode *const node = network_add(network, QNET_OP_DEPTH_TO_SPACE,
                                       pointwise(network, input, 4 * pick(network, 1, 20)), NULL);

    node->blocks = (QnetBlocks){2, pick(network, 0, 1)};
    return activated(network, node);
}

QnetTensor *network_grow(Network *network, QnetTensor *input)
{
    static const QnetOp by_channel[] = {QNET_OP_MUL, QNET_OP_ADD, QNET_OP_SUB, QNET_OP_PRELU};
    const QnetShape shape = network_shape_of(network, input);
    const int n_channels = shape.dims[1], n_outputs = 2 * pick(network, 1, 40);

    switch (pick(network, 0, 14)) {
    case 0:
        return activated(network, network_conv(network, input, n_outputs,
                                               n_channels % 2 ? 1 : pick(network, 1, 2),
                                               random_window(network, &shape)));
    case 1:
        return activated(network, network_conv(network, input, n_channels, n_channels,
                                               random_window(network, &shape)));
    case 2:
        input = pointwise(network, input, n_outputs);
        return activated(network,
                         network_conv(network, input, n_outputs, n_outputs,
                                      pick(network, 0, 1) ? (QnetWindowAxis){3, 1, 1, 1, 1}
                                                          : random_window(network, &shape)));
    case 3:
        return grow_pool(network, input, &shape);
    case 4:
        return activated(network,
                         network_add(network, pick(network, 0, 1) ? QNET_OP_ADD : QNET_OP_SUB,
                                     input, pointwise(network, input, n_channels)));
    case 5: {
        QnetNode *const node =
            network_add(network, QNET_OP_CONCAT, input, pointwise(network, input, n_outputs));

        node->axis = 1;
        return activated(network, node);
    }
    case 6:
        return grow_rearranged(network, input, &shape);
    case 7: {
        QnetTensor *const constant =
            network_constant(network, (QnetShape){3, {n_channels, 1, 1}}, NULL);

        return network_add(network, by_channel[pick(network, 0, 3)], input, constant)->output;
    }
    case 8:
        return conv_and_function(network, input, n_outputs, 1, random_window(network, &shape));
    case 9:
        return grow_inverted_residual(network, input, n_channels);
    case 10:
        return grow_regrouped(network, input, n_channels);
    case 11:
        return network_excite(network, input);
    case 12:
        return network_add(
                   network, QNET_OP_MUL, input,
                   network_function(network, pointwise(network, input, n_channels), NETWORK_TANH))
            ->output;
    case 13:
        return MAX(shape.dims[2], shape.dims[3]) < 30 ? grow_upsampled(network, input)
                                                      : grow_pool(network, input, &shape);
    default:
        return activated(network, network_add(network, QNET_OP_IDENTITY, input, NULL));
    }
}

static void measure(const QnetTensor *seen, const QnetValue *value, gpointer data)
{
    const Network *const network = data;
    QnetTensor *const tensor = network->graph->tensors->pdata[seen->index];
    const int n_pixels = value->shape.dims[2] * value->shape.dims[3];
    float least = 0, most = 1e-3f;

    if (value->known || value->shape.rank != 4)
        return;
    if (network->kind == NETWORK_CALIBRATED)
        tensor->ranges = g_array_new(FALSE, FALSE, sizeof(QnetRange));
    for (int c = 0; c < value->shape.dims[1]; c++) {
        const float *const values = value->values + (gsize)c * n_pixels;
        QnetRange range = {INFINITY, -INFINITY};

        for (int i = 0; i < n_pixels; i++)
            range = (QnetRange){fminf(range.min, values[i]), fmaxf(range.max, values[i]),
                                range.mean + values[i] / (float)n_pixels};
        least = fminf(least, range.min);
        most = fmaxf(most, range.max);
        if (tensor->ranges)
            g_array_append_val(tensor->ranges, range);
    }
    if (network->kind == NETWORK_QUANTISED && tensor != network->unrounded) {
        const int offset = seen->index % 2 ? -128 : 0;
        const float scale = (most - least) / 255;

        tensor->grid = (QnetGrid){QNET_GRID_DIVIDING, scale, (int)rintf(-least / scale) + offset,
                                  offset, 255 + offset};
    }
}

static void append_output(GArray *all, const QnetValue *value)
{
    g_array_append_vals(all, value->values, qnet_shape_elements(&value->shape));
}

static void fill_input(const Network *network, float *input)
{
    const int n_pixels = network->shape.dims[2] * network->shape.dims[3];

    for (int c = 0; c < 3; c++)
        for (int i = 0; i < n_pixels; i++)
            input[c * n_pixels + i] =
                ((float)network->pixels[i * 4 + c] - network->picture.mean[c]) *
                network->picture.scale[c];
}

static GArray *run_reference(const Network *network, QnetReferenceObserver observer)
{
    g_autofree float *input = g_new(float, qnet_shape_elements(&network->shape));
    g_autoptr(QnetSizedGraph) sized = size_graph(network);
    GArray *const all = g_array_new(FALSE, FALSE, sizeof(float));

    fill_input(network, input);
    g_assert_true(
        qnet_reference_run(sized, (const float *[]){input}, observer, (gpointer)network, NULL));
    for (guint i = 0; i < network->graph->outputs->len; i++)
        append_output(all, qnet_sized_graph_value(sized, network->graph->outputs->pdata[i]));
    return all;
}

void network_calibrate(Network *network)
{
    g_array_unref(run_reference(network, measure));
}

GArray *network_run_reference(const Network *network)
{
    return run_reference(network, NULL);
}

QnetProgram *network_compile(const Network *network)
{
    /* Larger than any test's picture, since a program must not depend on its example's size. An
     * estimate runs the reference at that size, which takes long. */
    const QnetShape example =
        network->kind == NETWORK_ESTIMATED ? network->shape : (QnetShape){4, {1, 3, 256, 384}};
    g_autoptr(GError) error = NULL;
    QnetProgram *const program =
        qnet_program_new(network->graph,
                         &(QnetProgramOptions){
                             network->kind == NETWORK_DYNAMIC ? NULL : &network->picture, &example},
                         &error);

    g_assert_no_error(error);
    return program;
}

QnetPlan *network_plan(const Network *network, const QnetProgram *program, int n_threads)
{
    g_autoptr(GError) error = NULL;
    QnetPlan *const plan = qnet_plan_new(program, &network->shape, n_threads, &error);

    g_assert_no_error(error);
    if (network->kind == NETWORK_DYNAMIC)
        fill_input(network, qnet_plan_get_input(plan, 0));
    else
        memcpy(qnet_plan_get_pixels(plan), network->pixels,
               (gsize)network->shape.dims[2] * network->shape.dims[3] * 4);
    return plan;
}

GArray *network_run_plan(const Network *network, QnetPlan *plan)
{
    GArray *const all = g_array_new(FALSE, FALSE, sizeof(float));

    g_assert_true(qnet_plan_run(plan, NULL));
    for (guint i = 0; i < network->graph->outputs->len; i++)
        append_output(all, qnet_plan_get_output(plan, i));
    return all;
}

GArray *network_run(const Network *network, int n_threads, GString *kernels)
{
    g_autoptr(QnetProgram) program = network_compile(network);
    g_autoptr(QnetPlan) plan = network_plan(network, program, n_threads);
    g_autoptr(GArray) first = network_run_plan(network, plan);
    GArray *const second = network_run_plan(network, plan);

    /* The second run finds the arena full of the first's leavings. */
    assert_identical(first, second);
    for (guint i = 0; kernels && i < qnet_plan_get_n_steps(plan); i++)
        g_string_append_printf(kernels, " %s", qnet_plan_describe_step(plan, i).kernel);
    return second;
}

double relative_error(const GArray *expected, const GArray *actual)
{
    double noise = 0, signal = 1e-12;

    g_assert_cmpuint(expected->len, ==, actual->len);
    for (guint i = 0; i < expected->len; i++) {
        const double wanted = g_array_index(expected, float, i);

        noise += pow(g_array_index(actual, float, i) - wanted, 2);
        signal += wanted * wanted;
    }
    return sqrt(noise / signal);
}

void assert_identical(const GArray *expected, const GArray *actual)
{
    g_assert_cmpmem(expected->data, expected->len * sizeof(float), actual->data,
                    actual->len * sizeof(float));
}
