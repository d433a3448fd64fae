/* The copy of a picture, in its format and with no metadata but what displays it. See copy.h. */
#pragma once

#include "picture.h"

typedef struct PictureWriter PictureWriter;

PictureWriter *picture_writer_new(const Picture *picture, int quality);
void picture_writer_free(PictureWriter *writer);
gboolean picture_writer_start(PictureWriter *writer, const char *path, GError **error);
gboolean picture_writer_add(PictureWriter *writer, const Frame *frame, GError **error);
gboolean picture_writer_finish(PictureWriter *writer, GError **error);
