/* Operators that copy values to new places. */
#include "graph/operators/operators.h"
#include "graph/operators/walk.h"

#include <math.h>
#include <string.h>

static void fill_output_from(const QnetCall *call, const float *from, QnetStrides strides)
{
    const QnetShape *const shape = &call->out->shape;

    qnet_copy_strided(shape, call->out->values, qnet_strides(shape), from, strides);
}

static gboolean prepare_concat(const QnetCall *call, GError **error)
{
    QnetShape *const shape = &call->out->shape;
    gint64 size = 0;
    int axis;

    *shape = call->x->shape;
    if (!qnet_resolve_axis(call->node->axis, shape->rank, &axis, error))
        return FALSE;
    for (guint i = 0; i < call->node->inputs->len; i++) {
        const QnetValue *const part = qnet_call_input(call, i);

        if (!part)
            return qnet_invalid(error, "input %u is missing", i);
        shape->dims[axis] = part->shape.dims[axis];
        if (!qnet_shape_equal(shape, &part->shape))
            return qnet_invalid(error, "cannot join %s and %s along axis %d",
                                qnet_shape_text(&call->x->shape).text,
                                qnet_shape_text(&part->shape).text, axis);
        size += part->shape.dims[axis];
    }
    shape->dims[axis] = qnet_saturate_size(size);
    call->geometry->axis = axis;
    return TRUE;
}

static void run_concat(const QnetCall *call)
{
    const int axis = call->geometry->axis;
    const QnetStrides strides = qnet_strides(&call->out->shape);
    float *out = call->out->values;

    for (guint i = 0; i < call->node->inputs->len; i++) {
        const QnetValue *const part = qnet_call_input(call, i);

        if (part->shape.dims[axis] > 0)
            qnet_copy_strided(&part->shape, out, strides, part->values, qnet_strides(&part->shape));
        out += part->shape.dims[axis] * strides.along[axis];
    }
}

static gboolean prepare_gather(const QnetCall *call, GError **error)
{
    const QnetShape *const input = &call->x->shape, *const ids = &qnet_call_input(call, 1)->shape;
    QnetShape *const shape = &call->out->shape;
    int axis;

    if (!qnet_resolve_axis(call->node->axis, input->rank, &axis, error))
        return FALSE;
    if (input->rank - 1 + ids->rank > QNET_MAX_RANK)
        return qnet_over_limit(error, "more than %d axes", QNET_MAX_RANK);
    for (int i = 0; i < axis; i++)
        shape->dims[shape->rank++] = input->dims[i];
    for (int i = 0; i < ids->rank; i++)
        shape->dims[shape->rank++] = ids->dims[i];
    for (int i = axis + 1; i < input->rank; i++)
        shape->dims[shape->rank++] = input->dims[i];
    call->geometry->axis = axis;
    return TRUE;
}

static gboolean check_gather(const QnetCall *call, GError **error)
{
    const QnetValue *const ids = qnet_call_input(call, 1);
    const gsize count = qnet_value_count(ids);
    const int size = call->x->shape.dims[call->geometry->axis];
    /* A model may count from the end, but a negative token id is a mistake. */
    const int lowest = ids->known ? -size : 0;

    for (gsize i = 0; i < count; i++) {
        const double id = ids->values[i];

        if (id != trunc(id) || id < lowest || id >= size)
            return qnet_invalid(error, "index %.9g is not a whole number from %d to %d", id, lowest,
                                size - 1);
    }
    return TRUE;
}

static void run_gather(const QnetCall *call)
{
    const QnetShape *const input = &call->x->shape;
    const QnetValue *const ids = qnet_call_input(call, 1);
    const int axis = call->geometry->axis, size = input->dims[axis];
    const gsize outer = qnet_shape_span(input, 0, axis), count = qnet_value_count(ids);
    const gsize inner = qnet_shape_span(input, axis + 1, input->rank);
    float *out = call->out->values;

    for (gsize o = 0; o < outer; o++) {
        for (gsize i = 0; i < count; i++, out += inner) {
            const int id = (int)ids->values[i], row = id < 0 ? id + size : id;

            memcpy(out, call->x->values + (o * size + row) * inner, inner * sizeof(float));
        }
    }
}

