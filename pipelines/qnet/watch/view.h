/* From raw video to the screen: turns it upright, finds and shows the faces, and counts frames. */
#pragma once

#include <gst/gst.h>

/* Elements that are in no bin yet. The view takes references to them. */
typedef struct {
    GstElement *detector;
    GstElement *redactor, *framer; /* either may be NULL */
    GstElement *sink;
    gboolean shows_rate;
} ViewParts;

/* A bin with the pad "sink". It is not floating. */
GstElement *view_new(const ViewParts *parts, GError **error);

/* Says how many frames were shown, once the view has stopped. */
void view_report(GstElement *view);
