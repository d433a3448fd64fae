#include "model/fields.h"

#include <string.h>

int qnet_fields_n_values(const QnetHeadRule *head, QnetRole role)
{
    static const struct {
        int scores, boxes, landmarks;
    } counts[] = {
        [QNET_HEAD_YUNET] = {1, 4, 10},
        [QNET_HEAD_RETINAFACE] = {2, 4, 10},
        [QNET_HEAD_RETINAFACE_PLANAR] = {2, 4, 10},
        [QNET_HEAD_SCRFD] = {1, 4, 10},
        [QNET_HEAD_ULTRAFACE] = {2, 4, 10},
        [QNET_HEAD_CORNERS] = {2, 4},
        [QNET_HEAD_BLAZEFACE] = {1, 16},
        [QNET_HEAD_CENTERFACE] = {1, 2, 10},
        [QNET_HEAD_YOLOV8] = {1, 4 * QNET_DISTANCE_BINS, 15},
    };

    switch (role) {
    case QNET_ROLE_SCORES:
        return counts[head->type].scores;
    case QNET_ROLE_BOXES:
        return counts[head->type].boxes;
    case QNET_ROLE_OFFSETS:
        return 2;
    case QNET_ROLE_LANDMARKS:
        return counts[head->type].landmarks;
    default:
        return 1;
    }
}

/* Where a role's values lie among those that its output has for one prediction. */
typedef struct {
    int first, n_stored;
} Slot;

static gboolean shares_boxes_output(const QnetHeadRule *head, QnetRole role)
{
    return head->type == QNET_HEAD_YOLOV8 && head->outputs[role] &&
           g_str_equal(head->outputs[role][0], head->outputs[QNET_ROLE_BOXES][0]);
}

/* YOLOv8's exports join a prediction's box, score and landmarks in one output. */
static Slot find_slot(const QnetHeadRule *head, QnetRole role)
{
    static const QnetRole order[] = {QNET_ROLE_BOXES, QNET_ROLE_SCORES, QNET_ROLE_LANDMARKS};
    Slot slot = {0};

    if (!shares_boxes_output(head, role))
        return (Slot){0, qnet_fields_n_values(head, role)};
    for (guint i = 0; i < G_N_ELEMENTS(order); i++) {
        if (order[i] == role)
            slot.first = slot.n_stored;
        if (shares_boxes_output(head, order[i]))
            slot.n_stored += qnet_fields_n_values(head, order[i]);
    }
    return slot;
}

static int count_cells(int side, int stride)
{
    return (side + stride - 1) / stride;
}

/* The predictions on the levels from `first` up to, but not including, `end`. */
static gint64 count_predictions(const QnetHeadRule *head, int first, int end, int width, int height)
{
    gint64 count = 0;

    for (const QnetHeadLevel *level = &head->levels[first]; level < &head->levels[end]; level++)
        count += (gint64)count_cells(width, level->stride) * count_cells(height, level->stride) *
                 level->n_anchors;
    return count;
}

static gboolean ends_with(const QnetShape *shape, int outer, int middle, int inner)
{
    const int *const end = shape->dims + shape->rank;

    return shape->rank >= 3 && end[-3] == outer && end[-2] == middle && end[-1] == inner;
}

/* A plane for each value of each prediction in a cell, rather than a row for each prediction. */
static gboolean is_planar(const QnetShape *shape, const QnetHeadLevel *level, int n_values,
                          int width, int height)
{
    return ends_with(shape, level->n_anchors * n_values, count_cells(height, level->stride),
                     count_cells(width, level->stride));
}

static gboolean has_channels_last(const QnetShape *shape, const QnetHeadLevel *level, int n_values,
                                  int width, int height)
{
    return ends_with(shape, count_cells(height, level->stride), count_cells(width, level->stride),
                     level->n_anchors * n_values);
}

gboolean qnet_fields_fit(const QnetHeadRule *head, QnetRole role, int level, int width, int height,
                         const QnetShape *shape)
{
    const int n_values = find_slot(head, role).n_stored;
    const gboolean in_rows =
        n_values == 1 || (shape->rank > 0 && shape->dims[shape->rank - 1] == n_values);

    if (head->type == QNET_HEAD_CORNERS)
        return in_rows;

    const int first = MAX(level, 0), end = level < 0 ? head->n_levels : level + 1;
    if (qnet_shape_elements(shape) != count_predictions(head, first, end, width, height) * n_values)
        return FALSE;

    const QnetHeadLevel *const own = &head->levels[first];
    return in_rows || is_planar(shape, own, n_values, width, height) ||
           has_channels_last(shape, own, n_values, width, height);
}

int qnet_fields_find_output(const QnetGraph *graph, const char *name)
{
    for (guint i = 0; i < graph->outputs->len; i++) {
        const QnetTensor *const output = graph->outputs->pdata[i];

        if (strcmp(output->name, name) == 0)
            return (int)i;
    }
    return -1;
}

