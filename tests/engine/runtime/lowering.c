/* Plans against the reference, and against each other. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/simplify.h"
#include "kernels/cpu.h"
#include "networks.h"

static const QnetWindowAxis point = {1, 1, 1}, same_3x3 = {3, 1, 1, 1, 1};

static void assert_one_answer(const Network *network, const GArray *answer)
{
    g_autofree char *cap = g_strdup(g_getenv("QNET_CPU"));

    for (QnetCpuLevel level = QNET_CPU_C; level < QNET_N_CPU_LEVELS; level++) {
        setenv("QNET_CPU", qnet_cpu_level_name(level), TRUE);
        g_autoptr(GArray) actual = network_run(network, 2 + level % 2, NULL);
        assert_identical(answer, actual);
    }
    setenv("QNET_CPU", cap ? cap : "", TRUE);
}

/* Rounding to 8 bits costs about 1% a layer. A misplaced weight, pad or channel costs tens. */
static void test_random_networks(gconstpointer kind)
{
    /* Each estimate runs the reference on several pictures. */
    const guint n_seeds = GPOINTER_TO_INT(kind) == NETWORK_ESTIMATED ? 25 : 100;

    for (guint seed = 0; seed < (g_test_slow() ? 30 * n_seeds : n_seeds); seed++) {
        g_autoptr(Network) network =
            network_new(seed, GPOINTER_TO_INT(kind), 5 + seed * 7 % 41, 4 + seed * 5 % 23);
        g_autoptr(GString) kernels = g_string_new(NULL);
        QnetTensor *tensor = network_input(network);

        for (int i = 0; i < 4; i++)
            tensor = network_grow(network, tensor);
        g_ptr_array_add(network->graph->outputs,
                        network_conv(network, tensor, 12, 1, point)->output);
        if (seed % 3 == 0)
            g_ptr_array_add(network->graph->outputs, tensor);
        network_calibrate(network);

        g_autoptr(GArray) expected = network_run_reference(network);
        g_autoptr(GArray) actual = network_run(network, 1, kernels);
        const double error = relative_error(expected, actual);
        if (!(error < 0.06))
            g_test_fail_printf("seed %u is off by %.3f:%s", seed, error, kernels->str);
        assert_one_answer(network, actual);
    }
}

static void assert_no_saturation(int n_channels)
{
    g_autoptr(Network) network = network_new(1, NETWORK_QUANTISED, 9, 9);
    QnetNode *const first = network_conv(network, network_input(network), n_channels, 1, point);
    QnetNode *const second = network_conv(network, first->output, 32, 1, same_3x3);
    const QnetTensor *const weights = qnet_node_input(second, 1);

    for (int o = 0; o < n_channels; o++)
        qnet_node_input(first, 2)->values[o] = 1e3f;
    for (gssize i = 0; i < qnet_shape_elements(&weights->shape); i++)
        weights->values[i] = i / (n_channels * 9) % 2 ? 127 : -128;
    g_ptr_array_add(network->graph->outputs, second->output);
    network_calibrate(network);

    g_autoptr(GArray) expected = network_run_reference(network);
    g_autoptr(GArray) actual = network_run(network, 1, NULL);
    for (guint i = 0; i < expected->len; i++)
        g_assert_cmpfloat_with_epsilon(g_array_index(actual, float, i),
                                       g_array_index(expected, float, i),
                                       second->output->grid.scale * 1.5);
    assert_one_answer(network, actual);
}

/* Every level at its highest and every weight at its largest: a 16-bit partial sum would clip.
 * The sums of 114 channels are the last that fit Winograd's larger tile. */
static void test_no_saturation(void)
{
    assert_no_saturation(16);
    assert_no_saturation(64);
    assert_no_saturation(114);
    assert_no_saturation(115);
}

/* Pruning leaves filters whose scale is so small that their bias does not fit in such steps. */
static void test_dead_filters(void)
{
    static const float scales[] = {1e-12f, 0};

    for (int i = 0; i < 4; i++) {
        g_autoptr(Network) network = network_new(1, NETWORK_QUANTISED, 5, 4);
        const QnetNode *const node = network_conv(network, network_input(network), 2, 1, same_3x3);

        qnet_node_input(node, 1)->weight_scales[i / 2] = scales[i % 2];
        qnet_node_input(node, 2)->values[i / 2] = 1;
        g_ptr_array_add(network->graph->outputs, node->output);
        network_calibrate(network);

        g_autoptr(GArray) expected = network_run_reference(network);
        g_autoptr(GArray) actual = network_run(network, 1, NULL);
        g_assert_cmpfloat(relative_error(expected, actual), <, 0.02);
        assert_one_answer(network, actual);
    }
}

