/* Hides one face, or the path along which it may be, in a frame's pixels. */
#pragma once

#include <gst/video/video.h>

/* A face's centre and size, as fractions of the frame, so that it outlasts a change of caps. */
typedef struct {
    double x, y, width, height;
} Place;

/* Everything that a face touches as it moves in straight lines through `places`. */
typedef struct {
    Place places[4];
    int n_places;
} Cover;

typedef enum {
    COVER_METHOD_BLUR,
    COVER_METHOD_PIXELATE,
    COVER_METHOD_FILL,
} CoverMethod;

typedef enum {
    COVER_SHAPE_ELLIPSE,
    COVER_SHAPE_BOX,
} CoverShape;

typedef struct {
    CoverMethod method;
    CoverShape shape;
    double margin; /* added on each side, as a fraction of the face's size */
} CoverStyle;

/* `frame` is mapped for writing. The cover's numbers are finite, and its sizes positive. */
void cover_apply(const Cover *cover, const CoverStyle *style, GstVideoFrame *frame);
