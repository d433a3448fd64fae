#include "camera.h"

#include "common/elements.h"
#include "video/modes.h"

#include <gst/video/video.h>

#define WANTED_WIDTH 1280
#define WANTED_HEIGHT 720

/* Raw first, since it needs no decoding. */
static GstStaticCaps encodings = GST_STATIC_CAPS("video/x-raw; image/jpeg; video/x-h264");
static GstStaticCaps grey = GST_STATIC_CAPS("video/x-raw, format={ GRAY8, GRAY16_LE, GRAY16_BE }");

static GstCaps *usable_modes(GstCaps *modes)
{
    g_autoptr(GstCaps) usable = gst_static_caps_get(&encodings);
    return gst_caps_intersect_full(usable, modes, GST_CAPS_INTERSECT_FIRST);
}

/* A laptop's infrared camera gives grey pictures only, or says what it is in its name. */
static gboolean has_colour(GstDevice *camera)
{
    g_autoptr(GstCaps) modes = gst_device_get_caps(camera), colourless = gst_static_caps_get(&grey);
    g_autoptr(GstCaps) usable = modes ? usable_modes(modes) : NULL;
    g_autofree char *name = gst_device_get_display_name(camera);
    return usable && !gst_caps_is_subset(usable, colourless) &&
           !g_regex_match_simple("\\bIR\\b|infrared", name, G_REGEX_CASELESS, 0);
}

/* The N of /dev/videoN, under V4L2's key or PipeWire's. */
static guint get_number(GstDevice *camera)
{
    static const char *const keys[] = {"device.path", "api.v4l2.path"};
    g_autoptr(GstStructure) properties = gst_device_get_properties(camera);
    for (gsize i = 0; properties && i < G_N_ELEMENTS(keys); i++) {
        const char *path = gst_structure_get_string(properties, keys[i]);
        if (path && g_str_has_prefix(path, "/dev/video"))
            return g_ascii_strtoull(path + strlen("/dev/video"), NULL, 10);
    }
    return G_MAXUINT;
}

static int compare_cameras(gconstpointer a, gconstpointer b)
{
    const int by_colour = has_colour((GstDevice *)b) - has_colour((GstDevice *)a);
    const guint first = get_number((GstDevice *)a), second = get_number((GstDevice *)b);
    return by_colour ? by_colour : (first > second) - (first < second);
}

static GstElement *open_best_camera(GstCaps **modes, GError **error)
{
    g_autoptr(GstDeviceMonitor) monitor = gst_device_monitor_new();
    gst_device_monitor_add_filter(monitor, "Video/Source", NULL);
    GstElement *source = NULL;
    /* PipeWire's devices are sound only while their provider runs. */
    if (gst_device_monitor_start(monitor)) {
        GList *cameras = g_list_sort(gst_device_monitor_get_devices(monitor), compare_cameras);
        source = cameras ? gst_device_create_element(cameras->data, NULL) : NULL;
        if (source)
            *modes = gst_device_get_caps(cameras->data);
        g_list_free_full(cameras, gst_object_unref);
        gst_device_monitor_stop(monitor);
    }
    if (source)
        return gst_object_ref_sink(source);
    g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                        "no camera was found; plug one in, check that you are in the group "
                        "'video', or name a device, a file or a URI");
    return NULL;
}

static GstElement *open_device(const char *path, GstCaps **modes, GError **error)
{
    g_autoptr(GstElement) source = element_new("v4l2src", error);
    if (!source)
        return NULL;
    g_object_set(source, "device", path, NULL);
    const gboolean ready = element_make_ready(source, error);
    if (ready)
        *modes = gst_pad_query_caps(source->srcpads->data, NULL);
    gst_element_set_state(source, GST_STATE_NULL);
    return ready ? g_steal_pointer(&source) : NULL;
}

GstElement *camera_open(const char *path, GError **error)
{
    g_autoptr(GstCaps) modes = NULL;
    g_autoptr(GstElement) source =
        path ? open_device(path, &modes, error) : open_best_camera(&modes, error);
    if (!source)
        return NULL;
    g_autoptr(GstCaps) usable = modes ? usable_modes(modes) : gst_caps_new_empty();
    g_autoptr(GstCaps) mode = modes_choose(usable, WANTED_WIDTH, WANTED_HEIGHT);
    if (gst_caps_is_empty(mode)) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                            "the camera offers neither raw video, Motion JPEG nor H.264");
        return NULL;
    }

    GstElement *bin = gst_object_ref_sink(gst_bin_new(NULL));
    GstElement *filter = gst_element_factory_make_full("capsfilter", "caps", mode, NULL);
    gst_bin_add_many(GST_BIN(bin), source, filter, NULL);
    gst_element_link_pads_full(source, NULL, filter, NULL, GST_PAD_LINK_CHECK_NOTHING);
    gst_element_add_pad(bin, gst_ghost_pad_new("src", filter->srcpads->data));
    return bin;
}
