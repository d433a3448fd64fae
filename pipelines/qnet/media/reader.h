/* Decodes one input. Open it, link a branch to its video, then run it. */
#pragma once

#include "batch/inputs.h"
#include "common/pipeline.h"

#include <qnet/frame.h>

#define READER_DEFAULT_TIMEOUT 60

typedef struct {
    int timeout;           /* seconds without progress after which the input fails */
    int n_threads;         /* for the decoder; 0 is automatic */
    gboolean for_playback; /* allows hardware decoders, and skips pauses in the file */
} ReaderOptions;

/* The GOptionEntry for the timeout in those ReaderOptions. */
#define READER_TIMEOUT_OPTION(options)                                                             \
    {                                                                                              \
        "timeout", 0, 0, G_OPTION_ARG_INT, &(options)->timeout,                                    \
            "Give up on an input that stalls for this long [" G_STRINGIFY(                         \
                READER_DEFAULT_TIMEOUT) "]",                                                       \
            "SECONDS"                                                                              \
    }

/* What reader_open() found. */
typedef struct {
    const Input *input;
    GstElement *pipeline;
    GstPad *video;      /* the first video track, decoded */
    GPtrArray *sounds;  /* a GstPad for each sound track, not decoded */
    guint n_others;     /* further video tracks, subtitles and data */
    GstCaps *container; /* the file's type; may be NULL */
    const char *codec;  /* the video's media type */
    gboolean is_picture, is_live;
    QnetOrientation orientation;
    GstClockTime duration; /* may be GST_CLOCK_TIME_NONE */
} Reader;

/* `source` is a floating element to read from instead of the input's URI, or NULL. */
Reader *reader_open(const Input *input, GstElement *source, const ReaderOptions *options,
                    GError **error);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* Called on a streaming thread, with the frame's stream time. Return FALSE to end the run: with
 * `error` set, as a failure. The time that it takes does not count towards the timeout. */
typedef gboolean (*ReaderFunc)(GstPad *pad, GstBuffer *buffer, GstClockTime time, gpointer data,
                               GError **error);

/* Counts the buffers that pass `pad` as progress and hands them to `func`, which is never called
 * once reader_run() has returned. */
void reader_watch(Reader *reader, GstPad *pad, ReaderFunc func, gpointer data);

/* Plays to the end, discarding the tracks that were not linked. Warns of a file that is damaged or
 * cut short, and fails if it gives no frame at all. */
gboolean reader_run(Reader *reader, GError **error);
