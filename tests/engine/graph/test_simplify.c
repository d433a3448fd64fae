/* Simplifying gives the normal forms that the runtime relies on, and keeps the results. */
#include "formats/rearrange.h"
#include "graph/simplify.h"
#include "sketch.h"

#include <math.h>

#define PICTURE SHAPE(1, 4, 4, 4)

static const QnetGrid coarse = {QNET_GRID_DIVIDING, 0.25f, 128, 0, 255};
static const QnetGrid coarse_int8 = {QNET_GRID_DIVIDING, 0.25f, 0, -128, 127};
static const QnetGrid fine = {QNET_GRID_DIVIDING, 0.125f, 10, 0, 255};

static QnetTensor *conv(Sketch *s)
{
    return sketch_conv(s, s->x, 4, 4, 1);
}

static QnetTensor *relu(Sketch *s, QnetTensor *x)
{
    return qnet_build_clip(&s->b, x, 0, INFINITY);
}

static QnetTensor *with_scalar(Sketch *s, QnetOp op, QnetTensor *x, float scalar)
{
    return qnet_build_op(&s->b, op, x, qnet_build_scalar(&s->b, scalar));
}

static QnetTensor *pad(Sketch *s, QnetTensor *x, int channels, float filler)
{
    QnetTensor *const pads = qnet_build_ints(&s->b, (int[]){0, 0, 2, 0, 0, channels, 0, 2}, 8);

    return qnet_build_along(&s->b, QNET_OP_PAD, 0,
                            (QnetTensor *[]){x, pads, qnet_build_scalar(&s->b, filler)}, 3);
}

static QnetTensor *batch_norm(Sketch *s)
{
    QnetTensor *const scales = sketch_reals(s, SHAPE(4, 1, 1)), *const offsets = sketch_reals(
                                                                    s, SHAPE(1, 4, 1, 1));

    return relu(s, qnet_build_op(&s->b, QNET_OP_ADD,
                                 qnet_build_op(&s->b, QNET_OP_MUL, scales, conv(s)), offsets));
}

static QnetTensor *scale_by_column(Sketch *s)
{
    return qnet_build_op(&s->b, QNET_OP_MUL, conv(s), sketch_reals(s, SHAPE(4)));
}

static QnetTensor *shared_weights(Sketch *s)
{
    QnetTensor *const first = conv(s), *const weights = qnet_node_input(first->producer, 1);

    return qnet_build_op(&s->b, QNET_OP_CONV, with_scalar(s, QNET_OP_DIV, first, 3), weights);
}

static QnetTensor *shared_result(Sketch *s)
{
    QnetTensor *const y = conv(s);

    return qnet_build_op(&s->b, QNET_OP_ADD, relu(s, y), y);
}

static QnetTensor *espresso_relu6(Sketch *s)
{
    QnetTensor *const negated = with_scalar(s, QNET_OP_MUL, relu(s, conv(s)), -1);

    return with_scalar(s, QNET_OP_MUL, with_scalar(s, QNET_OP_MAX, negated, -0.6f), -1);
}

static QnetTensor *scalar_prelu(Sketch *s)
{
    return with_scalar(s, QNET_OP_MIN, with_scalar(s, QNET_OP_PRELU, conv(s), 0.1f), 0.5f);
}

static QnetTensor *widening_scalar(Sketch *s)
{
    return qnet_build_op(&s->b, QNET_OP_MAX, conv(s), sketch_reals(s, SHAPE(1, 1, 1, 1, 1)));
}

static QnetTensor *zero_padding(Sketch *s)
{
    return sketch_conv(s, pad(s, s->x, 0, 0), 4, 2, 3);
}

static QnetTensor *other_padding(Sketch *s)
{
    return sketch_conv(s, pad(s, sketch_conv(s, pad(s, s->x, 1, 0), 5, 4, 3), 0, 1), 4, 2, 3);
}

static QnetTensor *grids(Sketch *s)
{
    QnetTensor *const y = sketch_conv(s, sketch_round(s, s->x, fine), 4, 4, 1);

    return sketch_round(s, sketch_round(s, relu(s, y), coarse), coarse_int8);
}

