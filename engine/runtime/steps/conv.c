/* The general convolution. It works through bands of rows that fit the cache, and copies a band
 * only if its windows need padding. */
#include <math.h>
#include <string.h>

#include "kernels/winograd.h"
#include "runtime/steps/epilogue.h"
#include "runtime/steps/pack.h"

enum {
    BAND_BYTES = 24 << 10,
    /* A band is as large as the weights up to this, so that they are not fetched again often. */
    MAX_BAND_BYTES = 256 << 10,
    FLAT_ROW = 24,                /* pixels: a whole number of every kernel's tiles */
    BLOCK_GROUP = 4,              /* blocks: likewise */
    LEAST_WINOGRAD_CHANNELS = 32, /* fewer do not repay its transforms */
    /* Inputs times outputs. Beyond it, fetching the larger weights costs what they save. */
    MOST_WINOGRAD_4X4_WINDOWS = 256 * 256,
};

typedef struct {
    QnetStep step;
    QnetPacked packed;
    QnetConvBlock *blocks;
    QnetFinish finish;
    QnetRescale rescale;
    guint8 *padding;              /* a level for each input channel */
    guint8 *table;                /* applied to the result, or NULL */
    const QnetEpilogue *epilogue; /* or NULL */
} ConvStep;

static int winograd_side(const QnetTask *task)
{
    return ((const ConvStep *)task->step)->packed.winograd_side;
}

static int whole_tiles(const QnetTask *task, int n_outputs)
{
    const int side = MAX(winograd_side(task), 1);

    return qnet_divide_up(n_outputs, side) * side;
}

/* How far the kernel reads along an axis. */
static int window_extent(const QnetTask *task, const QnetWindowAxis *axis, int n_outputs)
{
    return (whole_tiles(task, n_outputs) - 1) * axis->stride + (axis->size - 1) * axis->dilation +
           1;
}

static gboolean is_padded(const QnetTask *task)
{
    const QnetWindow *const window = &task->window;

    return window->x.pad_begin || window->x.pad_end || window->y.pad_begin || window->y.pad_end ||
           winograd_side(task);
}

/* Such a convolution need not know where rows end. */
static gboolean is_flat(const QnetTask *task)
{
    const QnetWindow *const window = &task->window;

    return window->x.size == 1 && window->y.size == 1 && window->x.stride == 1 &&
           window->y.stride == 1 && !is_padded(task);
}

static gsize weights_size(const ConvStep *conv)
{
    return qnet_buffer_blocks(conv->step.output) * conv->packed.block_size;
}

/* The memory that the kernel reads: the input itself, or a padded copy of one band. */
typedef struct {
    gint64 pixel, row, plane;
} Strides;

static Strides source_strides(const QnetTask *task)
{
    const gint64 pixel = qnet_buffer_pixel_size(qnet_step_input(task->step, 0));

    if (!is_padded(task))
        return (Strides){pixel, pixel * task->input->width, task->input->plane};

    const gint64 row = pixel * window_extent(task, &task->window.x, task->output->width);
    return (Strides){
        pixel, row,
        (gint64)qnet_plane_size(row * window_extent(task, &task->window.y, task->band_rows))};
}

/* How many blocks of words wait for the epilogue at a time. */
static int count_word_blocks(const QnetTask *task)
{
    const int n_blocks = qnet_buffer_blocks(task->step->output);

    if (!((const ConvStep *)task->step)->epilogue)
        return 0;
    /* Winograd's tiles are transformed once for all blocks. */
    return winograd_side(task) ? n_blocks : MIN(n_blocks, BLOCK_GROUP);
}

static ptrdiff_t word_plane(const QnetTask *task)
{
    return qnet_epilogue_plane((gint64)task->band_rows *
                               (is_flat(task) ? FLAT_ROW : task->output->width));
}

static int choose_band_rows(const QnetTask *task)
{
    const QnetBuffer *const input = qnet_step_input(task->step, 0);
    const gint64 pixel_size = (gint64)qnet_buffer_pixel_size(input) * qnet_buffer_blocks(input);
    const gint64 words_size =
        winograd_side(task) ? 0 : (gint64)count_word_blocks(task) * QNET_BLOCK * 2;
    const gsize weights = weights_size((const ConvStep *)task->step);
    const gint64 budget = (gint64)CLAMP(weights, BAND_BYTES, MAX_BAND_BYTES);

    if (is_flat(task))
        return (int)MAX(budget / ((pixel_size + words_size) * FLAT_ROW), 1);

    /* The rows that bands share are copied twice, so a band is at least as tall as a window. */
    const gint64 rows = budget / (pixel_size * task->input->width * task->window.y.stride +
                                  words_size * task->output->width);
    return whole_tiles(task, (int)MIN(MAX(rows, task->window.y.size), task->output->height));
}

