/* A depthwise convolution with the 1x1 convolution before it and the pool after it.
 *
 * Run one by one, such layers spend more on rounding to 8 bits and on memory traffic than on
 * multiplying. Here the 1x1 convolution writes 16-bit words into a ring of a few padded rows, which
 * stays in the cache; the depthwise one reads the ring, and only the final result is narrowed and
 * stored. With no 1x1 convolution, the input's levels are widened into the ring. */
#include <math.h>
#include <string.h>

#include "runtime/steps/epilogue.h"
#include "runtime/steps/pack.h"

enum {
    RING_BLOCKS = 4, /* channels are independent, so the ring holds only a kernel's tile of them */
};

typedef struct {
    QnetStep step;
    gboolean pool;

    const gint8 *pointwise_weights; /* NULL with no 1x1 convolution */
    QnetPointwiseBlock *pointwise_blocks;
    int pointwise_steps;
    gboolean pointwise_activated, pointwise_leaks;
    const QnetEpilogue *pointwise_epilogue; /* or NULL */
    gint16 *input_zeros;                    /* for widening */

    gint16 *depthwise_weights;
    QnetDepthwiseBlock *depthwise_blocks;
    gboolean depthwise_activated;
    const QnetEpilogue *depthwise_epilogue; /* or NULL */
} StreamStep;

gboolean qnet_stream_can_pool(const QnetWindow *window)
{
    return window->x.size == 3 && window->y.size == 3 && window->x.stride == 1 &&
           window->y.stride == 1 && window->x.dilation == 1 && window->y.dilation == 1;
}

/* Padded input row y is in slot y % n_rows. A row is [block][pixel][16]. */
typedef struct {
    gint16 *words;
    int n_rows;
    gint64 plane, row; /* in words */
    int margin;        /* pixels before the padding, which align the input's first */
    QnetSpan blocks;
    int next_row;
} Ring;

static Ring ring_layout(const QnetTask *task)
{
    const QnetWindow *const window = &task->window;
    const int margin = window->x.pad_begin % 2;
    const gint64 width = margin + window->x.pad_begin + task->input->width +
                         MAX(window->x.pad_end, QNET_POINTWISE_TILE);
    const gint64 plane =
        (gint64)(qnet_plane_size(width * QNET_BLOCK * sizeof(gint16)) / sizeof(gint16));

    return (Ring){
        .n_rows = qnet_stream_can_pool(window) ? 4 : (window->y.size - 1) * window->y.dilation + 1,
        .plane = plane,
        .row = plane * MIN(qnet_buffer_blocks(task->step->output), RING_BLOCKS),
        .margin = margin,
    };
}

/* After the ring, two rows of words wait for the epilogue. */
static ptrdiff_t word_plane(const QnetTask *task)
{
    return qnet_epilogue_plane((gint64)2 * task->output->width);
}

static void prepare(QnetTask *task)
{
    const StreamStep *const stream = (const StreamStep *)task->step;
    const int n_channels = stream->step.output->n_channels;
    const int *const dims =
        qnet_sized_graph_value(task->sized, stream->step.node->output)->shape.dims;

    task->window = qnet_sized_graph_window(task->sized, stream->step.node);

    const Ring ring = ring_layout(task);
    task->scratch_size = ring.n_rows * ring.row * sizeof(gint16);
    if (stream->depthwise_epilogue)
        task->scratch_size += RING_BLOCKS * word_plane(task);
    task->multiply_adds =
        (guint64)dims[2] * dims[3] * n_channels * task->window.x.size * task->window.y.size;
    if (stream->pointwise_weights)
        task->multiply_adds += (guint64)task->input->width * task->input->height * n_channels *
                               qnet_step_input(&stream->step, 0)->n_channels;
}

