#include "still.h"

#include "common/elements.h"
#include "media/frames.h"

#include <gst/video/video.h>

gboolean still_is_picture_type(const char *type, const char *name)
{
    /* Bare Motion JPEG starts just as a picture does. */
    return g_str_has_prefix(type, "image/") && !g_str_equal(type, "image/gif") &&
           !g_regex_match_simple("\\.mjpe?g($|\\?)", name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

gboolean still_is_picture(const char *path)
{
    g_autoptr(GFile) file = g_file_new_for_path(path);
    g_autoptr(GFileInfo) info =
        g_file_query_info(file, G_FILE_ATTRIBUTE_STANDARD_CONTENT_TYPE, 0, NULL, NULL);
    return info && still_is_picture_type(g_file_info_get_content_type(info), path);
}

static gboolean take_frame(const QnetFrame *frame, gpointer sample, GError **error)
{
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, frame->width, frame->height);
    g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
    for (gsize y = 0; y < (gsize)frame->height; y++)
        gst_buffer_fill(buffer, y * info.stride[0], frame->planes[0] + y * frame->strides[0],
                        3 * (gsize)frame->width);
    *(GstSample **)sample = gst_sample_new(buffer, caps, NULL, NULL);
    return FALSE;
}

static void give_sample(GstElement *source, guint length, GstSample *sample)
{
    GstFlowReturn flow;
    g_signal_emit_by_name(source, "push-sample", sample, &flow);
    g_signal_emit_by_name(source, "end-of-stream", &flow);
}

GstElement *still_open(const char *path, GError **error)
{
    g_autoptr(Input) input = input_new(path);
    g_autoptr(GstSample) sample = NULL;
    g_autoptr(GstElement) source = element_new("appsrc", error);
    g_autoptr(GstElement) freeze = source ? element_new("imagefreeze", error) : NULL;
    if (!freeze || !frames_read(input, 1, take_frame, &sample, error))
        return NULL;

    g_object_set(source, "caps", gst_sample_get_caps(sample), "format", GST_FORMAT_TIME, NULL);
    g_object_set_data_full(G_OBJECT(source), "picture", gst_sample_ref(sample),
                           (GDestroyNotify)gst_sample_unref);
    g_signal_connect(source, "need-data", G_CALLBACK(give_sample), sample);
    GstElement *bin = gst_object_ref_sink(gst_bin_new(NULL));
    gst_bin_add_many(GST_BIN(bin), source, freeze, NULL);
    gst_element_link(source, freeze);
    gst_element_add_pad(bin, gst_ghost_pad_new("src", freeze->srcpads->data));
    return bin;
}
