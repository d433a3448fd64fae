/* The facts about its input that a plan states, as reading it finds them. */
#pragma once

#include "media/frame.h"
#include "plan.h"

/* All zero before the first frame. */
typedef struct {
    int width, height, n_frames;
    gint64 start, end;
    QnetOrientation orientation;
} Measures;

void measures_add_frame(Measures *measures, const Frame *frame);

void measures_store(const Measures *measures, Plan *plan);
