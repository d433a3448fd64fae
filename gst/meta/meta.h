/* QnetFacesMeta, the custom meta that carries a frame's faces. */
#pragma once

#include <gst/gst.h>
#include <qnet/face.h>
#include <qnet/frame.h>

#define FACES_META_NAME "QnetFacesMeta"

/* What the named element tells the user when a frame comes without it. */
#define FACES_META_MISSING(element)                                                                \
    "A frame has no " FACES_META_NAME ". Put qnetdetect before " element                           \
    ", and after any element that flips, crops or adds borders."

/* The name of a custom query from the detector, which a redactor downstream answers with TRUE. */
#define FACES_REDACTED_QUERY "QnetFacesAreRedacted"

/* The meta's content. */
typedef struct {
    int width, height; /* of the uncropped buffer that the coordinates refer to */
    gboolean inferred; /* the network saw this frame */
    QnetFaces faces;
    const QnetFaceDetails *details; /* NULL, or one for each face */
    QnetFaces doubtful;             /* hidden, but not drawn or counted; only boxes and scores */
    gboolean cut;                   /* the first frame of a new scene */
    QnetOrientation orientation;    /* gives the upright picture, to which poses refer */
    gboolean joined;                /* read from several metas, so two faces may have one id */
    QnetRect source; /* where the detector's whole frame lies after a crop; else all zero */
} FrameFaces;

static inline QnetRect frame_faces_get_source(const FrameFaces *found)
{
    return found->source.width ? found->source : (QnetRect){0, 0, found->width, found->height};
}

/* The plugin does this when it loads. Doing it again is harmless. */
void faces_meta_register(void);

/* Replaces every such meta on the writable `buffer`. Returns the new one's fields. */
const GstStructure *faces_meta_attach(GstBuffer *buffer, const FrameFaces *found);

/* The faces of all the buffer's metas, since a compositor leaves one for each of its inputs. NULL
 * if there is none, or one is malformed. One g_free() frees it all. */
FrameFaces *faces_meta_read(GstBuffer *buffer);

/* Gives `destination`, which shows the part `crop` of `source` scaled to `width` by `height`, the
 * faces that are in that part. */
void faces_meta_crop(GstBuffer *destination, GstBuffer *source, const QnetRect *crop, int width,
                     int height);