/* No pixel then stands for the 0 that a convolution pads with. */
static void test_mean_beyond_pixels(void)
{
    for (NetworkKind kind = NETWORK_CALIBRATED; kind <= NETWORK_ESTIMATED; kind++) {
        g_autoptr(Network) network = network_new(1, kind, 5, 4);

        network->picture.mean[kind] = kind == NETWORK_ESTIMATED ? 400 : -128;
        g_ptr_array_add(network->graph->outputs,
                        network_conv(network, network_input(network), 16, 1, same_3x3)->output);
        network_calibrate(network);

        g_autoptr(GArray) expected = network_run_reference(network);
        g_autoptr(GArray) actual = network_run(network, 1, NULL);
        g_assert_cmpfloat(relative_error(expected, actual), <, 0.03);
    }
}

static QnetTensor *separable(Network *network, QnetTensor *input, int n_outputs)
{
    input = network_conv(network, input, n_outputs, 1, point)->output;
    return network_conv(network, input, n_outputs, n_outputs, same_3x3)->output;
}

static void test_fusion(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 141, 39);
    g_autoptr(GString) kernels = g_string_new(NULL);
    QnetTensor *const first =
        network_conv(network, network_input(network), 16, 1, (QnetWindowAxis){3, 2, 1, 1, 1})
            ->output;
    QnetNode *const pool =
        network_add(network, QNET_OP_MAX_POOL, separable(network, first, 80), NULL);

    pool->window.x = pool->window.y = (QnetWindowAxis){2, 2, 1};
    for (int n_outputs = 1; n_outputs < 12; n_outputs *= 3) {
        QnetNode *const head = network_add(network, QNET_OP_TRANSPOSE,
                                           separable(network, pool->output, n_outputs), NULL);

        head->permutation = (QnetShape){4, {0, 2, 3, 1}};
        g_ptr_array_add(network->graph->outputs, head->output);
    }
    network_calibrate(network);

    g_autoptr(GArray) expected = network_run_reference(network);
    g_autoptr(GArray) actual = network_run(network, 1, kernels);
    g_assert_cmpstr(kernels->str, ==,
                    " conv pointwise+depthwise+pool pointwise+depthwise export export export");
    g_assert_cmpfloat(relative_error(expected, actual), <, 0.03);
    assert_one_answer(network, actual);
}

/* Runs the network with a last 1x1 convolution, whose steps it leaves out of the comparison. */
static void assert_steps(Network *network, QnetTensor *last, const char *wanted)
{
    g_autoptr(GString) kernels = g_string_new(NULL);
    g_autofree char *all = g_strconcat(" ", wanted, " conv export", NULL);

    g_ptr_array_add(network->graph->outputs, network_conv(network, last, 12, 1, point)->output);
    network_calibrate(network);

    g_autoptr(GArray) expected = network_run_reference(network);
    g_autoptr(GArray) actual = network_run(network, 1, kernels);
    g_assert_cmpstr(kernels->str, ==, all);
    g_assert_cmpfloat(relative_error(expected, actual), <, 0.04);
    assert_one_answer(network, actual);
}

static QnetTensor *stem(Network *network, int n_outputs)
{
    return network_conv(network, network_input(network), n_outputs, 1, same_3x3)->output;
}

static void test_activations_are_fused(void)
{
    static const char *const in_floats[] = {
        [NETWORK_SILU] = "conv+curve",    [NETWORK_HARD_SWISH] = "conv+curve",
        [NETWORK_GELU] = "conv+curve",    [NETWORK_TANH] = "conv+curve",
        [NETWORK_CORNER] = "conv lookup", [NETWORK_PRELU] = "conv",
    };

    for (NetworkFunction function = NETWORK_SILU; function <= NETWORK_PRELU; function++) {
        g_autoptr(Network) plain = network_new(1, NETWORK_CALIBRATED, 21, 13);
        g_autoptr(Network) quantised = network_new(1, NETWORK_QUANTISED, 21, 13);

        assert_steps(plain, network_function(plain, stem(plain, 24), function),
                     in_floats[function]);
        assert_steps(quantised, network_function(quantised, stem(quantised, 24), function),
                     function == NETWORK_PRELU ? "lookup conv rescale" : "lookup conv+lookup");
    }
}

