/* Reads which way up a picture is. GStreamer's picture decoders do not. */
#pragma once

#include "common/bytes.h"

/* The value for GST_TAG_IMAGE_ORIENTATION of a JPEG, PNG, WebP or TIFF file, or NULL if its EXIF
 * data gives none. */
const char *exif_find_orientation(Bytes bytes);
