#include "frame.h"

#include "picture/picture.h"
#include "recording/convert.h"
#include "video/orientation.h"

/* What the engine reads in place. Of two names for a QnetFormat, the first has no alpha. */
static const struct {
    enum AVPixelFormat ffmpeg;
    QnetFormat engine;
} formats[] = {
    {AV_PIX_FMT_YUV420P, QNET_FORMAT_I420}, {AV_PIX_FMT_YUV422P, QNET_FORMAT_Y42B},
    {AV_PIX_FMT_YUV444P, QNET_FORMAT_Y444}, {AV_PIX_FMT_YUV420P10LE, QNET_FORMAT_I420_10LE},
    {AV_PIX_FMT_GRAY8, QNET_FORMAT_GRAY8},  {AV_PIX_FMT_RGB24, QNET_FORMAT_RGB},
    {AV_PIX_FMT_BGR24, QNET_FORMAT_BGR},    {AV_PIX_FMT_RGB0, QNET_FORMAT_RGBX},
    {AV_PIX_FMT_RGBA, QNET_FORMAT_RGBX},
};

static const enum AVColorSpace matrices[] = {
    [QNET_MATRIX_BT601] = AVCOL_SPC_SMPTE170M,   [QNET_MATRIX_BT709] = AVCOL_SPC_BT709,
    [QNET_MATRIX_BT2020] = AVCOL_SPC_BT2020_NCL, [QNET_MATRIX_SMPTE240M] = AVCOL_SPC_SMPTE240M,
    [QNET_MATRIX_FCC] = AVCOL_SPC_FCC,
};

void frame_forget_views(Frame *frame)
{
    av_frame_free(&frame->plain_video);
    g_clear_object(&frame->plain_picture);
    g_clear_pointer(&frame->composite, g_free);
}

Frame *frame_copy(const Frame *frame)
{
    Frame *copy = g_new(Frame, 1);
    *copy = (Frame){frame->index, frame->time,   frame->duration,    frame->is_page,
                    frame->width, frame->height, frame->orientation, frame->interlaced};
    if (frame->video) {
        copy->video = av_frame_clone(frame->video);
    } else {
        copy->picture = vips_image_new_memory();
        if (vips_image_write(frame->picture, copy->picture) != 0)
            g_error("cannot copy a picture: %s", vips_error_buffer());
    }
    return copy;
}

void frame_free(Frame *frame)
{
    frame_forget_views(frame);
    av_frame_free(&frame->video);
    g_clear_object(&frame->picture);
    g_free(frame);
}

gboolean orientation_swaps_sides(QnetOrientation orientation)
{
    return orientation_get_turn(orientation).a == 0;
}

/* Views */

static gboolean describe_video(const AVFrame *video, QnetFrame *view)
{
    const AVRational aspect = video->sample_aspect_ratio;
    *view = (QnetFrame){
        .width = video->width,
        .height = video->height,
        .planes = {video->data[0], video->data[1], video->data[2]},
        .strides = {video->linesize[0], video->linesize[1], video->linesize[2]},
        .full_range = video->color_range == AVCOL_RANGE_JPEG,
        .pixel_aspect = aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1,
        .interlaced = FRAME_IS_INTERLACED(video),
    };
    for (QnetMatrix i = 0; i < G_N_ELEMENTS(matrices); i++)
        if (matrices[i] == convert_guess_matrix(video))
            view->matrix = i;
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        view->format = formats[i].engine;
        if (formats[i].ffmpeg == video->format)
            return TRUE;
    }
    return FALSE;
}

static enum AVPixelFormat choose_plain_format(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    if (layout->flags & AV_PIX_FMT_FLAG_ALPHA)
        return AV_PIX_FMT_RGBA;
    if (!convert_is_yuv(format))
        return AV_PIX_FMT_RGB24;
    return layout->log2_chroma_h   ? AV_PIX_FMT_YUV420P
           : layout->log2_chroma_w ? AV_PIX_FMT_YUV422P
                                   : AV_PIX_FMT_YUV444P;
}

