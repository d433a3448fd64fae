#include "literal.h"

#include "support/awnn.h"

#include <math.h>
#include <string.h>

typedef struct {
    const TestAwnnLayer *layer;
    const LiteralBlob *in[4];
    const guint8 *bin;
    const float *input;
} Step;

static int key(const Step *s, int number, int fallback)
{
    return test_awnn_key(s->layer, number, fallback);
}

static gint64 rs(gint64 value, int shift)
{
    return llround((double)value / (double)((gint64)1 << shift));
}

typedef struct {
    int multiplier, shift;
} Rescale;

static Rescale rescale_keys(const Step *s, int first)
{
    return (Rescale){key(s, first, 1), key(s, first + 1, 0)};
}

static gint8 out(gint64 value, Rescale rescale)
{
    const gint64 level = rs(value * rescale.multiplier, rescale.shift);

    return (gint8)CLAMP(level, -128, 127);
}

static gint8 quantise(const Step *s, float real, float lowest)
{
    return (gint8)CLAMP(roundf(real * s->layer->scale), lowest, 127);
}

static float real_at(const LiteralBlob *blob, int index)
{
    return (float)blob->levels[index] / blob->scale;
}

static int size_of(const LiteralBlob *blob)
{
    return blob->c * blob->h * blob->w;
}

static LiteralBlob *blob_new(const Step *s, int c, int h, int w)
{
    LiteralBlob *const blob = g_malloc0(sizeof *blob + (gsize)c * h * w);

    *blob = (LiteralBlob){c, h, w, s->layer->scale};
    return blob;
}

static LiteralBlob *blob_like_input(const Step *s)
{
    return blob_new(s, s->in[0]->c, s->in[0]->h, s->in[0]->w);
}

/* The arrays start at multiples of four bytes, so on a little-endian machine they are usable in
 * place. */
static const void *take(Step *s, gboolean tagged, int size)
{
    const guint8 *const array = s->bin + (tagged ? 4 : 0);

    s->bin = array + (size + 3) / 4 * 4;
    return array;
}

static LiteralBlob *input(Step *s)
{
    LiteralBlob *const y = blob_new(s, key(s, 2, 0), key(s, 1, 0), key(s, 0, 0));

    for (int i = 0; i < size_of(y); i++)
        y->levels[i] = quantise(s, s->input[i], -127);
    return y;
}

typedef struct {
    int kw, kh, sx, sy, left, top, ow, oh;
} Window;

static Window window_from_keys(const Step *s, int stride_key, int left_key, int right_key,
                               int top_key, int bottom_key)
{
    Window w = {.kw = key(s, 1, 0), .sx = key(s, stride_key, 1), .left = key(s, left_key, 0)};

    w.kh = key(s, 11, w.kw);
    w.sy = key(s, stride_key + 10, w.sx);
    w.top = key(s, top_key, w.left);
    w.ow = (w.left + s->in[0]->w + key(s, right_key, w.left) - w.kw) / w.sx + 1;
    w.oh = (w.top + s->in[0]->h + key(s, bottom_key, w.top) - w.kh) / w.sy + 1;
    return w;
}

/* The index of what tap `t` sees of channel `c` at output position `p`, or -1 for padding. */
static int tap_index(const LiteralBlob *x, const Window *w, int c, int p, int t)
{
    const int row = p / w->ow * w->sy - w->top + t / w->kw;
    const int column = p % w->ow * w->sx - w->left + t % w->kw;

    if (row < 0 || row >= x->h || column < 0 || column >= x->w)
        return -1;
    return (c * x->h + row) * x->w + column;
}

static int tiled_offset(int O, int I, int kh, int kw, int o, int i, int y, int x)
{
    const int o0 = o - o % 8, og = MIN(8, O - o0);
    const int i0 = i - i % 32, ig = MIN(32, I - i0);

    return (o0 * I + i0 * og) * kh * kw + ((y * kw + x) * og + (o - o0)) * ig + (i - i0);
}

static gint8 *read_kernels(Step *s, const Window *w, int O, int I)
{
    const int area = w->kh * w->kw, count = O * I * area;
    const gboolean image_mode = key(s, 19, 0);
    const gint8 *const tiled = take(s, TRUE, count);
    gint8 *const kernels = g_new0(gint8, count);

    for (int n = 0; n < count; n++) {
        const int o = n / area / I, i = n / area % I, y = n % area / w->kw, x = n % w->kw;

        kernels[n] = tiled[image_mode ? tiled_offset(O, w->kw * I, w->kh, 1, o, x * I + i, y, 0)
                                      : tiled_offset(O, I, w->kh, w->kw, o, i, y, x)];
    }
    return kernels;
}