static gsize dynamic_blocks_size(const QnetStep *step)
{
    return qnet_step_input(step, 0)->dynamic
               ? qnet_buffer_blocks(step->output) * sizeof(QnetConvBlock)
               : 0;
}

/* The scratch memory holds those blocks, then Winograd's points, then words, then the band. */
static gsize words_offset(const QnetTask *task)
{
    const int n_input_blocks = qnet_buffer_blocks(qnet_step_input(task->step, 0));
    const int side = winograd_side(task);

    return dynamic_blocks_size(task->step) +
           (side ? qnet_winograd_scratch_size(side, n_input_blocks) : 0);
}

static gsize band_offset(const QnetTask *task)
{
    return words_offset(task) + count_word_blocks(task) * word_plane(task);
}

static void prepare(QnetTask *task)
{
    const ConvStep *const conv = (const ConvStep *)task->step;
    const QnetWindow *const window = &task->window;

    task->window = qnet_sized_graph_window(task->sized, conv->step.node);
    task->band_rows = choose_band_rows(task);

    const Strides strides = source_strides(task);
    task->table = g_new(gint32, conv->packed.n_steps);
    for (int i = 0; i < conv->packed.n_steps; i++) {
        const QnetTap tap = conv->packed.taps[i];

        /* A plan whose offsets would not fit is refused for its size. */
        task->table[i] = (gint32)((guint64)(tap.channel / QNET_BLOCK) * strides.plane +
                                  (guint64)tap.y * window->y.dilation * strides.row +
                                  (guint64)tap.x * window->x.dilation * strides.pixel +
                                  tap.channel % QNET_BLOCK);
    }

    task->scratch_size = band_offset(task);
    if (is_padded(task))
        task->scratch_size +=
            MIN(strides.plane, G_MAXINT32) * qnet_buffer_blocks(qnet_step_input(&conv->step, 0));
    task->multiply_adds =
        (guint64)task->output->width * task->output->height * conv->step.output->n_channels *
        qnet_node_input(conv->step.node, 1)->shape.dims[1] * window->x.size * window->y.size;
}

static void fill_pixels(guint8 *to, int count, const guint8 pixel[QNET_BLOCK], gint64 pixel_size)
{
    /* Constant sizes keep these copies inline. */
    if (pixel_size == QNET_BLOCK)
        for (int i = 0; i < count; i++)
            memcpy(to + i * QNET_BLOCK, pixel, QNET_BLOCK);
    else
        for (int i = 0; i < count; i++)
            memcpy(to + i * QNET_PIXEL_SIZE, pixel, QNET_PIXEL_SIZE);
}

static void pad_band(const QnetTask *task, QnetSpan rows, QnetSpan blocks, guint8 *band)
{
    const ConvStep *const conv = (const ConvStep *)task->step;
    const QnetBufferView *const input = task->input;
    const Strides strides = source_strides(task);
    const int width = window_extent(task, &task->window.x, task->output->width);
    const int height = window_extent(task, &task->window.y, rows.end - rows.begin);
    const int top = rows.begin * task->window.y.stride - task->window.y.pad_begin;
    const int left = MIN(task->window.x.pad_begin, width), inside = MIN(input->width, width - left);

    for (int b = blocks.begin; b < blocks.end; b++) {
        guint8 padding[QNET_BLOCK];

        for (int c = 0; c < QNET_BLOCK; c++)
            padding[c] =
                input->zeros ? input->zeros[b * QNET_BLOCK + c] : conv->padding[b * QNET_BLOCK + c];
        for (int y = top; y < top + height; y++) {
            guint8 *const row = band + b * strides.plane + (y - top) * strides.row;

            if (y < 0 || y >= input->height) {
                fill_pixels(row, width, padding, strides.pixel);
                continue;
            }
            fill_pixels(row, left, padding, strides.pixel);
            memcpy(row + left * strides.pixel,
                   input->data + b * input->plane + y * strides.pixel * input->width,
                   inside * strides.pixel);
            fill_pixels(row + (left + inside) * strides.pixel, width - left - inside, padding,
                        strides.pixel);
        }
    }
}

