/* The labels of a frame's faces, placed so that none covers another. */
#pragma once

#include "stamps.h"

/* Cairo's built-in font, which looks the same everywhere and spares us Fontconfig's start-up. */
cairo_font_face_t *labels_font_new(void);

/* The figures are best first. */
void labels_draw(const Scene *scene, cairo_font_face_t *font, Stamps *stamps, const Figure *figures,
                 guint n_figures);
