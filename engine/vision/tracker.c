#include <qnet/tracker.h>

#include <math.h>

#include "vision/layout.h"
#include "vision/motion.h"
#include "vision/rank.h"
#include "vision/rect.h"
#include "vision/scene.h"

/* Seconds. */
#define MIN_BRIDGE 0.21   /* a missed face is shown for as long as it has been known, */
#define MAX_BRIDGE 0.51   /* within these bounds, which common frame times do not tie with */
#define MEMORY 1.5        /* a lost face that returns within this keeps its id */
#define TIME_LAPSE 0.75   /* frames further apart than this cannot confirm each other */
#define MAX_GAP 60.0      /* a longer gap tells nothing more */
#define FRAME_TIME 0.0333 /* assumed when the times do not advance */

/* How far a detection may be from where a track is expected, in face sizes. */
#define NEAR 0.5F
#define FAR 2.0F

#define MAX_GROWTH 1.8F  /* in size, from one sighting to the next */
#define MAX_OVERLAP 0.4F /* of a missed face with one that was seen */
#define N_CHOICES 4      /* tracks that each detection may compete for */
#define USUAL_CROWD 64   /* faces that need no further memory */

typedef struct {
    QnetMotion motion;
    guint64 id;              /* 0 until a second sighting confirms the track */
    double born, seen;       /* on the tracker's clock */
    gboolean missed, hidden; /* by the last update */

    /* During an update. */
    QnetFace expected;
    float size, reach;
} Track;

typedef struct {
    guint track, detection;
} Pair;

struct QnetTracker {
    GArray *tracks; /* Track */
    guint64 last_id;

    double clock;     /* at the last update; it only goes forward, whatever the times do */
    gint64 time;      /* given to the last update */
    guint n_frames;   /* watched since then */
    gboolean unknown; /* the next update's frame is unrelated to the last one's */

    QnetScene scene;
    int width, height;
    QnetRect view;

    /* Working memory. */
    GArray *pairs;  /* Pair */
    GArray *ranks;  /* QnetRank */
    GArray *taken;  /* gboolean, for each detection */
    GArray *report; /* QnetFace */
};

QnetTracker *qnet_tracker_new(void)
{
    QnetTracker *const tracker = g_new0(QnetTracker, 1);

    tracker->tracks = g_array_sized_new(FALSE, FALSE, sizeof(Track), USUAL_CROWD);
    tracker->pairs = g_array_sized_new(FALSE, FALSE, sizeof(Pair), USUAL_CROWD * N_CHOICES);
    tracker->ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), USUAL_CROWD * N_CHOICES);
    tracker->taken = g_array_sized_new(FALSE, TRUE, sizeof(gboolean), USUAL_CROWD);
    tracker->report = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), USUAL_CROWD);
    qnet_tracker_reset(tracker);
    return tracker;
}

void qnet_tracker_free(QnetTracker *tracker)
{
    if (!tracker)
        return;
    g_array_unref(tracker->tracks);
    g_array_unref(tracker->pairs);
    g_array_unref(tracker->ranks);
    g_array_unref(tracker->taken);
    g_array_unref(tracker->report);
    g_free(tracker);
}

static void end_tracks(QnetTracker *tracker)
{
    g_array_set_size(tracker->tracks, 0);
    tracker->unknown = TRUE;
}

void qnet_tracker_reset(QnetTracker *tracker)
{
    end_tracks(tracker);
    tracker->scene = (QnetScene){0};
}

float qnet_tracker_weak_threshold(float threshold)
{
    return threshold / 2;
}

gboolean qnet_tracker_watch(QnetTracker *tracker, const QnetFrame *frame)
{
    tracker->n_frames++;
    if (!qnet_frame_check(frame, NULL))
        return FALSE;

    const gboolean resized = tracker->scene.started &&
                             (frame->width != tracker->width || frame->height != tracker->height);
    const QnetSceneChange change = qnet_scene_watch(&tracker->scene, frame);

    tracker->width = frame->width;
    tracker->height = frame->height;
    tracker->view = qnet_area_to_rect(qnet_frame_get_visible_area(frame));
    if (resized || change == QNET_SCENE_CUT) {
        end_tracks(tracker);
        return TRUE;
    }
    tracker->unknown |= change == QNET_SCENE_RESTLESS;
    return FALSE;
}

static Track *get_track(const QnetTracker *tracker, guint index)
{
    return &g_array_index(tracker->tracks, Track, index);
}

