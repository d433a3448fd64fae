/* A mapped frame of any format, seen as grids of samples to paint on. */
#pragma once

#include <gst/video/video.h>

/* One of Y, U, V, R, G, B or A. Samples deeper than 8 bits are little-endian 16-bit words. */
typedef struct {
    guint8 *data;
    ptrdiff_t stride; /* bytes from one row to the next */
    int step;         /* bytes from one sample to the next */
    int width, height;
    int sub_x, sub_y; /* 1 where a sample spans two pixels, else 0 */
    int depth, shift; /* a sample's bits, and the unused bits below them */
} Channel;

typedef struct {
    const GstVideoInfo *info;
    int width, height;
    int n_channels;
    Channel channels[GST_VIDEO_MAX_COMPONENTS];
} Canvas;

/* An opaque colour, as a sample for each of a canvas's channels. */
typedef struct {
    guint16 samples[GST_VIDEO_MAX_COMPONENTS];
} Ink;

/* How much ink each pixel takes, from 0 to 255. Position and size are even, so that a chroma
 * sample is wholly inside or outside. A stride of 0 repeats one row. */
typedef struct {
    const guint8 *data;
    ptrdiff_t stride;
    int x, y, width, height;
} Mask;

/* The canvas borrows `frame`. */
Canvas canvas_of_frame(GstVideoFrame *frame);

/* 0xRRGGBB in the stream's own matrix and range. */
Ink canvas_ink(const Canvas *canvas, guint32 rgb);

/* The mask may pass the canvas's edge. Samples that it does not cover keep every bit. */
void canvas_blend(const Canvas *canvas, const Mask *mask, const Ink *ink);
