/* Moves faces along with a picture that an element scales, flips or crops. */
#pragma once

#include "meta.h"

/* `matrix` takes points measured from the corner of `from` to points measured from that of `to`. */
typedef struct {
    int in_width, in_height; /* 0 for a picture of any size */
    int out_width, out_height;
    QnetRect from, to;
    float matrix[3][3];
} Move;

/* The part `crop` of a picture, scaled to `width` by `height`. */
Move move_of_crop(const QnetRect *crop, int width, int height);

/* `type` and `data` are those of a GstMetaTransformFunction. FALSE if they do not tell where the
 * faces go. */
gboolean move_of_transform(GQuark type, gconstpointer data, Move *move);

/* FALSE if the element measures from a crop meta's corner, or the faces are another picture's. */
gboolean move_applies(const Move *move, const FrameFaces *found);

/* Edits a meta's `fields`, which say the same as `found`. Faces that leave the picture go. */
void move_fields(const Move *move, const FrameFaces *found, GstStructure *fields);
