/* Where a frame's samples lie in memory. */
#pragma once

#include <qnet/frame.h>

#include "geometry/rect.h"

typedef struct {
    int plane;
    int offset, step;     /* in samples: to a row's first, and from one to the next */
    int x_shift, y_shift; /* subsampling */
} QnetComponent;

typedef struct {
    gboolean yuv;
    int n_planes;
    int sample_size; /* bytes; two are little-endian */
    int spare_bits;  /* unused bits at the top of a two-byte sample */
    /* Y, U, V or R, G, B. Components that share a plane share their vertical subsampling. */
    QnetComponent components[3];
} QnetLayout;

const QnetLayout *qnet_format_get_layout(QnetFormat format);

/* Whether the fields are in range and agree. The other functions need a frame that passes. */
gboolean qnet_frame_check(const QnetFrame *frame, GError **error);

/* The crop, cut to the frame. */
QnetArea qnet_frame_get_visible_area(const QnetFrame *frame);

typedef struct {
    int row_size; /* bytes, up to the last that is read */
    int n_rows;
} QnetPlaneSize;

QnetPlaneSize qnet_frame_get_plane_size(const QnetFrame *frame, int plane);

/* An orientation as steps: mirror the stored picture's axes, then exchange them. */
typedef struct {
    gboolean flip_x, flip_y, transpose;
} QnetTurn;

QnetTurn qnet_orientation_get_turn(QnetOrientation orientation);

/* The frame, described so that faces whose roll is `quarters` right angles clockwise come out
 * upright, and then mirrored or not. */
QnetFrame qnet_frame_turn(const QnetFrame *frame, int quarters, gboolean mirrored);
