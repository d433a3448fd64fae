/* The plugin's elements. */
#pragma once

#include <gst/gst.h>

GST_ELEMENT_REGISTER_DECLARE(qnetdetect);
GST_ELEMENT_REGISTER_DECLARE(qnetframe);
GST_ELEMENT_REGISTER_DECLARE(qnetjson);
GST_ELEMENT_REGISTER_DECLARE(qnetoverlay);
GST_ELEMENT_REGISTER_DECLARE(qnetredact);
