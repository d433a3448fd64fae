/* A TIFF's directories, since libvips tells little of them and only writes pages that are alike. */
#pragma once

#include "header.h"

#include <stdio.h>

/* That of the first page. */
void tiff_read_header(const Source *file, PictureHeader *header);

guint64 tiff_find_end(const Source *file);

/* A PictureHeader for each of the `n` pages, but for thumbnails and a pyramid's levels. */
GArray *tiff_list_pages(const Source *file, int n);

/* Appends `page`, which libtiff wrote on this machine and which is changed, to `file`. `link` is
 * where the file is to point to the page: 0 at first, and then as the last call left it. FALSE sets
 * errno. */
gboolean tiff_append_page(FILE *file, guint8 *page, gsize size, guint32 *link);
