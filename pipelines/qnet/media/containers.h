/* Chooses the container and the encoder for a copy. */
#pragma once

#include "reader.h"

/* What is added to the name of a copy whose own format cannot be written. */
#define CLIP_SUFFIX ".mp4"
#define PICTURE_SUFFIX ".png"

/* Fine enough for any timestamp, and a whole number of ticks at all the usual frame rates. */
#define MP4_TIMESCALE 120000

typedef enum {
    ROTATION_IN_PIXELS, /* there is no way to record it, so the picture is turned */
    ROTATION_IN_MATRIX,
    ROTATION_IN_EXIF,
} Rotation;

typedef struct {
    const char *codec; /* a media type */
    const char *factory, *settings;
    const char *quality; /* a format for the setting that takes it; may be NULL */
    int worst, best;
    const char *threads; /* the same for a number of threads */
    const char *parser;  /* what the muxers need after it; may be NULL */
} Encoder;

typedef struct {
    const char *caps;             /* of the files that are copied to it */
    const char *muxer, *settings; /* NULL for a bare stream or picture */
    const char *codecs[4];        /* the input's own is preferred, then the first */
    Rotation rotation;
    gboolean constant_rate; /* it has no timestamps */
} Container;

typedef struct {
    const Container *container;
    const Encoder *encoder;
    const char *suffix; /* empty when the input's format is kept */
} CopyFormat;

/* The closest to the input that the installed elements can write. If they can write nothing, it
 * is the usual format, and building the copy names what is missing. */
CopyFormat containers_choose(const Reader *reader);
