/* What the planner takes from a frame: a small grey picture to follow faces in, and a face's
 * colours. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

typedef struct {
    int width, height;
    int factor; /* the frame's pixels along a side of one of these */
    guint8 pixels[];
} Thumbnail;

/* At most 1280 pixels a side. Free it with g_free(). */
Thumbnail *thumbnail_new(const QnetFrame *frame);

#define COLOURS_SIDE 4

/* Mean Y, U and V over a grid on the face. */
typedef struct {
    float cells[COLOURS_SIDE * COLOURS_SIDE][3];
} Colours;

Colours colours_take(const QnetFrame *frame, QnetRect face);

/* Moves `colours` by `share` of the way to `other`. */
void colours_mix(Colours *colours, const Colours *other, float share);

/* In 8-bit levels; 0 is equal. */
float colours_compare(const Colours *a, const Colours *b);
