/* A graph made ready to run at any size: integer steps and their packed weights. */
#pragma once

#include "graph/graph.h"

/* Immutable, so plans on any number of threads may share one. */
typedef struct QnetProgram QnetProgram;

/* The graph's only input is a picture of 1 or 3 channels, given as 8-bit pixels:
 * value[c] = (pixel[c] - mean[c]) * scale[c]. */
typedef struct {
    float mean[3], scale[3];
    gboolean channels_last; /* the graph takes N, H, W, C */
} QnetPictureInput;

typedef struct {
    const QnetPictureInput *picture; /* NULL: the inputs are float tensors */
    const QnetShape *example_shapes; /* one for each input; any size that the graph takes */
    gboolean use_float;              /* leave every node to the reference */
} QnetProgramOptions;

/* Takes a simplified graph, which must outlive the program. Float layers are quantised from their
 * tensors' ranges. With none, a program that takes a picture estimates them, and one that takes
 * tensors, which could hold anything, measures them in each run. */
QnetProgram *qnet_program_new(const QnetGraph *graph, const QnetProgramOptions *options,
                              GError **error);
void qnet_program_free(QnetProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetProgram, qnet_program_free)
