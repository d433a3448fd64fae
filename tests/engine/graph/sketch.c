#include "sketch.h"

static void fill(Sketch *s, float *values, gssize count)
{
    for (gssize i = 0; i < count; i++)
        values[i] = (float)g_rand_double_range(s->random, -1, 1);
}

Sketch *sketch_new(guint32 seed, QnetShape shape)
{
    Sketch *const s = g_new0(Sketch, 1);

    s->b.graph = qnet_graph_new();
    s->random = g_rand_new_with_seed(seed);
    s->x = qnet_graph_add_input(s->b.graph, "x", &shape, NULL);
    s->input = g_new(float, qnet_shape_elements(&shape));
    fill(s, s->input, qnet_shape_elements(&shape));
    qnet_build_begin(&s->b, "culprit", "t");
    return s;
}

void sketch_free(Sketch *s)
{
    g_assert_no_error(s->b.error);
    qnet_graph_free(s->b.graph);
    g_rand_free(s->random);
    g_free(s->input);
    g_free(s);
}

int sketch_int(Sketch *s, int low, int high)
{
    return g_rand_int_range(s->random, low, high + 1);
}

QnetTensor *sketch_reals(Sketch *s, QnetShape shape)
{
    QnetTensor *const tensor = qnet_build_constant(&s->b, shape, NULL);

    fill(s, tensor->values, qnet_shape_elements(&shape));
    return tensor;
}

QnetTensor *sketch_integers(Sketch *s, QnetShape shape, int limit)
{
    QnetTensor *const tensor = qnet_build_constant(&s->b, shape, NULL);

    for (gssize i = 0; i < qnet_shape_elements(&shape); i++)
        tensor->values[i] = (float)sketch_int(s, -limit, limit);
    return tensor;
}

QnetTensor *sketch_conv(Sketch *s, QnetTensor *x, int inputs, int outputs, int size)
{
    QnetTensor *const y =
        qnet_build_op(&s->b, QNET_OP_CONV, x, sketch_reals(s, SHAPE(outputs, inputs, size, size)));

    y->producer->window.x.size = y->producer->window.y.size = size;
    return y;
}

QnetTensor *sketch_round(Sketch *s, QnetTensor *x, QnetGrid grid)
{
    QnetTensor *const y = qnet_build_op(&s->b, QNET_OP_IDENTITY, x, NULL);

    y->grid = grid;
    return y;
}

void sketch_output(Sketch *s, QnetTensor *tensor)
{
    g_ptr_array_add(s->b.graph->outputs, tensor);
}

QnetSizedGraph *sketch_prepare(const Sketch *s, GError **error)
{
    return qnet_sized_graph_new(s->b.graph, &s->x->shape, error);
}

QnetSizedGraph *sketch_run(const Sketch *s)
{
    g_autoptr(GError) error = NULL;
    QnetSizedGraph *const sized = sketch_prepare(s, &error);

    g_assert_no_error(error);
    qnet_reference_run(sized, (const float *[]){s->input}, NULL, NULL, &error);
    g_assert_no_error(error);
    return sized;
}

const QnetValue *sketch_result(const QnetSizedGraph *sized, guint index)
{
    return qnet_sized_graph_value(sized, g_ptr_array_index(sized->graph->outputs, index));
}
