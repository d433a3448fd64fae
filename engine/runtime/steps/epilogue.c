#include "runtime/steps/epilogue.h"

#include <math.h>

/* Words have bits to spare, so they reach further beyond the calibrated range than levels do. */
#define WORD_HEADROOM 1.5

/* Each term leaves room for what it stands for, and keeps that one's gain below 1. */
double qnet_tail_least_unit(const QnetTail *tail, int c, double reach)
{
    return reach * WORD_HEADROOM / INT16_MAX + (tail->curve ? tail->curve->bend_unit : 0) +
           (tail->residual ? tail->residual->codes[c].scale / 127 : 0);
}

static void set_narrowing(QnetNarrowBlock *block, int lane, const QnetActivation *activation,
                          double unit, QnetCode *code)
{
    const double slope = activation->slope;

    block->multiplier[lane] = qnet_fit_multiplier(code, unit, INT16_MAX / fmax(fabs(slope), 1));
    block->negative_multiplier[lane] = qnet_round_word(block->multiplier[lane] * slope);
    block->min[lane] = qnet_round_word(activation->min / code->scale);
    block->max[lane] = qnet_round_word(activation->max / code->scale);
    block->zero[lane] = (gint16)code->zero;
    block->activated |= !qnet_saturation_activates(activation, code);
}

static void add_narrowing(QnetEpilogue *epilogue, QnetStep *step, const QnetTail *tail,
                          const double *units, QnetBuffer *output)
{
    epilogue->narrow_blocks =
        qnet_step_alloc(step, qnet_buffer_blocks(output), sizeof(QnetNarrowBlock));
    if (tail->residual)
        g_ptr_array_add(step->inputs, (gpointer)tail->residual);
    for (int c = 0; c < output->n_channels; c++) {
        QnetNarrowBlock *const block = &epilogue->narrow_blocks[c / QNET_BLOCK];
        const int lane = c % QNET_BLOCK;
        QnetActivation activation = tail->activation;

        if (tail->slopes)
            activation.slope = tail->slopes[c];
        set_narrowing(block, lane, &activation, units[c], &output->codes[c]);
        if (tail->residual) {
            const QnetCode *const code = &tail->residual->codes[c];

            block->residual_zero[lane] = (gint16)code->zero;
            block->residual_gain[lane] = qnet_round_word(code->scale / 128 / units[c] * 32768);
        }
    }
}

QnetEpilogue *qnet_epilogue_new(QnetStep *step, const QnetTail *tail, const double *units,
                                int n_channels, QnetBuffer *output)
{
    QnetEpilogue *const epilogue = qnet_step_alloc(step, 1, sizeof *epilogue);

    if (tail->curve) {
        epilogue->curve = tail->curve->words;
        epilogue->curve_blocks =
            qnet_step_alloc(step, qnet_divide_up(n_channels, QNET_BLOCK), sizeof(QnetCurveBlock));
        for (int c = 0; c < n_channels; c++)
            qnet_curve_set_lane(tail->curve, &epilogue->curve_blocks[c / QNET_BLOCK],
                                c % QNET_BLOCK, units[c]);
        qnet_step_name_kernel(step, "+curve");
    }
    if (tail->residual)
        qnet_step_name_kernel(step, "+add");
    if (output)
        add_narrowing(epilogue, step, tail, units, output);
    return epilogue;
}

void qnet_epilogue_run(const QnetEpilogue *epilogue, const QnetTask *task, guint8 *words,
                       ptrdiff_t plane, QnetSpan blocks, QnetSpan pixels)
{
    const int n_pixels = pixels.end - pixels.begin;

    for (int b = blocks.begin; b < blocks.end; b++, words += plane) {
        const ptrdiff_t at = b * task->output->plane + (ptrdiff_t)pixels.begin * QNET_BLOCK;

        if (epilogue->curve_blocks)
            task->kernels->curve((gint16 *)words, &epilogue->curve, &epilogue->curve_blocks[b],
                                 n_pixels);
        if (epilogue->narrow_blocks)
            task->kernels->narrow(task->output->data + at, (const gint16 *)words,
                                  task->second_input ? task->second_input->data + at : NULL,
                                  &epilogue->narrow_blocks[b], n_pixels);
    }
}
