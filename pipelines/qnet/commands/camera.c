/* Left alone, a camera gives its largest raw mode, which over USB may be a few frames a second. */
#include "camera.h"

#include "common/pipeline.h"

#include <math.h>

#define WANTED_WIDTH 1280
#define WANTED_HEIGHT 720
#define WANTED_RATE 30
#define SMOOTH_RATE 23.9

/* Raw first, since it needs no decoding. */
static const char *const encodings[] = {"video/x-raw", "image/jpeg", "video/x-h264"};

/* Fixes the mode's size and rate, and says how far it is from the ideal. */
static double fixate_mode(GstStructure *mode)
{
    int width = WANTED_WIDTH, height = WANTED_HEIGHT, rate_n = WANTED_RATE, rate_d = 1;
    if (gst_structure_has_field(mode, "width") && gst_structure_has_field(mode, "height")) {
        gst_structure_fixate_field_nearest_int(mode, "width", width);
        gst_structure_fixate_field_nearest_int(mode, "height", height);
    }
    if (gst_structure_has_field(mode, "framerate"))
        gst_structure_fixate_field_nearest_fraction(mode, "framerate", rate_n, rate_d);
    gst_structure_get_int(mode, "width", &width);
    gst_structure_get_int(mode, "height", &height);
    gst_structure_get_fraction(mode, "framerate", &rate_n, &rate_d);

    /* Smooth motion outweighs any difference in size. A rate of 0 is a variable one. */
    const double jerkiness = rate_n ? fmax(0, SMOOTH_RATE - (double)rate_n / rate_d) : 0;
    return 100 * jerkiness + fabs(log((double)width * height / (WANTED_WIDTH * WANTED_HEIGHT)));
}

static GstCaps *choose_mode(const GstCaps *modes)
{
    GstCaps *best = NULL;
    double least_cost = INFINITY;
    for (gsize e = 0; e < G_N_ELEMENTS(encodings); e++) {
        g_autoptr(GstCaps) encoding = gst_caps_new_empty_simple(encodings[e]);
        g_autoptr(GstCaps) usable =
            gst_caps_intersect_full((GstCaps *)modes, encoding, GST_CAPS_INTERSECT_FIRST);
        for (guint i = 0; i < gst_caps_get_size(usable); i++) {
            g_autoptr(GstCaps) mode = gst_caps_copy_nth(usable, i);
            const double cost = fixate_mode(gst_caps_get_structure(mode, 0));
            if (cost < least_cost) {
                least_cost = cost;
                gst_caps_replace(&best, mode);
            }
        }
    }
    return best;
}

static GstCaps *add_first_camera(GstElement *bin, GError **error)
{
    g_autoptr(GstDeviceMonitor) monitor = gst_device_monitor_new();
    gst_device_monitor_add_filter(monitor, "Video/Source", NULL);
    g_autolist(GstDevice) cameras = gst_device_monitor_get_devices(monitor);
    GstElement *source = cameras ? gst_device_create_element(cameras->data, NULL) : NULL;
    if (!source) {
        g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                            "no camera was found; plug one in, check that you are in the group "
                            "'video', or name a device, a file or a URI");
        return NULL;
    }
    gst_bin_add(GST_BIN(bin), source);
    return gst_device_get_caps(cameras->data);
}

static GstCaps *add_device(GstElement *bin, const char *path, GError **error)
{
    GstElement *source = pipeline_add(bin, "v4l2src", NULL, error);
    if (!source)
        return NULL;
    g_object_set(source, "device", path, NULL);
    GstCaps *modes = NULL;
    if (pipeline_make_ready(source, error))
        modes = gst_pad_query_caps(source->srcpads->data, NULL);
    gst_element_set_state(source, GST_STATE_NULL);
    return modes;
}

GstElement *camera_open(const char *path, GError **error)
{
    g_autoptr(GstElement) bin = gst_bin_new(NULL);
    g_autoptr(GstCaps) modes = path ? add_device(bin, path, error) : add_first_camera(bin, error);
    if (!modes)
        return NULL;
    g_autoptr(GstCaps) mode = choose_mode(modes);
    if (!mode) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                            "the camera offers neither raw video, Motion JPEG nor H.264");
        return NULL;
    }
    g_autoptr(GstPad) output = gst_bin_find_unlinked_pad(GST_BIN(bin), GST_PAD_SRC);
    Chain chain = {bin, output};
    chain_add_filter(&chain, mode);
    if (!chain_finish(&chain, error))
        return NULL;
    gst_element_add_pad(bin, gst_ghost_pad_new("src", chain.end));
    return g_steal_pointer(&bin);
}
