#include "convert.h"

#include "video/orientation.h"

#include <libswscale/swscale.h>

#define MATRIX_ONE (1 << 16)

gboolean convert_is_yuv(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    return layout->nb_components >= 3 && !(layout->flags & AV_PIX_FMT_FLAG_RGB);
}

enum AVColorSpace convert_guess_matrix(const AVFrame *frame)
{
    if (frame->colorspace != AVCOL_SPC_UNSPECIFIED && frame->colorspace != AVCOL_SPC_RGB)
        return frame->colorspace;
    const gboolean is_jpeg =
        frame->color_range == AVCOL_RANGE_JPEG && convert_is_yuv(frame->format);
    return frame->height > 576 && !is_jpeg ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

AVFrame *convert_new_frame(const AVFrame *like, enum AVPixelFormat format, int width, int height,
                           GError **error)
{
    g_autoptr(AVFrame) frame = av_frame_alloc();
    frame->format = format;
    frame->width = width;
    frame->height = height;
    if (like)
        av_frame_copy_props(frame, like);
    return ffmpeg_check(av_frame_get_buffer(frame, 0), "cannot hold a frame", error)
               ? g_steal_pointer(&frame)
               : NULL;
}

static gboolean is_full_range(const AVFrame *frame)
{
    return convert_is_yuv(frame->format) ? frame->color_range == AVCOL_RANGE_JPEG
                                         : frame->color_range != AVCOL_RANGE_MPEG;
}

AVFrame *convert_frame(const AVFrame *frame, enum AVPixelFormat format, int width, int height,
                       GError **error)
{
    if (format == frame->format && width == frame->width && height == frame->height)
        return av_frame_clone(frame);
    g_autoptr(AVFrame) result = convert_new_frame(frame, format, width, height, error);
    if (!result)
        return NULL;
    const enum AVColorSpace matrix = convert_guess_matrix(frame);
    if (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_RGB) {
        result->colorspace = AVCOL_SPC_RGB;
        result->color_range = AVCOL_RANGE_JPEG;
    } else if (convert_is_yuv(format) && !convert_is_yuv(frame->format)) {
        result->colorspace = matrix;
        result->color_range = AVCOL_RANGE_MPEG;
    }
    if (g_str_has_prefix(av_get_pix_fmt_name(format), "yuvj"))
        result->color_range = AVCOL_RANGE_JPEG;

    struct SwsContext *scaler = sws_alloc_context();
    av_opt_set_int(scaler, "srcw", frame->width, 0);
    av_opt_set_int(scaler, "srch", frame->height, 0);
    av_opt_set_int(scaler, "src_format", frame->format, 0);
    av_opt_set_int(scaler, "src_range", is_full_range(frame), 0);
    av_opt_set_int(scaler, "dstw", width, 0);
    av_opt_set_int(scaler, "dsth", height, 0);
    av_opt_set_int(scaler, "dst_format", format, 0);
    av_opt_set_int(scaler, "dst_range", is_full_range(result), 0);
    av_opt_set_int(scaler, "sws_flags", SWS_BILINEAR | SWS_ACCURATE_RND, 0);
    int outcome = sws_init_context(scaler, NULL, NULL);
    if (outcome >= 0) {
        const int *table = sws_getCoefficients(matrix);
        sws_setColorspaceDetails(scaler, table, is_full_range(frame), table, is_full_range(result),
                                 0, 1 << 16, 1 << 16);
        outcome = sws_scale(scaler, (const guint8 *const *)frame->data, frame->linesize, 0,
                            frame->height, result->data, result->linesize);
    }
    sws_freeContext(scaler);
    return ffmpeg_check(outcome, "cannot convert its pixels", error) ? g_steal_pointer(&result)
                                                                     : NULL;
}

static gboolean is_paintable(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    const guint64 plain = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_ALPHA;
    if (layout->flags & ~plain || !sws_isSupportedInput(format) || !sws_isSupportedOutput(format) ||
        g_str_has_prefix(layout->name, "yuvj") ||
        (convert_is_yuv(format) && av_pix_fmt_count_planes(format) != layout->nb_components))
        return FALSE;
    for (int i = 0; i < layout->nb_components; i++)
        if (layout->comp[i].shift || layout->comp[i].depth < 8 || layout->comp[i].depth > 16)
            return FALSE;
    return TRUE;
}

static gboolean has_alpha(const AVFrame *frame)
{
    if (frame->format != AV_PIX_FMT_PAL8)
        return (av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
    const guint32 *palette = (const guint32 *)frame->data[1];
    for (int y = 0; y < frame->height; y++)
        for (int x = 0; x < frame->width; x++)
            if (palette[frame->data[0][(gssize)y * frame->linesize[0] + x]] >> 24 != 0xff)
                return TRUE;
    return FALSE;
}

AVFrame *convert_to_paintable(const AVFrame *frame, GError **error)
{
    g_autoptr(AVFrame) renamed = av_frame_clone(frame);
    /* These are older names for formats in full range. */
    const char *name = av_get_pix_fmt_name(frame->format);
    if (g_str_has_prefix(name, "yuvj")) {
        g_autofree char *plain = g_strconcat("yuv", name + strlen("yuvj"), NULL);
        renamed->format = av_get_pix_fmt(plain);
        renamed->color_range = AVCOL_RANGE_JPEG;
    }
    if (is_paintable(renamed->format) && renamed->linesize[0] > 0)
        return g_steal_pointer(&renamed);
    /* Rows that run upwards. A frame that shares its pixels gets a plain copy. */
    if (is_paintable(renamed->format))
        return ffmpeg_check(av_frame_make_writable(renamed), "cannot hold a frame", error)
                   ? g_steal_pointer(&renamed)
                   : NULL;

    const gboolean alpha = has_alpha(frame);
    enum AVPixelFormat best = AV_PIX_FMT_NONE;
    for (const AVPixFmtDescriptor *layout = NULL; (layout = av_pix_fmt_desc_next(layout));)
        if (is_paintable(av_pix_fmt_desc_get_id(layout)))
            best = av_find_best_pix_fmt_of_2(best, av_pix_fmt_desc_get_id(layout), renamed->format,
                                             alpha, NULL);
    if (frame->format == AV_PIX_FMT_PAL8)
        best = alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
    return convert_frame(renamed, best, frame->width, frame->height, error);
}

AVFrame *convert_turn(const AVFrame *frame, QnetOrientation orientation, GError **error)
{
    const Turn turn = orientation_get_turn(orientation);
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    AVFrame *result = convert_new_frame(frame, frame->format, turn.a ? frame->width : frame->height,
                                        turn.a ? frame->height : frame->width, error);
    for (int i = 0; result && i < layout->nb_components; i++) {
        const AVComponentDescriptor *part = &layout->comp[i];
        const int shift = i == 1 || i == 2 ? layout->log2_chroma_w : 0;
        const gssize width = AV_CEIL_RSHIFT(result->width, shift);
        const gssize height = AV_CEIL_RSHIFT(result->height, shift);
        const gssize step = part->step, stride = frame->linesize[part->plane];
        const gssize across = turn.a * step + turn.c * stride,
                     down = turn.b * step + turn.d * stride;
        const guint8 *corner = frame->data[part->plane] + part->offset -
                               (turn.a + turn.c < 0 ? across * (width - 1) : 0) -
                               (turn.b + turn.d < 0 ? down * (height - 1) : 0);
        for (gssize y = 0; y < height; y++)
            for (gssize x = 0; x < width; x++)
                memcpy(result->data[part->plane] + part->offset +
                           y * result->linesize[part->plane] + x * step,
                       corner + y * down + x * across, part->depth > 8 ? 2 : 1);
    }
    return result;
}

QnetOrientation convert_read_matrix(const gint32 matrix[9])
{
    QnetOrientation best = QNET_ORIENTATION_IDENTITY;
    double best_match = 0;
    for (QnetOrientation i = 0; i <= QNET_ORIENTATION_ANTI_TRANSPOSE; i++) {
        const Turn turn = orientation_get_turn(i);
        const double match = (double)turn.a * matrix[0] + (double)turn.b * matrix[1] +
                             (double)turn.c * matrix[3] + (double)turn.d * matrix[4];
        if (match > best_match) {
            best = i;
            best_match = match;
        }
    }
    return best;
}

void convert_write_matrix(QnetOrientation orientation, gint32 matrix[9])
{
    const Turn turn = orientation_get_turn(orientation);
    const gint32 values[9] = {turn.a * MATRIX_ONE,
                              turn.b * MATRIX_ONE,
                              0,
                              turn.c * MATRIX_ONE,
                              turn.d * MATRIX_ONE,
                              0,
                              0,
                              0,
                              1 << 30};
    memcpy(matrix, values, sizeof values);
}
