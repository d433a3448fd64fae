/* Cases for picture.h. Inputs are no longer than the kernels may read. */
#include "checker.h"
#include "kernels/picture.h"

#define MAX_LENGTH 150
#define OUT_SIZE (4 * MAX_LENGTH * (QNET_STRIP_ROWS + 2))

static const QnetPictureKernels *const plain = &qnet_picture_kernels_c;

/* Shares QNET_TAP_TOTAL among `n` weights, often giving it all to one. */
static void fill_weights(uint8_t *weights, int n)
{
    const int first = random_int(0, n - 1);
    int left = QNET_TAP_TOTAL;

    for (int i = 0; i < n; i++) {
        weights[(first + i) % n] = i == n - 1 ? left : random_extreme(0, left);
        left -= weights[(first + i) % n];
    }
}

static void check_blends(const QnetPictureKernels *simd, uint8_t *expected, uint8_t *actual)
{
    const int n = random_int(1, MAX_LENGTH), shift = random_int(0, 6);
    const int n_rows = random_int(1, random_int(0, 7) ? 6 : QNET_TAP_TOTAL);
    const uint8_t *const source = case_alloc(2 * n * n_rows);
    const uint8_t *rows[QNET_TAP_TOTAL];
    uint8_t weights[QNET_TAP_TOTAL];

    fill_weights(weights, n_rows);
    for (int i = 0; i < n_rows; i++)
        rows[i] = source + 2 * n * i;
    plain->blend_deep(expected, rows, weights, n_rows, n, shift);
    simd->blend_deep(actual, rows, weights, n_rows, n, shift);
    expect_same(expected, actual, OUT_SIZE, "blend_deep, %d rows of %d, shift %d", n_rows, n,
                shift);

    for (int i = 0; i < n_rows; i++)
        rows[i] += n;
    plain->blend(expected, rows, weights, n_rows, n);
    simd->blend(actual, rows, weights, n_rows, n);
    expect_same(expected, actual, OUT_SIZE, "blend, %d rows of %d", n_rows, n);
}

static void check_pick(const QnetPictureKernels *simd, uint8_t *expected, uint8_t *actual)
{
    const int n_blocks = random_int(1, 4);
    const uint8_t *const row = case_alloc(MAX_LENGTH);
    QnetPickBlock blocks[4];

    for (QnetPickBlock *block = blocks; block < blocks + n_blocks; block++) {
        for (int i = 0; i < 2; i++)
            block->windows[i] = random_extreme(0, MAX_LENGTH - QNET_PICK_WINDOW);
        for (int i = 0; i < QNET_BLOCK_SIZE; i++)
            block->picks[i] =
                random_int(0, 3) ? random_int(0, QNET_PICK_WINDOW - 1) : QNET_PICK_NONE;
    }
    plain->pick(expected, row, blocks, n_blocks);
    simd->pick(actual, row, blocks, n_blocks);
    expect_same(expected, actual, OUT_SIZE, "pick, %d blocks", n_blocks);
}

static void fill_filter_block(QnetFilterStep *steps, int n_steps)
{
    for (int i = 0; i < QNET_BLOCK_SIZE; i++) {
        uint8_t weights[QNET_TAP_TOTAL];

        fill_weights(weights, 4 * n_steps);
        for (int tap = 0; tap < 4 * n_steps; tap++) {
            QnetFilterStep *const step = &steps[tap / 4];

            step->windows[i / 4] = random_extreme(0, MAX_LENGTH - QNET_FILTER_WINDOW);
            step->picks[i][tap % 4] = random_int(0, QNET_FILTER_WINDOW - 1);
            step->minus_weights[i][tap % 4] = -weights[tap];
        }
    }
}

static void check_filter(const QnetPictureKernels *simd, uint8_t *expected, uint8_t *actual)
{
    const int n_blocks = random_int(1, 3), n_steps = random_int(1, 4);
    const uint8_t *const row = case_alloc(MAX_LENGTH);
    QnetFilterStep steps[3 * 4];

    for (int block = 0; block < n_blocks; block++)
        fill_filter_block(&steps[block * n_steps], n_steps);
    plain->filter(expected, row, steps, n_steps, n_blocks);
    simd->filter(actual, row, steps, n_steps, n_blocks);
    expect_same(expected, actual, OUT_SIZE, "filter, %d blocks of %d steps", n_blocks, n_steps);
}

static void check_convert(const QnetPictureKernels *simd, uint8_t *expected, uint8_t *actual)
{
    const int n = random_int(1, MAX_LENGTH), most = 9 << 11;
    const uint8_t *const luma = case_alloc(n), *const first = case_alloc(n);
    const uint8_t *const last = case_alloc(n);
    QnetColourGains gains;

    gains.black = random_extreme(0, 16);
    gains.luma_gain = random_extreme(1 << 13, 10 << 10);
    gains.first_gain = random_extreme(0, most);
    gains.last_gain = random_extreme(0, most);
    for (int i = 0; i < 2; i++)
        gains.green_gains[i] = -random_extreme(0, most);
    plain->convert(expected, luma, first, last, &gains, n);
    simd->convert(actual, luma, first, last, &gains, n);
    expect_same(expected, actual, OUT_SIZE, "convert, %d pixels", n);
}

static void check_transpose(const QnetPictureKernels *simd, uint8_t *expected, uint8_t *actual)
{
    const int n = random_int(1, 40), n_rows = random_int(1, QNET_STRIP_ROWS);
    const int in_stride = 4 * n + random_int(0, 8), out_stride = 4 * n_rows + random_int(0, 8);
    const uint8_t *const in = case_alloc((n_rows - 1) * in_stride + 4 * n);

    plain->transpose(expected, out_stride, in, in_stride, n_rows, n);
    simd->transpose(actual, out_stride, in, in_stride, n_rows, n);
    expect_same(expected, actual, OUT_SIZE, "transpose, %d rows of %d", n_rows, n);
}

static void check_interpolate(const QnetPictureKernels *simd, uint8_t *expected, uint8_t *actual)
{
    const int n = random_int(1, MAX_LENGTH), side = random_int(2, 40);
    const int stride = 4 * side + random_int(0, 8), last = ((side - 1) << QNET_WALK_BITS) - 1;
    const uint8_t *const in = case_alloc((side - 1) * stride + 4 * side);
    QnetWalk walk;

    walk.x = random_extreme(0, last);
    walk.y = random_extreme(0, last);
    walk.x_step = (random_extreme(0, last) - walk.x) / n;
    walk.y_step = (random_extreme(0, last) - walk.y) / n;
    plain->interpolate(expected, in, stride, walk, n);
    simd->interpolate(actual, in, stride, walk, n);
    expect_same(expected, actual, OUT_SIZE, "interpolate, %d pixels of %dx%d", n, side, side);
}

void check_picture(QnetCpuLevel level)
{
    uint8_t *const expected = case_alloc(OUT_SIZE);
    uint8_t *const actual = case_copy(expected, OUT_SIZE);
    QnetPictureKernels simd;

    qnet_picture_kernels_init(&simd, level);
    check_blends(&simd, expected, actual);
    check_pick(&simd, expected, actual);
    check_filter(&simd, expected, actual);
    check_convert(&simd, expected, actual);
    check_transpose(&simd, expected, actual);
    check_interpolate(&simd, expected, actual);
}
