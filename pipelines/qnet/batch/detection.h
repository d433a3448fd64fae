/* The task of `qnet detect`: records, and on request crops and a marked copy. */
#pragma once

#include "job.h"
#include "records.h"

/* The task's data. It has a painter if there is to be a copy. */
typedef struct {
    RecordStyle style;
    gboolean crops;
    float threshold; /* the detector's, or else its model's */
} Detection;

gboolean detection_run(Job *job, GError **error);
