/* A cover's shape: the pixels that it hides, and the rim over which it fades out. */
#pragma once

#include <qnet/cover.h>

#define QNET_MASK_MAX_OUTLINES 16

typedef struct {
    int begin, end;
} QnetSpan;

/* Nested outlines, each one span for each row. The first is wholly hidden, and each of the others
 * is a step of the rim. */
typedef struct {
    QnetSpan across, down; /* the bounds; empty if the cover misses the picture */
    int n_outlines;
    QnetSpan *spans; /* `n_outlines` for each row of `down` */
} QnetMask;

void qnet_mask_init(QnetMask *mask, const QnetCanvas *canvas, const QnetRect *path, guint n_boxes,
                    const QnetCoverStyle *style);
void qnet_mask_clear(QnetMask *mask);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnetMask, qnet_mask_clear)

/* The bounds, in a channel's samples. */
void qnet_mask_get_bounds(const QnetMask *mask, const QnetCanvas *canvas,
                          const QnetChannel *channel, QnetSpan *across, QnetSpan *down);

/* For each outline, the samples in a channel's row that colour any of its pixels. Outlines that
 * miss the row are empty spans within the next. */
void qnet_mask_get_row(const QnetMask *mask, const QnetCanvas *canvas, const QnetChannel *channel,
                       int row, QnetSpan spans[QNET_MASK_MAX_OUTLINES]);

static inline int qnet_span_length(QnetSpan span)
{
    return span.end - span.begin;
}
