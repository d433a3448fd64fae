/* Changes a frame's pixels, in its own depth and colours. */
#include "frame.h"
#include "picture/picture.h"
#include "recording/convert.h"

/* The arrays hold QnetChannel: the colours, then alpha if there is any, then any others. */

static GArray *list_video_channels(const AVFrame *video)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(video->format);
    const gboolean is_yuv = convert_is_yuv(video->format);
    const gboolean is_limited =
        is_yuv ? video->color_range != AVCOL_RANGE_JPEG
               : layout->nb_components < 3 && video->color_range == AVCOL_RANGE_MPEG;
    GArray *channels = g_array_new(FALSE, FALSE, sizeof(QnetChannel));
    for (int i = 0; i < layout->nb_components; i++) {
        const AVComponentDescriptor *part = &layout->comp[i];
        const gboolean is_alpha =
            layout->flags & AV_PIX_FMT_FLAG_ALPHA && i == layout->nb_components - 1;
        const gboolean is_chroma = is_yuv && (i == 1 || i == 2);
        const int black = is_chroma ? 128 : is_limited ? 16 : 0;
        const QnetChannel channel = {
            .data = video->data[part->plane] + part->offset,
            .stride = video->linesize[part->plane],
            .step = part->step,
            .type = part->depth > 8 ? QNET_SAMPLE_UINT16 : QNET_SAMPLE_UINT8,
            .sub_x = is_chroma ? layout->log2_chroma_w : 0,
            .sub_y = is_chroma ? layout->log2_chroma_h : 0,
            .fill = is_alpha ? (1 << part->depth) - 1 : black << (part->depth - 8),
            .solid = is_alpha,
        };
        g_array_append_val(channels, channel);
    }
    return channels;
}

static GArray *list_picture_channels(VipsImage *image)
{
    const QnetSampleType type = image->BandFmt == VIPS_FORMAT_UCHAR    ? QNET_SAMPLE_UINT8
                                : image->BandFmt == VIPS_FORMAT_USHORT ? QNET_SAMPLE_UINT16
                                                                       : QNET_SAMPLE_FLOAT;
    const int n_colours = picture_count_colours(image);
    GArray *channels = g_array_new(FALSE, FALSE, sizeof(QnetChannel));
    for (int i = 0; i < image->Bands; i++) {
        const QnetChannel channel = {
            .data = image->data + i * VIPS_IMAGE_SIZEOF_ELEMENT(image),
            .stride = VIPS_IMAGE_SIZEOF_LINE(image),
            .step = VIPS_IMAGE_SIZEOF_PEL(image),
            .type = type,
            /* In CMYK, black is all of every ink. */
            .fill = i >= n_colours || n_colours == 4 ? picture_get_white(image) : 0,
            .solid = i >= n_colours,
        };
        g_array_append_val(channels, channel);
    }
    return channels;
}

/* Makes the pixels the frame's own. */
static GArray *open_channels(Frame *frame, GError **error)
{
    if (frame->picture)
        return list_picture_channels(frame->picture);
    return ffmpeg_check(av_frame_make_writable(frame->video), "cannot hold a frame", error)
               ? list_video_channels(frame->video)
               : NULL;
}

static guint8 *find_sample(const QnetChannel *channel, int x, int y)
{
    return (guint8 *)channel->data + (y >> channel->sub_y) * channel->stride +
           (gssize)(x >> channel->sub_x) * channel->step;
}

static gsize sample_size(const QnetChannel *channel)
{
    return channel->type == QNET_SAMPLE_UINT8 ? 1 : channel->type == QNET_SAMPLE_UINT16 ? 2 : 4;
}

/* Covers */

