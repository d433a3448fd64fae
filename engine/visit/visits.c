#include <qnet/visits.h>

#include "visit/shot.h"

/* Times are seconds. */
#define UNKNOWN_STEP (1.0 / 30)
#define MIN_DETECTIONS 3
#define MIN_STAY 0.25   /* from the first of them to the last */
#define TIME_LAPSE 0.75 /* between frames; a visitor may then be in only one */
#define MAX_ABSENCE 2.0 /* more than the tracker's, so that an id has one visit */
#define MAX_DOUBT 30.0  /* after which a doubtful face keeps no visit open */
/* When results come late, every face is a prediction. No false one lasts this long. */
#define MIN_PREDICTED_STAY 1.5

#define MAX_DEBT 1.0f    /* of scores; a face that turns clear soon pays it off */
#define MIN_OVERLAP 0.2f /* of two boxes at one place */

/* A track, or several in turn. */
typedef struct {
    QnetVisit visit;
    QnetShot shot;
    guint64 track; /* the latest */
    gboolean entered;
    /* Of its latest run of frames, so that a false face that recurs adds up to none. */
    guint64 n_run_frames, n_detections;
    double run_at, detected_at, last_at; /* by the clock */
    QnetRect detected_box;
    double glimpsed_at; /* when it was last there, if only as a doubtful face */
    QnetRect glimpsed_box;
    float credit; /* the sum of its scores above the threshold, less those below */
} Stay;

struct QnetVisits {
    QnetVisitFunc func;
    gpointer data;
    QnetShotTaker *taker;
    float threshold;

    GQueue stays;         /* oldest first */
    GHashTable *by_track; /* their links */
    guint n_present;

    QnetFaces faces, doubtful; /* the caller's, during a frame */
    QnetFrame shape;           /* the last frame that had a face; its planes are not used */
    guint64 n_frames, closed_at, cut_at; /* the last two are frames' numbers */
    gint64 time;
    double clock, step; /* it never runs backwards, as times may */
};

QnetVisits *qnet_visits_new(QnetVisitFunc func, gpointer data)
{
    g_return_val_if_fail(func, NULL);

    QnetVisits *const visits = g_new(QnetVisits, 1);
    *visits = (QnetVisits){func, data, qnet_shot_taker_new(),
                           .by_track = g_hash_table_new(g_int64_hash, g_int64_equal), .time = -1};
    return visits;
}

static void drop(QnetVisits *visits, Stay *stay)
{
    GList *const link = g_hash_table_lookup(visits->by_track, &stay->track);

    g_hash_table_remove(visits->by_track, &stay->track);
    g_queue_delete_link(&visits->stays, link);
    g_free(stay->shot.rgb);
    g_free(stay);
}

void qnet_visits_free(QnetVisits *visits)
{
    if (!visits)
        return;
    while (visits->stays.head)
        drop(visits, visits->stays.head->data);
    g_hash_table_unref(visits->by_track);
    qnet_shot_taker_free(visits->taker);
    g_free(visits);
}

void qnet_visits_set_threshold(QnetVisits *visits, float threshold)
{
    g_return_if_fail(visits);
    visits->threshold = threshold;
}

void qnet_visits_begin_frame(QnetVisits *visits, gint64 time, gboolean cut, QnetFaces faces,
                             QnetFaces doubtful)
{
    g_return_if_fail(visits);

    const gboolean advances = visits->time >= 0 && time > visits->time;
    visits->step = advances ? (double)(time - visits->time) / 1e9 : UNKNOWN_STEP;
    visits->clock += visits->step;
    visits->time = time;
    if (cut)
        visits->cut_at = visits->n_frames;
    visits->faces = faces;
    visits->doubtful = doubtful;
}

/* Tracks do not outlast a change of the frames' size or orientation, any more than a cut. */
static void follow_shape(QnetVisits *visits, const QnetFrame *frame)
{
    if (frame->width != visits->shape.width || frame->height != visits->shape.height ||
        frame->orientation != visits->shape.orientation)
        visits->cut_at = visits->n_frames;
    visits->shape = *frame;
}

static float find_shared(const QnetVisits *visits, const QnetFace *face)
{
    float area = 0;

    for (guint i = 0; i < visits->faces.n_faces; i++)
        if (visits->faces.faces[i].id != face->id)
            area += qnet_rect_shared_area(&face->box, &visits->faces.faces[i].box);
    return area / qnet_rect_area(&face->box);
}

static void weigh_evidence(const QnetVisits *visits, Stay *stay, const QnetFace *face,
                           const QnetFaceDetails *details)
{
    const float margin = face->score - visits->threshold;

    if (!stay->n_run_frames || stay->visit.last.frame + 1 < visits->n_frames) {
        stay->n_run_frames = stay->n_detections = 0;
        stay->run_at = visits->clock;
    }
    stay->n_run_frames++;
    stay->last_at = stay->glimpsed_at = visits->clock;
    stay->glimpsed_box = face->box;
    /* A pose shows that a second network saw a face too. */
    stay->credit += details && details->has_pose ? fmaxf(margin, 0) : margin;
    stay->credit = fmaxf(stay->credit, -MAX_DEBT);
    if (!face->predicted) {
        stay->n_detections++;
        stay->detected_at = visits->clock;
        stay->detected_box = face->box;
    }
}

