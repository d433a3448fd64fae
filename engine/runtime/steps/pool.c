/* Pools of levels. */
#include <math.h>
#include <string.h>

#include "runtime/steps/steps.h"

static void raise_levels(guint8 *restrict maxima, const guint8 *restrict levels, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        maxima[i] = MAX(maxima[i], levels[i]);
}

/* The maxima down each column, with level 0 for padding, which never wins. */
static gint64 pool_row_width(const QnetTask *task)
{
    const QnetWindowAxis *const across = &task->window.x;

    return MAX((gint64)(task->output->width - 1) * across->stride +
                   (across->size - 1) * across->dilation + 1,
               across->pad_begin + task->input->width);
}

static void prepare_max_pool(QnetTask *task)
{
    task->window = qnet_sized_graph_window(task->sized, task->step->node);
    task->scratch_size = pool_row_width(task) * sizeof(QnetPixel);
}

static void max_pool_row(const QnetTask *task, int block, int y, QnetPixel *columns)
{
    const QnetWindowAxis down = task->window.y, across = task->window.x;
    const int width = task->output->width;
    QnetPixel *const output = qnet_view_row(task->output, block, y);

    memset(columns, 0, task->scratch_size);
    for (int tap = 0; tap < down.size; tap++) {
        const int row = y * down.stride - down.pad_begin + tap * down.dilation;

        if (row >= 0 && row < task->input->height)
            raise_levels((guint8 *)(columns + across.pad_begin),
                         (const guint8 *)qnet_view_row(task->input, block, row),
                         (ptrdiff_t)task->input->width * QNET_BLOCK);
    }
    for (int x = 0; x < width; x++)
        output[x] = columns[x * across.stride];
    for (int tap = 1; tap < across.size; tap++)
        for (int x = 0; x < width; x++)
            raise_levels(output[x].levels,
                         columns[x * across.stride + tap * across.dilation].levels, QNET_BLOCK);
}

static void run_max_pool(const QnetTask *task, const QnetPart *part)
{
    const QnetSpan rows = qnet_part_share(part, task->output->height, 1);

    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++)
        for (int y = rows.begin; y < rows.end; y++)
            max_pool_row(task, b, y, (QnetPixel *)part->scratch);
}

QnetStep *qnet_max_pool_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, .prepare = prepare_max_pool, run_max_pool};
    QnetStep *const step = qnet_step_new(sizeof *step, &class, "max pool", input, output);

    step->node = node;
    return step;
}

enum {
    N_DIGITS = 3, /* bytes that hold as much as a float */
    RUN = 1024,   /* pixels that are summed at once */
};

/* Levels that stand for a table's values are summed as fixed-point numbers, a byte at a time. */
typedef struct {
    QnetStep step;
    guint8 (*digits)[256]; /* or NULL; the least significant come first */
    QnetCode code;         /* of those numbers */
} AverageStep;

static void prepare_average(QnetTask *task)
{
    const QnetNode *const node = task->step->node;

    task->scratch_size = RUN * sizeof(QnetPixel);
    if (node->op == QNET_OP_AVERAGE_POOL)
        task->window = qnet_sized_graph_window(task->sized, node);
    else
        task->window = (QnetWindow){.y = {task->input->height, 1}, .x = {task->input->width, 1}};
}

static void sum_run(const QnetTask *task, const guint8 *levels, int count, guint8 *scratch,
                    double totals[QNET_BLOCK])
{
    const AverageStep *const average = (const AverageStep *)task->step;

    for (int i = 0; i < (average->digits ? N_DIGITS : 1); i++) {
        gint32 sums[QNET_BLOCK];

        if (average->digits)
            task->kernels->lookup(scratch, levels, average->digits[i], count);
        task->kernels->sum_pixels(sums, average->digits ? scratch : levels, count);
        for (int lane = 0; lane < QNET_BLOCK; lane++)
            totals[lane] += (double)sums[lane] * (1 << 8 * i);
    }
}

/* `first` is the window's top left pixel. */
static void sum_window(const QnetTask *task, const QnetPixel *first, guint8 *scratch,
                       double totals[QNET_BLOCK])
{
    const int width = task->window.x.size, height = task->window.y.size;
    const gboolean whole_rows = width == task->input->width;
    const int n_runs = whole_rows ? 1 : height, length = whole_rows ? width * height : width;

    for (int run = 0; run < n_runs; run++, first += task->input->width)
        for (int done = 0; done < length; done += RUN)
            sum_run(task, (const guint8 *)(first + done), MIN(length - done, RUN), scratch, totals);
}

static void average_block(const QnetTask *task, int b, guint8 *scratch)
{
    const AverageStep *const average = (const AverageStep *)task->step;
    const QnetBuffer *const input = qnet_step_input(task->step, 0);
    const QnetWindowAxis down = task->window.y, across = task->window.x;
    const int height = (task->input->height - down.size) / down.stride + 1;
    const int width = (task->input->width - across.size) / across.stride + 1;
    const int first = b * QNET_BLOCK, n_lanes = MIN(input->n_channels - first, QNET_BLOCK);
    const ptrdiff_t n_pixels = (ptrdiff_t)width * height;
    const double share = 1.0 / down.size / across.size;
    float *const output = (float *)task->output->data + first * n_pixels;

    for (int i = 0; i < n_pixels; i++) {
        double totals[QNET_BLOCK] = {0};

        sum_window(task,
                   qnet_view_row(task->input, b, i / width * down.stride) +
                       i % width * across.stride,
                   scratch, totals);
        for (int lane = 0; lane < n_lanes; lane++) {
            const QnetCode *const code =
                average->digits ? &average->code : &input->codes[first + lane];

            output[lane * n_pixels + i] =
                (float)((totals[lane] * share - code->zero) * code->scale);
        }
    }
    qnet_grid_round(&task->step->output->tensor->grid, output, n_lanes * n_pixels);
}

static void run_average(const QnetTask *task, const QnetPart *part)
{
    const QnetSpan blocks =
        qnet_part_share(part, qnet_buffer_blocks(qnet_step_input(task->step, 0)), 1);

    for (int b = blocks.begin; b < blocks.end; b++)
        average_block(task, b, part->scratch);
}

static void split_into_digits(AverageStep *average, const float values[256])
{
    double least = values[0], most = values[0];

    for (int level = 1; level < 256; level++) {
        least = fmin(least, values[level]);
        most = fmax(most, values[level]);
    }

    const double scale = most > least ? (most - least) / ((1 << 8 * N_DIGITS) - 1) : 1;
    average->code = (QnetCode){scale, -least / scale};
    average->digits = qnet_step_alloc(&average->step, N_DIGITS, sizeof *average->digits);
    for (int level = 0; level < 256; level++)
        for (int i = 0; i < N_DIGITS; i++)
            average->digits[i][level] = (guint8)(lrint((values[level] - least) / scale) >> 8 * i);
}

QnetStep *qnet_average_step_new(const QnetNode *node, const QnetBuffer *input, const float *values,
                                const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, .prepare = prepare_average, run_average};
    AverageStep *const average =
        qnet_step_new(sizeof *average, &class, "average pool", input, output);

    average->step.node = node;
    if (values)
        split_into_digits(average, values);
    return &average->step;
}
