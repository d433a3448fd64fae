/* What the network is shown of a frame: which parts, and at what sizes. */
#pragma once

#include <qnet/detector.h>

#include "image/scaler.h"
#include "model/card.h"

#define QNET_MAX_WINDOWS 4                        /* parts of a frame that regions zoom into */
#define QNET_MAX_VIEWS (1 + 2 * QNET_MAX_WINDOWS) /* the whole frame, and each at two sizes */

/* One run of the network. */
typedef struct {
    QnetScaling scaling;
    int width, height; /* of the network's input */
    int left, top;     /* the padding before the picture */
} QnetView;

/* `source` as the model wants it. `size` is the longest side for a model of free size: -1 is the
 * rule's, and 0 the source's own. The frame must have passed qnet_frame_check(). */
QnetView qnet_view_fit(const QnetFrame *frame, QnetArea source, const QnetInputRule *rule,
                       int size);

/* The views that the options call for, coarsest first. None if no region touches the frame. */
int qnet_views_choose(const QnetFrame *frame, const QnetDetectOptions *options,
                      const QnetInputRule *rule, QnetView views[QNET_MAX_VIEWS]);

/* Fills the picture's part of the network's input, and leaves the padding alone. */
void qnet_view_render(const QnetView *view, QnetScaler *scaler, const QnetFrame *frame,
                      guint8 *pixels);

/* From pixels of the network's input to pixels of the frame as stored. The landmarks keep their
 * names, since it is the upright picture that shows the person as they are. */
void qnet_view_map_face(const QnetView *view, QnetOrientation orientation, QnetFace *face);