/* With no permutation, the axes are reversed. */
static int source_axis(const QnetCall *call, int axis)
{
    const QnetShape *const permutation = &call->node->permutation;

    return permutation->rank ? permutation->dims[axis] : call->x->shape.rank - 1 - axis;
}

static gboolean prepare_transpose(const QnetCall *call, GError **error)
{
    const QnetShape *const input = &call->x->shape, *const permutation = &call->node->permutation;

    if (permutation->rank &&
        (permutation->rank != input->rank || !qnet_shape_is_permutation(permutation)))
        return qnet_invalid(error, "%s is not an order of the axes of %s",
                            qnet_shape_text(permutation).text, qnet_shape_text(input).text);
    call->out->shape.rank = input->rank;
    for (int i = 0; i < input->rank; i++)
        call->out->shape.dims[i] = input->dims[source_axis(call, i)];
    return TRUE;
}

static void run_transpose(const QnetCall *call)
{
    const QnetStrides own = qnet_strides(&call->x->shape);
    QnetStrides strides = {{0}};

    for (int i = 0; i < call->x->shape.rank; i++)
        strides.along[i] = own.along[source_axis(call, i)];
    fill_output_from(call, call->x->values, strides);
}

static void slice_axis(const QnetCall *call, int axis, gint64 start, gint64 end, int step)
{
    const int size = call->x->shape.dims[axis];

    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    start = MIN(MAX(start, 0), step > 0 ? size : size - 1);
    end = step > 0 ? CLAMP(end, 0, size) : CLAMP(end, -1, size - 1);

    const gint64 distance = step > 0 ? end - start : start - end;
    call->out->shape.dims[axis] = distance > 0 ? (int)((distance - 1) / ABS(step) + 1) : 0;
    call->geometry->slice.start[axis] = (int)start;
    call->geometry->slice.step[axis] = call->out->shape.dims[axis] > 1 ? step : 1;
}

static gboolean prepare_slice(const QnetCall *call, GError **error)
{
    QnetShape starts = {0}, ends = {0}, axes = {0}, steps = {0};
    const int rank = call->x->shape.rank;
    guint distinct;

    if (!qnet_call_integers(call, 1, rank, starts.dims, &starts.rank, error) ||
        !qnet_call_integers(call, 2, rank, ends.dims, &ends.rank, error) ||
        !qnet_call_integers(call, 3, rank, axes.dims, &axes.rank, error) ||
        !qnet_call_integers(call, 4, rank, steps.dims, &steps.rank, error) ||
        !qnet_call_axes(call, 3, rank, &distinct, error))
        return FALSE;
    if (ends.rank != starts.rank || (axes.rank && axes.rank != starts.rank) ||
        (steps.rank && steps.rank != starts.rank))
        return qnet_invalid(error, "the starts, ends, axes and steps differ in number");

    call->out->shape = call->x->shape;
    for (int i = 0; i < rank; i++)
        call->geometry->slice.step[i] = 1;
    for (int i = 0; i < starts.rank; i++) {
        const int step = steps.rank ? steps.dims[i] : 1;

        if (step == 0)
            return qnet_invalid(error, "a step is 0");
        slice_axis(call, axes.rank ? (axes.dims[i] + rank) % rank : i, starts.dims[i], ends.dims[i],
                   step);
    }
    return TRUE;
}

static void run_slice(const QnetCall *call)
{
    QnetStrides strides = qnet_strides(&call->x->shape);
    const float *from = call->x->values;

    for (int i = 0; i < call->x->shape.rank; i++) {
        from += call->geometry->slice.start[i] * strides.along[i];
        strides.along[i] *= call->geometry->slice.step[i];
    }
    fill_output_from(call, from, strides);
}

