#include "detect/head.h"

#include <math.h>

#include "kernels/exp.h"
#include "model/fields.h"

#define MAX_BOX_VALUES (4 * QNET_DISTANCE_BINS)
#define N_POINTS 5

struct QnetHead {
    const QnetHeadRule *rule;
    int width, height;
    QnetLevelFields levels[QNET_MAX_LEVELS];
    const float *values[QNET_MAX_LEVELS][QNET_N_ROLES];
};

/* What one anchor of one cell says. */
typedef struct {
    QnetPoint corner; /* the cell's top left */
    float stride, side;
    float box[MAX_BOX_VALUES];
    float offset[2];
    float points[3 * N_POINTS]; /* each has x, y and perhaps a visibility */
} Prediction;

/* Where a family's landmarks are counted from, and in what unit. */
typedef struct {
    QnetPoint origin, unit;
    gboolean y_first;
} Basis;

static QnetRect box_around(const Basis *basis, const float *offset, float width, float height)
{
    const float x = basis->origin.x + offset[0] * basis->unit.x;
    const float y = basis->origin.y + offset[1] * basis->unit.y;

    return (QnetRect){x - width / 2, y - height / 2, width, height};
}

static void set_landmark(QnetFace *face, QnetLandmark landmark, const Basis *basis,
                         const float *offset)
{
    face->landmark_mask |= 1u << landmark;
    face->landmarks[landmark] =
        (QnetPoint){basis->origin.x + offset[basis->y_first] * basis->unit.x,
                    basis->origin.y + offset[!basis->y_first] * basis->unit.y};
}

static QnetPoint cell_centre(const Prediction *p)
{
    return (QnetPoint){p->corner.x + p->stride / 2, p->corner.y + p->stride / 2};
}

static Basis decode_yunet(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    const Basis basis = {p->corner, {p->stride, p->stride}};

    face->box = box_around(&basis, p->box, qnet_exp(p->box[2]) * p->stride,
                           qnet_exp(p->box[3]) * p->stride);
    return basis;
}

/* SSD's coding, with its variances of 0.1 and 0.2. */
static Basis decode_from_anchor(QnetPoint centre, float width, float height, const Prediction *p,
                                QnetFace *face)
{
    const Basis basis = {centre, {0.1f * width, 0.1f * height}};

    face->box = box_around(&basis, p->box, qnet_exp(0.2f * p->box[2]) * width,
                           qnet_exp(0.2f * p->box[3]) * height);
    return basis;
}

static Basis decode_retinaface(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    return decode_from_anchor(cell_centre(p), p->side, p->side, p, face);
}

static Basis decode_ultraface(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    const QnetPoint centre = cell_centre(p);

    return decode_from_anchor((QnetPoint){MIN(centre.x, head->width), MIN(centre.y, head->height)},
                              MIN(p->side, head->width), MIN(p->side, head->height), p, face);
}

/* Faster R-CNN's coding: anchors grow from a 16-pixel square, and a box includes its last pixel. */
static Basis decode_retinaface_planar(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    const QnetPoint centre = {p->corner.x + 8, p->corner.y + 8};

    face->box = box_around(&(Basis){centre, {p->side, p->side}}, p->box,
                           qnet_exp(p->box[2]) * p->side, qnet_exp(p->box[3]) * p->side);
    face->box.width += 1;
    face->box.height += 1;
    return (Basis){centre, {p->side + 1, p->side + 1}};
}

static Basis decode_scrfd(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    face->box =
        (QnetRect){p->corner.x - p->box[0] * p->stride, p->corner.y - p->box[1] * p->stride,
                   (p->box[0] + p->box[2]) * p->stride, (p->box[1] + p->box[3]) * p->stride};
    return (Basis){p->corner, {p->stride, p->stride}};
}

static Basis decode_corners(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    face->box =
        (QnetRect){p->box[0] * head->width, p->box[1] * head->height,
                   (p->box[2] - p->box[0]) * head->width, (p->box[3] - p->box[1]) * head->height};
    return (Basis){.unit = {head->width, head->height}};
}

static Basis decode_blazeface(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    static const QnetLandmark order[] = {
        QNET_LANDMARK_RIGHT_EYE, QNET_LANDMARK_LEFT_EYE,  QNET_LANDMARK_NOSE,
        QNET_LANDMARK_MOUTH,     QNET_LANDMARK_RIGHT_EAR, QNET_LANDMARK_LEFT_EAR,
    };
    const Basis basis = {cell_centre(p), {1, 1}};

    face->box = box_around(&basis, p->box, p->box[2], p->box[3]);
    for (guint i = 0; i < G_N_ELEMENTS(order); i++)
        set_landmark(face, order[i], &basis, &p->box[4 + 2 * i]);
    return basis;
}

