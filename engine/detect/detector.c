#include <qnet/search.h>

#include "detect/passes.h"
#include "detect/regions.h"
#include "detect/sweep.h"
#include "geometry/rank.h"
#include "image/copy.h"

/* Seconds. */
#define FRAME_TIME 0.0333F /* assumed when the times do not advance */
#define MAX_ELAPSED 60

struct QnetDetector {
    QnetViewer viewer;
    QnetSearch search;
    QnetSweep sweep;
    gint64 time, last_time; /* negative if unknown */

    QnetFrame frame;
    QnetFrameCopy copy;
    gboolean prepared;
    double copy_ms;
    QnetDetectOptions options; /* with the card's values filled in; it points into `regions` */
    GArray *regions;           /* QnetRect: the included, then the excluded */

    GArray *candidates, *faces, *doubtful; /* QnetFace */
    GArray *ranks;                         /* QnetRank */
};

static GArray *new_faces(void)
{
    return g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), QNET_USUAL_CANDIDATES);
}

QnetDetector *qnet_detector_new(QnetModel *model, GError **error)
{
    g_return_val_if_fail(model, NULL);

    if (!qnet_model_get_head_rule(model, error))
        return NULL;

    QnetDetector *const detector = g_new(QnetDetector, 1);
    *detector = (QnetDetector){
        .time = -1,
        .last_time = -1,
        .regions = g_array_sized_new(FALSE, FALSE, sizeof(QnetRect), 1),
        .candidates = new_faces(),
        .faces = new_faces(),
        .doubtful = new_faces(),
        .ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), QNET_USUAL_CANDIDATES),
    };
    qnet_viewer_init(&detector->viewer, model);
    qnet_sweep_init(&detector->sweep);
    return detector;
}

void qnet_detector_free(QnetDetector *detector)
{
    if (!detector)
        return;
    qnet_sweep_clear(&detector->sweep);
    qnet_viewer_clear(&detector->viewer);
    qnet_frame_copy_clear(&detector->copy);
    g_array_unref(detector->regions);
    g_array_unref(detector->candidates);
    g_array_unref(detector->faces);
    g_array_unref(detector->doubtful);
    g_array_unref(detector->ranks);
    g_free(detector);
}

void qnet_detector_restart(QnetDetector *detector)
{
    g_return_if_fail(detector);

    qnet_sweep_restart(&detector->sweep);
}

void qnet_detector_set_search(QnetDetector *detector, QnetSearch search)
{
    g_return_if_fail(detector && (guint)search <= QNET_SEARCH_DEEP_SWEEP);

    if (search != detector->search)
        qnet_detector_restart(detector);
    detector->search = search;
}

void qnet_detector_set_time(QnetDetector *detector, gint64 time)
{
    g_return_if_fail(detector);

    detector->time = time;
}

static void keep_options(QnetDetector *detector, const QnetDetectOptions *options)
{
    QnetDetectOptions *const own = &detector->options;

    *own = options ? *options : (QnetDetectOptions)QNET_DETECT_OPTIONS_INIT;
    if (own->threshold < 0)
        own->threshold = detector->viewer.head->threshold;
    if (own->nms_threshold < 0)
        own->nms_threshold = detector->viewer.head->nms_threshold;
    own->n_threads = MAX(own->n_threads, 0);

    g_array_set_size(detector->regions, 0);
    g_array_append_vals(detector->regions, own->regions, own->n_regions);
    g_array_append_vals(detector->regions, own->exclude_regions, own->n_exclude_regions);
    own->regions = (const QnetRect *)detector->regions->data;
    own->exclude_regions = own->regions + own->n_regions;
}

static gboolean keep_frame(QnetDetector *detector, const QnetFrame *frame,
                           const QnetDetectOptions *options, GError **error)
{
    const QnetFrame *const last = &detector->frame;

    detector->prepared = FALSE;
    detector->copy_ms = 0;
    if (!qnet_frame_check(frame, error))
        return FALSE;
    if (frame->width != last->width || frame->height != last->height ||
        frame->orientation != last->orientation)
        qnet_detector_restart(detector);
    detector->frame = *frame;
    keep_options(detector, options);
    return TRUE;
}

