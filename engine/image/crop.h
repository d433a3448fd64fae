/* A part of a frame at any place, size and angle, as pixels of four bytes. */
#pragma once

#include "geometry/affine.h"
#include "image/scaler.h"

typedef struct {
    QnetAffine to_frame; /* from the crop's pixels to the frame's, as stored */
    int width, height;
    QnetChannels channels;
} QnetCrop;

/* From the frame as stored to the picture on display: upright, and stretched until its pixels are
 * square. The origin stays where it is. */
QnetAffine qnet_frame_get_upright(const QnetFrame *frame);

/* An RGB crop about `centre`, which is in stored pixels. In the picture on display it is `side`
 * pixels wide and turned clockwise by `degrees`, so it shows a head with that roll upright. */
QnetCrop qnet_crop_around(const QnetFrame *frame, QnetPoint centre, double side, double degrees,
                          int width, int height);

/* Working memory. Use it from one thread at a time. */
typedef struct QnetCropper QnetCropper;

QnetCropper *qnet_cropper_new(void);
void qnet_cropper_free(QnetCropper *cropper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetCropper, qnet_cropper_free)

/* Writes the crop's pixels, black where the frame shows nothing. The frame must have passed
 * qnet_frame_check(). Allocates only for a size unlike the recent ones, and fails only for lack of
 * memory. */
gboolean qnet_cropper_run(QnetCropper *cropper, const QnetFrame *frame, const QnetCrop *crop,
                          guint8 *pixels, gssize stride, GError **error);
