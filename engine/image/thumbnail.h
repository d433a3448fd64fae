/* Small grey pictures of a frame, from a few samples of it. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

#define QNET_THUMBNAIL_MAX_COLUMNS 32

/* Fills `cells`, row by row. Each is the mean of 2x2 samples, spread evenly, of luma or green.
 * Outside the visible area, its edge repeats. The frame must have passed qnet_frame_check(). */
void qnet_thumbnail_take(const QnetFrame *frame, QnetRect part, int columns, int rows,
                         guint8 *cells);
