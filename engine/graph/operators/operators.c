#include "graph/operators/operators.h"

#include <math.h>

static const QnetOperator *const operators[QNET_N_OPS] = {
    [QNET_OP_IDENTITY] = &qnet_op_identity,
    [QNET_OP_CONV] = &qnet_op_conv,
    [QNET_OP_MAX_POOL] = &qnet_op_max_pool,
    [QNET_OP_AVERAGE_POOL] = &qnet_op_average_pool,
    [QNET_OP_PRELU] = &qnet_op_prelu,
    [QNET_OP_SIGMOID] = &qnet_op_sigmoid,
    [QNET_OP_EXP] = &qnet_op_exp,
    [QNET_OP_SOFTMAX] = &qnet_op_softmax,
    [QNET_OP_TANH] = &qnet_op_tanh,
    [QNET_OP_ERF] = &qnet_op_erf,
    [QNET_OP_SOFTPLUS] = &qnet_op_softplus,
    [QNET_OP_ELU] = &qnet_op_elu,
    [QNET_OP_SQRT] = &qnet_op_sqrt,
    [QNET_OP_ABS] = &qnet_op_abs,
    [QNET_OP_FLOOR] = &qnet_op_floor,
    [QNET_OP_CEIL] = &qnet_op_ceil,
    [QNET_OP_TRUNCATE] = &qnet_op_truncate,
    [QNET_OP_REDUCE_SUM] = &qnet_op_reduce_sum,
    [QNET_OP_REDUCE_MEAN] = &qnet_op_reduce_mean,
    [QNET_OP_REDUCE_MAX] = &qnet_op_reduce_max,
    [QNET_OP_ARG_MAX] = &qnet_op_arg_max,
    [QNET_OP_ADD] = &qnet_op_add,
    [QNET_OP_SUB] = &qnet_op_sub,
    [QNET_OP_MUL] = &qnet_op_mul,
    [QNET_OP_DIV] = &qnet_op_div,
    [QNET_OP_MAX] = &qnet_op_max,
    [QNET_OP_MIN] = &qnet_op_min,
    [QNET_OP_POW] = &qnet_op_pow,
    [QNET_OP_MATMUL] = &qnet_op_matmul,
    [QNET_OP_CONCAT] = &qnet_op_concat,
    [QNET_OP_TRANSPOSE] = &qnet_op_transpose,
    [QNET_OP_RESHAPE] = &qnet_op_reshape,
    [QNET_OP_SLICE] = &qnet_op_slice,
    [QNET_OP_PAD] = &qnet_op_pad,
    [QNET_OP_RESIZE] = &qnet_op_resize,
    [QNET_OP_GATHER] = &qnet_op_gather,
    [QNET_OP_SHAPE] = &qnet_op_shape,
    [QNET_OP_SQUEEZE] = &qnet_op_squeeze,
    [QNET_OP_UNSQUEEZE] = &qnet_op_unsqueeze,
    [QNET_OP_FLATTEN] = &qnet_op_flatten,
    [QNET_OP_EXPAND] = &qnet_op_expand,
    [QNET_OP_DEPTH_TO_SPACE] = &qnet_op_depth_to_space,
    [QNET_OP_FIXED_CONV] = &qnet_op_fixed_conv,
    [QNET_OP_FIXED_ADD] = &qnet_op_fixed_add,
    [QNET_OP_LOOKUP] = &qnet_op_lookup,
};

const QnetOperator *qnet_operator(QnetOp op)
{
    return operators[op];
}

QnetCall qnet_call(const QnetSizedGraph *sized, const QnetNode *node)
{
    return (QnetCall){
        .sized = sized,
        .node = node,
        .x = qnet_sized_graph_value(sized, g_ptr_array_index(node->inputs, 0)),
        .out = qnet_sized_graph_value(sized, node->output),
        .geometry = &sized->geometry[node->output->index],
    };
}

const QnetValue *qnet_call_input(const QnetCall *call, guint index)
{
    const QnetTensor *const tensor = qnet_node_input(call->node, index);

    return tensor ? qnet_sized_graph_value(call->sized, tensor) : NULL;
}

gboolean qnet_call_integers(const QnetCall *call, guint index, int capacity, int *numbers,
                            int *count, GError **error)
{
    const QnetValue *const value = qnet_call_input(call, index);

    *count = value ? (int)qnet_value_count(value) : 0;
    if (*count > capacity)
        return qnet_invalid(error, "input %u has %d numbers, where at most %d fit", index, *count,
                            capacity);
    for (int i = 0; i < *count; i++) {
        const double number = value->values[i];

        if (number != trunc(number))
            return qnet_invalid(error, "input %u must hold whole numbers", index);
        numbers[i] = (int)CLAMP(number, -G_MAXINT, G_MAXINT);
    }
    return TRUE;
}

gboolean qnet_call_axes(const QnetCall *call, guint index, int rank, guint *axes, GError **error)
{
    int numbers[QNET_MAX_RANK], count;

    if (!qnet_call_integers(call, index, QNET_MAX_RANK, numbers, &count, error))
        return FALSE;
    *axes = 0;
    for (int i = 0; i < count; i++) {
        int axis;

        if (!qnet_resolve_axis(numbers[i], rank, &axis, error))
            return FALSE;
        if (*axes & 1u << axis)
            return qnet_invalid(error, "axis %d is named twice", axis);
        *axes |= 1u << axis;
    }
    return TRUE;
}

gboolean qnet_call_takes_picture(const QnetCall *call, GError **error)
{
    if (call->x->shape.rank != 4 || qnet_value_count(call->x) == 0)
        return qnet_invalid(error, "the input must be N, C, H, W and not empty, but is %s",
                            qnet_shape_text(&call->x->shape).text);
    return TRUE;
}

gboolean qnet_resolve_axis(int axis, int rank, int *resolved, GError **error)
{
    if (axis < -rank || axis >= rank)
        return qnet_invalid(error, "there is no axis %d among %d", axis, rank);
    *resolved = axis < 0 ? axis + rank : axis;
    return TRUE;
}

gboolean qnet_value_is_whole(const QnetValue *value, float limit)
{
    const gsize count = qnet_value_count(value);

    for (gsize i = 0; i < count; i++) {
        const float number = value->values[i];

        if (!(fabsf(number) <= limit) || number != (float)(gint64)number)
            return FALSE;
    }
    return TRUE;
}

QnetShapeText qnet_shape_text(const QnetShape *shape)
{
    QnetShapeText result = {"["};
    gsize length = 1;

    for (int i = 0; i < shape->rank; i++)
        length += g_snprintf(result.text + length, sizeof result.text - length, i ? ", %d" : "%d",
                             shape->dims[i]);
    g_strlcat(result.text, "]", sizeof result.text);
    return result;
}

char *qnet_shape_to_string(const QnetShape *shape)
{
    g_return_val_if_fail(shape && (guint)shape->rank <= QNET_MAX_RANK, NULL);

    return g_strdup(qnet_shape_text(shape).text);
}