static void compute_words(const QnetTask *task, const Ring *ring, int y, gint16 *words)
{
    const StreamStep *const stream = (const StreamStep *)task->step;
    const QnetBufferView *const input = task->input;
    const guint8 *const levels = input->data + (ptrdiff_t)y * input->width * QNET_BLOCK;
    const int first = ring->blocks.begin;

    if (!stream->pointwise_weights) {
        for (int b = first; b < ring->blocks.end; b++)
            task->kernels->widen(words + (b - first) * ring->plane, levels + b * input->plane,
                                 stream->input_zeros + b * QNET_BLOCK, input->width);
        return;
    }
    task->kernels->pointwise(&(QnetPointwise){
        .input = levels,
        .input_plane = input->plane,
        .n_steps = stream->pointwise_steps,
        .weights =
            stream->pointwise_weights + (gsize)first * stream->pointwise_steps * QNET_STEP_SIZE,
        .blocks = stream->pointwise_blocks + first,
        .n_blocks = ring->blocks.end - first,
        .activated = stream->pointwise_activated,
        .leaks = stream->pointwise_leaks,
        .output = words,
        .output_plane = ring->plane,
        .width = input->width,
    });
    if (stream->pointwise_epilogue)
        qnet_epilogue_run(stream->pointwise_epilogue, task, (guint8 *)words,
                          ring->plane * (ptrdiff_t)sizeof *words, ring->blocks,
                          (QnetSpan){0, input->width});
}

static void clear_pixels(gint16 *words, int count)
{
    for (int i = 0; i < count; i++)
        for (int c = 0; c < QNET_BLOCK; c++)
            words[i * QNET_BLOCK + c] = 0;
}

static gint16 *ring_row(const Ring *ring, int row)
{
    return ring->words + row % ring->n_rows * ring->row + ring->margin * QNET_BLOCK;
}

static void fill_row(const QnetTask *task, const Ring *ring, int row)
{
    const QnetWindowAxis *const across = &task->window.x;
    const int y = row - task->window.y.pad_begin;
    gint16 *const words = ring_row(ring, row);

    if (y < 0 || y >= task->input->height) {
        memset(words - ring->margin * QNET_BLOCK, 0, ring->row * sizeof *words);
        return;
    }
    compute_words(task, ring, y, words + across->pad_begin * QNET_BLOCK);
    for (int b = 0; b < ring->blocks.end - ring->blocks.begin; b++) {
        gint16 *const plane = words + b * ring->plane;

        clear_pixels(plane, across->pad_begin);
        clear_pixels(plane + (ptrdiff_t)(across->pad_begin + task->input->width) * QNET_BLOCK,
                     across->pad_end);
    }
}

/* Points `rows` at `count` padded rows, `spacing` apart, computing those that the ring lacks. */
static void fetch_rows(const QnetTask *task, Ring *ring, int first, int count, int spacing,
                       const gint16 **rows)
{
    ring->next_row = MAX(ring->next_row, first);
    while (ring->next_row <= first + (count - 1) * spacing)
        fill_row(task, ring, ring->next_row++);
    for (int i = 0; i < count; i++)
        rows[i] = ring_row(ring, first + i * spacing);
}

static void run_strip(const QnetTask *task, Ring *ring, QnetSpan strip)
{
    const StreamStep *const stream = (const StreamStep *)task->step;
    const QnetWindow *const window = &task->window;
    const QnetBufferView *const output = task->output;
    const int first = ring->blocks.begin;
    const ptrdiff_t row_size =
        (ptrdiff_t)output->width * qnet_buffer_pixel_size(stream->step.output);
    const QnetEpilogue *const epilogue = stream->depthwise_epilogue;
    guint8 *const words = (guint8 *)(ring->words + ring->n_rows * ring->row);
    const gint16 *rows[QNET_MAX_DEPTHWISE_WINDOW];
    QnetDepthwise depthwise = {
        .rows = rows,
        .input_plane = ring->plane,
        .window_width = window->x.size,
        .window_height = window->y.size,
        .stride = window->x.stride,
        .dilation = window->x.dilation,
        .weights =
            stream->depthwise_weights + (gsize)first * window->x.size * window->y.size * QNET_BLOCK,
        .blocks = stream->depthwise_blocks + first,
        .n_blocks = ring->blocks.end - first,
        .activated = stream->depthwise_activated,
        .finish = epilogue                     ? QNET_FINISH_WORDS
                  : stream->step.output->codes ? QNET_FINISH_LEVELS
                                               : QNET_FINISH_FLOATS,
        .output_plane = epilogue ? word_plane(task) : output->plane,
        .width = output->width,
    };

    for (int y = strip.begin; y < strip.end; y++) {
        const int first_pixel = y * output->width;

        depthwise.output = epilogue ? words : output->data + first * output->plane + y * row_size;
        if (stream->pool) {
            fetch_rows(task, ring, 2 * y, 4, 1, rows);
            task->kernels->depthwise_3x3_pool(&depthwise);
        } else if (y + 1 < strip.end && depthwise.finish != QNET_FINISH_FLOATS &&
                   qnet_stream_can_pool(window)) {
            fetch_rows(task, ring, y++, 4, 1, rows);
            task->kernels->depthwise_3x3(&depthwise);
        } else {
            fetch_rows(task, ring, y * window->y.stride, window->y.size, window->y.dilation, rows);
            task->kernels->depthwise(&depthwise);
        }
        if (epilogue)
            qnet_epilogue_run(epilogue, task, words, depthwise.output_plane, ring->blocks,
                              (QnetSpan){first_pixel, (y + 1) * output->width});
    }
}

