/* What the network is shown of a frame: a rectangle, at a scale, turned or mirrored. */
#pragma once

#include "image/crop.h"
#include "model/card.h"

typedef struct {
    QnetScaling scaling;
    QnetOrientation orientation;
    int width, height; /* of the network's input */
    int left, top;     /* the padding before the picture */
} QnetView;

QnetChannels qnet_input_rule_get_channels(const QnetInputRule *rule);

/* `source` in the frame's orientation at a size that fits the model, and padded as that wants.
 * Frames must have passed qnet_frame_check(). */
QnetView qnet_view_new(const QnetFrame *frame, QnetArea source, const QnetInputRule *rule,
                       int width, int height);

/* The same, at the size that the model wants. `size` is the longest side for a model of free size:
 * -1 is the rule's, and 0 the source's own. */
QnetView qnet_view_fit(const QnetFrame *frame, QnetArea source, const QnetInputRule *rule,
                       int size);

/* Network pixels for each of the frame's. */
double qnet_view_get_detail(const QnetView *view);

/* From pixels of the network's input to pixels of the frame as stored. */
QnetAffine qnet_view_get_map(const QnetView *view);

/* Fills the picture's part of the network's input, and leaves the padding alone. */
void qnet_view_render(const QnetView *view, QnetScaler *scaler, const QnetFrame *frame,
                      guint8 *pixels);
