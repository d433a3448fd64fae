/* Finds a face again by its pixels, in frames that the network does not see. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

#define QNET_PATCH_SIDE 16

typedef struct {
    gint16 cells[QNET_PATCH_SIDE][QNET_PATCH_SIDE];
    double sum, spread; /* of the cells, and of their squared distances from the mean */
    QnetPoint bias;     /* where the search finds it in its own frame, in cells */
} QnetPatch;

/* Frames must have passed qnet_frame_check(). Returns FALSE if the box has too little detail. */
gboolean qnet_patch_take(QnetPatch *patch, const QnetFrame *frame, QnetRect box);

/* Looks within a third of the box's size, and says how far the box must move to fit. Returns FALSE
 * if nothing there is much like the patch. */
gboolean qnet_patch_find(const QnetPatch *patch, const QnetFrame *frame, QnetRect box,
                         QnetPoint *shift);
