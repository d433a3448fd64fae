/* Steps in which each result depends only on the values at its own place. */
#include <string.h>

#include "runtime/steps/steps.h"

/* A blend is a depthwise convolution whose taps are its inputs. */
typedef struct {
    QnetStep step;
    gint32 *weights;
    QnetConvBlock *blocks;
    QnetFinish finish;
} BlendStep;

static void run_blend(const QnetTask *task, const QnetPart *part)
{
    const BlendStep *const blend = (const BlendStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);
    const gint32 offsets[] = {
        0, task->second_input ? (gint32)(task->second_input->data - task->input->data) : 0};

    task->kernels->conv(&(QnetConv){
        .input = task->input->data + (ptrdiff_t)pixels.begin * QNET_BLOCK,
        .column_step = QNET_BLOCK,
        .input_plane = task->input->plane,
        .offsets = offsets,
        .n_steps = (int)blend->step.inputs->len,
        .product = QNET_PRODUCT_DEPTHWISE,
        .weights = blend->weights,
        .blocks = blend->blocks,
        .n_blocks = qnet_buffer_blocks(blend->step.output),
        .finish = blend->finish,
        .output = task->output->data +
                  (ptrdiff_t)pixels.begin * qnet_buffer_pixel_size(blend->step.output),
        .output_plane = task->output->plane,
        .width = pixels.end - pixels.begin,
        .n_pixels = pixels.end - pixels.begin,
    });
}

QnetStep *qnet_blend_step_new(const QnetBlend *channels, const QnetBuffer *a, const QnetBuffer *b,
                              const QnetBuffer *output, const QnetGrid *grid)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, qnet_task_keeps_size, .run = run_blend};
    const int n_terms = b ? 2 : 1, n_blocks = qnet_buffer_blocks(output);
    BlendStep *const blend = qnet_step_new(sizeof *blend, &class, b ? "add" : "rescale", a, output);

    if (b)
        g_ptr_array_add(blend->step.inputs, (gpointer)b);
    blend->weights = qnet_step_alloc(&blend->step, (gsize)n_blocks * n_terms, QNET_STEP_SIZE);
    blend->blocks = qnet_step_alloc(&blend->step, n_blocks, sizeof *blend->blocks);
    for (int c = 0; c < output->n_channels; c++) {
        const QnetBlend *const channel = &channels[c];
        const QnetTerm terms[] = {{channel->factors[0], &a->codes[c]},
                                  {channel->factors[1], b ? &b->codes[c] : NULL}};
        gint16 weights[G_N_ELEMENTS(terms)];
        const QnetSum sum =
            qnet_sum_round(terms, n_terms, channel->bias, QNET_PRODUCT_DEPTHWISE, weights);
        const QnetFinish finish = qnet_set_finish(blend->blocks, c, sum, &channel->activation,
                                                  output->codes ? &output->codes[c] : NULL, grid);

        blend->finish = MAX(blend->finish, finish);
        for (int i = 0; i < n_terms; i++)
            blend->weights[(c / QNET_BLOCK * n_terms + i) * QNET_BLOCK + c % QNET_BLOCK] =
                weights[i];
    }
    return &blend->step;
}

typedef struct {
    QnetStep step;
    guint8 *tables;
    int n_tables;
} LookupStep;

static void run_lookup(const QnetTask *task, const QnetPart *part)
{
    const LookupStep *const lookup = (const LookupStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);
    const int pixel_size = qnet_buffer_pixel_size(lookup->step.output);
    const int size = (pixels.end - pixels.begin) * pixel_size;

    for (int b = 0; b < qnet_buffer_blocks(lookup->step.output); b++) {
        const ptrdiff_t start = b * task->output->plane + (ptrdiff_t)pixels.begin * pixel_size;
        const guint8 *const from = task->input->data + start;
        guint8 *const to = task->output->data + start;

        if (lookup->n_tables == 1) {
            task->kernels->lookup(to, from, lookup->tables, qnet_divide_up(size, QNET_BLOCK));
            continue;
        }
        for (int c = 0; c < MIN(lookup->n_tables - b * QNET_BLOCK, QNET_BLOCK); c++) {
            const guint8 *const table = lookup->tables + (gsize)(b * QNET_BLOCK + c) * 256;

            for (int i = c; i < size; i += pixel_size)
                to[i] = table[from[i]];
        }
    }
}

QnetStep *qnet_lookup_step_new(const guint8 *tables, int n_tables, const QnetBuffer *input,
                               const QnetBuffer *output)
{
    static const QnetStepClass class = {.integer = TRUE, .divides = TRUE, .run = run_lookup};
    LookupStep *const lookup = qnet_step_new(sizeof *lookup, &class, "lookup", input, output);

    lookup->n_tables =
        memcmp(tables, tables + 256, (gsize)(n_tables - 1) * 256) == 0 ? 1 : n_tables;
    lookup->tables = qnet_step_alloc(&lookup->step, lookup->n_tables, 256);
    memcpy(lookup->tables, tables, (gsize)lookup->n_tables * 256);
    return &lookup->step;
}

typedef struct {
    QnetStep step;
    QnetFixedAdd constants;
    guint8 *table;
} FixedAddStep;

static void run_fixed_add(const QnetTask *task, const QnetPart *part)
{
    const FixedAddStep *const add = (const FixedAddStep *)task->step;
    const QnetSpan pixels = qnet_part_pixels(part, task->output);

    for (int b = 0; b < qnet_buffer_blocks(add->step.output); b++) {
        const ptrdiff_t start = b * task->output->plane + (ptrdiff_t)pixels.begin * QNET_BLOCK;
        guint8 *const sums = task->output->data + start;

        task->kernels->fixed_add(sums, task->input->data + start, task->second_input->data + start,
                                 &add->constants, pixels.end - pixels.begin);
        if (add->table)
            task->kernels->lookup(sums, sums, add->table, pixels.end - pixels.begin);
    }
}

QnetStep *qnet_fixed_add_step_new(const QnetNode *node, const guint8 *table, const QnetBuffer *a,
                                  const QnetBuffer *b, const QnetBuffer *output)
{
    static const QnetStepClass class = {
        .integer = TRUE, .divides = TRUE, qnet_task_keeps_size, .run = run_fixed_add};
    const QnetFixedPoint *const fixed = &node->fixed;
    QnetFixedAdd constants = {.a_zero = (int)a->codes[0].zero, .b_zero = (int)b->codes[0].zero};

    if (!qnet_rescale_init(&constants.of_a, fixed->a_multiplier, fixed->a_shift, 0) ||
        !qnet_rescale_init(&constants.of_sum, fixed->multiplier, fixed->shift, 129))
        return NULL;

    FixedAddStep *const add = qnet_step_new(sizeof *add, &class, "fixed-point add", a, output);
    g_ptr_array_add(add->step.inputs, (gpointer)b);
    add->constants = constants;
    if (table)
        add->table = memcpy(qnet_step_alloc(&add->step, 256, 1), table, 256);
    return &add->step;
}

static void run_sigmoid(const QnetTask *task, const QnetPart *part)
{
    const QnetSpan span = qnet_part_share(part, (int)(task->output->size / sizeof(float)), 16);

    task->kernels->sigmoid((float *)task->output->data + span.begin,
                           (const float *)task->input->data + span.begin, span.end - span.begin);
}

QnetStep *qnet_sigmoid_step_new(const QnetBuffer *input, const QnetBuffer *output)
{
    static const QnetStepClass class = {.divides = TRUE, .run = run_sigmoid};

    return qnet_step_new(sizeof(QnetStep), &class, "sigmoid", input, output);
}
