#include "detect/viewer.h"

#include <string.h>

/* A close look is this many times as wide as its face, and has one of two sizes. */
#define CONTEXT 2.6F
#define SMALL_LOOK 64
#define LARGE_LOOK 96
#define CORE 0.8 /* of its side; a face further out lacks the context for a fair score */
#define MAX_ENLARGEMENT 2

/* The same for a wide look. */
#define WIDE_CONTEXT 8.5F
#define WIDE_LOOK 192

void qnet_viewer_init(QnetViewer *viewer, QnetModel *model)
{
    *viewer = (QnetViewer){
        .model = qnet_model_ref(model),
        .input = qnet_model_get_input_rule(model),
        .head = qnet_model_get_head_rule(model, NULL),
        .networks = qnet_networks_new(),
        .cropper = qnet_cropper_new(),
        .suppressor = qnet_suppressor_new(),
        .candidates = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), QNET_USUAL_CANDIDATES),
        .faces = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), QNET_USUAL_CANDIDATES),
    };
    qnet_fusion_init(&viewer->fusion);
}

void qnet_viewer_clear(QnetViewer *viewer)
{
    qnet_fusion_clear(&viewer->fusion);
    g_ptr_array_unref(viewer->networks);
    qnet_scalers_clear(&viewer->scalers);
    qnet_cropper_free(viewer->cropper);
    qnet_suppressor_free(viewer->suppressor);
    g_array_unref(viewer->candidates);
    g_array_unref(viewer->faces);
    qnet_model_unref(viewer->model);
}

void qnet_viewer_start(QnetViewer *viewer, const QnetFrame *frame, const QnetDetectOptions *options)
{
    viewer->frame = frame;
    viewer->options = options;
    /* A sighting too weak to count may yet support another. */
    viewer->least_score = MIN(options->threshold, qnet_viewer_get_doubtful_score(viewer) / 2);
    viewer->stats = (QnetDetectStats){.n_threads = 1};
    qnet_fusion_start(&viewer->fusion, qnet_area_to_rect(qnet_frame_get_visible_area(frame)));
    qnet_networks_release(viewer->networks);
}

/* Milliseconds since `*start`, which becomes now. */
static double lap(gint64 *start)
{
    const gint64 before = *start;

    *start = g_get_monotonic_time();
    return (*start - before) / 1e3;
}

static QnetPoint get_midpoint(const QnetFace *face, QnetLandmark a, QnetLandmark b)
{
    return qnet_points_mix(face->landmarks[a], face->landmarks[b], 0.5F);
}

/* From the eyes to the mouth, a line that a turn of the head leaves alone. Straight down for a
 * model with no landmarks. */
static QnetPoint get_face_axis(const QnetFace *face)
{
    if (!(face->landmark_mask & 1U << QNET_LANDMARK_RIGHT_EYE))
        return (QnetPoint){0, 1};

    const QnetPoint eyes = get_midpoint(face, QNET_LANDMARK_RIGHT_EYE, QNET_LANDMARK_LEFT_EYE);
    const QnetPoint mouth =
        face->landmark_mask & 1U << QNET_LANDMARK_MOUTH
            ? face->landmarks[QNET_LANDMARK_MOUTH]
            : get_midpoint(face, QNET_LANDMARK_MOUTH_RIGHT, QNET_LANDMARK_MOUTH_LEFT);
    return (QnetPoint){mouth.x - eyes.x, mouth.y - eyes.y};
}

static float get_roll(const QnetAffine *to_upright, QnetPoint axis)
{
    return atan2(-(to_upright->xx * axis.x + to_upright->xy * axis.y),
                 to_upright->yx * axis.x + to_upright->yy * axis.y) *
           180 / G_PI;
}

