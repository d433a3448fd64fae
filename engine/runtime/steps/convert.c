/* Steps from one storage to another. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/steps/steps.h"

/* Where channel c of pixel i is in plain storage. */
typedef struct {
    ptrdiff_t channel, pixel;
} PlainStrides;

static PlainStrides plain_strides(const QnetBufferView *picture, int n_channels,
                                  gboolean channels_last)
{
    return channels_last ? (PlainStrides){1, n_channels}
                         : (PlainStrides){(ptrdiff_t)picture->width * picture->height, 1};
}

typedef struct {
    QnetStep step;
    int first_channel, n_channels, first_target;
    gboolean channels_last;
    float *values;     /* of each level; NULL for floats */
    int values_stride; /* from one channel's to the next */
} ExportStep;

static void export_channel(const QnetTask *task, int c, QnetSpan pixels)
{
    const ExportStep *const export = (const ExportStep *)task->step;
    const PlainStrides strides =
        plain_strides(task->input, export->n_channels, export->channels_last);
    const ptrdiff_t pixel_size = qnet_buffer_pixel_size(qnet_step_input(&export->step, 0));
    const int source = export->first_channel + c, lane = source % QNET_BLOCK;
    const guint8 *const plane = task->input->data + source / QNET_BLOCK * task->input->plane;
    float *const to = (float *)task->output->data + (export->first_target + c) * strides.channel;

    if (export->values) {
        const float *const values = export->values + c * export->values_stride;

        for (ptrdiff_t i = pixels.begin; i < pixels.end; i++)
            to[i * strides.pixel] = values[plane[i * pixel_size + lane]];
    } else {
        for (ptrdiff_t i = pixels.begin; i < pixels.end; i++)
            to[i * strides.pixel] = ((const float *)plane)[i * QNET_BLOCK + lane];
    }
}

/* Detectors' heads: a few floats of each pixel, kept together. Four at a time spill into the next
 * pixel's place, so this stops short of the last pixels and returns where. */
static int export_short_pixels(const QnetTask *task, QnetSpan pixels)
{
    const ExportStep *const export = (const ExportStep *)task->step;
    const int n_channels = export->n_channels, lane = export->first_channel % QNET_BLOCK;
    const float *const from =
        (const float *)(task->input->data +
                        export->first_channel / QNET_BLOCK * task->input->plane) +
        lane;
    float *const to = (float *)task->output->data;
    const int end = MAX(pixels.begin, pixels.end - 3);

    for (ptrdiff_t i = pixels.begin; i < end; i++)
        for (int c = 0; c < n_channels; c += 4)
            memcpy(to + i * n_channels + c, from + i * QNET_BLOCK + c, 4 * sizeof *to);
    return end;
}

typedef float Four __attribute__((vector_size(16), aligned(4)));

/* Four neighbouring channels of floats go to their planes, a square of four pixels at a time.
 * Returns the first pixel that is left. */
static int export_four_channels(const QnetTask *task, int c, QnetSpan pixels)
{
    const ExportStep *const export = (const ExportStep *)task->step;
    const ptrdiff_t plane = (ptrdiff_t)task->input->width * task->input->height;
    const int source = export->first_channel + c;
    const float *const from =
        (const float *)(task->input->data + source / QNET_BLOCK * task->input->plane) +
        source % QNET_BLOCK;
    float *const to = (float *)task->output->data + (export->first_target + c) * plane;
    ptrdiff_t i = pixels.begin;

    for (; i + 4 <= pixels.end; i += 4) {
        const Four *const in = (const Four *)(from + i * QNET_BLOCK);
        const Four low01 = __builtin_shufflevector(in[0], in[4], 0, 4, 1, 5);
        const Four high01 = __builtin_shufflevector(in[0], in[4], 2, 6, 3, 7);
        const Four low23 = __builtin_shufflevector(in[8], in[12], 0, 4, 1, 5);
        const Four high23 = __builtin_shufflevector(in[8], in[12], 2, 6, 3, 7);

        *(Four *)(to + i) = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
        *(Four *)(to + plane + i) = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
        *(Four *)(to + 2 * plane + i) = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
        *(Four *)(to + 3 * plane + i) = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
    }
    return (int)i;
}

