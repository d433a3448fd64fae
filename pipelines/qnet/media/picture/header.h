/* What a picture's header says of how it was saved, and libvips does not tell. */
#pragma once

#include "media/source.h"

/* No real file has so many parts of one kind. */
#define PICTURE_MAX_PARTS 100000

typedef enum {
    PICTURE_NONE, /* for FFmpeg to read */
    PICTURE_JPEG,
    PICTURE_PNG,
    PICTURE_TIFF,
    PICTURE_WEBP,
    PICTURE_HEIF,
    PICTURE_GIF,
} PictureFormat;

typedef struct {
    PictureFormat format;
    guint32 width, height; /* that a JPEG or a TIFF claims; else 0 */
    gboolean is_lossy;
    int quality;             /* of a JPEG, on libjpeg's scale */
    gboolean is_420;         /* a JPEG's chroma */
    gboolean lists_previews; /* a JPEG has the index of the Multi-Picture Format */
    guint64 scan_offset;     /* where a JPEG's pixels begin */
    guint64 end;             /* of its bytes, if that was sought and found; else 0 */
    int grey_depth;          /* 1, 2 or 4 for grey of so few bits, else 0 */

    /* Each page of a TIFF has a header of its own. */
    int page;
    gboolean is_reduced; /* it is marked as a smaller version of another */
    gboolean is_raw;     /* a camera's raw file, of which libvips would read only the preview */
    gboolean is_planar_ycbcr;  /* libvips would garble it */
    gboolean is_bare_ycbcr;    /* libvips hands over its samples as if they were RGB */
    double ycbcr_weights[3];   /* of red, green and blue in luma */
    double ycbcr_levels[3][2]; /* for zero and for the most, in each band */
} PictureHeader;

/* A source that may be a picture is made a file. One that is past the limit, or of which libvips
 * would read only a part, is refused. */
gboolean picture_read_header(Source *source, PictureHeader *header, GError **error);

/* Where the first chunk of a type has its data, or 0 if `last` or the end comes before it. */
guint64 picture_find_png_chunk(const Source *file, const char *wanted, const char *last);

/* Where a PNG's animation control chunk has its data, or 0 if it is not animated. */
guint64 picture_find_png_animation(const Source *file);
