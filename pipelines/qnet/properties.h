/* An element's properties as long options. */
#pragma once

#include <gst/gst.h>

/* Adds an option for each writable property that `element` has of its own, except those in the
 * NULL-terminated `skip`. Its present values are shown as the defaults, and parsing sets them.
 * `group` names the options in --help-GROUP. */
void properties_add_options(GOptionContext *context, GstElement *element, const char *group,
                            const char *const *skip);

/* Whether the command line set that property. */
gboolean properties_was_given(GstElement *element, const char *name);

/* A new, floating element of the same kind with the same settings. */
GstElement *properties_clone(GstElement *element);

/* Gives `to` the values of the properties that it shares with `from`. */
void properties_copy(GstElement *from, GstElement *to);
