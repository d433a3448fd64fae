#include "model/survey.h"

#include <math.h>

#include "graph/errors.h"
#include "graph/reference.h"
#include "model/picture.h"
#include "model/ranges.h"

typedef struct {
    float min, max;
    double sum_of_means; /* each run counts the same, whatever its size */
} Channel;

typedef struct {
    gboolean skipped;
    int n_channels, n_runs;
    Channel *channels;
} Record;

struct QnetSurvey {
    const QnetGraph *graph;
    const QnetInputRule *rule;
    Record *records; /* by tensor index */
    int n_runs;
};

/* The second axis of an N, H, W, C tensor is not its channels. */
static void skip_channels_last(QnetSurvey *survey)
{
    const QnetGraph *const graph = survey->graph;
    const QnetTensor *const input = graph->inputs->pdata[0];

    survey->records[input->index].skipped = qnet_picture_form(graph).channels_last;
    for (guint i = 0; i < graph->nodes->len; i++) {
        const QnetNode *const node = graph->nodes->pdata[i];

        if (node->op == QNET_OP_TRANSPOSE &&
            qnet_shape_equal(&node->permutation, &(QnetShape){4, {0, 2, 3, 1}}))
            survey->records[node->output->index].skipped = TRUE;
    }
}

/* Nor is an axis that grows with the picture, which the frames may all be too alike to show. */
static void skip_growing(QnetSurvey *survey)
{
    const QnetGraph *const graph = survey->graph;
    int width, height;

    qnet_picture_largest_size(survey->rule, &width, &height);

    g_autoptr(QnetSizedGraph) small = qnet_picture_prepare(graph, width, height, NULL);
    g_autoptr(QnetSizedGraph) large = qnet_picture_prepare(graph, 2 * width, 2 * height, NULL);
    for (guint i = 0; small && large && i < graph->tensors->len; i++)
        survey->records[i].skipped |=
            small->values[i].shape.dims[1] != large->values[i].shape.dims[1];
}

QnetSurvey *qnet_survey_new(const QnetGraph *graph, const QnetInputRule *rule)
{
    QnetSurvey *const survey = g_new(QnetSurvey, 1);

    *survey = (QnetSurvey){graph, rule, g_new0(Record, graph->tensors->len)};
    skip_channels_last(survey);
    if (!rule->width)
        skip_growing(survey);
    return survey;
}

void qnet_survey_free(QnetSurvey *survey)
{
    for (guint i = 0; i < survey->graph->tensors->len; i++)
        g_free(survey->records[i].channels);
    g_free(survey->records);
    g_free(survey);
}

static void measure_plane(Channel *channel, const float *values, gsize count)
{
    float min = channel->min, max = channel->max;
    double sum = 0;

    for (gsize i = 0; i < count; i++) {
        min = MIN(min, values[i]);
        max = MAX(max, values[i]);
        sum += values[i];
    }
    *channel = (Channel){min, max, channel->sum_of_means + sum / count};
}

static void observe(const QnetTensor *tensor, const QnetValue *value, gpointer data)
{
    Record *const record = &((QnetSurvey *)data)->records[tensor->index];
    const int *const dims = value->shape.dims;

    record->skipped |= value->shape.rank != 4 || dims[0] != 1 || value->known || tensor->integer ||
                       tensor->grid.kind != QNET_GRID_NONE ||
                       qnet_shape_elements(&value->shape) == 0 ||
                       (record->channels && record->n_channels != dims[1]);
    if (record->skipped)
        return;

    if (!record->channels) {
        record->n_channels = dims[1];
        record->channels = g_new(Channel, dims[1]);
        for (int c = 0; c < dims[1]; c++)
            record->channels[c] = (Channel){INFINITY, -INFINITY};
    }

    const gsize plane = (gsize)dims[2] * dims[3];
    for (int c = 0; c < dims[1]; c++)
        measure_plane(&record->channels[c], value->values + c * plane, plane);
    record->n_runs++;
}

static void convert_pixels(const QnetSurvey *survey, const guint8 *pixels, gsize count,
                           float *input)
{
    const QnetPictureForm form = qnet_picture_form(survey->graph);
    const gsize pixel_step = form.channels_last ? form.n_channels : 1;
    const gsize channel_step = form.channels_last ? 1 : count;

    for (int c = 0; c < form.n_channels; c++) {
        for (gsize i = 0; i < count; i++)
            input[i * pixel_step + c * channel_step] =
                (pixels[4 * i + c] - survey->rule->mean[c]) * survey->rule->scale[c];
    }
}

gboolean qnet_survey_add(QnetSurvey *survey, const guint8 *pixels, int width, int height,
                         GError **error)
{
    g_autoptr(QnetSizedGraph) sized = qnet_picture_prepare(survey->graph, width, height, error);
    if (!sized)
        return FALSE;

    const gsize count = (gsize)width * height;
    g_autofree float *input = g_new(float, 3 * count);
    convert_pixels(survey, pixels, count, input);
    survey->n_runs++;
    return qnet_reference_run(sized, (const float *[]){input}, observe, survey, error);
}

/* NULL if a value was not finite. */
static GArray *summarise(const Record *record)
{
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(QnetRange));

    for (const Channel *c = record->channels; c < record->channels + record->n_channels; c++) {
        const float mean = (float)(c->sum_of_means / record->n_runs);
        const QnetRange range = {c->min, c->max, CLAMP(mean, c->min, c->max)};

        if (!isfinite(mean))
            return NULL;
        g_array_append_val(ranges, range);
    }
    return g_steal_pointer(&ranges);
}

gboolean qnet_survey_write(const QnetSurvey *survey, GKeyFile *keys, GError **error)
{
    if (survey->n_runs == 0)
        return qnet_invalid(error, "there was no picture to calibrate on");

    g_autoptr(GPtrArray) names = qnet_ranges_list_keys(survey->graph);
    g_key_file_remove_group(keys, "ranges", NULL);
    for (guint i = 0; i < names->len; i++) {
        const Record *const record = &survey->records[i];

        if (record->skipped || !record->channels)
            continue;

        g_autoptr(GArray) ranges = summarise(record);
        if (!ranges)
            return qnet_invalid(error, "tensor '%s' is not finite; check the card's [input]",
                                (char *)names->pdata[i]);
        qnet_ranges_write(keys, names->pdata[i], ranges);
    }
    return TRUE;
}
