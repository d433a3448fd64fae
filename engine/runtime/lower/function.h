/* Runs of elementwise nodes that together are a function of one tensor. However a file spells SiLU,
 * hard-swish or GELU, it is found and tabulated by running those nodes on samples. */
#pragma once

#include "runtime/lower/state.h"

#define QNET_MAX_FUNCTION_NODES 12

typedef struct {
    QnetLowering *lowering;
    const QnetTensor *input;
    const QnetNode *nodes[QNET_MAX_FUNCTION_NODES];
    int n_nodes; /* 0 if there is no function */
} QnetFunction;

/* The longest that starts with `first`, which reads `input`, and whose result alone is needed
 * elsewhere. With `exclusive`, nothing else may need the input either. */
QnetFunction qnet_function_find(QnetLowering *lowering, const QnetTensor *input,
                                const QnetNode *first, gboolean exclusive);

static inline const QnetTensor *qnet_function_output(const QnetFunction *function)
{
    return function->n_nodes ? function->nodes[function->n_nodes - 1]->output : function->input;
}

/* Fails unless the curve is as good as the levels of the result. Both ends must have ranges. */
gboolean qnet_function_fit(const QnetFunction *function, QnetFittedCurve *curve);

/* For an input whose levels have the code `from`, and a result whose levels have `to`. */
void qnet_function_tabulate(const QnetFunction *function, const QnetCode *from, const QnetCode *to,
                            guint8 table[256]);

/* Gives the result a mapping from `levels`, which have one code. Fails unless it is finite. */
gboolean qnet_function_defer(const QnetFunction *function, const QnetBuffer *levels);

/* Marks its nodes as done by the step. */
void qnet_function_claim(const QnetFunction *function, QnetStep *step);
