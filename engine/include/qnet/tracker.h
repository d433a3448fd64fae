/* Turns each frame's detections into steady tracks. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

G_BEGIN_DECLS

/* The tracks of one stream. Use it from one thread at a time. Times are in nanoseconds;
 * a negative one is unknown, and each watched frame then counts as 1/30 s. */
typedef struct QnetTracker QnetTracker;

typedef struct {
    float threshold;  /* least score that starts a track */
    gboolean instant; /* report a new track at once, without waiting to see it again */
} QnetTrackOptions;

QNET_API QnetTracker *qnet_tracker_new(void);
QNET_API void qnet_tracker_free(QnetTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetTracker, qnet_tracker_free)

/* Ends every track, as after a seek. Ids are not used again. */
QNET_API void qnet_tracker_reset(QnetTracker *tracker);

/* The threshold to give the detector: weaker detections than `threshold` continue a track. */
QNET_API float qnet_tracker_weak_threshold(float threshold);

/* Call first for every frame, seen by the network or not. At a scene cut or a new size it ends
 * every track and returns TRUE; detections from earlier frames must then be dropped. */
QNET_API gboolean qnet_tracker_watch(QnetTracker *tracker, const QnetFrame *frame);

/* Call for every frame too, if the times can jump. After a pause of over 1.5 s and over ten frames
 * it ends every track and returns TRUE. `duration` is the frame's, or negative if it is unknown. */
QNET_API gboolean qnet_tracker_watch_time(QnetTracker *tracker, gint64 time, gint64 duration);

/* Takes the detections in the frame at `time`, which may be older than the last report. One that is
 * marked predicted continues a track, and starts none. */
QNET_API void qnet_tracker_update(QnetTracker *tracker, QnetFaces detections, gint64 time,
                                  const QnetTrackOptions *options);

/* For a stream whose frames the network does not all see: call it for every frame, just before the
 * report. Faces are then followed by their pixels, and not by their speed alone. */
QNET_API void qnet_tracker_follow(QnetTracker *tracker, const QnetFrame *frame, gint64 time);

/* The faces in the frame at `time`, valid until the tracker's next call. Those that no detection
 * at that very time supports are marked predicted. */
QNET_API QnetFaces qnet_tracker_report(QnetTracker *tracker, gint64 time);

/* The detections that the report leaves out, being weak or unconfirmed, in no order. Whatever hides
 * faces should hide these too. They are valid until the tracker's next update or the next such
 * call. */
QNET_API QnetFaces qnet_tracker_get_doubtful(QnetTracker *tracker, gint64 time);

G_END_DECLS
