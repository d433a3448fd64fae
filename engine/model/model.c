#include "model/model.h"

#include "graph/simplify.h"
#include "model/fields.h"
#include "model/identify.h"
#include "model/picture.h"
#include "model/ranges.h"
#include "model/shared.h"

struct QnetModel {
    QnetShare share; /* first, for shared.c */
    char *name, *path;
    char *digest; /* NULL until it is asked for */
    const char *format;
    QnetLoadFlags flags;
    QnetGraph *graph;
    QnetCard *card;
    QnetProgram *picture_program; /* of a detector or a refiner */
};

static gboolean check_channels(const QnetModel *model, GError **error)
{
    const int n_channels = qnet_picture_form(model->graph).n_channels;

    if (n_channels == (model->card->input.grey ? 1 : 3))
        return TRUE;
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "[input] does not fit the model, which %s",
                n_channels == 0   ? "does not take one picture"
                : n_channels == 1 ? "takes a grey picture"
                                  : "takes a colour picture");
    return FALSE;
}

/* Logits may be inside the graph, ahead of the step that makes scores of them. */
static void expose_logits(QnetGraph *graph, const QnetHeadRule *head)
{
    for (guint i = 0; head->logits && i < graph->nodes->len; i++) {
        QnetTensor *const tensor = ((QnetNode *)graph->nodes->pdata[i])->output;

        if (g_strv_contains((const char *const *)head->outputs[QNET_ROLE_SCORES], tensor->name) &&
            qnet_fields_find_output(graph, tensor->name) < 0)
            g_ptr_array_add(graph->outputs, tensor);
    }
}

static gboolean check_head(const QnetHeadRule *head, const QnetSizedGraph *sized, int width,
                           int height, GError **error)
{
    const QnetGraph *const graph = sized->graph;
    g_autofree QnetShape *shapes = g_new(QnetShape, graph->outputs->len);
    QnetLevelFields levels[QNET_MAX_LEVELS];

    for (guint i = 0; i < graph->outputs->len; i++)
        shapes[i] = qnet_sized_graph_value(sized, graph->outputs->pdata[i])->shape;
    return qnet_fields_find(head, graph, shapes, width, height, levels, error);
}

/* Fails now, rather than at the first frame, if the card is not this model's. */
static gboolean apply_card(QnetModel *model, const GPtrArray *unsimplified, GError **error)
{
    const QnetCard *const card = model->card;
    const gboolean has_head = card->head.type != QNET_HEAD_NONE;
    const gboolean use_ranges =
        g_key_file_has_group(card->keys, "ranges") && !(model->flags & QNET_LOAD_FLOAT);

    if (card->has_input && !check_channels(model, error))
        return FALSE;
    if (!has_head && !card->mesh && !use_ranges)
        return TRUE;

    int width, height;
    qnet_picture_largest_size(&card->input, &width, &height);
    expose_logits(model->graph, &card->head);

    g_autoptr(QnetSizedGraph) sized = qnet_picture_prepare(model->graph, width, height, error);
    return sized && (!use_ranges || qnet_ranges_attach(card->keys, sized, unsimplified, error)) &&
           (!has_head || check_head(&card->head, sized, width, height, error)) &&
           (!card->mesh || qnet_mesh_rule_check(card->mesh, sized, error));
}

static gboolean make_picture_program(QnetModel *model, GError **error)
{
    int width, height;

    if (model->card->head.type == QNET_HEAD_NONE && !model->card->mesh)
        return TRUE;
    qnet_picture_largest_size(&model->card->input, &width, &height);

    const QnetShape shape = qnet_picture_shape(model->graph, width, height);
    model->picture_program = qnet_model_make_program(model, TRUE, &shape, error);
    return model->picture_program != NULL;
}

QnetModel *qnet_model_new(const char *name, const char *path, QnetModelFile *file, QnetCard *card,
                          QnetLoadFlags flags, GError **error)
{
    g_autoptr(QnetModel) model = g_new(QnetModel, 1);

    *model = (QnetModel){
        .share = {.n_references = 1},
        .name = g_utf8_make_valid(name, -1),
        .path = g_strdup(path),
        .format = file->format,
        .flags = flags,
        .graph = file->graph,
        .card = card,
    };

    g_autoptr(GPtrArray) unsimplified = qnet_ranges_list_keys(model->graph);
    if (!qnet_graph_simplify(model->graph, error)) {
        g_prefix_error(error, "%s: ", path ? path : name);
        return NULL;
    }
    if (!card && !(model->card = qnet_identify_by_outputs(path ? path : name, file, error)))
        return NULL;
    if (!apply_card(model, unsimplified, error)) {
        g_prefix_error(error, "%s: ", model->card->origin);
        return NULL;
    }
    return make_picture_program(model, error) ? g_steal_pointer(&model) : NULL;
}

void qnet_model_free(QnetModel *model)
{
    g_clear_pointer(&model->picture_program, qnet_program_free);
    g_clear_pointer(&model->card, qnet_card_free);
    qnet_graph_free(model->graph);
    g_free(model->digest);
    g_free(model->name);
    g_free(model->path);
    g_free(model);
}

