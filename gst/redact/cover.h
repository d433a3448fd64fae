/* Hides one face, or the path along which it may be, in a video frame. */
#pragma once

#include <gst/video/video.h>
#include <qnet/cover.h>

/* A face's centre and size, as fractions of the detector's frame, so that it outlasts a change of
 * caps and stays on the face under a moving crop. */
typedef struct {
    double x, y, width, height;
} Place;

/* Everything that a face touches as it moves in straight lines through `places`. */
typedef struct {
    Place places[5];
    guint n_places;
} Cover;

/* `source` is where the detector's frame lies, in the pixels of `box`. */
Place place_of_box(QnetRect box, QnetRect source);

/* `covers` is an array of Cover, and `frame` is mapped for writing. */
void covers_paint(const GArray *covers, QnetRect source, const QnetCoverStyle *style,
                  GstVideoFrame *frame);
