/* The kernels in plain C: the definition that the SIMD versions are checked against. */
#include <math.h>
#include <string.h>

#include "kernels/exp.h"
#include "kernels/kernels.h"

static int32_t clamp(int32_t value, int32_t min, int32_t max)
{
    return value < min ? min : value > max ? max : value;
}

/* In this form NaN becomes `min`, as it does in the SIMD versions. */
static float clamp_float(float value, float min, float max)
{
    value = value > min ? value : min;
    return value < max ? value : max;
}

static uint8_t saturate_level(int32_t value)
{
    return clamp(value, 0, UINT8_MAX);
}

static int16_t saturate_word(int32_t value)
{
    return clamp(value, INT16_MIN, INT16_MAX);
}

static int32_t shift_away_from_zero(int64_t value, int shift)
{
    return (value + (1 << (shift - 1)) - (value < 0)) >> shift;
}

static int32_t rescale_unlimited(int32_t value, const QnetRescale *by)
{
    return shift_away_from_zero((int64_t)value * by->multiplier, by->shift);
}

static int32_t rescale(int32_t value, const QnetRescale *by)
{
    return rescale_unlimited(clamp(value, -by->limit, by->limit), by);
}

static float activate(float value, const QnetConvBlock *block, int c)
{
    return clamp_float(value < 0 ? value * block->slope[c] : value, block->min[c], block->max[c]);
}

static void add_dense_products(int32_t sums[QNET_BLOCK], const uint8_t *levels,
                               const int8_t *weights)
{
    for (int c = 0; c < QNET_BLOCK; c++)
        for (int i = 0; i < QNET_DOT; i++)
            sums[c] += levels[i] * weights[c * QNET_DOT + i];
}

static void add_depthwise_products(int32_t sums[QNET_BLOCK], const uint8_t *levels,
                                   const int32_t *weights)
{
    for (int c = 0; c < QNET_BLOCK; c++)
        sums[c] += levels[c] * weights[c];
}

static void finish_channel(const QnetConv *conv, const QnetConvBlock *block, int c, int32_t sum,
                           void *plane, ptrdiff_t index)
{
    uint8_t *const levels = plane;
    int16_t *const words = plane;
    float *const floats = plane;
    const float scaled = (float)sum * block->scale[c];

    switch (conv->finish) {
    case QNET_FINISH_LEVELS:
        levels[index] = saturate_level((int32_t)rintf(scaled) + block->zero[c]);
        break;
    case QNET_FINISH_ACTIVATED_LEVELS:
        levels[index] = saturate_level((int32_t)rintf(activate(scaled, block, c)) + block->zero[c]);
        break;
    case QNET_FINISH_FLOATS:
        floats[index] = activate(scaled + block->offset[c], block, c);
        break;
    case QNET_FINISH_WORDS:
        words[index] = (int16_t)rintf(clamp_float(scaled, block->min[c], block->max[c]));
        break;
    case QNET_FINISH_FIXED:
        sum = shift_away_from_zero((int64_t)sum * block->multiplier[c], 10) + block->addend[c];
        levels[index] = saturate_level(rescale(sum, &conv->rescale) + 128);
        break;
    }
}

static void conv_pixel(const QnetConv *conv, int b, int pixel)
{
    const uint8_t *const input = conv->input + pixel / conv->width * conv->row_step +
                                 pixel % conv->width * conv->column_step;
    const int8_t *weights = (const int8_t *)conv->weights + b * conv->n_steps * QNET_STEP_SIZE;
    int32_t sums[QNET_BLOCK];

    memcpy(sums, conv->blocks[b].bias, sizeof sums);
    for (int step = 0; step < conv->n_steps; step++, weights += QNET_STEP_SIZE) {
        const uint8_t *const levels = input + conv->offsets[step];

        if (conv->product == QNET_PRODUCT_DEPTHWISE)
            add_depthwise_products(sums, levels + b * conv->input_plane, (const int32_t *)weights);
        else
            add_dense_products(sums, levels, weights);
    }
    for (int c = 0; c < QNET_BLOCK; c++)
        finish_channel(conv, &conv->blocks[b], c, sums[c], conv->output + b * conv->output_plane,
                       (ptrdiff_t)pixel * QNET_BLOCK + c);
}

