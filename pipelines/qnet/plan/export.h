/* A plan's tracks in other tools' formats. Its size and number of frames must be known. */
#pragma once

#include "plan.h"

#include <stdio.h>

/* MOTChallenge text. The confidence is 1 for a hidden track and 0 for a spared one. */
void plan_export_mot(const Plan *plan, FILE *out);

/* CVAT's XML 1.1, for video or for images. Its boxes are upright, as CVAT shows the input. */
void plan_export_cvat(const Plan *plan, FILE *out);
