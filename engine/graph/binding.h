/* A graph at one input size. */
#pragma once

#include "graph/graph.h"

typedef struct {
    QnetShape shape;
    float *values;  /* row-major; NULL until someone gives the tensor memory */
    gboolean known; /* a constant, or computed from constants and shapes: `values` is filled */
} QnetValue;

typedef struct {
    const QnetGraph *graph;
    QnetValue *values; /* by tensor index */
    GPtrArray *owned;  /* the memory of computed values */
} QnetBinding;

/* Works out every shape and all arithmetic on shapes, and checks every node against them: what
 * binds is safe to evaluate. The declared sizes of the inputs are not enforced. Errors name the
 * layer. The graph must outlive the binding. */
QnetBinding *qnet_binding_new(const QnetGraph *graph, const QnetShape *input_shapes,
                              GError **error);
void qnet_binding_free(QnetBinding *binding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetBinding, qnet_binding_free)

static inline QnetValue *qnet_binding_value(const QnetBinding *binding, const QnetTensor *tensor)
{
    return &binding->values[tensor->index];
}

/* The window of a convolution or a pool at this size, with explicit padding and size. The last
 * window of a pool that rounds up may reach past `pad_end`. */
QnetWindow qnet_binding_window(const QnetBinding *binding, const QnetNode *node);

/* For a RESIZE that does not interpolate, or a SLICE: the index along `axis` of the input that
 * index `position` of the output is copied from. */
int qnet_binding_source_index(const QnetBinding *binding, const QnetNode *node, int axis,
                              int position);

/* "Conv", "MaxPool" and so on. */
const char *qnet_op_name(QnetOp op);