static void run(const QnetTask *task, const QnetPart *part)
{
    QnetSpan strip = {0, task->output->height},
             blocks = {0, qnet_buffer_blocks(task->step->output)};
    Ring ring = ring_layout(task);

    /* Strips compute the rows at their edges twice, which is dear in a small picture. */
    if (blocks.end % (RING_BLOCKS * part->count) == 0 && strip.end < 16 * part->count)
        blocks = qnet_part_share(part, blocks.end, RING_BLOCKS);
    else
        strip = qnet_part_share(part, strip.end, 1);

    ring.words = (gint16 *)part->scratch;
    for (int b = blocks.begin; b < blocks.end; b += RING_BLOCKS) {
        ring.blocks = (QnetSpan){b, MIN(b + RING_BLOCKS, blocks.end)};
        ring.next_row = 0;
        run_strip(task, &ring, strip);
    }
}

static const QnetStepClass stream_class = {
    .integer = TRUE, .divides = TRUE, qnet_task_residual_fits, prepare, run};

/* Returns whether the activation does anything. */
static gboolean set_activation(QnetWordActivation *words, int lane,
                               const QnetActivation *activation, double unit)
{
    words->slope[lane] = qnet_round_word(activation->slope * 32768.0);
    words->min[lane] = qnet_round_word(activation->min / unit);
    words->max[lane] = qnet_round_word(activation->max / unit);
    return activation->slope != 1 || words->min[lane] > -INT16_MAX || words->max[lane] < INT16_MAX;
}

/* These two fill `units` with the real value of each channel's word 1. */
static void pack_pointwise(StreamStep *stream, const QnetConvLayer *layer, const QnetBuffer *input,
                           double *units)
{
    const GArray *const filters = layer->filters;
    const QnetTail *const tail = layer->tail ? layer->tail : &(const QnetTail){0};
    const QnetPackRequest request = {
        .filters = (const QnetFilter *)filters->data,
        .n_filters = (int)filters->len,
        .window_width = 1,
        .window_height = 1,
        .codes = input->codes,
        .n_channels = input->n_channels,
        .product = QNET_PRODUCT_QUADS,
        .even_steps = TRUE,
    };
    const QnetPacked packed = qnet_pack(&stream->step, &request);

    stream->pointwise_weights = packed.weights;
    stream->pointwise_steps = packed.n_steps;
    stream->pointwise_blocks = qnet_step_alloc(
        &stream->step, qnet_buffer_blocks(stream->step.output), sizeof(QnetPointwiseBlock));
    for (int c = 0; c < request.n_filters; c++) {
        const QnetFilter *const filter = &request.filters[c];
        QnetPointwiseBlock *const block = &stream->pointwise_blocks[c / QNET_BLOCK];
        const int lane = c % QNET_BLOCK;
        const double least_unit = qnet_tail_least_unit(tail, c, filter->reach);

        units[c] = packed.sums[c].unit;
        while (block->shift[lane] < 28 && units[c] < least_unit) {
            block->shift[lane]++;
            units[c] *= 2;
        }
        /* Weights so small that the shift runs out leave words of about 0, in any unit. */
        units[c] = fmax(units[c], least_unit);
        block->bias[lane] = packed.sums[c].bias + (1 << block->shift[lane]) / 2;
        block->weight_sums[lane] = packed.weight_sums[c];
        stream->pointwise_leaks |= filter->activation.slope != 1;
        stream->pointwise_activated |=
            set_activation(&block->activation, lane, &filter->activation, units[c]);
    }
    if (layer->tail)
        stream->pointwise_epilogue =
            qnet_epilogue_new(&stream->step, tail, units, request.n_filters, NULL);
}

