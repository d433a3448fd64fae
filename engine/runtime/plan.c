#include "runtime/plan.h"

#include "runtime/arena.h"
#include "runtime/team.h"

enum {
    /* More threads than this gain little on a camera's frames, and cost CPU time at every step. */
    MAX_AUTOMATIC_THREADS = 4,
    /* Less work than these does not repay waking a thread, or meeting it after a step. */
    MULTIPLY_ADDS_PER_THREAD = 8 << 20,
    LEAST_DIVIDED_BYTES = 2 << 10,
};

struct QnetPlan {
    const QnetProgram *program;
    QnetSizedGraph *sized;
    QnetBufferView *views; /* for each buffer */
    QnetTask *tasks;       /* for each step */
    int n_threads;
    QnetJob *job;
    GError *error;

    gpointer memory;
    gsize arena_size;
    guint8 *scratch;
    gsize scratch_size; /* for each thread */
};

static gboolean refuse_shape(const QnetBuffer *buffer, GError **error)
{
    g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                "at this input size, '%s' changes in more than its width and height, or is empty",
                buffer->tensor->name);
    return FALSE;
}

static gboolean size_view(QnetBufferView *view, const QnetBuffer *buffer,
                          const QnetSizedGraph *sized, GError **error)
{
    const QnetShape *const shape = &qnet_sized_graph_value(sized, buffer->tensor)->shape;

    if (buffer->storage == QNET_STORAGE_PLAIN) {
        view->size = qnet_shape_elements(shape) * sizeof(float);
        return TRUE;
    }
    if (shape->rank != 4 || shape->dims[0] != 1 || qnet_shape_elements(shape) <= 0 ||
        shape->dims[buffer->channels_last ? 3 : 1] != buffer->tensor_channels)
        return refuse_shape(buffer, error);

    view->height = shape->dims[buffer->channels_last ? 1 : 2];
    view->width = shape->dims[buffer->channels_last ? 2 : 3];

    const guint64 plane =
        qnet_plane_size((guint64)view->width * view->height * qnet_buffer_pixel_size(buffer));
    view->plane = (ptrdiff_t)plane;
    view->size = MIN(plane * qnet_buffer_blocks(buffer), QNET_MAX_PLAN_BYTES);
    if (buffer->dynamic) {
        view->scales = g_new0(float, (gsize)qnet_buffer_blocks(buffer) * QNET_BLOCK);
        view->zeros = g_new0(int, (gsize)qnet_buffer_blocks(buffer) * QNET_BLOCK);
    }
    return TRUE;
}

static gboolean size_views(QnetPlan *plan, GError **error)
{
    const GPtrArray *const buffers = plan->program->buffers;

    for (guint i = 0; i < buffers->len; i++)
        if (!size_view(&plan->views[i], buffers->pdata[i], plan->sized, error))
            return FALSE;
    for (guint i = 0; i < buffers->len; i++) {
        const QnetBuffer *const buffer = buffers->pdata[i];

        if (!qnet_views_are_alike(&plan->views[i], &plan->views[buffer->base->index]))
            return refuse_shape(buffer, error);
    }
    return TRUE;
}

static gboolean prepare_task(QnetPlan *plan, QnetTask *task, const QnetStep *step, GError **error)
{
    *task = (QnetTask){
        .step = step,
        .kernels = plan->program->kernels,
        .sized = plan->sized,
        .views = plan->views,
        .input = step->inputs->len > 0 ? &plan->views[qnet_step_input(step, 0)->index] : NULL,
        .second_input =
            step->inputs->len > 1 ? &plan->views[qnet_step_input(step, 1)->index] : NULL,
        .output = &plan->views[step->output->index],
        .error = &plan->error,
    };

    if (step->class->fits && !step->class->fits(task))
        return refuse_shape(step->output, error);
    if (step->class->prepare)
        step->class->prepare(task);
    return TRUE;
}

static int choose_n_threads(const QnetPlan *plan, int requested)
{
    if (requested > 0)
        return MIN(requested, QNET_MAX_THREADS);

    guint64 multiply_adds = 0;
    for (guint i = 0; i < plan->program->steps->len; i++)
        multiply_adds += plan->tasks[i].multiply_adds;

    const guint64 most = MIN(qnet_usable_cores(), MAX_AUTOMATIC_THREADS);
    return (int)CLAMP(multiply_adds / MULTIPLY_ADDS_PER_THREAD, 1, most);
}

static gboolean allocate_arena(QnetPlan *plan, GError **error)
{
    const GPtrArray *const buffers = plan->program->buffers;
    g_autofree guint64 *offsets = g_new0(guint64, buffers->len);
    const guint64 buffers_size = qnet_arena_lay_out(plan->program, plan->views, offsets);
    guint64 scratch_size = 0;

    for (guint i = 0; i < plan->program->steps->len; i++)
        scratch_size = MAX(scratch_size, MIN(plan->tasks[i].scratch_size, QNET_MAX_PLAN_BYTES));
    scratch_size = qnet_arena_padded(scratch_size);

    const guint64 size = buffers_size + scratch_size * plan->n_threads;
    if (size >= QNET_MAX_PLAN_BYTES) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT,
                    "at this input size the network needs more than the limit of %d MiB",
                    (int)(QNET_MAX_PLAN_BYTES >> 20));
        return FALSE;
    }
    /* GLib's aligned allocator aborts when it fails. */
    plan->memory = g_try_malloc0(size + 63);
    if (!plan->memory) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY,
                    "out of memory: at this input size the network needs %d MiB",
                    (int)(size >> 20) + 1);
        return FALSE;
    }

    guint8 *const arena = (guint8 *)plan->memory + (-(guintptr)plan->memory & 63);
    plan->arena_size = size;
    plan->scratch = arena + buffers_size;
    plan->scratch_size = scratch_size;
    for (guint i = 0; i < buffers->len; i++) {
        const QnetBuffer *const buffer = buffers->pdata[i];

        plan->views[i].data = arena + offsets[i];
        if (buffer->storage == QNET_STORAGE_PLAIN)
            qnet_sized_graph_value(plan->sized, buffer->tensor)->values =
                (float *)plan->views[i].data;
    }
    return TRUE;
}

