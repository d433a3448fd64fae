#include "runtime/rounding.h"

#include <math.h>

/* Leaves the rest of 32 bits to the products. */
#define MAX_BIAS 0x1p29

enum {
    MAX_LANE_SUM = 128,
    MAX_WORD_WEIGHT = 1 << 14
};

/* The terms whose products a SIMD kernel adds up in one 16-bit lane. */
typedef struct {
    int terms[4];
    int count;
} Lane;

/* The lane that starts at even term `i`. It is empty if that term is in an earlier lane. */
static Lane lane_at(int i, int n_terms, QnetProduct product)
{
    if (product == QNET_PRODUCT_QUADS && i / QNET_DOT % 2 == 1)
        return (Lane){.count = 0};

    const gboolean quad = product == QNET_PRODUCT_QUADS && i + QNET_DOT < n_terms;
    return (Lane){{i, i + 1, i + QNET_DOT, i + QNET_DOT + 1}, quad ? 4 : 2};
}

static int lane_sum(const Lane *lane, const gint16 *weights, int sign)
{
    int sum = 0;

    for (int i = 0; i < lane->count; i++)
        sum += MAX(sign * weights[lane->terms[i]], 0);
    return sum;
}

static double weight_of_level(const QnetTerm *term)
{
    return term->weight * term->code->scale;
}

static double finest_unit(const QnetTerm *terms, int n_terms, QnetProduct product)
{
    double largest = 0, total = 0, fullest_lane = 0;

    for (int i = 0; i < n_terms; i++) {
        largest = fmax(largest, fabs(weight_of_level(&terms[i])));
        total += fabs(weight_of_level(&terms[i]));
    }
    if (product == QNET_PRODUCT_DEPTHWISE)
        return fmax(largest / MAX_WORD_WEIGHT, total * UINT8_MAX / MAX_BIAS);

    for (int i = 0; i < n_terms; i += 2) {
        const Lane lane = lane_at(i, n_terms, product);
        double sums[2] = {0};

        for (int j = 0; j < lane.count; j++) {
            const double weight = weight_of_level(&terms[lane.terms[j]]);

            sums[weight < 0] += fabs(weight);
        }
        fullest_lane = fmax(fullest_lane, fmax(sums[0], sums[1]));
    }
    return fmax(largest / INT8_MAX, fullest_lane / MAX_LANE_SUM);
}

/* Rounding up can overfill a lane. Takes back from the weights that gained most. */
static void trim_lane(const Lane *lane, int sign, const QnetTerm *terms, double unit,
                      gint16 *weights)
{
    while (lane_sum(lane, weights, sign) > MAX_LANE_SUM) {
        int chosen = 0;
        double most_gained = -INFINITY;

        for (int i = 0; i < lane->count; i++) {
            const int term = lane->terms[i];
            const double gained = sign * (weights[term] - weight_of_level(&terms[term]) / unit);

            if (sign * weights[term] > 0 && gained > most_gained) {
                chosen = term;
                most_gained = gained;
            }
        }
        weights[chosen] -= sign;
    }
}

/* Rounds, and turns NaN from absurd scales into the lower limit. */
static gint32 round_within(double value, double limit)
{
    return (gint32)rint(fmin(fmax(value, -limit), limit));
}

/* A term's level less its zero, on average. */
static double typical_level(const QnetTerm *term)
{
    return term->code->mean - term->code->zero;
}

static gboolean has_room(const gint16 *weights, int i, int step, int n_terms, QnetProduct product)
{
    const int first = product == QNET_PRODUCT_QUADS ? i & ~(QNET_DOT | 1) : i & ~1;
    const Lane lane = lane_at(first, n_terms, product);

    return step * weights[i] < 0 ||
           (ABS(weights[i]) < INT8_MAX && lane_sum(&lane, weights, step) < MAX_LANE_SUM);
}

/* A layer's levels tend to rise and fall together, so rounding errors that do not cancel shift
 * every face the same way, and the bias can undo that only for the average pixel. This rounds a few
 * near-ties the other way, while that removes more shared error than it adds error of their own. */
