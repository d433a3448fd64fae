/* Writes an input's frames again, changed, with its sound and in its format. */
#pragma once

#include "reader.h"

/* What follows the input's name where its format cannot be written. */
#define COPY_CLIP_SUFFIX ".mp4"
#define COPY_PICTURE_SUFFIX ".png"

typedef struct Copy Copy;

/* Chooses the format. The reader is at its start, and outlives the copy.
 * `quality` is from 1 to 100, or 0 for a copy of about the input's size. */
Copy *copy_new(Reader *reader, int quality, GError **error);

/* Instead a plain H.264 video in MP4, with the input's size, times and orientation but no sound.
 * Give it frames from frame_new_matte(). */
Copy *copy_new_matte(Reader *reader, GError **error);

void copy_free(Copy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Copy, copy_free)

/* One of the two above, or the format's extension for a stream whose name lacks it, or "". */
char *copy_make_suffix(const Copy *copy);

gboolean copy_start(Copy *copy, const char *path, GError **error);

/* Takes the reader's sound from now on. copy_add() does that, so it is needed only where the
 * reader is past its first frame by then. */
gboolean copy_follow(Copy *copy, GError **error);

/* Takes each frame of one pass in order, at once or some frames later. */
gboolean copy_add(Copy *copy, Frame *frame, GError **error);

/* Completes the file and reads it back: fails unless it holds all the frames and sound that the
 * reader gave. Says what it could not keep. */
gboolean copy_finish(Copy *copy, GError **error);