/* The packed constants are for levels with scale 1 and zero 0. */
static const QnetConvBlock *apply_dynamic_codes(const QnetTask *task, QnetConvBlock *blocks)
{
    const ConvStep *const conv = (const ConvStep *)task->step;
    const gboolean depthwise = conv->packed.product == QNET_PRODUCT_DEPTHWISE;

    memcpy(blocks, conv->blocks, dynamic_blocks_size(&conv->step));
    for (int c = 0; c < conv->step.output->n_channels; c++) {
        QnetConvBlock *const block = &blocks[c / QNET_BLOCK];
        const int lane = c % QNET_BLOCK, source = depthwise ? c : 0;

        block->bias[lane] = -task->input->zeros[source] * block->weight_sums[lane];
        block->scale[lane] *= task->input->scales[source];
    }
    return blocks;
}

/* `band` has all but what depends on the blocks. */
static void run_blocks(const QnetTask *task, const QnetConv *band, QnetSpan blocks, int first_pixel,
                       guint8 *scratch)
{
    const ConvStep *const conv = (const ConvStep *)task->step;
    const QnetBufferView *const output = task->output;
    const int n_input_blocks = qnet_buffer_blocks(qnet_step_input(&conv->step, 0));
    gint16 *const points = (gint16 *)(scratch + dynamic_blocks_size(&conv->step));
    QnetConv arguments = *band;

    if (conv->packed.product == QNET_PRODUCT_DEPTHWISE)
        arguments.input += blocks.begin * band->input_plane;
    arguments.weights =
        (const guint8 *)conv->packed.weights + blocks.begin * conv->packed.block_size;
    arguments.blocks += blocks.begin;
    arguments.n_blocks = blocks.end - blocks.begin;
    arguments.output_plane = conv->epilogue ? word_plane(task) : output->plane;
    arguments.output = conv->epilogue
                           ? scratch + words_offset(task)
                           : output->data + blocks.begin * output->plane +
                                 (ptrdiff_t)first_pixel * qnet_buffer_pixel_size(conv->step.output);

    if (winograd_side(task) == 4)
        task->kernels->winograd_4x4(&arguments, n_input_blocks, points);
    else if (winograd_side(task) == 2)
        task->kernels->winograd_2x2(&arguments, n_input_blocks, points);
    else
        task->kernels->conv(&arguments);

    if (conv->epilogue)
        qnet_epilogue_run(conv->epilogue, task, arguments.output, arguments.output_plane, blocks,
                          (QnetSpan){first_pixel, first_pixel + band->n_pixels});
    for (int b = 0; conv->table && b < arguments.n_blocks; b++) {
        guint8 *const levels = arguments.output + b * output->plane;

        task->kernels->lookup(levels, levels, conv->table, band->n_pixels);
    }
}

static void run_band(const QnetTask *task, QnetSpan rows, QnetSpan blocks,
                     const QnetConvBlock *constants, guint8 *scratch)
{
    const ConvStep *const conv = (const ConvStep *)task->step;
    const QnetBufferView *const output = task->output;
    const gboolean depthwise = conv->packed.product == QNET_PRODUCT_DEPTHWISE;
    const gboolean flat = is_flat(task);
    const Strides strides = source_strides(task);
    const int row_pixels = flat ? FLAT_ROW : output->width;
    const int first_pixel = rows.begin * row_pixels;
    const int n_pixels = MIN(rows.end * row_pixels, output->width * output->height) - first_pixel;
    const int n_input_blocks = qnet_buffer_blocks(qnet_step_input(&conv->step, 0));
    const int group = conv->epilogue ? count_word_blocks(task) : blocks.end;
    guint8 *const band = scratch + band_offset(task);
    const guint8 *source = band;

    if (is_padded(task))
        pad_band(task, rows, depthwise ? blocks : (QnetSpan){0, n_input_blocks}, band);
    else
        source = task->input->data + (flat ? first_pixel * strides.pixel
                                           : strides.row * rows.begin * task->window.y.stride);

    const QnetConv arguments = {
        .input = source,
        .row_step = strides.row * task->window.y.stride,
        .column_step = strides.pixel * task->window.x.stride,
        .input_plane = strides.plane,
        .offsets = task->table,
        .n_steps = conv->packed.n_steps,
        .product = conv->packed.product,
        .blocks = constants,
        .finish = conv->finish,
        .rescale = conv->rescale,
        .width = flat ? n_pixels : output->width,
        .n_pixels = n_pixels,
    };
    for (int b = blocks.begin; b < blocks.end; b += group)
        run_blocks(task, &arguments, (QnetSpan){b, MIN(b + group, blocks.end)}, first_pixel,
                   scratch);
}

