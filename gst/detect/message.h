/* The bus message, which programs written for OpenCV's facedetect element can read. */
#pragma once

#include "meta/meta.h"
#include "settings.h"

/* Tells one frame's set of faces from the next. A new id is larger than all before it, so a face
 * that takes another's place changes the sum. Zeros are the empty set. */
typedef struct {
    guint n_faces;
    guint64 id_sum;
} Roster;

/* Call for every frame. Brings the stream's `roster` up to date. */
gboolean message_is_due(Roster *roster, Updates updates, QnetFaces faces);

/* `meta` is the fields of the buffer's meta, which say the same as `found`. */
GstStructure *message_new(GstBuffer *buffer, const GstSegment *segment, const FrameFaces *found,
                          const GstStructure *meta);
