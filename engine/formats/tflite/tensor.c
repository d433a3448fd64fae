/* The file's tensors: their types, their stored values and their two layouts. */
#include "formats/numbers.h"
#include "formats/tflite/reader.h"

#define MAX_NAME 1024

enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTISATION,
    TENSOR_SPARSITY = 6,
    TENSOR_SIGNATURE,
};
enum {
    BUFFER_DATA,
    BUFFER_OFFSET,
    BUFFER_SIZE
};
enum {
    QUANTISATION_SCALES = 2,
    QUANTISATION_ZEROS,
    QUANTISATION_AXIS = 6
};
enum {
    SPARSITY_ORDER,
    SPARSITY_BLOCKS,
    SPARSITY_AXES
};
enum {
    AXIS_IS_SPARSE,
    AXIS_SEGMENTS = 2,
    AXIS_INDICES = 4
};

static QnetNumberType read_type(QnetTfliteReader *r, QnetFlatTable tensor)
{
    const int type = (int)qnet_flat_integer(tensor, TENSOR_TYPE, 1, 0);

    switch (type) {
    case 0:
        return QNET_NUMBER_FLOAT32;
    case 1:
        return QNET_NUMBER_FLOAT16;
    case 2:
        return QNET_NUMBER_INT32;
    case 3:
        return QNET_NUMBER_UINT8;
    case 4:
        return QNET_NUMBER_INT64;
    case 9:
        return QNET_NUMBER_INT8;
    default:
        qnet_tflite_unsupported(r, "element type %d is not supported", type);
        return QNET_NUMBER_FLOAT32;
    }
}

static gboolean is_float(QnetNumberType type)
{
    return type == QNET_NUMBER_FLOAT32 || type == QNET_NUMBER_FLOAT16;
}

char *qnet_tflite_name(QnetFlatTable tensor)
{
    return qnet_flat_string(tensor, TENSOR_NAME, MAX_NAME);
}

QnetShape qnet_tflite_shape(QnetTfliteReader *r, QnetFlatTable tensor)
{
    const QnetFlatVector sizes = qnet_flat_vector(tensor, TENSOR_SHAPE, 4);
    QnetShape shape = {(int)MIN(sizes.count, QNET_MAX_RANK)};

    if (sizes.count > QNET_MAX_RANK)
        qnet_build_fail(&r->builder, QNET_ERROR_LIMIT, "more than %d axes", QNET_MAX_RANK);
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = (int)qnet_flat_integer_at(sizes, i);
    return shape;
}

QnetShape qnet_tflite_declared_shape(QnetTfliteReader *r, QnetFlatTable tensor)
{
    const QnetFlatVector signature = qnet_flat_vector(tensor, TENSOR_SIGNATURE, 4);
    QnetShape shape = qnet_tflite_shape(r, tensor);

    for (int i = 0; i < shape.rank; i++) {
        const gboolean is_free =
            i > 0 && i < (int)signature.count && qnet_flat_integer_at(signature, i) < 0;

        if (is_free || shape.dims[i] < 1 || shape.dims[i] > QNET_MAX_ELEMENTS)
            shape.dims[i] = -1;
    }
    return shape;
}

static QnetTfliteScaling read_scaling(QnetFlatTable tensor)
{
    const QnetFlatTable table = qnet_flat_table(tensor, TENSOR_QUANTISATION);

    return (QnetTfliteScaling){qnet_flat_vector(table, QUANTISATION_SCALES, 4),
                               qnet_flat_vector(table, QUANTISATION_ZEROS, 8),
                               (int)qnet_flat_integer(table, QUANTISATION_AXIS, 4, 0)};
}

float qnet_tflite_scale(const QnetTfliteScaling *scaling, gsize index)
{
    return qnet_flat_float_at(scaling->scales, scaling->scales.count > 1 ? index : 0);
}

float qnet_tflite_zero(const QnetTfliteScaling *scaling, gsize index)
{
    if (scaling->zeros.count == 0)
        return 0;
    return (float)qnet_flat_integer_at(scaling->zeros, scaling->zeros.count > 1 ? index : 0);
}