static void cancel_errors(const QnetTerm *terms, int n_terms, QnetProduct product, double unit,
                          gint16 *weights)
{
    enum {
        MAX_CHANGES = 16,
        LEAST_SPREAD = 8 /* levels */
    };
    double shared = 0;

    for (int i = 0; i < n_terms; i++)
        shared += (weights[i] - weight_of_level(&terms[i]) / unit) * typical_level(&terms[i]);
    for (int change = 0; change < MAX_CHANGES && shared != 0; change++) {
        int chosen = 0, chosen_step = 0;
        double best_gain = 0;

        for (int i = 0; i < n_terms; i++) {
            const double level = typical_level(&terms[i]), spread = fabs(level) + LEAST_SPREAD;
            const int step = shared * level > 0 ? -1 : 1;
            const double error = weights[i] - weight_of_level(&terms[i]) / unit;
            const double gain =
                -level * (2 * step * shared + level) - spread * spread * (2 * step * error + 1);

            if (gain > best_gain && weight_of_level(&terms[i]) != 0 &&
                has_room(weights, i, step, n_terms, product)) {
                chosen = i;
                chosen_step = step;
                best_gain = gain;
            }
        }
        if (chosen_step == 0)
            break;
        weights[chosen] += chosen_step;
        shared += chosen_step * typical_level(&terms[chosen]);
    }
}

/* The bias with which the integer sum is right when every level is at its mean. */
static QnetSum centre_sum(const QnetTerm *terms, int n_terms, double bias, double unit,
                          const gint16 *weights)
{
    double centred = bias / unit;

    for (int i = 0; i < n_terms; i++) {
        const QnetCode *const code = terms[i].code;

        centred +=
            weight_of_level(&terms[i]) / unit * (code->mean - code->zero) - weights[i] * code->mean;
    }
    return (QnetSum){unit, round_within(centred, 2 * MAX_BIAS)};
}

QnetSum qnet_sum_round(const QnetTerm *terms, int n_terms, double bias, QnetProduct product,
                       gint16 *weights)
{
    const gboolean dense = product != QNET_PRODUCT_DEPTHWISE;
    const double unit =
        fmax(finest_unit(terms, n_terms, product), fmax(fabs(bias) / MAX_BIAS, 1e-30));

    for (int i = 0; i < n_terms; i++)
        weights[i] = round_within(weight_of_level(&terms[i]) / unit, dense ? INT8_MAX : INT16_MAX);
    for (int i = 0; dense && i < n_terms; i += 2) {
        const Lane lane = lane_at(i, n_terms, product);

        trim_lane(&lane, 1, terms, unit, weights);
        trim_lane(&lane, -1, terms, unit, weights);
    }
    if (dense)
        cancel_errors(terms, n_terms, product, unit, weights);
    return centre_sum(terms, n_terms, bias, unit, weights);
}

gboolean qnet_sum_keep(const QnetTerm *terms, int n_terms, double bias, double weight_scale,
                       gint16 *weights, QnetSum *sum)
{
    for (int i = 0; i < n_terms; i++)
        weights[i] = round_within(terms[i].weight / weight_scale, UINT8_MAX);
    *sum = centre_sum(terms, n_terms, bias, weight_scale * terms[0].code->scale, weights);
    return ABS(sum->bias) < 2 * MAX_BIAS;
}

static gboolean lanes_fit(const gint16 *weights, int n_terms, QnetProduct product)
{
    for (int i = 0; i < n_terms; i += 2) {
        const Lane lane = lane_at(i, n_terms, product);

        if (lane_sum(&lane, weights, 1) > MAX_LANE_SUM ||
            lane_sum(&lane, weights, -1) > MAX_LANE_SUM)
            return FALSE;
    }
    return TRUE;
}

QnetProduct qnet_fastest_product(const gint16 *weights, int n_terms, gboolean seven_bit_levels)
{
    for (int i = 0; i < n_terms; i++)
        if (ABS(weights[i]) > INT8_MAX)
            return QNET_PRODUCT_ANY;
    if (lanes_fit(weights, n_terms, QNET_PRODUCT_QUADS))
        return QNET_PRODUCT_QUADS;
    if (seven_bit_levels || lanes_fit(weights, n_terms, QNET_PRODUCT_PAIRS))
        return QNET_PRODUCT_PAIRS;
    return QNET_PRODUCT_ANY;
}
