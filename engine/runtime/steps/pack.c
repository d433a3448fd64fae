#include "runtime/steps/pack.h"

#include "kernels/winograd.h"

/* A block's taps stay together, so that a window's cache lines are used up before the next. */
static GArray *list_taps(const QnetPackRequest *request)
{
    const gboolean depthwise = request->product == QNET_PRODUCT_DEPTHWISE;
    const int padded = qnet_divide_up(request->n_channels, 2 * QNET_DOT) * 2 * QNET_DOT;
    const int n_channels = depthwise ? 1 : request->even_steps ? padded : request->n_channels;
    GArray *const taps = g_array_new(FALSE, FALSE, sizeof(QnetTap));

    for (int first = 0; first < n_channels; first += QNET_BLOCK)
        for (int y = 0; y < request->window_height; y++)
            for (int x = 0; x < request->window_width; x++)
                for (int c = first; c < MIN(first + QNET_BLOCK, n_channels); c += QNET_DOT)
                    g_array_append_val(taps, ((QnetTap){y, x, c}));
    return taps;
}

static QnetTerm term_at(const QnetPackRequest *request, const QnetFilter *filter, QnetTap tap,
                        int channel)
{
    const int input = channel - filter->first_input;

    if (input < 0 || input >= filter->n_inputs)
        return (QnetTerm){0, request->codes};

    const double weight =
        filter->weights[(input * request->window_height + tap.y) * request->window_width + tap.x];
    return (QnetTerm){weight * filter->weight_scale, &request->codes[channel]};
}

/* Returns [filter][term]. */
static gint16 *round_filters(const QnetPackRequest *request, const GArray *taps, int terms_per_tap,
                             QnetSum *sums)
{
    const int n_terms = (int)taps->len * terms_per_tap;
    gint16 *const weights = g_new0(gint16, (gsize)request->n_filters * n_terms);
    g_autofree QnetTerm *terms = g_new(QnetTerm, n_terms);

    for (int o = 0; o < request->n_filters; o++) {
        const QnetFilter *const filter = &request->filters[o];
        gint16 *const row = weights + (gsize)o * n_terms;

        for (guint step = 0; step < taps->len; step++) {
            const QnetTap tap = g_array_index(taps, QnetTap, step);
            const int first = request->product == QNET_PRODUCT_DEPTHWISE ? o : tap.channel;

            for (int i = 0; i < terms_per_tap; i++)
                terms[step * terms_per_tap + i] = term_at(request, filter, tap, first + i);
        }
        if (!request->keep_integers ||
            !qnet_sum_keep(terms, n_terms, filter->bias, filter->weight_scale, row, &sums[o]))
            sums[o] = qnet_sum_round(terms, n_terms, filter->bias, request->product, row);
    }
    return weights;
}

static gsize packed_index(int filter, int step, int n_steps)
{
    return ((gsize)(filter / QNET_BLOCK) * n_steps + step) * QNET_BLOCK + filter % QNET_BLOCK;
}

static void pack_depthwise(QnetStep *step, QnetPacked *packed, const gint16 *weights, int n_filters)
{
    const int n_steps = packed->n_steps;
    gint32 *const ints = qnet_step_alloc(
        step, (gsize)qnet_divide_up(n_filters, QNET_BLOCK) * n_steps, QNET_STEP_SIZE);

    for (int o = 0; o < n_filters; o++)
        for (int i = 0; i < n_steps; i++)
            ints[packed_index(o, i, n_steps)] = weights[(gsize)o * n_steps + i];
    packed->weights = ints;
}

/* Unsigned weights less their zero point can need nine bits. The window is then read again, with
 * what did not fit the time before. */
static int count_passes(const gint16 *weights, gsize count)
{
    int least = 0, most = 1;

    for (gsize i = 0; i < count; i++) {
        least = MIN(least, weights[i]);
        most = MAX(most, weights[i]);
    }
    return MAX(qnet_divide_up(most, INT8_MAX), qnet_divide_up(-least, -INT8_MIN));
}

static void pack_dense(QnetStep *step, QnetPacked *packed, gint16 *weights, int n_filters,
                       int n_passes)
{
    const int n_terms = packed->n_steps * QNET_DOT, n_steps = packed->n_steps * n_passes;
    gint8 *const bytes = qnet_step_alloc(
        step, (gsize)qnet_divide_up(n_filters, QNET_BLOCK) * n_steps, QNET_STEP_SIZE);

    for (int o = 0; o < n_filters; o++) {
        for (int pass = 0; pass < n_passes; pass++) {
            for (int i = 0; i < n_terms; i++) {
                gint16 *const rest = &weights[(gsize)o * n_terms + i];
                const int taken = CLAMP(*rest, INT8_MIN, INT8_MAX);
                const gsize at = packed_index(o, pass * packed->n_steps + i / QNET_DOT, n_steps);

                bytes[at * QNET_DOT + i % QNET_DOT] = (gint8)taken;
                *rest -= taken;
            }
        }
    }
    packed->weights = bytes;
    packed->n_steps = n_steps;
}

