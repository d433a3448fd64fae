#include "runtime/lower/state.h"

#include "graph/uses.h"
#include "runtime/estimate.h"

/* Layers beyond this stay in float. Padding to blocks could otherwise blow a small file up. */
#define PACKING_BUDGET ((gint64)256 << 20)

static void trace_forwards(QnetLowering *lowering, const QnetGraph *graph)
{
    for (guint i = 0; i < graph->tensors->len; i++) {
        const QnetTensor *const tensor = graph->tensors->pdata[i];

        lowering->forms[i].readers = g_ptr_array_new();
        lowering->forms[i].grid = tensor->grid.kind ? &tensor->grid : NULL;
    }
    for (guint i = 0; i < graph->outputs->len; i++)
        qnet_forms(lowering, graph->outputs->pdata[i])->is_output = TRUE;
    for (guint i = 0; i < graph->nodes->len; i++) {
        QnetNode *const node = graph->nodes->pdata[i];
        QnetForms *const result = qnet_forms(lowering, node->output);

        if (qnet_lowering_is_known(lowering, node->output))
            continue;
        for (guint j = 0; j < node->inputs->len; j++)
            if (qnet_node_input(node, j))
                g_ptr_array_add(qnet_forms(lowering, qnet_node_input(node, j))->readers, node);
        if (!result->grid && qnet_node_only_moves(node) && !qnet_node_has_activation(node))
            result->grid = qnet_forms(lowering, qnet_node_input(node, 0))->grid;
    }
}

static gboolean works_on_levels(const QnetNode *node)
{
    return node->op == QNET_OP_CONV || node->op == QNET_OP_AVERAGE_POOL ||
           node->op == QNET_OP_REDUCE_MEAN;
}

/* A shuffle of channels passes through tensors that are not images. */
static gboolean can_pass_levels(const QnetLowering *lowering, const QnetNode *node)
{
    return qnet_lowering_is_image(lowering, node->output) ||
           (qnet_node_only_moves(node) && qnet_example_shape(lowering, node->output)->rank >= 3);
}

static void trace_backwards(QnetLowering *lowering, const QnetGraph *graph)
{
    for (guint i = graph->nodes->len; i-- > 0;) {
        const QnetNode *const node = graph->nodes->pdata[i];
        const gboolean passes_on =
            qnet_forms(lowering, node->output)->feeds_conv && can_pass_levels(lowering, node);

        for (guint j = 0; j < node->inputs->len; j++)
            if (qnet_node_input(node, j) && (works_on_levels(node) || passes_on))
                qnet_forms(lowering, qnet_node_input(node, j))->feeds_conv = TRUE;
    }
}

/* The channels that DEPTH_TO_SPACE makes into one need one code. */
static void merge_ranges(const QnetNode *node, GArray *ranges)
{
    const int area = node->blocks.size * node->blocks.size, n_channels = (int)ranges->len / area;
    const int next = node->blocks.channels_first ? 1 : n_channels;

    for (int c = 0; c < n_channels; c++) {
        QnetRange *const first =
            &g_array_index(ranges, QnetRange, node->blocks.channels_first ? c * area : c);

        for (int i = 1; i < area; i++) {
            first->min = MIN(first->min, first[i * next].min);
            first->max = MAX(first->max, first[i * next].max);
        }
        for (int i = 1; i < area; i++)
            first[i * next] = (QnetRange){first->min, first->max, first[i * next].mean};
    }
}

/* A pooled tensor gave calibration one value a picture, which is too few to trust, and it costs
 * nothing to measure in each run. */
static gboolean suits_ranges(const QnetLowering *lowering, const QnetTensor *tensor,
                             const GArray *ranges)
{
    const int *const dims = qnet_example_shape(lowering, tensor)->dims;

    return ranges && qnet_lowering_is_image(lowering, tensor) && (int)ranges->len == dims[1] &&
           (dims[2] * dims[3] > 1 || !tensor->producer);
}

