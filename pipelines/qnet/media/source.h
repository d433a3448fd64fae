/* An input's bytes, from a file, a pipe or a server, with a timeout. */
#pragma once

#include "ffmpeg.h"
#include "reader.h"

#define SOURCE_MAX_PEEKED_SIZE (256 << 20)
#define SOURCE_HEAD_SIZE 2048
#define SOURCE_MAX_PIXELS 300000000

typedef struct Source {
    const Input *input;
    ReaderOptions options;
    char *url;                     /* for FFmpeg; NULL for a file or pipe */
    AVIOContext *io;               /* NULL for a live protocol, which its demuxer opens */
    guint8 head[SOURCE_HEAD_SIZE]; /* the first bytes, padded with zeros */
    gboolean is_series;            /* of pictures, joined end to end */

    int fd; /* of a file or pipe, else -1 */
    gboolean is_file;
    gint64 position;

    gint64 deadline;
    gboolean has_stalled;
    gboolean is_leaving; /* the server has said goodbye, so silence is the end */
} Source;

Source *source_open(const Input *input, const ReaderOptions *options, GError **error);

/* Another reader of the same file, at its start. */
Source *source_duplicate(const Source *file);

void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Makes a pipe or a download a file in memory. */
gboolean source_load(Source *source, GError **error);

/* Gives the source the whole timeout again. */
void source_renew(Source *source);

/* What a demuxer of this source needs: the interruption, and the protocols that it may open. */
void source_restrict(Source *source, AVFormatContext *format);

/* Whether a read failed by a stall or by cancellation, which `error` then says. */
gboolean source_was_interrupted(const Source *source, GError **error);

/* After a read has come short: FFmpeg's code for why, or 0 if that was the end. */
int source_get_failure(const Source *source);

/* From a file, or from the first SOURCE_MAX_PEEKED_SIZE bytes of an unread source. Takes nothing
 * away, and returns how many bytes there were. */
gsize source_read_bytes(const Source *source, guint64 offset, guint8 *bytes, gsize size);

/* The same for a number, with zeros past the end. `order` is G_BIG_ENDIAN or G_LITTLE_ENDIAN. */
guint64 source_read_number(const Source *source, guint64 offset, int size, int order);

/* Refuses a picture or frame that is past the limit. */
gboolean source_check_size(gint64 width, gint64 height, gboolean is_video, GError **error);