void qnet_tflite_set_type(QnetTfliteReader *r, QnetFlatTable tensor, QnetTensor *target)
{
    const QnetNumberType type = read_type(r, tensor);
    const QnetTfliteScaling scaling = read_scaling(tensor);

    target->integer = !is_float(type) && scaling.scales.count == 0;
    if (is_float(type) || target->integer)
        return;

    const int min = type == QNET_NUMBER_INT8 ? -128 : 0;
    const float scale = qnet_tflite_scale(&scaling, 0), zero = qnet_tflite_zero(&scaling, 0);
    const QnetGrid grid = {QNET_GRID_DIVIDING, scale, (int)CLAMP(zero, -256, 256), min, min + 255};
    if (qnet_number_size(type) != 1 || scaling.scales.count != 1)
        qnet_tflite_unsupported(r, "activations must be quantised to bytes with one scale");
    else if (!qnet_grid_is_valid(&grid))
        qnet_tflite_invalid(r, "cannot quantise with scale %g and zero point %g", scale, zero);
    else
        target->grid = grid;
}

static QnetFlatVector find_data(const QnetTfliteReader *r, QnetFlatTable tensor)
{
    const guint32 index = (guint32)qnet_flat_integer(tensor, TENSOR_BUFFER, 4, 0);
    const QnetFlatTable buffer = qnet_flat_table_at(r->buffers, index);
    const gint64 offset = qnet_flat_integer(buffer, BUFFER_OFFSET, 8, 0);

    /* Newer converters may put the data after the FlatBuffer. 0 and 1 both mean that it is not. */
    if (offset > 1)
        return qnet_flat_bytes(buffer.file, offset, qnet_flat_integer(buffer, BUFFER_SIZE, 8, 0));
    return qnet_flat_vector(buffer, BUFFER_DATA, 1);
}

/* A union: a field that gives the width, and then a table with the vector. */
static QnetFlatVector read_index_vector(QnetFlatTable axis, int field)
{
    const gint64 kind = qnet_flat_integer(axis, field, 1, 0);

    return qnet_flat_vector(qnet_flat_table(axis, field + 1), 0, kind == 3 ? 1 : kind == 2 ? 2 : 4);
}

/* Whether only the last axis is sparse: compressed rows, with no blocks. */
static gboolean is_sparse_by_rows(QnetFlatTable sparsity, int rank)
{
    const QnetFlatVector order = qnet_flat_vector(sparsity, SPARSITY_ORDER, 4);
    const QnetFlatVector axes = qnet_flat_vector(sparsity, SPARSITY_AXES, 4);
    gboolean fits = rank > 0 && (int)order.count == rank && (int)axes.count == rank;

    for (int i = 0; fits && i < rank; i++)
        fits =
            qnet_flat_integer_at(order, i) == i &&
            qnet_flat_integer(qnet_flat_table_at(axes, i), AXIS_IS_SPARSE, 1, 0) == (i == rank - 1);
    return fits;
}

static QnetTensor *read_sparse(QnetTfliteReader *r, QnetFlatTable sparsity, QnetShape shape,
                               QnetNumberType type, QnetFlatVector data)
{
    if (!is_sparse_by_rows(sparsity, shape.rank) || !is_float(type))
        return qnet_tflite_unsupported(r, "sparse weights must be float rows without blocks");

    const QnetFlatTable axis =
        qnet_flat_table_at(qnet_flat_vector(sparsity, SPARSITY_AXES, 4), shape.rank - 1);
    const QnetFlatVector ends = read_index_vector(axis, AXIS_SEGMENTS);
    const QnetFlatVector columns = read_index_vector(axis, AXIS_INDICES);
    const gsize size = qnet_number_size(type), width = shape.dims[shape.rank - 1];
    if (ends.count < 1 || qnet_shape_elements(&shape) != (gint64)(ends.count - 1) * (gint64)width ||
        data.count != columns.count * size)
        return qnet_tflite_invalid(r, "sparse weights do not fit their shape");

    QnetTensor *const constant = qnet_build_constant(&r->builder, shape, NULL);
    for (gsize row = 0, i = 0; constant && row < ends.count - 1; row++) {
        const guint64 end = qnet_flat_unsigned_at(ends, row + 1);

        if (end < i || end > columns.count || end - i > width || width == 0)
            return qnet_tflite_invalid(r, "a row of sparse weights is out of range");
        for (; i < end; i++) {
            const guint64 column = qnet_flat_unsigned_at(columns, i);

            if (column >= width)
                return qnet_tflite_invalid(r, "a column of sparse weights is out of range");
            qnet_numbers_decode(type, data.file->data + data.at + i * size, 1,
                                &constant->values[row * width + column]);
        }
    }
    return constant;
}

