/* A video frame in the caller's memory. */
#pragma once

#include <qnet/common.h>

G_BEGIN_DECLS

#define QNET_MAX_FRAME_SIDE 16384

/* Named and laid out as in GStreamer. X is padding or alpha. */
typedef enum {
    QNET_FORMAT_RGB,
    QNET_FORMAT_BGR,
    QNET_FORMAT_RGBX,
    QNET_FORMAT_BGRX,
    QNET_FORMAT_XRGB,
    QNET_FORMAT_XBGR,
    QNET_FORMAT_GRAY8,
    QNET_FORMAT_I420,
    QNET_FORMAT_YV12,
    QNET_FORMAT_NV12,
    QNET_FORMAT_NV21,
    QNET_FORMAT_YUY2,
    QNET_FORMAT_UYVY,
    QNET_FORMAT_Y42B,
    QNET_FORMAT_Y444,
    QNET_FORMAT_P010_10LE,
    QNET_FORMAT_I420_10LE,
} QnetFormat;

typedef enum {
    QNET_MATRIX_BT601,
    QNET_MATRIX_BT709,
    QNET_MATRIX_BT2020,
    QNET_MATRIX_SMPTE240M,
    QNET_MATRIX_FCC,
} QnetMatrix;

/* What makes the stored picture upright. The values are those of GstVideoOrientationMethod. */
typedef enum {
    QNET_ORIENTATION_IDENTITY,
    QNET_ORIENTATION_ROTATE_90, /* clockwise */
    QNET_ORIENTATION_ROTATE_180,
    QNET_ORIENTATION_ROTATE_270,
    QNET_ORIENTATION_FLIP_HORIZONTAL,
    QNET_ORIENTATION_FLIP_VERTICAL,
    QNET_ORIENTATION_TRANSPOSE,
    QNET_ORIENTATION_ANTI_TRANSPOSE,
} QnetOrientation;

/* Everything after `strides` may be left zero. */
typedef struct {
    QnetFormat format;
    int width, height;
    const guint8 *planes[3];
    int strides[3]; /* bytes from one row to the next; may be negative */

    QnetMatrix matrix;   /* YUV only */
    gboolean full_range; /* YUV only: 0 to 255 rather than 16 to 235 */
    double pixel_aspect; /* a pixel's width over its height; 0 is square */
    gboolean interlaced; /* alternate rows were taken at different times */
    QnetOrientation orientation;
    struct {
        int x, y, width, height;
    } crop; /* the visible part; a width of 0 is the whole frame */
} QnetFrame;

G_END_DECLS
