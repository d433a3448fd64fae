/* Changes a video frame's pixel format, size or orientation, and nothing else about it. */
#pragma once

#include "media/ffmpeg.h"

#include <qnet/frame.h>

/* A new frame, which shares the pixels if nothing changes. YUV keeps its range and matrix. */
AVFrame *convert_frame(const AVFrame *frame, enum AVPixelFormat format, int width, int height,
                       GError **error);

/* To the nearest format whose samples are plain bytes or 16-bit words, if it has another. */
AVFrame *convert_to_paintable(const AVFrame *frame, GError **error);

/* A new frame that is upright. Its chroma must be halved alike in both directions, if at all. */
AVFrame *convert_turn(const AVFrame *frame, QnetOrientation orientation, GError **error);

/* A blank frame of that format and size, with the times and tags of `like`, if not NULL. */
AVFrame *convert_new_frame(const AVFrame *like, enum AVPixelFormat format, int width, int height,
                           GError **error);

gboolean convert_is_yuv(enum AVPixelFormat format);

/* What the frame declares, or else what is usual at its size. */
enum AVColorSpace convert_guess_matrix(const AVFrame *frame);

/* The orientation nearest to a display matrix, and the reverse. */
QnetOrientation convert_read_matrix(const gint32 matrix[9]);
void convert_write_matrix(QnetOrientation orientation, gint32 matrix[9]);