static gboolean fits_winograd(int side, const gint16 *weights, int n_filters, int n_terms)
{
    for (int o = 0; o < n_filters; o++, weights += n_terms) {
        gint64 positive = 0, negative = 0;

        for (int i = 0; i < n_terms; i++) {
            if (side == 4 && ABS(weights[i]) > QNET_WINOGRAD_MAX_WEIGHT)
                return FALSE;
            positive += MAX(weights[i], 0);
            negative += MAX(-weights[i], 0);
        }
        if (MAX(positive, negative) > qnet_winograd_max_total(side))
            return FALSE;
    }
    return TRUE;
}

static void pack_winograd(QnetStep *step, QnetPacked *packed, const gint16 *weights,
                          const GArray *taps, const QnetPackRequest *request)
{
    const int side = packed->winograd_side;
    const int n_input_blocks = qnet_divide_up(request->n_channels, QNET_BLOCK);
    g_autofree gint16 *windows = g_new0(gint16, (gsize)n_input_blocks * QNET_BLOCK * 9);

    packed->block_size = qnet_winograd_block_size(side, n_input_blocks);

    gint16 *const points =
        qnet_step_alloc(step, qnet_divide_up(request->n_filters, QNET_BLOCK), packed->block_size);
    for (int o = 0; o < request->n_filters; o++) {
        for (guint i = 0; i < taps->len * QNET_DOT; i++) {
            const QnetTap tap = g_array_index(taps, QnetTap, i / QNET_DOT);

            windows[(tap.channel + i % QNET_DOT) * 9 + tap.y * 3 + tap.x] = *weights++;
        }
        for (int input = 0; input < request->n_channels; input++)
            qnet_winograd_pack(points, side, n_input_blocks, o, input, windows + input * 9);
    }
    packed->weights = points;
    packed->n_steps = 0;
}

QnetPacked qnet_pack(QnetStep *step, const QnetPackRequest *request)
{
    const gboolean depthwise = request->product == QNET_PRODUCT_DEPTHWISE;
    const int n_filters = request->n_filters, terms_per_tap = depthwise ? 1 : QNET_DOT;
    g_autoptr(GArray) taps = list_taps(request);
    const int n_terms = (int)taps->len * terms_per_tap;
    QnetSum *const sums = qnet_step_alloc(step, n_filters, sizeof *sums);
    gint32 *const weight_sums = qnet_step_alloc(step, n_filters, sizeof *weight_sums);
    g_autofree gint16 *weights = round_filters(request, taps, terms_per_tap, sums);
    QnetPacked packed = {.product = request->product,
                         .n_steps = (int)taps->len,
                         .sums = sums,
                         .weight_sums = weight_sums};

    for (int o = 0; o < n_filters; o++) {
        const gint16 *const row = weights + (gsize)o * n_terms;

        for (int i = 0; i < n_terms; i++)
            weight_sums[o] += row[i];
        if (request->keep_integers && !depthwise && packed.product != QNET_PRODUCT_ANY) {
            const QnetProduct fastest = qnet_fastest_product(row, n_terms, request->seven_bits);

            packed.product = MIN(packed.product, fastest);
        }
    }
    if (request->winograd_4x4 && fits_winograd(4, weights, n_filters, n_terms))
        packed.winograd_side = 4;
    else if (request->winograd_2x2 && fits_winograd(2, weights, n_filters, n_terms))
        packed.winograd_side = 2;
    if (packed.winograd_side) {
        pack_winograd(step, &packed, weights, taps, request);
        return packed;
    }
    if (depthwise)
        pack_depthwise(step, &packed, weights, n_filters);
    else
        pack_dense(step, &packed, weights, n_filters,
                   count_passes(weights, (gsize)n_filters * n_terms));

    QnetTap *const all_taps = qnet_step_alloc(step, packed.n_steps, sizeof *all_taps);
    for (int i = 0; i < packed.n_steps; i++)
        all_taps[i] = g_array_index(taps, QnetTap, i % taps->len);
    packed.taps = all_taps;
    packed.block_size = (gsize)packed.n_steps * QNET_STEP_SIZE;
    return packed;
}
