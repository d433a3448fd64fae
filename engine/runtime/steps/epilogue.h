/* What follows a convolution inside its step. The convolution leaves words in scratch memory, and
 * while they are in the cache they pass a curve, gain a residual, are activated and become levels.
 * So an activation or a sum costs no rounding and no traffic of its own. */
#pragma once

#include "runtime/steps/steps.h"

typedef struct {
    QnetCurve curve;
    QnetCurveBlock *curve_blocks;   /* NULL for no curve */
    QnetNarrowBlock *narrow_blocks; /* NULL if the words stay words */
} QnetEpilogue;

/* The finest unit for a channel's words, if the convolution gives up to `reach`. */
double qnet_tail_least_unit(const QnetTail *tail, int c, double reach);

/* For words that have `units`. The output's scales are adjusted to what the kernel gives, and the
 * residual becomes the step's second input. With no output, there is only the curve. */
QnetEpilogue *qnet_epilogue_new(QnetStep *step, const QnetTail *tail, const double *units,
                                int n_channels, QnetBuffer *output);

/* Bytes of scratch memory for one block's words. */
static inline ptrdiff_t qnet_epilogue_plane(gint64 n_pixels)
{
    return (ptrdiff_t)qnet_plane_size((n_pixels + 1) * QNET_BLOCK * sizeof(gint16));
}

/* Turns the words of some blocks, `plane` bytes apart, into those pixels of the task's output. */
void qnet_epilogue_run(const QnetEpilogue *epilogue, const QnetTask *task, guint8 *words,
                       ptrdiff_t plane, QnetSpan blocks, QnetSpan pixels);
