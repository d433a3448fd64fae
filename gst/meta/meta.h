/* QnetFacesMeta, the custom meta that carries a frame's faces. */
#pragma once

#include <gst/gst.h>
#include <qnet/face.h>

#define FACES_META_NAME "QnetFacesMeta"

/* What the named element tells the user when a frame comes without it. */
#define FACES_META_MISSING(element)                                                                \
    "A frame has no " FACES_META_NAME ". Put qnetdetect before " element                           \
    ", and after any element that flips, crops or adds borders."

/* The name of a custom query from the detector. An element downstream answers TRUE to be told of
 * each face at its first sighting, whatever `confirm` says. */
#define FACES_UNCONFIRMED_QUERY "QnetWantsUnconfirmedFaces"

/* The meta's content. */
typedef struct {
    int width, height; /* of the uncropped buffer that the coordinates refer to */
    gboolean inferred; /* the network saw this frame */
    QnetFaces faces;
} FrameFaces;

/* The plugin does this when it loads. Doing it again is harmless. */
void faces_meta_register(void);

/* Replaces any such meta on the writable `buffer`. Returns the new one's fields. */
const GstStructure *faces_meta_attach(GstBuffer *buffer, const FrameFaces *found);

/* FALSE if the buffer has no such meta. The faces are kept in `storage`, an array of QnetFace, so
 * they are valid until that changes. */
gboolean faces_meta_read(GstBuffer *buffer, GArray *storage, FrameFaces *found);
