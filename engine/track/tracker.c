#include <qnet/tracker.h>

#include <math.h>

#include "geometry/neighbours.h"
#include "geometry/rank.h"
#include "geometry/rect.h"
#include "image/layout.h"
#include "track/auction.h"
#include "track/motion.h"
#include "track/patch.h"
#include "track/scene.h"

/* Seconds. */
#define MIN_BRIDGE 0.21   /* a missed face is shown for as long as it has been clear, */
#define MAX_BRIDGE 0.51   /* within these bounds, which common frame times do not tie with */
#define MIN_CARRY 0.07    /* weak detections carry any track for this long */
#define MEMORY 1.5        /* a lost face that returns within this keeps its id */
#define TIME_LAPSE 0.75   /* frames further apart than this cannot confirm each other */
#define MAX_GAP 60.0      /* a longer gap tells nothing more */
#define FRAME_TIME 0.0333 /* assumed when the times do not advance */

/* A pause in the frames ends every track if it is longer than MEMORY and than this many of them. */
#define BREAK_FRAMES 10

/* How far a detection may be from where a track is expected, in face sizes. */
#define NEAR 0.5F
#define FAR 2.0F
#define LEAST_SIZE 20  /* pixels; a smaller face moves with the camera as far as any */
#define MAX_STRAY 1.0F /* face sizes that a missed face is shown to travel */

#define LEAVING_SPEED 0.4F /* face sizes a second; less may be the noise of a face at rest */

#define PROOF_SCORE 0.8F /* which hair and hands seldom reach */
#define MAX_GROWTH 1.8F  /* in size, from one sighting to the next */
#define MAX_OVERLAP 0.4F /* of a missed face with one that was seen */
#define USUAL_CROWD 256  /* faces that need no further memory */
#define MAX_FOLLOWED 32  /* faces; following more would cost as much as the network */

typedef struct {
    QnetMotion motion;
    guint64 id;              /* 0 until a second sighting confirms the track */
    double seen;             /* on the tracker's clock */
    double evidence;         /* for how long it has been seen over the threshold */
    gboolean missed, hidden; /* by the last update */
    double last_strong;      /* when it was last seen over the threshold */
    gboolean proven;         /* it has been seen well over the threshold */
    gboolean guessed;        /* its last detection was itself a prediction */
    QnetPoint lost_at;       /* where it was first missed */

    /* Between sightings. */
    gboolean followed;
    QnetPatch patch;      /* from the last sighting's frame */
    QnetPoint correction; /* from where the motion puts the face to where the patch was found */

    /* During an update. */
    QnetFace expected;
    float size, reach;
    float claim; /* less than 1 if it is unconfirmed or out of sight */
} Track;

struct QnetTracker {
    GArray *tracks; /* Track */
    guint64 last_id;

    double clock;     /* at the last update; it only goes forward, whatever the times do */
    gint64 time;      /* given to the last update */
    guint n_frames;   /* watched since then */
    gboolean unknown; /* the next update's frame is unrelated to the last one's */

    gint64 latest_time; /* of any frame; negative if there is none */
    double period;      /* the usual time from frame to frame; 0 if it is unknown */
    gboolean paused;    /* the latest frame came after a break */

    GArray *unclaimed; /* QnetFace: the last update's detections that are in no track */

    QnetScene scene;
    int width, height;
    QnetRect view;

    /* Working memory. */
    GArray *bidders;           /* QnetBidder, for each detection */
    GArray *lots;              /* QnetLot, for each track */
    GArray *ranks;             /* QnetRank */
    GArray *report, *doubtful; /* QnetFace */
    QnetNeighbours *neighbours;
};

QnetTracker *qnet_tracker_new(void)
{
    QnetTracker *const tracker = g_new0(QnetTracker, 1);

    tracker->tracks = g_array_sized_new(FALSE, FALSE, sizeof(Track), USUAL_CROWD);
    tracker->bidders = g_array_sized_new(FALSE, TRUE, sizeof(QnetBidder), USUAL_CROWD);
    tracker->lots = g_array_sized_new(FALSE, FALSE, sizeof(QnetLot), USUAL_CROWD);
    tracker->ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), USUAL_CROWD);
    tracker->report = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), USUAL_CROWD);
    tracker->doubtful = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), USUAL_CROWD);
    tracker->unclaimed = g_array_sized_new(FALSE, FALSE, sizeof(QnetFace), USUAL_CROWD);
    tracker->neighbours = qnet_neighbours_new(USUAL_CROWD);
    qnet_tracker_reset(tracker);
    return tracker;
}