static QnetTensor *grid_between(Sketch *s)
{
    return sketch_round(s, relu(s, sketch_round(s, conv(s), fine)), coarse);
}

static QnetTensor *there_and_back(Sketch *s)
{
    QnetTensor *const there = qnet_build_transpose(&s->b, conv(s), SHAPE(0, 2, 3, 1));

    return relu(s, qnet_build_transpose(&s->b, there, SHAPE(0, 3, 1, 2)));
}

static QnetTensor *joined(Sketch *s)
{
    return relu(s,
                qnet_build_along(&s->b, QNET_OP_CONCAT, 1, (QnetTensor *[]){conv(s), conv(s)}, 2));
}

static QnetTensor *dense_layer(Sketch *s)
{
    return sketch_round(s, relu(s, qnet_build_picture_to_rows(&s->b, conv(s), 4)), coarse);
}

static QnetTensor *constants_and_dead_ends(Sketch *s)
{
    QnetTensor *const weights =
        qnet_build_transpose(&s->b, sketch_reals(s, SHAPE(1, 1, 4, 4)), SHAPE(0, 1, 3, 2));

    conv(s);
    return qnet_build_op(&s->b, QNET_OP_ADD, s->x, weights);
}

/* Every other pixel along two axes from `axis` on, four times over. */
static QnetTensor *focus(Sketch *s, int axis, int end, const QnetGrid *grids[4])
{
    QnetTensor *parts[4];

    for (int i = 0; i < 4; i++) {
        QnetTensor *inputs[5] = {s->x};

        inputs[1] = qnet_build_ints(&s->b, (int[]){i % 2, i / 2}, 2);
        inputs[2] = qnet_build_ints(&s->b, (int[]){end, end}, 2);
        inputs[3] = qnet_build_ints(&s->b, (int[]){axis, axis + 1}, 2);
        inputs[4] = qnet_build_ints(&s->b, (int[]){2, 2}, 2);
        parts[i] = qnet_build_along(&s->b, QNET_OP_SLICE, 0, inputs, 5);
        if (grids)
            parts[i] = sketch_round(s, parts[i], *grids[i]);
    }
    return qnet_build_along(&s->b, QNET_OP_CONCAT, axis == 1 ? 3 : 1, parts, 4);
}

static QnetTensor *after_stem(Sketch *s, QnetTensor *x, int size)
{
    QnetTensor *const y = sketch_conv(s, x, 16, 2, size);

    y->producer->window.padding = QNET_PADDING_SAME_UPPER;
    return y;
}

static QnetTensor *stem_to_the_size(Sketch *s)
{
    return after_stem(s, focus(s, 2, 4, NULL), 3);
}

static QnetTensor *stem_that_crops(Sketch *s)
{
    return after_stem(s, focus(s, 2, 2, NULL), 3);
}

static QnetTensor *stem_channels_last(Sketch *s)
{
    return after_stem(
        s, qnet_build_transpose(&s->b, focus(s, 1, G_MAXINT, NULL), SHAPE(0, 3, 1, 2)), 2);
}

static QnetTensor *stem_on_one_grid(Sketch *s)
{
    return after_stem(s, focus(s, 2, G_MAXINT, (const QnetGrid *[]){&fine, &fine, &fine, &fine}),
                      3);
}

static QnetTensor *stem_on_two_grids(Sketch *s)
{
    return after_stem(s, focus(s, 2, G_MAXINT, (const QnetGrid *[]){&fine, &fine, &coarse, &fine}),
                      3);
}

static QnetTensor *stem_reordered(Sketch *s)
{
    QnetTensor *inputs[2] = {qnet_build_space_to_depth(&s->b, s->x, 2)};
    int order[16];

    for (int i = 0; i < 16; i++)
        order[i] = (i * 5 + 3) % 16;
    inputs[1] = qnet_build_ints(&s->b, order, 16);
    return after_stem(s, qnet_build_along(&s->b, QNET_OP_GATHER, 1, inputs, 2), 3);
}

static QnetTensor *stem_unshuffled(Sketch *s)
{
    QnetTensor *x = qnet_build_reshape(&s->b, s->x, SHAPE(-1, 4, 2, 2, 2, 2));

    x = qnet_build_transpose(&s->b, x, SHAPE(0, 1, 3, 5, 2, 4));
    return after_stem(s, qnet_build_reshape(&s->b, x, SHAPE(-1, 16, 2, 2)), 3);
}

