/* Nodes that only regroup channels: concatenation, slices, padding, and the reshapes and
 * transpositions that spell a shuffle. They get no step. Each notes where its channels are, found
 * by running the node itself on their numbers, and only a tensor that some step needs in one piece
 * is assembled. */
#include <math.h>

#include "graph/reference.h"
#include "runtime/lower/lower.h"

enum {
    MAX_DETOUR = 5,  /* tensors in a row that are not images */
    MAX_READERS = 4, /* of such a tensor */
};

#define IMAGE_AXES ((QnetPixelAxes){2, 2})
#define NO_AXES ((QnetPixelAxes){0, 0})

typedef struct {
    int height, width;
} Size;

static gint64 count_before(const QnetShape *shape, int axis)
{
    gint64 count = 1;

    for (int i = 0; i < axis; i++)
        count *= shape->dims[i];
    return count;
}

static QnetPixelAxes axes_after_reshape(const QnetShape *from, const QnetShape *to,
                                        QnetPixelAxes axes, Size size)
{
    for (int i = to->rank - 1; i >= 0; i--) {
        if (count_before(to, i) != count_before(from, axes.first))
            continue;
        if (i > 0 && to->dims[i - 1] == size.height && to->dims[i] == size.width &&
            size.height == 1)
            return (QnetPixelAxes){i - 1, 2};
        if (i + 1 < to->rank && to->dims[i] == size.height && to->dims[i + 1] == size.width)
            return (QnetPixelAxes){i, 2};
        if (to->dims[i] == size.height * size.width)
            return (QnetPixelAxes){i, 1};
    }
    return NO_AXES;
}

static QnetPixelAxes axes_after_transpose(const QnetShape *order, QnetPixelAxes axes)
{
    for (int i = 0; i + axes.count <= order->rank; i++)
        if (order->dims[i] == axes.first &&
            order->dims[i + axes.count - 1] == axes.first + axes.count - 1)
            return (QnetPixelAxes){i, axes.count};
    return NO_AXES;
}

static gboolean leaves_axes_whole(const QnetLowering *lowering, const QnetNode *node,
                                  QnetPixelAxes axes)
{
    const QnetShape *const from = qnet_example_shape(lowering, qnet_node_input(node, 0));

    for (int i = axes.first; i < axes.first + axes.count; i++)
        if (qnet_example_shape(lowering, node->output)->dims[i] != from->dims[i] ||
            (node->op == QNET_OP_SLICE &&
             qnet_sized_graph_source_index(lowering->example, node, i, 1) != 1))
            return FALSE;
    return TRUE;
}

static gboolean pads_with_zeros(const QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const value = qnet_node_input(node, 2);

    return !value || (value->values && value->values[0] == 0);
}

/* The reference reports a bad index when it runs. */
static gboolean has_good_indices(const QnetNode *gather, int size)
{
    const QnetTensor *const indices = qnet_node_input(gather, 1);

    for (gssize i = 0; indices->values && i < qnet_shape_elements(&indices->shape); i++)
        if (!(fabsf(indices->values[i] + 0.5f) < (float)size) ||
            indices->values[i] != truncf(indices->values[i]))
            return FALSE;
    return indices->values != NULL;
}

/* Where the pixels of the node's first input are in its result. None if it does not just regroup.
 */
static QnetPixelAxes follow_axes(const QnetLowering *lowering, const QnetNode *node,
                                 QnetPixelAxes axes, Size size)
{
    const QnetShape *const from = qnet_example_shape(lowering, qnet_node_input(node, 0));
    const QnetShape *const to = qnet_example_shape(lowering, node->output);
    const int axis = node->axis < 0 ? node->axis + from->rank : node->axis;

    switch (node->op) {
    case QNET_OP_RESHAPE:
    case QNET_OP_SQUEEZE:
    case QNET_OP_UNSQUEEZE:
        return axes_after_reshape(from, to, axes, size);
    case QNET_OP_TRANSPOSE:
        return axes_after_transpose(&node->permutation, axes);
    case QNET_OP_GATHER:
        return axis < axes.first && has_good_indices(node, from->dims[axis])
                   ? (QnetPixelAxes){axes.first + to->rank - from->rank, axes.count}
                   : NO_AXES;
    case QNET_OP_PAD:
        return pads_with_zeros(lowering, node) && leaves_axes_whole(lowering, node, axes) ? axes
                                                                                          : NO_AXES;
    case QNET_OP_SLICE:
        return leaves_axes_whole(lowering, node, axes) ? axes : NO_AXES;
    default:
        return NO_AXES;
    }
}

static gboolean is_image_again(const QnetLowering *lowering, const QnetTensor *tensor,
                               QnetPixelAxes axes)
{
    return axes.first == IMAGE_AXES.first && axes.count == IMAGE_AXES.count &&
           qnet_lowering_is_image(lowering, tensor);
}

