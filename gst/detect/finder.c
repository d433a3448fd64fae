#include "finder.h"

#include "choice.h"
#include "pace.h"
#include "worker.h"

#include <qnet/tracker.h>

GST_DEBUG_CATEGORY_STATIC(qnet_finder_debug);
#define GST_CAT_DEFAULT qnet_finder_debug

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
    gboolean job_pending;  /* its result has not been taken */
    gboolean job_stale;    /* its frame is from before a cut or a restart */
    gboolean search_stale; /* so is what the detector remembers */
    gint64 job_time, job_arrival;
    Worker *worker; /* NULL until a live stream needs it */

    gboolean tracking;
    QnetTracker *tracker;
    Choice *choice;
    gint64 detection_time;

    /* Of QnetFace. */
    GArray *detections; /* without tracking, the latest */
    GArray *left_out;   /* what the detector called doubtful then */
    GArray *reported, *doubtful;

    GHashTable *logged_ids; /* of the last frame's tracks */
    FinderTotals totals;
};

Finder *finder_new(void)
{
    static gsize has_category;
    Finder *const finder = g_new0(Finder, 1);

    if (g_once_init_enter(&has_category)) {
        GST_DEBUG_CATEGORY_INIT(qnet_finder_debug, "qnetfinder", 0,
                                "qnetdetect's views and tracks");
        g_once_init_leave(&has_category, TRUE);
    }
    finder->tracker = qnet_tracker_new();
    finder->choice = choice_new();
    finder->detections = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    finder->left_out = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    finder->reported = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    finder->doubtful = g_array_new(FALSE, FALSE, sizeof(QnetFace));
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
    choice_free(finder->choice);
    g_array_unref(finder->detections);
    g_array_unref(finder->left_out);
    g_array_unref(finder->reported);
    g_array_unref(finder->doubtful);
    g_clear_pointer(&finder->logged_ids, g_hash_table_unref);
    g_free(finder);
}

const FinderTotals *finder_get_totals(const Finder *finder)
{
    return &finder->totals;
}

static void forget_detections(Finder *finder)
{
    g_array_set_size(finder->detections, 0);
    g_array_set_size(finder->left_out, 0);
    finder->job_stale = finder->search_stale = TRUE;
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
}

/* Returns whether the frame starts a new scene. */
static gboolean watch_frame(Finder *finder, const QnetFrame *frame, GstClockTime duration)
{
    const gboolean cut = qnet_tracker_watch(finder->tracker, frame);
    const gboolean paused =
        qnet_tracker_watch_time(finder->tracker, finder->pace.time,
                                GST_CLOCK_TIME_IS_VALID(duration) ? (gint64)duration : -1);

    if (cut || paused) {
        GST_DEBUG("%s ends every track", cut ? "a cut" : "a gap in the timestamps");
        forget_detections(finder);
    }
    return cut;
}

static float doubtful_score(const Settings *settings)
{
    return MIN(settings_get_threshold(settings), qnet_model_get_threshold(settings->model) / 2);
}

/* A low threshold starts tracks on less, but lets nothing fainter than usual lead them astray. */
static float weak_threshold(const Settings *settings)
{
    return MAX(qnet_tracker_weak_threshold(settings_get_threshold(settings)),
               doubtful_score(settings));
}

