/* Keeps each track's best face as an aligned picture. */
#pragma once

#include "media/frame.h"
#include "meta/meta.h"

typedef struct Crops Crops;

/* The pictures are written to `folder` as ID.png. */
Crops *crops_new(const char *folder);
void crops_free(Crops *crops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crops, crops_free)

/* Saves those faces of the frame that are their tracks' best so far. */
gboolean crops_add_frame(Crops *crops, Frame *frame, const FrameFaces *found, GError **error);
