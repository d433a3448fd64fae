#include "model/offsets.h"

#include <math.h>

#include "graph/reference.h"
#include "model/fields.h"
#include "model/picture.h"

#define PROBE_SIDE 64
#define GREY 128

/* An offset stays within its cell. A size is the logarithm of a face's side in cells, and where
 * there is no face a network gives a usual one: CenterFace's means are 0 and 1.9. */
#define MAX_MEAN_OFFSET 0.5
#define MIN_MEAN_SIZE 0.75

static QnetSizedGraph *run_on_grey(const QnetInputRule *rule, const QnetGraph *graph)
{
    const int width = rule->width ? rule->width : PROBE_SIDE;
    const int height = rule->width ? rule->height : PROBE_SIDE;
    g_autoptr(QnetSizedGraph) sized = qnet_picture_prepare(graph, width, height, NULL);

    if (!sized)
        return NULL;

    const gsize count = (gsize)3 * width * height;
    g_autofree float *input = g_new(float, count);
    for (gsize i = 0; i < count; i++)
        input[i] = (GREY - rule->mean[0]) * rule->scale[0];
    return qnet_reference_run(sized, (const float *[]){input}, NULL, NULL, NULL)
               ? g_steal_pointer(&sized)
               : NULL;
}

static double measure_mean(const QnetSizedGraph *sized, const char *name)
{
    const int index = qnet_fields_find_output(sized->graph, name);
    const QnetValue *const value =
        qnet_sized_graph_value(sized, sized->graph->outputs->pdata[index]);
    const gssize count = qnet_shape_elements(&value->shape);
    double sum = 0;

    for (gssize i = 0; i < count; i++)
        sum += value->values[i];
    return sum / (double)count;
}

static gboolean are_plausible(double mean_size, double mean_offset)
{
    return mean_size > MIN_MEAN_SIZE && fabs(mean_offset) < MAX_MEAN_OFFSET;
}

static void name_output(QnetCard *card, QnetRole role, GStrv names)
{
    card->head.outputs[role] = names;
    g_key_file_set_string_list(card->keys, "head", qnet_card_role_key(&card->head, role),
                               (const char *const *)names, 1);
}

gboolean qnet_offsets_settle(QnetCard *card, const QnetGraph *graph)
{
    char **const first = card->head.outputs[QNET_ROLE_BOXES];
    char **const second = card->head.outputs[QNET_ROLE_OFFSETS];

    if (!second)
        return TRUE;

    g_autoptr(QnetSizedGraph) sized = run_on_grey(&card->input, graph);
    if (!sized)
        return FALSE;

    const double means[] = {measure_mean(sized, first[0]), measure_mean(sized, second[0])};
    if (!are_plausible(means[1], means[0]))
        return are_plausible(means[0], means[1]);
    name_output(card, QNET_ROLE_BOXES, second);
    name_output(card, QNET_ROLE_OFFSETS, first);
    return TRUE;
}
