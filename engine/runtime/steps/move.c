/* Steps that only choose among their input's levels. A pixel is 16 bytes, which every compiler
 * moves and compares as one vector, so these need no kernels. */
#include <string.h>

#include "runtime/steps/steps.h"

typedef struct {
    guint8 levels[QNET_BLOCK];
} Pixel;

static Pixel *view_row(const QnetBufferView *view, int block, int y)
{
    return (Pixel *)(view->data + block * view->plane) + (ptrdiff_t)y * view->width;
}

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
    task->scratch_size = pool_row_width(task) * sizeof(Pixel);
}

static void max_pool_row(const QnetTask *task, int block, int y, Pixel *columns)
{
    const QnetWindowAxis down = task->window.y, across = task->window.x;
    const int width = task->output->width;
    Pixel *const output = view_row(task->output, block, y);

    memset(columns, 0, task->scratch_size);
    for (int tap = 0; tap < down.size; tap++) {
        const int row = y * down.stride - down.pad_begin + tap * down.dilation;

        if (row >= 0 && row < task->input->height)
            raise_levels((guint8 *)(columns + across.pad_begin),
                         (const guint8 *)view_row(task->input, block, row),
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
            max_pool_row(task, b, y, (Pixel *)part->scratch);
}

QnetStep *qnet_max_pool_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, prepare_max_pool, run_max_pool};
    QnetStep *const step = qnet_step_new(sizeof *step, &class, "max pool", input, output);

    step->node = node;
    return step;
}

/* The table has the source of each column, then of each row. */
static void prepare_resample(QnetTask *task)
{
    const int width = task->output->width, height = task->output->height;

    task->table = g_new(gint32, (gsize)width + height);
    for (int x = 0; x < width; x++)
        task->table[x] = qnet_sized_graph_source_index(task->sized, task->step->node, 3, x);
    for (int y = 0; y < height; y++)
        task->table[width + y] = qnet_sized_graph_source_index(task->sized, task->step->node, 2, y);
}

static void run_resample(const QnetTask *task, const QnetPart *part)
{
    const QnetSpan rows = qnet_part_share(part, task->output->height, 1);
    const int width = task->output->width;
    const gint32 *const source_columns = task->table, *const source_rows = task->table + width;

    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++) {
        for (int y = rows.begin; y < rows.end; y++) {
            const Pixel *const from = view_row(task->input, b, source_rows[y]);
            Pixel *const to = view_row(task->output, b, y);

            if (y > rows.begin && source_rows[y] == source_rows[y - 1])
                memcpy(to, to - width, width * sizeof *to);
            else
                for (int x = 0; x < width; x++)
                    to[x] = from[source_columns[x]];
        }
    }
}

QnetStep *qnet_resample_step_new(const QnetNode *node, const QnetBuffer *input,
                                 const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, prepare_resample, run_resample};
    QnetStep *const step = qnet_step_new(sizeof *step, &class, "resample", input, output);

    step->node = node;
    return step;
}

typedef struct {
    QnetStep step;
    int first_channel;
} JoinStep;

static void run_join(const QnetTask *task, const QnetPart *part)
{
    const JoinStep *const join = (const JoinStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);
    const int n_pixels = pixels.end - pixels.begin;
    const gboolean aligned = join->first_channel % QNET_BLOCK == 0;

    for (int c = 0; c < qnet_step_input(&join->step, 0)->n_channels;
         c += aligned ? QNET_BLOCK : 1) {
        const int target = join->first_channel + c;
        const Pixel *const from = view_row(task->input, c / QNET_BLOCK, 0) + pixels.begin;
        Pixel *const to = view_row(task->output, target / QNET_BLOCK, 0) + pixels.begin;

        if (aligned)
            memcpy(to, from, n_pixels * sizeof *to);
        else
            for (int i = 0; i < n_pixels; i++)
                to[i].levels[target % QNET_BLOCK] = from[i].levels[c % QNET_BLOCK];
    }
}

QnetStep *qnet_join_step_new(const QnetBuffer *input, const QnetBuffer *output, int first_channel)
{
    static const QnetStepClass class = {.integer = TRUE, .divides = TRUE, .run = run_join};
    JoinStep *const join = qnet_step_new(sizeof *join, &class, "join channels", input, output);

    join->first_channel = first_channel;
    return &join->step;
}
