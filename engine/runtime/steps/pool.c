/* Pools of levels. */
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

static void prepare_average(QnetTask *task)
{
    const QnetNode *const node = task->step->node;

    if (node->op == QNET_OP_AVERAGE_POOL)
        task->window = qnet_sized_graph_window(task->sized, node);
    else
        task->window = (QnetWindow){.y = {task->input->height, 1}, .x = {task->input->width, 1}};
}

/* `first` is the window's top left pixel. */
static void sum_window(const QnetTask *task, const QnetPixel *first, double totals[QNET_BLOCK])
{
    enum {
        MAX_RUN = 1 << 23 /* pixels whose levels sum to less than 2^31 */
    };
    const int width = task->window.x.size, height = task->window.y.size;
    const gboolean whole_rows = width == task->input->width;
    const int n_runs = whole_rows ? 1 : height, length = whole_rows ? width * height : width;

    for (int run = 0; run < n_runs; run++, first += task->input->width) {
        for (int done = 0; done < length; done += MAX_RUN) {
            gint32 sums[QNET_BLOCK];

            task->kernels->sum_pixels(sums, (const guint8 *)(first + done),
                                      MIN(length - done, MAX_RUN));
            for (int lane = 0; lane < QNET_BLOCK; lane++)
                totals[lane] += sums[lane];
        }
    }
}

static void average_block(const QnetTask *task, int b)
{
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
                   totals);
        for (int lane = 0; lane < n_lanes; lane++) {
            const QnetCode *const code = &input->codes[first + lane];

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
        average_block(task, b);
}

QnetStep *qnet_average_step_new(const QnetNode *node, const QnetBuffer *input,
                                const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, .prepare = prepare_average, run_average};
    QnetStep *const step = qnet_step_new(sizeof *step, &class, "average pool", input, output);

    step->node = node;
    return step;
}
