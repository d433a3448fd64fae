/* Opens a camera in a mode that is fit for watching. */
#pragma once

#include <gst/gst.h>

/* A floating source for the V4L2 device at `path`, or for the first camera if that is NULL. */
GstElement *camera_open(const char *path, GError **error);