static gboolean view_video(Frame *frame, QnetFrame *view, GError **error)
{
    const AVFrame *video = frame->video;
    if (describe_video(video, view))
        return TRUE;
    if (!frame->plain_video)
        frame->plain_video = convert_frame(video, choose_plain_format(video->format), video->width,
                                           video->height, error);
    return frame->plain_video && describe_video(frame->plain_video, view);
}

/* The share of the samples that are above `level`, in 255ths. */
static double measure_above(VipsImage *image, double level)
{
    g_autoptr(VipsImage) above = NULL;
    double share = 0;
    if (vips_more_const1(image, &above, level, NULL) == 0)
        vips_avg(above, &share, NULL);
    return share;
}

/* To 8 bits, as bright as a viewer can make it. Instruments put 10 to 14 bits low in 16. In floats
 * white is usually 1, with highlights far above it, but measurements can have any range. */
static int expose(VipsImage *colours, VipsImage **exposed)
{
    double most = 0;
    if (colours->BandFmt == VIPS_FORMAT_UCHAR)
        return vips_copy(colours, exposed, NULL);
    if (vips_max(colours, &most, NULL) != 0)
        return -1;
    if (colours->BandFmt == VIPS_FORMAT_USHORT)
        return most < 1 << 14 && colours->Bands < 4 ? vips_scale(colours, exposed, NULL)
                                                    : vips_msb(colours, exposed, NULL);
    if (2 * measure_above(colours, 1) >= measure_above(colours, 0))
        return vips_scale(colours, exposed, NULL);
    return vips_linear1(colours, exposed, 255 / MIN(most, 1), 0.5, "uchar", TRUE, NULL);
}

/* sRGB in 8 bits, with alpha if there is any. */
static VipsImage *make_plain_picture(VipsImage *image)
{
    g_autoptr(VipsImage) scope = vips_image_new();
    VipsImage **step = (VipsImage **)vips_object_local_array(VIPS_OBJECT(scope), 7);
    const int n_colours = picture_count_colours(image);
    if (vips_extract_band(image, &step[0], 0, "n", n_colours, NULL) || expose(step[0], &step[1]) ||
        vips_copy(step[1], &step[2], "interpretation",
                  n_colours == 4   ? VIPS_INTERPRETATION_CMYK
                  : n_colours == 1 ? VIPS_INTERPRETATION_B_W
                                   : VIPS_INTERPRETATION_sRGB,
                  NULL) ||
        vips_colourspace(step[2], &step[3], VIPS_INTERPRETATION_sRGB, NULL))
        return NULL;
    if (image->Bands == n_colours)
        return vips_image_copy_memory(step[3]);
    return vips_extract_band(image, &step[4], n_colours, NULL) ||
                   vips_linear1(step[4], &step[5], 255 / picture_get_white(image), 0.5, "uchar",
                                TRUE, NULL) ||
                   vips_bandjoin2(step[3], step[5], &step[6], NULL)
               ? NULL
               : vips_image_copy_memory(step[6]);
}

static gboolean view_picture(Frame *frame, QnetFrame *view, GError **error)
{
    VipsImage *image = frame->picture;
    if (image->BandFmt != VIPS_FORMAT_UCHAR || image->Type == VIPS_INTERPRETATION_CMYK ||
        image->Bands == 2 || image->Bands > 4) {
        if (!frame->plain_picture)
            frame->plain_picture = make_plain_picture(image);
        image = frame->plain_picture;
    }
    if (!image)
        return picture_set_error(error, "cannot convert its pixels");
    *view = (QnetFrame){
        .format = image->Bands == 1   ? QNET_FORMAT_GRAY8
                  : image->Bands == 3 ? QNET_FORMAT_RGB
                                      : QNET_FORMAT_RGBX,
        .width = image->Xsize,
        .height = image->Ysize,
        .planes = {image->data},
        .strides = {VIPS_IMAGE_SIZEOF_LINE(image)},
        .pixel_aspect = 1,
    };
    return TRUE;
}

