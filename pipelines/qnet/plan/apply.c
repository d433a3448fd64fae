#include "apply.h"

#include "common/properties.h"
#include "measure.h"

GstElement *plan_painter_new(GError **error)
{
    const QnetCoverStyle style = QNET_COVER_STYLE_INIT;
    GstElement *const painter =
        properties_element_new("qnetredact", "hold=1000 look-ahead=1000", error);

    if (painter)
        g_object_set(painter, "feather", style.feather, NULL);
    return painter;
}

QnetCoverStyle plan_get_cover_style(GstElement *painter)
{
    QnetCoverStyle style = QNET_COVER_STYLE_INIT;

    g_object_get(painter, "method", &style.method, "shape", &style.shape, "margin", &style.margin,
                 "feather", &style.feather, NULL);
    return style;
}

static const GArray *get_boxes(PlanCursor *cursor, const Frame *frame)
{
    return plan_cursor_get_boxes(cursor, (int)frame->index, frame->interlaced);
}

gboolean plan_cover_frame(PlanCursor *cursor, Frame *frame, const QnetCoverStyle *style,
                          GError **error)
{
    const GArray *const boxes = get_boxes(cursor, frame);

    return frame_cover(frame, (const QnetRect *)boxes->data, boxes->len, style, error);
}

gboolean plan_check_job(const Plan *plan, Job *job, GError **error)
{
    if (!plan->sha256)
        return TRUE;

    const char *const digest = job_get_digest(job, error);
    return digest && plan_check_digest(plan, digest, error);
}

/* A pass over the input */

typedef struct {
    PlanCursor *cursor;
    QnetCoverStyle style;
    Copy *copy;
    gboolean is_matte;
    Measures measures;
} Pass;

static gboolean take_frame(Frame **frame, const FrameFaces *found, gpointer data, GError **error)
{
    Pass *const pass = data;

    measures_add_frame(&pass->measures, *frame);
    if (!pass->is_matte)
        return plan_cover_frame(pass->cursor, *frame, &pass->style, error) &&
               copy_add(pass->copy, *frame, error);

    const GArray *const boxes = get_boxes(pass->cursor, *frame);
    g_autoptr(Frame) matte =
        frame_new_matte(*frame, (const QnetRect *)boxes->data, boxes->len, &pass->style, error);
    return matte && copy_add(pass->copy, matte, error);
}

static gboolean check_fit(const Plan *plan, const Measures *input, GError **error)
{
    Plan measured = *plan;

    measures_store(input, &measured);
    if ((plan->width && plan->width != input->width) ||
        (plan->height && plan->height != input->height) ||
        (plan->n_frames && plan->n_frames != input->n_frames)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "the input has %d frames of %dx%d, which is not what the plan says",
                    input->n_frames, input->width, input->height);
        return FALSE;
    }
    for (guint i = 0; i < plan->tracks->len; i++) {
        g_autofree char *misfit = plan_track_find_misfit(plan->tracks->pdata[i], &measured);

        if (misfit) {
            g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "in the plan, %s", misfit);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean run_pass(Job *job, const Plan *plan, Copy *copy, gboolean is_matte, GError **error)
{
    g_autoptr(PlanCursor) cursor = plan_cursor_new(plan);
    Pass pass = {cursor, plan_get_cover_style(job->task->painter), copy, is_matte};

    if (is_matte)
        pass.style.feather = 0;
    return job_read(job, FALSE, take_frame, &pass, error) && check_fit(plan, &pass.measures, error);
}

gboolean plan_write_copy(Job *job, const Plan *plan, Copy *copy, GError **error)
{
    return run_pass(job, plan, copy, FALSE, error);
}

gboolean plan_write_matte(Job *job, const Plan *plan, Copy *matte, GError **error)
{
    return run_pass(job, plan, matte, TRUE, error);
}

static gboolean count_frame(Frame **frame, const FrameFaces *found, gpointer measures,
                            GError **error)
{
    measures_add_frame(measures, *frame);
    return TRUE;
}

gboolean plan_measure(Job *job, Plan *plan, GError **error)
{
    Measures measures = {0};

    if (!job_read(job, FALSE, count_frame, &measures, error) || !check_fit(plan, &measures, error))
        return FALSE;
    measures_store(&measures, plan);
    return TRUE;
}

gboolean plan_apply(Job *job, const Plan *plan, GError **error)
{
    g_autoptr(GString) recipe = plan_to_json(plan);
    gboolean done = FALSE;

    if (!plan_check_job(plan, job, error) || !job_prove_copy(job, recipe->str, &done, error))
        return FALSE;
    if (done)
        return TRUE;

    Copy *const copy = job_start_copy(job, error);
    return copy && plan_write_copy(job, plan, copy, error);
}
