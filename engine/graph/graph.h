/* A network as readers build it: tensors, and nodes in the order that they run.
 *
 * Every value is a real number held as a float, whatever type the file gave it. Quantisation is a
 * property of a tensor, not a type. A graph has no size of its own: see sized graph.h. */
#pragma once

#include "graph/bounds.h"
#include "graph/grid.h"
#include "graph/ops.h"

typedef struct QnetNode QnetNode;

/* What calibration saw in one channel. */
typedef struct {
    float min, max, mean;
} QnetRange;

typedef struct {
    char *name;
    guint index;        /* in the graph's `tensors` */
    QnetNode *producer; /* NULL for inputs and constants */
    QnetShape shape;    /* a constant's own, or an input's as declared; otherwise unset */
    gboolean integer;   /* sizes and indices: a division into it truncates */
    float *values;      /* constants only */
    /* Convolution weights that arrive quantised: `values` are integers from -255 to 255, with the
     * zero point removed, and those of output channel o stand for value * weight_scales[o]. */
    float *weight_scales;
    QnetGrid grid;  /* inputs and results are rounded to it */
    GArray *ranges; /* QnetRange for each channel of a calibrated N, C, H, W tensor, or NULL */
} QnetTensor;

struct QnetNode {
    QnetOp op;
    char *name;
    const char *layer_type; /* static: the file's word for the layer that it is part of, or NULL */
    GPtrArray *inputs;      /* QnetTensor; NULL stands for an optional input left out */
    QnetTensor *output;
    QnetActivation activation;

    /* Each operator reads those of these that it needs. */
    QnetWindow window;
    int groups;
    /* CONV: the format itself rounds x to -127..127 by its largest magnitude, as Espresso does. */
    gboolean dynamic_input;
    int axis; /* negative counts from the end */
    gboolean to_end;
    gboolean keep_axes;
    QnetShape permutation; /* output axis i is input axis dims[i] */
    QnetResize resize;
    QnetBlocks blocks;
    QnetFixedPoint fixed;
};

typedef struct {
    GPtrArray *tensors; /* owned */
    GPtrArray *nodes;   /* owned */
    GPtrArray *inputs, *outputs;
    gsize n_constant_elements;
} QnetGraph;

QnetGraph *qnet_graph_new(void);
void qnet_graph_free(QnetGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetGraph, qnet_graph_free)

/* The builders fail only on a limit, a bad shape or lack of memory. */
QnetTensor *qnet_graph_add_input(QnetGraph *graph, const char *name, const QnetShape *shape,
                                 GError **error);

/* Copies `values`, or with NULL leaves zeros for the caller to overwrite. */
QnetTensor *qnet_graph_add_constant(QnetGraph *graph, const char *name, const QnetShape *shape,
                                    const float *values, GError **error);

/* Appends a node with a new output tensor, no activation, one group and a 1x1 window. */
QnetNode *qnet_graph_add_node(QnetGraph *graph, QnetOp op, const char *name,
                              const char *output_name, QnetTensor *const *inputs, guint n_inputs,
                              GError **error);

/* NULL if the node has no such input. */
QnetTensor *qnet_node_input(const QnetNode *node, guint index);

gboolean qnet_node_has_activation(const QnetNode *node);

/* The product of the dimensions, or -1 if one is negative or it passes QNET_MAX_ELEMENTS. */
gssize qnet_shape_elements(const QnetShape *shape);

gboolean qnet_shape_equal(const QnetShape *a, const QnetShape *b);

/* Whether the dimensions are 0 to rank - 1 in some order. */
gboolean qnet_shape_is_permutation(const QnetShape *shape);
