/* Where a picture's bytes end, which shows whether it is whole and what follows it. */
#pragma once

#include "header.h"

/* 0 if no end is found. A JPEG's header must have its `scan_offset`. */
guint64 picture_find_end(const Source *source, const PictureHeader *header);
