/* Turns tracks into visits: who came, who went, and the best picture of each. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

G_BEGIN_DECLS

#define QNET_SHOT_SIDE 224

/* A face in one frame. */
typedef struct {
    guint64 frame; /* how many were added before it */
    gint64 time;   /* as given with the frame */
    QnetRect box;
} QnetSighting;

/* One person's stay in view. Later releases may add fields at the end. */
typedef struct {
    guint64 id; /* of its first track */
    gboolean ended;
    QnetSighting first, last;
    guint64 n_frames; /* that had the face */
    float best_score;
    /* Upright RGB, QNET_SHOT_SIDE pixels square, with no gaps between rows. The landmarks are
     * fitted to twice ArcFace's template. */
    const guint8 *best_shot;
    float shot_quality; /* higher is better */
} QnetVisit;

/* Called once when a visit is certain, and once when it has ended. `n_present` counts the visits
 * that are then open. The visit is valid during the call, which must not use its QnetVisits. */
typedef void (*QnetVisitFunc)(const QnetVisit *visit, guint n_present, gpointer data);

/* The visits of one stream. Use it from one thread at a time. */
typedef struct QnetVisits QnetVisits;

QNET_API QnetVisits *qnet_visits_new(QnetVisitFunc func, gpointer data);

/* Reports nothing: close first. */
QNET_API void qnet_visits_free(QnetVisits *visits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetVisits, qnet_visits_free)

/* The tracker's threshold; 0 at first. A track that lives on weaker detections, as one on hair
 * does, is then no visit. */
QNET_API void qnet_visits_set_threshold(QnetVisits *visits, float threshold);

/* For each frame, call this first, then add its faces, and then end it. `time` is in nanoseconds;
 * if it is negative, or no later than the last, 1/30 s has passed. `cut` starts a new scene.
 * `faces`, all that will be added, must last until the end. The `doubtful` ones start no visit, but
 * keep that of a head that has turned away open for a while. */
QNET_API void qnet_visits_begin_frame(QnetVisits *visits, gint64 time, gboolean cut,
                                      QnetFaces faces, QnetFaces doubtful);

/* An untracked face is ignored. `details` may be NULL. */
QNET_API gboolean qnet_visits_add_face(QnetVisits *visits, const QnetFrame *frame,
                                       const QnetFace *face, const QnetFaceDetails *details,
                                       GError **error);

QNET_API void qnet_visits_end_frame(QnetVisits *visits);

/* Ends every visit, as at the end of a stream. A face that was found in each frame since the last
 * close is a visit however few those were, so a picture's faces are. */
QNET_API void qnet_visits_close(QnetVisits *visits);

G_END_DECLS