static gboolean prepare_pad(const QnetCall *call, GError **error)
{
    const QnetValue *const filler = qnet_call_input(call, 2);
    const int rank = call->x->shape.rank;
    int pads[2 * QNET_MAX_RANK] = {0}, count;

    if (!qnet_call_integers(call, 1, 2 * rank, pads, &count, error))
        return FALSE;
    if (count != 2 * rank)
        return qnet_invalid(error, "%d pads do not suit %d axes", count, rank);
    if (filler && qnet_value_count(filler) != 1)
        return qnet_invalid(error, "the padding must have one value");
    call->out->shape.rank = rank;
    for (int i = 0; i < rank; i++) {
        if (pads[i] < 0 || pads[rank + i] < 0)
            return qnet_unsupported(error, "negative padding is not supported");
        call->out->shape.dims[i] =
            qnet_saturate_size((gint64)pads[i] + call->x->shape.dims[i] + pads[rank + i]);
        call->geometry->slice.start[i] = pads[i];
    }
    return TRUE;
}

static void run_pad(const QnetCall *call)
{
    const QnetShape *const input = &call->x->shape;
    const QnetValue *const filler = qnet_call_input(call, 2);
    const float value = filler ? filler->values[0] : 0;
    const QnetStrides strides = qnet_strides(&call->out->shape);
    const gsize count = qnet_value_count(call->out);
    float *out = call->out->values;

    for (gsize i = 0; i < count; i++)
        out[i] = value;
    if (qnet_value_count(call->x) == 0)
        return;
    for (int i = 0; i < input->rank; i++)
        out += call->geometry->slice.start[i] * strides.along[i];
    qnet_copy_strided(input, out, strides, call->x->values, qnet_strides(input));
}

static gboolean prepare_expand(const QnetCall *call, GError **error)
{
    QnetShape asked = {0};

    return qnet_call_integers(call, 1, QNET_MAX_RANK, asked.dims, &asked.rank, error) &&
           qnet_broadcast_shapes(&call->x->shape, &asked, &call->out->shape, error);
}

static void run_expand(const QnetCall *call)
{
    fill_output_from(call, call->x->values,
                     qnet_broadcast_strides(&call->x->shape, call->out->shape.rank));
}

static gboolean prepare_depth_to_space(const QnetCall *call, GError **error)
{
    const int *const dims = call->x->shape.dims;
    const int size = call->node->blocks.size;

    if (!qnet_call_takes_picture(call, error))
        return FALSE;
    if (size < 1 || size > QNET_MAX_WINDOW || dims[1] % (size * size) != 0)
        return qnet_invalid(error, "%d channels do not make blocks of side %d", dims[1], size);
    call->out->shape =
        (QnetShape){4, {dims[0], dims[1] / (size * size), dims[2] * size, dims[3] * size}};
    return TRUE;
}

static void run_depth_to_space(const QnetCall *call)
{
    const int *const dims = call->x->shape.dims;
    const int size = call->node->blocks.size, channels = call->out->shape.dims[1];
    const ptrdiff_t plane = dims[2] * dims[3];
    const gboolean channels_first = call->node->blocks.channels_first;
    const ptrdiff_t next_channel = channels_first ? plane * size * size : plane;
    const ptrdiff_t next_column = channels_first ? plane : plane * channels;
    const QnetShape shape = {6, {dims[0], channels, dims[2], size, dims[3], size}};
    const QnetStrides strides = {
        {plane * dims[1], next_channel, dims[3], next_column * size, 1, next_column}};

    qnet_copy_strided(&shape, call->out->values, qnet_strides(&shape), call->x->values, strides);
}

const QnetOperator qnet_op_concat = {"Concat", 1, QNET_MAX_INPUTS, .prepare = prepare_concat,
                                     .run = run_concat};
const QnetOperator qnet_op_gather = {
    "Gather", 2, 2, .prepare = prepare_gather, .check_data = check_gather, .run = run_gather};
const QnetOperator qnet_op_transpose = {"Transpose", 1, 1, .prepare = prepare_transpose,
                                        .run = run_transpose};
const QnetOperator qnet_op_slice = {
    "Slice", 3, 5, .has_parameters = TRUE, .prepare = prepare_slice, .run = run_slice};
const QnetOperator qnet_op_pad = {
    "Pad", 2, 3, .has_parameters = TRUE, .prepare = prepare_pad, .run = run_pad};
const QnetOperator qnet_op_expand = {
    "Expand", 2, 2, .has_parameters = TRUE, .prepare = prepare_expand, .run = run_expand};
const QnetOperator qnet_op_depth_to_space = {
    "DepthToSpace", 1, 1, .prepare = prepare_depth_to_space, .run = run_depth_to_space};
