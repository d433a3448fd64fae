/* Writes the copy, or the matte, that a plan describes. No model runs. */
#pragma once

#include "batch/job.h"
#include "cursor.h"

/* The painter's properties that matter when a plan is made, and not when it is applied. */
#define PLAN_TIMING_OPTIONS "hold", "look-ahead", "allow-predicted"

/* A qnetredact with the command's defaults, to be a Task's `painter`. */
GstElement *plan_painter_new(GError **error);

QnetCoverStyle plan_get_cover_style(GstElement *painter);

/* Hides in `frame` what the cursor's plan says. */
gboolean plan_cover_frame(PlanCursor *cursor, Frame *frame, const QnetCoverStyle *style,
                          GError **error);

/* The rest is for a Task's `run`. Each fails if the plan does not fit the job's input. */

/* Checks the input's digest, if the plan has one. */
gboolean plan_check_job(const Plan *plan, Job *job, GError **error);

/* All that a task has to do: the check, the proof for --resume, and the copy. */
gboolean plan_apply(Job *job, const Plan *plan, GError **error);

/* Each reads the input once, into what the job has started. */
gboolean plan_write_copy(Job *job, const Plan *plan, Copy *copy, GError **error);
gboolean plan_write_matte(Job *job, const Plan *plan, Copy *matte, GError **error);

/* Reads the input to fill in its size and number of frames, which a person's plan may lack. */
gboolean plan_measure(Job *job, Plan *plan, GError **error);