static gboolean has_alpha(const Frame *frame)
{
    return frame->video
               ? (av_pix_fmt_desc_get(frame->video->format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0
               : frame->picture->Bands == picture_count_colours(frame->picture) + 1;
}

/* An editor can bring back what was merely made transparent. Chroma that several pixels share
 * stays, since a neighbour may show it. */
static void clear_invisible(const Frame *frame, const GArray *channels)
{
    static const guint8 zero[sizeof(float)];
    const QnetChannel *first = (const QnetChannel *)channels->data;
    const QnetChannel *alpha = first + channels->len - 1;
    const gsize size = sample_size(alpha);
    for (int y = 0; y < frame->height; y++) {
        for (int x = 0; x < frame->width; x++) {
            const guint8 *opacity = find_sample(alpha, x, y);
            if (opacity[0] || memcmp(opacity, zero, size) != 0)
                continue;
            for (const QnetChannel *colour = first; colour < alpha; colour++)
                if (!colour->sub_x)
                    memset(find_sample(colour, x, y), 0, size);
        }
    }
}

static void paint(const Frame *frame, const GArray *channels, const QnetRect *boxes, guint n_boxes,
                  const QnetCoverStyle *style)
{
    const QnetCanvas canvas = {frame->width, frame->height, (const QnetChannel *)channels->data,
                               channels->len, frame->interlaced};
    for (guint i = 0; i < n_boxes; i++)
        qnet_cover_paint(&canvas, &boxes[i], 1, style);
}

gboolean frame_cover(Frame *frame, const QnetRect *boxes, guint n_boxes,
                     const QnetCoverStyle *style, GError **error)
{
    if (n_boxes == 0 && !has_alpha(frame))
        return TRUE;
    g_autoptr(GArray) channels = open_channels(frame, error);
    if (!channels)
        return FALSE;
    if (has_alpha(frame))
        clear_invisible(frame, channels);
    paint(frame, channels, boxes, n_boxes, style);
    frame_forget_views(frame);
    return TRUE;
}

Frame *frame_new_matte(const Frame *like, const QnetRect *boxes, guint n_boxes,
                       const QnetCoverStyle *style, GError **error)
{
    AVFrame *video = convert_new_frame(NULL, AV_PIX_FMT_GRAY8, like->width, like->height, error);
    if (!video)
        return NULL;
    memset(video->data[0], 0, (gsize)video->linesize[0] * video->height);
    if (like->video)
        video->sample_aspect_ratio = like->video->sample_aspect_ratio;
    Frame *matte = g_new(Frame, 1);
    *matte = (Frame){like->index, like->time,   like->duration,    like->is_page,
                     like->width, like->height, like->orientation, .video = video};

    g_autoptr(GArray) channels = list_video_channels(video);
    g_array_index(channels, QnetChannel, 0).fill = 255;
    g_array_index(channels, QnetChannel, 0).solid = TRUE;
    paint(matte, channels, boxes, n_boxes, style);
    return matte;
}

/* Changes that were made to a view */

/* A byte for each pixel, which is set where the two views differ. */
static guint8 *compare_views(const QnetFrame *before, const QnetFrame *after)
{
    g_autoptr(AVFrame) first = frame_wrap_view(before);
    g_autoptr(AVFrame) second = frame_wrap_view(after);
    g_autoptr(GArray) old = list_video_channels(first);
    g_autoptr(GArray) new = list_video_channels(second);
    guint8 *differs = g_malloc0_n(before->height, before->width);
    for (guint i = 0; i < old->len; i++) {
        const QnetChannel *a = &g_array_index(old, QnetChannel, i);
        const QnetChannel *b = &g_array_index(new, QnetChannel, i);
        guint8 *next = differs;
        for (int y = 0; y < before->height; y++)
            for (int x = 0; x < before->width; x++)
                *next++ |= *find_sample(a, x, y) != *find_sample(b, x, y);
    }
    return differs;
}

static VipsImage *convert_like(const QnetFrame *view, VipsImage *like)
{
    g_autoptr(VipsImage) scope = vips_image_new();
    VipsImage **step = (VipsImage **)vips_object_local_array(VIPS_OBJECT(scope), 4);
    const int n_colours = picture_count_colours(like);
    if (!(step[0] = frame_wrap_picture_view(view)) ||
        vips_colourspace(step[0], &step[1],
                         n_colours == 4   ? VIPS_INTERPRETATION_CMYK
                         : n_colours == 3 ? VIPS_INTERPRETATION_sRGB
                                          : VIPS_INTERPRETATION_B_W,
                         NULL) ||
        vips_linear1(step[1], &step[2], picture_get_white(like) / 255.0, 0, NULL) ||
        vips_cast(step[2], &step[3], like->BandFmt, NULL))
        return NULL;
    return vips_image_copy_memory(step[3]);
}

/* Channels that `from` lacks, such as alpha, get their fill. */
static void copy_samples(const Frame *frame, const GArray *to, const GArray *from,
                         const guint8 *wanted)
{
    for (guint i = 0; i < to->len; i++) {
        const QnetChannel *channel = &g_array_index(to, QnetChannel, i);
        const guint8 byte = channel->fill;
        const guint16 word = channel->fill;
        const void *fills[] = {&byte, &word, &channel->fill};
        const guint8 *next = wanted;
        for (int y = 0; y < frame->height; y++)
            for (int x = 0; x < frame->width; x++)
                if (*next++)
                    memcpy(find_sample(channel, x, y),
                           channel->solid ? fills[channel->type]
                                          : find_sample(&g_array_index(from, QnetChannel, i), x, y),
                           sample_size(channel));
    }
}

static gboolean merge_changes(Frame *frame, const QnetFrame *view, const QnetFrame *changed,
                              GError **error)
{
    g_autofree guint8 *differs = compare_views(view, changed);
    g_autoptr(AVFrame) wrapped = frame_wrap_view(changed);
    g_autoptr(Frame) converted = g_new0(Frame, 1);
    if (frame->video)
        converted->video =
            convert_frame(wrapped, frame->video->format, frame->width, frame->height, error);
    else if (!(converted->picture = convert_like(changed, frame->picture)))
        picture_set_error(error, "cannot convert its pixels");
    g_autoptr(GArray) from =
        converted->video || converted->picture ? open_channels(converted, error) : NULL;
    g_autoptr(GArray) to = from ? open_channels(frame, error) : NULL;
    if (to)
        copy_samples(frame, to, from, differs);
    return to != NULL;
}

gboolean frame_take_changes(Frame *frame, const QnetFrame *changed, GError **error)
{
    QnetFrame view;
    if (!frame_view(frame, BACKDROP_WHITE, &view, error))
        return FALSE;
    g_autoptr(AVFrame) wrapped = frame_wrap_view(changed);
    const gboolean is_taken =
        frame->video && frame->video->format == wrapped->format
            ? ffmpeg_check(av_frame_make_writable(frame->video), "cannot hold a frame", error) &&
                  ffmpeg_check(av_frame_copy(frame->video, wrapped), "cannot copy a frame", error)
            : merge_changes(frame, &view, changed, error);
    frame_forget_views(frame);
    return is_taken;
}
