/* What a plan reads from its program. */
#pragma once

#include "runtime/program.h"
#include "runtime/step.h"

struct QnetProgram {
    const QnetGraph *graph;
    const QnetKernels *kernels;
    GPtrArray *buffers; /* the graph's inputs come first */
    GPtrArray *steps;
};
