/* Plays a source through some filters, and connects again to a network camera that drops. */
#pragma once

#include <gst/gst.h>

typedef struct {
    const char *name;   /* for messages */
    GstElement *source; /* gives video in any encoding; NULL to read `uri` */
    const char *uri;
    GstElement *view; /* takes raw video */
    int timeout;      /* seconds without a frame after which it fails */
} PlayerOptions;

/* Returns when the source ends or the window is closed. */
gboolean player_run(const PlayerOptions *options, GError **error);