static LiteralBlob *convolve(Step *s, Window w, gboolean has_bias)
{
    const LiteralBlob *const x = s->in[0];
    const int O = key(s, 0, 0), area = w.kh * w.kw, taps = x->c * area;
    const Rescale output = rescale_keys(s, 21), of_bias = rescale_keys(s, 26);
    g_autofree gint8 *kernels = read_kernels(s, &w, O, x->c);
    const gint16 *const bias = has_bias ? take(s, TRUE, 2 * O) : NULL;
    const gint16 *const mult = key(s, 25, 0) ? take(s, TRUE, 2 * O) : NULL;
    g_autofree gint8 *patch = g_new(gint8, taps);
    LiteralBlob *const y = blob_new(s, O, w.oh, w.ow);

    for (int p = 0; p < w.oh * w.ow; p++) {
        for (int t = 0; t < taps; t++) {
            const int index = tap_index(x, &w, t / area, p, t % area);

            patch[t] = index < 0 ? 0 : x->levels[index];
        }
        for (int o = 0; o < O; o++) {
            int acc = 0;

            for (int t = 0; t < taps; t++)
                acc += kernels[o * taps + t] * patch[t];
            y->levels[o * w.oh * w.ow + p] =
                out((mult ? rs((gint64)acc * mult[o], 10) : acc) +
                        (bias ? rs(bias[o] * of_bias.multiplier, of_bias.shift) : 0),
                    output);
        }
    }
    return y;
}

static LiteralBlob *convolution(Step *s)
{
    return convolve(s, window_from_keys(s, 3, 4, 15, 14, 16), key(s, 5, 0));
}

static LiteralBlob *inner_product(Step *s)
{
    return convolve(s, (Window){s->in[0]->w, s->in[0]->h, 1, 1, 0, 0, 1, 1}, key(s, 1, 0));
}

static LiteralBlob *depthwise(Step *s)
{
    const LiteralBlob *const x = s->in[0];
    const Window w = window_from_keys(s, 3, 4, 15, 14, 16);
    const int area = w.kh * w.kw, plane = w.oh * w.ow;
    const float *const kernels = take(s, TRUE, 4 * x->c * area);
    const float *const bias = take(s, FALSE, 4 * x->c);
    LiteralBlob *const y = blob_new(s, x->c, w.oh, w.ow);

    for (int n = 0; n < size_of(y); n++) {
        float sum = bias[n / plane];

        for (int t = 0; t < area; t++) {
            const int index = tap_index(x, &w, n / plane, n % plane, t);

            sum += index < 0 ? 0 : kernels[n / plane * area + t] * real_at(x, index);
        }
        y->levels[n] = quantise(s, sum, -128);
    }
    return y;
}

static LiteralBlob *pooling(Step *s)
{
    const LiteralBlob *const x = s->in[0];
    const Window whole = {x->w, x->h, 1, 1, 0, 0, 1, 1};
    const Window w = key(s, 4, 0) ? whole : window_from_keys(s, 2, 3, 14, 13, 15);
    const Rescale output = rescale_keys(s, 21);
    const gboolean average = key(s, 0, 0);
    const int plane = w.oh * w.ow;
    LiteralBlob *const y = blob_new(s, x->c, w.oh, w.ow);

    for (int n = 0; n < size_of(y); n++) {
        int max = -128, sum = 0, count = 0;

        for (int t = 0; t < w.kh * w.kw; t++) {
            const int index = tap_index(x, &w, n / plane, n % plane, t);

            if (index >= 0) {
                max = MAX(max, x->levels[index]);
                sum += x->levels[index];
                count++;
            }
        }
        y->levels[n] = out(average ? llround((double)sum / count) : max, output);
    }
    return y;
}

static LiteralBlob *rectifier(Step *s)
{
    const int n_slopes = key(s, 0, 1), plane = s->in[0]->h * s->in[0]->w;
    const gint16 *const slopes = key(s, 23, 1) == 2 ? take(s, TRUE, 2 * n_slopes) : NULL;
    const Rescale output = rescale_keys(s, 21);
    LiteralBlob *const y = blob_like_input(s);

    for (int i = 0; i < size_of(y); i++) {
        const gint64 x = (gint64)s->in[0]->levels[i];

        y->levels[i] = out(x >= 0   ? x
                           : slopes ? rs(x * slopes[i / plane % n_slopes], 10)
                                    : 0,
                           output);
    }
    return y;
}

static LiteralBlob *batch_norm(Step *s)
{
    const gint16 *const pairs = take(s, TRUE, 4 * s->in[0]->c);
    const Rescale output = rescale_keys(s, 21);
    LiteralBlob *const y = blob_like_input(s);

    for (int i = 0; i < size_of(y); i++) {
        const gint16 *const pair = pairs + 2 * (i / (y->h * y->w));

        y->levels[i] = out(rs((s->in[0]->levels[i] + pair[0]) * pair[1], 7), output);
    }
    return y;
}