static QnetTensor *join(Sketch *s, QnetTensor *a, QnetTensor *b)
{
    return qnet_build_along(&s->b, QNET_OP_CONCAT, 1, (QnetTensor *[]){a, b}, 2);
}

static QnetTensor *rounded_late(Sketch *s)
{
    QnetTensor *const y = conv(s);

    return sketch_round(s, join(s, y, qnet_build_op(&s->b, QNET_OP_MAX_POOL, y, NULL)), fine);
}

static QnetTensor *rounded_two_ways(Sketch *s)
{
    QnetTensor *const y = conv(s), *const first = sketch_round(s, y, fine);

    return join(s, first, sketch_round(s, y, coarse));
}

static QnetTensor *relu_of_levels(Sketch *s)
{
    return relu(s, sketch_round(s, conv(s), fine));
}

static QnetTensor *powers(Sketch *s)
{
    QnetTensor *const cube = with_scalar(s, QNET_OP_POW, s->x, 3);

    return join(s, cube, with_scalar(s, QNET_OP_POW, with_scalar(s, QNET_OP_POW, s->x, 4), 5));
}

typedef struct {
    const char *name;
    QnetTensor *(*build)(Sketch *s);
    const char *form; /* "+" marks an activation and "#" a grid */
} Case;

static const Case cases[] = {
    {"batch-norm", batch_norm, "Conv+"},
    {"scale-by-column", scale_by_column, "Conv Mul"},
    {"shared-weights", shared_weights, "Conv Conv"},
    {"shared-result", shared_result, "Conv Identity+ Add"},
    {"espresso-relu6", espresso_relu6, "Conv+"},
    {"scalar-prelu", scalar_prelu, "Conv+"},
    {"widening-scalar", widening_scalar, "Conv Max"},
    {"zero-padding", zero_padding, "Conv"},
    {"other-padding", other_padding, "Pad Conv Pad Conv"},
    {"grids", grids, "Conv+#"},
    {"grid-between", grid_between, "Conv# Identity+#"},
    {"there-and-back", there_and_back, "Conv+"},
    {"joined", joined, "Conv+ Conv+ Concat"},
    {"dense-layer", dense_layer, "Conv+# Transpose Reshape#"},
    {"constants-and-dead-ends", constants_and_dead_ends, "Add"},
    {"rounded-late", rounded_late, "Conv# MaxPool# Concat#"},
    {"rounded-two-ways", rounded_two_ways, "Conv Identity# Identity# Concat"},
    {"relu-of-levels", relu_of_levels, "Conv# Identity+#"},
    {"powers", powers, "Mul Mul Mul Mul Pow Concat"},
    {"stem-to-the-size", stem_to_the_size, "Conv"},
    {"stem-that-crops", stem_that_crops, "Slice Slice Slice Slice Concat Conv"},
    {"stem-channels-last", stem_channels_last, "Transpose Conv"},
    {"stem-on-one-grid", stem_on_one_grid, "Identity# Conv"},
    {"stem-on-two-grids", stem_on_two_grids, "Slice# Slice# Slice# Slice# Concat Conv"},
    {"stem-reordered", stem_reordered, "Conv"},
    {"stem-unshuffled", stem_unshuffled, "Conv"},
};

static char *describe(const QnetGraph *graph)
{
    GString *const text = g_string_new(NULL);

    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = g_ptr_array_index(graph->nodes, i);

        g_string_append_printf(text, "%s%s%s%s", i ? " " : "", qnet_op_name(node->op),
                               qnet_node_has_activation(node) ? "+" : "",
                               node->output->grid.kind ? "#" : "");
        g_assert_true(node->op != QNET_OP_CONV || qnet_node_input(node, 2));
    }
    return g_string_free(text, FALSE);
}

