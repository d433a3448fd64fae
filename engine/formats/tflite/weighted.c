/* Layers with weights or a window. */
#include "formats/rearrange.h"
#include "formats/tflite/reader.h"

/* The options of convolutions and pools start alike. */
enum {
    PADDING,
    STRIDE_X,
    STRIDE_Y
};

static QnetWindow read_window(const QnetTfliteReader *r, int height, int width)
{
    return (QnetWindow){
        .y = {height, qnet_tflite_int(r, STRIDE_Y, 0), 1},
        .x = {width, qnet_tflite_int(r, STRIDE_X, 0), 1},
        .padding = qnet_tflite_byte(r, PADDING) ? QNET_PADDING_EXPLICIT : QNET_PADDING_SAME_UPPER,
    };
}

static QnetTensor *build_pool(QnetTfliteReader *r)
{
    enum {
        WIDTH = 3,
        HEIGHT,
        ACTIVATION
    };
    const QnetWindow window =
        read_window(r, qnet_tflite_int(r, HEIGHT, 0), qnet_tflite_int(r, WIDTH, 0));
    QnetTensor *const x = qnet_tflite_picture(r);
    const QnetNode *const node = qnet_build_windowed(&r->builder, r->op, &window, &x, 1);

    return node ? qnet_tflite_activate(r, node->output, ACTIVATION) : NULL;
}

static const QnetTfliteValue *find_weights(QnetTfliteReader *r, int rank)
{
    const QnetTfliteValue *const weights = qnet_tflite_value(r, 1);

    if (!weights)
        return NULL;
    if (!weights->plain || !weights->plain->values)
        return qnet_tflite_unsupported(r, "the weights must be constant");
    if (weights->plain->shape.rank != rank || qnet_shape_elements(&weights->plain->shape) == 0)
        return qnet_tflite_invalid(r, "the weights must have %d axes and not be empty", rank);
    return weights;
}

/* Copies weights that are O, H, W, I, or 1, H, W, O with an `axis` of 3, into O, I, H, W. */
static QnetTensor *arrange_filters(QnetTfliteReader *r, const QnetTfliteValue *weights, int axis,
                                   QnetShape shape)
{
    const QnetTfliteScaling *const scaling = &weights->scaling;
    const gboolean integers =
        weights->bytes && (scaling->scales.count == 1 || scaling->axis == axis);
    const float *const source = integers ? weights->bytes->values : weights->plain->values;
    const int outputs = shape.dims[0], inputs = shape.dims[1], area = shape.dims[2] * shape.dims[3];
    QnetTensor *const filters = qnet_build_constant(&r->builder, shape, NULL);

    if (!filters)
        return NULL;
    filters->weight_scales = integers ? g_new(float, outputs) : NULL;

    float *value = filters->values;
    for (int o = 0; o < outputs; o++) {
        const float zero = integers ? qnet_tflite_zero(scaling, o) : 0;

        for (int i = 0; i < inputs; i++) {
            for (int tap = 0; tap < area; tap++)
                *value++ = source[axis ? tap * outputs + o : (o * area + tap) * inputs + i] - zero;
        }
        if (integers)
            filters->weight_scales[o] = qnet_tflite_scale(scaling, o);
    }
    return filters;
}

static QnetNode *convolve(QnetTfliteReader *r, QnetTensor *x, QnetTensor *filters)
{
    QnetTensor *const bias = qnet_tflite_has_input(r, 2) ? qnet_tflite_plain(r, 2) : NULL;

    return qnet_build_node(&r->builder, QNET_OP_CONV, (QnetTensor *[]){x, filters, bias}, 3);
}

/* The two dilations follow the activation in the options. */
static QnetTensor *convolve_picture(QnetTfliteReader *r, QnetTensor *filters, int activation_field)
{
    QnetNode *const node = convolve(r, qnet_tflite_picture(r), filters);

    if (!node)
        return NULL;

    /* The format has no count of groups: it follows from the input's channels. */
    const QnetFlatTable x = qnet_flat_table_at(r->tensors, qnet_flat_integer_at(r->inputs, 0));
    node->groups = MAX(qnet_tflite_shape(r, x).dims[3] / filters->shape.dims[1], 1);
    node->window = read_window(r, filters->shape.dims[2], filters->shape.dims[3]);
    node->window.x.dilation = qnet_tflite_int(r, activation_field + 1, 1);
    node->window.y.dilation = qnet_tflite_int(r, activation_field + 2, 1);
    return qnet_tflite_activate(r, node->output, activation_field);
}