static QnetTensor *read_dense(QnetTfliteReader *r, QnetShape shape, QnetNumberType type,
                              QnetFlatVector data)
{
    const gssize count = qnet_shape_elements(&shape);

    if (count < 0 || data.count != count * qnet_number_size(type))
        return qnet_tflite_invalid(r, "a constant's %u bytes do not fit its shape", data.count);

    QnetTensor *const constant = qnet_build_constant(&r->builder, shape, NULL);
    if (constant)
        qnet_numbers_decode(type, data.file->data + data.at, count, constant->values);
    return constant;
}

static QnetTensor *dequantise(QnetTfliteReader *r, const QnetTensor *stored,
                              const QnetTfliteScaling *scaling)
{
    const QnetShape *const shape = &stored->shape;
    const guint n_scales = scaling->scales.count;
    /* Some converters give a bias its filters' axis. */
    const int axis = shape->rank == 1 || n_scales == 1 ? 0 : scaling->axis;
    const gsize count = qnet_shape_elements(shape);
    gsize run = 1;

    if (n_scales > 1 && (axis < 0 || axis >= shape->rank || shape->dims[axis] != (int)n_scales))
        return qnet_tflite_invalid(r, "a constant's %u scales do not fit its shape", n_scales);
    for (int i = axis + 1; i < shape->rank; i++)
        run *= MAX(shape->dims[i], 1);

    QnetTensor *const reals = qnet_build_constant(&r->builder, *shape, NULL);
    for (gsize start = 0; reals && start < count; start += run) {
        const gsize index = start / run % n_scales;
        const float scale = qnet_tflite_scale(scaling, index),
                    zero = qnet_tflite_zero(scaling, index);

        for (gsize i = start; i < start + run; i++)
            reals->values[i] = (stored->values[i] - zero) * scale;
    }
    return reals;
}

static void load_constant(QnetTfliteReader *r, QnetFlatTable tensor, QnetTfliteValue *value)
{
    const QnetFlatTable sparsity = qnet_flat_table(tensor, TENSOR_SPARSITY);
    const QnetFlatVector data = find_data(r, tensor);
    const QnetShape shape = qnet_tflite_shape(r, tensor);
    const QnetNumberType type = read_type(r, tensor);

    if (data.count == 0 && !sparsity.at && qnet_shape_elements(&shape) != 0) {
        g_autofree char *name = qnet_tflite_name(tensor);

        qnet_tflite_invalid(r, "nothing before it computes '%s'", name);
        return;
    }
    value->rank = shape.rank;
    value->scaling = read_scaling(tensor);
    value->plain = sparsity.at ? read_sparse(r, sparsity, shape, type, data)
                               : read_dense(r, shape, type, data);
    if (value->plain && !is_float(type) && value->scaling.scales.count > 0) {
        value->bytes = qnet_number_size(type) == 1 ? value->plain : NULL;
        value->plain = dequantise(r, value->plain, &value->scaling);
    }
}

QnetTfliteValue *qnet_tflite_value_at(QnetTfliteReader *r, gint64 index)
{
    if (index < 0 || index >= r->tensors.count)
        return qnet_tflite_invalid(r, "there is no tensor %d", (int)index);

    QnetTfliteValue *const value = &r->values[index];
    if (!value->plain && !value->picture)
        load_constant(r, qnet_flat_table_at(r->tensors, index), value);
    return r->builder.error ? NULL : value;
}

QnetTensor *qnet_tflite_as_plain(QnetTfliteReader *r, QnetTfliteValue *value)
{
    if (value && !value->plain)
        value->plain =
            qnet_build_transpose(&r->builder, value->picture, (QnetShape){4, {0, 2, 3, 1}});
    return value ? value->plain : NULL;
}

QnetTensor *qnet_tflite_as_picture(QnetTfliteReader *r, QnetTfliteValue *value)
{
    QnetBuilder *const b = &r->builder;

    if (value && !value->picture) {
        QnetTensor *x = value->plain;

        if (value->rank < 4)
            x = qnet_build_op(b, QNET_OP_UNSQUEEZE, x,
                              qnet_build_ints(b, (int[]){0, 1, 2, 3}, 4 - value->rank));
        value->picture = qnet_build_transpose(b, x, (QnetShape){4, {0, 3, 1, 2}});
    }
    return value ? value->picture : NULL;
}
