/* Tensors that are still the picture: each value follows from one pixel's level in its own channel.
 * The nodes that make them, such as (x - mean) / deviation or a rounding, get no step. They are run
 * once on the 256 levels, and a convolution then reads the pixels. */
#include <math.h>
#include <string.h>

#include "graph/reference.h"
#include "runtime/lower/lower.h"

static QnetBuffer *new_pixels(QnetLowering *lowering)
{
    const QnetTensor *const input = lowering->example->graph->inputs->pdata[0];
    QnetBuffer *const buffer = qnet_lowering_new_buffer(lowering, input, QNET_STORAGE_PLAIN);

    buffer->storage = QNET_STORAGE_PIXELS;
    buffer->channels_last = lowering->picture->channels_last;
    buffer->n_channels = buffer->tensor_channels =
        qnet_example_shape(lowering, input)->dims[buffer->channels_last ? 3 : 1];
    buffer->codes = g_new0(QnetCode, buffer->n_channels);
    return buffer;
}

void qnet_lowering_add_source_pixels(QnetLowering *lowering, const QnetTensor *input)
{
    const QnetPictureInput *const given = lowering->picture;
    QnetPicture *const picture = qnet_forms(lowering, input)->picture = g_new0(QnetPicture, 1);

    lowering->source_pixels = new_pixels(lowering);
    picture->channels_last = given->channels_last;
    picture->is_linear = !input->grid.kind;
    for (int c = 0; c < lowering->source_pixels->n_channels; c++) {
        picture->codes[c] = (QnetCode){given->scale[c], given->mean[c], UINT8_MAX / 2.0};
        for (int level = 0; level < 256; level++)
            picture->values[c][level] = ((float)level - given->mean[c]) * given->scale[c];
        qnet_grid_round(&input->grid, picture->values[c], 256);
    }
}

static gboolean is_arithmetic(const QnetNode *node)
{
    return node->op == QNET_OP_ADD || node->op == QNET_OP_SUB || node->op == QNET_OP_MUL ||
           node->op == QNET_OP_DIV;
}

static gboolean keeps_picture(const QnetLowering *lowering, const QnetNode *node,
                              const QnetPicture *picture)
{
    if (node->op == QNET_OP_TRANSPOSE)
        return picture->channels_last &&
               qnet_shape_equal(&node->permutation, &(QnetShape){4, {0, 3, 1, 2}});
    if (!is_arithmetic(node))
        return node->op == QNET_OP_IDENTITY;

    const QnetTensor *const operand = qnet_node_input(node, 1);
    const int axis = operand->shape.rank - (picture->channels_last ? 1 : 3);
    const gssize count = qnet_shape_elements(&operand->shape);
    return operand->values && !node->output->integer &&
           qnet_shape_equal(qnet_example_shape(lowering, qnet_node_input(node, 0)),
                            qnet_example_shape(lowering, node->output)) &&
           (count == 1 || (count == lowering->source_pixels->n_channels && axis >= 0 &&
                           operand->shape.dims[axis] == count));
}

static void run_on_levels(QnetLowering *lowering, const QnetNode *node, float number, float *from,
                          float *to)
{
    QnetSizedGraph *const trial = &lowering->trial;
    const QnetTensor *const operand = qnet_node_input(node, 1);
    const QnetShape shape = {1, {256}};
    QnetNode unmoved = *node;

    if (node->op == QNET_OP_TRANSPOSE)
        unmoved.op = QNET_OP_IDENTITY;
    *qnet_sized_graph_value(trial, qnet_node_input(node, 0)) = (QnetValue){shape, from};
    *qnet_sized_graph_value(trial, node->output) = (QnetValue){shape, to};
    if (operand)
        *qnet_sized_graph_value(trial, operand) = (QnetValue){.values = &number};
    qnet_reference_run_node(trial, &unmoved, NULL);
    if (operand)
        *qnet_sized_graph_value(trial, operand) =
            *qnet_sized_graph_value(lowering->example, operand);
}