static QnetFace map_face(const QnetFace *seen, const QnetAffine *map, gboolean mirrored)
{
    static const QnetLandmark opposites[QNET_N_LANDMARKS] = {
        QNET_LANDMARK_LEFT_EYE,   QNET_LANDMARK_RIGHT_EYE,   QNET_LANDMARK_NOSE,
        QNET_LANDMARK_MOUTH_LEFT, QNET_LANDMARK_MOUTH_RIGHT, QNET_LANDMARK_MOUTH,
        QNET_LANDMARK_LEFT_EAR,   QNET_LANDMARK_RIGHT_EAR,
    };
    const QnetPoint centre = qnet_affine_apply(map, qnet_rect_centre(&seen->box));
    /* The bounds of the oval in the box, since a turned box's corners hold no face. */
    const float width = hypot(map->xx * seen->box.width, map->xy * seen->box.height);
    const float height = hypot(map->yx * seen->box.width, map->yy * seen->box.height);
    QnetFace face = *seen;

    face.box = (QnetRect){centre.x - width / 2, centre.y - height / 2, width, height};
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++)
        if (face.landmark_mask & 1U << i)
            face.landmarks[i] =
                qnet_affine_apply(map, seen->landmarks[mirrored ? opposites[i] : i]);
    return face;
}

static double get_determinant(const QnetAffine *map)
{
    return map->xx * map->yy - map->xy * map->yx;
}

static void collect_sightings(QnetViewer *viewer, const QnetHead *head, const QnetAffine *map,
                              QnetRect area, float largest)
{
    const QnetAffine to_upright = qnet_affine_chain(*map, qnet_frame_get_upright(viewer->frame));
    const QnetCoverage coverage = {
        .area = area,
        .detail = 1 / sqrt(fabs(get_determinant(map))),
        .largest = largest,
        .roll = get_roll(&to_upright, (QnetPoint){0, 1}),
        .mirrored = get_determinant(&to_upright) < 0,
    };
    const QnetSuppressRule rule = {viewer->head->suppression, viewer->options->nms_threshold,
                                   viewer->options->threshold};

    g_array_set_size(viewer->candidates, 0);
    qnet_head_decode(head, viewer->least_score, viewer->candidates);
    qnet_suppress(viewer->suppressor, viewer->candidates, &rule, viewer->faces);

    qnet_fusion_add_view(&viewer->fusion, &coverage);
    for (guint i = 0; i < viewer->faces->len; i++) {
        const QnetFace *const seen = &g_array_index(viewer->faces, QnetFace, i);
        const QnetFace face = map_face(seen, map, coverage.mirrored);

        qnet_fusion_add_sighting(&viewer->fusion, &face,
                                 get_roll(&to_upright, get_face_axis(seen)));
    }
}

/* A network whose input is black outside `drawn`. */
static QnetNetwork *get_network(QnetViewer *viewer, int width, int height, QnetArea drawn,
                                GError **error)
{
    QnetNetwork *const network = qnet_networks_acquire(viewer->networks, viewer->model, width,
                                                       height, viewer->options->n_threads, error);

    if (network && memcmp(&network->drawn, &drawn, sizeof drawn) != 0) {
        memset(qnet_plan_get_pixels(network->plan), 0, (gsize)4 * width * height);
        network->drawn = drawn;
    }
    return network;
}

/* `start` is when the making of the input began. */
static gboolean run(QnetViewer *viewer, QnetNetwork *network, const QnetAffine *map, QnetRect area,
                    float largest, gint64 start, GError **error)
{
    QnetDetectStats *const stats = &viewer->stats;

    stats->prepare_ms += lap(&start);
    if (!qnet_plan_run(network->plan, error))
        return FALSE;
    stats->n_threads = MAX(stats->n_threads, qnet_plan_get_n_threads(network->plan));
    stats->network_ms += lap(&start);
    collect_sightings(viewer, network->head, map, area, largest);
    stats->decode_ms += lap(&start);
    return TRUE;
}

