#include "formats/builder.h"

void qnet_build_begin(QnetBuilder *b, const char *layer, const char *result)
{
    b->layer = layer;
    b->result = result;
    b->first_tensor = b->graph->tensors->len;
}

QnetTensor *qnet_build_end(QnetBuilder *b, QnetTensor *x)
{
    if (!b->error && x->index < b->first_tensor)
        x = qnet_build_op(b, QNET_OP_IDENTITY, x, NULL);
    if (b->error)
        return NULL;
    g_free(x->name);
    x->name = g_utf8_make_valid(b->result, -1);
    return x;
}

gpointer qnet_build_fail(QnetBuilder *b, QnetError code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!b->error)
        b->error = g_error_new_valist(QNET_ERROR, (int)code, format, arguments);
    va_end(arguments);
    return NULL;
}

static char *next_name(const QnetBuilder *b)
{
    return g_strdup_printf("%s/%u", b->result, b->graph->tensors->len - b->first_tensor);
}

QnetTensor *qnet_build_constant(QnetBuilder *b, QnetShape shape, const float *values)
{
    if (b->error)
        return NULL;

    g_autofree char *name = next_name(b);
    return qnet_graph_add_constant(b->graph, name, &shape, values, &b->error);
}

QnetTensor *qnet_build_scalar(QnetBuilder *b, float value)
{
    return qnet_build_constant(b, (QnetShape){0}, &value);
}

QnetTensor *qnet_build_ints(QnetBuilder *b, const int *values, int count)
{
    QnetTensor *const list = qnet_build_constant(b, (QnetShape){1, {count}}, NULL);

    if (!list)
        return NULL;
    list->integer = TRUE;
    for (int i = 0; i < count; i++)
        list->values[i] = (float)values[i];
    return list;
}

QnetNode *qnet_build_node(QnetBuilder *b, QnetOp op, QnetTensor *const *inputs, guint n_inputs)
{
    if (b->error)
        return NULL;

    g_autofree char *name = next_name(b);
    QnetNode *const node =
        qnet_graph_add_node(b->graph, op, b->layer, name, inputs, n_inputs, &b->error);

    if (node)
        node->layer_type = b->layer_type;
    return node;
}

QnetTensor *qnet_build_along(QnetBuilder *b, QnetOp op, int axis, QnetTensor *const *inputs,
                             guint n_inputs)
{
    QnetNode *const node = qnet_build_node(b, op, inputs, n_inputs);

    if (!node)
        return NULL;
    node->axis = axis;
    return node->output;
}

QnetTensor *qnet_build_op(QnetBuilder *b, QnetOp op, QnetTensor *x, QnetTensor *y)
{
    return qnet_build_along(b, op, 0, (QnetTensor *[]){x, y}, y ? 2 : 1);
}

QnetTensor *qnet_build_activation(QnetBuilder *b, QnetTensor *x, QnetActivation activation)
{
    QnetTensor *const y = qnet_build_op(b, QNET_OP_IDENTITY, x, NULL);

    if (y)
        y->producer->activation = activation;
    return y;
}

QnetTensor *qnet_build_clip(QnetBuilder *b, QnetTensor *x, float min, float max)
{
    return qnet_build_activation(b, x, (QnetActivation){.slope = 1, .min = min, .max = max});
}

QnetTensor *qnet_build_linear(QnetBuilder *b, QnetTensor *x, float scale, float offset)
{
    if (scale != 1)
        x = qnet_build_op(b, QNET_OP_MUL, x, qnet_build_scalar(b, scale));
    if (offset != 0)
        x = qnet_build_op(b, QNET_OP_ADD, x, qnet_build_scalar(b, offset));
    return x;
}

QnetTensor *qnet_build_equal_part(QnetBuilder *b, QnetTensor *x, int axis, guint index, guint count)
{
    QnetTensor *const size = qnet_build_size(b, x, axis);
    QnetTensor *const share =
        qnet_build_op(b, QNET_OP_DIV, size, qnet_build_scalar(b, (float)count));
    QnetTensor *const length = qnet_build_op(b, QNET_OP_CEIL, share, NULL);
    QnetTensor *const start = qnet_build_linear(b, length, (float)index, 0);

    return qnet_build_slice(b, x, axis, start, qnet_build_op(b, QNET_OP_ADD, start, length));
}

QnetTensor *qnet_build_hard_sigmoid(QnetBuilder *b, QnetTensor *x, float slope, float offset)
{
    return qnet_build_clip(b, qnet_build_linear(b, x, slope, offset), 0, 1);
}

QnetTensor *qnet_build_hard_swish(QnetBuilder *b, QnetTensor *x, float slope, float offset)
{
    return qnet_build_op(b, QNET_OP_MUL, x, qnet_build_hard_sigmoid(b, x, slope, offset));
}

QnetTensor *qnet_build_elu(QnetBuilder *b, QnetTensor *x, float alpha)
{
    return qnet_build_op(b, QNET_OP_ELU, x, qnet_build_scalar(b, alpha));
}

QnetTensor *qnet_build_mish(QnetBuilder *b, QnetTensor *x)
{
    QnetTensor *const soft = qnet_build_op(b, QNET_OP_SOFTPLUS, x, NULL);

    return qnet_build_op(b, QNET_OP_MUL, x, qnet_build_op(b, QNET_OP_TANH, soft, NULL));
}