/* Seconds from the last update. Video that plays backwards is tracked as it is seen. */
static double get_elapsed(const QnetTracker *tracker, gint64 time)
{
    if (time < 0 || tracker->time < 0 || time == tracker->time)
        return tracker->n_frames * FRAME_TIME;
    return MIN(ABS(time - tracker->time) * 1e-9, MAX_GAP);
}

/* Forgets the tracks that are long lost, and works out where to look for the others. */
static void expect_tracks(QnetTracker *tracker)
{
    guint n_kept = 0;

    for (guint i = 0; i < tracker->tracks->len; i++) {
        Track *const track = get_track(tracker, i);
        const double unseen = tracker->clock - track->seen;

        if (track->missed && (!track->id || unseen > MEMORY))
            continue;
        track->expected = qnet_motion_predict(&track->motion, unseen);
        track->size = qnet_face_size(&track->expected);
        /* The longer a face is missed, the likelier it is that one far away is somebody else. */
        track->reach = NEAR + 3 * qnet_motion_get_doubt(&track->motion, unseen);
        track->reach = MIN(track->reach, track->missed ? FAR / 2 : FAR);
        *get_track(tracker, n_kept++) = *track;
    }
    g_array_set_size(tracker->tracks, n_kept);
}

static QnetPoint place_in_box(const QnetFace *face, int landmark)
{
    return (QnetPoint){(face->landmarks[landmark].x - face->box.x) / face->box.width,
                       (face->landmarks[landmark].y - face->box.y) / face->box.height};
}

/* People who pass each other look different ways, and the landmarks show it. */
static float compare_poses(const QnetFace *a, const QnetFace *b)
{
    float difference = 0;

    for (int i = 0; i < QNET_N_LANDMARKS; i++)
        if (a->landmark_mask & b->landmark_mask & 1U << i)
            difference += qnet_points_squared_distance(place_in_box(a, i), place_in_box(b, i));
    return difference;
}

/* How badly a detection fits a track; infinite if it cannot be the same face. */
static float get_misfit(const QnetTracker *tracker, const Track *track, const QnetFace *face,
                        gboolean weak)
{
    const float reach = weak ? NEAR : track->reach;
    const float distance = qnet_points_squared_distance(qnet_rect_centre(&track->expected.box),
                                                        qnet_rect_centre(&face->box));

    if (distance > reach * reach * track->size * track->size)
        return INFINITY;

    const float size = qnet_face_size(face);
    const float growth = MAX(size, track->size) / MIN(size, track->size);
    if (growth > MAX_GROWTH)
        return INFINITY;

    /* Between equal fits, a strong detection wins, and a track that is confirmed and in sight. */
    const float handicap = (weak ? 0.2F : 0) + (track->id ? 0 : 0.1F) +
                           (track->missed ? 0.05F + 0.2F * (tracker->clock - track->seen) : 0);
    return distance / (track->size * track->size) + 2 * (growth - 1) * (growth - 1) +
           compare_poses(&track->expected, face) + handicap;
}

/* Lists the few tracks that fit a detection best, which bounds the work in a crowd. */
static void list_choices(QnetTracker *tracker, const QnetFace *face, guint detection, gboolean weak)
{
    QnetRank best[N_CHOICES + 1];
    guint n_best = 0;

    for (guint i = 0; i < tracker->tracks->len; i++) {
        const float misfit = get_misfit(tracker, get_track(tracker, i), face, weak);

        if (!isfinite(misfit))
            continue;
        best[n_best++] = (QnetRank){-misfit, i};
        qnet_ranks_sort(best, n_best);
        n_best = MIN(n_best, N_CHOICES);
    }
    for (guint i = 0; i < n_best; i++) {
        const QnetRank rank = {best[i].key, tracker->pairs->len};
        const Pair pair = {best[i].index, detection};

        g_array_append_val(tracker->ranks, rank);
        g_array_append_val(tracker->pairs, pair);
    }
}

static gboolean is_sound(const QnetFace *face)
{
    return face->box.width > 0 && isnormal(qnet_rect_area(&face->box)) && face->box.height > 0 &&
           isfinite(face->box.x + face->box.y + face->score);
}

