/* Softmax, and sums, means and maxima over axes. */
#include "graph/operators/operators.h"
#include "graph/operators/walk.h"
#include "kernels/exp.h"

#include <math.h>

static gboolean prepare_softmax(const QnetCall *call, GError **error)
{
    call->out->shape = call->x->shape;
    return qnet_resolve_axis(call->node->axis, call->x->shape.rank, &call->geometry->axis, error);
}

static void subtract_maximum(float *out, const float *x, gsize count, gsize stride)
{
    float maximum = x[0];

    for (gsize i = 1; i < count; i++)
        maximum = MAX(maximum, x[i * stride]);
    for (gsize i = 0; i < count; i++)
        out[i * stride] = x[i * stride] - maximum;
}

static void divide_by_sum(float *values, gsize count, gsize stride)
{
    float sum = 0;

    for (gsize i = 0; i < count; i++)
        sum += values[i * stride];
    for (gsize i = 0; i < count; i++)
        values[i * stride] /= sum;
}

/* The exponentials get a pass of their own, which is SIMD however few the classes are. */
G_ALWAYS_INLINE static inline void softmax(float *out, const float *x, gsize total, gsize classes,
                                           gsize inner)
{
    for (gsize start = 0; start < total; start += classes * inner)
        for (gsize i = start; i < start + inner; i++)
            subtract_maximum(out + i, x + i, classes, inner);
    for (gsize i = 0; i < total; i++)
        out[i] = qnet_exp(out[i]);
    for (gsize start = 0; start < total; start += classes * inner)
        for (gsize i = start; i < start + inner; i++)
            divide_by_sum(out + i, classes, inner);
}

static void run_softmax(const QnetCall *call)
{
    const QnetShape *const shape = &call->x->shape;
    const int axis = call->geometry->axis, end = call->node->to_end ? shape->rank : axis + 1;
    const gsize classes = qnet_shape_span(shape, axis, end);
    const gsize inner = qnet_shape_span(shape, end, shape->rank);
    const gsize total = qnet_value_count(call->x);

    /* Detectors have rows of two, background and face, and constants make those loops SIMD. */
    if (classes == 2 && inner == 1)
        softmax(call->out->values, call->x->values, total, 2, 1);
    else
        softmax(call->out->values, call->x->values, total, classes, inner);
}

static QnetShape reduced_shape(const QnetShape *shape, guint axes, gboolean keep_axes)
{
    QnetShape result = {0};

    for (int i = 0; i < shape->rank; i++) {
        if (!(axes & 1u << i))
            result.dims[result.rank++] = shape->dims[i];
        else if (keep_axes)
            result.dims[result.rank++] = 1;
    }
    return result;
}

static gboolean prepare_reduce(const QnetCall *call, GError **error)
{
    QnetGeometry *const geometry = call->geometry;

    if (!qnet_call_axes(call, 1, call->x->shape.rank, &geometry->axes, error))
        return FALSE;
    if (!geometry->axes)
        geometry->axes = G_MAXUINT;
    geometry->work = qnet_value_count(call->x);
    if (geometry->work == 0)
        return qnet_invalid(error, "the input is empty");
    call->out->shape = reduced_shape(&call->x->shape, geometry->axes, call->node->keep_axes);
    return TRUE;
}

static void run_reduce(const QnetCall *call)
{
    const QnetShape *const shape = &call->x->shape;
    const QnetShape kept = reduced_shape(shape, call->geometry->axes, TRUE);
    const gboolean maximum = call->node->op == QNET_OP_REDUCE_MAX;
    const gsize count = qnet_value_count(call->out);
    QnetWalk walk =
        qnet_walk_start(shape, qnet_broadcast_strides(&kept, kept.rank), qnet_strides(shape));
    const QnetWalkAxis columns = walk.axes[0], rows = walk.axes[1];
    const float *x = call->x->values;
    float *const out = call->out->values;

    for (gsize i = 0; i < count; i++)
        out[i] = maximum ? -INFINITY : 0;
    do {
        for (int y = 0; y < rows.size; y++) {
            float *result = out + walk.offsets[0] + y * rows.strides[0];

            for (int i = 0; i < columns.size; i++, x++, result += columns.strides[0])
                *result = maximum ? MAX(*result, *x) : *result + *x;
        }
    } while (qnet_walk_next(&walk));

    if (call->node->op == QNET_OP_REDUCE_MEAN) {
        const gsize terms = qnet_value_count(call->x) / MAX(count, 1);

        for (gsize i = 0; i < count; i++)
            out[i] /= (float)terms;
    }
}

static gboolean prepare_arg_max(const QnetCall *call, GError **error)
{
    if (qnet_value_count(qnet_call_input(call, 1)) != 1)
        return qnet_invalid(error, "it takes one axis");
    return prepare_reduce(call, error);
}

static void run_arg_max(const QnetCall *call)
{
    const QnetShape *const shape = &call->x->shape;
    const int axis = g_bit_nth_lsf(call->geometry->axes, -1);
    const gsize length = shape->dims[axis], inner = qnet_shape_span(shape, axis + 1, shape->rank);
    const gsize count = qnet_value_count(call->out);

    for (gsize i = 0; i < count; i++) {
        const float *const x = call->x->values + i / inner * inner * length + i % inner;
        gsize best = 0;

        for (gsize at = 1; at < length; at++)
            best = x[at * inner] > x[best * inner] ? at : best;
        call->out->values[i] = (float)best;
    }
}

const QnetOperator qnet_op_softmax = {"Softmax", 1, 1, .prepare = prepare_softmax,
                                      .run = run_softmax};
const QnetOperator qnet_op_reduce_sum = {
    "ReduceSum", 1, 2, .has_parameters = TRUE, .prepare = prepare_reduce, .run = run_reduce};
const QnetOperator qnet_op_reduce_mean = {
    "ReduceMean", 1, 2, .has_parameters = TRUE, .prepare = prepare_reduce, .run = run_reduce};
const QnetOperator qnet_op_reduce_max = {
    "ReduceMax", 1, 2, .has_parameters = TRUE, .prepare = prepare_reduce, .run = run_reduce};
const QnetOperator qnet_op_arg_max = {
    "ArgMax", 2, 2, .has_parameters = TRUE, .prepare = prepare_arg_max, .run = run_arg_max};
