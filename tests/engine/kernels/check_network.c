/* Cases for kernels.h. Outputs start as random bytes with gaps, which must survive. */
#include <math.h>
#include <string.h>

#include "checker.h"
#include "kernels/kernels.h"
#include "kernels/winograd.h"

static float random_float(float min, float max)
{
    return min + (max - min) * ((float)random_extreme(0, 1 << 20) / (1 << 20));
}

/* Weights that share a 16-bit sum, often right at the bound. */
static void fill_bounded(int8_t *const weights[], int count)
{
    int budgets[2] = {128, 128};
    const int favoured_sign = random_int(0, 1);

    for (int i = 0; i < count; i++) {
        const int negative = random_int(0, 3) ? favoured_sign : !favoured_sign;
        const int magnitude = random_extreme(0, budgets[negative] < 127 ? budgets[negative] : 127);

        budgets[negative] -= magnitude;
        *weights[i] = negative ? -magnitude : magnitude;
    }
}

static void fill_dense_block(int8_t *weights, int n_steps, QnetProduct product, int32_t *sums)
{
    const int span = product == QNET_PRODUCT_QUADS ? 2 : 1;

    for (int i = 0; i < n_steps * QNET_STEP_SIZE; i++)
        weights[i] = -random_extreme(-127, 128);
    for (int step = 0; product != QNET_PRODUCT_ANY && step < n_steps; step += span) {
        for (int i = 0; i < QNET_STEP_SIZE; i += 2) {
            int8_t *const pair = weights + step * QNET_STEP_SIZE + i;
            const bool quad = span == 2 && step + 1 < n_steps;
            int8_t *const next = quad ? pair + QNET_STEP_SIZE : pair;

            fill_bounded((int8_t *const[]){pair, pair + 1, next, next + 1}, quad ? 4 : 2);
        }
    }
    memset(sums, 0, QNET_BLOCK * sizeof *sums);
    for (int i = 0; i < n_steps * QNET_STEP_SIZE; i++)
        sums[i / QNET_DOT % QNET_BLOCK] += weights[i];
}

static QnetRescale random_rescale(void)
{
    const int multiplier = random_extreme(1, 32767), shift = random_int(1, 22);

    return (QnetRescale){multiplier, shift, (int32_t)((257LL << shift) / multiplier + 1)};
}

static void fill_conv_block(QnetConvBlock *block)
{
    for (int c = 0; c < QNET_BLOCK; c++) {
        block->bias[c] = random_extreme(-100000, 100000);
        /* Powers of two make ties, which must round alike. */
        block->scale[c] = ldexpf(random_int(0, 1) ? 1 : random_float(0.5f, 1), -random_int(1, 14));
        block->zero[c] = random_extreme(0, 255);
        block->offset[c] = random_float(-100, 100);
        block->slope[c] = random_float(-1, 2);
        block->min[c] = random_float(-300, 0);
        block->max[c] = random_float(0, 300);
        block->multiplier[c] = random_extreme(0, 32767) >> random_int(0, 8);
        block->addend[c] = random_extreme(-40000, 40000);
    }
}

static void fill_conv_weights(QnetConv *conv)
{
    const int block_size = conv->n_steps * QNET_STEP_SIZE;
    QnetConvBlock *const blocks = case_alloc(conv->n_blocks * sizeof *blocks);
    int8_t *const weights = case_alloc((size_t)conv->n_blocks * block_size);

    for (int b = 0; b < conv->n_blocks; b++) {
        fill_conv_block(&blocks[b]);
        if (conv->product != QNET_PRODUCT_DEPTHWISE)
            fill_dense_block(weights + b * block_size, conv->n_steps, conv->product,
                             blocks[b].weight_sums);
        else
            for (int i = 0; i < conv->n_steps * QNET_BLOCK; i++)
                ((int32_t *)(weights + b * block_size))[i] =
                    random_extreme(-32767, 32767) / conv->n_steps;
    }
    conv->weights = weights;
    conv->blocks = blocks;
}