static void conv_c(const QnetConv *conv)
{
    for (int b = 0; b < conv->n_blocks; b++)
        for (int pixel = 0; pixel < conv->n_pixels; pixel++)
            conv_pixel(conv, b, pixel);
}

static int16_t mulhrs(int16_t a, int16_t b)
{
    return (a * b + (1 << 14)) >> 15;
}

static int16_t activate_word(int16_t word, const QnetWordActivation *activation, int c)
{
    const int16_t leaked = mulhrs(word, activation->slope[c]);

    return clamp(word > leaked ? word : leaked, activation->min[c], activation->max[c]);
}

static void pointwise_pixel(const QnetPointwise *pointwise, int b, int x)
{
    const QnetPointwiseBlock *const block = &pointwise->blocks[b];
    const int8_t *weights = pointwise->weights + b * pointwise->n_steps * QNET_STEP_SIZE;
    int16_t *const output = pointwise->output + b * pointwise->output_plane + x * QNET_BLOCK;
    int32_t sums[QNET_BLOCK];

    memcpy(sums, block->bias, sizeof sums);
    for (int c = 0; c < pointwise->n_steps * QNET_DOT; c += QNET_DOT, weights += QNET_STEP_SIZE)
        add_dense_products(sums,
                           pointwise->input + c / QNET_BLOCK * pointwise->input_plane +
                               x * QNET_BLOCK + c % QNET_BLOCK,
                           weights);
    for (int c = 0; c < QNET_BLOCK; c++) {
        const int16_t word = saturate_word(sums[c] >> block->shift[c]);
        const QnetWordActivation *const activation = &block->activation;

        if (!pointwise->activated)
            output[c] = word;
        else
            output[c] = pointwise->leaks ? activate_word(word, activation, c)
                                         : clamp(word, activation->min[c], activation->max[c]);
    }
}

static void pointwise_c(const QnetPointwise *pointwise)
{
    for (int b = 0; b < pointwise->n_blocks; b++)
        for (int x = 0; x < pointwise->width; x++)
            pointwise_pixel(pointwise, b, x);
}

static void depthwise_sums(int16_t sums[restrict QNET_BLOCK], const QnetDepthwise *depthwise, int b,
                           int x, int y)
{
    const QnetDepthwiseBlock *const block = &depthwise->blocks[b];
    const int n_taps = depthwise->window_width * depthwise->window_height;
    const int16_t *weights = depthwise->weights + b * n_taps * QNET_BLOCK;

    memcpy(sums, block->bias, sizeof block->bias);
    for (int row = 0; row < depthwise->window_height; row++) {
        for (int column = 0; column < depthwise->window_width; column++, weights += QNET_BLOCK) {
            const int16_t *const words =
                depthwise->rows[y + row] + b * depthwise->input_plane +
                (x * depthwise->stride + column * depthwise->dilation) * QNET_BLOCK;

            for (int c = 0; c < QNET_BLOCK; c++)
                sums[c] = (int16_t)(sums[c] + mulhrs(words[c], weights[c]));
        }
    }
}

static void depthwise_store(const int16_t sums[QNET_BLOCK], const QnetDepthwise *depthwise, int b,
                            int pixel)
{
    const QnetDepthwiseBlock *const block = &depthwise->blocks[b];
    uint8_t *const plane = depthwise->output + b * depthwise->output_plane;

    for (int c = 0; c < QNET_BLOCK; c++) {
        const int index = pixel * QNET_BLOCK + c;
        const int16_t sum =
            depthwise->activated ? activate_word(sums[c], &block->activation, c) : sums[c];

        if (depthwise->finish == QNET_FINISH_FLOATS)
            ((float *)plane)[index] = (float)sum * block->scale[c];
        else if (depthwise->finish == QNET_FINISH_WORDS)
            ((int16_t *)plane)[index] = sum;
        else
            plane[index] = saturate_level(mulhrs(sum, block->multiplier[c]) + block->zero[c]);
    }
}

