/* Writes a changed video, with the input's sound, in a format like the input's. */
#pragma once

#include "containers.h"

#include <gst/video/video.h>

#define COPY_DEFAULT_QUALITY 90

typedef struct {
    Reader *reader;
    CopyFormat format;
    const char *path;
    int quality;   /* 1 to 100 */
    int n_threads; /* 0 is automatic */

    /* The rest starts as zero. */
    GstElement *encoder;
    GstVideoInfo first;
    gboolean was_scaled;
    guint64 n_decoded, n_encoded;
} Copy;

/* Ends `chain` in the file. No tag but a track's language gets there, so neither does a location
 * or a cover picture. */
void copy_build(Copy *copy, Chain *chain);

/* After the run, and before the reader is freed: completes the file, and says what it could not
 * keep. */
gboolean copy_finish(const Copy *copy, GError **error);
