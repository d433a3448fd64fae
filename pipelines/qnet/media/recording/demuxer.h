/* Splits a source into packets whose times never go back, and notes the damage that it meets. */
#pragma once

#include "media/source.h"

typedef struct {
    Source *source;
    AVFormatContext *format;
    AVStream *video; /* the first video track */

    gboolean is_reading; /* complaints about a header are no sign of lost frames */
    gboolean is_cut_short, is_damaged;
    gboolean has_jumps; /* the clock started again, so no time can be sought */
    GArray *clocks;     /* one for each track */
    gint64 shift, end;  /* in AV_TIME_BASE: what mends the last jump; the latest time so far */
} Demuxer;

/* Keeps FFmpeg's log off the terminal. It is the only place where demuxers tell of damage. */
void demuxer_catch_log(void);

/* Starts at the beginning of the source, which must outlive it. */
Demuxer *demuxer_open(Source *source, GError **error);
void demuxer_free(Demuxer *demuxer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Demuxer, demuxer_free)

/* FALSE at the end, and with `error` set on a failure. Damage is skipped. */
gboolean demuxer_read(Demuxer *demuxer, AVPacket *packet, GError **error);

/* To the video's key frame at that time, or to somewhere near it. */
gboolean demuxer_seek(Demuxer *demuxer, gint64 pts);

/* A format that holds one picture, such as BMP. */
gboolean demuxer_is_picture(const Demuxer *demuxer);

gboolean demuxer_is_live(const Demuxer *demuxer);

/* At the end: the warning for a file that is cut short, or NULL. */
char *demuxer_describe_truncation(const Demuxer *demuxer);

/* Sets `error` to the cause of a failure to decode: what FFmpeg logged, or else the code. */
void demuxer_set_error(const Demuxer *demuxer, int code, GError **error);
