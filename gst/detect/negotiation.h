/* Which caps qnetdetect takes and gives. */
#pragma once

#include <gst/gst.h>

void negotiation_add_pad_templates(GstElementClass *klass);

/* The caps that can face `caps` on the other pad: the same first, then other formats. */
GstCaps *negotiation_transform(GstCaps *caps, GstCaps *filter);

/* The output for `input`, out of those `allowed`, which this takes. */
GstCaps *negotiation_fixate(GstCaps *input, GstCaps *allowed);

/* The answer to a caps query on the sink pad, where the element could take `usable`, which this
 * takes. It puts a camera's best mode first. */
GstCaps *negotiation_offer(GstPad *sink_pad, GstCaps *usable, GstCaps *filter);

/* Whether these are the compressed caps that negotiation_offer() lets in, only so that the element
 * can say what is wrong with them. */
gboolean negotiation_is_jpeg(const GstCaps *caps);