/* Seconds since the last frame. Video that plays backwards is searched as it is seen. */
static float advance_time(QnetDetector *detector)
{
    const gint64 time = detector->time, last = detector->last_time;

    detector->last_time = time;
    if (time < 0 || last < 0 || time == last)
        return FRAME_TIME;
    return MIN(ABS(time - last) * 1e-9, MAX_ELAPSED);
}

/* A deep sweep keeps the card's size, and takes a larger one as an extra. */
static QnetDetectOptions forbid_smaller_sizes(QnetDetectOptions options)
{
    const int size = options.inference_size ? options.inference_size : QNET_MAX_FRAME_SIDE;

    options.extra_size = MAX(options.extra_size, size);
    options.inference_size = -1;
    return options;
}

static gboolean search_frame(QnetDetector *detector, GError **error)
{
    QnetViewer *const viewer = &detector->viewer;
    const gboolean deep = detector->search == QNET_SEARCH_DEEP_SWEEP;
    const QnetDetectOptions options =
        deep ? forbid_smaller_sizes(detector->options) : detector->options;
    const QnetFrame frame =
        qnet_frame_turn(&detector->frame, qnet_turn_votes_get_best(&detector->sweep.votes), FALSE);
    QnetView passes[QNET_MAX_PASSES];
    const int n_passes = qnet_passes_choose(&frame, &options, viewer->input, passes);

    for (int i = 0; i < n_passes; i++)
        if (!qnet_viewer_look(viewer, &passes[i], INFINITY, error))
            return FALSE;
    if (detector->search == QNET_SEARCH_ONCE) {
        qnet_viewer_fuse(viewer, QNET_TURN_UPRIGHT, INFINITY);
        return TRUE;
    }

    const QnetView usual = qnet_view_fit(&frame, qnet_frame_get_visible_area(&frame), viewer->input,
                                         options.inference_size);
    return qnet_sweep_search(&detector->sweep, viewer, &usual, deep, advance_time(detector), error);
}

static gboolean is_sweep(const QnetDetector *detector)
{
    return detector->search == QNET_SEARCH_SWEEP || detector->search == QNET_SEARCH_DEEP_SWEEP;
}

static float get_least_score(const QnetDetector *detector)
{
    return MIN(detector->options.threshold, qnet_viewer_get_doubtful_score(&detector->viewer));
}

static void add_candidate(QnetDetector *detector, const QnetFace *face)
{
    const QnetRank rank = {face->score, detector->candidates->len};

    if (qnet_detect_options_admit(&detector->options, &detector->frame, &face->box)) {
        g_array_append_vals(detector->candidates, face, 1);
        g_array_append_val(detector->ranks, rank);
    }
}

static void gather_candidates(QnetDetector *detector)
{
    const GArray *const fused = detector->viewer.fusion.fused;
    const GArray *const leads = detector->sweep.leads.leads;

    g_array_set_size(detector->candidates, 0);
    g_array_set_size(detector->ranks, 0);
    for (guint i = 0; i < fused->len; i++) {
        const QnetSighting *const sighting = &g_array_index(fused, QnetSighting, i);

        if (!is_sweep(detector) || !qnet_sighting_is_hint(sighting, &detector->viewer))
            add_candidate(detector, &sighting->face);
        else if (sighting->face.score >= get_least_score(detector) &&
                 qnet_detect_options_admit(&detector->options, &detector->frame,
                                           &sighting->face.box))
            g_array_append_val(detector->doubtful, sighting->face);
    }
    for (guint i = 0; i < leads->len; i++) {
        const QnetLead *const lead = &g_array_index(leads, QnetLead, i);
        QnetFace waiting = lead->face;

        waiting.predicted = TRUE;
        if (!lead->found && !lead->n_misses)
            add_candidate(detector, &waiting);
    }
    qnet_ranks_sort((QnetRank *)detector->ranks->data, detector->ranks->len);
}

