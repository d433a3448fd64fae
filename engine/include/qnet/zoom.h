/* Scales a part of a frame, whose edges may lie between pixels, to a frame of the same format. */
#pragma once

#include <qnet/face.h>
#include <qnet/frame.h>

G_BEGIN_DECLS

/* Working memory. Use it from one thread at a time. */
typedef struct QnetZoom QnetZoom;

QNET_API QnetZoom *qnet_zoom_new(void);
QNET_API void qnet_zoom_free(QnetZoom *zoom);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnetZoom, qnet_zoom_free)

/* Fills the planes of `result`, which must be writable, with `part` of `frame`, cut to the frame.
 * It enlarges linearly and reduces by area; the fields of an interlaced frame are blended. */
QNET_API gboolean qnet_zoom_run(QnetZoom *zoom, const QnetFrame *frame, QnetRect part,
                                const QnetFrame *result, GError **error);

G_END_DECLS
