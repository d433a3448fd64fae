/* Convolutions, dense layers and pools, in float and in ncnn's own int8. */
#include "formats/ncnn/reader.h"
#include "formats/rearrange.h"

#include <math.h>

#define PAD_SAME_LOWER (-234)

typedef struct {
    QnetWindow window;
    QnetShape weights;
    int groups;
    gboolean has_bias;
    int n_weight_scales; /* 0 in a float layer */
    gboolean requantises;
} Convolution;

static int extent(QnetNcnnReader *r, int key, int fallback)
{
    return qnet_ncnn_int(r, key, fallback, 1, QNET_MAX_WINDOW);
}

static void read_pads(QnetNcnnReader *r, QnetWindow *window, const int keys[4], int min)
{
    window->x.pad_begin = qnet_ncnn_int(r, keys[0], 0, min, QNET_MAX_WINDOW);
    window->x.pad_end = qnet_ncnn_int(r, keys[1], window->x.pad_begin, min, QNET_MAX_WINDOW);
    window->y.pad_begin = qnet_ncnn_int(r, keys[2], window->x.pad_begin, min, QNET_MAX_WINDOW);
    window->y.pad_end = qnet_ncnn_int(r, keys[3], window->y.pad_begin, min, QNET_MAX_WINDOW);
}

static void set_same_padding(QnetWindow *window, QnetPadding padding)
{
    window->padding = padding;
    window->x.pad_begin = window->x.pad_end = window->y.pad_begin = window->y.pad_end = 0;
}

QnetWindow qnet_ncnn_convolution_window(QnetNcnnReader *r)
{
    QnetWindow window = {0};
    QnetWindowAxis *const x = &window.x, *const y = &window.y;

    x->size = extent(r, 1, 0);
    y->size = extent(r, 11, x->size);
    x->dilation = extent(r, 2, 1);
    y->dilation = extent(r, 12, x->dilation);
    x->stride = extent(r, 3, 1);
    y->stride = extent(r, 13, x->stride);
    read_pads(r, &window, (int[]){4, 15, 14, 16}, PAD_SAME_LOWER);

    if (x->pad_begin == QNET_NCNN_UNSET)
        set_same_padding(&window, QNET_PADDING_SAME_UPPER);
    else if (x->pad_begin == PAD_SAME_LOWER)
        set_same_padding(&window, QNET_PADDING_SAME_LOWER);
    else if ((x->pad_begin | x->pad_end | y->pad_begin | y->pad_end) < 0)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID, "the padding is negative");
    return window;
}

QnetShape qnet_ncnn_weight_shape(QnetNcnnReader *r, int count_key, const QnetWindow *window)
{
    const int outputs = qnet_ncnn_int(r, 0, 0, 1, QNET_MAX_CONSTANTS);
    const int count = qnet_ncnn_int(r, count_key, 0, 1, QNET_MAX_CONSTANTS);
    const gint64 per_input = (gint64)outputs * window->y.size * window->x.size;

    if (count % per_input != 0)
        qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                        "%d weights do not divide among %d kernels of %dx%d", count, outputs,
                        window->x.size, window->y.size);
    return (QnetShape){4, {outputs, (int)(count / per_input), window->y.size, window->x.size}};
}

static QnetTensor *activate(QnetNcnnReader *r, QnetTensor *x)
{
    QnetBuilder *const b = &r->build;
    const int type = qnet_ncnn_int(r, 9, 0, 0, G_MAXINT);

    switch (type) {
    case 0:
        return x;
    case 1:
        return qnet_build_clip(b, x, 0, INFINITY);
    case 2:
        return qnet_build_activation(
            b, x, (QnetActivation){qnet_ncnn_float_at(r, 10, 0), -INFINITY, INFINITY});
    case 3:
        return qnet_build_clip(b, x, qnet_ncnn_float_at(r, 10, 0), qnet_ncnn_float_at(r, 10, 1));
    case 4:
        return qnet_build_op(b, QNET_OP_SIGMOID, x, NULL);
    case 5:
        return qnet_build_mish(b, x);
    case 6:
        return qnet_build_hard_swish(b, x, qnet_ncnn_float_at(r, 10, 0),
                                     qnet_ncnn_float_at(r, 10, 1));
    default:
        return qnet_build_fail(b, QNET_ERROR_UNSUPPORTED, "activation %d is not supported", type);
    }
}

