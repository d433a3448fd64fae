#include "runtime/quantise.h"

#include <float.h>
#include <math.h>

/* Clipping an activation costs more accuracy than coarser levels do. */
#define HEADROOM 1.125

/* A channel that calibration never woke still gets this share of its tensor's widest range. */
#define LEAST_RANGE (1.0 / 256)

/* Leaves the rest of 32 bits to the products. */
#define MAX_BIAS 0x1p29

enum {
    MAX_LANE_SUM = 128,
    MAX_WORD_WEIGHT = 1 << 14
};

void qnet_filters_append(GArray *filters, const QnetNode *node)
{
    const QnetTensor *const weights = qnet_node_input(node, 1), *const bias =
                                                                    qnet_node_input(node, 2);
    const GArray *const ranges = node->output->ranges;
    const int *const dims = weights->shape.dims;

    for (int o = 0; o < dims[0]; o++) {
        const QnetFilter filter = {
            .weights = weights->values + (gsize)o * dims[1] * dims[2] * dims[3],
            .first_input = o / (dims[0] / node->groups) * dims[1],
            .n_inputs = dims[1],
            .weight_scale = weights->weight_scales ? weights->weight_scales[o] : 0,
            .bias = bias ? bias->values[o] : 0,
            .activation = node->activation,
            .range =
                ranges && (int)ranges->len == dims[0] ? &g_array_index(ranges, QnetRange, o) : NULL,
        };

        g_array_append_val(filters, filter);
    }
}

int qnet_grid_offset(const QnetGrid *grid)
{
    return grid->min < 0 ? 128 : 0;
}

void qnet_codes_from_grid(QnetCode *codes, int n_channels, const QnetGrid *grid)
{
    const int zero = grid->zero + qnet_grid_offset(grid);

    for (int c = 0; c < n_channels; c++)
        codes[c] = (QnetCode){qnet_grid_step(grid), zero, zero};
}

void qnet_codes_from_ranges(QnetCode *codes, const GArray *ranges, const QnetActivation *activation)
{
    const QnetRange *const seen = (const QnetRange *)ranges->data;
    double widest = FLT_EPSILON;

    for (guint c = 0; c < ranges->len; c++)
        widest = fmax(widest, (double)seen[c].max - seen[c].min);
    for (guint c = 0; c < ranges->len; c++) {
        const double low = fmin(fmax(seen[c].min * HEADROOM, activation->min), 0);
        const double high = fmax(fmin(seen[c].max * HEADROOM, activation->max), 0);
        const double scale = fmax(high - low, widest * LEAST_RANGE) / UINT8_MAX;
        const double zero = rint(-low / scale);

        codes[c] = (QnetCode){scale, zero, CLAMP(seen[c].mean / scale + zero, 0, UINT8_MAX)};
    }
}

gboolean qnet_codes_are_uniform(const QnetCode *codes, int n_channels)
{
    for (int c = 1; c < n_channels; c++)
        if (codes[c].scale != codes[0].scale || codes[c].zero != codes[0].zero)
            return FALSE;
    return TRUE;
}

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

    for (int i = 0; product != QNET_PRODUCT_ANY && i < n_terms; i += 2) {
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
    for (int i = 0; dense && product != QNET_PRODUCT_ANY && i < n_terms; i += 2) {
        const Lane lane = lane_at(i, n_terms, product);

        trim_lane(&lane, 1, terms, unit, weights);
        trim_lane(&lane, -1, terms, unit, weights);
    }
    return centre_sum(terms, n_terms, bias, unit, weights);
}

QnetSum qnet_sum_keep(const QnetTerm *terms, int n_terms, double bias, double weight_scale,
                      gint16 *weights)
{
    for (int i = 0; i < n_terms; i++)
        weights[i] = round_within(terms[i].weight / weight_scale, UINT8_MAX);
    return centre_sum(terms, n_terms, bias, weight_scale * terms[0].code->scale, weights);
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

gboolean qnet_saturation_activates(const QnetActivation *activation, const QnetCode *code)
{
    return (activation->slope == 1 || (activation->slope >= 0 && code->zero == 0)) &&
           rint(activation->min / code->scale) <= -code->zero &&
           rint(activation->max / code->scale) >= UINT8_MAX - code->zero;
}

QnetFinish qnet_set_finish(QnetConvBlock *blocks, int c, QnetSum sum,
                           const QnetActivation *activation, const QnetBuffer *output,
                           const QnetGrid *grid)
{
    QnetConvBlock *const block = &blocks[c / QNET_BLOCK];
    const int lane = c % QNET_BLOCK;

    block->bias[lane] = sum.bias;
    block->slope[lane] = activation->slope;
    if (output->storage == QNET_STORAGE_FLOATS) {
        block->scale[lane] = (float)sum.unit;
        block->min[lane] = activation->min;
        block->max[lane] = activation->max;
        return QNET_FINISH_FLOATS;
    }

    const QnetCode *const code = &output->codes[c];
    const int lowest = grid ? grid->min + qnet_grid_offset(grid) : 0;
    const int highest = grid ? grid->max + qnet_grid_offset(grid) : UINT8_MAX;
    const double min = lowest - code->zero, max = highest - code->zero;

    block->scale[lane] = (float)(sum.unit / code->scale);
    block->zero[lane] = (gint32)code->zero;
    block->min[lane] = (float)fmin(fmax(activation->min / code->scale, min), max);
    block->max[lane] = (float)fmax(fmin(activation->max / code->scale, max), min);
    if (lowest == 0 && highest == UINT8_MAX && fabsf(block->scale[lane]) <= 0.5f &&
        qnet_saturation_activates(activation, code))
        return QNET_FINISH_LEVELS;
    return QNET_FINISH_ACTIVATED_LEVELS;
}

gboolean qnet_rescale_init(QnetRescale *rescale, int multiplier, int shift, int saturates_at)
{
    if (multiplier < 0 || multiplier > INT16_MAX || shift < 0 || shift > 22)
        return FALSE;
    /* The kernels' rounding needs a bit to shift out. */
    if (shift == 0) {
        multiplier *= 2;
        shift = 1;
    }

    const gint64 limit = ((gint64)saturates_at << shift) / MAX(multiplier, 1) + 1;
    *rescale = (QnetRescale){multiplier, shift, (gint32)MIN(limit, INT32_MAX)};
    return limit * MAX(multiplier, 1) + (1 << shift) <= INT32_MAX;
}
