#include "finder.h"

#include "pace.h"
#include "worker.h"

#include <qnet/tracker.h>

#define FOREVER G_MAXINT64

/* Faces cannot be carried from one frame to the next when any of this differs. */
typedef struct {
    int width, height;
    QnetOrientation orientation;
} Geometry;

struct Finder {
    Geometry geometry;
    Pace pace;
    gboolean started; /* a frame has been through since the last restart */
    guint64 n_passed; /* frames since the last that went to the network, that one included */

    QnetModel *model;
    Job job;
    gboolean job_pending; /* its result has not been taken */
    gboolean job_stale;   /* its frame is from before a cut or a restart */
    gint64 job_time, job_arrival;
    Worker *worker; /* NULL until a live stream needs it */

    gboolean tracking;
    QnetTracker *tracker;
    GArray *detections; /* without tracking, the latest */
    gint64 detection_time;
    GArray *reported;

    FinderTotals totals;
};

Finder *finder_new(void)
{
    Finder *const finder = g_new0(Finder, 1);

    finder->tracker = qnet_tracker_new();
    finder->detections = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    finder->reported = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    finder_restart(finder);
    return finder;
}

void finder_free(Finder *finder)
{
    g_clear_pointer(&finder->worker, worker_free);
    g_clear_error(&finder->job.error);
    g_clear_pointer(&finder->job.detector, qnet_detector_free);
    g_clear_pointer(&finder->model, qnet_model_unref);
    qnet_tracker_free(finder->tracker);
    g_array_unref(finder->detections);
    g_array_unref(finder->reported);
    g_free(finder);
}

const FinderTotals *finder_get_totals(const Finder *finder)
{
    return &finder->totals;
}

static void forget_detections(Finder *finder)
{
    g_array_set_size(finder->detections, 0);
    finder->job_stale = TRUE;
    finder->n_passed = G_MAXINT;
}

static void forget_faces(Finder *finder)
{
    qnet_tracker_reset(finder->tracker);
    forget_detections(finder);
}

void finder_restart(Finder *finder)
{
    forget_faces(finder);
    finder->started = FALSE;
}

static void follow_changes(Finder *finder, const QnetFrame *frame, const Settings *settings)
{
    const Geometry *const old = &finder->geometry;

    if (frame->width != old->width || frame->height != old->height ||
        frame->orientation != old->orientation) {
        finder->geometry = (Geometry){frame->width, frame->height, frame->orientation};
        finder_restart(finder);
    }
    if (settings->track != finder->tracking) {
        finder->tracking = settings->track;
        forget_faces(finder);
    }
    if (finder->tracking && qnet_tracker_watch(finder->tracker, frame))
        forget_detections(finder);
}

static float threshold(const Settings *settings)
{
    return settings->threshold < 0 ? qnet_model_get_threshold(settings->model)
                                   : (float)settings->threshold;
}

/* The tracker is shown more than is reported, so that ids do not depend on `max-faces`. */
static QnetDetectOptions detect_options(const Settings *settings)
{
    return (QnetDetectOptions){
        .threshold = settings->track ? qnet_tracker_weak_threshold(threshold(settings))
                                     : threshold(settings),
        .nms_threshold = settings->nms_threshold < 0 ? -1 : (float)settings->nms_threshold,
        .min_size = settings->min_size,
        .max_faces = settings->track ? 0 : settings->max_faces,
        .inference_size = settings->inference_size,
        .extra_size = settings->extra_size,
        .n_threads = settings->n_threads,
        .regions = (const QnetRect *)settings->regions->data,
        .n_regions = settings->regions->len,
        .exclude_regions = (const QnetRect *)settings->exclude_regions->data,
        .n_exclude_regions = settings->exclude_regions->len,
    };
}

static void count_job(Finder *finder)
{
    const QnetDetectStats *const stats = qnet_detector_get_stats(finder->job.detector);

    finder->totals.n_runs++;
    finder->totals.prepare_ms += stats->prepare_ms;
    finder->totals.network_ms += stats->network_ms;
    finder->totals.decode_ms += stats->decode_ms;
    finder->totals.n_threads = stats->n_threads;
    pace_add_cost(&finder->pace, finder->job.end_time - finder->job_arrival);
}

static void take_detections(Finder *finder, QnetFaces faces, const Settings *settings)
{
    const QnetTrackOptions options = {threshold(settings), .instant = !settings->confirm};

    finder->detection_time = finder->job_time;
    if (finder->tracking) {
        qnet_tracker_update(finder->tracker, faces, finder->job_time, &options);
    } else {
        g_array_set_size(finder->detections, 0);
        g_array_append_vals(finder->detections, faces.faces, faces.n_faces);
    }
}

/* Takes the result of a job that ends by the deadline. */
static gboolean collect_job(Finder *finder, gint64 deadline, const Settings *settings,
                            GError **error)
{
    if (!finder->job_pending || (finder->worker && !worker_wait(finder->worker, deadline)))
        return TRUE;
    finder->job_pending = FALSE;
    if (finder->job.error) {
        g_propagate_error(error, g_steal_pointer(&finder->job.error));
        return FALSE;
    }
    count_job(finder);
    if (!finder->job_stale)
        take_detections(finder, finder->job.faces, settings);
    return TRUE;
}

