#include "canvas.h"

#include <math.h>

/* For loops whose steps must be constants at each call, so that the compiler vectorises them. */
#define SPECIALISED static inline __attribute__((always_inline))

Canvas canvas_of_frame(GstVideoFrame *frame)
{
    const GstVideoFormatInfo *const format = frame->info.finfo;
    Canvas canvas = {
        .info = &frame->info,
        .width = GST_VIDEO_FRAME_WIDTH(frame),
        .height = GST_VIDEO_FRAME_HEIGHT(frame),
        .n_channels = GST_VIDEO_FRAME_N_COMPONENTS(frame),
    };

    for (int i = 0; i < canvas.n_channels; i++) {
        /* GStreamer gives the offset of P010's V as 1, where it is 2 bytes. */
        const int offset =
            format->bits > 8 ? GST_ROUND_UP_2(format->poffset[i]) : format->poffset[i];

        canvas.channels[i] = (Channel){
            .data = (guint8 *)frame->data[format->plane[i]] + offset,
            .stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, i),
            .step = GST_VIDEO_FRAME_COMP_PSTRIDE(frame, i),
            .width = GST_VIDEO_FRAME_COMP_WIDTH(frame, i),
            .height = GST_VIDEO_FRAME_COMP_HEIGHT(frame, i),
            .sub_x = format->w_sub[i],
            .sub_y = format->h_sub[i],
            .depth = format->depth[i],
            .shift = format->shift[i],
        };
    }
    return canvas;
}

Ink canvas_ink(const Canvas *canvas, guint32 rgb)
{
    const GstVideoInfo *const info = canvas->info;
    const double red = (rgb >> 16 & 0xff) / 255.0;
    const double green = (rgb >> 8 & 0xff) / 255.0;
    const double blue = (rgb & 0xff) / 255.0;
    double levels[GST_VIDEO_MAX_COMPONENTS] = {red, green, blue, 1};

    if (!GST_VIDEO_INFO_IS_RGB(info)) {
        double kr, kb;
        if (!gst_video_color_matrix_get_Kr_Kb(info->colorimetry.matrix, &kr, &kb))
            gst_video_color_matrix_get_Kr_Kb(GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
        const double luma = kr * red + (1 - kr - kb) * green + kb * blue;
        levels[GST_VIDEO_COMP_Y] = luma;
        levels[GST_VIDEO_COMP_U] = (blue - luma) / (2 * (1 - kb));
        levels[GST_VIDEO_COMP_V] = (red - luma) / (2 * (1 - kr));
    }

    GstVideoColorRange range = info->colorimetry.range;
    if (range == GST_VIDEO_COLOR_RANGE_UNKNOWN && !GST_VIDEO_INFO_IS_YUV(info))
        range = GST_VIDEO_COLOR_RANGE_0_255;
    int offsets[GST_VIDEO_MAX_COMPONENTS], scales[GST_VIDEO_MAX_COMPONENTS];
    gst_video_color_range_offsets(range, info->finfo, offsets, scales);

    Ink ink = {0};
    for (int i = 0; i < canvas->n_channels; i++) {
        const long sample = lround(offsets[i] + scales[i] * levels[i]);
        ink.samples[i] = MIN(sample, (1 << canvas->channels[i].depth) - 1);
    }
    return ink;
}

static guint8 *sample_at(const Channel *channel, int x, int y)
{
    return channel->data + y * channel->stride + (ptrdiff_t)x * channel->step;
}

/* The mean coverage of the pixels that sample `i` spans. */
SPECIALISED guint16 coverage_at(const guint8 *upper, const guint8 *lower, int i, int sub_x)
{
    if (!sub_x)
        return upper[i];
    return (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + 2) >> 2;
}

SPECIALISED void blend_row(guint8 *restrict row, const guint8 *restrict upper,
                           const guint8 *restrict lower, int n, guint16 ink, int step, int sub_x)
{
    for (int i = 0; i < n; i++) {
        const guint16 coverage = coverage_at(upper, lower, i, sub_x);
        const guint16 sum = row[i * step] * (255 - coverage) + ink * coverage + 128;
        row[i * step] = (guint16)(sum + (sum >> 8)) >> 8; /* divides by 255 */
    }
}

static void blend_deep_row(guint8 *row, const guint8 *upper, const guint8 *lower, int n,
                           guint16 ink, const Channel *channel)
{
    for (int i = 0; i < n; i++, row += channel->step) {
        const guint coverage = coverage_at(upper, lower, i, channel->sub_x);
        if (!coverage)
            continue;
        const guint old = GST_READ_UINT16_LE(row) >> channel->shift;
        const guint blended = (old * (255 - coverage) + ink * coverage + 127) / 255;
        GST_WRITE_UINT16_LE(row, blended << channel->shift);
    }
}

static void blend_channel(Channel channel, Mask mask, guint16 ink)
{
    const int sub_x = channel.sub_x, sub_y = channel.sub_y;
    const int left = MAX(mask.x >> sub_x, 0);
    const int top = MAX(mask.y >> sub_y, 0);
    const int n = MIN((mask.x + mask.width) >> sub_x, channel.width) - left;
    const int bottom = MIN((mask.y + mask.height) >> sub_y, channel.height);

    if (n <= 0)
        return;
    for (int y = top; y < bottom; y++) {
        guint8 *const row = sample_at(&channel, left, y);
        const guint8 *const upper =
            mask.data + ((y << sub_y) - mask.y) * mask.stride + ((left << sub_x) - mask.x);
        const guint8 *const lower = upper + sub_y * mask.stride;

        if (channel.depth > 8)
            blend_deep_row(row, upper, lower, n, ink, &channel);
        else if (channel.step == 1 && !sub_x)
            blend_row(row, upper, lower, n, ink, 1, 0);
        else if (channel.step == 1)
            blend_row(row, upper, lower, n, ink, 1, 1);
        else if (channel.step == 2 && sub_x)
            blend_row(row, upper, lower, n, ink, 2, 1);
        else if (!sub_x)
            blend_row(row, upper, lower, n, ink, channel.step, 0);
        else
            blend_row(row, upper, lower, n, ink, channel.step, 1);
    }
}

void canvas_blend(const Canvas *canvas, const Mask *mask, const Ink *ink)
{
    for (int i = 0; i < canvas->n_channels; i++)
        blend_channel(canvas->channels[i], *mask, ink->samples[i]);
}
