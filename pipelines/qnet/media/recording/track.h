/* A track of a copy, and the count of what went into it. */
#pragma once

#include "media/ffmpeg.h"

typedef struct {
    AVFormatContext *file;
    AVStream *stream;
    gint64 last_dts, next_dts; /* in the stream's time base */
    guint64 n_packets, n_bytes;
} Track;

/* Takes the packet's contents, whose times are in `base`. Where they are missing or go back, it
 * follows the last. */
gboolean track_write(Track *track, AVPacket *packet, AVRational base, GError **error);

/* Reads the finished file back, and fails unless it holds what went into those Tracks. `name` is
 * the input's. */
gboolean tracks_check(const GPtrArray *tracks, const char *path, const char *name, GError **error);
