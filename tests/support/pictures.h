/* RGB pictures for tests, and frames made from them without the engine's help. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

#define N_FORMATS (QNET_FORMAT_I420_10LE + 1)
#define N_ORIENTATIONS (QNET_ORIENTATION_ANTI_TRANSPOSE + 1)

/* The face in the 512x600 portrait, by the float YuNet in ONNX Runtime. */
#define PORTRAIT_BOX ((QnetRect){182.9F, 120.5F, 170.3F, 212.5F})

typedef struct {
    int width, height;
    guint8 rgb[];
} Picture;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, g_free)

Picture *picture_new(int width, int height, guint8 grey);
guint8 *picture_at(const Picture *picture, int x, int y);

/* Squares of random colours. */
Picture *picture_new_mosaic(int width, int height, int square, guint32 seed);

/* The portrait, scaled. */
Picture *picture_new_portrait(int width, int height);

/* Whatever does not fit is left out. */
void picture_paste(Picture *picture, const Picture *part, int x, int y);

/* Pastes the portrait at a width, and returns where its face is. */
QnetRect picture_add_portrait(Picture *picture, int x, int y, int width);

/* Where a point of the upright picture lies in a stored one of this size. */
void find_stored_point(QnetOrientation orientation, int width, int height, double *x, double *y);

/* The picture that `orientation` turns into this one. */
Picture *picture_new_stored(const Picture *upright, QnetOrientation orientation);

/* An RGB frame that borrows the picture's pixels. */
QnetFrame picture_as_frame(const Picture *picture);

/* Encodes in the format, matrix and range of `kind`. Rows are `padding` bytes apart, and each plane
 * ends at a page that cannot be read. */
QnetFrame *frame_new(const Picture *picture, QnetFrame kind, int padding);
void frame_free(QnetFrame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetFrame, frame_free)

/* Those of red, green and blue. */
const double *matrix_luma_shares(QnetMatrix matrix);
