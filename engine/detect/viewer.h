/* Runs the network on views of one frame, and collects what it sees in a fusion. */
#pragma once

#include <qnet/detector.h>

#include "detect/fusion.h"
#include "detect/networks.h"
#include "detect/suppress.h"
#include "image/scalers.h"
#include "image/view.h"

typedef struct {
    QnetModel *model;
    const QnetInputRule *input;
    const QnetHeadRule *head;

    /* About the frame. */
    const QnetFrame *frame;
    const QnetDetectOptions *options; /* with the card's values filled in */
    float least_score;                /* of a sighting */
    QnetFusion fusion;
    QnetDetectStats stats;

    /* Working memory. */
    GPtrArray *networks;
    QnetScalers scalers;
    QnetCropper *cropper;
    QnetSuppressor *suppressor;
    GArray *candidates, *faces; /* QnetFace */
} QnetViewer;

/* Takes a reference to the model, which must be a face detector. */
void qnet_viewer_init(QnetViewer *viewer, QnetModel *model);
void qnet_viewer_clear(QnetViewer *viewer);

/* The least score of a face that should be hidden. */
static inline float qnet_viewer_get_doubtful_score(const QnetViewer *viewer)
{
    return viewer->head->threshold / 2;
}

/* The least score that needs no second opinion. */
static inline float qnet_viewer_get_clear_score(const QnetViewer *viewer)
{
    return (viewer->head->threshold + 2) / 3;
}

/* The frame and the options must last until the next start. */
void qnet_viewer_start(QnetViewer *viewer, const QnetFrame *frame,
                       const QnetDetectOptions *options);

/* Faces larger than `largest`, in the frame's pixels, are left to other views. */
gboolean qnet_viewer_look(QnetViewer *viewer, const QnetView *view, float largest, GError **error);

/* A small view about a place where a face may be. It shows the face upright and at a size that
 * suits the network, and mirrored, so that it errs differently from other views. */
QnetCrop qnet_viewer_frame_face(const QnetViewer *viewer, const QnetFace *face, float roll);
/* The same, but wide enough for a face that has moved by nearly three times its size. */
QnetCrop qnet_viewer_frame_surroundings(const QnetViewer *viewer, const QnetFace *face, float roll);
gboolean qnet_viewer_look_closely(QnetViewer *viewer, const QnetCrop *crop, GError **error);

/* Fuses the views so far into `fusion.fused`. See QnetFusionRule. */
void qnet_viewer_fuse(QnetViewer *viewer, guint turns, float large_size);