QnetProgram *qnet_model_make_program(const QnetModel *model, gboolean for_picture,
                                     const QnetShape *example_shapes, GError **error)
{
    const QnetInputRule *const rule = &model->card->input;
    const QnetPictureInput picture = {
        .mean = {rule->mean[0], rule->mean[1], rule->mean[2]},
        .scale = {rule->scale[0], rule->scale[1], rule->scale[2]},
        .channels_last = qnet_picture_form(model->graph).channels_last,
    };
    const QnetProgramOptions options = {
        .picture = for_picture ? &picture : NULL,
        .example_shapes = example_shapes,
        .use_float = (model->flags & QNET_LOAD_FLOAT) != 0,
    };

    QnetProgram *const program = qnet_program_new(model->graph, &options, error);
    if (!program)
        g_prefix_error(error, "%s: ", model->card->origin);
    return program;
}

const QnetProgram *qnet_model_get_picture_program(const QnetModel *model)
{
    return model->picture_program;
}

const QnetGraph *qnet_model_get_graph(const QnetModel *model)
{
    return model->graph;
}

const QnetCard *qnet_model_get_card(const QnetModel *model)
{
    return model->card;
}

const char *qnet_model_get_path(const QnetModel *model)
{
    return model->path;
}

const QnetInputRule *qnet_model_get_input_rule(const QnetModel *model)
{
    return model->card->has_input ? &model->card->input : NULL;
}

QnetShape qnet_model_get_picture_shape(const QnetModel *model, int width, int height)
{
    return qnet_picture_shape(model->graph, width, height);
}

const QnetHeadRule *qnet_model_get_head_rule(const QnetModel *model, GError **error)
{
    if (model->card->head.type != QNET_HEAD_NONE)
        return &model->card->head;
    if (model->card->mesh)
        g_set_error(error, QNET_ERROR, QNET_ERROR_UNSUPPORTED,
                    "%s: not a face detector, but a refiner of the faces that one finds",
                    model->card->origin);
    else
        qnet_identify_explain(model->card, model->graph, error);
    return NULL;
}

const char *qnet_model_get_name(const QnetModel *model)
{
    g_return_val_if_fail(model, NULL);
    return model->name;
}

const char *qnet_model_get_digest(const QnetModel *model)
{
    g_return_val_if_fail(model, NULL);

    char **const digest = (char **)&model->digest;

    if (g_once_init_enter(digest))
        g_once_init_leave(digest,
                          qnet_model_compute_digest(model->graph, model->card, model->flags));
    return *digest;
}

gboolean qnet_model_is_fallback(const QnetModel *model)
{
    g_return_val_if_fail(model, FALSE);
    return FALSE;
}

float qnet_model_get_threshold(const QnetModel *model)
{
    g_return_val_if_fail(model, 0);
    return model->card->head.threshold;
}

const char *qnet_model_get_format(const QnetModel *model)
{
    g_return_val_if_fail(model, NULL);
    return model->format;
}

const char *qnet_model_get_head_type(const QnetModel *model)
{
    g_return_val_if_fail(model, NULL);
    return qnet_card_head_name(model->card->mesh ? QNET_HEAD_MESH : model->card->head.type);
}

gboolean qnet_model_takes_picture(const QnetModel *model)
{
    g_return_val_if_fail(model, FALSE);
    return model->card->has_input;
}

gboolean qnet_model_input_is_assumed(const QnetModel *model)
{
    g_return_val_if_fail(model, FALSE);
    return model->card->input_is_assumed;
}

gboolean qnet_model_lacks_ranges(const QnetModel *model)
{
    g_return_val_if_fail(model, FALSE);

    for (guint i = 0; i < model->graph->tensors->len; i++) {
        const QnetTensor *const tensor = model->graph->tensors->pdata[i];

        if (tensor->weight_scales || tensor->grid.kind != QNET_GRID_NONE)
            return FALSE;
    }
    return !g_key_file_has_group(model->card->keys, "ranges");
}

guint qnet_model_get_n_inputs(const QnetModel *model)
{
    g_return_val_if_fail(model, 0);
    return model->graph->inputs->len;
}

const char *qnet_model_get_input_name(const QnetModel *model, guint index)
{
    g_return_val_if_fail(model && index < model->graph->inputs->len, NULL);
    return ((QnetTensor *)model->graph->inputs->pdata[index])->name;
}

const QnetShape *qnet_model_get_input_shape(const QnetModel *model, guint index)
{
    g_return_val_if_fail(model && index < model->graph->inputs->len, NULL);
    return &((QnetTensor *)model->graph->inputs->pdata[index])->shape;
}

gboolean qnet_model_get_input_levels(const QnetModel *model, guint index, QnetLevels *levels)
{
    g_return_val_if_fail(model && index < model->graph->inputs->len && levels, FALSE);

    const QnetGrid *const grid = &((QnetTensor *)model->graph->inputs->pdata[index])->grid;
    if (grid->kind == QNET_GRID_NONE)
        return FALSE;
    *levels = (QnetLevels){qnet_grid_step(grid), grid->zero, grid->min < 0};
    return TRUE;
}

guint qnet_model_get_n_outputs(const QnetModel *model)
{
    g_return_val_if_fail(model, 0);
    return model->graph->outputs->len;
}

const char *qnet_model_get_output_name(const QnetModel *model, guint index)
{
    g_return_val_if_fail(model && index < model->graph->outputs->len, NULL);
    return ((QnetTensor *)model->graph->outputs->pdata[index])->name;
}