/* The normal distribution's share below x. */
static QnetTensor *build_normal_share(QnetBuilder *b, QnetTensor *x)
{
    QnetTensor *const scaled = qnet_build_linear(b, x, (float)(1 / G_SQRT2), 0);

    return qnet_build_linear(b, qnet_build_op(b, QNET_OP_ERF, scaled, NULL), 0.5f, 0.5f);
}

/* (1 + tanh(u)) / 2, which is sigmoid(2u), for u = sqrt(2 / pi) (x + 0.044715 x^3). */
static QnetTensor *build_rough_normal_share(QnetBuilder *b, QnetTensor *x)
{
    const float gain = 2 * 0.797884561f;
    QnetTensor *const square = qnet_build_op(b, QNET_OP_MUL, x, x);
    QnetTensor *const factor = qnet_build_linear(b, square, gain * 0.044715f, gain);

    return qnet_build_op(b, QNET_OP_SIGMOID, qnet_build_op(b, QNET_OP_MUL, x, factor), NULL);
}

QnetTensor *qnet_build_gelu(QnetBuilder *b, QnetTensor *x, gboolean by_tanh)
{
    return qnet_build_op(b, QNET_OP_MUL, x,
                         by_tanh ? build_rough_normal_share(b, x) : build_normal_share(b, x));
}

QnetTensor *qnet_build_channel_constant(QnetBuilder *b, int rank, int channels, const float *values)
{
    return qnet_build_constant(b, (QnetShape){rank, {1, channels, 1, 1, 1, 1}}, values);
}

QnetTensor *qnet_build_channel_linear(QnetBuilder *b, QnetTensor *x, int rank, int channels,
                                      const float *scales, const float *offsets)
{
    if (scales)
        x = qnet_build_op(b, QNET_OP_MUL, x,
                          qnet_build_channel_constant(b, rank, channels, scales));
    if (offsets)
        x = qnet_build_op(b, QNET_OP_ADD, x,
                          qnet_build_channel_constant(b, rank, channels, offsets));
    return x;
}

QnetTensor *qnet_build_reshape(QnetBuilder *b, QnetTensor *x, QnetShape shape)
{
    return qnet_build_op(b, QNET_OP_RESHAPE, x, qnet_build_ints(b, shape.dims, shape.rank));
}

QnetTensor *qnet_build_transpose(QnetBuilder *b, QnetTensor *x, QnetShape permutation)
{
    QnetTensor *const y = qnet_build_op(b, QNET_OP_TRANSPOSE, x, NULL);

    if (y)
        y->producer->permutation = permutation;
    return y;
}

QnetTensor *qnet_build_slice(QnetBuilder *b, QnetTensor *x, int axis, QnetTensor *start,
                             QnetTensor *end)
{
    QnetTensor *const inputs[] = {x, start, end, qnet_build_ints(b, &axis, 1)};

    return qnet_build_along(b, QNET_OP_SLICE, 0, inputs, G_N_ELEMENTS(inputs));
}

QnetTensor *qnet_build_size(QnetBuilder *b, QnetTensor *x, int axis)
{
    QnetTensor *const shape = qnet_build_op(b, QNET_OP_SHAPE, x, NULL);
    QnetTensor *const inputs[] = {shape, qnet_build_ints(b, &axis, 1)};
    QnetTensor *const size = qnet_build_along(b, QNET_OP_GATHER, 0, inputs, 2);

    if (size)
        shape->integer = size->integer = TRUE;
    return size;
}

QnetTensor *qnet_build_rows_to_picture(QnetBuilder *b, QnetTensor *x, int width)
{
    QnetTensor *const rows = qnet_build_reshape(b, x, (QnetShape){4, {1, -1, 1, width}});

    return qnet_build_transpose(b, rows, (QnetShape){4, {0, 3, 1, 2}});
}

QnetTensor *qnet_build_picture_to_rows(QnetBuilder *b, QnetTensor *x, int width)
{
    QnetTensor *const rows = qnet_build_transpose(b, x, (QnetShape){4, {0, 2, 3, 1}});

    return qnet_build_reshape(b, rows, (QnetShape){2, {-1, width}});
}

QnetTensor *qnet_build_picture_to_rows_like(QnetBuilder *b, QnetTensor *x, int width,
                                            QnetTensor *model)
{
    QnetTensor *const rows = qnet_build_transpose(b, x, (QnetShape){4, {0, 2, 3, 1}});
    QnetTensor *const sizes = qnet_build_op(b, QNET_OP_SHAPE, model, NULL);
    QnetTensor *const first = qnet_build_scalar(b, 0), *const last = qnet_build_scalar(b, -1);
    QnetTensor *const leading = qnet_build_slice(b, sizes, 0, first, last);
    QnetTensor *const parts[] = {leading, qnet_build_ints(b, &width, 1)};

    return qnet_build_op(b, QNET_OP_RESHAPE, rows,
                         qnet_build_along(b, QNET_OP_CONCAT, 0, parts, 2));
}

QnetNode *qnet_build_windowed(QnetBuilder *b, QnetOp op, const QnetWindow *window,
                              QnetTensor *const *inputs, guint n_inputs)
{
    QnetNode *const node = qnet_build_node(b, op, inputs, n_inputs);

    if (node)
        node->window = *window;
    return node;
}
