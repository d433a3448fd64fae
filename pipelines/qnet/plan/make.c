#include "make.h"

#include "measure.h"
#include "planner.h"

typedef struct {
    Planner *planner;
    Measures measures;
} Pass;

static gboolean take_frame(Frame **frame, const FrameFaces *found, gpointer data, GError **error)
{
    Pass *const pass = data;
    QnetFrame view;

    measures_add_frame(&pass->measures, *frame);
    if ((*frame)->is_page) {
        planner_add_page(pass->planner, found);
        return TRUE;
    }
    if (!frame_view(*frame, BACKDROP_WHITE, &view, error))
        return FALSE;
    planner_add_frame(pass->planner, &view, (*frame)->time, found);
    return TRUE;
}

Plan *plan_make(Job *job, GError **error)
{
    guint hold, look_ahead;

    g_object_get(job->task->painter, "hold", &hold, "look-ahead", &look_ahead, NULL);

    g_autoptr(Planner) planner =
        planner_new((gint64)hold * GST_MSECOND, (gint64)look_ahead * GST_MSECOND);
    Pass pass = {planner};
    if (!job_read(job, TRUE, take_frame, &pass, error))
        return NULL;

    Plan *const plan = planner_finish(planner);
    measures_store(&pass.measures, plan);
    return plan;
}
