/* What ONNX's cases do not reach: the tiled convolution, grids and the fixed-point operators. */
#include "sketch.h"

#include <math.h>

static const QnetGrid unit_grid = {QNET_GRID_MULTIPLYING, 1, 0, -128, 127};

static QnetWindowAxis random_axis(Sketch *s)
{
    QnetWindowAxis axis;

    axis.size = sketch_int(s, 1, 3);
    axis.stride = sketch_int(s, 1, 3);
    axis.dilation = sketch_int(s, 1, 2);
    axis.pad_begin = sketch_int(s, 0, 3);
    axis.pad_end = sketch_int(s, 0, 3);
    return axis;
}

/* Sizes lie on both sides of the reference's tiles: 32 pixels, 64 outputs and 128 taps. */
static Sketch *random_convolution(guint32 seed, QnetOp op, gboolean integers)
{
    const int groups = 1 + (int)seed % 3, inputs = seed % 4 ? 1 + (int)seed % 5 : 37;
    const int outputs = groups * (seed % 7 ? 1 + (int)seed % 2 : 67);
    Sketch *const s =
        sketch_new(seed, SHAPE(1 + (int)seed % 2, groups * inputs, 5, 5 + (int)seed * 7 % 41));
    QnetWindow window = {random_axis(s)};

    window.x = random_axis(s);

    const QnetShape shape = SHAPE(outputs, inputs, window.y.size, window.x.size);
    QnetTensor *tensors[4] = {s->x,
                              integers ? sketch_integers(s, shape, 127) : sketch_reals(s, shape)};
    tensors[2] = sketch_integers(s, SHAPE(outputs), 1000);
    tensors[3] = sketch_integers(s, SHAPE(outputs), 1024);

    QnetNode *const node =
        qnet_build_windowed(&s->b, op, &window, tensors, op == QNET_OP_CONV ? 3 : 4);
    node->groups = groups;
    sketch_output(s, node->output);
    return s;
}

static QnetNode *last_node(const Sketch *s)
{
    return g_ptr_array_index(s->b.graph->nodes, s->b.graph->nodes->len - 1);
}

/* The definition, for the output element at `index`; with a grid, on its steps. */
static double literal_sum(const Sketch *s, const QnetShape *out, int index, const QnetGrid *grid)
{
    const QnetNode *const node = last_node(s);
    const QnetWindowAxis rows = node->window.y, columns = node->window.x;
    const int *const in = s->x->shape.dims, *const dims = out->dims;
    const int out_x = index % dims[3], out_y = index / dims[3] % dims[2];
    const int o = index / dims[3] / dims[2] % dims[1], n = index / dims[3] / dims[2] / dims[1];
    const int inputs = in[1] / node->groups, area = rows.size * columns.size;
    const float *const weights = qnet_node_input(node, 1)->values + o * inputs * area;
    double sum = 0;

    for (int tap = 0; tap < inputs * area; tap++) {
        const int channel = o / (dims[1] / node->groups) * inputs + tap / area;
        const int y =
            out_y * rows.stride - rows.pad_begin + tap % area / columns.size * rows.dilation;
        const int x =
            out_x * columns.stride - columns.pad_begin + tap % columns.size * columns.dilation;

        if (y >= 0 && y < in[2] && x >= 0 && x < in[3]) {
            const float value = s->input[((n * in[1] + channel) * in[2] + y) * in[3] + x];
            sum += (double)weights[tap] *
                   (grid ? (float)(qnet_grid_level(grid, value) - grid->zero) : value);
        }
    }
    return sum;
}

static float per_channel(const Sketch *s, guint input, const QnetShape *out, int index)
{
    return qnet_node_input(last_node(s), input)
        ->values[index / out->dims[3] / out->dims[2] % out->dims[1]];
}

static void check_convolution(const Sketch *s, const QnetGrid *grid, double scale, double tolerance)
{
    g_autoptr(QnetSizedGraph) sized = sketch_run(s);
    const QnetValue *const y = sketch_result(sized, 0);

    for (int i = 0; i < qnet_shape_elements(&y->shape); i++) {
        const float expected =
            (float)(literal_sum(s, &y->shape, i, grid) * scale + per_channel(s, 2, &y->shape, i));

        g_assert_cmpfloat(fabsf(y->values[i] - expected), <=, tolerance);
    }
}

static void test_float_convolution(void)
{
    for (guint32 seed = 0; seed < 60; seed++) {
        g_autoptr(Sketch) s = random_convolution(seed, QNET_OP_CONV, FALSE);

        check_convolution(s, NULL, 1, 2e-4);
    }
}

