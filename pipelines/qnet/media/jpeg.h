/* Finds things among the segments at the start of a JPEG file. */
#pragma once

#include "common/bytes.h"

gboolean jpeg_has_signature(Bytes file);

/* The EXIF data and all that follows it, or no bytes. */
Bytes jpeg_find_exif(Bytes file);

/* Whether this is a JPEG file with the four channels that printers use. */
gboolean jpeg_is_cmyk(Bytes file);