static QnetTensor *build_conv(QnetTfliteReader *r)
{
    const QnetTfliteValue *const weights = find_weights(r, 4);

    if (!weights)
        return NULL;

    const int *const dims = weights->plain->shape.dims;
    const QnetShape shape = {4, {dims[0], dims[3], dims[1], dims[2]}};
    return convolve_picture(r, arrange_filters(r, weights, 0, shape), 3);
}

static QnetTensor *build_depthwise_conv(QnetTfliteReader *r)
{
    const QnetTfliteValue *const weights = find_weights(r, 4);

    if (!weights)
        return NULL;

    const int *const dims = weights->plain->shape.dims;
    const QnetShape shape = {4, {dims[3], 1, dims[1], dims[2]}};
    if (dims[0] != 1)
        return qnet_tflite_invalid(r, "the weights must be 1, H, W, C");
    return convolve_picture(r, arrange_filters(r, weights, 3, shape), 4);
}

/* Sets the pads that make `length` pixels of `input`; with no length, the usual number. */
static void fit_transposed(QnetWindowAxis *axis, gboolean same, int input, const float *length)
{
    const double overlap = (double)axis->size - axis->stride;
    const double usual = same ? overlap : MIN(overlap, 0);
    const double total = length ? (double)input * axis->stride + overlap - *length : usual;
    const int pads = (int)fmin(fmax(total, -G_MAXINT), G_MAXINT);

    axis->pad_begin = same ? MAX(pads, 0) / 2 : 0;
    axis->pad_end = pads - axis->pad_begin;
}

/* Its inputs are the result's shape, the weights, the picture and a bias. */
static QnetTensor *build_transpose_conv(QnetTfliteReader *r)
{
    const QnetTensor *const shape = qnet_tflite_plain(r, 0);
    const QnetTfliteValue *const weights = find_weights(r, 4);
    QnetTensor *const x = qnet_tflite_as_picture(r, qnet_tflite_value(r, 2));
    const QnetTensor *const bias = qnet_tflite_has_input(r, 3) ? qnet_tflite_plain(r, 3) : NULL;

    if (!shape || !weights || !x)
        return NULL;

    const int *const dims = weights->plain->shape.dims;
    const QnetShape input =
        qnet_tflite_shape(r, qnet_flat_table_at(r->tensors, qnet_flat_integer_at(r->inputs, 2)));
    const gboolean is_stored = shape->values && qnet_shape_elements(&shape->shape) == 4;
    QnetWindow window = read_window(r, dims[1], dims[2]);
    const gboolean same = window.padding != QNET_PADDING_EXPLICIT;

    fit_transposed(&window.y, same, input.dims[1], is_stored ? &shape->values[1] : NULL);
    fit_transposed(&window.x, same, input.dims[2], is_stored ? &shape->values[2] : NULL);
    r->makes_picture = TRUE;

    const QnetTensor *const filters =
        arrange_filters(r, weights, 0, (QnetShape){4, {dims[0], dims[3], dims[1], dims[2]}});
    return qnet_tflite_activate(
        r, qnet_build_transposed_conv(&r->builder, x, filters, bias, &window, 1), 3);
}

static QnetTensor *build_fully_connected(QnetTfliteReader *r)
{
    enum {
        ACTIVATION,
        SHUFFLED,
        KEEP_AXES
    };
    QnetBuilder *const b = &r->builder;
    QnetTensor *const x = qnet_tflite_plain(r, 0);
    const QnetTfliteValue *const weights = find_weights(r, 2);

    if (!weights)
        return NULL;
    if (qnet_tflite_byte(r, SHUFFLED))
        return qnet_tflite_unsupported(r, "shuffled weights are not supported");

    const int outputs = weights->plain->shape.dims[0], width = weights->plain->shape.dims[1];
    QnetTensor *const filters =
        arrange_filters(r, weights, 0, (QnetShape){4, {outputs, width, 1, 1}});
    const QnetNode *const node = convolve(r, qnet_build_rows_to_picture(b, x, width), filters);
    if (!node)
        return NULL;

    QnetTensor *const y = qnet_tflite_activate(r, node->output, ACTIVATION);
    return qnet_tflite_byte(r, KEEP_AXES) ? qnet_build_picture_to_rows_like(b, y, outputs, x)
                                          : qnet_build_picture_to_rows(b, y, outputs);
}

const QnetTfliteLayer qnet_tflite_weighted_layers[] = {
    {"AVERAGE_POOL_2D", build_pool, QNET_OP_AVERAGE_POOL},
    {"CONV_2D", build_conv},
    {"DEPTHWISE_CONV_2D", build_depthwise_conv},
    {"FULLY_CONNECTED", build_fully_connected},
    {"MAX_POOL_2D", build_pool, QNET_OP_MAX_POOL},
    {"TRANSPOSE_CONV", build_transpose_conv},
    {0},
};
