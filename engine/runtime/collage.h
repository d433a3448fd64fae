/* A picture that stirs a network as photographs do. */
#pragma once

#include <glib.h>

/* Rows with no gaps, of three bytes a pixel. A seed gives the same bytes on every processor. */
void qnet_draw_collage(guint8 *pixels, int width, int height, guint seed);
