/* Sliding windows, and the pools. */
#include "graph/operators/operators.h"

#include <float.h>

static gboolean is_within(int value, int low)
{
    return value >= low && value <= QNET_MAX_WINDOW;
}

static int reach(const QnetWindowAxis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

static gboolean prepare_axis(const QnetWindow *window, QnetWindowAxis *axis, int input, int *output,
                             GError **error)
{
    if (!is_within(axis->size, 1) || !is_within(axis->stride, 1) || !is_within(axis->dilation, 1))
        return qnet_invalid(error,
                            "the window's size %d, stride %d and dilation %d must be from 1 to %d",
                            axis->size, axis->stride, axis->dilation, QNET_MAX_WINDOW);
    if (window->padding != QNET_PADDING_EXPLICIT) {
        const int total = MAX((input - 1) / axis->stride * axis->stride + reach(axis) - input, 0);

        axis->pad_begin = (total + (window->padding == QNET_PADDING_SAME_LOWER)) / 2;
        axis->pad_end = total - axis->pad_begin;
    }
    if (!is_within(axis->pad_begin, 0) || !is_within(axis->pad_end, 0))
        return qnet_invalid(error, "the pads %d and %d must be from 0 to %d", axis->pad_begin,
                            axis->pad_end, QNET_MAX_WINDOW);

    const int room = axis->pad_begin + input + axis->pad_end - reach(axis);
    const int travel = room + (window->round_up ? axis->stride - 1 : 0);
    if (travel < 0)
        return qnet_invalid(error, "an input of %d pixels is too small for a window of %d", input,
                            reach(axis));

    int last = travel / axis->stride;
    /* Rounding up never adds a window that starts after the picture. */
    if (window->round_up && last > 0 && last * axis->stride >= axis->pad_begin + input)
        last--;
    *output = last + 1;
    return TRUE;
}

gboolean qnet_call_prepare_window(const QnetCall *call, QnetWindow window, int channels,
                                  GError **error)
{
    const int *const dims = call->x->shape.dims;
    QnetShape *const shape = &call->out->shape;

    *shape = (QnetShape){4, {dims[0], channels, 1, 1}};
    if (window.global) {
        window.y = (QnetWindowAxis){.size = dims[2], .stride = 1, .dilation = 1};
        window.x = (QnetWindowAxis){.size = dims[3], .stride = 1, .dilation = 1};
    } else if (!prepare_axis(&window, &window.y, dims[2], &shape->dims[2], error) ||
               !prepare_axis(&window, &window.x, dims[3], &shape->dims[3], error)) {
        return FALSE;
    }
    window.padding = QNET_PADDING_EXPLICIT;
    call->geometry->window = window;
    call->geometry->work =
        (guint64)MAX(qnet_shape_elements(shape), 0) * window.y.size * window.x.size;
    return TRUE;
}

static gboolean prepare_pool(const QnetCall *call, GError **error)
{
    const QnetWindow *const window = &call->geometry->window;

    if (!qnet_call_takes_picture(call, error) ||
        !qnet_call_prepare_window(call, call->node->window, call->x->shape.dims[1], error))
        return FALSE;
    if (MAX(window->y.pad_begin, window->y.pad_end) >= reach(&window->y) ||
        MAX(window->x.pad_begin, window->x.pad_end) >= reach(&window->x))
        return qnet_invalid(error, "the padding must be smaller than the window");
    return TRUE;
}

/* The part of a window that lies on the picture, along one axis. */
typedef struct {
    int first, count;
    int padded_count; /* with the taps that lie on padding */
} Span;

static inline Span find_span(const QnetWindowAxis *axis, int position, int size)
{
    Span span = {position * axis->stride - axis->pad_begin, axis->size, axis->size};

    for (int last = span.first + reach(axis) - 1; last >= size && span.count > 0;
         last -= axis->dilation) {
        span.count--;
        span.padded_count -= last >= size + axis->pad_end;
    }
    for (; span.first < 0 && span.count > 0; span.first += axis->dilation)
        span.count--;
    return span;
}

G_ALWAYS_INLINE static inline float pool_window(const float *plane, int width,
                                                const QnetWindow *window, Span rows, Span columns,
                                                gboolean average)
{
    float result = average ? 0 : -FLT_MAX;

    for (int y = 0; y < rows.count; y++) {
        const float *const row = plane + (rows.first + y * window->y.dilation) * width;

        for (int x = 0; x < columns.count; x++) {
            const float value = row[columns.first + x * window->x.dilation];
            result = average ? result + value : MAX(result, value);
        }
    }
    if (!average)
        return result;

    const int count =
        window->count_pad ? rows.padded_count * columns.padded_count : rows.count * columns.count;
    return result / (float)MAX(count, 1);
}

G_ALWAYS_INLINE static inline void pool(const QnetCall *call, gboolean average)
{
    const QnetWindow *const window = &call->geometry->window;
    const int *const in = call->x->shape.dims, *const out = call->out->shape.dims;
    float *result = call->out->values;

    for (int i = 0; i < in[0] * in[1]; i++) {
        const float *const plane = call->x->values + i * in[2] * in[3];

        for (int y = 0; y < out[2]; y++) {
            const Span rows = find_span(&window->y, y, in[2]);

            for (int x = 0; x < out[3]; x++)
                *result++ = pool_window(plane, in[3], window, rows, find_span(&window->x, x, in[3]),
                                        average);
        }
    }
}

static void run_max_pool(const QnetCall *call)
{
    pool(call, FALSE);
}

static void run_average_pool(const QnetCall *call)
{
    pool(call, TRUE);
}

const QnetOperator qnet_op_max_pool = {"MaxPool", 1, 1, .prepare = prepare_pool,
                                       .run = run_max_pool};
const QnetOperator qnet_op_average_pool = {"AveragePool", 1, 1, .prepare = prepare_pool,
                                           .run = run_average_pool};