static void test_quantised_convolution(void)
{
    for (guint32 seed = 0; seed < 30; seed++) {
        g_autoptr(Sketch) s = random_convolution(seed, QNET_OP_CONV, TRUE);
        QnetTensor *const weights = qnet_node_input(last_node(s), 1);

        s->x->grid = (QnetGrid){QNET_GRID_DIVIDING, 0.007f, 100, 0, 255};
        weights->weight_scales = g_new(float, weights->shape.dims[0]);
        for (int o = 0; o < weights->shape.dims[0]; o++)
            weights->weight_scales[o] = 0.25f;
        check_convolution(s, &s->x->grid, 0.007f * 0.25, 0);
    }
}

static void test_dynamic_convolution(void)
{
    g_autoptr(Sketch) s = random_convolution(4, QNET_OP_CONV, TRUE);
    const QnetGrid grid = {QNET_GRID_MULTIPLYING, 127 / 2.0f, 0, -127, 127};

    s->input[3] = -2;
    last_node(s)->dynamic_input = TRUE;
    check_convolution(s, &grid, 1.0 / grid.scale, 0);
}

static void test_fixed_convolution(void)
{
    int unsaturated = 0;

    for (guint32 seed = 0; seed < 30; seed++) {
        g_autoptr(Sketch) s = random_convolution(seed, QNET_OP_FIXED_CONV, TRUE);

        s->x->grid = (QnetGrid){QNET_GRID_MULTIPLYING, 140.3f, 0, -128, 127};
        last_node(s)->output->grid = unit_grid;
        last_node(s)->fixed = (QnetFixedPoint){.multiplier = 192, .shift = 15};

        g_autoptr(QnetSizedGraph) sized = sketch_run(s);
        const QnetValue *const y = sketch_result(sized, 0);
        for (int i = 0; i < qnet_shape_elements(&y->shape); i++) {
            const double sum =
                literal_sum(s, &y->shape, i, &s->x->grid) * per_channel(s, 3, &y->shape, i);
            const double level =
                round((round(sum / 1024) + per_channel(s, 2, &y->shape, i)) * 192 / 32768);

            g_assert_cmpfloat(y->values[i], ==, CLAMP(level, -128, 127));
            unsaturated += fabs(level) < 127;
        }
    }
    g_assert_cmpint(unsaturated, >, 1000);
}

static void test_fixed_add_and_lookup(void)
{
    g_autoptr(Sketch) s = sketch_new(0, SHAPE(1, 2, 1, 256));
    QnetTensor *const table = sketch_integers(s, SHAPE(2, 256), 127);
    QnetTensor *const looked_up = qnet_build_op(&s->b, QNET_OP_LOOKUP, s->x, table);
    QnetTensor *const sum = qnet_build_op(&s->b, QNET_OP_FIXED_ADD, s->x, looked_up);

    s->x->grid = looked_up->grid = sum->grid = unit_grid;
    sum->producer->fixed = (QnetFixedPoint){3, 2, 5, 1};
    for (int i = 0; i < 512; i++)
        s->input[i] = (float)(i % 256 - 128);
    sketch_output(s, sum);

    g_autoptr(QnetSizedGraph) sized = sketch_run(s);
    for (int i = 0; i < 512; i++) {
        const double level = round((round(s->input[i] * 5 / 2.0) + table->values[i]) * 3 / 4);

        g_assert_cmpfloat(sketch_result(sized, 0)->values[i], ==, CLAMP(level, -128, 127));
    }
}

static void test_grid_rounding(void)
{
    const QnetGrid grids[] = {{QNET_GRID_DIVIDING, 0.5f, 3, 0, 255},
                              {QNET_GRID_DIVIDING, 0.0371f, -128, -128, 127},
                              {QNET_GRID_MULTIPLYING, 2, 0, -127, 127},
                              {QNET_GRID_MULTIPLYING, 24.6178f, 0, -128, 127}};
    float reals[4000] = {NAN, INFINITY, -INFINITY, 1e30f};

    /* Ties, and their neighbours on both sides. */
    for (int i = 4; i < 4000; i++) {
        const int quarters = i / 3 - 600;
        const float tie = (float)quarters / 4;

        reals[i] = nextafterf(tie, tie + (float)(i % 3 - 1));
    }
    for (gsize g = 0; g < G_N_ELEMENTS(grids); g++) {
        g_autofree float *rounded = g_memdup2(reals, sizeof reals);

        qnet_grid_round(&grids[g], rounded, G_N_ELEMENTS(reals));
        for (gsize i = 0; i < G_N_ELEMENTS(reals); i++)
            g_assert_cmpfloat(rounded[i], ==,
                              qnet_grid_real(&grids[g], qnet_grid_level(&grids[g], reals[i])));
    }
}