static Basis decode_centerface(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    face->box = box_around(&(Basis){cell_centre(p), {p->stride, p->stride}},
                           (float[]){p->offset[1], p->offset[0]}, qnet_exp(p->box[1]) * p->stride,
                           qnet_exp(p->box[0]) * p->stride);
    return (Basis){
        {face->box.x, face->box.y}, {face->box.width, face->box.height}, .y_first = TRUE};
}

/* The mean of the bins' indices, weighted by the softmax of their logits. */
static float expected_distance(const float *logits)
{
    float greatest = logits[0], total = 0, moment = 0;

    for (int i = 1; i < QNET_DISTANCE_BINS; i++)
        greatest = MAX(greatest, logits[i]);
    for (int i = 0; i < QNET_DISTANCE_BINS; i++) {
        const float weight = qnet_exp(logits[i] - greatest);

        total += weight;
        moment += weight * (float)i;
    }
    return moment / total;
}

static Basis decode_yolov8(const QnetHead *head, const Prediction *p, QnetFace *face)
{
    const QnetPoint centre = cell_centre(p);
    float sides[4]; /* left, top, right, bottom */

    for (int i = 0; i < 4; i++)
        sides[i] = expected_distance(&p->box[i * QNET_DISTANCE_BINS]) * p->stride;
    face->box = (QnetRect){centre.x - sides[0], centre.y - sides[1], sides[0] + sides[2],
                           sides[1] + sides[3]};
    return (Basis){p->corner, {2 * p->stride, 2 * p->stride}};
}

/* Each sets the box and returns the basis of the five usual landmarks. */
static Basis (*const decoders[])(const QnetHead *, const Prediction *, QnetFace *) = {
    [QNET_HEAD_YUNET] = decode_yunet,
    [QNET_HEAD_RETINAFACE] = decode_retinaface,
    [QNET_HEAD_RETINAFACE_PLANAR] = decode_retinaface_planar,
    [QNET_HEAD_SCRFD] = decode_scrfd,
    [QNET_HEAD_ULTRAFACE] = decode_ultraface,
    [QNET_HEAD_CORNERS] = decode_corners,
    [QNET_HEAD_BLAZEFACE] = decode_blazeface,
    [QNET_HEAD_CENTERFACE] = decode_centerface,
    [QNET_HEAD_YOLOV8] = decode_yolov8,
};

QnetHead *qnet_head_new(const QnetModel *model, const QnetPlan *plan, int width, int height,
                        GError **error)
{
    const QnetHeadRule *const rule = qnet_model_get_head_rule(model, error);
    if (!rule)
        return NULL;

    const QnetGraph *const graph = qnet_model_get_graph(model);
    g_autofree QnetShape *shapes = g_new(QnetShape, graph->outputs->len);
    for (guint i = 0; i < graph->outputs->len; i++)
        shapes[i] = qnet_plan_get_output(plan, i)->shape;

    g_autoptr(QnetHead) head = g_new(QnetHead, 1);
    *head = (QnetHead){.rule = rule, .width = width, .height = height};
    if (!qnet_fields_find(rule, graph, shapes, width, height, head->levels, error)) {
        g_prefix_error(error, "%s: ", qnet_model_get_name(model));
        return NULL;
    }
    for (int level = 0; level < rule->n_levels; level++) {
        for (QnetRole role = 0; role < QNET_N_ROLES; role++) {
            const QnetField *const field = &head->levels[level].fields[role];

            if (field->output >= 0)
                head->values[level][role] =
                    qnet_plan_get_output(plan, field->output)->values + field->offset;
        }
    }
    return g_steal_pointer(&head);
}

void qnet_head_free(QnetHead *head)
{
    g_free(head);
}

/* Copies a prediction's values for one role, if the head has it. FALSE if one is not finite. */
static gboolean gather(const QnetHead *head, int level, QnetRole role, int cell, int anchor,
                       float *values)
{
    if (!head->values[level][role])
        return TRUE;

    const QnetField *const field = &head->levels[level].fields[role];
    const float *const first =
        head->values[level][role] + cell * field->cell_step + anchor * field->anchor_step;
    const int count = qnet_fields_n_values(head->rule, role);
    gboolean finite = TRUE;

    for (int i = 0; i < count; i++) {
        values[i] = first[i * field->value_step];
        finite &= isfinite(values[i]) != 0;
    }
    return finite;
}

