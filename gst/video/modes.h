/* Ranks a camera's modes. Left alone, it gives its largest, which over USB may be very slow. */
#pragma once

#include <gst/gst.h>

/* The best of `modes` for someone who would like `width` x `height`, with its size and rate fixed.
 * Among equals it is the first. Empty if `modes` is. */
GstCaps *modes_choose(const GstCaps *modes, int width, int height);
