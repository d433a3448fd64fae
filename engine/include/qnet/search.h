/* More views of a frame, for the faces that one pass of the network misses. */
#pragma once

#include <qnet/detector.h>

G_BEGIN_DECLS

typedef enum {
    /* One pass over the whole frame, and those that `regions` and `extra_size` add. */
    QNET_SEARCH_ONCE,
    /* For video. Also one tile of the full-size frame, in turn, and a close look at each face that
     * those show badly. The work for a frame is bounded, whatever its size or crowd. */
    QNET_SEARCH_SWEEP,
    /* For pictures. Tiles at every scale up to double size, whichever way up the picture is. The
     * size options are ignored. */
    QNET_SEARCH_THOROUGH,
    /* For recordings. A sweep that covers the whole frame three times a second, whatever that
     * costs and whichever way up it is. The size options can only add views. */
    QNET_SEARCH_DEEP_SWEEP,
} QnetSearch;

/* A new detector has QNET_SEARCH_ONCE.
 *
 * A sweep takes the frames for one stream, and remembers where it saw faces. In a crowd too large
 * to look at on every frame, those that wait for their turn are marked predicted. */
QNET_API void qnet_detector_set_search(QnetDetector *detector, QnetSearch search);

/* The next frame's time in nanoseconds, for a sweep. Without it, frames count as 1/30 s. */
QNET_API void qnet_detector_set_time(QnetDetector *detector, gint64 time);

/* Makes a sweep forget the frames so far, as after a cut or a seek. */
QNET_API void qnet_detector_restart(QnetDetector *detector);

/* The last frame's other candidates, from half the card's threshold up: those that `threshold`,
 * `min_size` or `max_faces` left out, but not the regions. Whatever hides faces should hide these
 * too. They are valid for as long as the faces are. */
QNET_API QnetFaces qnet_detector_get_doubtful(const QnetDetector *detector);

/* The runs of the network on the last frame, and a line about each for a log. Free that with
 * g_free(). */
QNET_API guint qnet_detector_get_n_views(const QnetDetector *detector);
QNET_API char *qnet_detector_describe_view(const QnetDetector *detector, guint index);

/* Whether the options' regions admit a face with this box, which must also touch the picture. */
QNET_API gboolean qnet_detect_options_admit(const QnetDetectOptions *options,
                                            const QnetFrame *frame, const QnetRect *box);

G_END_DECLS
