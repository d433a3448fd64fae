/* A frame that outlives its caller's memory. */
#pragma once

#include <qnet/frame.h>

/* Start from zeros. */
typedef struct {
    QnetFrame frame;
    guint8 *memory;
    gsize capacity;
} QnetFrameCopy;

void qnet_frame_copy_clear(QnetFrameCopy *copy);

/* The frame must have passed qnet_frame_check(). Allocates only for a larger frame than before, and
 * fails only for lack of memory. */
gboolean qnet_frame_copy_take(QnetFrameCopy *copy, const QnetFrame *frame, GError **error);
