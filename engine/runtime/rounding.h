/* Rounds the weights of one sum of products to integers. */
#pragma once

#include "runtime/step.h"

/* One product in a sum: a real weight, and the code of the level that it multiplies. */
typedef struct {
    double weight;
    const QnetCode *code;
} QnetTerm;

/* real result = (bias + the sum of weight * level) * unit */
typedef struct {
    double unit;
    gint32 bias;
} QnetSum;

/* Rounds the terms' weights so that they meet the bound of `product`, which is not ANY. Dense terms
 * are in the kernels' order, QNET_DOT for each step. The bias makes up for the mean rounding error.
 */
QnetSum qnet_sum_round(const QnetTerm *terms, int n_terms, double bias, QnetProduct product,
                       gint16 *weights);

/* For weights that are whole multiples of `weight_scale`, and codes that share one scale. Fails if
 * the bias is too large for so fine a unit. */
gboolean qnet_sum_keep(const QnetTerm *terms, int n_terms, double bias, double weight_scale,
                       gint16 *weights, QnetSum *sum);

/* The fastest dense product that is exact for these weights. */
QnetProduct qnet_fastest_product(const gint16 *weights, int n_terms, gboolean seven_bit_levels);
