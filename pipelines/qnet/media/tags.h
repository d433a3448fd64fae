/* Keeps an input's tags, which may hold a location or a cover picture, out of its copy. */
#pragma once

#include <gst/gst.h>

/* Lets no chapter pass `pad`, and no tag but the track's language. Put it before any parser. */
void tags_strip(GstPad *pad);
