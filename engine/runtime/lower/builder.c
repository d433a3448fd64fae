#include "runtime/lower/builder.h"

#include <string.h>

/* Layers beyond this stay in float. Padding to blocks could otherwise blow a small file up. */
#define PACKING_BUDGET ((gint64)256 << 20)

#define MAX_CHANNELS (1 << 16)

static gboolean is_known(const QnetBuilder *builder, const QnetTensor *tensor)
{
    return qnet_binding_value(builder->example, tensor)->known;
}

static gboolean only_moves_values(const QnetNode *node)
{
    switch (node->op) {
    case QNET_OP_IDENTITY:
    case QNET_OP_MAX_POOL:
    case QNET_OP_TRANSPOSE:
    case QNET_OP_RESHAPE:
    case QNET_OP_SQUEEZE:
    case QNET_OP_UNSQUEEZE:
    case QNET_OP_FLATTEN:
    case QNET_OP_SLICE:
        return TRUE;
    default:
        return node->op == QNET_OP_RESIZE && node->resize.sampling != QNET_SAMPLING_LINEAR;
    }
}

static void trace_forwards(QnetBuilder *builder, const QnetGraph *graph)
{
    for (guint i = 0; i < graph->tensors->len; i++) {
        const QnetTensor *const tensor = graph->tensors->pdata[i];

        builder->forms[i].readers = g_ptr_array_new();
        builder->forms[i].grid = tensor->grid.kind ? &tensor->grid : NULL;
    }
    for (guint i = 0; i < graph->outputs->len; i++)
        qnet_forms(builder, graph->outputs->pdata[i])->is_output = TRUE;
    for (guint i = 0; i < graph->nodes->len; i++) {
        QnetNode *const node = graph->nodes->pdata[i];
        QnetForms *const result = qnet_forms(builder, node->output);

        if (is_known(builder, node->output))
            continue;
        for (guint j = 0; j < node->inputs->len; j++)
            if (qnet_node_input(node, j))
                g_ptr_array_add(qnet_forms(builder, qnet_node_input(node, j))->readers, node);
        if (!result->grid && only_moves_values(node) && !qnet_node_has_activation(node))
            result->grid = qnet_forms(builder, qnet_node_input(node, 0))->grid;
    }
}

static void trace_backwards(QnetBuilder *builder, const QnetGraph *graph)
{
    for (guint i = graph->nodes->len; i-- > 0;) {
        const QnetNode *const node = graph->nodes->pdata[i];
        const gboolean passes_on = qnet_forms(builder, node->output)->feeds_conv &&
                                   qnet_builder_is_image(builder, node->output);

        for (guint j = 0; j < node->inputs->len; j++)
            if (qnet_node_input(node, j) && (node->op == QNET_OP_CONV || passes_on))
                qnet_forms(builder, qnet_node_input(node, j))->feeds_conv = TRUE;
    }
}

static QnetBuffer *new_pixels(QnetBuilder *builder)
{
    const QnetTensor *const input = builder->example->graph->inputs->pdata[0];
    QnetBuffer *const buffer = qnet_builder_new_buffer(builder, input, QNET_STORAGE_PLAIN);

    buffer->storage = QNET_STORAGE_PIXELS;
    buffer->channels_last = builder->picture->channels_last;
    buffer->n_channels = buffer->tensor_channels =
        qnet_example_shape(builder, input)->dims[buffer->channels_last ? 3 : 1];
    buffer->codes = g_new0(QnetCode, buffer->n_channels);
    return buffer;
}

static void add_source_pixels(QnetBuilder *builder, const QnetTensor *input)
{
    QnetBuffer *const pixels = builder->source_pixels = new_pixels(builder);

    for (int c = 0; c < pixels->n_channels; c++)
        pixels->codes[c] =
            (QnetCode){builder->picture->scale[c], builder->picture->mean[c], UINT8_MAX / 2.0};
    qnet_forms(builder, input)->is_picture = TRUE;
}

void qnet_builder_init(QnetBuilder *builder, const QnetBinding *example,
                       const QnetPictureInput *picture, GPtrArray *buffers, GPtrArray *steps)
{
    const QnetGraph *const graph = example->graph;

    *builder = (QnetBuilder){
        .example = example,
        .picture = picture,
        .forms = g_new0(QnetForms, graph->tensors->len),
        .buffers = buffers,
        .steps = steps,
        .packing_budget = PACKING_BUDGET,
    };
    trace_forwards(builder, graph);
    trace_backwards(builder, graph);
    for (guint i = 0; i < graph->inputs->len; i++) {
        const QnetTensor *const input = graph->inputs->pdata[i];

        if (picture)
            add_source_pixels(builder, input);
        else
            qnet_forms(builder, input)->plain =
                qnet_builder_new_buffer(builder, input, QNET_STORAGE_PLAIN);
    }
}

void qnet_builder_clear(QnetBuilder *builder)
{
    for (guint i = 0; i < builder->example->graph->tensors->len; i++)
        g_ptr_array_unref(builder->forms[i].readers);
    g_free(builder->forms);
}

