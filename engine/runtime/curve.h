/* Fits the curve of kernels.h to a function of one value. */
#pragma once

#include "runtime/step.h"

typedef struct {
    QnetCurve words;
    double piece_width; /* in real numbers */
    double bend_unit;   /* the real value of a bend of 1 */
} QnetFittedCurve;

/* Replaces each value with the function's. */
typedef void (*QnetMapFunc)(float *values, int count, gconstpointer data);

/* Fails unless it comes within `tolerance` of the function from `low` to `high`. */
gboolean qnet_curve_fit(QnetFittedCurve *curve, QnetMapFunc map, gconstpointer data, double low,
                        double high, double tolerance);

/* For words of `unit`, which is coarser than the bend's, both before the curve and after it. */
void qnet_curve_set_lane(const QnetFittedCurve *curve, QnetCurveBlock *block, int lane,
                         double unit);