static void export_chunk(const QnetTask *task, QnetSpan pixels)
{
    const ExportStep *const export = (const ExportStep *)task->step;

    for (int c = 0; c < export->n_channels;) {
        const gboolean four = !export->values && !export->channels_last &&
                              c + 4 <= export->n_channels &&
                              (export->first_channel + c) % QNET_BLOCK + 4 <= QNET_BLOCK;
        const QnetSpan rest = {four ? export_four_channels(task, c, pixels) : pixels.begin,
                               pixels.end};

        for (const int end = c + (four ? 4 : 1); c < end; c++)
            if (rest.begin < rest.end)
                export_channel(task, c, rest);
    }
}

static void run_export(const QnetTask *task, const QnetPart *part)
{
    enum {
        CHUNK = 256
    }; /* pixels whose channels are all taken while they are in the cache */
    const ExportStep *const export = (const ExportStep *)task->step;
    QnetSpan pixels = qnet_part_pixels(part, task->input);

    if (export->channels_last && !export->values && export->n_channels > 1 &&
        export->first_channel % QNET_BLOCK + export->n_channels <= QNET_BLOCK)
        pixels.begin = export_short_pixels(task, pixels);
    for (int begin = pixels.begin; begin < pixels.end; begin += CHUNK)
        export_chunk(task, (QnetSpan){begin, MIN(begin + CHUNK, pixels.end)});
}

static ExportStep *export_step_new(const QnetBuffer *input, int n_channels, gboolean channels_last,
                                   const QnetBuffer *output)
{
    static const QnetStepClass class = {.divides = TRUE, .run = run_export};
    ExportStep *const export = qnet_step_new(sizeof *export, &class, "export", input, output);

    export->n_channels = n_channels;
    export->channels_last = channels_last;
    return export;
}

QnetStep *qnet_export_step_new(const QnetBuffer *input, const QnetGrid *grid, QnetSpan channels,
                               gboolean channels_last, const QnetBuffer *output, int first_target)
{
    ExportStep *const export =
        export_step_new(input, channels.end - channels.begin, channels_last, output);

    export->first_channel = channels.begin;
    export->first_target = first_target;
    if (grid) {
        export->values = qnet_step_alloc(&export->step, 256, sizeof(float));
        for (int level = 0; level < 256; level++)
            export->values[level] =
                qnet_grid_real(grid, level - (int)input->codes[0].zero + grid->zero);
    }
    return &export->step;
}

QnetStep *qnet_unpack_step_new(const float *values, const QnetBuffer *input, gboolean channels_last,
                               const QnetBuffer *output)
{
    ExportStep *const export = export_step_new(input, input->n_channels, channels_last, output);
    const gsize count = (gsize)input->n_channels * 256;

    export->values =
        memcpy(qnet_step_alloc(&export->step, count, sizeof(float)), values, count * sizeof(float));
    export->values_stride = 256;
    return &export->step;
}

typedef struct {
    QnetStep step;
    const QnetGrid *grid;
} ImportStep;

static void import_block(const QnetTask *task, int b, QnetSpan pixels)
{
    const QnetGrid *const grid = ((const ImportStep *)task->step)->grid;
    const int n_lanes = MIN(task->step->output->n_channels - b * QNET_BLOCK, QNET_BLOCK);
    const ptrdiff_t n_pixels = (ptrdiff_t)task->output->width * task->output->height;
    const float *const from = (const float *)task->input->data + n_pixels * b * QNET_BLOCK;
    guint8 *const levels = task->output->data + b * task->output->plane;
    float *const floats = (float *)levels;

    for (ptrdiff_t i = pixels.begin; i < pixels.end; i++) {
        if (grid) {
            for (int c = 0; c < n_lanes; c++)
                levels[i * QNET_BLOCK + c] =
                    qnet_grid_level(grid, from[c * n_pixels + i]) + qnet_grid_offset(grid);
        } else {
            /* The padding takes part in finding a dynamic range. */
            for (int c = 0; c < QNET_BLOCK; c++)
                floats[i * QNET_BLOCK + c] = c < n_lanes ? from[c * n_pixels + i] : 0;
        }
    }
}

static void run_import(const QnetTask *task, const QnetPart *part)
{
    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++)
        import_block(task, b, qnet_part_pixels(part, task->output));
}

QnetStep *qnet_import_step_new(const QnetBuffer *input, const QnetBuffer *output,
                               const QnetGrid *grid)
{
    static const QnetStepClass class = {.divides = TRUE, .run = run_import};
    ImportStep *const import = qnet_step_new(sizeof *import, &class, "import", input, output);

    import->grid = grid;
    return &import->step;
}

typedef struct {
    QnetStep step;
    QnetConvBlock *blocks;
} QuantiseStep;

