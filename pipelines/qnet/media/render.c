/* A frame as people see it, for showing. */
#include "frame.h"
#include "picture/picture.h"
#include "recording/convert.h"

#include <math.h>

static QnetFrame cut_view(const QnetFrame *view, const QnetRect *part)
{
    const int x = (int)fminf(fmaxf(part->x, 0), view->width - 1) & ~1;
    const int y = (int)fminf(fmaxf(part->y, 0), view->height - 1) & ~1;
    const int right = (int)fminf(fmaxf(ceilf(part->x + part->width), x + 1), view->width);
    const int bottom = (int)fminf(fmaxf(ceilf(part->y + part->height), y + 1), view->height);
    return frame_view_part(view, x, y, right - x, bottom - y);
}

/* swscale takes any format of video. */
static VipsImage *scale_video(const QnetFrame *view, int width, int height, GError **error)
{
    g_autoptr(AVFrame) wrapped = frame_wrap_view(view);
    g_autoptr(AVFrame) rgb = convert_frame(wrapped, AV_PIX_FMT_RGB24, width, height, error);
    if (!rgb)
        return NULL;
    VipsImage *image = vips_image_new_memory();
    vips_image_init_fields(image, width, height, 3, VIPS_FORMAT_UCHAR, VIPS_CODING_NONE,
                           VIPS_INTERPRETATION_sRGB, 1, 1);
    for (int y = 0; y < height; y++)
        vips_image_write_line(image, y, rgb->data[0] + (gssize)y * rgb->linesize[0]);
    return image;
}

/* libvips takes any size. */
static VipsImage *scale_picture(const QnetFrame *view, int width, int height, GError **error)
{
    g_autoptr(VipsImage) rows = frame_wrap_picture_view(view);
    g_autoptr(VipsImage) scaled = NULL;
    g_autoptr(VipsImage) rgb = NULL;
    g_autoptr(VipsImage) image = vips_image_new_memory();
    if (rows &&
        vips_resize(rows, &scaled, (double)width / view->width, "vscale",
                    (double)height / view->height, NULL) == 0 &&
        vips_colourspace(scaled, &rgb, VIPS_INTERPRETATION_sRGB, NULL) == 0 &&
        vips_image_write(rgb, image) == 0)
        return g_steal_pointer(&image);
    picture_set_error(error, "cannot convert its pixels");
    return NULL;
}

VipsImage *frame_scale_view(const Frame *frame, const QnetFrame *view, int width, int height,
                            GError **error)
{
    picture_init_library();
    return (frame->video ? scale_video : scale_picture)(view, width, height, error);
}

VipsImage *frame_render(Frame *frame, const QnetRect *part, int side, GError **error)
{
    QnetFrame view;
    if (!frame_view(frame, BACKDROP_WHITE, &view, error))
        return NULL;
    if (part)
        view = cut_view(&view, part);
    const double width = view.width * (side ? view.pixel_aspect : 1);
    const double scale = side ? MIN(side / MAX(width, view.height), 1) : 1;

    g_autoptr(VipsImage) scaled = frame_scale_view(frame, &view, MAX(lround(width * scale), 1),
                                                   MAX(lround(view.height * scale), 1), error);
    if (!scaled || frame->orientation == QNET_ORIENTATION_IDENTITY)
        return g_steal_pointer(&scaled);
    picture_set_orientation(scaled, frame->orientation);
    g_autoptr(VipsImage) turned = NULL;
    g_autoptr(VipsImage) upright = vips_image_new_memory();
    if (vips_autorot(scaled, &turned, NULL) == 0 && vips_image_write(turned, upright) == 0)
        return g_steal_pointer(&upright);
    picture_set_error(error, "cannot convert its pixels");
    return NULL;
}
