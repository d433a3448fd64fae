/* Steps that only choose among their input's levels. */
#include <string.h>

#include "runtime/steps/steps.h"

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
            const QnetPixel *const from = qnet_view_row(task->input, b, source_rows[y]);
            QnetPixel *const to = qnet_view_row(task->output, b, y);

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
        .integer = TRUE, .divides = TRUE, .prepare = prepare_resample, run_resample};
    QnetStep *const step = qnet_step_new(sizeof *step, &class, "resample", input, output);

    step->node = node;
    return step;
}

/* One block's share of another. */
typedef struct {
    int target;
    guint source_buffer; /* its index in the program */
    int source_block;
    guint8 lanes[QNET_BLOCK];
} Share;

typedef struct {
    QnetStep step;
    Share *shares; /* in order of target */
    int n_shares;
} GatherStep;

static void run_gather(const QnetTask *task, const QnetPart *part)
{
    const GatherStep *const gather = (const GatherStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);
    const Share *const end = gather->shares + gather->n_shares;

    for (const Share *share = gather->shares; share < end;) {
        const int target = share->target;
        QnetGatherSource sources[QNET_BLOCK];
        int n_sources = 0;

        for (; share < end && share->target == target; share++, n_sources++) {
            const QnetPixel *const from =
                qnet_view_row(&task->views[share->source_buffer], share->source_block, 0);

            sources[n_sources].levels = (const guint8 *)(from + pixels.begin);
            memcpy(sources[n_sources].lanes, share->lanes, QNET_BLOCK);
        }
        task->kernels->gather((guint8 *)(qnet_view_row(task->output, target, 0) + pixels.begin),
                              sources, n_sources, pixels.end - pixels.begin);
    }
}

static Share *find_share(GatherStep *gather, int target, QnetChannel channel)
{
    const Share wanted = {target, channel.buffer->index, channel.index / QNET_BLOCK};

    for (int i = gather->n_shares - 1; i >= 0 && gather->shares[i].target == target; i--)
        if (gather->shares[i].source_buffer == wanted.source_buffer &&
            gather->shares[i].source_block == wanted.source_block)
            return &gather->shares[i];

    Share *const share = &gather->shares[gather->n_shares++];
    *share = wanted;
    memset(share->lanes, QNET_NO_LANE, QNET_BLOCK);
    if (!g_ptr_array_find(gather->step.inputs, channel.buffer, NULL))
        g_ptr_array_add(gather->step.inputs, channel.buffer);
    return share;
}

QnetStep *qnet_gather_step_new(const QnetChannel *channels, const gboolean *in_place,
                               const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, qnet_task_keeps_size, .run = run_gather};
    GatherStep *const gather =
        qnet_step_new(sizeof *gather, &class, "gather channels", NULL, output);

    gather->shares = qnet_step_alloc(&gather->step, output->n_channels, sizeof *gather->shares);
    for (int c = 0; c < output->n_channels; c++)
        if (channels[c].buffer && !in_place[c / QNET_BLOCK])
            find_share(gather, c / QNET_BLOCK, channels[c])->lanes[c % QNET_BLOCK] =
                channels[c].index % QNET_BLOCK;
    return &gather->step;
}

typedef struct {
    QnetStep step;
    int side;
} DepthToSpaceStep;

static void run_depth_to_space(const QnetTask *task, const QnetPart *part)
{
    const int side = ((const DepthToSpaceStep *)task->step)->side;
    const int n_blocks = qnet_buffer_blocks(task->step->output), width = task->input->width;
    const QnetSpan rows = qnet_part_share(part, task->output->height, side);

    for (int b = 0; b < n_blocks; b++) {
        for (int y = rows.begin; y < rows.end; y++) {
            for (int column = 0; column < side; column++) {
                const int group = y % side * side + column;
                const QnetPixel *const from =
                    qnet_view_row(task->input, group * n_blocks + b, y / side);
                QnetPixel *const to = qnet_view_row(task->output, b, y) + column;

                for (ptrdiff_t x = 0; x < width; x++)
                    to[x * side] = from[x];
            }
        }
    }
}

QnetStep *qnet_depth_to_space_step_new(int side, const QnetBuffer *input, const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, .run = run_depth_to_space};
    DepthToSpaceStep *const move =
        qnet_step_new(sizeof *move, &class, "depth to space", input, output);

    move->side = side;
    return &move->step;
}