static void run(const QnetTask *task, const QnetPart *part)
{
    const ConvStep *const conv = (const ConvStep *)task->step;
    const QnetBufferView *const output = task->output;
    const QnetConvBlock *const constants =
        task->input->zeros ? apply_dynamic_codes(task, (QnetConvBlock *)part->scratch)
                           : conv->blocks;
    QnetSpan rows = {0, is_flat(task) ? qnet_divide_up(output->width * output->height, FLAT_ROW)
                                      : output->height};
    QnetSpan blocks = {0, qnet_buffer_blocks(conv->step.output)};

    /* Each thread should read only its share of whichever is larger, the weights or the input. */
    if (weights_size(conv) > task->input->size && blocks.end >= BLOCK_GROUP * part->count)
        blocks = qnet_part_share(part, blocks.end, BLOCK_GROUP);
    else
        rows = qnet_part_share(part, rows.end, whole_tiles(task, 1));

    for (int row = rows.begin; row < rows.end; row += task->band_rows)
        run_band(task, (QnetSpan){row, MIN(row + task->band_rows, rows.end)}, blocks, constants,
                 part->scratch);
}

static const QnetStepClass conv_class = {
    .integer = TRUE, .divides = TRUE, qnet_task_residual_fits, prepare, run};

static gboolean is_depthwise(const QnetNode *node, const QnetBuffer *input,
                             const QnetBuffer *output)
{
    return input->storage == QNET_STORAGE_LEVELS && node->groups > 1 &&
           node->groups == input->n_channels && node->groups == output->n_channels;
}

