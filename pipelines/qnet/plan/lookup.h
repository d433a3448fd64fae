/* Finds the plan that belongs to a job's input. */
#pragma once

#include "batch/job.h"
#include "plan.h"

/* `plans` is one plan, or a folder that `qnet plan` wrote. Fails unless the plan is for the input's
 * bytes, or does not say. */
Plan *plan_look_up(const char *plans, Job *job, GError **error);
