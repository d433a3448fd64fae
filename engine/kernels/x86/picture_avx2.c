/* The picture kernels in AVX2. A row's last vector overlaps the one before it. */
#include "kernels/picture.h"

#include <immintrin.h>

static inline __m256i load(const void *from)
{
    return _mm256_loadu_si256(from);
}

static inline __m256i load_halves(const void *low, const void *high)
{
    return _mm256_loadu2_m128i(high, low);
}

static inline void store(void *to, __m256i value)
{
    _mm256_storeu_si256(to, value);
}

/* Sums made with negated weights, to bytes. */
static inline __m256i round_sums(__m256i low, __m256i high)
{
    const __m256i scale = _mm256_set1_epi16(-32768 / QNET_TAP_TOTAL);

    return _mm256_packus_epi16(_mm256_mulhrs_epi16(low, scale), _mm256_mulhrs_epi16(high, scale));
}

typedef struct {
    __m256i minus_weights;
    const uint8_t *a, *b;
} RowPair;

static inline void blend_pairs(uint8_t *restrict out, const RowPair *pairs, int n_pairs, int n)
{
    for (int x = 0; x < n; x = qnet_next_vector(x, 32, n)) {
        __m256i low = _mm256_setzero_si256(), high = low;

        for (const RowPair *pair = pairs; pair < pairs + n_pairs; pair++) {
            const __m256i a = load(pair->a + x), b = load(pair->b + x);

            low = _mm256_add_epi16(
                low, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), pair->minus_weights));
            high = _mm256_add_epi16(
                high, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), pair->minus_weights));
        }
        store(out + x, round_sums(low, high));
    }
}

static void blend(uint8_t *out, const uint8_t *const *rows, const uint8_t *weights, int n_rows,
                  int n)
{
    RowPair pairs[QNET_TAP_TOTAL / 2];
    int n_pairs = 0;

    if (n < 32) {
        qnet_picture_kernels_c.blend(out, rows, weights, n_rows, n);
        return;
    }
    for (int row = 0; row < n_rows; row += 2) {
        const int paired = row + 1 < n_rows;
        const __m256i first = _mm256_set1_epi8(-weights[row]);
        const __m256i second = _mm256_set1_epi8(paired ? -weights[row + 1] : 0);

        pairs[n_pairs++] =
            (RowPair){_mm256_unpacklo_epi8(first, second), rows[row], rows[row + paired]};
    }

    /* Constant counts let the compiler keep the usual cases in registers. */
    if (n_pairs == 1)
        blend_pairs(out, pairs, 1, n);
    else if (n_pairs == 2)
        blend_pairs(out, pairs, 2, n);
    else
        blend_pairs(out, pairs, n_pairs, n);
}

static void blend_deep(uint8_t *out, const uint8_t *const *rows, const uint8_t *weights, int n_rows,
                       int n, int shift)
{
    const __m128i count = _mm_cvtsi32_si128(shift);
    __m256i scales[QNET_TAP_TOTAL];

    if (n < 32) {
        qnet_picture_kernels_c.blend_deep(out, rows, weights, n_rows, n, shift);
        return;
    }
    for (int row = 0; row < n_rows; row++)
        scales[row] = _mm256_set1_epi16(weights[row] << 8);
    for (int x = 0; x < n; x = qnet_next_vector(x, 32, n)) {
        __m256i low = _mm256_setzero_si256(), high = low;

        for (int row = 0; row < n_rows; row++) {
            const __m256i a = _mm256_sll_epi16(load(rows[row] + 2 * x), count);
            const __m256i b = _mm256_sll_epi16(load(rows[row] + 2 * x + 32), count);

            low = _mm256_sub_epi16(low, _mm256_mulhi_epu16(a, scales[row]));
            high = _mm256_sub_epi16(high, _mm256_mulhi_epu16(b, scales[row]));
        }
        store(out + x, _mm256_permute4x64_epi64(round_sums(low, high), _MM_SHUFFLE(3, 1, 2, 0)));
    }
}

static void pick(uint8_t *out, const uint8_t *row, const QnetPickBlock *blocks, int n_blocks)
{
    for (int i = 0; i < n_blocks; i++) {
        const uint8_t *const a = row + blocks[i].windows[0], *const b = row + blocks[i].windows[1];
        const __m256i picks = load(blocks[i].picks);
        /* A pick from the window's other half gets its top bit set, which yields zero. */
        const __m256i near = _mm256_adds_epu8(picks, _mm256_set1_epi8(128 - 16));
        const __m256i far = _mm256_sub_epi8(picks, _mm256_set1_epi8(16));

        store(out + i * QNET_BLOCK_SIZE,
              _mm256_or_si256(_mm256_shuffle_epi8(load_halves(a, b), near),
                              _mm256_shuffle_epi8(load_halves(a + 16, b + 16), far)));
    }
}