static gboolean is_opaque(const QnetFrame *rgba)
{
    guint8 alpha = 255;
    for (gssize y = 0; y < rgba->height && alpha == 255; y++)
        for (int x = 0; x < rgba->width; x++)
            alpha &= rgba->planes[0][y * rgba->strides[0] + 4 * x + 3];
    return alpha == 255;
}

static void compose(Frame *frame, int backdrop, QnetFrame *view)
{
    if (!frame->composite)
        frame->composite = g_malloc_n(view->height, (gsize)3 * view->width);
    guint8 *to = frame->composite;
    for (gssize y = 0; y < view->height; y++) {
        const guint8 *from = view->planes[0] + y * view->strides[0];
        for (int x = 0; x < view->width; x++, from += 4)
            for (int i = 0; i < 3; i++)
                *to++ = (from[i] * from[3] + backdrop * (255 - from[3]) + 127) / 255;
    }
    view->format = QNET_FORMAT_RGB;
    view->planes[0] = frame->composite;
    view->strides[0] = 3 * view->width;
}

gboolean frame_view(Frame *frame, Backdrop backdrop, QnetFrame *view, GError **error)
{
    if (!(frame->video ? view_video : view_picture)(frame, view, error))
        return FALSE;
    view->orientation = frame->orientation;
    const gboolean has_alpha = view->format == QNET_FORMAT_RGBX &&
                               !(frame->video && frame->video->format == AV_PIX_FMT_RGB0);
    if (has_alpha && backdrop != BACKDROP_NONE && !is_opaque(view))
        compose(frame, backdrop == BACKDROP_WHITE ? 255 : 0, view);
    return TRUE;
}

gboolean frame_is_transparent(const Frame *frame)
{
    return frame->composite != NULL;
}

static enum AVPixelFormat ffmpeg_format(QnetFormat format)
{
    gsize i = 0;
    while (formats[i].engine != format)
        i++;
    return formats[i].ffmpeg;
}

QnetFrame frame_view_part(const QnetFrame *view, int x, int y, int width, int height)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(ffmpeg_format(view->format));
    QnetFrame part = *view;
    part.width = width;
    part.height = height;
    for (int i = 0; i < av_pix_fmt_count_planes(ffmpeg_format(view->format)); i++)
        part.planes[i] += (gssize)(y >> (i ? layout->log2_chroma_h : 0)) * view->strides[i] +
                          (gssize)(x >> (i ? layout->log2_chroma_w : 0)) * layout->comp[i].step;
    return part;
}

AVFrame *frame_wrap_view(const QnetFrame *view)
{
    AVFrame *video = av_frame_alloc();
    video->format = ffmpeg_format(view->format);
    video->width = view->width;
    video->height = view->height;
    video->colorspace = convert_is_yuv(video->format) ? matrices[view->matrix] : AVCOL_SPC_RGB;
    video->color_range =
        view->full_range || !convert_is_yuv(video->format) ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    for (gsize i = 0; i < G_N_ELEMENTS(view->planes); i++) {
        video->data[i] = (guint8 *)view->planes[i];
        video->linesize[i] = view->strides[i];
    }
    return video;
}

VipsImage *frame_wrap_picture_view(const QnetFrame *view)
{
    const int n_bands = av_pix_fmt_desc_get(ffmpeg_format(view->format))->comp[0].step;
    const int stride = view->strides[0];
    g_autoptr(VipsImage) rows =
        vips_image_new_from_memory(view->planes[0], (gsize)stride * view->height, stride / n_bands,
                                   view->height, n_bands, VIPS_FORMAT_UCHAR);
    g_autoptr(VipsImage) cut = NULL;
    VipsImage *image = NULL;
    if (rows)
        rows->Type = n_bands == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
    if (rows && vips_crop(rows, &cut, 0, 0, view->width, view->height, NULL) == 0)
        vips_extract_band(cut, &image, 0, "n", MIN(n_bands, 3), NULL);
    return image;
}