void check_conv(QnetCpuLevel level)
{
    enum {
        MAX_STEPS = 24,
        MAX_OFFSET = 400
    };
    int32_t offsets[MAX_STEPS];
    QnetConv conv = {.offsets = offsets};

    conv.n_steps = random_int(1, MAX_STEPS);
    conv.product = random_int(QNET_PRODUCT_ANY, QNET_PRODUCT_DEPTHWISE);
    conv.finish = random_int(QNET_FINISH_LEVELS, QNET_FINISH_FIXED);
    conv.rescale = random_rescale();
    conv.n_blocks = random_int(1, 7);

    /* Long rows of blocks or of pixels have paths of their own. */
    const bool long_rows = random_int(0, 3) == 0;
    conv.width = long_rows ? random_int(60, 75) : random_int(1, 20);
    conv.column_step = (long_rows ? 2 << random_int(0, 1) : random_int(1, 8)) * QNET_DOT;
    conv.row_step = conv.width * conv.column_step + random_int(0, 8) * QNET_DOT;

    const int height = random_int(1, 3);
    conv.n_pixels = conv.width * height;
    conv.input_plane = height * conv.row_step + MAX_OFFSET + QNET_BLOCK;
    conv.input = case_alloc(conv.n_blocks * conv.input_plane);
    for (int step = 0; step < conv.n_steps; step++)
        offsets[step] = random_int(0, MAX_OFFSET / QNET_DOT) * QNET_DOT;
    fill_conv_weights(&conv);

    conv.output_plane = (ptrdiff_t)sizeof(float) * QNET_BLOCK * (conv.n_pixels + 2);

    const size_t size = conv.n_blocks * conv.output_plane;
    uint8_t *const expected = case_alloc(size), *const actual = case_copy(expected, size);
    conv.output = expected;
    qnet_kernels_c.conv(&conv);
    conv.output = actual;
    qnet_kernels_get(level)->conv(&conv);
    expect_same(expected, actual, size, "product %d, finish %d, %d steps, %d blocks, %dx%d",
                conv.product, conv.finish, conv.n_steps, conv.n_blocks, conv.width, height);
}

/* Step ((block * 9) + tap) * 4 + group reads four channels of one tap. */
static const int16_t *pack_winograd(const QnetConv *conv, int side, int n_input_blocks)
{
    int16_t *const points =
        case_alloc(conv->n_blocks * qnet_winograd_block_size(side, n_input_blocks));

    for (int o = 0; o < conv->n_blocks * QNET_BLOCK; o++) {
        const int8_t *const filter = (const int8_t *)conv->weights +
                                     o / QNET_BLOCK * conv->n_steps * QNET_STEP_SIZE +
                                     o % QNET_BLOCK * QNET_DOT;

        for (int i = 0; i < n_input_blocks * QNET_BLOCK; i++) {
            int16_t window[9];

            for (int tap = 0; tap < 9; tap++) {
                const int step = (i / QNET_BLOCK * 9 + tap) * 4 + i % QNET_BLOCK / QNET_DOT;

                window[tap] = (int16_t)filter[step * QNET_STEP_SIZE + i % QNET_DOT];
            }
            qnet_winograd_pack(points, side, n_input_blocks, o, i, window);
        }
    }
    return points;
}

/* Its twin is the plain convolution. Where a level has no such kernel, its own takes the case. */
static void check_winograd(QnetCpuLevel level, int side, QnetWinograd *winograd)
{
    enum {
        MAX_INPUT_BLOCKS = 3,
        STEPS_PER_BLOCK = 9 * 4
    };
    const int n_input_blocks = random_int(1, MAX_INPUT_BLOCKS), height = random_int(1, 6 * side);
    int32_t offsets[MAX_INPUT_BLOCKS * STEPS_PER_BLOCK];
    QnetConv conv = {
        .column_step = QNET_BLOCK, .offsets = offsets, .n_steps = n_input_blocks * STEPS_PER_BLOCK};

    conv.finish = random_int(QNET_FINISH_LEVELS, QNET_FINISH_FIXED);
    conv.rescale = random_rescale();
    conv.n_blocks = random_int(1, 3);
    conv.width = random_int(1, 8 * side);
    conv.n_pixels = conv.width * height;
    conv.row_step = ((conv.width + side - 1) / side * side + 2) * QNET_BLOCK;
    conv.input_plane = conv.row_step * ((height + side - 1) / side * side + 2);
    conv.input = case_alloc(n_input_blocks * conv.input_plane);
    for (int step = 0; step < conv.n_steps; step++)
        offsets[step] = step / STEPS_PER_BLOCK * conv.input_plane + step / 12 % 3 * conv.row_step +
                        step % 12 * QNET_DOT;
    fill_conv_weights(&conv);
    conv.output_plane = (ptrdiff_t)sizeof(float) * QNET_BLOCK * (conv.n_pixels + 2);

    const size_t size = conv.n_blocks * conv.output_plane;
    uint8_t *const expected = case_alloc(size), *const actual = case_copy(expected, size);
    conv.output = expected;
    qnet_kernels_c.conv(&conv);
    conv.output = actual;
    if (winograd) {
        conv.weights = pack_winograd(&conv, side, n_input_blocks);
        winograd(&conv, n_input_blocks,
                 case_alloc(qnet_winograd_scratch_size(side, n_input_blocks)));
    } else {
        qnet_kernels_get(level)->conv(&conv);
    }
    expect_same(expected, actual, size, "finish %d, %d to %d blocks, %dx%d", conv.finish,
                n_input_blocks, conv.n_blocks, conv.width, height);
}

