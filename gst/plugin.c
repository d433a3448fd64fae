/* The plugin's entry point. */
#include "elements.h"
#include "meta/meta.h"

#define PACKAGE "qnet"

static gboolean plugin_init(GstPlugin *plugin)
{
    gboolean registered = TRUE;

    faces_meta_register();
    registered &= GST_ELEMENT_REGISTER(qnetdetect, plugin);
    registered &= GST_ELEMENT_REGISTER(qnetframe, plugin);
    registered &= GST_ELEMENT_REGISTER(qnetjson, plugin);
    registered &= GST_ELEMENT_REGISTER(qnetoverlay, plugin);
    registered &= GST_ELEMENT_REGISTER(qnetredact, plugin);
    return registered;
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, qnet,
                  "Finds, draws and hides faces with an int8 neural network", plugin_init,
                  QNET_VERSION, "LGPL", PACKAGE, "Unknown package origin")
