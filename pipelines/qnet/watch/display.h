/* The sink that shows the video. */
#pragma once

#include <gst/gst.h>

/* The element of that name or, for NULL, the best for the display. It is ready, and not floating;
 * the caller sets it to NULL. */
GstElement *display_open(const char *name, GError **error);