/* The face mesh's block. The shortcut's nodes come last, as they do in its file. */
static void test_residual_is_fused(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 22, 14);
    QnetTensor *const input = stem(network, 16);
    QnetTensor *x = network_conv(network, input, 16, 16, (QnetWindowAxis){3, 2, 1, 0, 1})->output;

    x = network_conv(network, x, 32, 1, point)->output;

    QnetNode *const pool = network_add(network, QNET_OP_MAX_POOL, input, NULL);
    pool->window.x = pool->window.y = (QnetWindowAxis){2, 2, 1};

    QnetTensor *const pads = network_constant(network, (QnetShape){1, {8}}, (float[8]){[5] = 16});
    x = network_add(network, QNET_OP_ADD,
                    network_add(network, QNET_OP_PAD, pool->output, pads)->output, x)
            ->output;
    assert_steps(network, network_function(network, x, NETWORK_PRELU),
                 "conv depthwise max pool conv+add");
}

static void test_channels_stay_in_place(void)
{
    for (int shuffled = 0; shuffled < 2; shuffled++) {
        g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 21, 13);
        QnetTensor *const whole = stem(network, 32);
        QnetTensor *const half =
            network_conv(network, network_slice(network, whole, 1, 16, 32, 1), 8, 1, point)->output;
        QnetTensor *const joined = network_concat(network, (QnetTensor *[]){whole, half}, 2);

        if (shuffled)
            assert_steps(network, network_shuffle(network, joined, 4), "conv conv gather channels");
        else
            assert_steps(network, joined, "conv conv");
    }
}

static void test_excitation_keeps_levels(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_QUANTISED, 21, 13);

    assert_steps(network, network_excite(network, stem(network, 24)),
                 "lookup conv average pool import conv+lookup export gate");
}

/* Neither the channels nor the pixels come in whole fours. */
static void test_import_is_exact(void)
{
    static const QnetGrid grids[] = {{QNET_GRID_DIVIDING, 0.013f, 100, 0, 255},
                                     {QNET_GRID_MULTIPLYING, 77.7f, 0, -127, 127}};

    for (gsize g = 0; g < G_N_ELEMENTS(grids); g++) {
        g_autoptr(Network) network = network_new(1, NETWORK_DYNAMIC, 31, 21);
        g_autoptr(GString) kernels = g_string_new(NULL);
        QnetTensor *const x = network_input(network);
        QnetTensor *const joined =
            network_concat(network, (QnetTensor *[]){x, x, x, x, x, x, x}, 7);
        const QnetNode *const copy = network_conv(network, joined, 21, 21, point);
        QnetTensor *const weights = qnet_node_input(copy, 1);

        weights->weight_scales = g_new(float, 21);
        for (int c = 0; c < 21; c++) {
            weights->values[c] = weights->weight_scales[c] = 1;
            qnet_node_input(copy, 2)->values[c] = 0;
        }
        joined->grid = copy->output->grid = grids[g];
        g_ptr_array_add(network->graph->outputs, copy->output);

        g_autoptr(GArray) expected = network_run_reference(network);
        g_autoptr(GArray) actual = network_run(network, 1, kernels);
        g_assert_cmpstr(kernels->str, ==, " float Concat import depthwise export");
        g_assert_cmpfloat(relative_error(expected, actual), ==, 0);
        assert_one_answer(network, actual);
    }
}

static QnetTensor *with_channels(Network *network, QnetOp op, QnetTensor *x, const float *values)
{
    const QnetShape shape = {3, {network_shape_of(network, x).dims[1], 1, 1}};

    return network_add(network, op, x, network_constant(network, shape, values))->output;
}

static void test_normalising_keeps_pixels(void)
{
    static const struct {
        NetworkKind kind;
        float mean;
        const char *steps;
    } cases[] = {
        {NETWORK_CALIBRATED, 0.5f, "conv"},
        {NETWORK_QUANTISED, 0.5f, "lookup conv"},
        {NETWORK_CALIBRATED, 3, "export import quantise conv"}, /* no pixel stands for 0 */
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Network) network = network_new(1, cases[i].kind, 7, 5);
        QnetTensor *x = network_input(network);

        x = with_channels(network, QNET_OP_SUB, x, (float[]){cases[i].mean, -1, 0.25f});
        x = with_channels(network, QNET_OP_DIV, x, (float[]){0.5f, 2, 0.7f});
        assert_steps(network, network_conv(network, x, 16, 1, same_3x3)->output, cases[i].steps);
    }
}

static void test_batch_norm_is_one_step(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_QUANTISED, 21, 13);
    QnetTensor *const scaled = with_channels(network, QNET_OP_MUL, stem(network, 24), NULL);

    network->unrounded = scaled;
    assert_steps(network, with_channels(network, QNET_OP_ADD, scaled, NULL), "lookup conv rescale");
}

/* ONNX Runtime's operators leave MobileNetV3 so: the pool reads the activation before it is
 * rounded. */
