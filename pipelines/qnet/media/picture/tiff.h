/* Joins TIFF files of one page, since libvips can only write pages that are all alike. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Appends `page`, which libtiff wrote on this machine and which is changed, to `file`. `link` is
 * where the file is to point to the page: 0 at first, and then as the last call left it. FALSE sets
 * errno. */
gboolean tiff_append_page(FILE *file, guint8 *page, gsize size, guint32 *link);
