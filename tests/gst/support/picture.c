#include "picture.h"

#include <math.h>

void picture_clear(Picture *picture)
{
    g_free(picture->pixels);
}

GstCaps *picture_caps(const char *format, int width, int height, const char *fields)
{
    g_autofree char *text =
        g_strdup_printf("video/x-raw,format=%s,width=%d,height=%d,framerate=30/1%s%s", format,
                        width, height, *fields ? "," : "", fields);

    return gst_caps_from_string(text);
}

static GstBuffer *frame_new(GstCaps *caps, int padding)
{
    GstVideoAlignment alignment = {.padding_right = padding};
    GstVideoInfo info;

    g_assert_true(gst_video_info_from_caps(&info, caps));
    g_assert_true(gst_video_info_align(&info, &alignment));
    GstBuffer *const frame = gst_buffer_new_allocate(NULL, info.size, NULL);
    gst_buffer_add_video_meta_full(frame, GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format, info.width,
                                   info.height, info.finfo->n_planes, info.offset, info.stride);
    return frame;
}

GstBuffer *picture_noise(GstCaps *caps, int padding)
{
    GstBuffer *const frame = frame_new(caps, padding);
    const GstVideoFormat format = gst_buffer_get_video_meta(frame)->format;
    const guint8 high_bits = format == GST_VIDEO_FORMAT_I420_10LE ? 0x03 : 0xff;
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    GstMapInfo map;

    g_assert_true(gst_buffer_map(frame, &map, GST_MAP_WRITE));
    for (gsize i = 0; i < map.size; i++)
        map.data[i] = g_rand_int(rand) & (i % 2 ? high_bits : 0xff);
    gst_buffer_unmap(frame, &map);
    return frame;
}

GstBuffer *picture_flat(GstCaps *caps, guint8 byte)
{
    GstBuffer *const frame = frame_new(caps, 0);

    gst_buffer_memset(frame, 0, byte, gst_buffer_get_size(frame));
    return frame;
}

GstBuffer *picture_with_faces(GstBuffer *frame, const QnetFace *faces, guint n_faces)
{
    const GstVideoMeta *const video = gst_buffer_get_video_meta(frame);
    GstBuffer *const copy = gst_buffer_copy_deep(frame);

    faces_meta_attach(copy, &(FrameFaces){video->width, video->height, TRUE, {faces, n_faces}});
    return copy;
}

static GstVideoFrame frame_map(GstBuffer *buffer, GstCaps *caps)
{
    GstVideoInfo info;
    GstVideoFrame frame;

    g_assert_true(gst_video_info_from_caps(&info, caps));
    g_assert_true(gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ));
    return frame;
}

Picture picture_read(GstBuffer *buffer, GstCaps *caps)
{
    GstVideoFrame frame = frame_map(buffer, caps);
    const GstVideoFormatInfo *const format = frame.info.finfo;
    const GstVideoPackFlags flags =
        GST_VIDEO_FRAME_IS_INTERLACED(&frame) ? GST_VIDEO_PACK_FLAG_INTERLACED : 0;
    const int width = frame.info.width, height = frame.info.height;
    const Picture picture = {width, height, g_malloc_n(width * height, sizeof *picture.pixels)};
    g_autofree guint16 *line = g_new(guint16, 4 * (width + 1));

    for (int y = 0; y < height; y++) {
        format->unpack_func(format, flags, line, frame.data, frame.info.stride, 0, y, width);
        for (int i = 0; i < 4 * width; i++)
            picture.pixels[y * width + i / 4][i % 4] =
                format->bits > 8 ? line[i] >> 6 : ((guint8 *)line)[i];
    }
    gst_video_frame_unmap(&frame);
    return picture;
}

const guint16 *picture_at(const Picture *picture, int x, int y)
{
    return picture->pixels[y * picture->width + x];
}

gboolean picture_differs(const Picture *a, const Picture *b, int x, int y)
{
    return memcmp(picture_at(a, x, y), picture_at(b, x, y), sizeof *a->pixels) != 0;
}

void picture_assert_same_padding(GstBuffer *a, GstBuffer *b, GstCaps *caps)
{
    GstVideoFrame first = frame_map(a, caps), second = frame_map(b, caps);

    for (guint i = 0; i < GST_VIDEO_FRAME_N_COMPONENTS(&first); i++) {
        const int plane = GST_VIDEO_FRAME_COMP_PLANE(&first, i);
        const int stride = GST_VIDEO_FRAME_COMP_STRIDE(&first, i);
        const int step = GST_VIDEO_FRAME_COMP_PSTRIDE(&first, i);
        /* YUY2 and UYVY store whole pairs of pixels. */
        const int used = GST_VIDEO_INFO_IS_YUV(&first.info) && first.info.finfo->n_planes == 1
                             ? 2 * GST_ROUND_UP_2(first.info.width)
                             : step * GST_VIDEO_FRAME_COMP_WIDTH(&first, i);

        for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(&first, i); y++)
            g_assert_cmpmem((guint8 *)first.data[plane] + y * stride + used, stride - used,
                            (guint8 *)second.data[plane] + y * stride + used, stride - used);
    }
    gst_video_frame_unmap(&first);
    gst_video_frame_unmap(&second);
}

double picture_distance(QnetRect rect, int x, int y)
{
    return fmax(fabs(x + 0.5 - rect.x - rect.width / 2.0) - rect.width / 2.0,
                fabs(y + 0.5 - rect.y - rect.height / 2.0) - rect.height / 2.0);
}

Listener *listener_new(GstHarness *harness)
{
    g_autoptr(GstBus) bus = gst_bus_new();

    gst_element_set_bus(harness->element, bus);
    return gst_object_ref(harness->element);
}

void listener_free(Listener *listener)
{
    gst_element_set_bus(listener, NULL);
    gst_object_unref(listener);
}

char *listener_pop(Listener *listener, GstMessageType type)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(listener);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, type);
    g_autoptr(GError) error = NULL;

    if (!message)
        return NULL;
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(message,
                                                                                      &error, NULL);
    return g_strdup(error->message);
}