static inline void filter_blocks(uint8_t *restrict out, const uint8_t *row,
                                 const QnetFilterStep *step, int n_steps, int n_blocks)
{
    const __m256i ones = _mm256_set1_epi16(1);
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);

    for (int block = 0; block < n_blocks; block++) {
        __m256i sums[4] = {0};

        for (const QnetFilterStep *const end = step + n_steps; step < end; step++) {
            for (int i = 0; i < 4; i++) {
                const __m256i windows =
                    load_halves(row + step->windows[2 * i], row + step->windows[2 * i + 1]);
                const __m256i taps = _mm256_shuffle_epi8(windows, load(step->picks[8 * i]));

                sums[i] = _mm256_add_epi16(
                    sums[i], _mm256_maddubs_epi16(taps, load(step->minus_weights[8 * i])));
            }
        }
        for (int i = 0; i < 4; i++)
            sums[i] = _mm256_madd_epi16(sums[i], ones);

        const __m256i bytes =
            round_sums(_mm256_packs_epi32(sums[0], sums[1]), _mm256_packs_epi32(sums[2], sums[3]));
        store(out + block * QNET_BLOCK_SIZE, _mm256_permutevar8x32_epi32(bytes, order));
    }
}

static void filter(uint8_t *out, const uint8_t *row, const QnetFilterStep *steps, int n_steps,
                   int n_blocks)
{
    if (n_steps == 1)
        filter_blocks(out, row, steps, 1, n_blocks);
    else
        filter_blocks(out, row, steps, n_steps, n_blocks);
}

static inline __m256i amplify(__m256i value, int gain)
{
    return _mm256_mulhrs_epi16(value, _mm256_set1_epi16(gain));
}

/* Widens half of each lane's bytes to (byte - zero) * 128. */
static inline __m256i centre(__m256i bytes, int half, int zero)
{
    const __m256i zeros = _mm256_set1_epi8(zero);
    const __m256i pairs =
        half ? _mm256_unpackhi_epi8(zeros, bytes) : _mm256_unpacklo_epi8(zeros, bytes);

    return _mm256_slli_epi16(_mm256_maddubs_epi16(pairs, _mm256_set1_epi16(0x01FF)), 7);
}

static void convert(uint8_t *restrict out, const uint8_t *luma, const uint8_t *first,
                    const uint8_t *last, const QnetColourGains *gains, int n)
{
    /* This order cancels the one that unpacking within lanes makes. */
    const __m256i order = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    const __m256i zero = _mm256_setzero_si256();
    const QnetColourGains g = *gains;

    if (n < 32) {
        qnet_picture_kernels_c.convert(out, luma, first, last, gains, n);
        return;
    }
    for (int x = 0; x < n; x = qnet_next_vector(x, 32, n)) {
        const __m256i ys = _mm256_permutevar8x32_epi32(load(luma + x), order);
        const __m256i as = _mm256_permutevar8x32_epi32(load(first + x), order);
        const __m256i bs = _mm256_permutevar8x32_epi32(load(last + x), order);
        __m256i sums[3][2], channels[3];

        for (int half = 0; half < 2; half++) {
            const __m256i a = centre(as, half, 128), b = centre(bs, half, 128);
            const __m256i base = _mm256_add_epi16(amplify(centre(ys, half, g.black), g.luma_gain),
                                                  _mm256_set1_epi16(16));

            sums[0][half] = _mm256_add_epi16(base, amplify(a, g.first_gain));
            sums[1][half] = _mm256_add_epi16(
                base, _mm256_add_epi16(amplify(a, g.green_gains[0]), amplify(b, g.green_gains[1])));
            sums[2][half] = _mm256_add_epi16(base, amplify(b, g.last_gain));
        }
        for (int c = 0; c < 3; c++)
            channels[c] = _mm256_packus_epi16(_mm256_srai_epi16(sums[c][0], 5),
                                              _mm256_srai_epi16(sums[c][1], 5));

        const __m256i front_low = _mm256_unpacklo_epi8(channels[0], channels[1]);
        const __m256i front_high = _mm256_unpackhi_epi8(channels[0], channels[1]);
        const __m256i back_low = _mm256_unpacklo_epi8(channels[2], zero);
        const __m256i back_high = _mm256_unpackhi_epi8(channels[2], zero);
        store(out + 4 * x, _mm256_unpacklo_epi16(front_low, back_low));
        store(out + 4 * x + 32, _mm256_unpackhi_epi16(front_low, back_low));
        store(out + 4 * x + 64, _mm256_unpacklo_epi16(front_high, back_high));
        store(out + 4 * x + 96, _mm256_unpackhi_epi16(front_high, back_high));
    }
}

