#include <qnet/detector.h>

#include <string.h>

#include "detect/networks.h"
#include "detect/suppress.h"
#include "image/view.h"

/* The share of a box that must lie in a face for it to be part of that face. */
#define INSIDE 0.6F

typedef struct {
    QnetView view;
    QnetNetwork *network;
    QnetScaler *scaler;
} Pass;

struct QnetDetector {
    QnetModel *model;
    const QnetHeadRule *rule;
    GPtrArray *networks;
    Pass passes[QNET_MAX_VIEWS];
    int n_passes;

    /* About the prepared frame. */
    gboolean prepared;
    QnetDetectOptions options; /* with the card's values filled in; it points into `regions` */
    GArray *regions;           /* QnetRect: the included, then the excluded */
    QnetArea visible;
    QnetOrientation orientation;
    QnetDetectStats stats;

    QnetSuppressor *suppressor;
    GArray *candidates, *pass_faces, *faces; /* QnetFace */
};

QnetDetector *qnet_detector_new(QnetModel *model, GError **error)
{
    g_return_val_if_fail(model, NULL);

    const QnetHeadRule *const rule = qnet_model_get_head_rule(model, error);
    if (!rule)
        return NULL;

    /* Only the part of these arrays that gets used takes real memory. */
    QnetDetector *const detector = g_new(QnetDetector, 1);
    *detector = (QnetDetector){
        .model = qnet_model_ref(model),
        .rule = rule,
        .networks = qnet_networks_new(),
        .regions = g_array_sized_new(FALSE, FALSE, sizeof(QnetRect), 1),
        .suppressor = qnet_suppressor_new(),
        .candidates = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), QNET_MAX_CANDIDATES),
        .pass_faces = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), QNET_MAX_FACES),
        .faces = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), QNET_MAX_FACES),
    };
    return detector;
}

static void clear_passes(QnetDetector *detector)
{
    for (int i = 0; i < detector->n_passes; i++)
        g_clear_pointer(&detector->passes[i].scaler, qnet_scaler_free);
    detector->n_passes = 0;
    qnet_networks_release(detector->networks);
}

void qnet_detector_free(QnetDetector *detector)
{
    if (!detector)
        return;
    clear_passes(detector);
    g_ptr_array_unref(detector->networks);
    g_array_unref(detector->regions);
    qnet_suppressor_free(detector->suppressor);
    g_array_unref(detector->candidates);
    g_array_unref(detector->pass_faces);
    g_array_unref(detector->faces);
    qnet_model_unref(detector->model);
    g_free(detector);
}

/* Milliseconds since `*start`, which becomes now. */
static double lap(gint64 *start)
{
    const gint64 before = *start;

    *start = g_get_monotonic_time();
    return (*start - before) / 1e3;
}

static void keep_options(QnetDetector *detector, const QnetDetectOptions *options)
{
    QnetDetectOptions *const own = &detector->options;

    *own = options ? *options : (QnetDetectOptions)QNET_DETECT_OPTIONS_INIT;
    if (own->threshold < 0)
        own->threshold = detector->rule->threshold;
    if (own->nms_threshold < 0)
        own->nms_threshold = detector->rule->nms_threshold;
    own->n_threads = MAX(own->n_threads, 0);

    g_array_set_size(detector->regions, 0);
    g_array_append_vals(detector->regions, own->regions, own->n_regions);
    g_array_append_vals(detector->regions, own->exclude_regions, own->n_exclude_regions);
    own->regions = (const QnetRect *)detector->regions->data;
    own->exclude_regions = own->regions + own->n_regions;
}

