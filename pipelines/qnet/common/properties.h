/* An element's properties as long options. */
#pragma once

#include <gst/gst.h>
#include <qnet/model.h>

/* A context for the properties of `elements`, a NULL-terminated list that must outlive it. */
GOptionContext *properties_context_new(const char *operands, GstElement **elements);

/* Adds an option for each of those properties but the ones in `skip`. The present values are shown
 * as the defaults, and parsing sets them. */
void properties_add_options(GOptionContext *context, GstElement **elements,
                            const char *const *skip);

/* An element to keep settings in, not floating. `settings` are "name=value name=value" or NULL:
 * the program's own text, never the user's. */
GstElement *properties_element_new(const char *factory, const char *settings, GError **error);

/* Whether the command line set that property. */
gboolean properties_was_given(GstElement *element, const char *name);

/* A new, floating element of the same kind with the same settings. */
GstElement *properties_clone(GstElement *element);

/* Gives `to` the values of the properties that it shares with `from`. */
void properties_copy(GstElement *from, GstElement *to);

/* The settings that bear on its results, as "name=value name=value". */
char *properties_to_string(GstElement *element);

/* The digests of the models that properties_load_model() loaded for it, or "". */
char *properties_identify_models(GstElement *detector);

/* The model that a qnetdetect is set to. `detector` holds it and the refiner, so that no element
 * loads them again. */
QnetModel *properties_load_model(GstElement *detector, GError **error);
