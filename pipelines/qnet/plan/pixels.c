#include "pixels.h"

#include "video/video.h"

#include <math.h>
#include <string.h>

#define MAX_THUMBNAIL_SIDE 1280
#define SAMPLES_IN_CELL 4 /* along a side */

/* One component of a frame. */
typedef struct {
    const guint8 *data; /* NULL if the format lacks it */
    ptrdiff_t stride;
    int step, x_shift, y_shift;
    int extra_bits; /* of a 16-bit sample, below its top eight */
} Channel;

static const GstVideoFormatInfo *describe(QnetFormat format)
{
    return gst_video_format_get_info(video_format_from_engine(format));
}

static Channel get_channel(const QnetFrame *frame, guint index)
{
    const GstVideoFormatInfo *const info = describe(frame->format);

    if (index >= info->n_components)
        return (Channel){0};
    return (Channel){
        .data = frame->planes[info->plane[index]] + info->poffset[index],
        .stride = frame->strides[info->plane[index]],
        .step = info->pixel_stride[index],
        .x_shift = (int)info->w_sub[index],
        .y_shift = (int)info->h_sub[index],
        .extra_bits = (int)(info->depth[index] + info->shift[index]) - 8,
    };
}

static int read_sample(const Channel *channel, int x, int y)
{
    const guint8 *const sample = channel->data + (y >> channel->y_shift) * channel->stride +
                                 (ptrdiff_t)(x >> channel->x_shift) * channel->step;

    return channel->extra_bits ? MIN(GST_READ_UINT16_LE(sample) >> channel->extra_bits, 255)
                               : *sample;
}

/* Thumbnails */

static void add_bytes(guint32 *restrict sums, const guint8 *restrict bytes, int n)
{
    enum {
        BLOCK = 16
    }; /* a fixed count is what lets -O2 vectorise */
    int x = 0;

    for (; x + BLOCK <= n; x += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            sums[x + i] += bytes[x + i];
    for (; x < n; x++)
        sums[x] += bytes[x];
}

static void add_row(guint32 *sums, const Channel *channel, int y, int width)
{
    if (channel->step == 1)
        add_bytes(sums, channel->data + y * channel->stride, width);
    else
        for (int x = 0; x < width; x++)
            sums[x] += read_sample(channel, x, y);
}

Thumbnail *thumbnail_new(const QnetFrame *frame)
{
    const gboolean is_rgb = GST_VIDEO_FORMAT_INFO_IS_RGB(describe(frame->format));
    const Channel grey = get_channel(frame, is_rgb ? GST_VIDEO_COMP_G : GST_VIDEO_COMP_Y);
    const int factor = (MAX(frame->width, frame->height) - 1) / MAX_THUMBNAIL_SIDE + 1;
    const int across = MIN(factor, frame->width), down = MIN(factor, frame->height);
    const int width = frame->width / across, height = frame->height / down;
    const float weight = 1 / (float)(across * down);
    Thumbnail *const thumbnail = g_malloc(sizeof *thumbnail + (gsize)width * height);
    g_autofree guint32 *sums = g_new(guint32, frame->width);
    guint8 *pixel = thumbnail->pixels;

    *thumbnail = (Thumbnail){width, height, factor};
    for (int y = 0; y < height; y++) {
        memset(sums, 0, frame->width * sizeof *sums);
        for (int i = 0; i < down; i++)
            add_row(sums, &grey, y * down + i, frame->width);
        for (int x = 0; x < width; x++) {
            guint32 sum = 0;

            for (int i = 0; i < across; i++)
                sum += sums[x * across + i];
            *pixel++ = (guint8)((float)sum * weight);
        }
    }
    return thumbnail;
}

/* Colours */

enum {
    N_CELLS = COLOURS_SIDE * COLOURS_SIDE
};

static void add_channel(Colours *colours, const QnetFrame *frame, guint index, QnetRect box)
{
    enum {
        SIDE = COLOURS_SIDE * SAMPLES_IN_CELL
    };
    const Channel channel = get_channel(frame, index);

    for (int row = 0; row < SIDE && channel.data; row++) {
        const float y = box.y + box.height * ((float)row + 0.5F) / SIDE;

        for (int column = 0; column < SIDE; column++) {
            const float x = box.x + box.width * ((float)column + 0.5F) / SIDE;
            const int cell = row / SAMPLES_IN_CELL * COLOURS_SIDE + column / SAMPLES_IN_CELL;
            const int sample = read_sample(&channel, (int)CLAMP(x, 0, frame->width - 1),
                                           (int)CLAMP(y, 0, frame->height - 1));

            colours->cells[cell][index] += (float)sample / (SAMPLES_IN_CELL * SAMPLES_IN_CELL);
        }
    }
}

static void convert_to_yuv(Colours *colours)
{
    for (int i = 0; i < N_CELLS; i++) {
        float *const cell = colours->cells[i];
        const float red = cell[0], blue = cell[2];

        cell[0] = 0.3F * red + 0.59F * cell[1] + 0.11F * blue;
        cell[1] = 0.5F * (blue - cell[0]);
        cell[2] = 0.6F * (red - cell[0]);
    }
}

Colours colours_take(const QnetFrame *frame, QnetRect face)
{
    Colours colours = {0};

    for (guint c = 0; c < 3; c++)
        add_channel(&colours, frame, c, face);
    if (GST_VIDEO_FORMAT_INFO_IS_RGB(describe(frame->format)))
        convert_to_yuv(&colours);
    return colours;
}

void colours_mix(Colours *colours, const Colours *other, float share)
{
    for (int i = 0; i < N_CELLS; i++)
        for (int c = 0; c < 3; c++)
            colours->cells[i][c] += (other->cells[i][c] - colours->cells[i][c]) * share;
}

float colours_compare(const Colours *a, const Colours *b)
{
    float sum = 0;

    /* Light changes more than hue does, so it counts for less. */
    for (int i = 0; i < N_CELLS; i++)
        for (int c = 0; c < 3; c++)
            sum += fabsf(a->cells[i][c] - b->cells[i][c]) / (c == 0 ? 3 : 1);
    return sum / N_CELLS;
}