/* Rounds `x` to the scale that comes next in the .bin file. */
static QnetTensor *quantise(QnetNcnnReader *r, QnetTensor *x)
{
    const QnetTensor *const scale = qnet_ncnn_read_scales(r, 1);
    QnetTensor *const y = qnet_build_op(&r->build, QNET_OP_IDENTITY, x, NULL);

    if (y)
        y->grid = qnet_ncnn_grid(r, scale->values[0], -127);
    return y;
}

/* An int8 layer may store its weights as floats, to be rounded on loading. */
static void read_weight_scales(QnetNcnnReader *r, QnetTensor *weights, QnetNumberType type,
                               int n_scales)
{
    const QnetTensor *const scales = qnet_ncnn_read_scales(r, n_scales);

    if (!scales)
        return;

    const int outputs = weights->shape.dims[0];
    const gssize length = qnet_shape_elements(&weights->shape) / outputs;
    weights->weight_scales = g_new(float, (guint)outputs);
    for (int o = 0; o < outputs; o++) {
        const float scale = scales->values[o / (outputs / n_scales)];
        const gboolean dead = scale == 0 || scale == INFINITY;
        const QnetGrid grid = qnet_ncnn_grid(r, dead ? 1 : scale, -127);
        float *const row = weights->values + o * length;

        weights->weight_scales[o] = 1 / grid.scale;
        for (gssize i = 0; i < length && (dead || type != QNET_NUMBER_INT8); i++)
            row[i] = dead ? 0 : (float)qnet_grid_level(&grid, row[i]);
    }
}

static QnetTensor *convolve(QnetNcnnReader *r, QnetTensor *x, const Convolution *c)
{
    QnetBuilder *const b = &r->build;
    const QnetShape per_output = {1, {c->weights.dims[0]}};
    QnetNumberType type = QNET_NUMBER_FLOAT32;
    QnetTensor *const weights = qnet_ncnn_read_tagged(r, c->weights, &type);
    QnetTensor *const bias = c->has_bias ? qnet_ncnn_read_floats(r, per_output)
                                         : qnet_build_constant(b, per_output, NULL);

    if (type == QNET_NUMBER_INT16 || (type == QNET_NUMBER_INT8 && !c->n_weight_scales))
        return qnet_build_fail(b, QNET_ERROR_INVALID,
                               "%s has integer weights where this layer takes floats",
                               r->bin->name);
    if (c->n_weight_scales) {
        read_weight_scales(r, weights, type, c->n_weight_scales);
        x = quantise(r, x);
    }

    QnetNode *const node =
        qnet_build_windowed(b, QNET_OP_CONV, &c->window, (QnetTensor *[]){x, weights, bias}, 3);
    if (!node)
        return NULL;
    node->groups = c->groups;

    QnetTensor *const y = activate(r, node->output);
    return c->requantises ? quantise(r, y) : y;
}

static gboolean keeps_channels(QnetOp op)
{
    return op == QNET_OP_IDENTITY || op == QNET_OP_ADD || op == QNET_OP_SUB || op == QNET_OP_MUL ||
           op == QNET_OP_DIV || op == QNET_OP_MAX_POOL || op == QNET_OP_AVERAGE_POOL ||
           op == QNET_OP_RESIZE || op == QNET_OP_PAD;
}

/* An Input need not give its size, but the first convolution reveals its channels. */
static void reveal_channels(QnetTensor *x, gint64 channels)
{
    while (x->producer && keeps_channels(x->producer->op))
        x = qnet_node_input(x->producer, 0);
    if (x->shape.rank == 4 && x->shape.dims[1] < 0 && channels <= QNET_MAX_ELEMENTS)
        x->shape.dims[1] = (int)channels;
}

