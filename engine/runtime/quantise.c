#include "runtime/quantise.h"

#include <float.h>
#include <math.h>

/* Clipping an activation costs more accuracy than coarser levels do. */
#define HEADROOM 1.125

/* A channel that calibration never woke still gets this share of its tensor's widest range. */
#define LEAST_RANGE (1.0 / 256)

static float reach_before(const QnetActivation *activation, const QnetRange *range)
{
    return fmaxf(activation->slope > 0 ? -range->min / activation->slope : 0, range->max);
}

void qnet_filters_append(GArray *filters, const QnetNode *node, const GArray *ranges)
{
    const QnetTensor *const weights = qnet_node_input(node, 1);
    const QnetTensor *const bias = qnet_node_input(node, 2);
    const int *const dims = weights->shape.dims;

    for (int o = 0; o < dims[0]; o++) {
        const QnetFilter filter = {
            .weights = weights->values + (gsize)o * dims[1] * dims[2] * dims[3],
            .first_input = o / (dims[0] / node->groups) * dims[1],
            .n_inputs = dims[1],
            .integers = weights->weight_scales != NULL,
            .weight_scale = weights->weight_scales ? weights->weight_scales[o] : 1,
            .bias = bias ? bias->values[o] : 0,
            .activation = node->activation,
            .reach =
                ranges ? reach_before(&node->activation, &g_array_index(ranges, QnetRange, o)) : 0,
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

gint16 qnet_round_word(double value)
{
    return (gint16)rint(fmin(fmax(value, -INT16_MAX), INT16_MAX));
}

gint16 qnet_fit_multiplier(QnetCode *code, double unit, double most)
{
    const gint16 multiplier =
        qnet_round_word(fmax(fmin(ceil(unit / code->scale * 32768), floor(most)), 1));
    const double scale = unit * 32768 / multiplier;

    code->mean = code->zero + (code->mean - code->zero) * code->scale / scale;
    code->scale = scale;
    return multiplier;
}

gboolean qnet_saturation_activates(const QnetActivation *activation, const QnetCode *code)
{
    return (activation->slope == 1 || (activation->slope >= 0 && code->zero == 0)) &&
           rint(activation->min / code->scale) <= -code->zero &&
           rint(activation->max / code->scale) >= UINT8_MAX - code->zero;
}

QnetFinish qnet_set_finish(QnetConvBlock *blocks, int c, QnetSum sum,
                           const QnetActivation *activation, const QnetCode *code,
                           const QnetGrid *grid)
{
    QnetConvBlock *const block = &blocks[c / QNET_BLOCK];
    const int lane = c % QNET_BLOCK;

    block->bias[lane] = sum.bias;
    block->slope[lane] = activation->slope;
    if (!code) {
        block->scale[lane] = (float)sum.unit;
        block->min[lane] = activation->min;
        block->max[lane] = activation->max;
        return QNET_FINISH_FLOATS;
    }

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
