/* Building pipelines from parts, and naming the package that a missing part is in. */
#pragma once

#include <gst/gst.h>

/* Settings for a queue of raw frames: enough to keep two threads busy, and little memory. */
#define FRAME_QUEUE "max-size-buffers=3 max-size-bytes=0 max-size-time=0"

/* Makes an element in `bin`, if that is not NULL, with the properties in `settings` ("name=value
 * name=value", or NULL). Settings are the program's own text, never the user's. */
GstElement *pipeline_add(GstElement *bin, const char *factory, const char *settings,
                         GError **error);

/* Lets an element that is in no pipeline open its device. The caller sets it to NULL again. */
gboolean pipeline_make_ready(GstElement *element, GError **error);

/* The open end of a branch that is being built. After a failure every further step does nothing,
 * so that only the last needs checking. */
typedef struct {
    GstElement *bin;
    GstPad *end; /* borrowed */
    GError *error;
} Chain;

/* Each links one more part to the end and returns it, or NULL after a failure. */
GstElement *chain_add(Chain *chain, const char *factory, const char *settings);
GstElement *chain_add_element(Chain *chain, GstElement *element);
GstElement *chain_add_filter(Chain *chain, GstCaps *caps);

/* Links the end to an element that is in the bin already, such as a muxer, and returns its pad. */
GstPad *chain_link(Chain *chain, GstElement *element);

/* Ends the branch in a sink that throws everything away. */
void chain_discard(Chain *chain);

/* Hands over the first failure, if there was one. */
gboolean chain_finish(Chain *chain, GError **error);

/* Such as "video/x-raw". Empty for NULL or empty caps. */
const char *pipeline_media_type(const GstCaps *caps);

gboolean pipeline_has_element(const char *factory);

/* The Debian package with that element, or with the decoder for that media type; else NULL. */
const char *pipeline_find_package(const char *name);
