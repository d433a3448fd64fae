/* A graph at one input size. */
#pragma once

#include "graph/graph.h"

typedef struct {
    QnetShape shape;
    float *values;  /* row-major; NULL until someone gives the tensor memory */
    gboolean known; /* a constant, or computed from constants and shapes: `values` is filled */
} QnetValue;

typedef struct QnetGeometry QnetGeometry;

typedef struct {
    const QnetGraph *graph;
    QnetValue *values;      /* by tensor index */
    GPtrArray *owned;       /* the memory of computed values, by tensor index */
    QnetGeometry *geometry; /* what each node worked out, by its output's index */
    guint64 work;           /* roughly the operations in one run */
} QnetSizedGraph;

/* Works out every shape and all arithmetic on shapes, and checks every node against them: what
 * passes is safe to evaluate. The declared sizes of the inputs are not enforced. Errors name the
 * layer. The graph must outlive the sized graph. */
QnetSizedGraph *qnet_sized_graph_new(const QnetGraph *graph, const QnetShape *input_shapes,
                                     GError **error);

/* Sizes only the nodes that depend on constants alone, so all that it holds is known. */
QnetSizedGraph *qnet_sized_graph_new_for_constants(const QnetGraph *graph, GError **error);

void qnet_sized_graph_free(QnetSizedGraph *sized);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetSizedGraph, qnet_sized_graph_free)

static inline QnetValue *qnet_sized_graph_value(const QnetSizedGraph *sized,
                                                const QnetTensor *tensor)
{
    return &sized->values[tensor->index];
}

/* Gives a tensor memory that the sized graph owns, in place of any that it gave it before. */
gboolean qnet_sized_graph_allocate(QnetSizedGraph *sized, const QnetTensor *tensor, GError **error);

/* The window of a convolution or a pool at this size, with explicit padding and size. The last
 * window of a pool that rounds up may reach past `pad_end`. */
QnetWindow qnet_sized_graph_window(const QnetSizedGraph *sized, const QnetNode *node);

/* For a RESIZE that does not interpolate, or a SLICE: the index along `axis` of the input that
 * index `position` of the output is copied from. */
int qnet_sized_graph_source_index(const QnetSizedGraph *sized, const QnetNode *node, int axis,
                                  int position);

/* For a RESIZE: where in the input that index lies, within the first and the last pixel. */
double qnet_sized_graph_source_coordinate(const QnetSizedGraph *sized, const QnetNode *node,
                                          int axis, int position);

/* "Conv", "MaxPool" and so on. */
const char *qnet_op_name(QnetOp op);

/* Puts the layer's name and operator before the message, and returns FALSE. */
gboolean qnet_blame_node(const QnetNode *node, GError **error);
