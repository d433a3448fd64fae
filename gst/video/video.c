#include "video.h"

void video_add_pad_templates(GstElementClass *klass)
{
    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE(
        "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS(GST_VIDEO_CAPS_MAKE(VIDEO_FORMATS)));
    static GstStaticPadTemplate src = GST_STATIC_PAD_TEMPLATE(
        "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(GST_VIDEO_CAPS_MAKE(VIDEO_FORMATS)));

    gst_element_class_add_static_pad_template(klass, &sink);
    gst_element_class_add_static_pad_template(klass, &src);
}

gboolean video_read_caps(GstVideoInfo *info, const GstCaps *caps)
{
    if (!gst_video_info_from_caps(info, caps))
        return FALSE;

    const char *const text =
        gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
    GstVideoColorimetry declared;

    if (GST_VIDEO_INFO_IS_YUV(info) && text && gst_video_colorimetry_from_string(&declared, text) &&
        declared.range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
        info->colorimetry.range = declared.range;
    return TRUE;
}

/* Of two names for a QnetFormat, the first has no alpha. */
static const struct {
    GstVideoFormat gst;
    QnetFormat engine;
} formats[] = {
    {GST_VIDEO_FORMAT_I420, QNET_FORMAT_I420},
    {GST_VIDEO_FORMAT_YV12, QNET_FORMAT_YV12},
    {GST_VIDEO_FORMAT_NV12, QNET_FORMAT_NV12},
    {GST_VIDEO_FORMAT_NV21, QNET_FORMAT_NV21},
    {GST_VIDEO_FORMAT_YUY2, QNET_FORMAT_YUY2},
    {GST_VIDEO_FORMAT_UYVY, QNET_FORMAT_UYVY},
    {GST_VIDEO_FORMAT_Y42B, QNET_FORMAT_Y42B},
    {GST_VIDEO_FORMAT_Y444, QNET_FORMAT_Y444},
    {GST_VIDEO_FORMAT_BGRx, QNET_FORMAT_BGRX},
    {GST_VIDEO_FORMAT_RGBx, QNET_FORMAT_RGBX},
    {GST_VIDEO_FORMAT_xRGB, QNET_FORMAT_XRGB},
    {GST_VIDEO_FORMAT_xBGR, QNET_FORMAT_XBGR},
    {GST_VIDEO_FORMAT_BGRA, QNET_FORMAT_BGRX},
    {GST_VIDEO_FORMAT_RGBA, QNET_FORMAT_RGBX},
    {GST_VIDEO_FORMAT_ARGB, QNET_FORMAT_XRGB},
    {GST_VIDEO_FORMAT_ABGR, QNET_FORMAT_XBGR},
    {GST_VIDEO_FORMAT_RGB, QNET_FORMAT_RGB},
    {GST_VIDEO_FORMAT_BGR, QNET_FORMAT_BGR},
    {GST_VIDEO_FORMAT_P010_10LE, QNET_FORMAT_P010_10LE},
    {GST_VIDEO_FORMAT_I420_10LE, QNET_FORMAT_I420_10LE},
    {GST_VIDEO_FORMAT_GRAY8, QNET_FORMAT_GRAY8},
};

static QnetFormat engine_format(GstVideoFormat format)
{
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].gst == format)
            return formats[i].engine;
    g_assert_not_reached();
}

GstVideoFormat video_format_from_engine(QnetFormat format)
{
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].engine == format)
            return formats[i].gst;
    g_assert_not_reached();
}

static QnetMatrix engine_matrix(GstVideoColorMatrix matrix)
{
    switch (matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT709:
        return QNET_MATRIX_BT709;
    case GST_VIDEO_COLOR_MATRIX_BT2020:
        return QNET_MATRIX_BT2020;
    case GST_VIDEO_COLOR_MATRIX_SMPTE240M:
        return QNET_MATRIX_SMPTE240M;
    case GST_VIDEO_COLOR_MATRIX_FCC:
        return QNET_MATRIX_FCC;
    default:
        return QNET_MATRIX_BT601;
    }
}

static void describe_crop(QnetFrame *frame, const GstVideoCropMeta *crop)
{
    const guint width = frame->width, height = frame->height;

    if (!crop || crop->x >= width || crop->y >= height || !crop->width || !crop->height)
        return;
    frame->crop.x = crop->x;
    frame->crop.y = crop->y;
    frame->crop.width = MIN(crop->width, width - crop->x);
    frame->crop.height = MIN(crop->height, height - crop->y);
}

QnetFrame video_describe_frame(const GstVideoFrame *frame, QnetOrientation orientation)
{
    const GstVideoInfo *const info = &frame->info;
    QnetFrame described = {
        .format = engine_format(GST_VIDEO_INFO_FORMAT(info)),
        .width = info->width,
        .height = info->height,
        .matrix = engine_matrix(info->colorimetry.matrix),
        .full_range = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255,
        .pixel_aspect = (double)info->par_n / info->par_d,
        .interlaced = GST_VIDEO_FRAME_IS_INTERLACED(frame),
        .orientation = orientation,
    };

    for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
        described.planes[i] = frame->data[i];
        described.strides[i] = info->stride[i];
    }
    describe_crop(&described, gst_buffer_get_video_crop_meta(frame->buffer));
    return described;
}

GstClockTime video_frame_duration(const GstVideoFrame *frame)
{
    if (GST_BUFFER_DURATION_IS_VALID(frame->buffer) || frame->info.fps_n <= 0)
        return GST_BUFFER_DURATION(frame->buffer);
    return gst_util_uint64_scale_int(GST_SECOND, frame->info.fps_d, frame->info.fps_n);
}

GstClockTime video_stream_time(const GstSegment *segment, GstClockTime pts)
{
    return segment->format == GST_FORMAT_TIME
               ? gst_segment_to_stream_time(segment, GST_FORMAT_TIME, pts)
               : GST_CLOCK_TIME_NONE;
}

GstClockTime video_running_time(const GstSegment *segment, GstClockTime pts)
{
    return segment->format == GST_FORMAT_TIME
               ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, pts)
               : GST_CLOCK_TIME_NONE;
}

gboolean video_event_is_complaint(GstEvent *event)
{
    GstQOSType type;
    GstClockTimeDiff lateness;

    if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
        return FALSE;
    gst_event_parse_qos(event, &type, NULL, &lateness, NULL);
    return type != GST_QOS_TYPE_THROTTLE && lateness > 0;
}
