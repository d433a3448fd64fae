#include "refine/network.h"

#include "model/fields.h"
#include "runtime/plan.h"

struct QnetMeshNetwork {
    const QnetCard *card;
    QnetCropper *cropper;
    QnetPlan *plan;
    const float *points, *presence; /* the plan's outputs */
};

float qnet_mesh_face_size(const QnetFrame *frame, const QnetFace *face)
{
    const QnetAffine upright = qnet_frame_get_upright(frame);
    const QnetRect box = qnet_affine_bound(&upright, face->box);

    return MAX(box.width, box.height);
}

static gboolean has_pair(const QnetFace *face, QnetLandmark a, QnetLandmark b)
{
    return face->landmark_mask >> a & face->landmark_mask >> b & 1;
}

float qnet_mesh_guess_roll(const QnetFrame *frame, const QnetFace *face)
{
    if (!has_pair(face, QNET_LANDMARK_RIGHT_EYE, QNET_LANDMARK_LEFT_EYE))
        return 0;

    const QnetAffine upright = qnet_frame_get_upright(frame);
    const QnetPoint right = qnet_affine_apply(&upright, face->landmarks[QNET_LANDMARK_RIGHT_EYE]);
    const QnetPoint left = qnet_affine_apply(&upright, face->landmarks[QNET_LANDMARK_LEFT_EYE]);
    QnetPoint across = {left.x - right.x, left.y - right.y};

    /* In profile the eyes nearly coincide, and the way down to the mouth says more. */
    if (has_pair(face, QNET_LANDMARK_MOUTH_RIGHT, QNET_LANDMARK_MOUTH_LEFT)) {
        const QnetPoint a = qnet_affine_apply(&upright, face->landmarks[QNET_LANDMARK_MOUTH_RIGHT]);
        const QnetPoint b = qnet_affine_apply(&upright, face->landmarks[QNET_LANDMARK_MOUTH_LEFT]);

        across.x += (a.y + b.y - right.y - left.y) / 2;
        across.y -= (a.x + b.x - right.x - left.x) / 2;
    }
    return atan2f(across.y, across.x) * (180 / G_PI);
}

QnetCrop qnet_mesh_choose_crop(const QnetCard *card, const QnetFrame *frame, const QnetFace *face,
                               float roll)
{
    const QnetInputRule *const input = &card->input;
    QnetCrop crop = qnet_crop_around(frame, qnet_rect_centre(&face->box),
                                     card->mesh->crop * qnet_mesh_face_size(frame, face), roll,
                                     input->width, input->height);

    crop.channels = input->grey  ? QNET_CHANNELS_GREY
                    : input->bgr ? QNET_CHANNELS_BGR
                                 : QNET_CHANNELS_RGB;
    return crop;
}

static const float *find_output(const QnetModel *model, const QnetPlan *plan, const char *name)
{
    const int index = qnet_fields_find_output(qnet_model_get_graph(model), name);

    return qnet_plan_get_output(plan, index)->values;
}

QnetMeshNetwork *qnet_mesh_network_new(const QnetModel *model, int n_threads, GError **error)
{
    const QnetCard *const card = qnet_model_get_card(model);
    const QnetShape shape =
        qnet_model_get_picture_shape(model, card->input.width, card->input.height);
    QnetPlan *const plan =
        qnet_plan_new(qnet_model_get_picture_program(model), &shape, n_threads, error);
    if (!plan)
        return NULL;

    QnetMeshNetwork *const network = g_new(QnetMeshNetwork, 1);
    *network = (QnetMeshNetwork){
        .card = card,
        .cropper = qnet_cropper_new(),
        .plan = plan,
        .points = find_output(model, plan, card->mesh->points),
        .presence = card->mesh->presence ? find_output(model, plan, card->mesh->presence) : NULL,
    };
    return network;
}

void qnet_mesh_network_free(QnetMeshNetwork *network)
{
    qnet_cropper_free(network->cropper);
    qnet_plan_free(network->plan);
    g_free(network);
}

/* FALSE if a point is not finite. */
static gboolean decode_points(const QnetMeshNetwork *network, const QnetCrop *crop,
                              QnetAffine upright, QnetVertex *points)
{
    const QnetMeshRule *const rule = network->card->mesh;
    const double span = rule->range[1] - rule->range[0];
    const QnetAffine to_pixels = {.xx = span ? crop->width / span : 1,
                                  .yy = span ? crop->height / span : 1};
    QnetAffine map = qnet_affine_shift(-rule->range[0], -rule->range[0]);

    map = qnet_affine_chain(qnet_affine_chain(map, to_pixels), crop->to_frame);
    map = qnet_affine_chain(map, upright);

    const float depth_scale = rule->n_dimensions == 3 ? hypot(map.xx, map.yx) : 0;
    const float *values = network->points;
    float sum = 0;

    for (int i = 0; i < rule->n_points; i++, values += rule->n_dimensions) {
        const QnetPoint point = qnet_affine_apply(&map, (QnetPoint){values[0], values[1]});

        points[i] = (QnetVertex){point.x, point.y, values[rule->n_dimensions - 1] * depth_scale};
        sum += points[i].x + points[i].y + points[i].z;
    }
    return isfinite(sum);
}

gboolean qnet_mesh_network_run(QnetMeshNetwork *network, const QnetFrame *frame,
                               const QnetFace *face, float roll, QnetVertex *points,
                               double *presence, GError **error)
{
    const QnetCrop crop = qnet_mesh_choose_crop(network->card, frame, face, roll);

    if (!qnet_cropper_run(network->cropper, frame, &crop, qnet_plan_get_pixels(network->plan),
                          (gssize)4 * crop.width, error) ||
        !qnet_plan_run(network->plan, error))
        return FALSE;

    if (!decode_points(network, &crop, qnet_frame_get_upright(frame), points))
        *presence = NAN;
    else if (!network->presence)
        *presence = 1;
    else if (network->card->mesh->logits)
        *presence = 1 / (1 + exp(-(double)*network->presence));
    else
        *presence = *network->presence;
    return TRUE;
}
