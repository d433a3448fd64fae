/* Reads any input as frames: pictures through libvips, recordings through FFmpeg's libraries. */
#pragma once

#include "frame.h"
#include "input.h"

#define READER_DEFAULT_TIMEOUT 60

/* Each may be left zero. */
typedef struct {
    int timeout;   /* seconds without data after which the input fails */
    int n_threads; /* for the decoder, and for the encoder of a copy */
    /* Ends a live input in good order, and fails any other with G_IO_ERROR_CANCELLED. */
    GCancellable *cancellable;
    /* How many frames an earlier reading gave. With it, reader_seek() seldom has to decode its way
     * to a frame that it has not yet seen. */
    guint64 n_frames;
} ReaderOptions;

/* What reader_open() found. Use it from one thread at a time. */
typedef struct {
    const Input *input;
    ReaderOptions options;
    gboolean has_pages; /* a picture. An animation counts as a recording */
    gboolean can_seek;  /* a local file, or a picture from anywhere */
    gboolean is_live;   /* it has no end that is known beforehand */
    int width, height;  /* of the first frame, as stored */
    QnetOrientation orientation;
    gint64 duration;   /* in nanoseconds; 0 if unknown */
    double frame_rate; /* the usual one; 0 for pages */
    GError *outage;    /* why a camera's stream ended early. The frames before that are good */

    /* The rest is for media/ alone. One of these two is set. */
    struct Picture *picture;
    struct Recording *recording;
    struct Source *source;
    guint64 next_index;
} Reader;

/* `input` must outlive the reader. `options` may be NULL. Fails if the input is past a limit. */
Reader *reader_open(const Input *input, const ReaderOptions *options, GError **error);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* The next frame, which is the caller's to change and free. NULL at the end, and with `error` set
 * on a failure. The first time that it gets to the end, it warns of any damage. */
Frame *reader_read(Reader *reader, GError **error);

/* Makes frame `index` the next, exactly as reading from the start numbers them; past the end there
 * is no next. It needs `can_seek`. It decodes on if that is quicker than seeking. */
gboolean reader_seek(Reader *reader, guint64 index, GError **error);

/* How far into the input `frame` is, from 0 to 1, as far as that is known. */
double reader_get_fraction(const Reader *reader, const Frame *frame);