/* Eight rows of four pixels. */
static inline void transpose_tile(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in,
                                  ptrdiff_t in_stride)
{
    __m256i rows[4];

    for (int i = 0; i < 4; i++)
        rows[i] = load_halves(in + i * in_stride, in + (i + 4) * in_stride);

    const __m256i top_left = _mm256_unpacklo_epi32(rows[0], rows[1]);
    const __m256i top_right = _mm256_unpackhi_epi32(rows[0], rows[1]);
    const __m256i bottom_left = _mm256_unpacklo_epi32(rows[2], rows[3]);
    const __m256i bottom_right = _mm256_unpackhi_epi32(rows[2], rows[3]);
    store(out, _mm256_unpacklo_epi64(top_left, bottom_left));
    store(out + out_stride, _mm256_unpackhi_epi64(top_left, bottom_left));
    store(out + 2 * out_stride, _mm256_unpacklo_epi64(top_right, bottom_right));
    store(out + 3 * out_stride, _mm256_unpackhi_epi64(top_right, bottom_right));
}

static void transpose(uint8_t *out, ptrdiff_t out_stride, const uint8_t *in, ptrdiff_t in_stride,
                      int n_rows, int n)
{
    if (n_rows < 8 || n < 4) {
        qnet_picture_kernels_c.transpose(out, out_stride, in, in_stride, n_rows, n);
        return;
    }
    for (int x = 0; x < n; x = qnet_next_vector(x, 4, n))
        for (int y = 0; y < n_rows; y = qnet_next_vector(y, 8, n_rows))
            transpose_tile(out + x * out_stride + 4 * y, out_stride, in + y * in_stride + 4 * x,
                           in_stride);
}

/* 16-bit lanes of bytes. `shares` are b's, out of 256. */
static inline __m256i mix(__m256i a, __m256i b, __m256i shares)
{
    const __m256i base = _mm256_or_si256(_mm256_slli_epi16(a, 8), _mm256_set1_epi16(128));

    return _mm256_srli_epi16(
        _mm256_add_epi16(base, _mm256_mullo_epi16(_mm256_sub_epi16(b, a), shares)), 8);
}

/* Two pixels from each of four places, as 16-bit lanes: the left ones, and the right ones. */
static inline void load_pairs(const uint8_t *const places[4], ptrdiff_t offset, __m256i *left,
                              __m256i *right)
{
    __m128i halves[2];

    for (int i = 0; i < 2; i++)
        halves[i] = _mm_unpacklo_epi32(_mm_loadl_epi64((const void *)(places[2 * i] + offset)),
                                       _mm_loadl_epi64((const void *)(places[2 * i + 1] + offset)));

    const __m256i both = _mm256_setr_m128i(halves[0], halves[1]);
    *left = _mm256_unpacklo_epi8(both, _mm256_setzero_si256());
    *right = _mm256_unpackhi_epi8(both, _mm256_setzero_si256());
}

/* The fractions of four positions, each in four 16-bit lanes. They wrap as positions advance. */
static inline __m256i spread_fractions(int64_t first, int64_t step)
{
    const __m256i counts = _mm256_setr_epi16(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);

    return _mm256_add_epi16(_mm256_set1_epi16((int16_t)first),
                            _mm256_mullo_epi16(counts, _mm256_set1_epi16((int16_t)step)));
}

static void interpolate(uint8_t *out, const uint8_t *in, ptrdiff_t stride, QnetWalk walk, int n)
{
    const __m256i x_step = spread_fractions(4 * walk.x_step, 0),
                  y_step = spread_fractions(4 * walk.y_step, 0);
    __m256i x = spread_fractions(walk.x, walk.x_step), y = spread_fractions(walk.y, walk.y_step);

    for (; n >= 4; n -= 4, out += 16) {
        const __m256i down = _mm256_srli_epi16(y, 8);
        const uint8_t *corners[4];
        __m256i above[2], below[2];

        for (int i = 0; i < 4; i++, walk = qnet_walk_on(walk, 1))
            corners[i] = qnet_walk_corner(walk, in, stride);
        load_pairs(corners, 0, &above[0], &above[1]);
        load_pairs(corners, stride, &below[0], &below[1]);

        const __m256i pixels = mix(mix(above[0], below[0], down), mix(above[1], below[1], down),
                                   _mm256_srli_epi16(x, 8));
        _mm_storeu_si128((void *)out, _mm_packus_epi16(_mm256_castsi256_si128(pixels),
                                                       _mm256_extracti128_si256(pixels, 1)));
        x = _mm256_add_epi16(x, x_step);
        y = _mm256_add_epi16(y, y_step);
    }
    qnet_picture_kernels_c.interpolate(out, in, stride, walk, n);
}

void qnet_picture_kernels_init_avx2(QnetPictureKernels *kernels)
{
    *kernels =
        (QnetPictureKernels){blend, blend_deep, pick, filter, convert, transpose, interpolate};
}
