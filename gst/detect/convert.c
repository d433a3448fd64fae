#include "convert.h"

void convert_choose_pool(GstQuery *query)
{
    const gboolean proposed = gst_query_get_n_allocation_pools(query) > 0;
    g_autoptr(GstBufferPool) pool = NULL;
    guint size = 0, min_buffers = 0, max_buffers = 0;
    GstVideoInfo info;
    GstCaps *caps;

    gst_query_parse_allocation(query, &caps, NULL);
    if (caps && gst_video_info_from_caps(&info, caps)) {
        if (proposed)
            gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &min_buffers, &max_buffers);
        size = MAX(size, info.size);
    }
    if (!pool)
        pool = gst_video_buffer_pool_new();

    GstStructure *const config = gst_buffer_pool_get_config(pool);

    gst_buffer_pool_config_set_params(config, caps, size, min_buffers, max_buffers);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_set_config(pool, config);
    if (proposed)
        gst_query_set_nth_allocation_pool(query, 0, pool, size, min_buffers, max_buffers);
    else
        gst_query_add_allocation_pool(query, pool, size, min_buffers, max_buffers);
}

static gboolean has_tag(const GstMeta *meta, const char *tag)
{
    return gst_meta_api_type_has_tag(meta->info->api, g_quark_from_static_string(tag));
}

gboolean convert_keeps_meta(GstBuffer *input, const GstVideoInfo *info, const GstMeta *meta)
{
    const GstVideoMeta *const stored = gst_buffer_get_video_meta(input);
    const gboolean trimmed =
        stored && ((int)stored->width != info->width || (int)stored->height != info->height);

    return !has_tag(meta, GST_META_TAG_VIDEO_COLORSPACE_STR) &&
           !(trimmed && has_tag(meta, GST_META_TAG_VIDEO_SIZE_STR));
}

GstVideoFrame convert_visible_part(const GstVideoFrame *frame, const GstVideoInfo *info)
{
    const GstVideoCropMeta *const crop = gst_buffer_get_video_crop_meta(frame->buffer);
    const GstVideoFormatInfo *const format = info->finfo;
    /* Even, because two pixels may share their colour. */
    const guint x = crop ? MIN(crop->x, (guint)(frame->info.width - info->width)) & ~1u : 0;
    const guint y = crop ? MIN(crop->y, (guint)(frame->info.height - info->height)) & ~1u : 0;
    GstVideoFrame part = *frame;

    part.info.width = info->width;
    part.info.height = info->height;
    for (guint plane = 0; plane < format->n_planes; plane++) {
        int components[GST_VIDEO_MAX_COMPONENTS];

        gst_video_format_info_component(format, plane, components);

        const int first = components[0];

        part.data[plane] = (guint8 *)frame->data[plane] +
                           (gssize)(y >> format->h_sub[first]) * frame->info.stride[plane] +
                           (gssize)(x >> format->w_sub[first]) * format->pixel_stride[first];
    }
    return part;
}