static gboolean suits_winograd(const QnetWindowAxis *axis)
{
    return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

static ConvStep *conv_step_new(const QnetKernels *kernels, const QnetNode *node,
                               const GArray *filters, const QnetBuffer *input,
                               const QnetBuffer *output)
{
    const QnetFilter *const first = (const QnetFilter *)filters->data;
    const gboolean depthwise = is_depthwise(node, input, output);
    const gboolean winograd = !depthwise && input->n_channels >= LEAST_WINOGRAD_CHANNELS &&
                              suits_winograd(&node->window.x) && suits_winograd(&node->window.y);
    const char *const kernel = depthwise                        ? "depthwise"
                               : node->op == QNET_OP_FIXED_CONV ? "fixed-point conv"
                                                                : "conv";
    ConvStep *const conv = qnet_step_new(sizeof *conv, &conv_class, kernel, input, output);
    const QnetPackRequest request = {
        .filters = first,
        .n_filters = (int)filters->len,
        .window_width = node->window.x.size,
        .window_height = node->window.y.size,
        .codes = input->codes,
        .n_channels = input->n_channels,
        .seven_bits = input->seven_bits,
        /* Neighbouring pixels' weights mostly share a sign, which would leave quads few bits. */
        .product = depthwise                               ? QNET_PRODUCT_DEPTHWISE
                   : input->storage == QNET_STORAGE_PIXELS ? QNET_PRODUCT_PAIRS
                                                           : QNET_PRODUCT_QUADS,
        .keep_integers = first->integers && qnet_codes_are_uniform(input->codes, input->n_channels),
        .winograd_2x2 = winograd && kernels->winograd_2x2,
        .winograd_4x4 = winograd && kernels->winograd_4x4 &&
                        (gint64)input->n_channels * output->n_channels <= MOST_WINOGRAD_4X4_WINDOWS,
    };

    conv->step.node = node;
    conv->packed = qnet_pack(&conv->step, &request);
    if (conv->packed.winograd_side)
        qnet_step_name_kernel(&conv->step, " (Winograd)");
    conv->blocks = qnet_step_alloc(&conv->step, qnet_buffer_blocks(output), sizeof *conv->blocks);
    for (int b = 0; b < qnet_buffer_blocks(output); b++)
        memcpy(conv->blocks[b].weight_sums, conv->packed.weight_sums + b * QNET_BLOCK,
               sizeof conv->blocks[b].weight_sums);
    conv->padding = qnet_step_alloc(&conv->step, qnet_buffer_blocks(input), QNET_BLOCK);
    for (int c = 0; c < input->n_channels; c++)
        conv->padding[c] = (guint8)rint(fmin(fmax(input->codes[c].zero, 0), UINT8_MAX));
    return conv;
}

static void finish_as_words(ConvStep *conv, const QnetConvLayer *layer, QnetBuffer *output)
{
    g_autofree double *units = g_new(double, output->n_channels);

    for (int o = 0; o < output->n_channels; o++) {
        const QnetFilter *const filter = &g_array_index(layer->filters, QnetFilter, o);
        QnetConvBlock *const block = &conv->blocks[o / QNET_BLOCK];
        const int lane = o % QNET_BLOCK;

        units[o] = fmax(qnet_tail_least_unit(layer->tail, o, filter->reach), 1e-30);
        block->bias[lane] = conv->packed.sums[o].bias;
        block->scale[lane] = (float)(conv->packed.sums[o].unit / units[o]);
        block->min[lane] = qnet_round_word(filter->activation.min / units[o]);
        block->max[lane] = qnet_round_word(filter->activation.max / units[o]);
    }
    conv->finish = QNET_FINISH_WORDS;
    conv->epilogue = qnet_epilogue_new(&conv->step, layer->tail, units, output->n_channels, output);
}

static void finish_directly(ConvStep *conv, const QnetConvLayer *layer, const QnetBuffer *output)
{
    const QnetGrid *const grid = layer->node->output->grid.kind ? &layer->node->output->grid : NULL;

    for (int o = 0; o < output->n_channels; o++) {
        const QnetFilter *const filter = &g_array_index(layer->filters, QnetFilter, o);
        QnetCode code;

        if (grid)
            qnet_codes_from_grid(&code, 1, grid);

        const QnetFinish finish =
            qnet_set_finish(conv->blocks, o, conv->packed.sums[o], &filter->activation,
                            !output->codes ? NULL
                            : grid         ? &code
                                           : &output->codes[o],
                            grid);
        conv->finish = MAX(conv->finish, finish);
        if (qnet_step_input(&conv->step, 0)->dynamic)
            conv->blocks[o / QNET_BLOCK].offset[o % QNET_BLOCK] = filter->bias;
    }
}

static void set_table(ConvStep *conv, const guint8 *table)
{
    if (table)
        conv->table = memcpy(qnet_step_alloc(&conv->step, 256, 1), table, 256);
}

QnetStep *qnet_conv_step_new(const QnetKernels *kernels, const QnetConvLayer *layer,
                             const QnetBuffer *input, QnetBuffer *output)
{
    g_autoptr(GArray) filters = g_array_copy((GArray *)layer->filters);

    /* An integer bias needs the input's scale, so with a dynamic input it is added as a float. */
    for (guint o = 0; input->dynamic && o < filters->len; o++)
        g_array_index(filters, QnetFilter, o).bias = 0;

    ConvStep *const conv = conv_step_new(kernels, layer->node, filters, input, output);
    if (layer->tail)
        finish_as_words(conv, layer, output);
    else
        finish_directly(conv, layer, output);
    set_table(conv, layer->table);
    if (layer->table)
        qnet_step_name_kernel(&conv->step, "+lookup");
    return &conv->step;
}

static gboolean set_fixed_finish(ConvStep *conv, const QnetNode *node, const GArray *filters)
{
    const float *const addends = qnet_node_input(node, 2)->values;
    const float *const multipliers = qnet_node_input(node, 3)->values;
    const int n_weights =
        g_array_index(filters, QnetFilter, 0).n_inputs * node->window.x.size * node->window.y.size;
    const double largest_sum = (double)n_weights * UINT8_MAX * 128;

    for (guint o = 0; o < filters->len; o++) {
        QnetConvBlock *const block = &conv->blocks[o / QNET_BLOCK];

        if (!(multipliers[o] >= 0 && multipliers[o] <= INT16_MAX &&
              (largest_sum / 1024 + 2) * multipliers[o] + fabsf(addends[o]) < INT32_MAX))
            return FALSE;
        block->bias[o % QNET_BLOCK] = conv->packed.sums[o].bias;
        block->multiplier[o % QNET_BLOCK] = (gint32)multipliers[o];
        block->addend[o % QNET_BLOCK] = (gint32)addends[o];
    }
    conv->finish = QNET_FINISH_FIXED;
    return qnet_rescale_init(&conv->rescale, node->fixed.multiplier, node->fixed.shift, 129);
}

QnetStep *qnet_fixed_conv_step_new(const QnetKernels *kernels, const QnetNode *node,
                                   const guint8 *table, const QnetBuffer *input,
                                   const QnetBuffer *output)
{
    g_autoptr(GArray) filters = g_array_new(FALSE, FALSE, sizeof(QnetFilter));

    qnet_filters_append(filters, node, NULL);
    for (guint o = 0; o < filters->len; o++) {
        g_array_index(filters, QnetFilter, o).integers = TRUE;
        g_array_index(filters, QnetFilter, o).weight_scale = 1;
        g_array_index(filters, QnetFilter, o).bias = 0;
    }

    ConvStep *const conv = conv_step_new(kernels, node, filters, input, output);
    if (!set_fixed_finish(conv, node, filters)) {
        qnet_step_free(&conv->step);
        return NULL;
    }
    set_table(conv, table);
    return &conv->step;
}
