/* Which sizes qnetframe takes and gives. */
#pragma once

#include <gst/gst.h>

/* The caps that can face `caps` on the other pad: the same, at any size. */
GstCaps *frame_caps_transform(GstCaps *caps, GstCaps *filter);

/* The output for `input`, out of those `allowed`, which this takes. It has the input's size or,
 * where only one side is given, its shape. */
GstCaps *frame_caps_fixate(GstCaps *input, GstCaps *allowed);