/* The tracker is shown more than is reported, so that ids do not depend on `max-faces`. */
static QnetDetectOptions detect_options(const Settings *settings)
{
    return (QnetDetectOptions){
        .threshold = settings->track ? weak_threshold(settings) : settings_get_threshold(settings),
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

static void log_views(const QnetDetector *detector)
{
    const guint n_views = qnet_detector_get_n_views(detector);

    if (gst_debug_category_get_threshold(GST_CAT_DEFAULT) < GST_LEVEL_DEBUG)
        return;
    for (guint i = 0; i < n_views; i++) {
        g_autofree char *view = qnet_detector_describe_view(detector, i);

        GST_DEBUG("view %u of %u: %s", i + 1, n_views, view);
    }
}

static void log_tracks(Finder *finder, QnetFaces tracks)
{
    if (gst_debug_category_get_threshold(GST_CAT_DEFAULT) < GST_LEVEL_DEBUG)
        return;

    g_autoptr(GHashTable) ended = g_steal_pointer(&finder->logged_ids);
    GHashTableIter iterator;
    gpointer id;

    finder->logged_ids = g_hash_table_new(NULL, NULL);
    for (const QnetFace *face = tracks.faces; face < tracks.faces + tracks.n_faces; face++) {
        id = GSIZE_TO_POINTER(face->id);
        g_hash_table_add(finder->logged_ids, id);
        if (!ended || !g_hash_table_remove(ended, id))
            GST_DEBUG("track %" G_GUINT64_FORMAT " begins at %.0f,%.0f with score %.2f", face->id,
                      face->box.x, face->box.y, face->score);
    }
    if (!ended)
        return;
    for (g_hash_table_iter_init(&iterator, ended); g_hash_table_iter_next(&iterator, &id, NULL);)
        GST_DEBUG("track %" G_GSIZE_FORMAT " ends, unless its face returns", GPOINTER_TO_SIZE(id));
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
    log_views(finder->job.detector);
}

static void take_detections(Finder *finder, QnetFaces faces, const Settings *settings)
{
    const QnetTrackOptions options = {settings_get_threshold(settings),
                                      .instant = !settings->confirm};
    const QnetFaces left_out = qnet_detector_get_doubtful(finder->job.detector);

    finder->detection_time = finder->job_time;
    g_array_set_size(finder->left_out, 0);
    g_array_append_vals(finder->left_out, left_out.faces, left_out.n_faces);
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

    if (!use_model(finder, settings->model, error))
        return FALSE;
    if (finder->search_stale)
        qnet_detector_restart(finder->job.detector);
    qnet_detector_set_search(finder->job.detector, settings_get_search(settings));
    qnet_detector_set_time(finder->job.detector, finder->pace.time);

    if (deadline == FOREVER) {
        job_run(&finder->job, frame, &options);
    } else {
        if (!finder->worker)
            finder->worker = worker_new(error);
        if (!finder->worker || !qnet_detector_prepare(finder->job.detector, frame, &options, error))
            return FALSE;
        worker_start(finder->worker, &finder->job);
    }
    finder->job_pending = TRUE;
    finder->job_stale = finder->search_stale = FALSE;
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

static QnetFaces as_faces(const GArray *array)
{
    return (QnetFaces){(const QnetFace *)array->data, array->len};
}

/* The detector applies the regions too, but a predicted face can drift over their edges. */
static void add_admitted(GArray *list, QnetFaces faces, const QnetFrame *frame,
                         const QnetDetectOptions *options)
{
    for (guint i = 0; i < faces.n_faces; i++)
        if (qnet_detect_options_admit(options, frame, &faces.faces[i].box))
            g_array_append_vals(list, &faces.faces[i], 1);
}

static FrameFaces report(Finder *finder, const QnetFrame *frame, const Settings *settings)
{
    const QnetDetectOptions options = detect_options(settings);
    const gint64 time = finder->pace.time;
    const gboolean inferred = finder->detection_time == time;
    GArray *const reported = g_array_set_size(finder->reported, 0);
    GArray *const doubtful = g_array_set_size(finder->doubtful, 0);
    const QnetFaces known = finder->tracking ? qnet_tracker_report(finder->tracker, time)
                                             : as_faces(finder->detections);

    add_admitted(reported, known, frame, &options);
    for (guint i = 0; i < reported->len; i++)
        g_array_index(reported, QnetFace, i).predicted |= !inferred;
    if (settings->max_faces)
        choice_make(finder->choice, reported, settings->max_faces, time, doubtful);
    if (finder->tracking) {
        log_tracks(finder, known);
        add_admitted(doubtful, qnet_tracker_get_doubtful(finder->tracker, time), frame, &options);
    }
    add_admitted(doubtful, as_faces(finder->left_out), frame, &options);
    return (FrameFaces){finder->geometry.width, finder->geometry.height, inferred,
                        .faces = as_faces(reported), .doubtful = as_faces(doubtful)};
}

gboolean finder_find(Finder *finder, const QnetFrame *frame, const FrameTiming *timing,
                     const Settings *settings, FrameFaces *found, GError **error)
{
    pace_advance(&finder->pace, timing->pts, timing->duration, g_get_monotonic_time());
    follow_changes(finder, frame, settings);

    const gboolean cut = watch_frame(finder, frame, timing->duration);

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
    found->cut = cut;
    if (!found->inferred)
        GST_DEBUG("the network skipped frame %" GST_TIME_FORMAT ": %s", GST_TIME_ARGS(timing->pts),
                  finder->job_pending ? "it is busy" : "it is not the frame's turn");
    return TRUE;
}
