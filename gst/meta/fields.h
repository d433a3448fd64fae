/* The names and types of the meta's fields: a frame's faces as structures, and back. */
#pragma once

#include "meta.h"

typedef enum {
    FACE_LIST_FACES,
    FACE_LIST_DOUBTFUL,
} FaceList;

/* Changes a face and its details, whose mesh is `mesh`. FALSE removes the face. */
typedef gboolean (*FaceEdit)(QnetFace *face, QnetFaceDetails *details, QnetPoint *mesh,
                             gconstpointer data);

/* Sets the fields that describe the frame as a whole, and leaves all others. */
void fields_set_frame(GstStructure *fields, const FrameFaces *found);

/* `details` is NULL, or has one for each face. */
void fields_set_faces(GstStructure *fields, FaceList list, QnetFaces faces,
                      const QnetFaceDetails *details);

/* Keeps the fields that others have added to a face. */
void fields_edit_faces(GstStructure *fields, FaceList list, FaceEdit edit, gconstpointer data);

/* Derives `json` from the other fields. Call it after every change. */
void fields_update_json(GstStructure *fields);

/* As faces_meta_read(), for the fields of `n` metas. */
FrameFaces *fields_read(const GstStructure *const *metas, guint n);
