/* Decodes the first video track of a recording, and finds any frame of it again. */
#pragma once

#include "demuxer.h"

/* Gets each packet of the other tracks. It may keep the contents. */
typedef gboolean (*PacketFunc)(AVPacket *packet, gpointer data, GError **error);

typedef struct Recording {
    Reader *reader;
    Demuxer *demuxer;
    AVCodecContext *decoder;
    AVRational frame_rate;
    gint32 matrix[9];  /* how the frames are displayed; all zero if nothing says */
    gint64 origin;     /* the timestamp of time 0, in the track's time base */
    AVFrame *next;     /* decoded, and not yet read; may be NULL */
    guint64 n_decoded; /* the index of the frame that the decoder gives next */
    gint64 last_pts, last_duration;
    gboolean needs_key;

    GArray *marks;      /* a FrameMark for each frame so far; NULL if the input cannot seek */
    gboolean has_times; /* the marks can be sought */
    gboolean was_surveyed, has_warned;
    guint64 n_bad_frames;
    int refused_width, refused_height; /* atomic */

    GQueue early_packets; /* of other tracks, from before the first frame */
    PacketFunc take_packet;
    gpointer packet_data;
} Recording;

/* Decodes the first frame, and fills in the reader's facts. */
Recording *recording_open(Reader *reader, GError **error);
void recording_free(Recording *recording);

Frame *recording_read(Recording *recording, GError **error);
gboolean recording_seek(Recording *recording, guint64 index, GError **error);
