/* Making and starting GStreamer elements, with errors that name the cause. */
#pragma once

#include <gst/gst.h>

/* Not floating. */
GstElement *element_new(const char *factory, GError **error);

/* Lets an element that is in no pipeline open its device. The caller sets it to NULL again. */
gboolean element_make_ready(GstElement *element, GError **error);
