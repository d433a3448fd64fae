#include <qnet/runner.h>

#include <string.h>

#include "image/view.h"
#include "model/model.h"
#include "runtime/causes.h"
#include "runtime/plan.h"

struct QnetRunner {
    QnetModel *model;
    QnetProgram *own_program; /* NULL if it uses a detector's */
    QnetPlan *plan;
    QnetShape *input_shapes;
    QnetRunnerStep *steps;

    /* For a runner that takes frames. */
    int inference_size;
    QnetView view;
    QnetScaler *scaler;
};

static void describe_steps(QnetRunner *runner, const QnetProgram *program)
{
    const guint n_steps = qnet_plan_get_n_steps(runner->plan);

    runner->steps = g_new(QnetRunnerStep, n_steps);
    for (guint i = 0; i < n_steps; i++)
        runner->steps[i] = qnet_plan_describe_step(runner->plan, i);
    qnet_causes_find(program, runner->steps);
}

static gboolean blame_model(const QnetModel *model, GError **error)
{
    g_prefix_error(error, "%s: ", qnet_model_get_card(model)->origin);
    return FALSE;
}

static QnetRunner *make_runner(QnetModel *model, gboolean for_picture, const QnetShape *shapes,
                               int n_threads, GError **error)
{
    const QnetProgram *const shared = for_picture ? qnet_model_get_picture_program(model) : NULL;
    g_autoptr(QnetProgram) own =
        shared ? NULL : qnet_model_make_program(model, for_picture, shapes, error);
    const QnetProgram *const program = shared ? shared : own;
    if (!program)
        return NULL;

    QnetPlan *const plan = qnet_plan_new(program, shapes, MAX(n_threads, 0), error);
    if (!plan) {
        blame_model(model, error);
        return NULL;
    }

    QnetRunner *const runner = g_new(QnetRunner, 1);
    *runner = (QnetRunner){
        .model = qnet_model_ref(model),
        .own_program = g_steal_pointer(&own),
        .plan = plan,
        .input_shapes = g_memdup2(shapes, qnet_model_get_n_inputs(model) * sizeof *shapes),
    };
    describe_steps(runner, program);
    return runner;
}

QnetRunner *qnet_runner_new(QnetModel *model, const QnetShape *input_shapes, int n_threads,
                            GError **error)
{
    g_return_val_if_fail(model, NULL);

    if (input_shapes)
        return make_runner(model, FALSE, input_shapes, n_threads, error);

    const guint n_inputs = qnet_model_get_n_inputs(model);
    g_autofree QnetShape *shapes = g_new(QnetShape, n_inputs);
    for (guint i = 0; i < n_inputs; i++) {
        shapes[i] = *qnet_model_get_input_shape(model, i);
        for (int axis = 0; axis < shapes[i].rank; axis++)
            shapes[i].dims[axis] = shapes[i].dims[axis] < 0 ? 1 : shapes[i].dims[axis];
    }
    return make_runner(model, FALSE, shapes, n_threads, error);
}

static gboolean fit_frame(const QnetModel *model, const QnetFrame *frame, int inference_size,
                          QnetView *view, GError **error)
{
    const QnetInputRule *const rule = qnet_model_get_input_rule(model);

    if (!rule) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "the model takes tensors, not a picture");
        return blame_model(model, error);
    }
    if (!qnet_frame_check(frame, error))
        return FALSE;
    *view = qnet_view_fit(frame, qnet_frame_get_visible_area(frame), rule, inference_size);
    return TRUE;
}

QnetRunner *qnet_runner_new_for_frame(QnetModel *model, const QnetFrame *frame, int inference_size,
                                      int n_threads, GError **error)
{
    g_return_val_if_fail(model && frame, NULL);

    QnetView view;

    if (!fit_frame(model, frame, inference_size, &view, error))
        return NULL;

    const QnetShape shape = qnet_model_get_picture_shape(model, view.width, view.height);
    g_autoptr(QnetRunner) runner = make_runner(model, TRUE, &shape, n_threads, error);
    if (!runner)
        return NULL;
    runner->inference_size = inference_size;
    runner->view = view;
    return qnet_runner_set_frame(runner, frame, error) ? g_steal_pointer(&runner) : NULL;
}

