/* Stored tensors. */
#include "formats/numbers.h"
#include "formats/onnx/reader.h"

static const struct {
    gboolean supported, integer;
    QnetNumberType stored;
} types[] = {
    [QNET_ONNX_FLOAT] = {TRUE, FALSE, QNET_NUMBER_FLOAT32},
    [QNET_ONNX_UINT8] = {TRUE, TRUE, QNET_NUMBER_UINT8},
    [QNET_ONNX_INT8] = {TRUE, TRUE, QNET_NUMBER_INT8},
    [QNET_ONNX_INT16] = {TRUE, TRUE, QNET_NUMBER_INT16},
    [QNET_ONNX_INT32] = {TRUE, TRUE, QNET_NUMBER_INT32},
    [QNET_ONNX_INT64] = {TRUE, TRUE, QNET_NUMBER_INT64},
    [QNET_ONNX_FLOAT16] = {TRUE, FALSE, QNET_NUMBER_FLOAT16},
    [QNET_ONNX_DOUBLE] = {TRUE, FALSE, QNET_NUMBER_FLOAT64},
};

static gboolean is_supported(int type)
{
    return type >= 0 && type < (int)G_N_ELEMENTS(types) && types[type].supported;
}

void qnet_onnx_check_type(QnetBuilder *b, int type)
{
    if (!is_supported(type))
        qnet_build_fail(b, QNET_ERROR_UNSUPPORTED, "element type %d is not supported", type);
}

gboolean qnet_onnx_is_integer(int type)
{
    return is_supported(type) && types[type].integer;
}

static gsize count_listed(const Onnx__Tensor *tensor)
{
    switch (tensor->type) {
    case QNET_ONNX_FLOAT:
        return tensor->n_floats;
    case QNET_ONNX_DOUBLE:
        return tensor->n_doubles;
    case QNET_ONNX_INT64:
        return tensor->n_int64s;
    default:
        return tensor->n_int32s;
    }
}

static float listed_value(const Onnx__Tensor *tensor, gsize index)
{
    switch (tensor->type) {
    case QNET_ONNX_FLOAT:
        return tensor->floats[index];
    case QNET_ONNX_DOUBLE:
        return (float)tensor->doubles[index];
    case QNET_ONNX_INT64:
        return (float)tensor->int64s[index];
    case QNET_ONNX_FLOAT16: {
        const guint16 bits = GUINT16_TO_LE(tensor->int32s[index]);
        float value;

        qnet_numbers_decode(QNET_NUMBER_FLOAT16, (const guint8 *)&bits, 1, &value);
        return value;
    }
    default:
        return (float)tensor->int32s[index];
    }
}

static QnetShape read_shape(const Onnx__Tensor *tensor)
{
    QnetShape shape = {(int)MIN(tensor->n_dims, QNET_MAX_RANK)};

    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = (int)CLAMP(tensor->dims[i], -1, G_MAXINT);
    return shape;
}

gint64 qnet_onnx_tensor_bytes(const Onnx__Tensor *tensor)
{
    const QnetShape shape = read_shape(tensor);
    const gint64 count = qnet_shape_elements(&shape);

    if (!is_supported(tensor->type) || tensor->n_dims > QNET_MAX_RANK || count < 0)
        return -1;
    return count * (gint64)qnet_number_size(types[tensor->type].stored);
}

QnetTensor *qnet_onnx_tensor(QnetBuilder *b, const Onnx__Tensor *tensor)
{
    qnet_onnx_check_type(b, tensor->type);
    if (b->error)
        return NULL;
    if (tensor->n_dims > QNET_MAX_RANK)
        return qnet_build_fail(b, QNET_ERROR_LIMIT, "more than %d axes", QNET_MAX_RANK);

    const QnetShape shape = read_shape(tensor);
    const QnetNumberType stored = types[tensor->type].stored;
    const gssize count = qnet_shape_elements(&shape);
    const gsize size = qnet_number_size(stored);
    const gsize bytes = tensor->has_raw ? tensor->raw.len : count_listed(tensor) * size;
    if (count < 0 || bytes != count * size)
        return qnet_build_fail(b, QNET_ERROR_INVALID, "its %zu bytes do not fit its shape", bytes);

    QnetTensor *const constant = qnet_build_constant(b, shape, NULL);
    if (constant && tensor->has_raw) {
        qnet_numbers_decode(stored, tensor->raw.data, count, constant->values);
    } else if (constant) {
        for (gssize i = 0; i < count; i++)
            constant->values[i] = listed_value(tensor, i);
    }
    return constant;
}