/* Pairs tracks with detections, best fit first, and marks the detections that are used up. */
static void continue_tracks(QnetTracker *tracker, QnetFaces detections, float threshold)
{
    g_array_set_size(tracker->pairs, 0);
    g_array_set_size(tracker->ranks, 0);
    g_array_set_size(tracker->taken, 0);
    g_array_set_size(tracker->taken, detections.n_faces);

    gboolean *const taken = (gboolean *)tracker->taken->data;
    for (guint i = 0; i < detections.n_faces; i++) {
        const QnetFace *const face = &detections.faces[i];

        taken[i] = !is_sound(face);
        if (!taken[i])
            list_choices(tracker, face, i, face->score < threshold);
    }
    for (guint i = 0; i < tracker->tracks->len; i++)
        get_track(tracker, i)->missed = TRUE;

    QnetRank *const ranks = (QnetRank *)tracker->ranks->data;
    qnet_ranks_sort(ranks, tracker->ranks->len);
    for (guint i = 0; i < tracker->ranks->len; i++) {
        const Pair pair = g_array_index(tracker->pairs, Pair, ranks[i].index);
        const QnetFace *const face = &detections.faces[pair.detection];
        Track *const track = get_track(tracker, pair.track);

        if (!track->missed || taken[pair.detection])
            continue;
        taken[pair.detection] = TRUE;
        qnet_motion_observe(&track->motion, face, tracker->clock - track->seen);
        track->seen = tracker->clock;
        track->missed = track->hidden = FALSE;
        if (!track->id && face->score >= threshold)
            track->id = ++tracker->last_id;
    }
}

static void start_tracks(QnetTracker *tracker, QnetFaces detections, float threshold,
                         gboolean confirmed)
{
    for (guint i = 0; i < detections.n_faces; i++) {
        if (g_array_index(tracker->taken, gboolean, i) || detections.faces[i].score < threshold)
            continue;

        Track track = {
            .id = confirmed ? ++tracker->last_id : 0,
            .born = tracker->clock,
            .seen = tracker->clock,
        };
        qnet_motion_start(&track.motion, &detections.faces[i]);
        g_array_append_val(tracker->tracks, track);
    }
}

static gboolean is_behind_another(const QnetTracker *tracker, const Track *track)
{
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const Track *const other = get_track(tracker, i);

        if (other->id && !other->missed &&
            qnet_rect_iou(&track->expected.box, &other->motion.face.box) > MAX_OVERLAP)
            return TRUE;
    }
    return FALSE;
}

static gboolean deserves_bridge(const QnetTracker *tracker, const Track *track)
{
    const double bridge = CLAMP(track->seen - track->born, MIN_BRIDGE, MAX_BRIDGE);
    const gboolean has_left =
        tracker->scene.started && qnet_rect_shared_area(&tracker->view, &track->expected.box) <= 0;

    return !tracker->unknown && tracker->clock - track->seen <= bridge && !has_left &&
           !is_behind_another(tracker, track);
}

void qnet_tracker_update(QnetTracker *tracker, QnetFaces detections, gint64 time,
                         const QnetTrackOptions *options)
{
    tracker->n_frames = MAX(tracker->n_frames, 1);

    const double elapsed = get_elapsed(tracker, time);
    tracker->clock += elapsed;
    tracker->time = time;
    tracker->n_frames = 0;

    expect_tracks(tracker);
    continue_tracks(tracker, detections, options->threshold);
    start_tracks(tracker, detections, options->threshold,
                 options->instant || tracker->unknown || elapsed > TIME_LAPSE);

    /* Only an update hides a track, so boxes last from one to the next however rare they are. */
    for (guint i = 0; i < tracker->tracks->len; i++) {
        Track *const track = get_track(tracker, i);

        if (track->missed && !track->hidden)
            track->hidden = !deserves_bridge(tracker, track);
    }
    tracker->unknown = FALSE;
}

QnetFaces qnet_tracker_report(QnetTracker *tracker, gint64 time)
{
    const double elapsed = get_elapsed(tracker, time);

    g_array_set_size(tracker->ranks, 0);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const Track *const track = get_track(tracker, i);
        const QnetRank rank = {track->motion.face.score, i};

        if (track->id && !track->hidden)
            g_array_append_val(tracker->ranks, rank);
    }

    QnetRank *const ranks = (QnetRank *)tracker->ranks->data;
    qnet_ranks_sort(ranks, tracker->ranks->len);
    g_array_set_size(tracker->report, tracker->ranks->len);

    QnetFace *const faces = (QnetFace *)tracker->report->data;
    for (guint i = 0; i < tracker->report->len; i++) {
        const Track *const track = get_track(tracker, ranks[i].index);

        faces[i] = qnet_motion_predict(&track->motion, tracker->clock - track->seen + elapsed);
        faces[i].id = track->id;
        faces[i].predicted = track->missed || elapsed > 0;
    }
    return (QnetFaces){faces, tracker->report->len};
}
