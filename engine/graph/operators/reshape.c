/* Operators that read or change a shape and leave the values in their order. */
#include "graph/operators/operators.h"

#include <string.h>

static gboolean prepare_shape(const QnetCall *call, GError **error)
{
    call->out->shape = (QnetShape){1, {call->x->shape.rank}};
    return TRUE;
}

static void run_shape(const QnetCall *call)
{
    for (int i = 0; i < call->x->shape.rank; i++)
        call->out->values[i] = (float)call->x->shape.dims[i];
}

static gboolean prepare_reshape(const QnetCall *call, GError **error)
{
    const QnetShape *const input = &call->x->shape;
    const gssize count = qnet_shape_elements(input);
    QnetShape asked = {0};
    int rest = -1;

    if (!qnet_call_integers(call, 1, QNET_MAX_RANK, asked.dims, &asked.rank, error))
        return FALSE;

    QnetShape shape = asked;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == 0 && i < input->rank) {
            shape.dims[i] = input->dims[i];
        } else if (shape.dims[i] == -1 && rest < 0) {
            shape.dims[i] = 1;
            rest = i;
        }
    }

    const gssize given = qnet_shape_elements(&shape);
    if (rest >= 0 && given > 0)
        shape.dims[rest] = (int)(count / given);
    if (qnet_shape_elements(&shape) != count)
        return qnet_invalid(error, "cannot reshape %s to %s", qnet_shape_text(input).text,
                            qnet_shape_text(&asked).text);
    call->out->shape = shape;
    return TRUE;
}

static gboolean prepare_squeeze(const QnetCall *call, GError **error)
{
    const QnetShape *const input = &call->x->shape;
    QnetShape *const shape = &call->out->shape;
    guint axes;

    if (!qnet_call_axes(call, 1, input->rank, &axes, error))
        return FALSE;
    for (int i = 0; i < input->rank; i++) {
        const gboolean dropped = axes ? (axes & 1u << i) != 0 : input->dims[i] == 1;

        if (!dropped)
            shape->dims[shape->rank++] = input->dims[i];
        else if (input->dims[i] != 1)
            return qnet_invalid(error, "axis %d of %s is not of size 1", i,
                                qnet_shape_text(input).text);
    }
    return TRUE;
}

static gboolean prepare_unsqueeze(const QnetCall *call, GError **error)
{
    const gsize rank = call->x->shape.rank + qnet_value_count(qnet_call_input(call, 1));
    QnetShape *const shape = &call->out->shape;
    guint axes;

    if (rank > QNET_MAX_RANK)
        return qnet_over_limit(error, "more than %d axes", QNET_MAX_RANK);
    if (!qnet_call_axes(call, 1, (int)rank, &axes, error))
        return FALSE;
    shape->rank = (int)rank;
    for (int i = 0, from = 0; i < shape->rank; i++)
        shape->dims[i] = axes & 1u << i ? 1 : call->x->shape.dims[from++];
    return TRUE;
}

static gboolean prepare_flatten(const QnetCall *call, GError **error)
{
    const QnetShape *const input = &call->x->shape;
    int axis = call->node->axis;

    if (axis != input->rank && !qnet_resolve_axis(axis, input->rank, &axis, error))
        return FALSE;
    call->out->shape = (QnetShape){
        2, {(int)qnet_shape_span(input, 0, axis), (int)qnet_shape_span(input, axis, input->rank)}};
    return TRUE;
}

static void run_copy(const QnetCall *call)
{
    if (call->out->values != call->x->values)
        memcpy(call->out->values, call->x->values, qnet_value_count(call->x) * sizeof(float));
}

const QnetOperator qnet_op_shape = {"Shape", 1, 1, .prepare = prepare_shape, .run = run_shape};
const QnetOperator qnet_op_reshape = {
    "Reshape", 2, 2, .has_parameters = TRUE, .prepare = prepare_reshape, .run = run_copy};
const QnetOperator qnet_op_squeeze = {
    "Squeeze", 1, 2, .has_parameters = TRUE, .prepare = prepare_squeeze, .run = run_copy};
const QnetOperator qnet_op_unsqueeze = {
    "Unsqueeze", 2, 2, .has_parameters = TRUE, .prepare = prepare_unsqueeze, .run = run_copy};
const QnetOperator qnet_op_flatten = {"Flatten", 1, 1, .prepare = prepare_flatten, .run = run_copy};