static LiteralBlob *eltwise(Step *s)
{
    const LiteralBlob *const a = s->in[key(s, 16, 0)], *const b = s->in[!key(s, 16, 0)];
    const Rescale output = rescale_keys(s, 21), of_a = rescale_keys(s, 17);
    LiteralBlob *const y = blob_like_input(s);

    for (int i = 0; i < size_of(y); i++)
        y->levels[i] = out(rs(a->levels[i] * of_a.multiplier, of_a.shift) + b->levels[i], output);
    return y;
}

/* Also Split, which has one input. */
static LiteralBlob *concat(Step *s)
{
    int channels = 0, offset = 0;

    for (int i = 0; i < s->layer->n_inputs; i++)
        channels += s->in[i]->c;

    LiteralBlob *const y = blob_new(s, channels, s->in[0]->h, s->in[0]->w);
    for (int i = 0; i < s->layer->n_inputs; offset += size_of(s->in[i++]))
        memcpy(y->levels + offset, s->in[i]->levels, size_of(s->in[i]));
    return y;
}

static LiteralBlob *interp(Step *s)
{
    const LiteralBlob *const x = s->in[0];
    LiteralBlob *const y = blob_new(s, x->c, key(s, 3, 0), key(s, 4, 0));

    for (int n = 0; n < size_of(y); n++) {
        const int c = n / y->w / y->h, row = n / y->w % y->h * x->h / y->h;

        y->levels[n] =
            quantise(s, real_at(x, (c * x->h + row) * x->w + n % y->w * x->w / y->w), -128);
    }
    return y;
}

/* Order 3. */
static LiteralBlob *permute(Step *s)
{
    const LiteralBlob *const x = s->in[0];
    LiteralBlob *const y = blob_new(s, x->h, x->w, x->c);

    for (int n = 0; n < size_of(y); n++)
        y->levels[n] = quantise(s, real_at(x, n % x->c * x->h * x->w + n / x->c), -128);
    return y;
}

/* To the rest, 1, w. */
static LiteralBlob *reshape(Step *s)
{
    LiteralBlob *const y = blob_new(s, size_of(s->in[0]) / key(s, 0, 1), 1, key(s, 0, 1));

    for (int n = 0; n < size_of(y); n++)
        y->levels[n] = quantise(s, real_at(s->in[0], n), -128);
    return y;
}

/* Along w. */
static LiteralBlob *softmax(Step *s)
{
    LiteralBlob *const y = blob_like_input(s);

    for (int n = 0; n < size_of(y); n++) {
        double sum = 0;

        for (int i = n - n % y->w; i < n - n % y->w + y->w; i++)
            sum += exp((double)real_at(s->in[0], i) - real_at(s->in[0], n));
        y->levels[n] = quantise(s, (float)(1 / sum), -128);
    }
    return y;
}

static LiteralBlob *run_layer(Step *s)
{
    static const struct {
        const char *type;
        LiteralBlob *(*run)(Step *s);
    } types[] = {
        {"BatchNorm", batch_norm},    {"Concat", concat},
        {"Convolution", convolution}, {"ConvolutionDepthWise", depthwise},
        {"Eltwise", eltwise},         {"InnerProduct", inner_product},
        {"Interp", interp},           {"PReLU", rectifier},
        {"Permute", permute},         {"Pooling", pooling},
        {"ReLU", rectifier},          {"Reshape", reshape},
        {"Softmax", softmax},         {"Split", concat},
    };

    if (s->layer->n_inputs == 0)
        return input(s);
    g_assert(s->in[0]);
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(types[i].type, s->layer->type))
            return types[i].run(s);
    g_error("no literal reading of %s", s->layer->type);
}

GHashTable *literal_run(const char *param_text, GBytes *bin, const float *input)
{
    GHashTable *const blobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) layers = test_awnn_parse(param_text);
    const guint8 *const start = g_bytes_get_data(bin, NULL);
    Step s = {.bin = start, .input = input};

    for (guint n = 0; n < layers->len; n++) {
        s.layer = g_ptr_array_index(layers, n);
        for (int i = 0; i < s.layer->n_inputs; i++)
            s.in[i] = g_hash_table_lookup(blobs, s.layer->inputs[i]);
        for (int i = 0; i < s.layer->n_outputs; i++)
            g_hash_table_insert(blobs, g_strdup(s.layer->outputs[i]), run_layer(&s));
    }
    g_assert_cmpuint(s.bin - start, ==, g_bytes_get_size(bin));
    return blobs;
}
