/* The scalers that were used last, for callers that scale many parts of each frame. */
#pragma once

#include "image/scaler.h"

/* Start from zeros. */
typedef struct {
    QnetScaler *scalers[32];
    guint n_made;
} QnetScalers;

void qnet_scalers_clear(QnetScalers *scalers);

/* As qnet_scaler_run(). Parts of one size share a scaler wherever they lie, so this allocates only
 * for a size unlike the recent ones. Fails only for lack of memory. */
gboolean qnet_scalers_run(QnetScalers *scalers, const QnetFrame *frame, const QnetScaling *scaling,
                          guint8 *pixels, gssize stride, GError **error);
