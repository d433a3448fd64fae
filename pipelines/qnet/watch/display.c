#include "display.h"

#include "common/elements.h"

static const char *const window_sinks[] = {"xvimagesink", "glimagesink", "ximagesink",
                                           "waylandsink", NULL};

/* Else autovideosink tries sinks that take over the console, and some crash without one. */
static void rule_out_other_sinks(void)
{
    GList *sinks = gst_element_factory_list_get_elements(
        GST_ELEMENT_FACTORY_TYPE_SINK | GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO, GST_RANK_MARGINAL);
    for (const GList *sink = sinks; sink; sink = sink->next)
        if (!g_strv_contains(window_sinks, GST_OBJECT_NAME(sink->data)))
            gst_plugin_feature_set_rank(sink->data, GST_RANK_NONE);
    gst_plugin_feature_list_free(sinks);
}

static gboolean is_set(const char *variable)
{
    const char *value = g_getenv(variable);
    return value && value[0];
}

/* With nothing better, autovideosink settles for a sink that shows nothing, and does not say so. */
static gboolean opens_window(GstElement *sink)
{
    if (!is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return FALSE;
    rule_out_other_sinks();
    /* OpenGL would otherwise fall back to drawing off screen when the display does not answer. */
    if (!is_set("WAYLAND_DISPLAY"))
        g_setenv("GST_GL_WINDOW", "x11", FALSE);
    return element_make_ready(sink, NULL) && GST_BIN_CHILDREN(sink) &&
           !g_str_has_prefix(GST_OBJECT_NAME(GST_BIN_CHILDREN(sink)->data), "fake");
}

GstElement *display_open(const char *name, GError **error)
{
    const gboolean is_automatic = !name || g_str_equal(name, "autovideosink");
    g_autoptr(GstElement) sink = element_new(is_automatic ? "autovideosink" : name, error);
    if (!sink)
        return NULL;
    if (is_automatic ? opens_window(sink) : element_make_ready(sink, error))
        return g_steal_pointer(&sink);

    gst_element_set_state(sink, GST_STATE_NULL);
    if (is_automatic)
        g_set_error_literal(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE,
                            "cannot open a window: there is no display, or gstreamer1.0-x and "
                            "gstreamer1.0-gl are not installed. 'qnet detect' needs no window");
    return NULL;
}