static gboolean is_sound(const QnetFace *face)
{
    float sum = face->box.x + face->box.y + face->box.width * face->box.height;

    for (int i = 0; i < QNET_N_LANDMARKS; i++)
        sum += face->landmarks[i].x + face->landmarks[i].y;
    return isfinite(sum) && face->box.width > 0 && face->box.height > 0;
}

static void append_face(const QnetHead *head, int level, int cell, int anchor, float score,
                        GArray *candidates)
{
    const QnetHeadLevel *const rule = &head->rule->levels[level];
    const int column = cell % head->levels[level].columns, row = cell / head->levels[level].columns;
    const int point_size = qnet_fields_n_values(head->rule, QNET_ROLE_LANDMARKS) / N_POINTS;
    const gboolean has_points = head->values[level][QNET_ROLE_LANDMARKS] != NULL;
    Prediction prediction = {
        .corner = {column * rule->stride, row * rule->stride},
        .stride = rule->stride,
        .side = rule->anchors[anchor],
    };

    if (!gather(head, level, QNET_ROLE_BOXES, cell, anchor, prediction.box) ||
        !gather(head, level, QNET_ROLE_OFFSETS, cell, anchor, prediction.offset) ||
        !gather(head, level, QNET_ROLE_LANDMARKS, cell, anchor, prediction.points))
        return;

    QnetFace face = {.score = score};
    const Basis basis = decoders[head->rule->type](head, &prediction, &face);
    for (int i = 0; has_points && i < N_POINTS; i++)
        set_landmark(&face, QNET_LANDMARK_RIGHT_EYE + i, &basis,
                     &prediction.points[point_size * i]);
    if (is_sound(&face))
        g_array_append_val(candidates, face);
}

/* A raw score below this cannot reach the threshold, so it needs no root or exponential. */
static float least_raw_score(const QnetHeadRule *rule, float threshold)
{
    const float safe = CLAMP(threshold, 0, 1) * 0.999f;

    if (rule->logits)
        return safe > 0 ? logf(safe / (1 - safe)) : -INFINITY;
    return rule->type == QNET_HEAD_YUNET ? safe * safe : safe;
}

static void decode_anchor(const QnetHead *head, int level, int anchor, float threshold,
                          GArray *candidates)
{
    const QnetHeadRule *const rule = head->rule;
    const QnetLevelFields *const layout = &head->levels[level];
    const QnetField field = layout->fields[QNET_ROLE_SCORES];
    const gboolean paired = qnet_fields_n_values(rule, QNET_ROLE_SCORES) == 2;
    const float *const first = head->values[level][QNET_ROLE_SCORES] + anchor * field.anchor_step;
    const float *const faces = paired ? first + field.value_step : first;
    const float *const backgrounds = paired && rule->logits ? first : NULL;
    const float *const objectness = head->values[level][QNET_ROLE_OBJECTNESS]; /* YuNet's */
    const QnetField objectness_field = layout->fields[QNET_ROLE_OBJECTNESS];
    const float least = least_raw_score(rule, threshold);
    const int n_cells = layout->columns * layout->rows;

    for (int cell = 0; cell < n_cells; cell++) {
        const gsize at = cell * field.cell_step;
        const float raw = backgrounds ? faces[at] - backgrounds[at] : faces[at];
        const float factor = objectness ? objectness[cell * objectness_field.cell_step +
                                                     anchor * objectness_field.anchor_step]
                                        : 1;

        if (!(raw * factor >= least) || isinf(raw) || isinf(factor))
            continue;

        float score = rule->logits ? qnet_sigmoid(raw) : MIN(raw, 1);
        if (objectness)
            score = sqrtf(score * CLAMP(factor, 0, 1));
        if (score >= threshold)
            append_face(head, level, cell, anchor, score, candidates);
    }
}

void qnet_head_decode(const QnetHead *head, float threshold, GArray *candidates)
{
    for (int level = 0; level < head->rule->n_levels; level++) {
        for (int anchor = 0; anchor < head->rule->levels[level].n_anchors; anchor++)
            decode_anchor(head, level, anchor, threshold, candidates);
    }
}
