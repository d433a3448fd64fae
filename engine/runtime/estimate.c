#include "runtime/estimate.h"

#include <math.h>

#include "graph/reference.h"
#include "runtime/collage.h"
#include "runtime/step.h"

enum {
    SIDE = 384,                 /* of the pictures, if the network takes any size */
    N_PIXELS = 2 * SIDE * SIDE, /* in all */
    MAX_PICTURES = 16,
};

#define MAX_WORK ((guint64)1 << 35)

static gboolean lacks_codes(const QnetGraph *graph)
{
    gboolean convolves = FALSE;

    for (guint i = 0; i < graph->tensors->len; i++) {
        const QnetTensor *const tensor = graph->tensors->pdata[i];

        if (tensor->ranges || tensor->grid.kind ||
            (tensor->producer && tensor->producer->dynamic_input))
            return FALSE;
        convolves |= tensor->producer && tensor->producer->op == QNET_OP_CONV;
    }
    return convolves;
}

typedef struct {
    GPtrArray *ranges;
    int n_pictures;
} Survey;

/* In lanes, so that it becomes SIMD with no change in the order of the additions. */
static void measure_plane(QnetRange *range, const float *values, gsize count, int n_pictures)
{
    enum {
        LANES = 8
    };
    float least[LANES] = {0}, most[LANES] = {0}, sums[LANES] = {0};

    for (gsize first = 0; first < count; first += LANES) {
        const int n_lanes = (int)MIN(count - first, LANES);

        for (int i = 0; i < LANES; i++) {
            const float value = i < n_lanes ? values[first + i] : 0;

            least[i] = value < least[i] ? value : least[i];
            most[i] = value > most[i] ? value : most[i];
            sums[i] += value;
        }
    }
    for (int i = 0; i < LANES; i++) {
        range->min = MIN(range->min, least[i]);
        range->max = MAX(range->max, most[i]);
        range->mean += sums[i] / (float)count / (float)n_pictures;
    }
}

static void observe(const QnetTensor *tensor, const QnetValue *value, gpointer data)
{
    const Survey *const survey = data;
    const int *const dims = value->shape.dims;
    GArray **const ranges = (GArray **)&survey->ranges->pdata[tensor->index];

    if (value->shape.rank != 4 || dims[0] != 1 || value->known || dims[1] > QNET_MAX_CHANNELS ||
        qnet_shape_elements(&value->shape) == 0)
        return;
    if (!*ranges)
        *ranges = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(QnetRange)), dims[1]);

    const gsize plane = (gsize)dims[2] * dims[3];
    for (int c = 0; c < dims[1]; c++)
        measure_plane(&g_array_index(*ranges, QnetRange, c), value->values + c * plane, plane,
                      survey->n_pictures);
}

/* Real pictures reach further than the drawn ones: a little in early layers, and two or three
 * times as far in deep ones, which gave few samples and wait for rarer things. A channel may also
 * wait for something that was not drawn at all, so each gets a share of its tensor's usual range.
 * Fails if a value was not finite. */
static gboolean widen(GArray *ranges, double n_samples)
{
    const double widening = 1.1 + 1.3 / sqrt(sqrt(fmax(n_samples, 64) / 256)), least_share = 0.7;
    QnetRange *const seen = (QnetRange *)ranges->data;
    double usual_min = 0, usual_max = 0;

    for (guint c = 0; c < ranges->len; c++) {
        if (!isfinite(seen[c].mean) || seen[c].max - seen[c].min > 1e30f)
            return FALSE;
        usual_min += (double)seen[c].min / ranges->len;
        usual_max += (double)seen[c].max / ranges->len;
    }
    for (guint c = 0; c < ranges->len; c++) {
        seen[c].min = (float)(widening * fmin(seen[c].min, usual_min * least_share));
        seen[c].max = (float)(widening * fmax(seen[c].max, usual_max * least_share));
    }
    return TRUE;
}

static gboolean show_picture(QnetSizedGraph *sized, const QnetPictureInput *picture, guint seed,
                             Survey *survey)
{
    const int *const dims =
        qnet_sized_graph_value(sized, sized->graph->inputs->pdata[0])->shape.dims;
    const gboolean last = picture->channels_last;
    const int n_channels = dims[last ? 3 : 1], height = dims[last ? 1 : 2],
              width = dims[last ? 2 : 3];
    const gsize count = (gsize)width * height;
    g_autofree guint8 *pixels = g_try_malloc(count * 3);
    g_autofree float *input = g_try_new(float, count *n_channels);

    if (!pixels || !input)
        return FALSE;
    qnet_draw_collage(pixels, width, height, seed);
    for (int c = 0; c < n_channels; c++)
        for (gsize i = 0; i < count; i++)
            input[last ? i * n_channels + c : c * count + i] =
                ((float)pixels[i * 3 + c] - picture->mean[c]) * picture->scale[c];
    return qnet_reference_run(sized, (const float *[]){input}, observe, survey, NULL);
}

static QnetSizedGraph *size_for_pictures(const QnetSizedGraph *example, int height_axis)
{
    const QnetShape *const own =
        &qnet_sized_graph_value(example, example->graph->inputs->pdata[0])->shape;
    QnetShape square = *own;

    square.dims[height_axis] = square.dims[height_axis + 1] = SIDE;

    QnetSizedGraph *const sized = own->dims[height_axis] * own->dims[height_axis + 1] > SIDE * SIDE
                                      ? qnet_sized_graph_new(example->graph, &square, NULL)
                                      : NULL;
    return sized ? sized : qnet_sized_graph_new(example->graph, own, NULL);
}

static void free_ranges(gpointer ranges)
{
    if (ranges)
        g_array_unref(ranges);
}

GPtrArray *qnet_estimate_ranges(const QnetSizedGraph *example, const QnetPictureInput *picture)
{
    const QnetGraph *const graph = example->graph;
    const int height_axis = picture->channels_last ? 1 : 2;
    g_autoptr(QnetSizedGraph) sized =
        lacks_codes(graph) ? size_for_pictures(example, height_axis) : NULL;

    if (!sized)
        return NULL;

    const int *const dims = qnet_sized_graph_value(sized, graph->inputs->pdata[0])->shape.dims;
    const int n_pixels = MAX(dims[height_axis] * dims[height_axis + 1], 1);
    g_autoptr(GPtrArray) ranges = g_ptr_array_new_with_free_func(free_ranges);
    Survey survey = {ranges, CLAMP(qnet_divide_up(N_PIXELS, n_pixels), 1, MAX_PICTURES)};

    if (sized->work * survey.n_pictures > MAX_WORK)
        return NULL;
    g_ptr_array_set_size(ranges, (int)graph->tensors->len);
    for (int i = 0; i < survey.n_pictures; i++)
        if (!show_picture(sized, picture, i, &survey))
            return NULL;
    for (guint i = 0; i < ranges->len; i++) {
        const int *const shape = sized->values[i].shape.dims;

        if (ranges->pdata[i] &&
            !widen(ranges->pdata[i], (double)shape[2] * shape[3] * survey.n_pictures))
            g_clear_pointer(&ranges->pdata[i], free_ranges);
    }
    return g_steal_pointer(&ranges);
}