/* Whether the node's result is an image of the same pixels, or only goes on to become such. */
static gboolean leads_to_images(const QnetLowering *lowering, const QnetNode *node,
                                QnetPixelAxes before, Size size, int detour)
{
    const QnetPixelAxes axes = follow_axes(lowering, node, before, size);
    const QnetForms *const result = qnet_forms(lowering, node->output);
    const gssize n_channels =
        qnet_shape_elements(qnet_example_shape(lowering, node->output)) / size.height / size.width;

    if (is_image_again(lowering, node->output, axes))
        return TRUE;
    if (axes.count == 0 || detour == MAX_DETOUR || result->is_output ||
        result->readers->len > MAX_READERS || node->op == QNET_OP_PAD ||
        !qnet_lowering_is_bare(lowering, node) || n_channels < 1 || n_channels > QNET_MAX_CHANNELS)
        return FALSE;
    for (guint i = 0; i < result->readers->len; i++) {
        const QnetNode *const reader = result->readers->pdata[i];

        if (qnet_node_input(reader, 0) != node->output ||
            !leads_to_images(lowering, reader, axes, size, detour + 1))
            return FALSE;
    }
    return TRUE;
}

static void append_channels(QnetLowering *lowering, const QnetTensor *tensor, GArray *channels)
{
    const GArray *const noted = qnet_forms(lowering, tensor)->channels;

    if (noted) {
        g_array_append_vals(channels, noted->data, noted->len);
        return;
    }

    QnetBuffer *const levels = qnet_lowering_get_levels(lowering, tensor);
    for (int c = 0; c < levels->n_channels; c++)
        g_array_append_val(channels, ((QnetChannel){levels, c}));
}

/* Gives the tensor a trial shape of one pixel, and returns its values. */
static float *start_trial(QnetLowering *lowering, const QnetTensor *tensor, QnetPixelAxes axes)
{
    QnetValue *const value = qnet_sized_graph_value(&lowering->trial, tensor);

    value->shape = *qnet_example_shape(lowering, tensor);
    for (int i = 0; i < axes.count; i++)
        value->shape.dims[axes.first + i] = 1;
    return value->values = g_new(float, qnet_shape_elements(&value->shape));
}

/* Channels are numbered from 1, which leaves 0 to padding. */
static GArray *regroup(QnetLowering *lowering, const QnetNode *node, const GArray *before,
                       QnetPixelAxes from, QnetPixelAxes to)
{
    g_autofree float *numbers = start_trial(lowering, qnet_node_input(node, 0), from);
    g_autofree float *moved = start_trial(lowering, node->output, to);
    const gssize count =
        qnet_shape_elements(&qnet_sized_graph_value(&lowering->trial, node->output)->shape);
    GArray *const after = g_array_sized_new(FALSE, FALSE, sizeof(QnetChannel), count);
    QnetTensor unrounded = {.index = node->output->index};
    QnetNode bare = *node;

    bare.activation = QNET_NO_ACTIVATION;
    bare.output = &unrounded;
    for (guint i = 0; i < before->len; i++)
        numbers[i] = (float)(i + 1);
    qnet_reference_run_node(&lowering->trial, &bare, NULL);
    for (gssize i = 0; i < count; i++) {
        const QnetChannel channel =
            moved[i] > 0 ? g_array_index(before, QnetChannel, (int)moved[i] - 1) : (QnetChannel){0};

        g_array_append_val(after, channel);
    }
    return after;
}

static gboolean is_on_grid(const QnetBuffer *levels, const QnetGrid *grid)
{
    QnetCode code;

    qnet_codes_from_grid(&code, 1, grid);
    return grid->max - grid->min == UINT8_MAX && levels->codes[0].scale == code.scale &&
           levels->codes[0].zero == code.zero &&
           qnet_codes_are_uniform(levels->codes, levels->n_channels);
}

/* Takes the channels. One that is all zeros keeps a scale of 0, so its levels do not matter. */
static void note_image(QnetLowering *lowering, const QnetNode *node, GArray *channels)
{
    QnetForms *const result = qnet_forms(lowering, node->output);
    QnetBuffer *const levels =
        qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_LEVELS);

    levels->seven_bits = TRUE;
    for (guint c = 0; c < channels->len; c++) {
        const QnetChannel channel = g_array_index(channels, QnetChannel, c);

        if (channel.buffer)
            levels->codes[c] = channel.buffer->codes[channel.index];
        levels->seven_bits &= channel.buffer && channel.buffer->seven_bits;
    }
    if (qnet_lowering_is_bare(lowering, node) ||
        (!qnet_node_has_activation(node) && is_on_grid(levels, &node->output->grid))) {
        result->levels = levels;
        result->channels = channels;
        result->pixel_axes = IMAGE_AXES;
        return;
    }
    qnet_lowering_assemble(lowering, (const QnetChannel *)channels->data, levels);
    g_array_unref(channels);
    qnet_settle_levels(lowering, node, levels, NULL);
}

