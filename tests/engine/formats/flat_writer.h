/* Writes a FlatBuffer back to front. Each function returns the place of what it wrote. */
#pragma once

#include <glib.h>

/* A field is 0 if absent, a place, or else a number of four bytes. */
#define FIELDS(...) (gint64[]){__VA_ARGS__}, sizeof((gint64[]){__VA_ARGS__}) / sizeof(gint64)

gint64 flat_table(GByteArray *file, const gint64 *fields, gsize count);
gint64 flat_list(GByteArray *file, const gint64 *items, gsize count);
gint64 flat_array(GByteArray *file, gconstpointer items, int count, int width);

/* Takes the file. */
GBytes *flat_finish(GByteArray *file, gint64 root, const char *identifier);
