/* Hides one face, or the path along which it may be, in a video frame. */
#pragma once

#include <gst/video/video.h>
#include <qnet/cover.h>

/* A face's centre and size, as fractions of the frame, so that it outlasts a change of caps. */
typedef struct {
    double x, y, width, height;
} Place;

/* Everything that a face touches as it moves in straight lines through `places`. */
typedef struct {
    Place places[5];
    guint n_places;
} Cover;

/* `covers` is an array of Cover, and `frame` is mapped for writing. */
void covers_paint(const GArray *covers, const QnetCoverStyle *style, GstVideoFrame *frame);
