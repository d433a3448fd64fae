/* Moves faces along with a picture that another element scales, flips or crops. */
#pragma once

#include "meta.h"

/* `type` and `data` are those of a GstMetaTransformFunction, and `storage` holds the faces of
 * `found`. Faces that leave the picture are removed. FALSE if it cannot be told where they go. */
gboolean faces_transform(FrameFaces *found, GArray *storage, GQuark type, gconstpointer data);