static void find_ranges(QnetLowering *lowering, const QnetGraph *graph)
{
    g_autoptr(GPtrArray) estimates =
        lowering->picture ? qnet_estimate_ranges(lowering->example, lowering->picture) : NULL;

    for (guint i = 0; i < graph->tensors->len; i++) {
        const QnetTensor *const tensor = graph->tensors->pdata[i];
        GArray *const ranges = estimates ? estimates->pdata[i] : tensor->ranges;

        if (suits_ranges(lowering, tensor, ranges))
            lowering->forms[i].ranges = g_array_copy(ranges);
    }
    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = graph->nodes->pdata[i];
        GArray *const ranges = qnet_forms(lowering, qnet_node_input(node, 0))->ranges;

        if (node->op == QNET_OP_DEPTH_TO_SPACE && ranges)
            merge_ranges(node, ranges);
    }
}

void qnet_lowering_init(QnetLowering *lowering, QnetProgram *program, const QnetSizedGraph *example,
                        const QnetProgramOptions *options)
{
    const QnetGraph *const graph = example->graph;
    const QnetPictureInput *const picture = options->picture;

    *lowering = (QnetLowering){
        .example = example,
        .trial = *example,
        .picture = picture,
        .use_float = options->use_float,
        .forms = g_new0(QnetForms, graph->tensors->len),
        .kernels = program->kernels,
        .buffers = program->buffers,
        .steps = program->steps,
        .packing_budget = PACKING_BUDGET,
    };
    lowering->trial.values = g_memdup2(example->values, graph->tensors->len * sizeof(QnetValue));
    trace_forwards(lowering, graph);
    trace_backwards(lowering, graph);
    for (guint i = 0; i < graph->inputs->len; i++) {
        const QnetTensor *const input = graph->inputs->pdata[i];

        if (picture)
            qnet_lowering_add_source_pixels(lowering, input);
        else
            qnet_forms(lowering, input)->plain =
                qnet_lowering_new_buffer(lowering, input, QNET_STORAGE_PLAIN);
    }
    if (!options->use_float)
        find_ranges(lowering, graph);
}

void qnet_lowering_clear(QnetLowering *lowering)
{
    for (guint i = 0; i < lowering->example->graph->tensors->len; i++) {
        g_ptr_array_unref(lowering->forms[i].readers);
        g_clear_pointer(&lowering->forms[i].ranges, g_array_unref);
        g_clear_pointer(&lowering->forms[i].channels, g_array_unref);
        g_free(lowering->forms[i].picture);
        g_free(lowering->forms[i].mapping);
    }
    g_free(lowering->trial.values);
    g_free(lowering->forms);
}

static gboolean is_channels_last_picture(const QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetPicture *const picture = qnet_forms(lowering, tensor)->picture;

    return picture && picture->channels_last;
}

gboolean qnet_lowering_is_image(const QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetShape *const shape = qnet_example_shape(lowering, tensor);

    return shape->rank == 4 && shape->dims[0] == 1 && shape->dims[1] <= QNET_MAX_CHANNELS &&
           qnet_shape_elements(shape) > 0 && !qnet_lowering_is_known(lowering, tensor) &&
           !tensor->integer && !is_channels_last_picture(lowering, tensor);
}

gboolean qnet_lowering_has_codes(const QnetLowering *lowering, const QnetTensor *tensor)
{
    return qnet_forms(lowering, tensor)->grid || qnet_forms(lowering, tensor)->ranges;
}

gboolean qnet_lowering_is_bare(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetGrid *const before = qnet_forms(lowering, qnet_node_input(node, 0))->grid;
    const QnetGrid *const after = &node->output->grid;

    if (qnet_node_has_activation(node))
        return FALSE;
    return !after->kind || (qnet_node_only_moves(node) && before && before->kind == after->kind &&
                            before->scale == after->scale && before->zero == after->zero &&
                            before->min >= after->min && before->max <= after->max &&
                            qnet_grid_offset(before) == qnet_grid_offset(after));
}

const QnetNode *qnet_lowering_sole_reader(const QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(lowering, tensor);

    return forms->readers->len == 1 && !forms->is_output ? forms->readers->pdata[0] : NULL;
}

