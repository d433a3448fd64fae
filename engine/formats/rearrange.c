#include "formats/rearrange.h"

/* Its square is the most inputs that a concatenation can have. */
#define MAX_BLOCK_SIZE 32

/* With a stride of s, a transposed convolution makes a block of s x s pixels from the few input
 * pixels about each one. So it is a plain convolution with a filter for each pixel of the block,
 * and then DepthToSpace. This is one axis of that. */
typedef struct {
    QnetWindowAxis given, plain;
    int surplus; /* pixels of the last block that lie beyond the result */
} Axis;

static int divide_up(int value, int divisor)
{
    return value > 0 ? (value + divisor - 1) / divisor : value / divisor;
}

static Axis find_axis(QnetWindowAxis given)
{
    const int reach = (given.size - 1) * given.dilation + 1;
    const int growth = reach - given.stride - given.pad_begin - given.pad_end;
    const int more_blocks = divide_up(growth, given.stride);
    const int before = MAX((reach - 1 - given.pad_begin) / given.stride, 0);
    const int after = MAX(divide_up(given.pad_begin, given.stride), -more_blocks);

    return (Axis){given,
                  {before + 1 + after, 1, 1, before, after + more_blocks},
                  more_blocks * given.stride - growth};
}

/* The given tap that a plain one stands for at this pixel of a block, or -1. */
static int find_tap(const Axis *axis, int pixel, int tap)
{
    const QnetWindowAxis *const given = &axis->given;
    const int at = pixel + given->pad_begin - (tap - axis->plain.pad_begin) * given->stride;

    return at >= 0 && at % given->dilation == 0 && at / given->dilation < given->size
               ? at / given->dilation
               : -1;
}

/* Fills the filter for one pixel of a block, which starts as zeros. */
static void spread_filter(float *to, const float *from, int n_inputs, const Axis *y, const Axis *x,
                          int pixel)
{
    const int area = y->plain.size * x->plain.size, given_area = y->given.size * x->given.size;

    for (int tap = 0; tap < area; tap++) {
        const int row = find_tap(y, pixel / x->given.stride, tap / x->plain.size);
        const int column = find_tap(x, pixel % x->given.stride, tap % x->plain.size);

        for (int i = 0; row >= 0 && column >= 0 && i < n_inputs; i++)
            to[i * area + tap] = from[i * given_area + row * x->given.size + column];
    }
}

static QnetNode *build_blocks(QnetBuilder *b, QnetTensor *input, const QnetTensor *filters,
                              const QnetTensor *bias, const Axis *y, const Axis *x,
                              gboolean channels_first)
{
    const int n_outputs = filters->shape.dims[0], n_inputs = filters->shape.dims[1];
    const int n_pixels = y->given.stride * x->given.stride;
    const int count = (int)MIN((gint64)n_outputs * n_pixels, G_MAXINT);
    QnetTensor *const weights = qnet_build_constant(
        b, (QnetShape){4, {count, n_inputs, y->plain.size, x->plain.size}}, NULL);
    QnetTensor *const biases = qnet_build_constant(b, (QnetShape){1, {count}}, NULL);

    if (!biases)
        return NULL;

    const gsize size = qnet_shape_elements(&weights->shape) / count;
    const gsize given_size = qnet_shape_elements(&filters->shape) / n_outputs;
    weights->weight_scales = filters->weight_scales ? g_new(float, count) : NULL;
    for (int i = 0; i < count; i++) {
        const int output = channels_first ? i / n_pixels : i % n_outputs;
        const int pixel = channels_first ? i % n_pixels : i / n_outputs;

        spread_filter(weights->values + i * size, filters->values + output * given_size, n_inputs,
                      y, x, pixel);
        biases->values[i] = bias ? bias->values[output] : 0;
        if (filters->weight_scales)
            weights->weight_scales[i] = filters->weight_scales[output];
    }
    return qnet_build_windowed(b, QNET_OP_CONV, &(QnetWindow){.y = y->plain, .x = x->plain},
                               (QnetTensor *[]){input, weights, biases}, 3);
}

static gboolean is_within(int value, int least)
{
    return value >= least && value <= QNET_MAX_WINDOW;
}

static gboolean is_sound(const QnetWindowAxis *axis, int size)
{
    return axis->size == size && is_within(axis->size, 1) && is_within(axis->stride, 1) &&
           is_within(axis->dilation, 1) && is_within(axis->pad_begin, 0) &&
           is_within(axis->pad_end, -QNET_MAX_WINDOW);
}

static QnetTensor *cut_surplus(QnetBuilder *b, QnetTensor *x, int axis, int surplus)
{
    if (surplus == 0)
        return x;

    QnetTensor *const start = qnet_build_scalar(b, 0);
    return qnet_build_slice(b, x, axis, start, qnet_build_scalar(b, (float)-surplus));
}

QnetTensor *qnet_build_transposed_conv(QnetBuilder *b, QnetTensor *x, const QnetTensor *filters,
                                       const QnetTensor *bias, const QnetWindow *window, int groups)
{
    if (b->error)
        return NULL;
    if (qnet_shape_elements(&filters->shape) < 1 || !is_sound(&window->y, filters->shape.dims[2]) ||
        !is_sound(&window->x, filters->shape.dims[3]))
        return qnet_build_fail(b, QNET_ERROR_INVALID,
                               "its window is out of range or does not fit its weights");
    if (bias && (!bias->values || qnet_shape_elements(&bias->shape) != filters->shape.dims[0]))
        return qnet_build_fail(b, QNET_ERROR_INVALID,
                               "the bias must be a constant for each output");
    if (window->y.stride != window->x.stride)
        return qnet_build_fail(b, QNET_ERROR_UNSUPPORTED, "its two strides must be equal");

    /* A group's outputs must lie side by side. */
    const QnetBlocks blocks = {window->x.stride, .channels_first = groups > 1};
    const Axis rows = find_axis(window->y), columns = find_axis(window->x);
    QnetNode *const conv =
        build_blocks(b, x, filters, bias, &rows, &columns, blocks.channels_first);
    if (!conv)
        return NULL;
    conv->groups = groups;
    if (blocks.size == 1)
        return conv->output;

    QnetTensor *const y = qnet_build_op(b, QNET_OP_DEPTH_TO_SPACE, conv->output, NULL);
    if (y)
        y->producer->blocks = blocks;
    return cut_surplus(b, cut_surplus(b, y, 2, rows.surplus), 3, columns.surplus);
}

QnetTensor *qnet_build_space_to_depth(QnetBuilder *b, QnetTensor *x, int size)
{
    QnetTensor *parts[MAX_BLOCK_SIZE * MAX_BLOCK_SIZE];

    if (size < 1 || size > MAX_BLOCK_SIZE)
        return qnet_build_fail(b, QNET_ERROR_LIMIT, "a block's side must be from 1 to %d",
                               MAX_BLOCK_SIZE);

    QnetTensor *const ends = qnet_build_ints(b, (int[]){G_MAXINT, G_MAXINT}, 2);
    QnetTensor *const axes = qnet_build_ints(b, (int[]){2, 3}, 2);
    QnetTensor *const steps = qnet_build_ints(b, (int[]){size, size}, 2);
    for (int i = 0; i < size * size; i++) {
        QnetTensor *const starts = qnet_build_ints(b, (int[]){i / size, i % size}, 2);

        parts[i] = qnet_build_along(b, QNET_OP_SLICE, 0,
                                    (QnetTensor *[]){x, starts, ends, axes, steps}, 5);
    }
    return qnet_build_along(b, QNET_OP_CONCAT, 1, parts, size * size);
}