gboolean qnet_viewer_look(QnetViewer *viewer, const QnetView *view, float largest, GError **error)
{
    const gint64 start = g_get_monotonic_time();
    const QnetArea drawn = {view->left, view->top, view->scaling.width, view->scaling.height};
    QnetNetwork *const network = get_network(viewer, view->width, view->height, drawn, error);
    if (!network)
        return FALSE;

    const QnetAffine map = qnet_view_get_map(view);
    const gssize stride = 4 * (gssize)view->width;
    guint8 *const corner = qnet_plan_get_pixels(network->plan) + drawn.y * stride + 4 * drawn.x;
    QnetFrame turned = *viewer->frame;

    turned.orientation = view->orientation;
    return qnet_scalers_run(&viewer->scalers, &turned, &view->scaling, corner, stride, error) &&
           run(viewer, network, &map, qnet_area_to_rect(view->scaling.source), largest, start,
               error);
}

/* In pixels on display. */
static float get_shown_size(const QnetViewer *viewer, const QnetFace *face)
{
    const QnetAffine upright = qnet_frame_get_upright(viewer->frame);

    return qnet_face_size(face) * sqrt(fabs(get_determinant(&upright)));
}

/* Shows `extent` pixels each way in `size` of the network's. */
static QnetCrop frame_around(const QnetViewer *viewer, const QnetFace *face, float roll,
                             float extent, int size)
{
    const QnetView input = qnet_view_new(viewer->frame, (QnetArea){0}, viewer->input, size, size);
    const double step = MAX(extent / MIN(input.width, input.height),
                            viewer->input->width ? 0 : 1.0 / MAX_ENLARGEMENT);
    QnetCrop crop = qnet_crop_around(viewer->frame, qnet_rect_centre(&face->box),
                                     step * input.width, roll, input.width, input.height);

    crop.to_frame = qnet_affine_chain((QnetAffine){-1, 0, crop.width, 0, 1, 0}, crop.to_frame);
    crop.channels = input.scaling.channels;
    return crop;
}

QnetCrop qnet_viewer_frame_face(const QnetViewer *viewer, const QnetFace *face, float roll)
{
    const float extent = CONTEXT * get_shown_size(viewer, face);

    return frame_around(viewer, face, roll, extent, extent > LARGE_LOOK ? LARGE_LOOK : SMALL_LOOK);
}

QnetCrop qnet_viewer_frame_surroundings(const QnetViewer *viewer, const QnetFace *face, float roll)
{
    return frame_around(viewer, face, roll, WIDE_CONTEXT * get_shown_size(viewer, face), WIDE_LOOK);
}

/* An upright rectangle that the core of a crop holds, however it is turned. */
static QnetRect get_inner_area(const QnetCrop *crop)
{
    const QnetAffine *const map = &crop->to_frame;
    const QnetPoint centre =
        qnet_affine_apply(map, (QnetPoint){crop->width / 2.0F, crop->height / 2.0F});
    const double side = MIN(crop->width, crop->height) * CORE;
    const double width =
        side * (map->xx * map->xx + map->xy * map->xy) / (fabs(map->xx) + fabs(map->xy));
    const double height =
        side * (map->yx * map->yx + map->yy * map->yy) / (fabs(map->yx) + fabs(map->yy));

    return (QnetRect){centre.x - width / 2, centre.y - height / 2, width, height};
}

gboolean qnet_viewer_look_closely(QnetViewer *viewer, const QnetCrop *crop, GError **error)
{
    const gint64 start = g_get_monotonic_time();
    const QnetArea whole = {0, 0, crop->width, crop->height};
    QnetNetwork *const network = get_network(viewer, crop->width, crop->height, whole, error);

    return network &&
           qnet_cropper_run(viewer->cropper, viewer->frame, crop,
                            qnet_plan_get_pixels(network->plan), 4 * (gssize)crop->width, error) &&
           run(viewer, network, &crop->to_frame, get_inner_area(crop), INFINITY, start, error);
}

void qnet_viewer_fuse(QnetViewer *viewer, guint turns, float large_size)
{
    const QnetFusionRule rule = {viewer->options->nms_threshold, viewer->head->threshold, turns,
                                 large_size};
    gint64 start = g_get_monotonic_time();

    qnet_fusion_run(&viewer->fusion, &rule);
    viewer->stats.decode_ms += lap(&start);
}
