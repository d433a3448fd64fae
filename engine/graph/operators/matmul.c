/* The product of two stacks of matrices. One with a stored matrix is a convolution instead. */
#include "graph/operators/operators.h"
#include "graph/operators/walk.h"

#include <string.h>

typedef struct {
    QnetShape stack;
    int rows, columns;
} Matrices;

/* A list is one row on the left of a product, and one column on its right. */
static Matrices as_matrices(const QnetShape *shape, gboolean on_left)
{
    if (shape->rank == 1)
        return (Matrices){{0}, on_left ? 1 : shape->dims[0], on_left ? shape->dims[0] : 1};

    Matrices matrices = {*shape, shape->dims[shape->rank - 2], shape->dims[shape->rank - 1]};
    matrices.stack.rank -= 2;
    return matrices;
}

static gboolean prepare_matmul(const QnetCall *call, GError **error)
{
    const QnetShape *const left = &call->x->shape, *const right = &qnet_call_input(call, 1)->shape;
    QnetShape *const shape = &call->out->shape;

    if (left->rank == 0 || right->rank == 0)
        return qnet_invalid(error, "a factor has no axes");

    const Matrices a = as_matrices(left, TRUE), b = as_matrices(right, FALSE);
    if (a.columns != b.rows)
        return qnet_invalid(error, "cannot multiply %s by %s", qnet_shape_text(left).text,
                            qnet_shape_text(right).text);
    if (!qnet_broadcast_shapes(&a.stack, &b.stack, shape, error))
        return FALSE;
    if (left->rank > 1)
        shape->dims[shape->rank++] = a.rows;
    if (right->rank > 1)
        shape->dims[shape->rank++] = b.columns;
    call->geometry->work = (guint64)MAX(qnet_shape_elements(shape), 0) * a.columns;
    return TRUE;
}

/* The index in `own` of the matrix that broadcasting puts at `index` in `all`. */
static gsize find_matrix(const QnetShape *own, const QnetShape *all, gsize index)
{
    const QnetStrides strides = qnet_broadcast_strides(own, all->rank);
    gsize found = 0;

    for (int axis = all->rank; axis-- > 0; index /= all->dims[axis])
        found += index % all->dims[axis] * strides.along[axis];
    return found;
}

/* Row by row, so that the inner loop is SIMD and each sum still has one order. */
static void multiply(float *restrict out, const float *a, const float *b, gsize rows, gsize depth,
                     gsize columns)
{
    memset(out, 0, rows * columns * sizeof *out);
    for (gsize y = 0; y < rows; y++, out += columns, a += depth) {
        for (gsize i = 0; i < depth; i++) {
            for (gsize x = 0; x < columns; x++)
                out[x] += a[i] * b[i * columns + x];
        }
    }
}

static void run_matmul(const QnetCall *call)
{
    const QnetValue *const left = call->x, *const right = qnet_call_input(call, 1);
    const Matrices a = as_matrices(&left->shape, TRUE), b = as_matrices(&right->shape, FALSE);
    const gsize rows = a.rows, depth = a.columns, columns = b.columns;
    QnetShape stack = call->out->shape;

    stack.rank = MAX(a.stack.rank, b.stack.rank);
    for (gsize i = 0; i < qnet_shape_span(&stack, 0, stack.rank); i++)
        multiply(call->out->values + i * rows * columns,
                 left->values + find_matrix(&a.stack, &stack, i) * rows * depth,
                 right->values + find_matrix(&b.stack, &stack, i) * depth * columns, rows, depth,
                 columns);
}

const QnetOperator qnet_op_matmul = {"MatMul", 2, 2, .prepare = prepare_matmul, .run = run_matmul};
