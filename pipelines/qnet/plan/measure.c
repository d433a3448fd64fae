#include "measure.h"

void measures_add_frame(Measures *measures, const Frame *frame)
{
    if (measures->n_frames++ == 0) {
        measures->start = frame->time;
        measures->orientation = frame->orientation;
    }
    measures->width = MAX(measures->width, frame->width);
    measures->height = MAX(measures->height, frame->height);
    measures->end = frame->time + frame->duration;
}

void measures_store(const Measures *measures, Plan *plan)
{
    plan->width = measures->width;
    plan->height = measures->height;
    plan->n_frames = measures->n_frames;
    plan->duration = (double)(measures->end - measures->start) * 1e-9;
    plan->orientation = measures->orientation;
}
