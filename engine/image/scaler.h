/* Part of a frame to upright pixels of four bytes, in one pass over its planes. */
#pragma once

#include "image/layout.h"

typedef enum {
    QNET_CHANNELS_RGB,
    QNET_CHANNELS_BGR,
    QNET_CHANNELS_GREY, /* luma, in the first byte */
} QnetChannels;

typedef struct {
    QnetArea source;   /* inside the frame as stored */
    int width, height; /* of the result, which is upright */
    QnetChannels channels;
} QnetScaling;

/* Tables and rows for one scaling of one kind of frame. Use it from one thread at a time. */
typedef struct QnetScaler QnetScaler;

/* Frames must have passed qnet_frame_check(). Fails only for lack of memory. */
QnetScaler *qnet_scaler_new(const QnetFrame *frame, const QnetScaling *scaling, GError **error);
void qnet_scaler_free(QnetScaler *scaler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetScaler, qnet_scaler_free)

/* Whether qnet_scaler_new() would make the same scaler again. */
gboolean qnet_scaler_suits(const QnetScaler *scaler, const QnetFrame *frame,
                           const QnetScaling *scaling);

/* Writes the result's pixels and nothing else. Allocates nothing. */
void qnet_scaler_run(QnetScaler *scaler, const QnetFrame *frame, guint8 *pixels, gssize stride);