static void run_part(gpointer data, guint step, int part, int n_parts)
{
    const QnetPlan *const plan = data;
    const QnetTask *const task = &plan->tasks[step];

    task->step->class->run(task,
                           &(QnetPart){part, n_parts, plan->scratch + part * plan->scratch_size});
}

static gboolean is_worth_dividing(const QnetTask *task)
{
    return task->step->class->divides && task->input &&
           task->input->size + task->output->size >= LEAST_DIVIDED_BYTES;
}

QnetPlan *qnet_plan_new(const QnetProgram *program, const QnetShape *input_shapes, int n_threads,
                        GError **error)
{
    const guint n_steps = program->steps->len;
    g_autoptr(QnetPlan) plan = g_new0(QnetPlan, 1);

    plan->program = program;
    plan->views = g_new0(QnetBufferView, program->buffers->len);
    plan->tasks = g_new0(QnetTask, n_steps);
    plan->sized = qnet_sized_graph_new(program->graph, input_shapes, error);
    if (!plan->sized || !size_views(plan, error))
        return NULL;
    for (guint i = 0; i < n_steps; i++)
        if (!prepare_task(plan, &plan->tasks[i], program->steps->pdata[i], error))
            return NULL;
    plan->n_threads = choose_n_threads(plan, n_threads);
    if (!allocate_arena(plan, error))
        return NULL;

    g_autofree gboolean *divides = g_new(gboolean, n_steps);
    for (guint i = 0; i < n_steps; i++)
        divides[i] = is_worth_dividing(&plan->tasks[i]);
    plan->job = qnet_job_new(run_part, plan, divides, n_steps, plan->n_threads);
    return g_steal_pointer(&plan);
}

void qnet_plan_free(QnetPlan *plan)
{
    g_clear_pointer(&plan->job, qnet_job_free);
    for (guint i = 0; i < plan->program->buffers->len; i++) {
        g_free(plan->views[i].scales);
        g_free(plan->views[i].zeros);
    }
    for (guint i = 0; i < plan->program->steps->len; i++)
        g_free(plan->tasks[i].table);
    g_clear_pointer(&plan->sized, qnet_sized_graph_free);
    g_free(plan->views);
    g_free(plan->tasks);
    g_free(plan->memory);
    g_free(plan);
}

guint8 *qnet_plan_get_pixels(QnetPlan *plan)
{
    return plan->views[0].data;
}

float *qnet_plan_get_input(QnetPlan *plan, guint index)
{
    return (float *)plan->views[index].data;
}

static void round_inputs(QnetPlan *plan)
{
    for (guint i = 0; i < plan->program->graph->inputs->len; i++) {
        const QnetBuffer *const buffer = plan->program->buffers->pdata[i];

        if (buffer->storage == QNET_STORAGE_PLAIN)
            qnet_grid_round(&buffer->tensor->grid, qnet_plan_get_input(plan, i),
                            plan->views[i].size / sizeof(float));
    }
}

gboolean qnet_plan_profile(QnetPlan *plan, double *step_ms, GError **error)
{
    round_inputs(plan);
    qnet_job_run(plan->job, step_ms);
    if (!plan->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&plan->error));
    return FALSE;
}

gboolean qnet_plan_run(QnetPlan *plan, GError **error)
{
    return qnet_plan_profile(plan, NULL, error);
}

const QnetValue *qnet_plan_get_output(const QnetPlan *plan, guint index)
{
    return qnet_sized_graph_value(plan->sized, plan->program->graph->outputs->pdata[index]);
}

int qnet_plan_get_n_threads(const QnetPlan *plan)
{
    return plan->n_threads;
}

gsize qnet_plan_get_arena_size(const QnetPlan *plan)
{
    return plan->arena_size;
}

guint qnet_plan_get_n_steps(const QnetPlan *plan)
{
    return plan->program->steps->len;
}

QnetRunnerStep qnet_plan_describe_step(const QnetPlan *plan, guint index)
{
    const QnetTask *const task = &plan->tasks[index];
    const QnetBuffer *const output = task->step->output;
    /* A step whose input is quantised anew in each run is paid for in floats on both sides. */
    QnetRunnerStep info = {
        .layers = task->step->layers->str,
        .kernel = task->step->kernel,
        .integer = task->step->class->integer && !(task->input && task->input->scales),
        .shape = qnet_sized_graph_value(plan->sized, output->tensor)->shape,
        .multiply_adds = task->multiply_adds,
    };

    if (output->storage == QNET_STORAGE_FLOATS)
        info.shape.dims[1] = output->n_channels;
    for (int c = 0; output->codes && !output->dynamic && c < output->n_channels; c++) {
        const float scale = (float)output->codes[c].scale;

        info.min_scale = c == 0 ? scale : MIN(info.min_scale, scale);
        info.max_scale = MAX(info.max_scale, scale);
    }
    return info;
}