void check_winograd_2x2(QnetCpuLevel level)
{
    check_winograd(level, 2, qnet_kernels_get(level)->winograd_2x2);
}

void check_winograd_4x4(QnetCpuLevel level)
{
    check_winograd(level, 4, qnet_kernels_get(level)->winograd_4x4);
}

static void fill_word_activation(QnetWordActivation *activation)
{
    for (int c = 0; c < QNET_BLOCK; c++) {
        activation->slope[c] = random_extreme(0, INT16_MAX);
        activation->min[c] = -random_extreme(0, 32768);
        activation->max[c] = random_extreme(0, INT16_MAX);
    }
}

void check_pointwise(QnetCpuLevel level)
{
    QnetPointwise pointwise = {0};

    pointwise.n_steps = 2 * random_int(1, 10);
    pointwise.n_blocks = random_int(1, 7);
    pointwise.activated = random_int(0, 1);
    pointwise.leaks = random_int(0, 1);
    pointwise.width = random_int(1, 30);
    pointwise.input_plane = (pointwise.width + random_int(0, 3)) * QNET_BLOCK;
    pointwise.input = case_alloc((pointwise.n_steps + 3) / 4 * pointwise.input_plane + QNET_SLACK);
    pointwise.output_plane = (pointwise.width + QNET_POINTWISE_TILE - 1) * QNET_BLOCK;

    const int n_steps = pointwise.n_steps;
    QnetPointwiseBlock *const blocks = case_alloc(pointwise.n_blocks * sizeof *blocks);
    int8_t *const weights = case_alloc((size_t)pointwise.n_blocks * n_steps * QNET_STEP_SIZE);
    for (int b = 0; b < pointwise.n_blocks; b++) {
        fill_dense_block(weights + b * n_steps * QNET_STEP_SIZE, n_steps, QNET_PRODUCT_QUADS,
                         blocks[b].weight_sums);
        fill_word_activation(&blocks[b].activation);
        for (int c = 0; c < QNET_BLOCK; c++) {
            blocks[b].bias[c] = random_extreme(-100000, 100000);
            blocks[b].shift[c] = random_int(0, 8);
        }
    }
    pointwise.weights = weights;
    pointwise.blocks = blocks;

    const size_t size = pointwise.n_blocks * pointwise.output_plane * sizeof(int16_t);
    int16_t *const expected = case_alloc(size), *const actual = case_alloc(size);
    pointwise.output = expected;
    qnet_kernels_c.pointwise(&pointwise);
    pointwise.output = actual;
    qnet_kernels_get(level)->pointwise(&pointwise);
    for (int b = 0; b < pointwise.n_blocks; b++)
        expect_same(expected + b * pointwise.output_plane, actual + b * pointwise.output_plane,
                    sizeof(int16_t) * pointwise.width * QNET_BLOCK, "%d steps, %d blocks, width %d",
                    n_steps, pointwise.n_blocks, pointwise.width);
}

