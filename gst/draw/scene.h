/* What the parts of the overlay share. Cairo draws each shape as a small mask, which is then
 * blended in the frame's own format. */
#pragma once

#include "canvas.h"
#include "draw.h"

#include <cairo.h>
#include <math.h>

typedef struct {
    double left, top, right, bottom;
} Edges;

/* What is the same for every face of a frame. */
typedef struct {
    Canvas canvas;
    Edges view;                           /* the part left by the crop */
    cairo_matrix_t to_upright, to_stored; /* upright pixels are also square */
    double line_width, font_size, opacity;
    cairo_t **scratch; /* on an A8 surface that grows to the largest shape so far */
} Scene;

/* A face that is in view. */
typedef struct {
    const QnetFace *face;
    const QnetFaceDetails *details; /* may be NULL */
    Edges box;
    guint32 rgb;
} Figure;

/* `scratch` points to NULL or to what an earlier scene left there, for cairo_destroy(). */
Scene scene_of_frame(GstVideoFrame *frame, QnetOrientation orientation, const DrawStyle *style,
                     cairo_t **scratch);

/* Empties the scratch surface's corner and returns it as a mask at `x`, `y`. Draw on it with the
 * scene's `*scratch`, whose origin is then the frame's. The mask has no data if memory is short. */
Mask scene_start_mask(const Scene *scene, int x, int y, int width, int height);

/* Paints what was drawn on the mask. */
void scene_blend(const Scene *scene, const Mask *mask, guint32 rgb);

cairo_t *mask_context_new(int width, int height);

/* A surface that Cairo could not allocate gives an empty mask. */
Mask mask_of_surface(cairo_surface_t *surface, int x, int y, int width, int height);

Edges edges_transform(Edges edges, const cairo_matrix_t *matrix);

/* Black or white, to stand out against `rgb`. A rim is white only where it must be, since that
 * washes out a thin line's colour. */
guint32 color_get_letters(guint32 rgb);
guint32 color_get_rim(guint32 rgb);

/* Whether Cairo's fixed-point numbers hold it with room to spare. */
static inline gboolean point_is_drawable(QnetPoint point)
{
    return fabsf(point.x) < G_MAXINT16 && fabsf(point.y) < G_MAXINT16;
}

static inline gboolean edges_overlap(Edges a, Edges b)
{
    return a.left < b.right && a.right > b.left && a.top < b.bottom && a.bottom > b.top;
}

static inline int floor_even(double value)
{
    return 2 * (int)floor(value / 2);
}

static inline int ceil_even(double value)
{
    return 2 * (int)ceil(value / 2);
}
