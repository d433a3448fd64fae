/* The little that qnet needs to know of the boxes in an MP4 or QuickTime file. */
#pragma once

#include "common/bytes.h"

#include <qnet/frame.h>

/* Whether the last box reaches past the end of the file. */
gboolean mp4_is_cut_short(Bytes file);

/* Sets the video track's display matrix in a finished file. The muxers of GStreamer 1.22 leave
 * it out. */
gboolean mp4_set_orientation(const char *path, QnetOrientation orientation, GError **error);