static void fill_depthwise_weights(QnetDepthwise *depthwise)
{
    const int n_weights =
        depthwise->n_blocks * depthwise->window_width * depthwise->window_height * QNET_BLOCK;
    QnetDepthwiseBlock *const blocks = case_alloc(depthwise->n_blocks * sizeof *blocks);
    int16_t *const weights = case_alloc(n_weights * sizeof *weights);

    for (int i = 0; i < n_weights; i++)
        weights[i] = random_extreme(-INT16_MAX, INT16_MAX);
    for (int b = 0; b < depthwise->n_blocks; b++) {
        fill_word_activation(&blocks[b].activation);
        for (int c = 0; c < QNET_BLOCK; c++) {
            blocks[b].multiplier[c] = random_extreme(0, INT16_MAX) >> random_int(0, 8);
            blocks[b].zero[c] = random_extreme(0, UINT8_MAX);
            blocks[b].scale[c] = random_float(0, 3);
        }
    }
    depthwise->weights = weights;
    depthwise->blocks = blocks;
}

typedef enum {
    ONE_ROW,
    TWO_ROWS,
    POOLED
} DepthwiseKind;

static void run_depthwise(const QnetKernels *kernels, DepthwiseKind kind, QnetDepthwise depthwise,
                          uint8_t *output)
{
    depthwise.output = output;
    if (kind == ONE_ROW)
        kernels->depthwise(&depthwise);
    else if (kind == TWO_ROWS)
        kernels->depthwise_3x3(&depthwise);
    else
        kernels->depthwise_3x3_pool(&depthwise);
}

void check_depthwise(QnetCpuLevel level)
{
    enum {
        MAX_WINDOW = 5
    };
    const DepthwiseKind kind = random_int(ONE_ROW, POOLED);
    const int16_t *rows[MAX_WINDOW];
    QnetDepthwise depthwise = {rows, .window_width = 3, .window_height = 3, .stride = 1,
                               .dilation = 1};

    if (kind == ONE_ROW) {
        const int usual = random_int(0, 1) ? 3 : 5;

        depthwise.window_width = random_int(0, 2) ? usual : random_int(1, MAX_WINDOW);
        depthwise.window_height = random_int(0, 2) ? usual : random_int(1, MAX_WINDOW);
        depthwise.stride = random_int(0, 9) ? random_int(1, 3) : 20;
        depthwise.dilation = random_int(1, 3);
        depthwise.finish = random_int(0, 1) ? QNET_FINISH_FLOATS : QNET_FINISH_LEVELS;
    }
    if (kind != POOLED && random_int(0, 2) == 0)
        depthwise.finish = QNET_FINISH_WORDS;
    depthwise.n_blocks = random_int(1, 3);
    depthwise.activated = random_int(0, 1);
    depthwise.width = random_int(1, 19);
    fill_depthwise_weights(&depthwise);

    const int n_windows = depthwise.width * (kind == POOLED ? 2 : 1);
    depthwise.input_plane = QNET_BLOCK * ((n_windows - 1) * depthwise.stride +
                                          (depthwise.window_width - 1) * depthwise.dilation + 1);
    for (int row = 0; row < MAX_WINDOW; row++)
        rows[row] =
            case_alloc(depthwise.n_blocks * depthwise.input_plane * sizeof(int16_t) + QNET_SLACK);
    depthwise.output_plane = (ptrdiff_t)sizeof(float) * QNET_BLOCK * (depthwise.width + 1);

    const size_t size = depthwise.n_blocks * depthwise.output_plane;
    uint8_t *const expected = case_alloc(size), *const actual = case_copy(expected, size);
    run_depthwise(&qnet_kernels_c, kind, depthwise, expected);
    run_depthwise(qnet_kernels_get(level), kind, depthwise, actual);
    expect_same(expected, actual, size, "kind %d, %dx%d, stride %d, dilation %d, width %d", kind,
                depthwise.window_width, depthwise.window_height, depthwise.stride,
                depthwise.dilation, depthwise.width);
}

