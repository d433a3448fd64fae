/* The picture kernels in NEON. A row's last vector overlaps the one before it. */
#include "kernels/picture.h"

#include <arm_neon.h>

static inline uint8x16_t round_sums(uint16x8_t low, uint16x8_t high)
{
    return vqrshrn_high_n_u16(vqrshrn_n_u16(low, 7), high, 7);
}

static void blend(uint8_t *restrict out, const uint8_t *const *rows, const uint8_t *weights,
                  int n_rows, int n)
{
    if (n < 32) {
        qnet_picture_kernels_c.blend(out, rows, weights, n_rows, n);
        return;
    }
    for (int x = 0; x < n; x = qnet_next_vector(x, 32, n)) {
        uint16x8_t sums[4] = {0};

        for (int row = 0; row < n_rows; row++) {
            const uint8x16_t weight = vld1q_dup_u8(weights + row);

            for (int i = 0; i < 2; i++) {
                const uint8x16_t bytes = vld1q_u8(rows[row] + x + 16 * i);

                sums[2 * i] = vmlal_u8(sums[2 * i], vget_low_u8(bytes), vget_low_u8(weight));
                sums[2 * i + 1] = vmlal_high_u8(sums[2 * i + 1], bytes, weight);
            }
        }
        vst1q_u8(out + x, round_sums(sums[0], sums[1]));
        vst1q_u8(out + x + 16, round_sums(sums[2], sums[3]));
    }
}

static void blend_deep(uint8_t *restrict out, const uint8_t *const *rows, const uint8_t *weights,
                       int n_rows, int n, int shift)
{
    const int16x8_t count = vdupq_n_s16(shift);

    if (n < 16) {
        qnet_picture_kernels_c.blend_deep(out, rows, weights, n_rows, n, shift);
        return;
    }
    for (int x = 0; x < n; x = qnet_next_vector(x, 16, n)) {
        uint16x8_t sums[2] = {0};

        for (int row = 0; row < n_rows; row++) {
            for (int i = 0; i < 2; i++) {
                const uint8x16_t bytes = vld1q_u8(rows[row] + 2 * x + 16 * i);
                const uint16x8_t samples = vshlq_u16(vreinterpretq_u16_u8(bytes), count);
                const uint32x4_t low = vmull_n_u16(vget_low_u16(samples), weights[row]);
                const uint32x4_t high = vmull_high_n_u16(samples, weights[row]);

                sums[i] = vaddq_u16(sums[i], vshrn_high_n_u32(vshrn_n_u32(low, 8), high, 8));
            }
        }
        vst1q_u8(out + x, round_sums(sums[0], sums[1]));
    }
}

static void pick(uint8_t *out, const uint8_t *row, const QnetPickBlock *blocks, int n_blocks)
{
    for (const QnetPickBlock *block = blocks; block < blocks + n_blocks; block++)
        for (int i = 0; i < 2; i++, out += 16)
            vst1q_u8(out, vqtbl2q_u8(vld1q_u8_x2(row + block->windows[i]),
                                     vld1q_u8(block->picks + 16 * i)));
}

/* One step's share of a group's four outputs, as two halves of each. */
static inline uint16x8_t weigh_group(const uint8_t *row, const QnetFilterStep *step, int group)
{
    const uint8x16_t taps =
        vqtbl1q_u8(vld1q_u8(row + step->windows[group]), vld1q_u8(step->picks[4 * group]));
    const uint8x16_t weights =
        vsubq_u8(vdupq_n_u8(0), vreinterpretq_u8_s8(vld1q_s8(step->minus_weights[4 * group])));

    return vpaddq_u16(vmull_u8(vget_low_u8(taps), vget_low_u8(weights)),
                      vmull_high_u8(taps, weights));
}

static void filter(uint8_t *restrict out, const uint8_t *row, const QnetFilterStep *steps,
                   int n_steps, int n_blocks)
{
    for (int block = 0; block < n_blocks; block++, steps += n_steps, out += QNET_BLOCK_SIZE) {
        uint16x8_t sums[4] = {0};

        for (const QnetFilterStep *step = steps; step < steps + n_steps; step++)
            for (int i = 0; i < 4; i++)
                sums[i] = vaddq_u16(sums[i], vpaddq_u16(weigh_group(row, step, 2 * i),
                                                        weigh_group(row, step, 2 * i + 1)));
        vst1q_u8(out, round_sums(sums[0], sums[1]));
        vst1q_u8(out + 16, round_sums(sums[2], sums[3]));
    }
}

/* Eight bytes, as (byte - zero) * 128. */
static inline int16x8_t centre(const uint8_t *bytes, int zero)
{
    return vsubq_s16(vreinterpretq_s16_u16(vshll_n_u8(vld1_u8(bytes), 7)), vdupq_n_s16(zero * 128));
}

static void convert(uint8_t *restrict out, const uint8_t *luma, const uint8_t *first,
                    const uint8_t *last, const QnetColourGains *gains, int n)
{
    const QnetColourGains g = *gains;

    if (n < 8) {
        qnet_picture_kernels_c.convert(out, luma, first, last, gains, n);
        return;
    }
    for (int x = 0; x < n; x = qnet_next_vector(x, 8, n)) {
        const int16x8_t base = vqrdmulhq_n_s16(centre(luma + x, g.black), g.luma_gain);
        const int16x8_t a = centre(first + x, 128), b = centre(last + x, 128);
        const int16x8_t green =
            vaddq_s16(vqrdmulhq_n_s16(a, g.green_gains[0]), vqrdmulhq_n_s16(b, g.green_gains[1]));
        const uint8x8x4_t pixels = {{
            vqrshrun_n_s16(vaddq_s16(base, vqrdmulhq_n_s16(a, g.first_gain)), 5),
            vqrshrun_n_s16(vaddq_s16(base, green), 5),
            vqrshrun_n_s16(vaddq_s16(base, vqrdmulhq_n_s16(b, g.last_gain)), 5),
            vdup_n_u8(0),
        }};

        vst4_u8(out + 4 * x, pixels);
    }
}

/* Four rows of four pixels. Two perfect shuffles make the transposition. */
static inline void transpose_tile(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in,
                                  ptrdiff_t in_stride)
{
    uint32x4_t rows[4];

    for (int i = 0; i < 4; i++)
        rows[i] = vreinterpretq_u32_u8(vld1q_u8(in + i * in_stride));

    const uint32x4x2_t even = vzipq_u32(rows[0], rows[2]), odd = vzipq_u32(rows[1], rows[3]);
    for (int i = 0; i < 2; i++) {
        const uint32x4x2_t columns = vzipq_u32(even.val[i], odd.val[i]);

        vst1q_u8(out + 2 * i * out_stride, vreinterpretq_u8_u32(columns.val[0]));
        vst1q_u8(out + (2 * i + 1) * out_stride, vreinterpretq_u8_u32(columns.val[1]));
    }
}

static void transpose(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                      int n_rows, int n)
{
    if (n_rows < 4 || n < 4) {
        qnet_picture_kernels_c.transpose(out, out_stride, in, in_stride, n_rows, n);
        return;
    }
    for (int x = 0; x < n; x = qnet_next_vector(x, 4, n))
        for (int y = 0; y < n_rows; y = qnet_next_vector(y, 4, n_rows))
            transpose_tile(out + x * out_stride + 4 * y, out_stride, in + y * in_stride + 4 * x,
                           in_stride);
}

void qnet_picture_kernels_init_neon(QnetPictureKernels *kernels)
{
    *kernels = (QnetPictureKernels){
        blend, blend_deep, pick, filter, convert, transpose, qnet_picture_kernels_c.interpolate};
}
