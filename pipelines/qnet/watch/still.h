/* A picture as a video that never ends. */
#pragma once

#include <gst/gst.h>

/* Whether the local file is a picture, by its first bytes and its name. */
gboolean still_is_picture(const char *path);

/* Whether a file of this MIME type and name is one. */
gboolean still_is_picture_type(const char *type, const char *name);

/* A source of its first page, upright. It is not floating. */
GstElement *still_open(const char *path, GError **error);
