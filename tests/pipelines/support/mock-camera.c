/* A plugin with one camera. It lists the caps in MOCK_CAMERA_MODES, and its pictures come from the
 * pipeline in MOCK_CAMERA_SOURCE. */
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

static GList *probe(GstDeviceProvider *provider)
{
    g_autoptr(GstCaps) modes = gst_caps_from_string(g_getenv("MOCK_CAMERA_MODES"));
    return g_list_prepend(NULL, g_object_new(mock_camera_get_type(), "display-name", "Mock camera",
                                             "device-class", "Video/Source", "caps", modes, NULL));
}

static void mock_provider_class_init(MockProviderClass *klass)
{
    GstDeviceProviderClass *provider_class = GST_DEVICE_PROVIDER_CLASS(klass);
    provider_class->probe = probe;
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
