#include "cover.h"

#include "draw/canvas.h"

#include <float.h>

Place place_of_box(QnetRect box, QnetRect source)
{
    const double width = box.width, height = box.height;

    return (Place){(box.x + width / 2 - source.x) / source.width,
                   (box.y + height / 2 - source.y) / source.height, width / source.width,
                   height / source.height};
}

static float to_float(double number)
{
    return (float)CLAMP(number, -FLT_MAX, FLT_MAX);
}

static QnetRect box_of(Place place, QnetRect source)
{
    return (QnetRect){to_float(source.x + (place.x - place.width / 2) * source.width),
                      to_float(source.y + (place.y - place.height / 2) * source.height),
                      to_float(place.width * source.width), to_float(place.height * source.height)};
}

static void describe_channels(GstVideoFrame *frame, QnetChannel *channels)
{
    const Canvas canvas = canvas_of_frame(frame);
    const Ink black = canvas_ink(&canvas, 0x000000);

    for (int i = 0; i < canvas.n_channels; i++) {
        const Channel *const channel = &canvas.channels[i];

        channels[i] = (QnetChannel){
            .data = channel->data,
            .stride = channel->stride,
            .step = channel->step,
            .type = channel->depth > 8 ? QNET_SAMPLE_UINT16 : QNET_SAMPLE_UINT8,
            .shift = channel->shift,
            .sub_x = channel->sub_x,
            .sub_y = channel->sub_y,
            .fill = black.samples[i],
            .solid = i == GST_VIDEO_COMP_A,
        };
    }
}

void covers_paint(const GArray *covers, QnetRect source, const QnetCoverStyle *style,
                  GstVideoFrame *frame)
{
    QnetChannel channels[GST_VIDEO_MAX_COMPONENTS];
    const QnetCanvas canvas = {frame->info.width, frame->info.height, channels,
                               GST_VIDEO_FRAME_N_COMPONENTS(frame),
                               GST_VIDEO_INFO_IS_INTERLACED(&frame->info)};

    describe_channels(frame, channels);
    for (guint i = 0; i < covers->len; i++) {
        const Cover *const cover = &g_array_index(covers, Cover, i);
        QnetRect path[G_N_ELEMENTS(cover->places)];

        for (guint k = 0; k < cover->n_places; k++)
            path[k] = box_of(cover->places[k], source);
        qnet_cover_paint(&canvas, path, cover->n_places, style);
    }
}