static const char *output_name(const QnetHeadRule *head, QnetRole role, int level)
{
    return head->outputs[role][head->outputs[role][1] ? level : 0];
}

/* A cube fits both layouts, so it takes that of the outputs that are not cubes. */
static gboolean level_has_channels_last(const QnetHeadRule *head, int level, const QnetGraph *graph,
                                        const QnetShape *shapes, int width, int height)
{
    static const QnetRole roles[] = {QNET_ROLE_SCORES, QNET_ROLE_BOXES};
    const QnetHeadLevel *const own = &head->levels[level];

    for (guint i = 0; i < G_N_ELEMENTS(roles); i++) {
        const int output = head->outputs[roles[i]]
                               ? qnet_fields_find_output(graph, output_name(head, roles[i], level))
                               : -1;
        const int n_values = find_slot(head, roles[i]).n_stored;

        if (output >= 0 && has_channels_last(&shapes[output], own, n_values, width, height) &&
            !is_planar(&shapes[output], own, n_values, width, height))
            return TRUE;
    }
    return FALSE;
}

static QnetField place_field(const QnetHeadRule *head, QnetRole role, int level, int width,
                             int height, const QnetShape *shape, gboolean channels_last)
{
    const QnetHeadLevel *const own = &head->levels[level];
    const Slot slot = find_slot(head, role);
    const gsize n_values = slot.n_stored;
    const gboolean shared = !head->outputs[role][1] && head->n_levels > 1;

    if (shared || head->type == QNET_HEAD_CORNERS ||
        (channels_last && has_channels_last(shape, own, slot.n_stored, width, height)) ||
        !is_planar(shape, own, slot.n_stored, width, height)) {
        return (QnetField){
            .offset = count_predictions(head, 0, shared ? level : 0, width, height) * n_values +
                      slot.first,
            .cell_step = own->n_anchors * n_values,
            .anchor_step = n_values,
            .value_step = 1,
        };
    }

    /* MXNet's softmax wants all the backgrounds first, then all the faces. */
    const gboolean by_value = head->type == QNET_HEAD_RETINAFACE_PLANAR && role == QNET_ROLE_SCORES;
    const gsize plane = (gsize)count_cells(width, own->stride) * count_cells(height, own->stride);
    return (QnetField){
        .offset = plane * slot.first,
        .cell_step = 1,
        .anchor_step = by_value ? plane : plane * n_values,
        .value_step = by_value ? plane * own->n_anchors : plane,
    };
}

static gboolean find_field(const QnetHeadRule *head, QnetRole role, int level,
                           const QnetGraph *graph, const QnetShape *shapes, int width, int height,
                           gboolean channels_last, QnetField *field, GError **error)
{
    const gboolean shared = !head->outputs[role][1];
    const char *const name = output_name(head, role, level);
    const int output = qnet_fields_find_output(graph, name);

    if (output < 0) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "'%s' in [head] names '%s', which is not an output of the model",
                    qnet_card_role_key(head, role), name);
        return FALSE;
    }
    if (!qnet_fields_fit(head, role, shared ? -1 : level, width, height, &shapes[output])) {
        g_autofree char *shape = qnet_shape_to_string(&shapes[output]);
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                    "at %dx%d, output '%s' is %s, which does not fit '%s' with the type, strides "
                    "and anchors in [head]",
                    width, height, name, shape, qnet_card_role_key(head, role));
        return FALSE;
    }
    *field = place_field(head, role, level, width, height, &shapes[output], channels_last);
    field->output = output;
    return TRUE;
}

/* Decoded boxes have no cells, so they count as one row of as many as there are. */
static gboolean count_corners(const QnetShape *shapes, QnetLevelFields *level, GError **error)
{
    level->rows = 1;
    level->columns = (int)(qnet_shape_elements(&shapes[level->fields[QNET_ROLE_BOXES].output]) / 4);
    if (qnet_shape_elements(&shapes[level->fields[QNET_ROLE_SCORES].output]) == level->columns * 2)
        return TRUE;
    g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID,
                "the outputs in [head] do not have as many scores as boxes");
    return FALSE;
}

gboolean qnet_fields_find(const QnetHeadRule *head, const QnetGraph *graph, const QnetShape *shapes,
                          int width, int height, QnetLevelFields *levels, GError **error)
{
    gboolean channels_last = FALSE;

    for (int i = 0; i < head->n_levels; i++)
        channels_last |= level_has_channels_last(head, i, graph, shapes, width, height);
    for (int i = 0; i < head->n_levels; i++) {
        levels[i].columns = count_cells(width, head->levels[i].stride);
        levels[i].rows = count_cells(height, head->levels[i].stride);
        for (QnetRole role = 0; role < QNET_N_ROLES; role++) {
            QnetField *const field = &levels[i].fields[role];

            *field = (QnetField){.output = -1};
            if (head->outputs[role] && !find_field(head, role, i, graph, shapes, width, height,
                                                   channels_last, field, error))
                return FALSE;
        }
    }
    return head->type != QNET_HEAD_CORNERS || count_corners(shapes, levels, error);
}
