/* Seeded random networks, and ways to run them. */
#pragma once

#include "runtime/plan.h"

typedef enum {
    NETWORK_CALIBRATED, /* float weights, with ranges */
    NETWORK_ESTIMATED,  /* float weights, without */
    NETWORK_DYNAMIC,    /* the same, but fed a tensor */
    NETWORK_QUANTISED,  /* integer weights and grids */
} NetworkKind;

typedef struct {
    QnetGraph *graph;
    GRand *random;
    NetworkKind kind;
    QnetShape shape;
    guint8 *pixels; /* the picture that it is calibrated on and run on */
    QnetPictureInput picture;
    const QnetTensor *unrounded; /* calibration gives it no grid */
} Network;

/* A network with only its input: a random picture. */
Network *network_new(guint seed, NetworkKind kind, int width, int height);
void network_free(Network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Network, network_free)

QnetTensor *network_input(const Network *network);
QnetShape network_shape_of(const Network *network, const QnetTensor *tensor);

/* `window` is for both axes. */
QnetNode *network_conv(Network *network, QnetTensor *input, int n_outputs, int groups,
                       QnetWindowAxis window);
QnetNode *network_add(Network *network, QnetOp op, QnetTensor *a, QnetTensor *b);
QnetTensor *network_constant(Network *network, QnetShape shape, const float *values);

typedef enum {
    NETWORK_SILU,
    NETWORK_HARD_SWISH,
    NETWORK_GELU,
    NETWORK_TANH,
    NETWORK_CORNER, /* between the ends of any curve's pieces */
    NETWORK_PRELU,
} NetworkFunction;

/* These add the nodes that exporters write for them. */
QnetTensor *network_function(Network *network, QnetTensor *x, NetworkFunction function);
QnetTensor *network_slice(Network *network, QnetTensor *x, int axis, int start, int end, int step);
QnetTensor *network_concat(Network *network, QnetTensor *const *parts, guint n_parts);
QnetTensor *network_shuffle(Network *network, QnetTensor *x, int groups);
QnetTensor *network_gate(Network *network, QnetTensor *x);
QnetTensor *network_excite(Network *network, QnetTensor *x);

/* Adds a random layer, or a few, and returns their result. */
QnetTensor *network_grow(Network *network, QnetTensor *input);

/* Gives the tensors ranges or grids, as the network's kind says. */
void network_calibrate(Network *network);

/* All outputs, one after another, from the reference and from a plan. `kernels`, if not NULL,
 * receives those of the plan's steps, each after a space. */
GArray *network_run_reference(const Network *network);
GArray *network_run(const Network *network, int n_threads, GString *kernels);

QnetProgram *network_compile(const Network *network);
QnetPlan *network_plan(const Network *network, const QnetProgram *program, int n_threads);
GArray *network_run_plan(const Network *network, QnetPlan *plan);

/* Root mean square, relative to that of `expected`. */
double relative_error(const GArray *expected, const GArray *actual);

void assert_identical(const GArray *expected, const GArray *actual);
