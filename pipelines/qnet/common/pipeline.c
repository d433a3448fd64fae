#include "pipeline.h"

#include <gst/video/video.h>

static const struct {
    const char *package, *names;
} packages[] = {
    {"gstreamer1.0-plugins-base",
     "application/ogg audioconvert audioresample decodebin oggmux textoverlay theoraenc "
     "uridecodebin video/ogg video/x-theora videoconvert videorate videoscale"},
    {"gstreamer1.0-plugins-good",
     "3gppmux autovideosink avimux flvmux http https image/jpeg image/png jpegenc matroskamux "
     "mp4mux pngenc qtmux rtsp v4l2src video/quicktime video/webm video/x-flv video/x-matroska "
     "video/x-msvideo video/x-vp8 video/x-vp9 videoflip vp8enc vp9enc webmmux"},
    {"gstreamer1.0-plugins-bad",
     "application/mxf h264parse h265parse image/jp2 image/webp image/x-portable-graymap "
     "image/x-portable-pixmap jifmux mpegtsmux rtmp srt video/mpegts video/x-av1 x265enc"},
    {"gstreamer1.0-plugins-ugly", "video/x-ms-asf x264enc"},
    {"gstreamer1.0-libav",
     "avenc_aac image/bmp image/gif image/tiff video/mpeg video/x-divx video/x-dnxhd video/x-dv "
     "video/x-ffv video/x-flash-video video/x-h263 video/x-h264 video/x-h265 video/x-msmpeg "
     "video/x-prores video/x-wmv"},
};

const char *pipeline_find_package(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(packages); i++) {
        g_auto(GStrv) names = g_strsplit(packages[i].names, " ", -1);
        if (g_strv_contains((const char *const *)names, name))
            return packages[i].package;
    }
    return NULL;
}

const char *pipeline_media_type(const GstCaps *caps)
{
    return caps && gst_caps_get_size(caps) > 0
               ? gst_structure_get_name(gst_caps_get_structure(caps, 0))
               : "";
}

gboolean pipeline_has_element(const char *factory)
{
    g_autoptr(GstElementFactory) found = gst_element_factory_find(factory);
    return found != NULL;
}

GstElement *pipeline_add(GstElement *bin, const char *factory, const char *settings, GError **error)
{
    GstElement *element = gst_element_factory_make(factory, NULL);
    if (!element) {
        const char *package = pipeline_find_package(factory);
        g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                    "GStreamer has no %s element%s%s", factory, package ? "; install " : "",
                    package ? package : "");
        return NULL;
    }
    g_auto(GStrv) pairs = g_strsplit(settings ? settings : "", " ", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        gst_util_set_object_arg(G_OBJECT(element), parts[0], parts[1]);
    }
    if (bin)
        gst_bin_add(GST_BIN(bin), element);
    return element;
}

gboolean pipeline_make_ready(GstElement *element, GError **error)
{
    g_autoptr(GstBus) own = gst_element_get_bus(element), bus = gst_bus_new();
    gst_element_set_bus(element, bus);
    const gboolean ready = gst_element_set_state(element, GST_STATE_READY);
    gst_element_set_bus(element, own);

    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (!ready && message)
        gst_message_parse_error(message, error, NULL);
    else if (!ready)
        g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE, "%s cannot start",
                    GST_OBJECT_NAME(element));
    return ready;
}

GstPad *chain_link(Chain *chain, GstElement *element)
{
    if (chain->error)
        return NULL;
    g_autoptr(GstPad) sink = gst_element_get_compatible_pad(element, chain->end, NULL);
    if (!sink || gst_pad_link(chain->end, sink) != GST_PAD_LINK_OK) {
        g_autoptr(GstCaps) caps = gst_pad_query_caps(chain->end, NULL);
        g_autofree char *format = gst_caps_to_string(caps);
        g_set_error(&chain->error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
                    "%s does not take %.200s", GST_OBJECT_NAME(gst_element_get_factory(element)),
                    format);
        return NULL;
    }
    /* The element keeps both pads alive. */
    g_autoptr(GstPad) source = gst_element_get_static_pad(element, "src");
    chain->end = source;
    return sink;
}

GstElement *chain_add_element(Chain *chain, GstElement *element)
{
    gst_bin_add(GST_BIN(chain->bin), element);
    return chain_link(chain, element) ? element : NULL;
}

GstElement *chain_add(Chain *chain, const char *factory, const char *settings)
{
    if (chain->error)
        return NULL;
    GstElement *element = pipeline_add(chain->bin, factory, settings, &chain->error);
    return chain_link(chain, element) ? element : NULL;
}

GstElement *chain_add_filter(Chain *chain, GstCaps *caps)
{
    return chain_add_element(chain,
                             gst_element_factory_make_full("capsfilter", "caps", caps, NULL));
}

/* A decoder copies each frame unless it hears that any layout will do. */
static GstPadProbeReturn allow_any_layout(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    GstQuery *query = GST_PAD_PROBE_INFO_QUERY(info);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
        return GST_PAD_PROBE_OK;
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return GST_PAD_PROBE_HANDLED;
}

void chain_discard(Chain *chain)
{
    GstElement *sink = chain_add(chain, "fakesink", "async=false enable-last-sample=false");
    if (sink)
        gst_pad_add_probe(sink->sinkpads->data, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
                          allow_any_layout, NULL, NULL);
}

gboolean chain_finish(Chain *chain, GError **error)
{
    if (!chain->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&chain->error));
    return FALSE;
}