static void test_unrounded_activation(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_QUANTISED, 45, 27);
    QnetTensor *const x = network_function(network, stem(network, 24), NETWORK_SILU);
    QnetTensor *const rounded = network_add(network, QNET_OP_IDENTITY, x, NULL)->output;
    QnetTensor *const gated =
        network_add(network, QNET_OP_MUL, rounded, network_gate(network, x))->output;

    network->unrounded = x;
    assert_steps(network, gated, "lookup conv lookup average pool import conv+lookup export gate");
}

static void test_expanded_gate(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 21, 13);
    QnetTensor *const x = stem(network, 24), *const gate = network_gate(network, x);
    QnetTensor *const shape = network_add(network, QNET_OP_SHAPE, x, NULL)->output;
    QnetTensor *const expanded = network_add(network, QNET_OP_EXPAND, gate, shape)->output;

    assert_steps(network, network_add(network, QNET_OP_MUL, x, expanded)->output,
                 "conv average pool import dynamic quantise conv export sigmoid gate");
}

/* One channel for them all, as spatial attention gives. */
static void test_mask_keeps_levels(void)
{
    for (int i = 0; i < 4; i++) {
        g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 21, 13);
        QnetTensor *const x = stem(network, 17 + 8 * i);
        QnetTensor *const mask = network_conv(network, x, 1, 1, point)->output;
        const QnetNode *const node = network_add(network, i < 2 ? QNET_OP_MUL : QNET_OP_SUB,
                                                 i % 2 ? x : mask, i % 2 ? mask : x);

        assert_steps(network, node->output,
                     i < 2 ? "conv conv gather channels multiply"
                           : "conv conv gather channels add");
    }
}

static void test_estimate_has_no_memory(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_ESTIMATED, 21, 13);
    g_autoptr(GString) kernels = g_string_new(NULL);
    const gsize size = (gsize)21 * 13 * 4;

    g_ptr_array_add(
        network->graph->outputs,
        separable(network, network_function(network, stem(network, 24), NETWORK_SILU), 8));

    g_autoptr(GArray) expected = network_run(network, 1, kernels);
    g_autoptr(QnetProgram) program = network_compile(network);
    g_autoptr(QnetPlan) plan = network_plan(network, program, 1);
    g_assert_cmpstr(kernels->str, ==, " conv+curve pointwise+depthwise export");
    memset(qnet_plan_get_pixels(plan), G_MAXUINT8, size);
    g_assert_true(qnet_plan_run(plan, NULL));
    memcpy(qnet_plan_get_pixels(plan), network->pixels, size);

    g_autoptr(GArray) actual = network_run_plan(network, plan);
    assert_identical(expected, actual);
}

static void assert_simplifies_to(Network *network, QnetTensor *output, guint n_nodes)
{
    g_ptr_array_add(network->graph->outputs, output);

    g_autoptr(GArray) expected = network_run_reference(network);
    g_assert_true(qnet_graph_simplify(network->graph, NULL));

    g_autoptr(GArray) actual = network_run_reference(network);
    g_assert_cmpuint(network->graph->nodes->len, ==, n_nodes);
    g_assert_cmpfloat(relative_error(expected, actual), <, 1e-5);
}

static void test_space_to_depth_is_folded(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 22, 14);
    QnetTensor *parts[4];

    for (int i = 0; i < 4; i++)
        parts[i] = network_slice(
            network, network_slice(network, network_input(network), 2, i % 2, G_MAXINT, 2), 3,
            i / 2, G_MAXINT, 2);
    assert_simplifies_to(
        network, network_conv(network, network_concat(network, parts, 4), 8, 1, same_3x3)->output,
        1);
}

static void test_depth_to_space_is_seen_through(void)
{
    for (int channels_first = 0; channels_first < 2; channels_first++) {
        g_autoptr(Network) network = network_new(1, NETWORK_CALIBRATED, 7, 5);
        QnetNode *node = network_add(network, QNET_OP_DEPTH_TO_SPACE, stem(network, 20), NULL);

        node->blocks = (QnetBlocks){2, channels_first};
        node = network_add(network, QNET_OP_MUL, node->output,
                           network_constant(network, (QnetShape){3, {5, 1, 1}}, NULL));
        node = network_add(network, QNET_OP_ADD, node->output,
                           network_constant(network, (QnetShape){3, {5, 1, 1}}, NULL));
        node = network_add(network, QNET_OP_IDENTITY, node->output, NULL);
        node->activation.min = 0;
        assert_simplifies_to(network, node->output, 2);
        g_assert_false(qnet_node_has_activation(network->graph->nodes->pdata[1]));
    }
}

