/* Bilinear resizing of levels: down the columns into words of 256 times a level, then along the
 * row. The loops are in a form that every compiler makes SIMD. */
#include "runtime/steps/steps.h"

typedef struct {
    gint32 first, second;
    gint32 weight; /* of the second, in 65,535ths */
} Source;

static Source find_source(const QnetTask *task, int axis, int position, int size)
{
    const double coordinate =
        qnet_sized_graph_source_coordinate(task->sized, task->step->node, axis, position);
    const int first = (int)coordinate;

    return (Source){first, MIN(first + 1, size - 1),
                    (gint32)((coordinate - first) * G_MAXUINT16 + 0.5)};
}

/* The table has the source of each column, then of each row. */
static void prepare(QnetTask *task)
{
    const int width = task->output->width, height = task->output->height;
    Source *const sources = g_new(Source, (gsize)width + height);

    for (int x = 0; x < width; x++)
        sources[x] = find_source(task, 3, x, task->input->width);
    for (int y = 0; y < height; y++)
        sources[width + y] = find_source(task, 2, y, task->input->height);
    task->table = (gint32 *)sources;
    task->scratch_size = (guint64)task->input->width * QNET_BLOCK * sizeof(guint16);
}

static void blend_rows(guint16 *restrict words, const guint8 *upper, const guint8 *lower,
                       guint16 weight, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        words[i] = (guint16)(upper[i] * (256 - weight) + lower[i] * weight);
}

static guint16 multiply_high(guint16 a, guint16 b)
{
    return (guint16)((guint32)a * b >> 16);
}

static void blend_columns(guint8 *restrict levels, const guint16 *words, const Source *columns,
                          int width)
{
    for (int x = 0; x < width; x++, levels += QNET_BLOCK) {
        const guint16 *const left = words + (ptrdiff_t)columns[x].first * QNET_BLOCK;
        const guint16 *const right = words + (ptrdiff_t)columns[x].second * QNET_BLOCK;
        const guint16 weight = (guint16)columns[x].weight, rest = G_MAXUINT16 - weight;

#pragma GCC unroll 1
        for (int c = 0; c < QNET_BLOCK; c++)
            levels[c] =
                (guint16)(multiply_high(left[c], rest) + multiply_high(right[c], weight) + 129) >>
                8;
    }
}

static void run(const QnetTask *task, const QnetPart *part)
{
    const QnetSpan rows = qnet_part_share(part, task->output->height, 1);
    const Source *const columns = (const Source *)task->table;
    guint16 *const words = (guint16 *)part->scratch;

    for (int b = 0; b < qnet_buffer_blocks(task->step->output); b++) {
        for (int y = rows.begin; y < rows.end; y++) {
            const Source row = columns[task->output->width + y];

            blend_rows(words, (const guint8 *)qnet_view_row(task->input, b, row.first),
                       (const guint8 *)qnet_view_row(task->input, b, row.second),
                       (guint16)((row.weight + 128) >> 8),
                       (ptrdiff_t)task->input->width * QNET_BLOCK);
            blend_columns((guint8 *)qnet_view_row(task->output, b, y), words, columns,
                          task->output->width);
        }
    }
}

QnetStep *qnet_interpolate_step_new(const QnetNode *node, const QnetBuffer *input,
                                    const QnetBuffer *output)
{
    static const QnetStepClass class = {.integer = TRUE, .divides = TRUE, .prepare = prepare, run};
    QnetStep *const step = qnet_step_new(sizeof *step, &class, "interpolate", input, output);

    step->node = node;
    return step;
}
