#include "graph/operators/walk.h"

#include "graph/operators/operators.h"

#include <string.h>

QnetStrides qnet_strides(const QnetShape *shape)
{
    QnetStrides strides = {{0}};
    ptrdiff_t stride = 1;

    for (int i = shape->rank - 1; i >= 0; i--) {
        strides.along[i] = stride;
        stride *= shape->dims[i];
    }
    return strides;
}

QnetStrides qnet_broadcast_strides(const QnetShape *shape, int rank)
{
    const QnetStrides own = qnet_strides(shape);
    QnetStrides strides = {{0}};

    for (int i = 0; i < shape->rank; i++)
        strides.along[rank - shape->rank + i] = shape->dims[i] == 1 ? 0 : own.along[i];
    return strides;
}

gboolean qnet_broadcast_shapes(const QnetShape *a, const QnetShape *b, QnetShape *result,
                               GError **error)
{
    result->rank = MAX(a->rank, b->rank);
    for (int i = 1; i <= result->rank; i++) {
        const int a_size = i <= a->rank ? a->dims[a->rank - i] : 1;
        const int b_size = i <= b->rank ? b->dims[b->rank - i] : 1;

        if (a_size != b_size && a_size != 1 && b_size != 1)
            return qnet_invalid(error, "shapes %s and %s do not broadcast", qnet_shape_text(a).text,
                                qnet_shape_text(b).text);
        result->dims[result->rank - i] = a_size == 1 ? b_size : a_size;
    }
    return TRUE;
}

static gboolean continues(const QnetWalkAxis *inner, const QnetWalkAxis *outer)
{
    return outer->strides[0] == inner->strides[0] * inner->size &&
           outer->strides[1] == inner->strides[1] * inner->size;
}

QnetWalk qnet_walk_start(const QnetShape *shape, QnetStrides first, QnetStrides second)
{
    QnetWalk walk = {.axes = {{.size = 1}, {.size = 1}}};

    for (int i = shape->rank - 1; i >= 0; i--) {
        const QnetWalkAxis axis = {shape->dims[i], 0, {first.along[i], second.along[i]}};

        if (axis.size == 1)
            continue;
        if (walk.n_axes > 0 && continues(&walk.axes[walk.n_axes - 1], &axis))
            walk.axes[walk.n_axes - 1].size *= axis.size;
        else
            walk.axes[walk.n_axes++] = axis;
    }
    return walk;
}

gboolean qnet_walk_next(QnetWalk *walk)
{
    for (int i = 2; i < walk->n_axes; i++) {
        QnetWalkAxis *const axis = &walk->axes[i];
        const gboolean wraps = axis->position == axis->size - 1;
        const int move = wraps ? -axis->position : 1;

        axis->position += move;
        walk->offsets[0] += move * axis->strides[0];
        walk->offsets[1] += move * axis->strides[1];
        if (!wraps)
            return TRUE;
    }
    return FALSE;
}

static void copy_plane(float *to, const float *from, QnetWalkAxis rows, QnetWalkAxis columns)
{
    for (int y = 0; y < rows.size; y++) {
        float *const to_row = to + y * rows.strides[0];
        const float *const from_row = from + y * rows.strides[1];

        if (columns.strides[0] == 1 && columns.strides[1] == 1) {
            memcpy(to_row, from_row, columns.size * sizeof(float));
        } else {
            for (int x = 0; x < columns.size; x++)
                to_row[x * columns.strides[0]] = from_row[x * columns.strides[1]];
        }
    }
}

void qnet_copy_strided(const QnetShape *shape, float *to, QnetStrides to_strides, const float *from,
                       QnetStrides from_strides)
{
    QnetWalk walk = qnet_walk_start(shape, to_strides, from_strides);
    /* A detector's tail has thousands of rows of a few values; those go faster by column. */
    const int inner = walk.axes[0].size < 8 && walk.axes[1].size > walk.axes[0].size;

    do
        copy_plane(to + walk.offsets[0], from + walk.offsets[1], walk.axes[!inner],
                   walk.axes[inner]);
    while (qnet_walk_next(&walk));
}