QnetBuffer *qnet_lowering_new_buffer(QnetLowering *lowering, const QnetTensor *tensor,
                                     QnetStorage storage)
{
    QnetBuffer *const buffer = g_new(QnetBuffer, 1);

    *buffer = (QnetBuffer){
        .index = lowering->buffers->len, .tensor = tensor, .storage = storage, .base = buffer};
    if (storage != QNET_STORAGE_PLAIN) {
        buffer->n_channels = buffer->tensor_channels =
            qnet_example_shape(lowering, tensor)->dims[1];
        lowering->packing_budget -=
            (gint64)qnet_buffer_blocks(buffer) * 4 * (gint64)sizeof(QnetConvBlock);
    }
    if (storage == QNET_STORAGE_LEVELS)
        buffer->codes = g_new0(QnetCode, buffer->n_channels);
    g_ptr_array_add(lowering->buffers, buffer);
    return buffer;
}

gboolean qnet_lowering_wants_levels(const QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(lowering, tensor);

    return forms->grid || (forms->feeds_conv && qnet_lowering_has_codes(lowering, tensor));
}

gboolean qnet_lowering_inputs_suit_levels(const QnetLowering *lowering, const QnetNode *node)
{
    gboolean any_levels = FALSE;

    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (qnet_forms(lowering, input)->levels)
            any_levels = TRUE;
        else if (!qnet_lowering_is_image(lowering, input) ||
                 !qnet_lowering_wants_levels(lowering, input))
            return FALSE;
    }
    return any_levels;
}

QnetBuffer *qnet_lowering_new_result(QnetLowering *lowering, const QnetTensor *tensor,
                                     gboolean as_levels)
{
    QnetForms *const forms = qnet_forms(lowering, tensor);

    if (!as_levels) {
        forms->first_channel = 0;
        return forms->floats = qnet_lowering_new_buffer(lowering, tensor, QNET_STORAGE_FLOATS);
    }

    QnetBuffer *const levels = forms->levels =
        qnet_lowering_new_buffer(lowering, tensor, QNET_STORAGE_LEVELS);
    if (forms->grid)
        qnet_codes_from_grid(levels->codes, levels->n_channels, forms->grid);
    else
        qnet_codes_from_ranges(levels->codes, forms->ranges,
                               tensor->producer ? &tensor->producer->activation
                                                : &QNET_NO_ACTIVATION);
    return levels;
}

void qnet_lowering_claim(QnetLowering *lowering, const QnetNode *node, QnetStep *step)
{
    qnet_step_add_layer(step, node);
    qnet_forms(lowering, node->output)->done = TRUE;
}

void qnet_lowering_add_step(QnetLowering *lowering, QnetStep *step, const QnetNode *node)
{
    if (node)
        qnet_step_add_layer(step, node);
    else if (step->layers->len == 0)
        g_string_append(step->layers, step->output->tensor->name);
    g_ptr_array_add(lowering->steps, step);
}

QnetBlend *qnet_blends_new(int n_channels, const QnetActivation *activation)
{
    QnetBlend *const blends = g_new(QnetBlend, n_channels);

    for (int c = 0; c < n_channels; c++)
        blends[c] = (QnetBlend){.factors = {1, 1}, .activation = *activation};
    return blends;
}

/* The tensor must have levels. */
static QnetBuffer *fill_levels(QnetLowering *lowering, const QnetTensor *tensor)
{
    QnetForms *const forms = qnet_forms(lowering, tensor);
    g_autoptr(GArray) channels = g_steal_pointer(&forms->channels);

    g_assert(forms->levels);
    if (channels)
        qnet_lowering_assemble(lowering, (const QnetChannel *)channels->data, forms->levels);
    return forms->levels;
}

static QnetBuffer *dequantise(QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetBuffer *const levels = fill_levels(lowering, tensor);
    g_autofree QnetBlend *blends = qnet_blends_new(levels->n_channels, &QNET_NO_ACTIVATION);
    QnetBuffer *const floats = qnet_lowering_new_result(lowering, tensor, FALSE);

    qnet_lowering_add_step(lowering, qnet_blend_step_new(blends, levels, NULL, floats, NULL), NULL);
    return floats;
}

