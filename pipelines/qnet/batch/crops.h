/* Keeps each track's best face as an aligned picture. */
#pragma once

#include <gst/gst.h>
#include <qnet/face.h>
#include <qnet/frame.h>

typedef struct Crops Crops;

/* The pictures are written to `folder` as ID.png. */
Crops *crops_new(const char *folder, QnetOrientation orientation);
void crops_free(Crops *crops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crops, crops_free)

/* Saves those faces of the frame that is passing `pad` that are their tracks' best so far. */
gboolean crops_add_frame(Crops *crops, GstPad *pad, GstBuffer *buffer, QnetFaces faces,
                         GError **error);