static gboolean passes_suit(const QnetDetector *detector, const QnetFrame *frame,
                            const QnetView *views, int n_views)
{
    if (n_views != detector->n_passes)
        return FALSE;
    for (int i = 0; i < n_views; i++) {
        const Pass *const pass = &detector->passes[i];

        /* The rest of a view follows from its scaling. */
        if (pass->network->n_threads != detector->options.n_threads ||
            !qnet_scaler_suits(pass->scaler, frame, &views[i].scaling))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_pass(QnetDetector *detector, const QnetFrame *frame, const QnetView *view,
                         GError **error)
{
    QnetNetwork *const network =
        qnet_networks_acquire(detector->networks, detector->model, view->width, view->height,
                              detector->options.n_threads, error);
    QnetScaler *const scaler = network ? qnet_scaler_new(frame, &view->scaling, error) : NULL;

    if (!scaler)
        return FALSE;

    /* An earlier picture may have reached into what is now padding. */
    memset(qnet_plan_get_pixels(network->plan), 0, (gsize)4 * view->width * view->height);
    detector->passes[detector->n_passes++] = (Pass){*view, network, scaler};
    return TRUE;
}

static gboolean arrange_passes(QnetDetector *detector, const QnetFrame *frame, GError **error)
{
    QnetView views[QNET_MAX_VIEWS];
    const int n_views = qnet_views_choose(frame, &detector->options,
                                          qnet_model_get_input_rule(detector->model), views);

    if (passes_suit(detector, frame, views, n_views))
        return TRUE;
    clear_passes(detector);
    for (int i = 0; i < n_views; i++)
        if (!add_pass(detector, frame, &views[i], error))
            return FALSE;
    return TRUE;
}

gboolean qnet_detector_prepare(QnetDetector *detector, const QnetFrame *frame,
                               const QnetDetectOptions *options, GError **error)
{
    gint64 start = g_get_monotonic_time();

    detector->prepared = FALSE;
    keep_options(detector, options);
    if (!qnet_frame_check(frame, error) || !arrange_passes(detector, frame, error))
        return FALSE;

    for (const Pass *pass = detector->passes; pass < detector->passes + detector->n_passes; pass++)
        qnet_view_render(&pass->view, pass->scaler, frame,
                         qnet_plan_get_pixels(pass->network->plan));
    detector->visible = qnet_frame_get_visible_area(frame);
    detector->orientation = frame->orientation;
    detector->prepared = TRUE;
    detector->stats = (QnetDetectStats){.prepare_ms = lap(&start), .n_threads = 1};
    return TRUE;
}

/* Whether the box reaches an edge of the view that is not an edge of the picture. */
static gboolean is_cut_off(const QnetRect *box, QnetArea view, QnetArea picture)
{
    const float slack = MAX(box->width, box->height) / 16;
    const int right = view.x + view.width, bottom = view.y + view.height;

    return (view.x > picture.x && box->x - slack < view.x) ||
           (view.y > picture.y && box->y - slack < view.y) ||
           (right < picture.x + picture.width && box->x + box->width + slack > right) ||
           (bottom < picture.y + picture.height && box->y + box->height + slack > bottom);
}

/* In a finer view a close-up is too large for the network, which takes parts of it for faces. */
static gboolean is_fragment(const QnetDetector *detector, const QnetFace *face)
{
    const float area = qnet_rect_area(&face->box);

    for (guint i = 0; i < detector->faces->len; i++) {
        const QnetFace *const known = &g_array_index(detector->faces, QnetFace, i);

        if (known->score >= MIN(face->score, detector->rule->threshold) &&
            area < INSIDE * qnet_rect_area(&known->box) &&
            qnet_rect_shared_area(&face->box, &known->box) > INSIDE * area)
            return TRUE;
    }
    return FALSE;
}

/* Adds what a pass found to the faces from the coarser passes before it. */
static void merge_pass(QnetDetector *detector, const Pass *pass)
{
    const QnetDetectOptions *const options = &detector->options;
    const QnetArea source = pass->view.scaling.source;
    const QnetRect bounds = qnet_area_to_rect(source);
    GArray *const candidates = detector->candidates;

    g_array_set_size(candidates, 0);
    qnet_head_decode(pass->network->head, options->threshold, candidates);
    qnet_suppress(detector->suppressor, candidates, detector->rule->suppression,
                  options->nms_threshold, detector->pass_faces);

    const guint n_known = detector->faces->len;
    g_array_set_size(candidates, 0);
    g_array_append_vals(candidates, detector->faces->data, n_known);
    for (guint i = 0; i < detector->pass_faces->len; i++) {
        QnetFace *const face = &g_array_index(detector->pass_faces, QnetFace, i);

        qnet_view_map_face(&pass->view, detector->orientation, face);
        if (qnet_rect_shared_area(&face->box, &bounds) > 0 &&
            !is_cut_off(&face->box, source, detector->visible) && !is_fragment(detector, face))
            g_array_append_vals(candidates, face, 1);
    }

    if (n_known == 0)
        g_array_append_vals(detector->faces, candidates->data, candidates->len);
    else
        qnet_suppress(detector->suppressor, candidates, QNET_SUPPRESSION_GREEDY,
                      options->nms_threshold, detector->faces);
}

static gboolean is_in_any(const QnetRect *regions, guint n_regions, QnetPoint point)
{
    for (guint i = 0; i < n_regions; i++)
        if (qnet_rect_contains(&regions[i], point))
            return TRUE;
    return FALSE;
}

static gboolean is_wanted(const QnetDetector *detector, const QnetFace *face)
{
    const QnetDetectOptions *const options = &detector->options;
    const QnetArea visible = detector->visible;
    QnetPoint centre = qnet_rect_centre(&face->box);

    /* A face that is half out of the picture belongs to the region at that edge. */
    centre.x = CLAMP(centre.x, visible.x, visible.x + visible.width - 0.5F);
    centre.y = CLAMP(centre.y, visible.y, visible.y + visible.height - 0.5F);
    return MIN(face->box.width, face->box.height) >= options->min_size &&
           (options->n_regions == 0 || is_in_any(options->regions, options->n_regions, centre)) &&
           !is_in_any(options->exclude_regions, options->n_exclude_regions, centre);
}

static QnetFaces select_faces(QnetDetector *detector)
{
    const guint most = detector->options.max_faces > 0 ? detector->options.max_faces : G_MAXINT;
    QnetFace *const faces = (QnetFace *)detector->faces->data;
    guint n_faces = 0;

    for (guint i = 0; i < detector->faces->len && n_faces < most; i++)
        if (is_wanted(detector, &faces[i]))
            faces[n_faces++] = faces[i];
    return (QnetFaces){faces, n_faces};
}

gboolean qnet_detector_finish(QnetDetector *detector, QnetFaces *faces, GError **error)
{
    QnetDetectStats *const stats = &detector->stats;
    gint64 start = g_get_monotonic_time();

    *faces = (QnetFaces){0};
    if (!detector->prepared) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "No frame has been prepared");
        return FALSE;
    }
    detector->prepared = FALSE;

    g_array_set_size(detector->faces, 0);
    for (int i = 0; i < detector->n_passes; i++) {
        QnetPlan *const plan = detector->passes[i].network->plan;

        if (!qnet_plan_run(plan, error))
            return FALSE;
        stats->n_threads = MAX(stats->n_threads, qnet_plan_get_n_threads(plan));
        stats->network_ms += lap(&start);
        merge_pass(detector, &detector->passes[i]);
        stats->decode_ms += lap(&start);
    }
    *faces = select_faces(detector);
    stats->decode_ms += lap(&start);
    return TRUE;
}

gboolean qnet_detector_detect(QnetDetector *detector, const QnetFrame *frame,
                              const QnetDetectOptions *options, QnetFaces *faces, GError **error)
{
    *faces = (QnetFaces){0};
    return qnet_detector_prepare(detector, frame, options, error) &&
           qnet_detector_finish(detector, faces, error);
}

const QnetDetectStats *qnet_detector_get_stats(const QnetDetector *detector)
{
    return &detector->stats;
}
