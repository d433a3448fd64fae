/* Malformed graphs are refused with their cause, and whatever passes is safe to run. */
#include "graph/simplify.h"
#include "sketch.h"

#include <math.h>

#define PICTURE SHAPE(1, 4, 5, 6)

static void check_refusal(Sketch *s, QnetError code, const char *pattern)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(sketch_prepare(s, &error));
    g_assert_error(error, QNET_ERROR, (int)code);
    if (!g_pattern_match_simple(pattern, error->message))
        g_test_fail_printf("'%s' does not match '%s'", error->message, pattern);
}

/* Spoils one field of a sound graph, and mends it again. */
#define CHECK_SPOILT(s, field, value, code, pattern)                                               \
    G_STMT_START                                                                                   \
    {                                                                                              \
        const __typeof__(field) saved = (field);                                                   \
        (field) = (value);                                                                         \
        check_refusal(s, QNET_ERROR_##code, pattern);                                              \
        (field) = saved;                                                                           \
        qnet_sized_graph_free(sketch_run(s));                                                      \
    }                                                                                              \
    G_STMT_END

static void test_convolution(void)
{
    g_autoptr(Sketch) s = sketch_new(0, PICTURE);
    QnetNode *const node = sketch_conv(s, s->x, 4, 2, 3)->producer;
    QnetTensor *const weights = qnet_node_input(node, 1), *const bias = sketch_reals(s, SHAPE(2));
    float scales[] = {1, 1};

    g_ptr_array_add(node->inputs, bias);
    CHECK_SPOILT(s, node->groups, 0, INVALID, "layer 'culprit' (Conv): weights * in 0 groups *");
    CHECK_SPOILT(s, node->window.x.size, 2, INVALID, "* do not suit a window of 2x3");
    CHECK_SPOILT(s, node->window.y.stride, 0, INVALID, "* stride 0 *");
    CHECK_SPOILT(s, node->window.y.dilation, 3, INVALID,
                 "* 5 pixels is too small for a window of 7");
    CHECK_SPOILT(s, node->window.x.pad_end, G_MAXINT, INVALID, "* pads 0 and 2147483647 *");
    CHECK_SPOILT(s, node->activation.min, NAN, INVALID, "* activation *");
    CHECK_SPOILT(s, node->inputs->pdata[1], NULL, INVALID, "* input 1 is missing");
    CHECK_SPOILT(s, node->inputs->pdata[1], s->x, UNSUPPORTED, "* weights must be constant");
    CHECK_SPOILT(s, node->output->grid.kind, QNET_GRID_DIVIDING, INVALID, "* with scale 0 *");
    CHECK_SPOILT(s, weights->values[7], INFINITY, INVALID, "* a weight is not finite");
    CHECK_SPOILT(s, weights->weight_scales, scales, INVALID, "* from -255 to 255*");
    CHECK_SPOILT(s, bias->shape.dims[0], 1, INVALID, "* bias must be 2 finite numbers");
    CHECK_SPOILT(s, s->x->shape.rank, 3, INVALID, "* must be N, C, H, W * but is [1, 4, 5]");
    CHECK_SPOILT(s, s->x->shape.dims[1], 3, INVALID, "* an input of 3 channels");
    CHECK_SPOILT(s, s->x->shape.dims[2], 1 << 28, LIMIT, "'x' of shape *");
}

static void test_fixed_point(void)
{
    g_autoptr(Sketch) s = sketch_new(0, PICTURE);
    QnetTensor *const table = sketch_integers(s, SHAPE(4, 256), 127);
    QnetTensor *const y = qnet_build_op(&s->b, QNET_OP_LOOKUP, s->x, table);
    QnetTensor *const sum = qnet_build_op(&s->b, QNET_OP_FIXED_ADD, s->x, y);

    s->x->grid = y->grid = sum->grid = (QnetGrid){QNET_GRID_MULTIPLYING, 1, 0, -128, 127};
    CHECK_SPOILT(s, table->shape.dims[0], 3, INVALID, "* table must be *");
    CHECK_SPOILT(s, table->values[9], 1e9f, INVALID, "* table must be *");
    CHECK_SPOILT(s, s->x->grid.zero, 1, INVALID, "* 'x' must be symmetric int8");
    CHECK_SPOILT(s, sum->producer->fixed.shift, 64, INVALID, "* shift 64 *");
    CHECK_SPOILT(s, sum->producer->fixed.a_multiplier, 1 << 20, INVALID, "* must fit 16 bits*");
}

static void test_shapes(void)
{
    g_autoptr(Sketch) s = sketch_new(0, PICTURE);
    QnetTensor *const rows = qnet_build_reshape(&s->b, s->x, SHAPE(-1, 6));
    QnetTensor *const columns = qnet_build_transpose(&s->b, rows, SHAPE(1, 0));
    QnetTensor *const sum = qnet_build_op(&s->b, QNET_OP_ADD, columns, columns);
    QnetTensor *const both = qnet_build_op(&s->b, QNET_OP_CONCAT, sum, columns);
    float *const sizes = qnet_node_input(rows->producer, 1)->values;

    CHECK_SPOILT(s, sizes[1], 7, INVALID, "* cannot reshape [1, 4, 5, 6] to [-1, 7]");
    CHECK_SPOILT(s, sizes[1], NAN, INVALID, "* must hold whole numbers");
    CHECK_SPOILT(s, rows->producer->inputs->pdata[1], s->x, UNSUPPORTED,
                 "* 'x' must follow from *");
    CHECK_SPOILT(s, columns->producer->permutation.dims[1], 1, INVALID, "* is not an order *");
    CHECK_SPOILT(s, sum->producer->inputs->pdata[1], rows, INVALID, "* do not broadcast");
    CHECK_SPOILT(s, both->producer->inputs->pdata[1], rows, INVALID, "* cannot join *");
    CHECK_SPOILT(s, both->producer->axis, 2, INVALID, "* no axis 2 among 2");
}

static QnetTensor *expand(Sketch *s, QnetTensor *x)
{
    return qnet_build_op(&s->b, QNET_OP_EXPAND, x,
                         qnet_build_ints(&s->b, (int[]){1, 1, 16384, 16384}, 4));
}

static void test_work_limit(void)
{
    g_autoptr(Sketch) s = sketch_new(0, SHAPE(1));

    sketch_conv(s, expand(s, s->x), 1, 1, 100);
    check_refusal(s, QNET_ERROR_LIMIT, "one run at this size takes more than * operations");
}

static void test_known_limit(void)
{
    g_autoptr(Sketch) s = sketch_new(0, SHAPE(1));

    expand(s, qnet_build_scalar(&s->b, 1));
    check_refusal(s, QNET_ERROR_LIMIT, "* computes too much from constants");
}

/* Mostly small, and now and then extreme. */
static int wild_int(Sketch *s, int low, int high)
{
    static const int extremes[] = {G_MININT, G_MAXINT, -1, 0, QNET_MAX_WINDOW, 1 << 28};

    return sketch_int(s, 0, 30) ? sketch_int(s, low, high) : extremes[sketch_int(s, 0, 5)];
}

static QnetShape wild_shape(Sketch *s)
{
    const QnetShape shapes[] = {
        {0},        SHAPE(0),       SHAPE(1),          SHAPE(2),          SHAPE(4),
        SHAPE(8),   SHAPE(4, 1, 1), SHAPE(4, 4, 1, 1), SHAPE(4, 2, 2, 2), SHAPE(1, 256),
        SHAPE(6, 2)};

    return shapes[sketch_int(s, 0, G_N_ELEMENTS(shapes) - 1)];
}

static QnetTensor *wild_constant(Sketch *s, QnetShape shape)
{
    QnetTensor *const tensor = qnet_build_constant(&s->b, shape, NULL);
    const int low = sketch_int(s, -2, 1);

    for (gssize i = 0; i < qnet_shape_elements(&tensor->shape); i++)
        tensor->values[i] = (float)(i < 8 ? wild_int(s, low, 3) : sketch_int(s, -128, 127));
    if (!sketch_int(s, 0, 100))
        tensor->values[0] = NAN;
    return tensor;
}

static void set_wild_axis(Sketch *s, QnetWindowAxis *axis, int size)
{
    axis->size = wild_int(s, size, size);
    axis->stride = wild_int(s, 1, 3);
    axis->dilation = wild_int(s, 1, 3);
    axis->pad_begin = wild_int(s, 0, size - 1);
    axis->pad_end = wild_int(s, 0, size - 1);
}

/* Wild inputs would seldom suit a convolution, so half of those get the right shapes. */
static QnetNode *wild_wiring(Sketch *s, QnetOp op, QnetTensor *x, int size)
{
    const gboolean suit = (op == QNET_OP_CONV || op == QNET_OP_FIXED_CONV) && sketch_int(s, 0, 1);
    const int n_inputs = suit                  ? 3 + (op == QNET_OP_FIXED_CONV)
                         : sketch_int(s, 0, 2) ? sketch_int(s, 1, 2)
                                               : sketch_int(s, 0, 5);
    const QnetShape shape = wild_shape(s);
    QnetTensor *inputs[5] = {x};

    for (int i = 1; i < n_inputs; i++) {
        if (suit)
            inputs[i] = wild_constant(s, i == 1 ? SHAPE(4, 4 / size, size, size) : SHAPE(4));
        else if (sketch_int(s, 0, 4))
            inputs[i] = wild_constant(s, sketch_int(s, 0, 3) ? shape : wild_shape(s));
        else
            inputs[i] = sketch_int(s, 0, 1) ? x : NULL;
    }
    return qnet_build_node(&s->b, op, inputs, n_inputs);
}

static QnetTensor *wild_node(Sketch *s, QnetOp op, QnetTensor *x)
{
    const int size = sketch_int(s, 1, 2);
    QnetNode *const node = wild_wiring(s, op, x, size);

    set_wild_axis(s, &node->window.y, size);
    set_wild_axis(s, &node->window.x, size);
    node->window.padding = sketch_int(s, 0, 2);
    node->window.round_up = !sketch_int(s, 0, 3);
    node->groups = wild_int(s, size, size);
    node->axis = wild_int(s, -4, 4);
    node->to_end = node->keep_axes = node->window.count_pad = sketch_int(s, 0, 1);
    node->resize.coordinates = sketch_int(s, 0, 3);
    node->resize.sampling = sketch_int(s, 0, QNET_SAMPLING_LINEAR);
    node->blocks.size = wild_int(s, 1, 2);
    node->fixed.multiplier = node->fixed.a_multiplier = wild_int(s, 1, 32768);
    node->fixed.shift = wild_int(s, 0, 31);
    node->permutation = SHAPE(0, 3, 1, wild_int(s, 2, 2));
    if (sketch_int(s, 0, 1))
        node->output->grid = s->x->grid;
    return node->output;
}

/* The sanitisers are the judges here; the count shows that every operator got as far as running. */
static void test_wild_graphs(void)
{
    int runs[QNET_N_OPS] = {0};

    for (guint32 seed = 0; seed < (g_test_thorough() ? 2000000 : 100000); seed++) {
        g_autoptr(Sketch) s = sketch_new(seed, PICTURE);
        const QnetOp op = seed % QNET_N_OPS;

        s->x->grid = (QnetGrid){QNET_GRID_MULTIPLYING, 3, 0, -128, 127};

        QnetTensor *y = wild_node(s, op, s->x);
        while (!sketch_int(s, 0, 2))
            y = wild_node(s, sketch_int(s, 0, QNET_N_OPS - 1), y);
        sketch_output(s, y);
        if (sketch_int(s, 0, 1) && !qnet_graph_simplify(s->b.graph, NULL))
            continue;

        g_autoptr(QnetSizedGraph) sized = sketch_prepare(s, NULL);
        if (sized && sized->work < 100000)
            runs[op] += qnet_reference_run(sized, (const float *[]){s->input}, NULL, NULL, NULL);
    }
    for (QnetOp op = 0; op < QNET_N_OPS; op++) {
        if (runs[op] == 0)
            g_test_fail_printf("%s never ran", qnet_op_name(op));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sized/convolution", test_convolution);
    g_test_add_func("/sized/fixed-point", test_fixed_point);
    g_test_add_func("/sized/shapes", test_shapes);
    g_test_add_func("/sized/work-limit", test_work_limit);
    g_test_add_func("/sized/known-limit", test_known_limit);
    g_test_add_func("/sized/wild-graphs", test_wild_graphs);
    return g_test_run();
}
