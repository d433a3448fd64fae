/* The sums of a convolution, shared by its real and its fixed-point form. */
#pragma once

#include "graph/operators/operators.h"

/* Checks the input, the weights' shape, the groups and the window. */
gboolean qnet_convolution_prepare(const QnetCall *call, GError **error);

/* Checks that an input is a constant with one value for each output channel. */
gboolean qnet_convolution_check_per_channel(const QnetCall *call, guint index, const char *what,
                                            GError **error);

/* Turns `count` sums of one output channel into results. */
typedef void (*QnetConvolutionFinish)(const QnetCall *call, const QnetGrid *grid, int channel,
                                      const double *sums, float *out, int count);

/* Unless `grid` is of QNET_GRID_NONE, the input is counted in its steps, and the sums of integer
 * weights are exact. */
void qnet_convolution_run(const QnetCall *call, const QnetGrid *grid, QnetConvolutionFinish finish);