/* The blob becomes the channels of one pixel. */
static QnetTensor *convolve_flat(QnetNcnnReader *r, const Convolution *c)
{
    const QnetShape pixel = {4, {1, c->weights.dims[1] * c->groups, 1, 1}};
    QnetTensor *const y = convolve(r, qnet_build_reshape(&r->build, r->x, pixel), c);

    r->rank = 1;
    return qnet_build_reshape(&r->build, y, (QnetShape){2, {1, -1}});
}

static QnetTensor *convolution_in_groups(QnetNcnnReader *r, gboolean grouped)
{
    Convolution c = {.window = qnet_ncnn_convolution_window(r), .has_bias = qnet_ncnn_flag(r, 5)};
    const int int8_mode = qnet_ncnn_int(r, 8, 0, 0, 102);

    c.weights = qnet_ncnn_weight_shape(r, 6, &c.window);
    c.groups = grouped ? qnet_ncnn_int(r, 7, 1, 1, c.weights.dims[0]) : 1;
    c.requantises = int8_mode > 100;
    if (int8_mode)
        c.n_weight_scales = !grouped ? c.weights.dims[0] : int8_mode % 100 == 1 ? c.groups : 1;
    if (c.weights.dims[0] % c.groups != 0)
        return qnet_build_fail(&r->build, QNET_ERROR_INVALID,
                               "%d outputs do not divide into %d groups", c.weights.dims[0],
                               c.groups);

    if (r->rank == 1 && c.window.x.size == 1 && c.window.y.size == 1)
        return convolve_flat(r, &c);
    qnet_ncnn_need_picture(r);
    reveal_channels(r->x, (gint64)c.weights.dims[1] * c.groups);
    return convolve(r, r->x, &c);
}

static QnetTensor *convolution(QnetNcnnReader *r)
{
    return convolution_in_groups(r, FALSE);
}

static QnetTensor *convolution_depthwise(QnetNcnnReader *r)
{
    return convolution_in_groups(r, TRUE);
}

static QnetTensor *deconvolution_in_groups(QnetNcnnReader *r, gboolean grouped)
{
    QnetWindow window = qnet_ncnn_convolution_window(r);
    const QnetShape shape = qnet_ncnn_weight_shape(r, 6, &window);
    const int groups = grouped ? qnet_ncnn_int(r, 7, 1, 1, shape.dims[0]) : 1;
    const int more_columns = qnet_ncnn_int(r, 18, 0, 0, QNET_MAX_WINDOW);
    QnetNumberType type = QNET_NUMBER_FLOAT32;
    const QnetTensor *const filters = qnet_ncnn_read_tagged(r, shape, &type);
    const QnetTensor *const bias =
        qnet_ncnn_flag(r, 5) ? qnet_ncnn_read_floats(r, (QnetShape){1, {shape.dims[0]}}) : NULL;

    if (window.padding != QNET_PADDING_EXPLICIT || type == QNET_NUMBER_INT8 ||
        type == QNET_NUMBER_INT16)
        return qnet_build_fail(&r->build, QNET_ERROR_UNSUPPORTED,
                               "only float weights and explicit padding are supported");
    window.x.pad_end -= more_columns;
    window.y.pad_end -= qnet_ncnn_int(r, 19, more_columns, 0, QNET_MAX_WINDOW);
    qnet_ncnn_need_picture(r);
    reveal_channels(r->x, (gint64)shape.dims[1] * groups);
    return activate(r, qnet_build_transposed_conv(&r->build, r->x, filters, bias, &window, groups));
}

static QnetTensor *deconvolution(QnetNcnnReader *r)
{
    return deconvolution_in_groups(r, FALSE);
}

static QnetTensor *deconvolution_depthwise(QnetNcnnReader *r)
{
    return deconvolution_in_groups(r, TRUE);
}