static void depthwise_rows(const QnetDepthwise *depthwise, int n_rows)
{
    int16_t sums[QNET_BLOCK];

    for (int b = 0; b < depthwise->n_blocks; b++) {
        for (int y = 0; y < n_rows; y++) {
            for (int x = 0; x < depthwise->width; x++) {
                depthwise_sums(sums, depthwise, b, x, y);
                depthwise_store(sums, depthwise, b, y * depthwise->width + x);
            }
        }
    }
}

static void depthwise_c(const QnetDepthwise *depthwise)
{
    depthwise_rows(depthwise, 1);
}

static void depthwise_3x3_c(const QnetDepthwise *depthwise)
{
    depthwise_rows(depthwise, 2);
}

static void depthwise_3x3_pool_c(const QnetDepthwise *depthwise)
{
    int16_t sums[QNET_BLOCK], maxima[QNET_BLOCK];

    for (int b = 0; b < depthwise->n_blocks; b++) {
        for (int x = 0; x < depthwise->width; x++) {
            for (int corner = 0; corner < 4; corner++) {
                depthwise_sums(sums, depthwise, b, 2 * x + corner % 2, corner / 2);
                for (int c = 0; c < QNET_BLOCK; c++)
                    maxima[c] = corner == 0 || sums[c] > maxima[c] ? sums[c] : maxima[c];
            }
            depthwise_store(maxima, depthwise, b, x);
        }
    }
}

static void widen_c(int16_t *words, const uint8_t *levels, const int16_t zero[QNET_BLOCK],
                    int n_pixels)
{
    for (int i = 0; i < n_pixels * QNET_BLOCK; i++)
        words[i] = (levels[i] - zero[i % QNET_BLOCK]) * 128;
}

static void curve_c(int16_t *words, const QnetCurve *curve, const QnetCurveBlock *block,
                    int n_pixels)
{
    for (int pixel = 0; pixel < n_pixels; pixel++, words += QNET_BLOCK) {
        for (int c = 0; c < QNET_BLOCK; c++) {
            const int limited = clamp(words[c], -block->limit[c], block->limit[c]);
            const int place = mulhrs(limited * block->power[c], block->fraction[c]);
            const int i = place >> QNET_CURVE_PIECE_BITS & (QNET_CURVE_PIECES - 1);
            const int16_t t = place * (1 << (15 - QNET_CURVE_PIECE_BITS)) & INT16_MAX;
            const int16_t slope = curve->linear[i] + mulhrs(t, curve->square[i]);
            const int16_t bend = curve->constant[i] + mulhrs(t, slope);

            words[c] =
                saturate_word(clamp(words[c], 0, curve->ceiling) + mulhrs(bend, block->gain[c]));
        }
    }
}

static void narrow_c(uint8_t *levels, const int16_t *words, const uint8_t *residual,
                     const QnetNarrowBlock *block, int n_pixels)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n_pixels * QNET_BLOCK; i++) {
        const int c = i % QNET_BLOCK;
        int16_t word = words[i];

        if (residual)
            word = saturate_word(word + mulhrs((residual[i] - block->residual_zero[c]) * 128,
                                               block->residual_gain[c]));
        if (block->activated)
            word =
                clamp(mulhrs(word, word < 0 ? block->negative_multiplier[c] : block->multiplier[c]),
                      block->min[c], block->max[c]);
        else
            word = mulhrs(word, block->multiplier[c]);
        levels[i] = saturate_level(word + block->zero[c]);
    }
}