gboolean qnet_visits_add_face(QnetVisits *visits, const QnetFrame *frame, const QnetFace *face,
                              const QnetFaceDetails *details, GError **error)
{
    g_return_val_if_fail(visits && frame && face, FALSE);

    if (!face->id)
        return TRUE;

    const GList *const link = g_hash_table_lookup(visits->by_track, &face->id);
    const QnetSighting now = {visits->n_frames, visits->time, face->box};
    QnetShot shot = link ? ((Stay *)link->data)->shot : (QnetShot){0};
    if (!qnet_frame_check(frame, error) ||
        !qnet_shot_offer(&shot, visits->taker, frame, face, details, find_shared(visits, face),
                         error))
        return FALSE;
    follow_shape(visits, frame);

    Stay *const stay = link ? link->data : g_new(Stay, 1);
    if (!link) {
        *stay = (Stay){{face->id, .first = now}, .track = face->id, .detected_box = face->box};
        g_queue_push_tail(&visits->stays, stay);
        g_hash_table_insert(visits->by_track, &stay->track, visits->stays.tail);
    }
    weigh_evidence(visits, stay, face, details);
    stay->shot = shot;
    stay->visit.last = now;
    stay->visit.n_frames++;
    stay->visit.best_score = MAX(stay->visit.best_score, face->score);
    return TRUE;
}

static void report(QnetVisits *visits, Stay *stay)
{
    stay->visit.best_shot = stay->shot.rgb;
    stay->visit.shot_quality = stay->shot.quality;
    visits->func(&stay->visit, visits->n_present, visits->data);
}

static void enter(QnetVisits *visits, Stay *stay)
{
    stay->entered = TRUE;
    visits->n_present++;
    report(visits, stay);
}

static void leave(QnetVisits *visits, Stay *stay)
{
    if (stay->entered) {
        stay->visit.ended = TRUE;
        visits->n_present--;
        report(visits, stay);
    }
    drop(visits, stay);
}

static gboolean is_arriving(const QnetVisits *visits, const Stay *stay)
{
    if (stay->entered || stay->credit < 0)
        return FALSE;
    if (visits->step >= TIME_LAPSE && stay->n_detections &&
        stay->visit.last.frame + 1 >= visits->n_frames)
        return TRUE;
    if (stay->n_detections >= MIN_DETECTIONS && stay->detected_at - stay->run_at >= MIN_STAY)
        return TRUE;
    return stay->n_run_frames >= MIN_DETECTIONS &&
           stay->last_at - stay->run_at >= MIN_PREDICTED_STAY;
}

/* Something that passes close to the lens is a cut to the tracker, and the same face then comes
 * back at the same place with a new id. */
static Stay *find_interrupted(const QnetVisits *visits, const Stay *arrival)
{
    for (const GList *link = visits->stays.head; link->data != arrival; link = link->next) {
        Stay *const stay = link->data;

        if (stay->entered && stay->visit.last.frame < arrival->visit.first.frame &&
            qnet_rect_iou(&stay->detected_box, &arrival->visit.first.box) >= MIN_OVERLAP &&
            qnet_shots_are_alike(&stay->shot, &arrival->shot))
            return stay;
    }
    return NULL;
}

/* The arrival takes over the earlier stay, and its visit. */
static void resume(QnetVisits *visits, Stay *arrival, Stay *earlier)
{
    QnetVisit *const visit = &arrival->visit;

    arrival->entered = TRUE;
    visit->id = earlier->visit.id;
    visit->first = earlier->visit.first;
    visit->n_frames += earlier->visit.n_frames;
    visit->best_score = MAX(visit->best_score, earlier->visit.best_score);
    if (earlier->shot.quality >= arrival->shot.quality) {
        const QnetShot worse = arrival->shot;

        arrival->shot = earlier->shot;
        earlier->shot = worse;
    }
    drop(visits, earlier);
}

/* The tracker reports a head that has turned away as doubtful, and later under its old id. */
static void glimpse(const QnetVisits *visits, Stay *stay)
{
    const QnetFaces doubtful = visits->doubtful;
    const QnetRect last = stay->glimpsed_box;
    float most = MIN_OVERLAP;

    if (!stay->entered || stay->last_at == visits->clock ||
        stay->visit.last.frame < visits->cut_at || visits->clock - stay->last_at > MAX_DOUBT)
        return;
    for (guint i = 0; i < doubtful.n_faces; i++) {
        const float overlap = qnet_rect_iou(&last, &doubtful.faces[i].box);

        if (overlap > most) {
            most = overlap;
            stay->glimpsed_at = visits->clock;
            stay->glimpsed_box = doubtful.faces[i].box;
        }
    }
}

void qnet_visits_end_frame(QnetVisits *visits)
{
    g_return_if_fail(visits);

    gboolean newcomer = FALSE;
    for (const GList *link = visits->stays.head; link; link = link->next) {
        if (is_arriving(visits, link->data)) {
            Stay *const earlier = find_interrupted(visits, link->data);

            if (earlier)
                resume(visits, link->data, earlier);
            newcomer |= !earlier;
        }
    }

    /* A new face after a cut shows that the scene did change, and the old one's people are gone. */
    for (const GList *link = visits->stays.head; link;) {
        Stay *const stay = link->data;

        link = link->next;
        if (is_arriving(visits, stay))
            continue;
        glimpse(visits, stay);
        if (visits->clock - stay->glimpsed_at > MAX_ABSENCE ||
            (newcomer && stay->visit.last.frame < visits->cut_at))
            leave(visits, stay);
    }
    for (const GList *link = visits->stays.head; newcomer && link; link = link->next)
        if (is_arriving(visits, link->data))
            enter(visits, link->data);
    visits->n_frames++;
}

void qnet_visits_close(QnetVisits *visits)
{
    g_return_if_fail(visits);

    const guint64 n_frames = visits->n_frames - visits->closed_at;
    for (const GList *link = visits->stays.head; link; link = link->next) {
        Stay *const stay = link->data;

        if (!stay->entered && stay->n_detections == n_frames)
            enter(visits, stay);
    }
    while (visits->stays.head)
        leave(visits, visits->stays.head->data);
    visits->closed_at = visits->n_frames;
    visits->time = -1;
}