static void check_float_kernels(const QnetKernels *simd, int n_pixels, uint8_t *expected,
                                uint8_t *actual, size_t size)
{
    static const float oddities[] = {NAN, INFINITY, -INFINITY, -0.0f, 1e30f};
    float *const values = case_alloc(sizeof(float) * n_pixels * QNET_BLOCK + QNET_SLACK);
    QnetConvBlock block;

    for (int i = 0; i < n_pixels * QNET_BLOCK; i++)
        values[i] = random_int(0, 99) ? (float)random_int(-9999, 9999) : oddities[random_int(0, 4)];
    fill_conv_block(&block);
    for (int c = 0; c < QNET_BLOCK; c++) {
        block.min[c] = (float)-block.zero[c];
        block.max[c] = (float)(UINT8_MAX - block.zero[c]);
    }
    qnet_kernels_c.quantise(expected, values, &block, n_pixels);
    simd->quantise(actual, values, &block, n_pixels);
    expect_same(expected, actual, size, "quantise, %d pixels", n_pixels);

    QnetLaneRanges ranges[2] = {0};
    qnet_kernels_c.extend_ranges(&ranges[0], values, n_pixels);
    simd->extend_ranges(&ranges[1], values, n_pixels);
    expect_same(&ranges[0], &ranges[1], sizeof ranges[0], "extend_ranges, %d pixels", n_pixels);

    const int count = random_int(1, n_pixels * QNET_BLOCK / 2);
    for (int i = 0; i < count; i++)
        values[i] /= 100;
    qnet_kernels_c.sigmoid((float *)expected, values, count);
    simd->sigmoid((float *)actual, values, count);
    expect_same(expected, actual, size, "sigmoid, %d values", count);
}

void check_elementwise(QnetCpuLevel level)
{
    const QnetKernels *const simd = qnet_kernels_get(level);
    const int n_pixels = random_int(1, 21);
    const size_t size = sizeof(int16_t) * (n_pixels + 1) * QNET_BLOCK;
    const uint8_t *const a = case_alloc(n_pixels * QNET_BLOCK + QNET_SLACK);
    const uint8_t *const b = case_alloc(n_pixels * QNET_BLOCK + QNET_SLACK);
    uint8_t *const expected = case_alloc(size), *const actual = case_copy(expected, size);

    const uint8_t *const table = case_alloc(256);
    qnet_kernels_c.lookup(expected, a, table, n_pixels);
    simd->lookup(actual, a, table, n_pixels);
    expect_same(expected, actual, size, "lookup, %d pixels", n_pixels);

    QnetFixedAdd add = {.a_zero = 128 * random_int(0, 1)};
    add.b_zero = 128 * random_int(0, 1);
    add.of_a = random_rescale();
    add.of_sum = random_rescale();
    qnet_kernels_c.fixed_add(expected, a, b, &add, n_pixels);
    simd->fixed_add(actual, a, b, &add, n_pixels);
    expect_same(expected, actual, size, "fixed_add, %d pixels", n_pixels);

    check_float_kernels(simd, n_pixels, expected, actual, size);

    int16_t zero[QNET_BLOCK];
    for (int c = 0; c < QNET_BLOCK; c++)
        zero[c] = random_extreme(0, UINT8_MAX);
    qnet_kernels_c.widen((int16_t *)expected, a, zero, n_pixels);
    simd->widen((int16_t *)actual, a, zero, n_pixels);
    expect_same(expected, actual, sizeof zero * n_pixels, "widen, %d pixels", n_pixels);
}

static void check_curve(const QnetKernels *simd, const int16_t *words, int n_pixels)
{
    const size_t size = sizeof *words * n_pixels * QNET_BLOCK;
    int16_t *const expected = case_copy(words, size + QNET_SLACK), *const actual = case_copy(
                                                                       words, size + QNET_SLACK);
    QnetCurve curve = {.ceiling = random_int(0, 1) * INT16_MAX};
    QnetCurveBlock block;

    for (int i = 0; i < QNET_CURVE_PIECES; i++) {
        curve.constant[i] = random_extreme(-10000, 10000);
        curve.linear[i] = random_extreme(-10000, 10000);
        curve.square[i] = random_extreme(-10000, 10000);
    }
    for (int c = 0; c < QNET_BLOCK; c++) {
        block.power[c] = 1 << random_int(0, 8);
        block.fraction[c] = random_extreme(16384, INT16_MAX);
        block.limit[c] = 16382 * 32768 / block.fraction[c] / block.power[c];
        block.gain[c] = random_extreme(0, INT16_MAX);
    }
    qnet_kernels_c.curve(expected, &curve, &block, n_pixels);
    simd->curve(actual, &curve, &block, n_pixels);
    expect_same(expected, actual, size, "curve, %d pixels", n_pixels);
}