static void test_bad_token(void)
{
    const float tokens[] = {10, -1, 0.5f, NAN, 1e30f};

    for (gsize i = 0; i < G_N_ELEMENTS(tokens); i++) {
        g_autoptr(Sketch) s = sketch_new(0, SHAPE(1));
        g_autoptr(GError) error = NULL;

        sketch_output(s, qnet_build_op(&s->b, QNET_OP_GATHER, sketch_reals(s, SHAPE(10, 4)), s->x));

        g_autoptr(QnetSizedGraph) sized = sketch_prepare(s, NULL);
        g_assert_false(
            qnet_reference_run(sized, (const float *[]){&tokens[i]}, NULL, NULL, &error));
        g_assert_true(g_pattern_match_simple("layer 'culprit' (Gather): index * from 0 to 9",
                                             error->message));
    }
}

static void count_call(const QnetTensor *tensor, const QnetValue *value, gpointer count)
{
    g_assert_nonnull(value->values);
    ++*(int *)count;
}

static void test_memory_is_released(void)
{
    g_autoptr(Sketch) s = sketch_new(0, SHAPE(4));
    QnetTensor *const middle = qnet_build_op(&s->b, QNET_OP_ADD, s->x, s->x);
    int calls = 0;

    sketch_output(s, qnet_build_op(&s->b, QNET_OP_SUB, middle, s->x));

    g_autoptr(QnetSizedGraph) sized = sketch_run(s);
    g_assert_true(qnet_reference_run(sized, (const float *[]){s->input}, count_call, &calls, NULL));
    g_assert_cmpint(calls, ==, 3);
    g_assert_null(qnet_sized_graph_value(sized, middle)->values);
    g_assert_cmpmem(sketch_result(sized, 0)->values, 16, s->input, 16);
}

static void test_wide_resize(void)
{
    g_autoptr(Sketch) s = sketch_new(0, SHAPE(1, 2, 2, 200));
    QnetTensor *const y =
        qnet_build_op(&s->b, QNET_OP_RESIZE, s->x, qnet_build_ints(&s->b, (int[]){2, 3}, 2));

    y->producer->resize.coordinates = QNET_COORDINATES_ASYMMETRIC;
    sketch_output(s, y);

    g_autoptr(QnetSizedGraph) sized = sketch_run(s);
    for (int i = 0; i < 2 * 4 * 600; i++) {
        g_assert_cmpint(qnet_sized_graph_source_index(sized, y->producer, 3, i % 600), ==,
                        i % 600 / 3);
        g_assert_cmpfloat(sketch_result(sized, 0)->values[i], ==,
                          s->input[i / 1200 * 200 + i % 600 / 3]);
    }
}

/* Each is the standard's formula, worked out with a scale of exactly 3/5. */
static void test_resize_ties(void)
{
    static const struct {
        QnetResize resize;
        int sources[12];
    } cases[] = {
        {{QNET_COORDINATES_HALF_PIXEL, QNET_SAMPLING_FLOOR},
         {0, 2, 3, 5, 7, 8, 10, 12, 13, 15, 17, 18}},
        {{QNET_COORDINATES_HALF_PIXEL, QNET_SAMPLING_CEIL},
         {1, 2, 4, 6, 7, 9, 11, 12, 14, 16, 17, 19}},
        {{QNET_COORDINATES_ASYMMETRIC, QNET_SAMPLING_FLOOR},
         {0, 1, 3, 5, 6, 8, 10, 11, 13, 15, 16, 18}},
        {{QNET_COORDINATES_ASYMMETRIC, QNET_SAMPLING_OPSET_10},
         {0, 2, 4, 5, 7, 9, 10, 12, 14, 15, 17, 19}},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Sketch) s = sketch_new(0, SHAPE(1, 1, 1, 20));
        QnetTensor *const scales = qnet_build_constant(&s->b, SHAPE(2), (float[]){1, 0.6f});
        QnetTensor *const y = qnet_build_op(&s->b, QNET_OP_RESIZE, s->x, scales);

        y->producer->resize = cases[i].resize;
        sketch_output(s, y);

        g_autoptr(QnetSizedGraph) sized = sketch_run(s);
        for (int x = 0; x < 12; x++)
            g_assert_cmpfloat(sketch_result(sized, 0)->values[x], ==,
                              s->input[cases[i].sources[x]]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reference/convolution/float", test_float_convolution);
    g_test_add_func("/reference/convolution/quantised", test_quantised_convolution);
    g_test_add_func("/reference/convolution/dynamic", test_dynamic_convolution);
    g_test_add_func("/reference/convolution/fixed", test_fixed_convolution);
    g_test_add_func("/reference/fixed-add-and-lookup", test_fixed_add_and_lookup);
    g_test_add_func("/reference/grid-rounding", test_grid_rounding);
    g_test_add_func("/reference/bad-token", test_bad_token);
    g_test_add_func("/reference/memory-is-released", test_memory_is_released);
    g_test_add_func("/reference/wide-resize", test_wide_resize);
    g_test_add_func("/reference/resize-ties", test_resize_ties);
    return g_test_run();
}
