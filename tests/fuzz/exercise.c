#include "exercise.h"

#include "graph/reference.h"
#include "kernels/cpu.h"
#include "model/picture.h"
#include "runtime/plan.h"

#include <math.h>
#include <qnet/detector.h>

#define MAX_WORK 4000000
#define MAX_ELEMENTS 500000
#define FREE_SIDE 32

static gboolean is_cheap(const QnetSizedGraph *sized)
{
    gsize elements = 0;

    for (guint i = 0; i < sized->graph->tensors->len; i++)
        elements += MAX(qnet_shape_elements(&sized->values[i].shape), 0);
    return sized->work <= MAX_WORK && elements <= MAX_ELEMENTS;
}

/* The declared shapes, with sizes above `limit` reduced. */
static QnetSizedGraph *prepare_within(const QnetGraph *graph, int limit, QnetShape *shapes)
{
    for (guint i = 0; i < graph->inputs->len; i++) {
        shapes[i] = ((const QnetTensor *)graph->inputs->pdata[i])->shape;
        for (int axis = 0; axis < shapes[i].rank; axis++) {
            const int size = shapes[i].dims[axis];
            const int unknown = axis == 0 && shapes[i].rank > 1 ? 1 : FREE_SIDE;

            shapes[i].dims[axis] = size < 0 ? unknown : size > limit ? FREE_SIDE : size;
        }
    }

    g_autoptr(QnetSizedGraph) sized = qnet_sized_graph_new(graph, shapes, NULL);
    return sized && is_cheap(sized) ? g_steal_pointer(&sized) : NULL;
}

/* Small whole numbers also serve as token ids. */
static void fill(float *values, const QnetShape *shape)
{
    for (gssize i = 0; i < qnet_shape_elements(shape); i++)
        values[i] = (float)(i * 7 % 3);
}

static void run_reference(QnetSizedGraph *sized, const QnetShape *shapes)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < sized->graph->inputs->len; i++) {
        g_ptr_array_add(inputs, g_new(float, qnet_shape_elements(&shapes[i])));
        fill(inputs->pdata[i], &shapes[i]);
    }
    qnet_reference_run(sized, (const float *const *)inputs->pdata, NULL, NULL, NULL);
}

static void feed(QnetPlan *plan, const QnetGraph *graph, const QnetProgramOptions *options)
{
    if (!options->picture) {
        for (guint i = 0; i < graph->inputs->len; i++)
            fill(qnet_plan_get_input(plan, i), &options->example_shapes[i]);
        return;
    }

    const gssize n_pixels =
        qnet_shape_elements(options->example_shapes) / qnet_picture_form(graph).n_channels;
    guint8 *const pixels = qnet_plan_get_pixels(plan);
    for (gssize i = 0; i < 4 * n_pixels; i++)
        pixels[i] = (guint8)(i * 37);
}

/* All the outputs' values in turn, or NULL. */
static GArray *run_plan(const QnetSizedGraph *sized, const QnetProgramOptions *options,
                        QnetCpuLevel level)
{
    const QnetGraph *const graph = sized->graph;

    g_setenv("QNET_CPU", qnet_cpu_level_name(level), TRUE);

    g_autoptr(QnetProgram) program = qnet_program_new(graph, options, NULL);
    g_autoptr(QnetPlan) plan =
        program ? qnet_plan_new(program, options->example_shapes, 1, NULL) : NULL;
    if (!plan)
        return NULL;
    feed(plan, graph, options);
    if (!qnet_plan_run(plan, NULL))
        return NULL;

    GArray *const values = g_array_new(FALSE, FALSE, sizeof(float));
    for (guint i = 0; i < graph->outputs->len; i++) {
        const QnetValue *const output = qnet_plan_get_output(plan, i);

        g_assert_true(qnet_shape_equal(
            &output->shape, &qnet_sized_graph_value(sized, graph->outputs->pdata[i])->shape));
        g_array_append_vals(values, output->values, qnet_shape_elements(&output->shape));
    }
    return values;
}

static gboolean run_on_each_level(const QnetSizedGraph *sized, const QnetProgramOptions *options)
{
    g_autoptr(GArray) plain = run_plan(sized, options, QNET_CPU_C);

    for (QnetCpuLevel level = QNET_CPU_C + 1; plain && level < QNET_N_CPU_LEVELS; level++) {
        if (!qnet_cpu_supports(level))
            continue;

        g_autoptr(GArray) values = run_plan(sized, options, level);
        g_assert_nonnull(values);
        for (guint i = 0; i < plain->len; i++) {
            const float a = g_array_index(values, float, i), b = g_array_index(plain, float, i);

            if (a != b && !(isnan(a) && isnan(b)))
                g_error("value %u is %g on %s, but %g in C", i, a, qnet_cpu_level_name(level), b);
        }
    }
    return plain != NULL;
}

static gboolean run_graph(const QnetGraph *graph)
{
    g_autofree QnetShape *shapes = g_new0(QnetShape, graph->inputs->len + 1);
    g_autoptr(QnetSizedGraph) sized = prepare_within(graph, 64, shapes);

    if (!sized && !(sized = prepare_within(graph, G_MAXINT, shapes)))
        return FALSE;
    run_reference(sized, shapes);

    const QnetPictureForm form = qnet_picture_form(graph);
    const QnetPictureInput picture = {{128, 100, 0}, {0.01f, 0.02f, 1}, form.channels_last};
    if (form.n_channels)
        run_on_each_level(sized, &(QnetProgramOptions){&picture, shapes});
    return run_on_each_level(sized, &(QnetProgramOptions){NULL, shapes});
}

static void detect(QnetModel *model)
{
    enum {
        WIDTH = 40,
        HEIGHT = 24
    };
    const QnetInputRule *const rule = qnet_model_get_input_rule(model);
    g_autoptr(QnetDetector) detector = qnet_detector_new(model, NULL);

    /* A card can enlarge the frame to any size. */
    if (!detector || MAX(MAX(rule->width, rule->height), rule->multiple) > 2 * FREE_SIDE)
        return;

    guint8 pixels[WIDTH * HEIGHT];
    const QnetFrame frame = {QNET_FORMAT_GRAY8, WIDTH, HEIGHT, {pixels}, {WIDTH}};
    QnetDetectOptions options = QNET_DETECT_OPTIONS_INIT;
    QnetFaces faces;

    for (gsize i = 0; i < sizeof pixels; i++)
        pixels[i] = (guint8)(i * 37);
    options.n_threads = 1;
    qnet_detector_detect(detector, &frame, &options, &faces, NULL);
}

gboolean fuzz_exercise(QnetModelFile *file, QnetCard *card)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetModel) model =
        qnet_model_new("fuzz", NULL, file, card, QNET_LOAD_DEFAULT, &error);

    g_assert_true(!model != !error);
    if (!model || !run_graph(qnet_model_get_graph(model)))
        return FALSE;
    detect(model);
    return TRUE;
}
