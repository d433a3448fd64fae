/* Convolution, a tile of output pixels at a time. Each SIMD lane has a pixel of its own, so no sum
 * changes its order with the processor. */
#include "graph/operators/convolution.h"

#include <math.h>
#include <string.h>

#define TILE 32          /* output pixels */
#define BLOCK_OUTPUTS 64 /* output channels that share the gathered inputs */
#define BLOCK_TAPS 128   /* so few products of bytes that a float holds their sum exactly */

static gboolean is_finite(const float *values, gsize count)
{
    for (gsize i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return FALSE;
    }
    return TRUE;
}

gboolean qnet_convolution_check_per_channel(const QnetCall *call, guint index, const char *what,
                                            GError **error)
{
    const QnetTensor *const tensor = qnet_node_input(call->node, index);
    const int outputs = call->out->shape.dims[1];

    if (!tensor->values)
        return qnet_unsupported(error, "the %s must be constant", what);
    if (qnet_shape_elements(&tensor->shape) != outputs || !is_finite(tensor->values, outputs))
        return qnet_invalid(error, "the %s must be %d finite numbers", what, outputs);
    return TRUE;
}

gboolean qnet_convolution_prepare(const QnetCall *call, GError **error)
{
    const QnetNode *const node = call->node;
    const QnetTensor *const weights = qnet_node_input(node, 1);
    const int *const dims = weights->shape.dims;
    const int channels = call->x->shape.dims[1];

    if (!qnet_call_takes_picture(call, error))
        return FALSE;
    if (!weights->values)
        return qnet_unsupported(error, "the weights must be constant");
    if (weights->shape.rank != 4 || qnet_shape_elements(&weights->shape) == 0 ||
        dims[2] != node->window.y.size || dims[3] != node->window.x.size || node->window.global ||
        node->window.round_up)
        return qnet_invalid(error, "weights %s do not suit a window of %dx%d",
                            qnet_shape_text(&weights->shape).text, node->window.x.size,
                            node->window.y.size);
    if (node->groups < 1 || dims[0] % node->groups != 0 ||
        (gint64)dims[1] * node->groups != channels)
        return qnet_invalid(error, "weights %s in %d groups do not suit an input of %d channels",
                            qnet_shape_text(&weights->shape).text, node->groups, channels);
    if (qnet_shape_span(&weights->shape, 1, 4) > QNET_MAX_TAPS)
        return qnet_over_limit(error, "more than %d weights for each output", QNET_MAX_TAPS);
    if (!qnet_call_prepare_window(call, node->window, dims[0], error))
        return FALSE;
    call->geometry->work *= dims[1];
    return TRUE;
}

typedef struct {
    const QnetCall *call;
    const QnetGrid *grid;
    QnetConvolutionFinish finish;
    QnetWindow window;
    int height, width, out_width;
    int out_pixels, taps, group_outputs;
    const float *weights;
} Convolution;

/* Consecutive pixels of the output, which may run over several rows. */
typedef struct {
    const float *input; /* the group's first channel */
    float *output;      /* the tile's first pixel in the picture's first channel */
    int y, x, count;
} Tile;

typedef struct {
    int channel, y, x;
} Tap;

/* to[i] = row[x + i * stride], and 0 outside the row. */
static inline void gather_row(float *restrict to, const float *row, int width, int x, int stride,
                              int count)
{
    int first = 0;

    for (; first < count && x + first * stride < 0; first++)
        to[first] = 0;
    for (; count > first && x + (count - 1) * stride >= width; count--)
        to[count - 1] = 0;
    if (stride == 1 && count - first == TILE) {
        memcpy(to, row + x, TILE * sizeof(float));
    } else {
        for (int i = first; i < count; i++)
            to[i] = row[x + i * stride];
    }
}

static inline void gather_tap(const Convolution *c, const Tile *tile, Tap tap, float *to)
{
    const QnetWindowAxis *const rows = &c->window.y, *const columns = &c->window.x;
    const float *const plane = tile->input + tap.channel * c->height * c->width;
    const int left = tap.x * columns->dilation - columns->pad_begin;
    int y = tile->y * rows->stride + tap.y * rows->dilation - rows->pad_begin;

    for (int done = 0, x = tile->x; done < tile->count; x = 0, y += rows->stride) {
        const int count = MIN(tile->count - done, c->out_width - x);

        if (y >= 0 && y < c->height)
            gather_row(to + done, plane + y * c->width, c->width, left + x * columns->stride,
                       columns->stride, count);
        else
            memset(to + done, 0, count * sizeof(float));
        done += count;
    }
    for (int i = tile->count; i < TILE; i++)
        to[i] = 0;
}

/* Gathers `count` taps from `tap` on, and leaves it at the next one. */
static void gather(const Convolution *c, const Tile *tile, Tap *tap, int count, float *inputs)
{
    for (int i = 0; i < count; i++) {
        gather_tap(c, tile, *tap, inputs + i * TILE);
        if (++tap->x < c->window.x.size)
            continue;
        tap->x = 0;
        if (++tap->y < c->window.y.size)
            continue;
        tap->y = 0;
        tap->channel++;
    }
    if (c->grid->kind != QNET_GRID_NONE)
        qnet_grid_count_steps(c->grid, inputs, count * TILE);
}