static Size size_of_pixels(const QnetLowering *lowering, const QnetTensor *tensor)
{
    /* A detour starts at an image. */
    while (!qnet_forms(lowering, tensor)->levels)
        tensor = qnet_node_input(tensor->producer, 0);
    return (Size){qnet_example_shape(lowering, tensor)->dims[2],
                  qnet_example_shape(lowering, tensor)->dims[3]};
}

gboolean qnet_lower_regrouping(QnetLowering *lowering, const QnetNode *node)
{
    const QnetTensor *const input = qnet_node_input(node, 0);
    const QnetForms *const forms = qnet_forms(lowering, input);

    if (!forms->levels && !forms->channels)
        return FALSE;

    const QnetPixelAxes from = forms->channels ? forms->pixel_axes : IMAGE_AXES;
    const Size size = size_of_pixels(lowering, input);
    if (!leads_to_images(lowering, node, from, size, 0))
        return FALSE;

    const QnetPixelAxes to = follow_axes(lowering, node, from, size);
    g_autoptr(GArray) before = g_array_new(FALSE, FALSE, sizeof(QnetChannel));
    append_channels(lowering, input, before);

    GArray *const after = regroup(lowering, node, before, from, to);
    lowering->packing_budget -= (gint64)after->len * (gint64)sizeof(QnetChannel);
    if (is_image_again(lowering, node->output, to)) {
        note_image(lowering, node, after);
    } else {
        qnet_forms(lowering, node->output)->channels = after;
        qnet_forms(lowering, node->output)->pixel_axes = to;
    }
    return TRUE;
}

/* A detector's heads: each part goes straight to its place in the output. */
static gboolean join_floats(QnetLowering *lowering, const QnetNode *node)
{
    QnetForms *const result = qnet_forms(lowering, node->output);

    for (guint i = 0; i < node->inputs->len; i++)
        if (!qnet_forms(lowering, qnet_node_input(node, i))->floats)
            return FALSE;
    if (!qnet_lowering_is_bare(lowering, node))
        return FALSE;

    result->plain = qnet_lowering_new_buffer(lowering, node->output, QNET_STORAGE_PLAIN);
    for (guint i = 0, first = 0; i < node->inputs->len; i++) {
        const QnetTensor *const part = qnet_node_input(node, i);

        qnet_lowering_add_step(
            lowering, qnet_lowering_export(lowering, part, FALSE, result->plain, (int)first), node);
        first += qnet_example_channels(lowering, part);
    }
    return TRUE;
}

gboolean qnet_lower_concat(QnetLowering *lowering, const QnetNode *node)
{
    if (!qnet_lowering_is_image(lowering, node->output) || (node->axis != 1 && node->axis != -3))
        return FALSE;
    if (!qnet_lowering_inputs_suit_levels(lowering, node))
        return join_floats(lowering, node);

    GArray *const channels = g_array_new(FALSE, FALSE, sizeof(QnetChannel));
    for (guint i = 0; i < node->inputs->len; i++)
        append_channels(lowering, qnet_node_input(node, i), channels);
    note_image(lowering, node, channels);
    return TRUE;
}

/* How many of the channels follow the first, as they do in its buffer. */
static int count_in_order(const QnetChannel *channels, int n_channels)
{
    int count = 0;

    while (count < n_channels && channels[count].buffer &&
           channels[count].buffer == channels->buffer &&
           channels[count].index == channels->index + count)
        count++;
    return count;
}

/* Whether no channel that is wanted follows the first `count` within their last block. */
static gboolean ends_block(const QnetChannel *channels, int count, int n_channels)
{
    for (int c = count; c % QNET_BLOCK != 0 && c < n_channels; c++)
        if (channels[c].buffer)
            return FALSE;
    return TRUE;
}

void qnet_lowering_assemble(QnetLowering *lowering, const QnetChannel *channels, QnetBuffer *levels)
{
    const int n_channels = levels->n_channels;

    if (count_in_order(channels, n_channels) == n_channels && channels->index % QNET_BLOCK == 0) {
        levels->base = channels->buffer;
        levels->first_block = channels->index / QNET_BLOCK;
        return;
    }

    g_autofree gboolean *in_place = g_new0(gboolean, (guint)qnet_buffer_blocks(levels));
    gboolean adopts = FALSE;
    for (int c = 0; c < n_channels; c += QNET_BLOCK) {
        QnetBuffer *const part = channels[c].buffer;

        if (!part || part->base != part || channels[c].index != 0 ||
            count_in_order(channels + c, n_channels - c) != part->n_channels)
            continue;
        adopts = TRUE;
        part->base = levels;
        part->first_block = c / QNET_BLOCK;
        for (int b = 0; b < qnet_buffer_blocks(part); b++)
            in_place[part->first_block + b] =
                b < part->n_channels / QNET_BLOCK ||
                ends_block(channels + c, part->n_channels, n_channels - c);
    }

    /* Even with nothing to copy, some step must write the buffer for it to be given memory. */
    QnetStep *const step = qnet_gather_step_new(channels, in_place, levels);
    if (step->inputs->len > 0 || !adopts)
        qnet_lowering_add_step(lowering, step, NULL);
    else
        qnet_step_free(step);
}