/* Fails unless the result still rises with the level. */
static gboolean adjust_code(QnetCode *code, QnetOp op, double number)
{
    if (op == QNET_OP_ADD || op == QNET_OP_SUB)
        code->zero += (op == QNET_OP_SUB ? number : -number) / code->scale;
    else
        code->scale *= op == QNET_OP_MUL ? number : 1 / number;
    return code->scale >= 1e-30 && code->scale <= 1e30 && isfinite(code->zero);
}

gboolean qnet_lower_picture(QnetLowering *lowering, const QnetNode *node)
{
    QnetPicture *const before = qnet_forms(lowering, qnet_node_input(node, 0))->picture;

    if (!before || !keeps_picture(lowering, node, before))
        return FALSE;

    const QnetTensor *const operand = qnet_node_input(node, 1);
    QnetPicture *const after = g_memdup2(before, sizeof *before);
    after->channels_last &= node->op != QNET_OP_TRANSPOSE;
    after->is_linear &= !qnet_node_has_activation(node) && !qnet_own_grid(node);
    for (int c = 0; c < lowering->source_pixels->n_channels; c++) {
        const float number =
            operand ? operand->values[c % qnet_shape_elements(&operand->shape)] : 0;

        run_on_levels(lowering, node, number, before->values[c], after->values[c]);
        if (operand)
            after->is_linear &= adjust_code(&after->codes[c], node->op, number);
    }
    qnet_forms(lowering, node->output)->picture = after;
    return TRUE;
}

/* Returns whether any level changes. */
static gboolean tabulate_on_grid(const QnetPicture *picture, int n_channels, const QnetGrid *grid,
                                 guint8 tables[3][256])
{
    gboolean changes = FALSE;

    for (int c = 0; c < n_channels; c++) {
        for (int level = 0; level < 256; level++) {
            tables[c][level] =
                qnet_grid_level(grid, picture->values[c][level]) + qnet_grid_offset(grid);
            changes |= tables[c][level] != level;
        }
    }
    return changes;
}

static QnetBuffer *make_pixels(QnetLowering *lowering, const QnetForms *forms)
{
    QnetBuffer *const pixels = new_pixels(lowering);
    guint8 tables[3][256];

    if (forms->grid)
        qnet_codes_from_grid(pixels->codes, pixels->n_channels, forms->grid);
    else
        memcpy(pixels->codes, forms->picture->codes, pixels->n_channels * sizeof *pixels->codes);
    if (forms->grid && tabulate_on_grid(forms->picture, pixels->n_channels, forms->grid, tables))
        qnet_lowering_add_step(lowering,
                               qnet_lookup_step_new(&tables[0][0], pixels->n_channels,
                                                    lowering->source_pixels, pixels),
                               NULL);
    else
        pixels->base = lowering->source_pixels;
    return pixels;
}

gboolean qnet_lowering_has_pixels(const QnetLowering *lowering, const QnetTensor *tensor)
{
    const QnetForms *const forms = qnet_forms(lowering, tensor);
    const QnetPicture *const picture = forms->picture;

    if (!picture)
        return FALSE;
    for (int c = 0; !forms->grid && c < lowering->source_pixels->n_channels; c++)
        if (!picture->is_linear || picture->codes[c].zero < 0 || picture->codes[c].zero > UINT8_MAX)
            return FALSE;
    return TRUE;
}

QnetBuffer *qnet_lowering_get_levels_or_pixels(QnetLowering *lowering, const QnetTensor *tensor)
{
    QnetForms *const forms = qnet_forms(lowering, tensor);

    if (!qnet_lowering_has_pixels(lowering, tensor))
        return qnet_lowering_get_levels(lowering, tensor);
    if (!forms->pixels)
        forms->pixels = make_pixels(lowering, forms);
    return forms->pixels;
}
