/* The product of two results: value by value, or a picture by a gate for each of its channels. */
#include "runtime/steps/steps.h"

typedef struct {
    QnetStep step;
    QnetMultiplyBlock *blocks;
} MultiplyStep;

static void run_multiply(const QnetTask *task, const QnetPart *part)
{
    const MultiplyStep *const multiply = (const MultiplyStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);

    for (int b = 0; b < qnet_buffer_blocks(multiply->step.output); b++) {
        const ptrdiff_t at = b * task->output->plane + (ptrdiff_t)pixels.begin * QNET_BLOCK;

        task->kernels->multiply(task->output->data + at, task->input->data + at,
                                task->second_input->data + at, &multiply->blocks[b],
                                pixels.end - pixels.begin);
    }
}

static gboolean gate_fits(const QnetTask *task)
{
    return qnet_views_are_alike(task->input, task->output) &&
           task->second_input->size == task->step->output->n_channels * sizeof(float);
}

/* A gate becomes part of its channel's scale. */
static void run_gate(const QnetTask *task, const QnetPart *part)
{
    const MultiplyStep *const multiply = (const MultiplyStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);
    const float *const gates = (const float *)task->second_input->data;
    const int n_channels = multiply->step.output->n_channels;

    for (int b = 0; b < qnet_buffer_blocks(multiply->step.output); b++) {
        const ptrdiff_t at = b * task->output->plane + (ptrdiff_t)pixels.begin * QNET_BLOCK;
        QnetMultiplyBlock block = multiply->blocks[b];

        for (int lane = 0; lane < MIN(n_channels - b * QNET_BLOCK, QNET_BLOCK); lane++)
            block.scale[lane] *= gates[b * QNET_BLOCK + lane];
        task->kernels->multiply(task->output->data + at, task->input->data + at, NULL, &block,
                                pixels.end - pixels.begin);
    }
}

QnetStep *qnet_multiply_step_new(const QnetActivation *activation, const QnetBuffer *a,
                                 const QnetBuffer *b, const QnetBuffer *output,
                                 const QnetGrid *grid)
{
    static const QnetStepClass by_levels = {
        .integer = TRUE, .divides = TRUE, qnet_task_keeps_size, .run = run_multiply};
    static const QnetStepClass by_gate = {
        .integer = TRUE, .divides = TRUE, gate_fits, .run = run_gate};
    MultiplyStep *const multiply = qnet_step_new(sizeof *multiply, b->codes ? &by_levels : &by_gate,
                                                 b->codes ? "multiply" : "gate", a, output);

    g_ptr_array_add(multiply->step.inputs, (gpointer)b);
    multiply->blocks =
        qnet_step_alloc(&multiply->step, qnet_buffer_blocks(output), sizeof *multiply->blocks);
    for (int c = 0; c < output->n_channels; c++) {
        QnetMultiplyBlock *const block = &multiply->blocks[c / QNET_BLOCK];
        const int lane = c % QNET_BLOCK;
        const QnetSum product = {.unit = a->codes[c].scale * (b->codes ? b->codes[c].scale : 1)};
        QnetConvBlock finish;

        qnet_set_finish(&finish, lane, product, activation, &output->codes[c], grid);
        block->a_zero[lane] = (gint32)a->codes[c].zero;
        block->b_zero[lane] = b->codes ? (gint32)b->codes[c].zero : 0;
        block->scale[lane] = finish.scale[lane];
        block->min[lane] = finish.min[lane];
        block->max[lane] = finish.max[lane];
        block->zero[lane] = finish.zero[lane];
    }
    return &multiply->step;
}