static void accumulate(double *sums, const float *inputs, const float *weights, int count)
{
    typedef float Lanes __attribute__((vector_size(16)));
    Lanes partial[TILE / 4] = {0};

    for (int i = 0; i < count; i++) {
        for (int j = 0; j < TILE / 4; j++) {
            Lanes lanes;

            memcpy(&lanes, inputs + i * TILE + j * 4, sizeof lanes);
            partial[j] += lanes * weights[i];
        }
    }

    float flat[TILE];
    memcpy(flat, partial, sizeof flat);
    for (int i = 0; i < TILE; i++)
        sums[i] += flat[i];
}

static void compute_tile(const Convolution *c, const Tile *tile, int first_output, int n_outputs)
{
    float inputs[BLOCK_TAPS * TILE];
    double sums[BLOCK_OUTPUTS][TILE];
    Tap tap = {0};

    memset(sums, 0, n_outputs * sizeof sums[0]);
    for (int done = 0; done < c->taps; done += BLOCK_TAPS) {
        const int count = MIN(BLOCK_TAPS, c->taps - done);

        gather(c, tile, &tap, count, inputs);
        for (int o = 0; o < n_outputs; o++)
            accumulate(sums[o], inputs, c->weights + (first_output + o) * c->taps + done, count);
    }
    for (int o = 0; o < n_outputs; o++)
        c->finish(c->call, c->grid, first_output + o, sums[o],
                  tile->output + (first_output + o) * c->out_pixels, tile->count);
}

static void compute_group(const Convolution *c, const float *input, float *output, int group)
{
    for (int pixel = 0; pixel < c->out_pixels; pixel += TILE) {
        const Tile tile = {input, output + pixel, pixel / c->out_width, pixel % c->out_width,
                           MIN(TILE, c->out_pixels - pixel)};

        for (int o = 0; o < c->group_outputs; o += BLOCK_OUTPUTS)
            compute_tile(c, &tile, group * c->group_outputs + o,
                         MIN(BLOCK_OUTPUTS, c->group_outputs - o));
    }
}

void qnet_convolution_run(const QnetCall *call, const QnetGrid *grid, QnetConvolutionFinish finish)
{
    const int *const in = call->x->shape.dims, *const out = call->out->shape.dims;
    const QnetValue *const weights = qnet_call_input(call, 1);
    const int groups = call->node->groups, group_size = in[1] / groups * in[2] * in[3];
    const Convolution c = {
        .call = call,
        .grid = grid,
        .finish = finish,
        .window = call->geometry->window,
        .height = in[2],
        .width = in[3],
        .out_width = out[3],
        .out_pixels = out[2] * out[3],
        .taps = (int)qnet_shape_span(&weights->shape, 1, 4),
        .group_outputs = out[1] / groups,
        .weights = weights->values,
    };

    for (int n = 0; n < in[0]; n++) {
        for (int group = 0; group < groups; group++)
            compute_group(&c, call->x->values + (n * groups + group) * group_size,
                          call->out->values + n * out[1] * c.out_pixels, group);
    }
}

static gboolean prepare_conv(const QnetCall *call, GError **error)
{
    const QnetValue *const weights = qnet_call_input(call, 1);
    const float *const scales = qnet_node_input(call->node, 1)->weight_scales;

    if (!qnet_convolution_prepare(call, error))
        return FALSE;
    if (!is_finite(weights->values, qnet_value_count(weights)))
        return qnet_invalid(error, "a weight is not finite");
    if (scales && !(qnet_value_is_whole(weights, 255) && is_finite(scales, weights->shape.dims[0])))
        return qnet_invalid(error,
                            "quantised weights must be from -255 to 255, with finite scales");
    return !qnet_call_input(call, 2) || qnet_convolution_check_per_channel(call, 2, "bias", error);
}

static void scale_and_bias(const QnetCall *call, const QnetGrid *grid, int channel,
                           const double *sums, float *out, int count)
{
    const float *const scales = qnet_node_input(call->node, 1)->weight_scales;
    const QnetValue *const biases = qnet_call_input(call, 2);
    const double step = grid->kind == QNET_GRID_NONE ? 1 : qnet_grid_step(grid);
    const double scale = scales ? step * scales[channel] : step;
    const double bias = biases ? biases->values[channel] : 0;

    for (int i = 0; i < count; i++)
        out[i] = (float)(sums[i] * scale + bias);
}

static QnetGrid dynamic_grid(const QnetValue *x)
{
    const gsize count = qnet_value_count(x);
    float peak = 0;

    for (gsize i = 0; i < count; i++)
        peak = MAX(fabsf(x->values[i]), peak);
    return (QnetGrid){QNET_GRID_MULTIPLYING, peak > 1e-28f ? 127 / peak : 1, 0, -127, 127};
}

static void run_conv(const QnetCall *call)
{
    QnetGrid grid = {QNET_GRID_NONE};

    if (call->node->dynamic_input)
        grid = dynamic_grid(call->x);
    else if (qnet_node_input(call->node, 1)->weight_scales)
        grid = qnet_node_input(call->node, 0)->grid;
    qnet_convolution_run(call, &grid, scale_and_bias);
}

const QnetOperator qnet_op_conv = {"Conv", 2, 3, .prepare = prepare_conv, .run = run_conv};
