/* What FFmpeg can write in place of what it read. */
#pragma once

#include "demuxer.h"

typedef struct {
    const AVOutputFormat *format; /* NULL if there is none */
    char options[64];             /* the muxer's, as "name=value:name=value" */
} Container;

/* The input's own kind. */
Container container_like(const Demuxer *demuxer);

/* "mp4", or "image2pipe" for a picture. */
Container container_named(const char *name);

gboolean container_is(const Container *container, const char *names);

/* Between commas, the usual one first. */
const char *container_get_extensions(const Container *container, enum AVCodecID video);

/* An empty file, with no output yet and no tag of FFmpeg's own. */
AVFormatContext *container_new_file(const Container *container);

/* The result is FFmpeg's. */
int container_write_header(const Container *container, AVFormatContext *file);

/* Whether a file can have this video and, if not NULL, this sound. Only a trial tells. */
gboolean container_takes(const Container *container, const AVCodecContext *video,
                         const AVCodecParameters *sound);

AVStream *container_add_video(AVFormatContext *file, const AVCodecContext *encoder);
AVStream *container_add_sound(AVFormatContext *file, const AVCodecParameters *sound);
