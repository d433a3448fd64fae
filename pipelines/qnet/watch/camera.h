/* Opens a camera in a mode that is fit for watching. */
#pragma once

#include <gst/gst.h>

/* A source for the V4L2 device at `path` or, if that is NULL, for the lowest-numbered colour
 * camera. It is not floating. */
GstElement *camera_open(const char *path, GError **error);
