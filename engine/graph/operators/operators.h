/* What an operator provides to the sized graph and the reference. */
#pragma once

#include "graph/errors.h"
#include "graph/sized.h"

struct QnetGeometry {
    guint64 work; /* beyond touching each element of the output */
    union {
        QnetWindow window;
        int axis;
        guint axes; /* a bit for each */
        struct {
            int start[QNET_MAX_RANK], step[QNET_MAX_RANK];
        } slice;
        struct {
            double from, to; /* `to` output pixels span `from` input pixels */
        } zoom[2];
    };
};

/* One node in one sized graph. */
typedef struct {
    const QnetSizedGraph *sized;
    const QnetNode *node;
    const QnetValue *x; /* the first input */
    QnetValue *out;
    QnetGeometry *geometry;
} QnetCall;

typedef struct {
    const char *name;
    guint min_inputs, max_inputs;
    gboolean has_parameters; /* the inputs after the first are sizes or axes, and must be known */
    /* Checks the node against its inputs, and sets the output's shape and the geometry. */
    gboolean (*prepare)(const QnetCall *call, GError **error);
    /* Optional: checks the values that `run` is about to read. */
    gboolean (*check_data)(const QnetCall *call, GError **error);
    /* Fills the output, which is not empty. */
    void (*run)(const QnetCall *call);
} QnetOperator;

extern const QnetOperator qnet_op_identity, qnet_op_sigmoid, qnet_op_exp, qnet_op_tanh, qnet_op_erf,
    qnet_op_softplus, qnet_op_sqrt, qnet_op_abs, qnet_op_floor, qnet_op_ceil, qnet_op_truncate;
extern const QnetOperator qnet_op_add, qnet_op_sub, qnet_op_mul, qnet_op_div, qnet_op_max,
    qnet_op_min, qnet_op_pow, qnet_op_prelu, qnet_op_elu, qnet_op_matmul;
extern const QnetOperator qnet_op_conv, qnet_op_fixed_conv, qnet_op_fixed_add, qnet_op_lookup;
extern const QnetOperator qnet_op_max_pool, qnet_op_average_pool, qnet_op_resize;
extern const QnetOperator qnet_op_softmax, qnet_op_reduce_sum, qnet_op_reduce_mean,
    qnet_op_reduce_max, qnet_op_arg_max;
extern const QnetOperator qnet_op_shape, qnet_op_reshape, qnet_op_squeeze, qnet_op_unsqueeze,
    qnet_op_flatten;
extern const QnetOperator qnet_op_concat, qnet_op_gather, qnet_op_transpose, qnet_op_slice,
    qnet_op_pad, qnet_op_expand, qnet_op_depth_to_space;

const QnetOperator *qnet_operator(QnetOp op);

QnetCall qnet_call(const QnetSizedGraph *sized, const QnetNode *node);

/* NULL if the node has no such input. */
const QnetValue *qnet_call_input(const QnetCall *call, guint index);

/* Reads a known input of up to `capacity` whole numbers, saturated to +-G_MAXINT. An input that is
 * left out has none. */
gboolean qnet_call_integers(const QnetCall *call, guint index, int capacity, int *numbers,
                            int *count, GError **error);

/* Reads a known input of distinct axes of a tensor of `rank`, as a bit for each. */
gboolean qnet_call_axes(const QnetCall *call, guint index, int rank, guint *axes, GError **error);

/* Checks that the first input is N, C, H, W and not empty. */
gboolean qnet_call_takes_picture(const QnetCall *call, GError **error);

/* Resolves the padding of `window` for the first input, and sets the geometry and the output's
 * shape. */
gboolean qnet_call_prepare_window(const QnetCall *call, QnetWindow window, int channels,
                                  GError **error);

/* Turns an axis that may count from the end into one that does not. */
gboolean qnet_resolve_axis(int axis, int rank, int *resolved, GError **error);

/* Whether all values are whole numbers within -limit..limit. */
gboolean qnet_value_is_whole(const QnetValue *value, float limit);

/* A size that fits an int, and that is still over the limits if it was. */
static inline int qnet_saturate_size(gint64 size)
{
    return (int)CLAMP(size, -1, G_MAXINT);
}

/* The product of the dimensions from `first` up to, but without, `end`. */
static inline gsize qnet_shape_span(const QnetShape *shape, int first, int end)
{
    gsize count = 1;

    for (int i = first; i < end; i++)
        count *= shape->dims[i];
    return count;
}

static inline gsize qnet_value_count(const QnetValue *value)
{
    return qnet_shape_span(&value->shape, 0, value->shape.rank);
}

/* Such as "[1, 3, 8, 8]", for messages. */
typedef struct {
    char text[QNET_MAX_RANK * sizeof "-2147483648, "];
} QnetShapeText;

QnetShapeText qnet_shape_text(const QnetShape *shape);

/* For RESIZE; see qnet_sized_graph_source_index(). */
int qnet_resize_source_index(const QnetCall *call, int axis, int position);
double qnet_resize_source_coordinate(const QnetCall *call, int axis, int position);
