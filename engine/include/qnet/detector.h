/* Finds the faces in single frames. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>
#include <qnet/model.h>

G_BEGIN_DECLS

/* The working memory of one stream. Use it from one thread at a time. It allocates only for a
 * view of a size that it has not seen lately, or for thousands of faces. */
typedef struct QnetDetector QnetDetector;

/* Start from QNET_DETECT_OPTIONS_INIT. */
typedef struct {
    float threshold;     /* least score; -1 is the card's */
    float nms_threshold; /* overlap above which the weaker box goes; -1 is the card's */
    int min_size;        /* least box side in frame pixels */
    int max_faces;       /* 0 is no limit */
    int inference_size;  /* longest side that the network sees; -1 is the card's, 0 the frame's */
    int extra_size;      /* the same for a second, larger pass; 0 is none */
    int n_threads;       /* 0 is automatic */
    /* A face counts when its centre is in a region, or there are none, and in no excluded one. */
    const QnetRect *regions, *exclude_regions;
    guint n_regions, n_exclude_regions;
} QnetDetectOptions;

#define QNET_DETECT_OPTIONS_INIT                                                                   \
    {                                                                                              \
        .threshold = -1, .nms_threshold = -1, .inference_size = -1                                 \
    }

/* What the last frame cost. */
typedef struct {
    double prepare_ms, network_ms, decode_ms;
    int n_threads;
} QnetDetectStats;

/* Takes a reference to the model. Fails if the model is not a face detector. */
QNET_API QnetDetector *qnet_detector_new(QnetModel *model, GError **error);
QNET_API void qnet_detector_free(QnetDetector *detector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetDetector, qnet_detector_free)

/* Finds the faces, which stay valid until the detector's next call. NULL options are the
 * defaults. */
QNET_API gboolean qnet_detector_detect(QnetDetector *detector, const QnetFrame *frame,
                                       const QnetDetectOptions *options, QnetFaces *faces,
                                       GError **error);

/* qnet_detector_detect() in two halves, so that the slow one can run on another thread. The
 * first copies the frame and the options. */
QNET_API gboolean qnet_detector_prepare(QnetDetector *detector, const QnetFrame *frame,
                                        const QnetDetectOptions *options, GError **error);
QNET_API gboolean qnet_detector_finish(QnetDetector *detector, QnetFaces *faces, GError **error);

QNET_API const QnetDetectStats *qnet_detector_get_stats(const QnetDetector *detector);

G_END_DECLS