static void quantise_c(uint8_t *levels, const float *values, const QnetConvBlock *block,
                       int n_pixels)
{
    for (int pixel = 0; pixel < n_pixels; pixel++, levels += QNET_BLOCK, values += QNET_BLOCK)
        for (int c = 0; c < QNET_BLOCK; c++)
            levels[c] = (int32_t)rintf(clamp_float(values[c] * block->scale[c], block->min[c],
                                                   block->max[c])) +
                        block->zero[c];
}

static void extend_ranges_c(QnetLaneRanges *ranges, const float *values, int n_pixels)
{
    for (int pixel = 0; pixel < n_pixels; pixel++, values += QNET_BLOCK) {
        for (int c = 0; c < QNET_BLOCK; c++) {
            ranges->least[c] = values[c] < ranges->least[c] ? values[c] : ranges->least[c];
            ranges->most[c] = values[c] > ranges->most[c] ? values[c] : ranges->most[c];
        }
    }
}

static void sigmoid_c(float *output, const float *input, int count)
{
    for (int i = 0; i < count; i++)
        output[i] = qnet_sigmoid(input[i]);
}

static void lookup_c(uint8_t *output, const uint8_t *input, const uint8_t table[256], int n_pixels)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n_pixels * QNET_BLOCK; i++)
        output[i] = table[input[i]];
}

static void fixed_add_c(uint8_t *output, const uint8_t *a, const uint8_t *b,
                        const QnetFixedAdd *add, int n_pixels)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n_pixels * QNET_BLOCK; i++) {
        const int32_t sum = rescale_unlimited(a[i] - add->a_zero, &add->of_a) + b[i] - add->b_zero;

        output[i] = saturate_level(rescale(sum, &add->of_sum) + 128);
    }
}

static void multiply_c(uint8_t *output, const uint8_t *a, const uint8_t *b,
                       const QnetMultiplyBlock *block, int n_pixels)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n_pixels * QNET_BLOCK; i++) {
        const int c = i % QNET_BLOCK;
        const int32_t product = (a[i] - block->a_zero[c]) * (b ? b[i] - block->b_zero[c] : 1);
        const float value =
            clamp_float((float)product * block->scale[c], block->min[c], block->max[c]);

        output[i] = saturate_level((int32_t)rintf(value) + block->zero[c]);
    }
}

static void gather_c(uint8_t *output, const QnetGatherSource *sources, int n_sources, int n_pixels)
{
    for (ptrdiff_t at = 0; at < (ptrdiff_t)n_pixels * QNET_BLOCK; at += QNET_BLOCK) {
        uint8_t pixel[QNET_BLOCK] = {0};

        for (int i = 0; i < n_sources; i++)
            for (int c = 0; c < QNET_BLOCK; c++)
                if (sources[i].lanes[c] != QNET_NO_LANE)
                    pixel[c] |= sources[i].levels[at + sources[i].lanes[c]];
        memcpy(output + at, pixel, sizeof pixel);
    }
}

static void sum_pixels_c(int32_t sums[QNET_BLOCK], const uint8_t *levels, int n_pixels)
{
    memset(sums, 0, QNET_BLOCK * sizeof *sums);
    for (int pixel = 0; pixel < n_pixels; pixel++, levels += QNET_BLOCK)
        for (int c = 0; c < QNET_BLOCK; c++)
            sums[c] += levels[c];
}

const QnetKernels qnet_kernels_c = {
    .conv = conv_c,
    .pointwise = pointwise_c,
    .depthwise = depthwise_c,
    .depthwise_3x3 = depthwise_3x3_c,
    .depthwise_3x3_pool = depthwise_3x3_pool_c,
    .widen = widen_c,
    .curve = curve_c,
    .narrow = narrow_c,
    .quantise = quantise_c,
    .extend_ranges = extend_ranges_c,
    .sigmoid = sigmoid_c,
    .lookup = lookup_c,
    .fixed_add = fixed_add_c,
    .multiply = multiply_c,
    .gather = gather_c,
    .sum_pixels = sum_pixels_c,
};