static void test_too_large(void)
{
    g_autoptr(Network) network = network_new(1, NETWORK_ESTIMATED, 4, 4);
    g_autoptr(GError) error = NULL;

    g_ptr_array_add(network->graph->outputs,
                    network_conv(network, network_input(network), 2, 1, point)->output);

    g_autoptr(QnetProgram) program = network_compile(network);
    g_assert_null(qnet_plan_new(program, &(QnetShape){4, {1, 3, 8192, 8192}}, 1, &error));
    g_assert_error(error, QNET_ERROR, QNET_ERROR_LIMIT);
    g_clear_error(&error);
    g_assert_null(qnet_plan_new(program, &(QnetShape){4, {2, 3, 8, 8}}, 1, &error));
    g_assert_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED);
}

/* A filter of three channels fills one weight in 21 of its block, and layers can share it. */
static void test_packing_budget(void)
{
    enum {
        SIDE = 73,
        N_LAYERS = 800
    };
    static const QnetGrid grid = {QNET_GRID_MULTIPLYING, 32, 0, -128, 127};
    g_autoptr(Network) network = network_new(1, NETWORK_QUANTISED, SIDE, SIDE);
    g_autoptr(GString) kernels = g_string_new(NULL);
    QnetTensor *const weights = qnet_graph_add_constant(
        network->graph, "zeros", &(QnetShape){4, {1, 3, SIDE, SIDE}}, NULL, NULL);
    QnetTensor *const one = network_constant(network, (QnetShape){1, {1}}, (float[]){1});

    network_input(network)->grid = grid;
    for (int i = 0; i < N_LAYERS; i++) {
        QnetNode *const node =
            network_add(network, QNET_OP_FIXED_CONV, network_input(network), weights);

        g_ptr_array_add(node->inputs, one);
        g_ptr_array_add(node->inputs, one);
        node->window.x = node->window.y = (QnetWindowAxis){SIDE, QNET_MAX_WINDOW, 1};
        node->fixed.multiplier = 1;
        node->output->grid = grid;
        g_ptr_array_add(network->graph->outputs, node->output);
    }

    g_autoptr(GArray) expected = network_run_reference(network);
    g_autoptr(GArray) actual = network_run(network, 1, kernels);
    g_assert_nonnull(strstr(kernels->str, " fixed-point conv"));
    g_assert_nonnull(strstr(kernels->str, " float FixedConv"));
    assert_identical(expected, actual);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/lowering/calibrated", GINT_TO_POINTER(NETWORK_CALIBRATED),
                         test_random_networks);
    g_test_add_data_func("/lowering/estimated", GINT_TO_POINTER(NETWORK_ESTIMATED),
                         test_random_networks);
    g_test_add_data_func("/lowering/dynamic", GINT_TO_POINTER(NETWORK_DYNAMIC),
                         test_random_networks);
    g_test_add_data_func("/lowering/quantised", GINT_TO_POINTER(NETWORK_QUANTISED),
                         test_random_networks);
    g_test_add_func("/lowering/no-saturation", test_no_saturation);
    g_test_add_func("/lowering/dead-filters", test_dead_filters);
    g_test_add_func("/lowering/mean-beyond-pixels", test_mean_beyond_pixels);
    g_test_add_func("/lowering/fusion", test_fusion);
    g_test_add_func("/lowering/activations-are-fused", test_activations_are_fused);
    g_test_add_func("/lowering/residual-is-fused", test_residual_is_fused);
    g_test_add_func("/lowering/channels-stay-in-place", test_channels_stay_in_place);
    g_test_add_func("/lowering/excitation-keeps-levels", test_excitation_keeps_levels);
    g_test_add_func("/lowering/import-is-exact", test_import_is_exact);
    g_test_add_func("/lowering/normalising-keeps-pixels", test_normalising_keeps_pixels);
    g_test_add_func("/lowering/batch-norm-is-one-step", test_batch_norm_is_one_step);
    g_test_add_func("/lowering/unrounded-activation", test_unrounded_activation);
    g_test_add_func("/lowering/expanded-gate", test_expanded_gate);
    g_test_add_func("/lowering/mask-keeps-levels", test_mask_keeps_levels);
    g_test_add_func("/lowering/estimate-has-no-memory", test_estimate_has_no_memory);
    g_test_add_func("/lowering/space-to-depth-is-folded", test_space_to_depth_is_folded);
    g_test_add_func("/lowering/depth-to-space-is-seen-through",
                    test_depth_to_space_is_seen_through);
    g_test_add_func("/lowering/too-large", test_too_large);
    g_test_add_func("/lowering/packing-budget", test_packing_budget);
    return g_test_run();
}
