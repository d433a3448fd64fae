/* The conversion that libvips leaves out for a TIFF that holds YCbCr but no JPEG. */
#pragma once

#include "header.h"

/* Not yet decoded. NULL leaves the cause with libvips. */
VipsImage *ycbcr_to_rgb(VipsImage *image, const PictureHeader *header);
