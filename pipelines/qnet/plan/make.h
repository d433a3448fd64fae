/* Searches a job's input, and makes its plan. */
#pragma once

#include "batch/job.h"
#include "plan.h"

/* One pass, with the task's detector and its painter's hold and look-ahead. The plan has its
 * tracks, cuts and measures, but nothing that names the input. */
Plan *plan_make(Job *job, GError **error);
