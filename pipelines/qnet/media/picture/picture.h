/* Reads the pages of a picture, or the frames of an animated one, through libvips. */
#pragma once

#include "header.h"

/* On a page that was made float: the VipsBandFormat that it had. */
#define PICTURE_META_STORED_FORMAT "qnet-stored-format"

typedef struct Picture {
    const Reader *reader;
    PictureHeader header;
    char *path; /* of the open file, whatever has become of its name */
    guint64 n_pages;
    const char *extensions; /* of its format, between commas; the usual one first */
    GArray *tiff_pages;     /* a PictureHeader for each; NULL in other formats */
    GArray *starts;         /* an animation's times in nanoseconds, and its end; else NULL */

    VipsImage *strip; /* an animation's frames from `strip_start` on, one below another */
    guint64 strip_start, strip_next;
    gboolean has_warned;
} Picture;

/* Fills in the reader's facts. */
Picture *picture_open(Reader *reader, const PictureHeader *header, GError **error);
void picture_free(Picture *picture);

const PictureHeader *picture_get_header(const Picture *picture, guint64 index);

/* NULL past the last, and with `error` set on a failure. */
Frame *picture_read(Picture *picture, guint64 index, GError **error);

/* `n` pages of any file in that format, one below another and not yet decoded. */
VipsImage *picture_load(PictureFormat format, const char *path, int page, int n,
                        VipsFailOn fail_on);

/* For an animated PNG, whose frames FFmpeg reads without their orientation. */
QnetOrientation picture_read_png_orientation(const Source *file);

/* Starts libvips, which takes time. Any thread may call it, any number of times. */
void picture_init_library(void);

/* Sets `error` to `what` and the complaint of libvips. Returns FALSE. */
gboolean picture_set_error(GError **error, const char *what);

void picture_set_orientation(VipsImage *image, QnetOrientation orientation);

/* The sample for white, or for opaque. */
float picture_get_white(const VipsImage *image);

/* The bands before alpha and any others: 1, 3 or 4. */
int picture_count_colours(const VipsImage *image);
