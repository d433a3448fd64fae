/* Where a picture's bytes end, which shows whether it is whole and what follows it. */
#pragma once

#include "header.h"

/* 0 if no end is found. `scan_offset` is a JPEG's. */
guint64 picture_find_end(const Source *source, PictureFormat format, guint64 scan_offset);
