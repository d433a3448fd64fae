/* Tells of faces in GStreamer's own metas, for elements that know nothing of qnet. */
#pragma once

#include "meta/meta.h"

#include <gst/video/video.h>

/* The whole pixels of the frame that `box` touches. */
GstVideoRectangle interop_clip(const QnetRect *box, const FrameFaces *found);

/* Replaces the regions of interest of type "face" on the writable `buffer`. */
void interop_attach_regions(GstBuffer *buffer, const FrameFaces *found);