void qnet_tracker_free(QnetTracker *tracker)
{
    if (!tracker)
        return;
    g_array_unref(tracker->tracks);
    g_array_unref(tracker->bidders);
    g_array_unref(tracker->ranks);
    g_array_unref(tracker->lots);
    g_array_unref(tracker->report);
    g_array_unref(tracker->doubtful);
    g_array_unref(tracker->unclaimed);
    qnet_neighbours_free(tracker->neighbours);
    g_free(tracker);
}

static void end_tracks(QnetTracker *tracker)
{
    g_array_set_size(tracker->tracks, 0);
    g_array_set_size(tracker->unclaimed, 0);
    tracker->unknown = TRUE;
}

void qnet_tracker_reset(QnetTracker *tracker)
{
    g_return_if_fail(tracker);

    end_tracks(tracker);
    tracker->scene = (QnetScene){0};
    tracker->latest_time = -1;
    tracker->period = 0;
}

float qnet_tracker_weak_threshold(float threshold)
{
    return threshold / 2;
}

gboolean qnet_tracker_watch(QnetTracker *tracker, const QnetFrame *frame)
{
    g_return_val_if_fail(tracker && frame, FALSE);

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

/* Learns the pace of the frames, and says whether this one comes after a break in it. */
static gboolean note_time(QnetTracker *tracker, gint64 time)
{
    if (time <= tracker->latest_time)
        return FALSE;

    const double step = tracker->latest_time < 0 ? 0 : (time - tracker->latest_time) * 1e-9;
    const gboolean pause =
        tracker->period > 0 && step > MAX(MEMORY, BREAK_FRAMES * tracker->period);

    /* Two breaks in a row are a slower pace. */
    if (step > 0 && (tracker->period == 0 || (pause && tracker->paused)))
        tracker->period = step;
    else if (step > 0 && !pause)
        tracker->period += (step - tracker->period) / 4;
    tracker->latest_time = time;
    tracker->paused = pause;
    return pause;
}

gboolean qnet_tracker_watch_time(QnetTracker *tracker, gint64 time, gint64 duration)
{
    g_return_val_if_fail(tracker, FALSE);

    if (tracker->period == 0 && duration > 0)
        tracker->period = duration * 1e-9;
    if (!note_time(tracker, time))
        return FALSE;
    end_tracks(tracker);
    return TRUE;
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

static QnetFace predict(const QnetTracker *tracker, const Track *track, double elapsed)
{
    return qnet_face_move(
        qnet_motion_predict(&track->motion, tracker->clock - track->seen + elapsed),
        track->correction);
}

/* Forgets the tracks that are long lost, and works out where to look for the others. */
static void expect_tracks(QnetTracker *tracker)
{
    guint n_kept = 0;

    qnet_neighbours_clear(tracker->neighbours);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        Track *const track = get_track(tracker, i);
        const double unseen = tracker->clock - track->seen;

        if (track->missed && (!track->id || unseen > MEMORY))
            continue;
        track->expected = predict(tracker, track, 0);
        track->size = qnet_face_size(&track->expected);
        /* The longer a face is missed, the likelier it is that one far away is somebody else. */
        track->reach = NEAR + 3 * qnet_motion_get_doubt(&track->motion, unseen);
        track->reach = MIN(track->reach, track->missed ? FAR / 2 : FAR);
        track->claim = !track->id ? 0.8F : track->missed ? 0.8F / (1 + unseen) : 1;
        qnet_neighbours_add(tracker->neighbours,
                            qnet_square_around(qnet_rect_centre(&track->expected.box),
                                               track->reach * MAX(track->size, LEAST_SIZE)));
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

/* How well a detection fits a track, from 1 down to 0 if it cannot be the same face. */
static float get_fit(const Track *track, const QnetFace *face, gboolean weak)
{
    const float reach = weak ? NEAR * track->size : track->reach * MAX(track->size, LEAST_SIZE);
    const float distance = qnet_points_squared_distance(qnet_rect_centre(&track->expected.box),
                                                        qnet_rect_centre(&face->box));

    if (distance > reach * reach)
        return 0;

    const float size = qnet_face_size(face);
    const float growth = MAX(size, track->size) / MIN(size, track->size);
    if (growth > MAX_GROWTH)
        return 0;

    const float misfit = distance / (track->size * track->size) + 2 * (growth - 1) * (growth - 1) +
                         compare_poses(&track->expected, face);
    return track->claim * (weak ? 0.5F : 1) / (1 + 2 * misfit);
}

static gboolean is_sound(const QnetFace *face)
{
    return face->box.width > 0 && isnormal(qnet_rect_area(&face->box)) && face->box.height > 0 &&
           isfinite(face->box.x + face->box.y + face->score);
}

/* Pairs detections with tracks for the best fit overall. Taking the best pair first would swap
 * neighbours whenever one of them steps towards the other's place. */
static void match_tracks(QnetTracker *tracker, QnetFaces detections, float threshold)
{
    g_array_set_size(tracker->lots, tracker->tracks->len);
    g_array_set_size(tracker->bidders, 0);
    g_array_set_size(tracker->bidders, detections.n_faces);

    QnetBidder *const bidders = (QnetBidder *)tracker->bidders->data;
    for (guint i = 0; i < detections.n_faces; i++) {
        const QnetFace *const face = &detections.faces[i];
        const QnetRect centre = qnet_square_around(qnet_rect_centre(&face->box), 0);
        guint n_near;
        const guint *const near = qnet_neighbours_find(tracker->neighbours, centre, &n_near);

        for (guint j = 0; j < n_near && is_sound(face); j++) {
            const float fit = get_fit(get_track(tracker, near[j]), face, face->score < threshold);

            if (fit > 0)
                qnet_bidder_consider(&bidders[i], near[j], fit);
        }
    }
    qnet_auction_hold(bidders, detections.n_faces, (QnetLot *)tracker->lots->data,
                      tracker->lots->len);
}

static void continue_tracks(QnetTracker *tracker, QnetFaces detections, float threshold)
{
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const guint detection = g_array_index(tracker->lots, QnetLot, i).owner;
        Track *const track = get_track(tracker, i);
        const double unseen = tracker->clock - track->seen;
        const gboolean returned = track->missed;

        track->missed = detection == QNET_NOBODY;
        if (track->missed && !returned)
            track->lost_at = qnet_rect_centre(&track->expected.box);
        if (track->missed)
            continue;

        const QnetFace *const face = &detections.faces[detection];
        qnet_motion_observe(&track->motion, face, unseen);
        track->guessed = face->predicted;
        track->seen = tracker->clock;
        track->hidden = track->followed = FALSE;
        track->correction = (QnetPoint){0};
        if (face->score >= threshold) {
            track->id = track->id ? track->id : ++tracker->last_id;
            track->evidence += returned ? 0 : unseen;
            track->last_strong = tracker->clock;
            track->proven |= face->score >= PROOF_SCORE;
        }
    }
}

static void start_tracks(QnetTracker *tracker, QnetFaces detections, float threshold,
                         gboolean confirmed)
{
    g_array_set_size(tracker->unclaimed, 0);
    for (guint i = 0; i < detections.n_faces; i++) {
        const QnetFace *const face = &detections.faces[i];

        if (g_array_index(tracker->bidders, QnetBidder, i).won || !is_sound(face))
            continue;
        if (face->score < threshold || face->predicted) {
            g_array_append_vals(tracker->unclaimed, face, 1);
            continue;
        }

        Track track = {.id = confirmed ? ++tracker->last_id : 0,
                       .seen = tracker->clock,
                       .last_strong = tracker->clock,
                       .proven = face->score >= PROOF_SCORE};
        qnet_motion_start(&track.motion, face);
        g_array_append_val(tracker->tracks, track);
    }
}

static gboolean is_behind_another(const QnetTracker *tracker, const Track *track)
{
    guint n_near;
    const guint *const near =
        qnet_neighbours_find(tracker->neighbours, track->expected.box, &n_near);

    for (guint i = 0; i < n_near; i++) {
        const Track *const other = get_track(tracker, near[i]);

        if (other->id && !other->missed &&
            qnet_rect_iou(&track->expected.box, &other->motion.face.box) > MAX_OVERLAP)
            return TRUE;
    }
    return FALSE;
}

/* A box that has gone far on its speed alone is unlikely to be on the face. */
static gboolean has_strayed(const Track *track)
{
    const float limit = MAX_STRAY * MAX(track->size, LEAST_SIZE);

    return !track->followed && qnet_points_squared_distance(qnet_rect_centre(&track->expected.box),
                                                            track->lost_at) > limit * limit;
}

static gboolean deserves_bridge(const QnetTracker *tracker, const Track *track)
{
    const double bridge = CLAMP(track->evidence, MIN_BRIDGE, MAX_BRIDGE);
    const gboolean has_left =
        tracker->scene.started && qnet_rect_shared_area(&tracker->view, &track->expected.box) <= 0;

    return !tracker->unknown && tracker->clock - track->seen <= bridge && !has_left &&
           !has_strayed(track) && !is_behind_another(tracker, track);
}

/* Only an update hides a track, so boxes last from one to the next however rare they are. */
static void hide_missed_tracks(QnetTracker *tracker)
{
    qnet_neighbours_clear(tracker->neighbours);
    for (guint i = 0; i < tracker->tracks->len; i++)
        qnet_neighbours_add(tracker->neighbours, get_track(tracker, i)->motion.face.box);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        Track *const track = get_track(tracker, i);

        if (track->missed && !track->hidden)
            track->hidden = !deserves_bridge(tracker, track);
    }
}

void qnet_tracker_update(QnetTracker *tracker, QnetFaces detections, gint64 time,
                         const QnetTrackOptions *options)
{
    g_return_if_fail(tracker && options && (detections.faces || !detections.n_faces));

    qnet_tracker_watch_time(tracker, time, -1);
    tracker->n_frames = MAX(tracker->n_frames, 1);

    const double elapsed = get_elapsed(tracker, time);
    tracker->clock += elapsed;
    tracker->time = time;
    tracker->n_frames = 0;

    expect_tracks(tracker);
    match_tracks(tracker, detections, options->threshold);
    continue_tracks(tracker, detections, options->threshold);
    start_tracks(tracker, detections, options->threshold,
                 options->instant || tracker->unknown || elapsed > TIME_LAPSE);
    hide_missed_tracks(tracker);
    tracker->unknown = FALSE;
}

void qnet_tracker_follow(QnetTracker *tracker, const QnetFrame *frame, gint64 time)
{
    g_return_if_fail(tracker && frame);

    const double elapsed = get_elapsed(tracker, time);
    guint n_followed = 0;

    if (!qnet_frame_check(frame, NULL))
        return;
    for (guint i = 0; i < tracker->tracks->len && n_followed < MAX_FOLLOWED; i++) {
        Track *const track = get_track(tracker, i);
        const QnetRect box = predict(tracker, track, elapsed).box;
        QnetPoint shift;

        if (elapsed == 0 && !track->missed) {
            track->followed = qnet_patch_take(&track->patch, frame, box);
        } else if (track->followed && qnet_patch_find(&track->patch, frame, box, &shift)) {
            track->correction.x += shift.x;
            track->correction.y += shift.y;
        }
        n_followed += track->followed;
    }
}

/* The network boxes what is left of a face that goes over the edge, so its track slows down and
 * would linger there. */
static gboolean has_gone_over_the_edge(const QnetTracker *tracker, const Track *track)
{
    const QnetRect view = tracker->view, box = track->expected.box;
    const QnetPoint velocity = track->motion.velocity;
    const float least = LEAVING_SPEED * track->size;

    return track->missed && tracker->scene.started &&
           ((velocity.x < -least && box.x < view.x) || (velocity.y < -least && box.y < view.y) ||
            (velocity.x > least && box.x + box.width > view.x + view.width) ||
            (velocity.y > least && box.y + box.height > view.y + view.height));
}

/* Weak detections carry an unproven track only for as long as strong ones did. */
static gboolean is_doubtful(const QnetTracker *tracker, const Track *track)
{
    return !track->id || has_gone_over_the_edge(tracker, track) ||
           (!track->proven && track->seen - track->last_strong > MAX(track->evidence, MIN_CARRY));
}

QnetFaces qnet_tracker_report(QnetTracker *tracker, gint64 time)
{
    g_return_val_if_fail(tracker, (QnetFaces){0});

    const double elapsed = get_elapsed(tracker, time);

    note_time(tracker, time);
    g_array_set_size(tracker->ranks, 0);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const Track *const track = get_track(tracker, i);
        const QnetRank rank = {track->motion.face.score, i};

        if (!is_doubtful(tracker, track) && !track->hidden)
            g_array_append_val(tracker->ranks, rank);
    }

    QnetRank *const ranks = (QnetRank *)tracker->ranks->data;
    qnet_ranks_sort(ranks, tracker->ranks->len);
    g_array_set_size(tracker->report, tracker->ranks->len);

    QnetFace *const faces = (QnetFace *)tracker->report->data;
    for (guint i = 0; i < tracker->report->len; i++) {
        const Track *const track = get_track(tracker, ranks[i].index);

        faces[i] = predict(tracker, track, elapsed);
        faces[i].id = track->id;
        faces[i].predicted = track->missed || track->guessed || elapsed > 0;
    }
    return (QnetFaces){faces, tracker->report->len};
}

QnetFaces qnet_tracker_get_doubtful(QnetTracker *tracker, gint64 time)
{
    g_return_val_if_fail(tracker, (QnetFaces){0});

    GArray *const doubtful = g_array_set_size(tracker->doubtful, 0);

    for (guint i = 0; i < tracker->tracks->len; i++) {
        const Track *const track = get_track(tracker, i);
        const QnetFace face = predict(tracker, track, get_elapsed(tracker, time));

        if (is_doubtful(tracker, track) && !track->hidden)
            g_array_append_val(doubtful, face);
    }
    g_array_append_vals(doubtful, tracker->unclaimed->data, tracker->unclaimed->len);
    return (QnetFaces){(const QnetFace *)doubtful->data, doubtful->len};
}