static void check_same_results(const Sketch *original, const Sketch *twin)
{
    g_assert_true(qnet_graph_simplify(twin->b.graph, NULL));

    g_autoptr(QnetSizedGraph) before = sketch_run(original);
    g_autoptr(QnetSizedGraph) after = sketch_run(twin);
    for (guint i = 0; i < original->b.graph->outputs->len; i++) {
        const QnetTensor *const old = g_ptr_array_index(original->b.graph->outputs, i);
        const QnetTensor *const new = g_ptr_array_index(twin->b.graph->outputs, i);
        const QnetValue *const a = sketch_result(before, i), *const b = sketch_result(after, i);

        g_assert_cmpstr(old->name, ==, new->name);
        g_assert_true(qnet_shape_equal(&a->shape, &b->shape));
        for (gssize j = 0; j < qnet_shape_elements(&a->shape); j++)
            g_assert_cmpfloat_with_epsilon(a->values[j], b->values[j], 1e-5);
    }
}

static void test_case(gconstpointer data)
{
    const Case *const c = data;
    g_autoptr(Sketch) original = sketch_new(1, PICTURE);
    g_autoptr(Sketch) twin = sketch_new(1, PICTURE);

    sketch_output(original, c->build(original));
    sketch_output(twin, c->build(twin));
    check_same_results(original, twin);

    g_autofree char *form = describe(twin->b.graph);
    g_assert_cmpstr(form, ==, c->form);
}

/* Factors are powers of two and nothing is added to a convolution, so that folding rounds nothing
 * and no value crosses to another level of a grid. */
static QnetTensor *random_layer(Sketch *s, QnetTensor *x, QnetTensor *other)
{
    static const float numbers[] = {-1, -1, 1, 0.5f, -0.5f, 0};
    static const QnetOp scalar_ops[] = {QNET_OP_MUL, QNET_OP_MUL, QNET_OP_MAX, QNET_OP_MIN,
                                        QNET_OP_PRELU};
    const float number = numbers[sketch_int(s, 0, 5)];

    switch (sketch_int(s, 0, 11)) {
    case 0:
        return sketch_conv(s, x, 4, 4, 1);
    case 1:
        return sketch_conv(s, pad(s, x, 0, number), 4, 4, 3);
    case 2:
        return sketch_round(s, x, number > 0 ? fine : number < 0 ? coarse : coarse_int8);
    case 3:
    case 4:
        return qnet_build_transpose(&s->b, x, number < 0 ? SHAPE(0, 2, 3, 1) : SHAPE(0, 3, 1, 2));
    case 5:
        return qnet_build_op(&s->b, QNET_OP_SUB, x, other);
    case 6:
        return qnet_build_clip(&s->b, x, number, number + 1);
    case 7:
        return qnet_build_reshape(&s->b, x, PICTURE);
    default:
        return with_scalar(s, scalar_ops[sketch_int(s, 0, 4)], x, number);
    }
}

static Sketch *random_graph(guint32 seed)
{
    Sketch *const s = sketch_new(seed, PICTURE);
    QnetTensor *results[12] = {s->x};

    for (int i = 1; i < 12; i++) {
        const int from = sketch_int(s, 0, 5) ? i - 1 : sketch_int(s, 0, i - 1);

        results[i] = random_layer(s, results[from], results[sketch_int(s, 0, i - 1)]);
    }
    sketch_output(s, results[sketch_int(s, 0, 11)]);
    sketch_output(s, results[11]);
    return s;
}

static void test_random_graphs(void)
{
    for (guint32 seed = 0; seed < 5000; seed++) {
        g_autoptr(Sketch) original = random_graph(seed);
        g_autoptr(Sketch) twin = random_graph(seed);

        check_same_results(original, twin);
    }
}

static void test_longest_chain(void)
{
    g_autoptr(Sketch) s = sketch_new(0, PICTURE);
    QnetTensor *y = conv(s);

    for (int i = 1; i < QNET_MAX_NODES; i++)
        y = with_scalar(s, QNET_OP_MUL, y, -1);
    sketch_output(s, y);
    g_assert_true(qnet_graph_simplify(s->b.graph, NULL));
    g_assert_cmpuint(s->b.graph->nodes->len, ==, 1);
    g_assert_cmpuint(s->b.graph->tensors->len, ==, 4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/simplify/", cases[i].name, NULL);

        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/simplify/random-graphs", test_random_graphs);
    g_test_add_func("/simplify/longest-chain", test_longest_chain);
    return g_test_run();
}
