/* Layers that have no operator of their own, because they trade channels for pixels. */
#pragma once

#include "formats/builder.h"

/* `filters` is a constant [O][I / groups][H][W], and `bias` a constant [O] or NULL. The window's
 * explicit pads are cut from the result; a negative one at the end lengthens it. */
QnetTensor *qnet_build_transposed_conv(QnetBuilder *b, QnetTensor *x, const QnetTensor *filters,
                                       const QnetTensor *bias, const QnetWindow *window,
                                       int groups);

/* The result's channels are [y][x][C]. */
QnetTensor *qnet_build_space_to_depth(QnetBuilder *b, QnetTensor *x, int size);