static gboolean use_model(Finder *finder, QnetModel *model, GError **error)
{
    if (model == finder->model)
        return TRUE;

    QnetDetector *const detector = qnet_detector_new(model, error);

    if (!detector)
        return FALSE;
    g_clear_pointer(&finder->job.detector, qnet_detector_free);
    g_clear_pointer(&finder->model, qnet_model_unref);
    finder->job.detector = detector;
    finder->model = qnet_model_ref(model);
    /* Two models differ in their landmarks, and in how they box a face. */
    forget_faces(finder);
    return TRUE;
}

static gboolean start_job(Finder *finder, const QnetFrame *frame, gint64 deadline,
                          const Settings *settings, GError **error)
{
    const QnetDetectOptions options = detect_options(settings);

    if (!use_model(finder, settings->model, error) ||
        !qnet_detector_prepare(finder->job.detector, frame, &options, error))
        return FALSE;

    if (deadline == FOREVER) {
        job_run(&finder->job);
    } else {
        if (!finder->worker)
            finder->worker = worker_new(error);
        if (!finder->worker)
            return FALSE;
        worker_start(finder->worker, &finder->job);
    }
    finder->job_pending = TRUE;
    finder->job_stale = FALSE;
    finder->job_time = finder->pace.time;
    finder->job_arrival = finder->pace.arrival;
    finder->n_passed = 0;
    return TRUE;
}

/* Runs the network on the frame, if its turn has come and the network is free in time. */
static gboolean infer(Finder *finder, const QnetFrame *frame, gboolean live,
                      const Settings *settings, GError **error)
{
    if (finder->n_passed < (guint64)settings->interval)
        return collect_job(finder, 0, settings, error);

    /* A stream's first frame always waits: it may be the only one. */
    const gboolean may_skip = live && settings->overload == OVERLOAD_SKIP && finder->started;
    const gint64 deadline = may_skip ? pace_deadline(&finder->pace) : FOREVER;

    if (!collect_job(finder, deadline, settings, error))
        return FALSE;
    return finder->job_pending || (start_job(finder, frame, deadline, settings, error) &&
                                   collect_job(finder, deadline, settings, error));
}

static gboolean is_in_any(const GArray *regions, QnetPoint point)
{
    for (guint i = 0; i < regions->len; i++) {
        const QnetRect *const region = &g_array_index(regions, QnetRect, i);

        if (point.x >= region->x && point.x < region->x + region->width && point.y >= region->y &&
            point.y < region->y + region->height)
            return TRUE;
    }
    return FALSE;
}

static QnetRect visible_part(const QnetFrame *frame)
{
    return frame->crop.width
               ? (QnetRect){frame->crop.x, frame->crop.y, frame->crop.width, frame->crop.height}
               : (QnetRect){0, 0, frame->width, frame->height};
}

/* The detector applies the regions too, but a predicted face can drift over their edges. As there,
 * a face that is half out of the picture belongs to the region at that edge. */
static gboolean is_wanted(const QnetRect *box, const QnetFrame *frame, const Settings *settings)
{
    const QnetRect view = visible_part(frame);
    const QnetPoint centre = {
        CLAMP(box->x + box->width / 2, view.x, view.x + view.width - 0.5f),
        CLAMP(box->y + box->height / 2, view.y, view.y + view.height - 0.5f),
    };

    return qnet_rect_overlap(box, &view) > 0 &&
           (!settings->regions->len || is_in_any(settings->regions, centre)) &&
           !is_in_any(settings->exclude_regions, centre);
}

static FrameFaces report(Finder *finder, const QnetFrame *frame, const Settings *settings)
{
    const gboolean inferred = finder->detection_time == finder->pace.time;
    const QnetFaces known =
        finder->tracking
            ? qnet_tracker_report(finder->tracker, finder->pace.time)
            : (QnetFaces){(const QnetFace *)finder->detections->data, finder->detections->len};
    const guint most = settings->max_faces ? (guint)settings->max_faces : G_MAXUINT;
    GArray *const reported = g_array_set_size(finder->reported, 0);

    for (guint i = 0; i < known.n_faces && reported->len < most; i++) {
        QnetFace face = known.faces[i];

        face.predicted |= !inferred;
        if (is_wanted(&face.box, frame, settings))
            g_array_append_val(reported, face);
    }
    return (FrameFaces){finder->geometry.width, finder->geometry.height, inferred,
                        .faces = {(const QnetFace *)reported->data, reported->len}};
}

gboolean finder_find(Finder *finder, const QnetFrame *frame, const FrameTiming *timing,
                     const Settings *settings, FrameFaces *found, GError **error)
{
    pace_advance(&finder->pace, timing->pts, timing->duration, g_get_monotonic_time());
    follow_changes(finder, frame, settings);
    if (!infer(finder, frame, timing->live, settings, error)) {
        /* No later frame may pass unseen, as though it had no faces. */
        finder_restart(finder);
        return FALSE;
    }
    finder->started = TRUE;
    finder->n_passed++;
    if (finder->tracking && settings->interval > 1)
        qnet_tracker_follow(finder->tracker, frame, finder->pace.time);
    *found = report(finder, frame, settings);
    return TRUE;
}
