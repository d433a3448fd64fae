/* Hides a face in a picture's own samples, whatever their depth, layout and colour space. */
#pragma once

#include <qnet/face.h>

G_BEGIN_DECLS

/* Blurring and pixelating both paint from a coarse grid of means alone, four cells along the face,
 * so no finer detail can be recovered and a close-up is as hidden as a distant face. */
typedef enum {
    QNET_COVER_BLUR,
    QNET_COVER_PIXELATE,
    QNET_COVER_FILL,
} QnetCoverMethod;

typedef enum {
    QNET_COVER_ELLIPSE,
    QNET_COVER_BOX,
} QnetCoverShape;

/* Start from QNET_COVER_STYLE_INIT. Both lengths are added on each side, as fractions of the
 * face's size. */
typedef struct {
    QnetCoverMethod method;
    QnetCoverShape shape;
    double margin;  /* wholly hidden */
    double feather; /* a rim outside the margin, over which a blur fades out */
    gpointer reserved[4];
} QnetCoverStyle;

#define QNET_COVER_STYLE_INIT                                                                      \
    {                                                                                              \
        .margin = 0.25, .feather = 0.04                                                            \
    }

/* In the processor's byte order. */
typedef enum {
    QNET_SAMPLE_UINT8,
    QNET_SAMPLE_UINT16,
    QNET_SAMPLE_FLOAT,
} QnetSampleType;

/* One component of a picture, such as Y, Cb, R or alpha, in a plane or interleaved. Leave zero
 * what does not apply. */
typedef struct {
    void *data;    /* the first sample */
    gssize stride; /* bytes from one row to the next; may be negative */
    int step;      /* bytes from one sample to the next */
    QnetSampleType type;
    int shift;        /* unused bits below a 16-bit sample's value: 6 in P010 */
    int sub_x, sub_y; /* a sample spans 2 to this power pixels: 1 and 1 for 4:2:0 chroma */
    float fill;       /* this component of black, before `shift` */
    /* Gets `fill` whatever the method. That makes a cover opaque in an alpha channel, and draws
     * its mask, rim and all, in a matte. */
    gboolean solid;
    gpointer reserved[4];
} QnetChannel;

/* A picture to paint on, of any size. Leave zero what does not apply. */
typedef struct {
    int width, height;
    const QnetChannel *channels;
    guint n_channels;
    gboolean interlaced; /* rows of 4:2:0 chroma belong to the two fields in turn */
    gpointer reserved[4];
} QnetCanvas;

/* Hides all that a face touches as it moves in straight lines through the `n_boxes` boxes of
 * `path`; one box is a face at rest. They are in pixels, and may pass the picture's edge. Samples
 * that colour no pixel of the cover or its rim keep every bit. */
QNET_API void qnet_cover_paint(const QnetCanvas *canvas, const QnetRect *path, guint n_boxes,
                               const QnetCoverStyle *style);

G_END_DECLS
