/* Random, valid changes to a qnetdetect's properties. */
#pragma once

#include <gst/gst.h>

/* Sets one property, and reads it and the statistics back. */
void shuffle_property(GstElement *detect, GRand *random);

/* Sets every property to its default. */
void shuffle_undo(GstElement *detect);
