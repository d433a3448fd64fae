/* Steps through two tensors at once, each with strides of its own, a plane at a time. */
#pragma once

#include <qnet/common.h>
#include <stddef.h>

typedef struct {
    ptrdiff_t along[QNET_MAX_RANK];
} QnetStrides;

typedef struct {
    int size, position;
    ptrdiff_t strides[2];
} QnetWalkAxis;

typedef struct {
    QnetWalkAxis axes[QNET_MAX_RANK]; /* innermost first: columns, rows, then those walked */
    int n_axes;
    ptrdiff_t offsets[2]; /* of the current plane */
} QnetWalk;

/* Those of a row-major tensor. */
QnetStrides qnet_strides(const QnetShape *shape);

/* Those that repeat a row-major tensor to fill one of `rank` axes. */
QnetStrides qnet_broadcast_strides(const QnetShape *shape, int rank);

gboolean qnet_broadcast_shapes(const QnetShape *a, const QnetShape *b, QnetShape *result,
                               GError **error);

/* Starts at the first plane of `shape`, which is not empty. Axes are merged where both tensors
 * allow it, so that rows are long. */
QnetWalk qnet_walk_start(const QnetShape *shape, QnetStrides first, QnetStrides second);

/* FALSE after the last plane. */
gboolean qnet_walk_next(QnetWalk *walk);

void qnet_copy_strided(const QnetShape *shape, float *to, QnetStrides to_strides, const float *from,
                       QnetStrides from_strides);