static void quantise_block(const QnetTask *task, int b, const QnetConvBlock *block, QnetSpan pixels)
{
    const ptrdiff_t start = (ptrdiff_t)pixels.begin * QNET_BLOCK;

    task->kernels->quantise(task->output->data + b * task->output->plane + start,
                            (const float *)(task->input->data + b * task->input->plane) + start,
                            block, pixels.end - pixels.begin);
}

static void run_quantise(const QnetTask *task, const QnetPart *part)
{
    const QuantiseStep *const quantise = (const QuantiseStep *)task->step;

    for (int b = 0; b < qnet_buffer_blocks(quantise->step.output); b++)
        quantise_block(task, b, &quantise->blocks[b], qnet_part_pixels(part, task->output));
}

QnetStep *qnet_quantise_step_new(const QnetBuffer *input, const QnetBuffer *output,
                                 const QnetGrid *grid)
{
    static const QnetStepClass class = {.divides = TRUE, .run = run_quantise};
    QuantiseStep *const quantise =
        qnet_step_new(sizeof *quantise, &class, "quantise", input, output);

    quantise->blocks =
        qnet_step_alloc(&quantise->step, qnet_buffer_blocks(output), sizeof(QnetConvBlock));
    for (int c = 0; c < output->n_channels; c++)
        qnet_set_finish(quantise->blocks, c, (QnetSum){.unit = 1}, &QNET_NO_ACTIVATION,
                        &output->codes[c], grid);
    return &quantise->step;
}

typedef struct {
    QnetStep step;
    QnetDynamic kind;
} DynamicStep;

/* Sets the code of one lane, for the kernel and for the step that reads the levels. */
static void choose_dynamic_code(const QnetTask *task, int c, float least, float most,
                                QnetConvBlock *block)
{
    const gboolean symmetric = ((const DynamicStep *)task->step)->kind == QNET_DYNAMIC_SYMMETRIC;
    const float reach = symmetric ? fmaxf(-least, most) : most - least;
    const int lane = c % QNET_BLOCK;

    block->scale[lane] =
        reach > 1e-30f && reach <= FLT_MAX ? (symmetric ? 127.0f : 255.0f) / reach : 1;
    block->zero[lane] = symmetric ? 128 : (int)rintf(fminf(-least * block->scale[lane], 255));
    block->min[lane] = (float)-block->zero[lane];
    block->max[lane] = (float)(UINT8_MAX - block->zero[lane]);
    task->output->scales[c] = 1 / block->scale[lane];
    task->output->zeros[c] = block->zero[lane];
}

static void extend_ranges(const QnetTask *task, int b, QnetLaneRanges *ranges)
{
    task->kernels->extend_ranges(ranges,
                                 (const float *)(task->input->data + b * task->input->plane),
                                 task->input->width * task->input->height);
}

static QnetLaneRanges range_of_tensor(const QnetTask *task)
{
    QnetLaneRanges ranges = {0};
    float least = 0, most = 0;

    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++)
        extend_ranges(task, b, &ranges);
    for (int lane = 0; lane < QNET_BLOCK; lane++) {
        least = MIN(least, ranges.least[lane]);
        most = MAX(most, ranges.most[lane]);
    }
    for (int lane = 0; lane < QNET_BLOCK; lane++) {
        ranges.least[lane] = least;
        ranges.most[lane] = most;
    }
    return ranges;
}

static void run_dynamic(const QnetTask *task, const QnetPart *part)
{
    const gboolean by_channel = ((const DynamicStep *)task->step)->kind == QNET_DYNAMIC_CHANNELS;
    const QnetLaneRanges shared = by_channel ? (QnetLaneRanges){0} : range_of_tensor(task);

    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++) {
        QnetLaneRanges ranges = shared;
        QnetConvBlock block;

        if (by_channel)
            extend_ranges(task, b, &ranges);
        for (int lane = 0; lane < QNET_BLOCK; lane++)
            choose_dynamic_code(task, b * QNET_BLOCK + lane, ranges.least[lane], ranges.most[lane],
                                &block);
        quantise_block(task, b, &block, (QnetSpan){0, task->output->width * task->output->height});
    }
}

QnetStep *qnet_dynamic_step_new(const QnetBuffer *input, const QnetBuffer *output, QnetDynamic kind)
{
    static const QnetStepClass class = {.run = run_dynamic};
    DynamicStep *const dynamic =
        qnet_step_new(sizeof *dynamic, &class, "dynamic quantise", input, output);

    dynamic->kind = kind;
    return &dynamic->step;
}