static gboolean is_channels_last_picture(const QnetBuilder *builder, const QnetTensor *tensor)
{
    return qnet_forms(builder, tensor)->is_picture && !tensor->producer &&
           builder->picture->channels_last;
}

gboolean qnet_builder_is_image(const QnetBuilder *builder, const QnetTensor *tensor)
{
    const QnetShape *const shape = qnet_example_shape(builder, tensor);

    return shape->rank == 4 && shape->dims[0] == 1 && shape->dims[1] <= MAX_CHANNELS &&
           qnet_shape_elements(shape) > 0 && !is_known(builder, tensor) && !tensor->integer &&
           !is_channels_last_picture(builder, tensor);
}

gboolean qnet_builder_has_codes(const QnetBuilder *builder, const QnetTensor *tensor)
{
    return qnet_forms(builder, tensor)->grid ||
           (tensor->ranges &&
            (int)tensor->ranges->len == qnet_example_shape(builder, tensor)->dims[1]);
}

gboolean qnet_builder_is_bare(const QnetBuilder *builder, const QnetNode *node)
{
    const QnetGrid *const before = qnet_forms(builder, qnet_node_input(node, 0))->grid;
    const QnetGrid *const after = &node->output->grid;

    if (qnet_node_has_activation(node))
        return FALSE;
    return !after->kind || (only_moves_values(node) && before && before->kind == after->kind &&
                            before->scale == after->scale && before->zero == after->zero &&
                            before->min >= after->min && before->max <= after->max &&
                            qnet_grid_offset(before) == qnet_grid_offset(after));
}

const QnetNode *qnet_builder_sole_reader(const QnetBuilder *builder, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(builder, tensor);

    return forms->readers->len == 1 && !forms->is_output ? forms->readers->pdata[0] : NULL;
}

QnetBuffer *qnet_builder_new_buffer(QnetBuilder *builder, const QnetTensor *tensor,
                                    QnetStorage storage)
{
    QnetBuffer *const buffer = g_new(QnetBuffer, 1);

    *buffer = (QnetBuffer){
        .index = builder->buffers->len, .tensor = tensor, .storage = storage, .base = buffer};
    if (storage != QNET_STORAGE_PLAIN) {
        buffer->n_channels = buffer->tensor_channels = qnet_example_shape(builder, tensor)->dims[1];
        builder->packing_budget -=
            (gint64)qnet_buffer_blocks(buffer) * 4 * (gint64)sizeof(QnetConvBlock);
    }
    if (storage == QNET_STORAGE_LEVELS)
        buffer->codes = g_new0(QnetCode, buffer->n_channels);
    g_ptr_array_add(builder->buffers, buffer);
    return buffer;
}

gboolean qnet_builder_wants_levels(const QnetBuilder *builder, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(builder, tensor);

    return forms->grid || (forms->feeds_conv && qnet_builder_has_codes(builder, tensor));
}

gboolean qnet_builder_inputs_suit_levels(const QnetBuilder *builder, const QnetNode *node)
{
    gboolean any_levels = FALSE;

    for (guint i = 0; i < node->inputs->len; i++) {
        const QnetTensor *const input = qnet_node_input(node, i);

        if (qnet_forms(builder, input)->levels)
            any_levels = TRUE;
        else if (!qnet_builder_is_image(builder, input) ||
                 !qnet_builder_wants_levels(builder, input))
            return FALSE;
    }
    return any_levels;
}

QnetBuffer *qnet_builder_new_result(QnetBuilder *builder, const QnetTensor *tensor,
                                    gboolean as_levels)
{
    QnetForms *const forms = qnet_forms(builder, tensor);

    if (!as_levels) {
        forms->first_channel = 0;
        return forms->floats = qnet_builder_new_buffer(builder, tensor, QNET_STORAGE_FLOATS);
    }

    QnetBuffer *const levels = forms->levels =
        qnet_builder_new_buffer(builder, tensor, QNET_STORAGE_LEVELS);
    if (forms->grid)
        qnet_codes_from_grid(levels->codes, levels->n_channels, forms->grid);
    else
        qnet_codes_from_ranges(levels->codes, tensor->ranges,
                               tensor->producer ? &tensor->producer->activation
                                                : &QNET_NO_ACTIVATION);
    return levels;
}

void qnet_builder_add_step(QnetBuilder *builder, QnetStep *step, const QnetNode *node)
{
    if (node)
        qnet_step_add_layer(step, node);
    else if (step->layers->len == 0)
        g_string_append(step->layers, step->output->tensor->name);
    g_ptr_array_add(builder->steps, step);
}

/* What the graph sees for each level of each channel of the picture. */
static void tabulate_pixels(const QnetBuilder *builder, const QnetGrid *grid, float values[3][256])
{
    for (int c = 0; c < builder->source_pixels->n_channels; c++) {
        for (int pixel = 0; pixel < 256; pixel++) {
            const float value =
                ((float)pixel - builder->picture->mean[c]) * builder->picture->scale[c];

            values[c][pixel] = grid ? qnet_grid_real(grid, qnet_grid_level(grid, value)) : value;
        }
    }
}

