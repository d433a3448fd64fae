/* Finds the faces in an input's frames, by passing each through a qnetdetect. */
#pragma once

#include "media/frame.h"
#include "meta/meta.h"

typedef struct FaceFinder FaceFinder;

/* `detector` only holds the settings. Its regions are taken to be in the picture as displayed, and
 * a `search` of `auto` is `thorough` on pages. `to_hide` makes it act as it does before a
 * qnetredact, and search recordings with `deep-sweep`. */
FaceFinder *face_finder_new(GstElement *detector, gboolean to_hide);
void face_finder_free(FaceFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FaceFinder, face_finder_free)

/* Give it the frames in order. `found` is in stored pixels, and valid until the next call. No id
 * is on two pages. */
gboolean face_finder_find(FaceFinder *finder, Frame *frame, FrameFaces *found, GError **error);
