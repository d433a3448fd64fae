/* Small graphs made in code, with random weights and inputs. */
#pragma once

#include "formats/builder.h"
#include "graph/reference.h"

#define SHAPE(...) ((QnetShape){sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}})

typedef struct {
    QnetBuilder b;
    GRand *random;
    QnetTensor *x; /* the only input */
    float *input;
} Sketch;

/* The same seed gives the same numbers. */
Sketch *sketch_new(guint32 seed, QnetShape shape);
void sketch_free(Sketch *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sketch, sketch_free)

/* From `low` to `high`, both included. */
int sketch_int(Sketch *s, int low, int high);

/* Within -1..1. */
QnetTensor *sketch_reals(Sketch *s, QnetShape shape);
QnetTensor *sketch_integers(Sketch *s, QnetShape shape, int limit);

/* A square convolution with no bias and no padding. */
QnetTensor *sketch_conv(Sketch *s, QnetTensor *x, int inputs, int outputs, int size);
QnetTensor *sketch_round(Sketch *s, QnetTensor *x, QnetGrid grid);

void sketch_output(Sketch *s, QnetTensor *tensor);
QnetSizedGraph *sketch_prepare(const Sketch *s, GError **error);

/* Sizes and runs the graph, which must succeed. */
QnetSizedGraph *sketch_run(const Sketch *s);
const QnetValue *sketch_result(const QnetSizedGraph *sized, guint index);
