/* A plugin with cameras. MOCK_CAMERA_MODES has each one's caps, with | between cameras, and
 * MOCK_CAMERA_PATHS may have their devices likewise. Their pictures come from the pipeline in
 * MOCK_CAMERA_SOURCE. Like PipeWire's, they are to be had only while the provider runs. */
#include <gst/gst.h>

#define PACKAGE "qnet"

G_DECLARE_FINAL_TYPE(MockCamera, mock_camera, MOCK, CAMERA, GstDevice)
struct _MockCamera {
    GstDevice parent;
};
G_DEFINE_FINAL_TYPE(MockCamera, mock_camera, GST_TYPE_DEVICE)

static GstElement *create_element(GstDevice *device, const char *name)
{
    return gst_parse_bin_from_description(g_getenv("MOCK_CAMERA_SOURCE"), TRUE, NULL);
}

static void mock_camera_class_init(MockCameraClass *klass)
{
    GST_DEVICE_CLASS(klass)->create_element = create_element;
}

static void mock_camera_init(MockCamera *self)
{
}

G_DECLARE_FINAL_TYPE(MockProvider, mock_provider, MOCK, PROVIDER, GstDeviceProvider)
struct _MockProvider {
    GstDeviceProvider parent;
};
G_DEFINE_FINAL_TYPE(MockProvider, mock_provider, GST_TYPE_DEVICE_PROVIDER)

static gboolean start(GstDeviceProvider *provider)
{
    const char *path_list = g_getenv("MOCK_CAMERA_PATHS");
    g_auto(GStrv) cameras = g_strsplit(g_getenv("MOCK_CAMERA_MODES"), "|", -1);
    g_auto(GStrv) paths = g_strsplit(path_list ? path_list : "/dev/video0", "|", -1);
    for (int i = 0; cameras[i] && paths[i]; i++) {
        g_autoptr(GstCaps) modes = gst_caps_from_string(cameras[i]);
        g_autoptr(GstStructure) properties =
            gst_structure_new("mock", "device.path", G_TYPE_STRING, paths[i], NULL);
        gst_device_provider_device_add(provider,
                                       g_object_new(mock_camera_get_type(), "display-name",
                                                    "Mock camera", "device-class", "Video/Source",
                                                    "caps", modes, "properties", properties, NULL));
    }
    return TRUE;
}

static void stop(GstDeviceProvider *provider)
{
}

static void mock_provider_class_init(MockProviderClass *klass)
{
    GstDeviceProviderClass *provider_class = GST_DEVICE_PROVIDER_CLASS(klass);
    provider_class->start = start;
    provider_class->stop = stop;
    gst_device_provider_class_set_static_metadata(provider_class, "Mock cameras", "Video/Source",
                                                  "Lists a camera for tests", "The qnet project");
}

static void mock_provider_init(MockProvider *self)
{
}

static gboolean plugin_init(GstPlugin *plugin)
{
    return gst_device_provider_register(plugin, "mockcameraprovider", GST_RANK_PRIMARY,
                                        mock_provider_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, mockcamera, "A camera for tests",
                  plugin_init, QNET_VERSION, "LGPL", PACKAGE, "Unknown package origin")
