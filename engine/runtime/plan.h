/* A program at one input size, with all the memory that it needs. */
#pragma once

#include <qnet/runner.h>

#include "graph/sized.h"
#include "runtime/program.h"

/* Use it from one thread at a time. */
typedef struct QnetPlan QnetPlan;

/* The program must outlive the plan. An `n_threads` of 0 is automatic. */
QnetPlan *qnet_plan_new(const QnetProgram *program, const QnetShape *input_shapes, int n_threads,
                        GError **error);
void qnet_plan_free(QnetPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetPlan, qnet_plan_free)

/* Where a picture program's input goes: rows with no gaps, of four bytes a pixel. The model's
 * channels come first, in its order, and the other bytes are ignored. The pixels start black and
 * no run changes them. 64 bytes past the last may be overwritten. */
guint8 *qnet_plan_get_pixels(QnetPlan *plan);

/* Where a tensor program's input goes. No run changes it, but to round it to its grid. */
float *qnet_plan_get_input(QnetPlan *plan, guint index);

/* Allocates nothing. Fails only on bad data, such as a token id out of range. */
gboolean qnet_plan_run(QnetPlan *plan, GError **error);

/* The shape and the address are fixed for the plan's life; each run fills the values. */
const QnetValue *qnet_plan_get_output(const QnetPlan *plan, guint index);

int qnet_plan_get_n_threads(const QnetPlan *plan);
gsize qnet_plan_get_arena_size(const QnetPlan *plan);

guint qnet_plan_get_n_steps(const QnetPlan *plan);
QnetRunnerStep qnet_plan_describe_step(const QnetPlan *plan, guint index);

/* qnet_plan_run() that also stores each step's time in milliseconds. */
gboolean qnet_plan_profile(QnetPlan *plan, double *step_ms, GError **error);