void qnet_lowering_tabulate(const QnetLowering *lowering, const QnetTensor *tensor,
                            const QnetCode *code, float values[256])
{
    const QnetMapping *const mapping = qnet_forms(lowering, tensor)->mapping;
    const QnetGrid *const grid = qnet_forms(lowering, tensor)->grid;

    for (int level = 0; level < 256; level++)
        values[level] = mapping ? mapping->values[level]
                        : grid  ? qnet_grid_real(grid, level - (int)code->zero + grid->zero)
                                : (float)((level - code->zero) * code->scale);
}

QnetStep *qnet_lowering_export(QnetLowering *lowering, const QnetTensor *tensor,
                               gboolean channels_last, const QnetBuffer *output, int first_target)
{
    const QnetForms *const forms = qnet_forms(lowering, tensor);
    const int n_channels = qnet_example_shape(lowering, tensor)->dims[1];

    if (forms->mapping || (forms->levels && forms->grid)) {
        const QnetBuffer *const levels = qnet_lowering_get_unmapped(lowering, tensor);
        float values[256];

        qnet_lowering_tabulate(lowering, tensor, levels->codes, values);
        return qnet_export_step_new(levels, values, (QnetSpan){0, n_channels}, channels_last,
                                    output, first_target);
    }

    const QnetBuffer *const floats = forms->floats ? forms->floats : dequantise(lowering, tensor);
    return qnet_export_step_new(floats, NULL,
                                (QnetSpan){forms->first_channel, forms->first_channel + n_channels},
                                channels_last, output, first_target);
}

QnetBuffer *qnet_lowering_get_plain(QnetLowering *lowering, const QnetTensor *tensor)
{
    QnetForms *const forms = qnet_forms(lowering, tensor);

    if (forms->plain)
        return forms->plain;
    forms->plain = qnet_lowering_new_buffer(lowering, tensor, QNET_STORAGE_PLAIN);
    if (forms->picture) {
        qnet_lowering_add_step(lowering,
                               qnet_unpack_step_new(&forms->picture->values[0][0],
                                                    lowering->source_pixels,
                                                    forms->picture->channels_last, forms->plain),
                               NULL);
    } else {
        qnet_lowering_add_step(
            lowering, qnet_lowering_export(lowering, tensor, FALSE, forms->plain, 0), NULL);
    }
    return forms->plain;
}

static QnetBuffer *import(QnetLowering *lowering, const QnetTensor *tensor, const QnetGrid *grid)
{
    const QnetBuffer *const plain = qnet_lowering_get_plain(lowering, tensor);
    QnetBuffer *const blocks = qnet_lowering_new_result(lowering, tensor, grid != NULL);

    qnet_lowering_add_step(lowering, qnet_import_step_new(plain, blocks, grid), NULL);
    return blocks;
}

QnetBuffer *qnet_lowering_get_floats(QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(lowering, tensor);

    if (forms->floats && forms->floats->n_channels == qnet_example_shape(lowering, tensor)->dims[1])
        return forms->floats;
    return forms->levels ? dequantise(lowering, tensor) : import(lowering, tensor, NULL);
}

QnetBuffer *qnet_lowering_get_levels(QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(lowering, tensor);

    if (forms->levels)
        return fill_levels(lowering, tensor);
    if (forms->grid)
        return import(lowering, tensor, forms->grid);

    const QnetBuffer *const floats = qnet_lowering_get_floats(lowering, tensor);
    QnetBuffer *const levels = qnet_lowering_new_result(lowering, tensor, TRUE);
    qnet_lowering_add_step(lowering, qnet_quantise_step_new(floats, levels, NULL), NULL);
    return levels;
}

const QnetBuffer *qnet_lowering_get_unmapped(QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetMapping *const mapping = qnet_forms(lowering, tensor)->mapping;

    return mapping ? mapping->levels : qnet_lowering_get_levels(lowering, tensor);
}