static void pack_widening(StreamStep *stream, const QnetBuffer *input, double *units)
{
    stream->input_zeros =
        qnet_step_alloc(&stream->step, qnet_buffer_blocks(input), QNET_BLOCK * sizeof(gint16));
    for (int c = 0; c < input->n_channels; c++) {
        stream->input_zeros[c] = (gint16)input->codes[c].zero;
        units[c] = input->codes[c].scale / 128;
    }
}

/* The finest unit in which no sum can pass 16 bits, whatever the words and their rounding. */
static double sum_unit(const QnetFilter *filter, int n_taps, double word_unit)
{
    double reach = fabsf(filter->bias);

    for (int tap = 0; tap < n_taps; tap++)
        reach += fabsf(filter->weights[tap]) * word_unit * 32768;
    return fmax(reach / (INT16_MAX - n_taps - 1), 1e-30);
}

static void pack_depthwise(StreamStep *stream, const QnetConvLayer *layer, const double *word_units,
                           QnetBuffer *output)
{
    const GArray *const filters = layer->filters;
    g_autofree double *units = g_new(double, filters->len);
    const int n_taps = stream->step.node->window.x.size * stream->step.node->window.y.size;
    const int n_blocks = qnet_buffer_blocks(output);

    stream->depthwise_weights =
        qnet_step_alloc(&stream->step, (gsize)n_blocks * n_taps, QNET_BLOCK * sizeof(gint16));
    stream->depthwise_blocks = qnet_step_alloc(&stream->step, n_blocks, sizeof(QnetDepthwiseBlock));
    for (int c = 0; c < (int)filters->len; c++) {
        const QnetFilter *const filter = &g_array_index(filters, QnetFilter, c);
        const int b = c / QNET_BLOCK, lane = c % QNET_BLOCK;
        QnetDepthwiseBlock *const block = &stream->depthwise_blocks[b];
        const double unit = units[c] = sum_unit(filter, n_taps, word_units[c]) +
                                       (layer->tail ? qnet_tail_least_unit(layer->tail, c, 0) : 0);
        gboolean activated = set_activation(&block->activation, lane, &filter->activation, unit);

        for (int tap = 0; tap < n_taps; tap++)
            stream->depthwise_weights[((gsize)b * n_taps + tap) * QNET_BLOCK + lane] =
                qnet_round_word(filter->weights[tap] * word_units[c] / unit * 32768);
        block->bias[lane] = qnet_round_word(filter->bias / unit);
        block->scale[lane] = (float)unit;
        if (output->storage == QNET_STORAGE_LEVELS && !layer->tail) {
            block->multiplier[lane] = qnet_fit_multiplier(&output->codes[c], unit, INT16_MAX);
            block->zero[lane] = (gint16)output->codes[c].zero;
            activated &= !qnet_saturation_activates(&filter->activation, &output->codes[c]);
        }
        stream->depthwise_activated |= activated;
    }
    if (layer->tail)
        stream->depthwise_epilogue =
            qnet_epilogue_new(&stream->step, layer->tail, units, (int)filters->len, output);
}

QnetStep *qnet_stream_step_new(const QnetStream *layers, const QnetBuffer *input,
                               QnetBuffer *output)
{
    g_autofree double *word_units = g_new0(double, output->n_channels);
    StreamStep *const stream = qnet_step_new(sizeof *stream, &stream_class,
                                             layers->pointwise ? "pointwise" : "", input, output);

    stream->step.node = layers->depthwise->node;
    stream->pool = layers->pool;
    if (layers->pointwise)
        pack_pointwise(stream, layers->pointwise, input, word_units);
    else
        pack_widening(stream, input, word_units);
    qnet_step_name_kernel(&stream->step, layers->pointwise ? "+depthwise" : "depthwise");
    pack_depthwise(stream, layers->depthwise, word_units, output);
    qnet_step_name_kernel(&stream->step, layers->pool ? "+pool" : "");
    return &stream->step;
}
