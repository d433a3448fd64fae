/* Carries a sound track into a copy: packet for packet, or else encoded anew. */
#pragma once

#include "container.h"
#include "track.h"

#include <libswresample/swresample.h>

typedef struct {
    Track track;
    AVRational time_base; /* the input's */
    gint64 origin;        /* the timestamp of the copy's time 0 */

    /* The latest packets that an edit list hides, which the decoder needs before the first that it
     * shows. */
    GQueue pre_roll;
    guint pre_roll_length;
    gboolean has_begun;

    /* NULL unless the sound is encoded. */
    AVCodecContext *decoder, *encoder;
    SwrContext *resampler;
    gint64 next_pts;
} Sound;

/* Adds a track to `file`. NULL if the sound is of no kind that FFmpeg knows. */
Sound *sound_new(const AVStream *input, const Container *container, const AVCodecContext *video,
                 AVFormatContext *file);
void sound_free(Sound *sound);

/* Takes the packet's contents. NULL ends the track. */
gboolean sound_add(Sound *sound, AVPacket *packet, GError **error);
