/* One displayed frame of a recording, or one page of a picture, in its own depth and colours. */
#pragma once

#include <libavutil/frame.h>
#include <qnet/cover.h>
#include <qnet/face.h>
#include <qnet/frame.h>
#include <vips/vips.h>

#if VIPS_MAJOR_VERSION == 8 && VIPS_MINOR_VERSION < 16
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VipsImage, g_object_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VipsSource, g_object_unref)
#endif

/* What shows through transparent pixels. */
typedef enum {
    BACKDROP_WHITE,
    BACKDROP_BLACK,
    BACKDROP_NONE, /* alpha is ignored */
    N_BACKDROPS,
} Backdrop;

typedef struct {
    guint64 index;         /* counts displayed frames, or pages, from 0 */
    gint64 time, duration; /* in nanoseconds. Times rise, from near 0; both are 0 for a page */
    gboolean is_page;      /* it stands alone: there is no motion to follow from the last one */
    int width, height;     /* as stored. A page may exceed QNET_MAX_FRAME_SIDE */
    QnetOrientation orientation;
    gboolean interlaced;

    /* The rest is for media/ alone. The pixels are in one of these two. */
    AVFrame *video;
    VipsImage *picture; /* in memory */
    /* Made on demand, where the engine cannot read the pixels as they are. */
    AVFrame *plain_video;
    VipsImage *plain_picture;
    guint8 *composite; /* on a backdrop */
} Frame;

/* Changing either leaves the other as it is. */
Frame *frame_copy(const Frame *frame);

void frame_free(Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_free)

/* The frame in a form that the engine reads; with most video that costs nothing. It is valid until
 * the frame is changed, freed, or viewed on another backdrop. People see BACKDROP_WHITE. */
gboolean frame_view(Frame *frame, Backdrop backdrop, QnetFrame *view, GError **error);

/* Whether the backdrop matters. Call it after viewing the frame on one. */
gboolean frame_is_transparent(const Frame *frame);

gboolean orientation_swaps_sides(QnetOrientation orientation);

/* That part of a view, which it must lie in. `x` and `y` are even. */
QnetFrame frame_view_part(const QnetFrame *view, int x, int y, int width, int height);

/* A view of the frame, or a part of one, as 8-bit RGB of that size in memory. */
VipsImage *frame_scale_view(const Frame *frame, const QnetFrame *view, int width, int height,
                            GError **error);

/* A new picture of the frame as it is displayed: upright 8-bit sRGB. It shows `part`, in stored
 * pixels and cut to the frame, or with NULL all. It has square pixels and is reduced to fit `side`
 * by `side`; with a `side` of 0 the pixels stay as they are. */
VipsImage *frame_render(Frame *frame, const QnetRect *part, int side, GError **error);

/* Hides the faces in `boxes`, which are in stored pixels, in the frame's own depth and colours.
 * Covers are opaque. Call it with no boxes too: it clears the colour of invisible pixels. */
gboolean frame_cover(Frame *frame, const QnetRect *boxes, guint n_boxes,
                     const QnetCoverStyle *style, GError **error);

/* A black frame with the size, time and orientation of `like`, and white where covers would be. */
Frame *frame_new_matte(const Frame *like, const QnetRect *boxes, guint n_boxes,
                       const QnetCoverStyle *style, GError **error);

/* Takes over the pixels in which `changed` differs from the view on white, whose form it has. */
gboolean frame_take_changes(Frame *frame, const QnetFrame *changed, GError **error);

/* The rest is for media/ alone. */

/* Drops what was made for views, once the pixels have changed. */
void frame_forget_views(Frame *frame);

/* A view's pixels, borrowed, as FFmpeg describes them; and those of a picture, as libvips does. */
AVFrame *frame_wrap_view(const QnetFrame *view);
VipsImage *frame_wrap_picture_view(const QnetFrame *view);