void qnet_runner_free(QnetRunner *runner)
{
    if (!runner)
        return;
    if (!runner)
        return;
    g_clear_pointer(&runner->scaler, qnet_scaler_free);
    g_free(runner->steps);
    g_free(runner->input_shapes);
    qnet_plan_free(runner->plan);
    g_clear_pointer(&runner->own_program, qnet_program_free);
    qnet_model_unref(runner->model);
    g_free(runner);
}

static gboolean takes_frames(const QnetRunner *runner)
{
    return runner->view.width > 0;
}

float *qnet_runner_get_input(QnetRunner *runner, guint index, QnetShape *shape)
{
    g_return_val_if_fail(runner && index < qnet_model_get_n_inputs(runner->model), NULL);

    if (shape)
        *shape = runner->input_shapes[index];
    return takes_frames(runner) ? NULL : qnet_plan_get_input(runner->plan, index);
}

gboolean qnet_runner_set_frame(QnetRunner *runner, const QnetFrame *frame, GError **error)
{
    g_return_val_if_fail(runner && frame && takes_frames(runner), FALSE);

    QnetView view;
    if (!fit_frame(runner->model, frame, runner->inference_size, &view, error))
        return FALSE;
    if (view.width != runner->view.width || view.height != runner->view.height) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "the frame needs an input of %dx%d, and the network's is %dx%d", view.width,
                    view.height, runner->view.width, runner->view.height);
        return FALSE;
    }

    guint8 *const pixels = qnet_plan_get_pixels(runner->plan);
    if (!runner->scaler || !qnet_scaler_suits(runner->scaler, frame, &view.scaling)) {
        g_clear_pointer(&runner->scaler, qnet_scaler_free);
        runner->scaler = qnet_scaler_new(frame, &view.scaling, error);
        if (!runner->scaler)
            return FALSE;
        memset(pixels, 0, (gsize)4 * view.width * view.height);
    }
    qnet_view_render(&view, runner->scaler, frame, pixels);
    return TRUE;
}

gboolean qnet_runner_run(QnetRunner *runner, GError **error)
{
    g_return_val_if_fail(runner, FALSE);

    return qnet_plan_run(runner->plan, error) || blame_model(runner->model, error);
}

const float *qnet_runner_get_output(const QnetRunner *runner, guint index, QnetShape *shape)
{
    g_return_val_if_fail(runner && index < qnet_model_get_n_outputs(runner->model), NULL);

    const QnetValue *const output = qnet_plan_get_output(runner->plan, index);
    if (shape)
        *shape = output->shape;
    return output->values;
}

int qnet_runner_get_n_threads(const QnetRunner *runner)
{
    g_return_val_if_fail(runner, 0);

    return qnet_plan_get_n_threads(runner->plan);
}

gsize qnet_runner_get_memory(const QnetRunner *runner)
{
    g_return_val_if_fail(runner, 0);

    return qnet_plan_get_arena_size(runner->plan);
}

guint qnet_runner_get_n_steps(const QnetRunner *runner)
{
    g_return_val_if_fail(runner, 0);

    return qnet_plan_get_n_steps(runner->plan);
}

const QnetRunnerStep *qnet_runner_get_step(const QnetRunner *runner, guint index)
{
    g_return_val_if_fail(runner && index < qnet_plan_get_n_steps(runner->plan), NULL);
    return &runner->steps[index];
}

gboolean qnet_runner_profile(QnetRunner *runner, double *step_ms, GError **error)
{
    g_return_val_if_fail(runner && step_ms, FALSE);

    return qnet_plan_profile(runner->plan, step_ms, error) || blame_model(runner->model, error);
}