QnetBlend *qnet_blends_new(int n_channels, const QnetActivation *activation)
{
    QnetBlend *const blends = g_new(QnetBlend, n_channels);

    for (int c = 0; c < n_channels; c++)
        blends[c] = (QnetBlend){.factors = {1, 1}, .activation = *activation};
    return blends;
}

static QnetBuffer *dequantise(QnetBuilder *builder, const QnetTensor *tensor)
{
    const QnetBuffer *const levels = qnet_forms(builder, tensor)->levels;
    g_autofree QnetBlend *blends = qnet_blends_new(levels->n_channels, &QNET_NO_ACTIVATION);
    QnetBuffer *const floats = qnet_builder_new_result(builder, tensor, FALSE);

    qnet_builder_add_step(builder, qnet_blend_step_new(blends, levels, NULL, floats, NULL), NULL);
    return floats;
}

QnetStep *qnet_builder_export(QnetBuilder *builder, const QnetTensor *tensor,
                              gboolean channels_last, const QnetBuffer *output)
{
    const QnetForms *const forms = qnet_forms(builder, tensor);
    const int n_channels = qnet_example_shape(builder, tensor)->dims[1];

    if (forms->levels && forms->grid)
        return qnet_export_step_new(forms->levels, forms->grid, (QnetSpan){0, n_channels},
                                    channels_last, output);

    const QnetBuffer *const floats = forms->floats ? forms->floats : dequantise(builder, tensor);
    return qnet_export_step_new(floats, NULL,
                                (QnetSpan){forms->first_channel, forms->first_channel + n_channels},
                                channels_last, output);
}

QnetBuffer *qnet_builder_get_plain(QnetBuilder *builder, const QnetTensor *tensor)
{
    QnetForms *const forms = qnet_forms(builder, tensor);

    if (forms->plain)
        return forms->plain;
    forms->plain = qnet_builder_new_buffer(builder, tensor, QNET_STORAGE_PLAIN);
    if (forms->is_picture) {
        float values[3][256];

        tabulate_pixels(builder, forms->grid, values);
        qnet_builder_add_step(builder,
                              qnet_unpack_step_new(&values[0][0], builder->source_pixels,
                                                   is_channels_last_picture(builder, tensor),
                                                   forms->plain),
                              NULL);
    } else {
        qnet_builder_add_step(builder, qnet_builder_export(builder, tensor, FALSE, forms->plain),
                              NULL);
    }
    return forms->plain;
}

static QnetBuffer *import(QnetBuilder *builder, const QnetTensor *tensor, const QnetGrid *grid)
{
    const QnetBuffer *const plain = qnet_builder_get_plain(builder, tensor);
    QnetBuffer *const blocks = qnet_builder_new_result(builder, tensor, grid != NULL);

    qnet_builder_add_step(builder, qnet_import_step_new(plain, blocks, grid), NULL);
    return blocks;
}

QnetBuffer *qnet_builder_get_floats(QnetBuilder *builder, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(builder, tensor);

    if (forms->floats && forms->floats->n_channels == qnet_example_shape(builder, tensor)->dims[1])
        return forms->floats;
    return forms->levels ? dequantise(builder, tensor) : import(builder, tensor, NULL);
}

QnetBuffer *qnet_builder_get_levels(QnetBuilder *builder, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(builder, tensor);

    if (forms->levels)
        return forms->levels;
    if (forms->grid)
        return import(builder, tensor, forms->grid);

    const QnetBuffer *const floats = qnet_builder_get_floats(builder, tensor);
    QnetBuffer *const levels = qnet_builder_new_result(builder, tensor, TRUE);
    qnet_builder_add_step(builder, qnet_quantise_step_new(floats, levels, NULL), NULL);
    return levels;
}

static QnetBuffer *put_pixels_on_grid(QnetBuilder *builder, const QnetGrid *grid)
{
    QnetBuffer *const pixels = new_pixels(builder);
    float values[3][256];
    guint8 tables[3][256];
    gboolean changes = FALSE;

    qnet_codes_from_grid(pixels->codes, pixels->n_channels, grid);
    tabulate_pixels(builder, NULL, values);
    for (int c = 0; c < pixels->n_channels; c++) {
        for (int pixel = 0; pixel < 256; pixel++) {
            tables[c][pixel] = qnet_grid_level(grid, values[c][pixel]) + qnet_grid_offset(grid);
            changes |= tables[c][pixel] != pixel;
        }
    }
    if (changes)
        qnet_builder_add_step(
            builder,
            qnet_lookup_step_new(&tables[0][0], pixels->n_channels, builder->source_pixels, pixels),
            NULL);
    else
        pixels->base = builder->source_pixels;
    return pixels;
}

QnetBuffer *qnet_builder_get_levels_or_pixels(QnetBuilder *builder, const QnetTensor *tensor)
{
    QnetForms *const forms = qnet_forms(builder, tensor);

    if (!forms->is_picture)
        return qnet_builder_get_levels(builder, tensor);
    if (!forms->pixels)
        forms->pixels =
            forms->grid ? put_pixels_on_grid(builder, forms->grid) : builder->source_pixels;
    return forms->pixels;
}
