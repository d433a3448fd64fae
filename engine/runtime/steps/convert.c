/* Steps from one storage to another. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "runtime/steps/steps.h"

#define CHUNK 256 /* pixels whose channels are all taken while they are in the cache */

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

/* A square of four floats a side. The strides are from one of its rows to the next. */
static inline void transpose_square(float *to, ptrdiff_t to_stride, const float *from,
                                    ptrdiff_t from_stride)
{
    const Four a = *(const Four *)from, b = *(const Four *)(from + from_stride);
    const Four c = *(const Four *)(from + 2 * from_stride);
    const Four d = *(const Four *)(from + 3 * from_stride);
    const Four low_ab = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    const Four high_ab = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    const Four low_cd = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    const Four high_cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);

    *(Four *)to = __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5);
    *(Four *)(to + to_stride) = __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7);
    *(Four *)(to + 2 * to_stride) = __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5);
    *(Four *)(to + 3 * to_stride) = __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7);
}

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

    for (; i + 4 <= pixels.end; i += 4)
        transpose_square(to + i, plane, from + i * QNET_BLOCK, QNET_BLOCK);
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

QnetStep *qnet_export_step_new(const QnetBuffer *input, const float *values, QnetSpan channels,
                               gboolean channels_last, const QnetBuffer *output, int first_target)
{
    ExportStep *const export =
        export_step_new(input, channels.end - channels.begin, channels_last, output);

    export->first_channel = channels.begin;
    export->first_target = first_target;
    if (values)
        export->values =
            memcpy(qnet_step_alloc(&export->step, 256, sizeof(float)), values, 256 * sizeof(float));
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

static QnetStep *quantise_step_new(const QnetStepClass *class, const char *kernel,
                                   const QnetBuffer *input, const QnetBuffer *output,
                                   const QnetGrid *grid)
{
    QuantiseStep *const quantise = qnet_step_new(sizeof *quantise, class, kernel, input, output);

    quantise->blocks =
        qnet_step_alloc(&quantise->step, qnet_buffer_blocks(output), sizeof(QnetConvBlock));
    for (int c = 0; c < output->n_channels; c++)
        qnet_set_finish(quantise->blocks, c, (QnetSum){.unit = 1}, &QNET_NO_ACTIVATION,
                        &output->codes[c], grid);
    return &quantise->step;
}

QnetStep *qnet_quantise_step_new(const QnetBuffer *input, const QnetBuffer *output,
                                 const QnetGrid *grid)
{
    static const QnetStepClass class = {.divides = TRUE, .run = run_quantise};

    return quantise_step_new(&class, "quantise", input, output, grid);
}

/* Some pixels of one block, from plain storage to the start of `to`. */
static void interleave(const QnetTask *task, int b, QnetSpan pixels, float *to)
{
    const int n_lanes = MIN(task->step->output->n_channels - b * QNET_BLOCK, QNET_BLOCK);
    const ptrdiff_t plane = (ptrdiff_t)task->output->width * task->output->height;
    const ptrdiff_t count = pixels.end - pixels.begin;
    const float *const from =
        (const float *)task->input->data + plane * b * QNET_BLOCK + pixels.begin;

    /* The padding takes part in finding a dynamic range. */
    if (n_lanes < QNET_BLOCK)
        memset(to, 0, count * QNET_BLOCK * sizeof *to);
    for (int c = 0; c + 4 <= n_lanes; c += 4)
        for (ptrdiff_t i = 0; i + 4 <= count; i += 4)
            transpose_square(to + i * QNET_BLOCK + c, QNET_BLOCK, from + c * plane + i, plane);
    for (int c = 0; c < n_lanes; c++)
        for (ptrdiff_t i = c < (n_lanes & ~3) ? count & ~3 : 0; i < count; i++)
            to[i * QNET_BLOCK + c] = from[c * plane + i];
}

static void import_chunk(const QnetTask *task, int b, QnetSpan pixels, float *scratch)
{
    const QnetBuffer *const output = task->step->output;
    guint8 *const to = task->output->data + b * task->output->plane +
                       (ptrdiff_t)pixels.begin * qnet_buffer_pixel_size(output);

    interleave(task, b, pixels, output->codes ? scratch : (float *)to);
    if (output->codes)
        task->kernels->quantise(to, scratch, &((const QuantiseStep *)task->step)->blocks[b],
                                pixels.end - pixels.begin);
}

static void prepare_import(QnetTask *task)
{
    task->scratch_size = sizeof(float) * CHUNK * QNET_BLOCK;
}

static void run_import(const QnetTask *task, const QnetPart *part)
{
    const QnetSpan pixels = qnet_part_pixels(part, task->output);

    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++)
        for (int begin = pixels.begin; begin < pixels.end; begin += CHUNK)
            import_chunk(task, b, (QnetSpan){begin, MIN(begin + CHUNK, pixels.end)},
                         (float *)part->scratch);
}

QnetStep *qnet_import_step_new(const QnetBuffer *input, const QnetBuffer *output,
                               const QnetGrid *grid)
{
    static const QnetStepClass class = {.divides = TRUE, .prepare = prepare_import, run_import};

    return grid ? quantise_step_new(&class, "import", input, output, grid)
                : qnet_step_new(sizeof(QnetStep), &class, "import", input, output);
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