void check_words(QnetCpuLevel level)
{
    const QnetKernels *const simd = qnet_kernels_get(level);
    const int n_pixels = random_int(1, 21);
    const size_t size = (size_t)(n_pixels + 4) * QNET_BLOCK;
    const int16_t *const words = case_alloc(size * sizeof *words + QNET_SLACK);
    const uint8_t *const residual = random_int(0, 1) ? case_alloc(size) : NULL;
    uint8_t *const expected = case_alloc(size), *const actual = case_copy(expected, size);
    QnetNarrowBlock block = {.activated = random_int(0, 1)};

    for (int c = 0; c < QNET_BLOCK; c++) {
        block.residual_zero[c] = random_extreme(0, UINT8_MAX);
        block.residual_gain[c] = random_extreme(0, INT16_MAX);
        block.multiplier[c] = random_extreme(0, INT16_MAX) >> random_int(0, 8);
        block.negative_multiplier[c] = random_extreme(-INT16_MAX, INT16_MAX) >> random_int(0, 8);
        block.min[c] = -random_extreme(0, 300);
        block.max[c] = random_extreme(0, INT16_MAX);
        block.zero[c] = random_extreme(0, UINT8_MAX);
    }
    qnet_kernels_c.narrow(expected, words, residual, &block, n_pixels);
    simd->narrow(actual, words, residual, &block, n_pixels);
    expect_same(expected, actual, size, "narrow, %d pixels, residual %d, activated %d", n_pixels,
                residual != NULL, block.activated);
    check_curve(simd, words, n_pixels);
}

static QnetMultiplyBlock random_multiply_block(void)
{
    QnetMultiplyBlock block;

    for (int c = 0; c < QNET_BLOCK; c++) {
        block.a_zero[c] = random_extreme(0, UINT8_MAX);
        block.b_zero[c] = random_extreme(0, UINT8_MAX);
        block.zero[c] = random_extreme(0, UINT8_MAX);
        /* A gate can make the scale anything. */
        block.scale[c] = random_int(0, 30) ? ldexpf(random_float(-1, 1), -random_int(0, 8)) : NAN;
        block.min[c] = random_float(-300, 0);
        block.max[c] = random_float(0, 300);
    }
    return block;
}

void check_channels(QnetCpuLevel level)
{
    const QnetKernels *const simd = qnet_kernels_get(level);
    const int n_pixels = random_int(1, 21), n_sources = random_int(1, 4);
    const size_t size = (size_t)(n_pixels + 4) * QNET_BLOCK;
    uint8_t *const expected = case_alloc(size), *const actual = case_copy(expected, size);
    const uint8_t *const a = case_alloc(size), *const b =
                                                   random_int(0, 1) ? case_alloc(size) : NULL;

    const QnetMultiplyBlock block = random_multiply_block();
    qnet_kernels_c.multiply(expected, a, b, &block, n_pixels);
    simd->multiply(actual, a, b, &block, n_pixels);
    expect_same(expected, actual, size, "multiply, %d pixels, gated %d", n_pixels, !b);

    QnetGatherSource sources[4];
    for (int i = 0; i < n_sources; i++) {
        sources[i].levels = case_alloc(size);
        for (int c = 0; c < QNET_BLOCK; c++)
            sources[i].lanes[c] = random_int(0, 1) ? random_int(0, QNET_BLOCK - 1) : QNET_NO_LANE;
    }
    qnet_kernels_c.gather(expected, sources, n_sources, n_pixels);
    simd->gather(actual, sources, n_sources, n_pixels);
    expect_same(expected, actual, size, "gather, %d pixels, %d sources", n_pixels, n_sources);

    int32_t sums[2][QNET_BLOCK];
    qnet_kernels_c.sum_pixels(sums[0], a, n_pixels);
    simd->sum_pixels(sums[1], a, n_pixels);
    expect_same(sums[0], sums[1], sizeof sums[0], "sum_pixels, %d pixels", n_pixels);
}
