#include "elements.h"

#include <gst/pbutils/pbutils.h>

GstElement *element_new(const char *factory, GError **error)
{
    GstElement *element = gst_element_factory_make(factory, NULL);
    if (element)
        return gst_object_ref_sink(element);

    g_autofree char *description = gst_pb_utils_get_element_description(factory);
    g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN, "a plugin is missing: %s",
                description);
    return NULL;
}

gboolean element_make_ready(GstElement *element, GError **error)
{
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(element, bus);
    const gboolean ready = gst_element_set_state(element, GST_STATE_READY);
    gst_element_set_bus(element, NULL);

    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (!ready && message)
        gst_message_parse_error(message, error, NULL);
    else if (!ready)
        g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE, "%s cannot start",
                    GST_OBJECT_NAME(element));
    return ready;
}