static void sort_out_candidates(QnetDetector *detector)
{
    const QnetDetectOptions *const options = &detector->options;
    const guint most = options->max_faces > 0 ? options->max_faces : G_MAXINT;

    for (guint i = 0; i < detector->ranks->len; i++) {
        const guint index = g_array_index(detector->ranks, QnetRank, i).index;
        const QnetFace *const face = &g_array_index(detector->candidates, QnetFace, index);

        if (face->score >= options->threshold && detector->faces->len < most &&
            MIN(face->box.width, face->box.height) >= options->min_size)
            g_array_append_vals(detector->faces, face, 1);
        else if (face->score >= get_least_score(detector))
            g_array_append_vals(detector->doubtful, face, 1);
    }
}

static gboolean find_faces(QnetDetector *detector, QnetFaces *faces, GError **error)
{
    g_array_set_size(detector->faces, 0);
    g_array_set_size(detector->doubtful, 0);
    qnet_viewer_start(&detector->viewer, &detector->frame, &detector->options);
    detector->viewer.stats.prepare_ms = detector->copy_ms;
    if (detector->search == QNET_SEARCH_THOROUGH
            ? !qnet_pyramid_search_thoroughly(&detector->viewer, error)
            : !search_frame(detector, error))
        return FALSE;

    gather_candidates(detector);
    sort_out_candidates(detector);
    *faces = (QnetFaces){(const QnetFace *)detector->faces->data, detector->faces->len};
    return TRUE;
}

gboolean qnet_detector_detect(QnetDetector *detector, const QnetFrame *frame,
                              const QnetDetectOptions *options, QnetFaces *faces, GError **error)
{
    g_return_val_if_fail(detector && frame && faces, FALSE);
    g_return_val_if_fail(!options || qnet_regions_are_given(options), FALSE);

    *faces = (QnetFaces){0};
    return keep_frame(detector, frame, options, error) && find_faces(detector, faces, error);
}

/* Which views a frame gets depends on what the first ones show, so it is kept whole. */
gboolean qnet_detector_prepare(QnetDetector *detector, const QnetFrame *frame,
                               const QnetDetectOptions *options, GError **error)
{
    g_return_val_if_fail(detector && frame, FALSE);
    g_return_val_if_fail(!options || qnet_regions_are_given(options), FALSE);

    const gint64 start = g_get_monotonic_time();

    if (!keep_frame(detector, frame, options, error) ||
        !qnet_frame_copy_take(&detector->copy, frame, error))
        return FALSE;
    detector->frame = detector->copy.frame;
    detector->copy_ms = (g_get_monotonic_time() - start) / 1e3;
    detector->prepared = TRUE;
    return TRUE;
}

gboolean qnet_detector_finish(QnetDetector *detector, QnetFaces *faces, GError **error)
{
    g_return_val_if_fail(detector && faces, FALSE);

    *faces = (QnetFaces){0};
    if (!detector->prepared) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "No frame has been prepared");
        return FALSE;
    }
    detector->prepared = FALSE;
    return find_faces(detector, faces, error);
}

QnetFaces qnet_detector_get_doubtful(const QnetDetector *detector)
{
    g_return_val_if_fail(detector, (QnetFaces){0});

    return (QnetFaces){(const QnetFace *)detector->doubtful->data, detector->doubtful->len};
}

const QnetDetectStats *qnet_detector_get_stats(const QnetDetector *detector)
{
    g_return_val_if_fail(detector, NULL);

    return &detector->viewer.stats;
}

guint qnet_detector_get_n_views(const QnetDetector *detector)
{
    g_return_val_if_fail(detector, 0);

    return detector->viewer.fusion.views->len;
}

char *qnet_detector_describe_view(const QnetDetector *detector, guint index)
{
    g_return_val_if_fail(detector && index < detector->viewer.fusion.views->len, NULL);

    const QnetCoverage *const view =
        &g_array_index(detector->viewer.fusion.views, QnetCoverage, index);
    return g_strdup_printf("%.0fx%.0f at %.0f,%.0f, scale %.0f%%, roll %ld%s", view->area.width,
                           view->area.height, view->area.x, view->area.y, 100 * view->detail,
                           lrintf(view->roll), view->mirrored ? ", mirrored" : "");
}