static QnetTensor *inner_product(QnetNcnnReader *r)
{
    QnetBuilder *const b = &r->build;
    const QnetWindowAxis point = {.size = 1, .stride = 1, .dilation = 1};
    Convolution c = {.window = {point, point}, .groups = 1, .has_bias = qnet_ncnn_flag(r, 1)};

    c.weights = qnet_ncnn_weight_shape(r, 2, &c.window);
    c.n_weight_scales = qnet_ncnn_int(r, 8, 0, 0, 102) ? c.weights.dims[0] : 0;
    if (r->rank != 2)
        return convolve_flat(r, &c);

    /* Row by row. The first reshape refuses rows of another width. */
    const int width = c.weights.dims[1], outputs = c.weights.dims[0];
    QnetTensor *const rows = qnet_build_reshape(b, r->x, (QnetShape){3, {1, 0, width}});
    QnetTensor *const y = convolve(r, qnet_build_rows_to_picture(b, rows, width), &c);
    return qnet_build_reshape(b, qnet_build_picture_to_rows(b, y, outputs),
                              (QnetShape){3, {1, -1, outputs}});
}

static QnetWindow pool_window(QnetNcnnReader *r, gboolean average)
{
    enum {
        FULL,
        VALID,
        SAME_UPPER,
        SAME_LOWER
    };
    const int mode = qnet_ncnn_int(r, 5, FULL, FULL, SAME_LOWER);
    QnetWindow window = {.global = qnet_ncnn_flag(r, 4), .count_pad = qnet_ncnn_flag(r, 6)};
    QnetWindowAxis *const x = &window.x, *const y = &window.y;

    x->size = qnet_ncnn_int(r, 1, 0, !window.global, QNET_MAX_WINDOW);
    y->size = qnet_ncnn_int(r, 11, x->size, !window.global, QNET_MAX_WINDOW);
    x->stride = extent(r, 2, 1);
    y->stride = extent(r, 12, x->stride);
    x->dilation = y->dilation = 1;
    read_pads(r, &window, (int[]){3, 14, 13, 15}, 0);

    if (window.global) {
        *x = *y = (QnetWindowAxis){.size = 1, .stride = 1, .dilation = 1};
    } else if (mode >= SAME_UPPER) {
        set_same_padding(&window,
                         mode == SAME_UPPER ? QNET_PADDING_SAME_UPPER : QNET_PADDING_SAME_LOWER);
        window.count_pad = TRUE;
    } else if (mode == FULL && average && window.count_pad) {
        /* Unlike ONNX, ncnn also counts what the last window overhangs. */
        x->pad_end += x->stride - 1;
        y->pad_end += y->stride - 1;
    } else {
        window.round_up = mode == FULL;
    }
    return window;
}

QnetTensor *qnet_ncnn_pool(QnetNcnnReader *r, QnetTensor *x)
{
    const gboolean average = qnet_ncnn_flag(r, 0);
    const QnetWindow window = pool_window(r, average);

    qnet_ncnn_need_picture(r);

    const QnetNode *const node = qnet_build_windowed(
        &r->build, average ? QNET_OP_AVERAGE_POOL : QNET_OP_MAX_POOL, &window, &x, 1);
    if (!node || !window.global)
        return node ? node->output : NULL;
    r->rank = 1;
    return qnet_build_reshape(&r->build, node->output, (QnetShape){2, {1, -1}});
}

static QnetTensor *pooling(QnetNcnnReader *r)
{
    if (qnet_ncnn_flag(r, 7))
        return qnet_build_fail(
            &r->build, QNET_ERROR_UNSUPPORTED,
            "adaptive pooling is not supported; export a global or fixed window");
    return qnet_ncnn_pool(r, r->x);
}

const QnetNcnnLayer qnet_ncnn_window_layers[] = {
    {"Convolution", convolution, 1, 1},
    {"ConvolutionDepthWise", convolution_depthwise, 1, 1},
    {"Deconvolution", deconvolution, 1, 1},
    {"DeconvolutionDepthWise", deconvolution_depthwise, 1, 1},
    {"InnerProduct", inner_product, 1, 1},
    {"Pooling", pooling, 1, 1},
    {NULL},
};
