/* Made-up frames with made-up faces, and a way to read their pixels that shares nothing with the
 * elements' own. */
#pragma once

#include "support.h"

/* A frame's samples as GStreamer unpacks them, at their own depth. */
typedef struct {
    int width, height;
    guint16 (*pixels)[4]; /* AYUV or ARGB */
} Picture;

void picture_clear(Picture *picture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Picture, picture_clear)

/* 30 frames a second. `fields`, such as "colorimetry=bt709", may replace that and be empty. */
GstCaps *picture_caps(const char *format, int width, int height, const char *fields);

/* Seeded noise in every byte, padding included. Rows are `padding` pixels longer than usual. */
GstBuffer *picture_noise(GstCaps *caps, int padding);

/* A frame with `byte` in every byte. */
GstBuffer *picture_flat(GstCaps *caps, guint8 byte);

/* A copy of `frame` that shares no memory, with a meta that says that the network saw `faces`. */
GstBuffer *picture_with_faces(GstBuffer *frame, const QnetFace *faces, guint n_faces);

Picture picture_read(GstBuffer *buffer, GstCaps *caps);
const guint16 *picture_at(const Picture *picture, int x, int y);
gboolean picture_differs(const Picture *a, const Picture *b, int x, int y);

/* Fails unless all bytes between the rows of the two frames are the same. */
void picture_assert_same_padding(GstBuffer *a, GstBuffer *b, GstCaps *caps);

/* How far the pixel's centre is outside `rect`; negative inside. */
double picture_distance(QnetRect rect, int x, int y);

/* Fails with the pixel's position unless `condition` holds. */
#define assert_pixel(condition, x, y)                                                              \
    G_STMT_START                                                                                   \
    {                                                                                              \
        if (!(condition))                                                                          \
            g_error("%s: at %d,%d: %s", G_STRLOC, x, y, #condition);                               \
    }                                                                                              \
    G_STMT_END

/* Gives the harness's element a bus. The messages on it keep the element alive until it is freed.
 */
typedef GstElement Listener;
Listener *listener_new(GstHarness *harness);
void listener_free(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)

/* The text of the next error or warning, as `type` says, or NULL. */
char *listener_pop(Listener *listener, GstMessageType type);
