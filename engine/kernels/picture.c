#include "kernels/picture.h"

#include <string.h>

static uint8_t saturate(int value)
{
    return value < 0 ? 0 : value > 255 ? 255 : value;
}

static uint8_t round_sum(int sum)
{
    return saturate((sum + QNET_TAP_TOTAL / 2) / QNET_TAP_TOTAL);
}

static void blend(uint8_t *out, const uint8_t *const *rows, const uint8_t *weights, int n_rows,
                  int n)
{
    /* Row by row over a short stretch is a form that compilers vectorise. */
    enum {
        STRETCH = 256
    };

    for (int start = 0; start < n; start += STRETCH) {
        const int length = n - start < STRETCH ? n - start : STRETCH;
        uint16_t sums[STRETCH] = {0};

        for (int row = 0; row < n_rows; row++)
            for (int i = 0; i < length; i++)
                sums[i] += rows[row][start + i] * weights[row];
        for (int i = 0; i < length; i++)
            out[start + i] = round_sum(sums[i]);
    }
}

static void blend_deep(uint8_t *out, const uint8_t *const *rows, const uint8_t *weights, int n_rows,
                       int n, int shift)
{
    for (int i = 0; i < n; i++) {
        int sum = 0;

        for (int row = 0; row < n_rows; row++) {
            const uint16_t sample = (rows[row][2 * i] | rows[row][2 * i + 1] << 8) << shift;

            sum += sample * weights[row] >> 8;
        }
        out[i] = round_sum(sum);
    }
}

static void pick(uint8_t *out, const uint8_t *row, const QnetPickBlock *blocks, int n_blocks)
{
    for (const QnetPickBlock *block = blocks; block < blocks + n_blocks; block++) {
        for (int i = 0; i < QNET_BLOCK_SIZE; i++) {
            const int at = block->picks[i];

            *out++ = at == QNET_PICK_NONE ? 0 : row[block->windows[i / 16] + at];
        }
    }
}

static void filter(uint8_t *out, const uint8_t *row, const QnetFilterStep *steps, int n_steps,
                   int n_blocks)
{
    for (int block = 0; block < n_blocks; block++, steps += n_steps) {
        for (int i = 0; i < QNET_BLOCK_SIZE; i++) {
            int sum = 0;

            for (const QnetFilterStep *step = steps; step < steps + n_steps; step++) {
                const uint8_t *const window = row + step->windows[i / 4];

                for (int tap = 0; tap < 4; tap++)
                    sum -= window[step->picks[i][tap]] * step->minus_weights[i][tap];
            }
            *out++ = round_sum(sum);
        }
    }
}

/* The product, with 5 fractional bits. */
static int amplify(int value, int gain)
{
    return (value * gain + 128) >> 8;
}

static void convert(uint8_t *restrict out, const uint8_t *luma, const uint8_t *first,
                    const uint8_t *last, const QnetColourGains *gains, int n)
{
    for (int i = 0; i < n; i++) {
        const int base = amplify(luma[i] - gains->black, gains->luma_gain) + 16;
        const int a = first[i] - 128, b = last[i] - 128;
        const int green = amplify(a, gains->green_gains[0]) + amplify(b, gains->green_gains[1]);

        out[4 * i] = saturate((base + amplify(a, gains->first_gain)) >> 5);
        out[4 * i + 1] = saturate((base + green) >> 5);
        out[4 * i + 2] = saturate((base + amplify(b, gains->last_gain)) >> 5);
        out[4 * i + 3] = 0;
    }
}

static void transpose(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                      int n_rows, int n)
{
    for (int i = 0; i < n; i++)
        for (int row = 0; row < n_rows; row++)
            memcpy(out + i * out_stride + 4 * row, in + row * in_stride + 4 * i, 4);
}

/* Blends four bytes at once, each in the low half of 16 bits. `share` is b's, out of 256. */
static uint64_t mix(uint64_t a, uint64_t b, uint64_t share)
{
    return ((a << 8) + (b - a) * share + 0x0080008000800080) >> 8 & 0x00FF00FF00FF00FF;
}

static void interpolate(uint8_t *restrict out, const uint8_t *in, ptrdiff_t stride, QnetWalk walk,
                        int n)
{
    const uint64_t low_bytes = 0x00FF00FF00FF00FF;

    for (int i = 0; i < n; i++, walk = qnet_walk_on(walk, 1)) {
        const uint8_t *const corner = qnet_walk_corner(walk, in, stride);
        const uint64_t right = walk.x >> (QNET_WALK_BITS - 8) & 255;
        const uint64_t down = walk.y >> (QNET_WALK_BITS - 8) & 255;
        uint32_t above[2], below[2];
        uint64_t columns[2];

        memcpy(above, corner, sizeof above);
        memcpy(below, corner + stride, sizeof below);
        for (int j = 0; j < 2; j++)
            columns[j] = mix((above[j] | (uint64_t)above[j] >> 8 << 32) & low_bytes,
                             (below[j] | (uint64_t)below[j] >> 8 << 32) & low_bytes, down);

        const uint64_t spread = mix(columns[0], columns[1], right);
        const uint32_t pixel = (uint32_t)(spread | spread >> 24);
        memcpy(out + 4 * i, &pixel, sizeof pixel);
    }
}

const QnetPictureKernels qnet_picture_kernels_c = {
    blend, blend_deep, pick, filter, convert, transpose, interpolate,
};

void qnet_picture_kernels_init(QnetPictureKernels *kernels, QnetCpuLevel level)
{
    *kernels = qnet_picture_kernels_c;
#if QNET_SIMD && defined(__x86_64__)
    if (level >= QNET_CPU_AVX2)
        qnet_picture_kernels_init_avx2(kernels);
#elif QNET_SIMD && defined(__aarch64__)
    if (level >= QNET_CPU_NEON)
        qnet_picture_kernels_init_neon(kernels);
#endif
}
