#include "image/copy.h"

#include <string.h>

#include "image/layout.h"

void qnet_frame_copy_clear(QnetFrameCopy *copy)
{
    g_free(copy->memory);
    *copy = (QnetFrameCopy){0};
}

gboolean qnet_frame_copy_take(QnetFrameCopy *copy, const QnetFrame *frame, GError **error)
{
    const int n_planes = qnet_format_get_layout(frame->format)->n_planes;
    gsize size = 0;

    for (int i = 0; i < n_planes; i++) {
        const QnetPlaneSize plane = qnet_frame_get_plane_size(frame, i);

        size += (gsize)plane.row_size * plane.n_rows;
    }
    if (size > copy->capacity) {
        qnet_frame_copy_clear(copy);
        copy->memory = g_try_malloc(size);
        if (!copy->memory) {
            g_set_error(error, QNET_ERROR, QNET_ERROR_NO_MEMORY,
                        "Not enough memory to keep a %dx%d frame", frame->width, frame->height);
            return FALSE;
        }
        copy->capacity = size;
    }

    guint8 *next = copy->memory;
    copy->frame = *frame;
    for (int i = 0; i < n_planes; i++) {
        const QnetPlaneSize plane = qnet_frame_get_plane_size(frame, i);

        copy->frame.planes[i] = next;
        copy->frame.strides[i] = plane.row_size;
        for (gssize y = 0; y < plane.n_rows; y++, next += plane.row_size)
            memcpy(next, frame->planes[i] + y * frame->strides[i], plane.row_size);
    }
    return TRUE;
}
