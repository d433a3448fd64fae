#include "draw.h"

#include "details.h"
#include "labels.h"
#include "stamps.h"

#define MIN_DOT_RADIUS 1.25
#define MAX_DOT_RADIUS 12

struct Painter {
    cairo_t *scratch;
    cairo_font_face_t *font;
    Stamps *stamps;
    GArray *figures;
};

Painter *painter_new(void)
{
    Painter *const painter = g_new0(Painter, 1);

    painter->font = labels_font_new();
    painter->stamps = stamps_new();
    painter->figures = g_array_new(FALSE, FALSE, sizeof(Figure));
    return painter;
}

void painter_free(Painter *painter)
{
    if (!painter)
        return;
    cairo_destroy(painter->scratch);
    cairo_font_face_destroy(painter->font);
    stamps_free(painter->stamps);
    g_array_unref(painter->figures);
    g_free(painter);
}

static Mask mask_rows(Mask mask, int first, int n, int y)
{
    return (Mask){mask.data + first * mask.stride, mask.stride, mask.x, y, mask.width, n};
}

static Mask mask_columns(Mask mask, int first, int n)
{
    return (Mask){mask.data + first, mask.stride, mask.x + first, mask.y, n, mask.height};
}

/* The line is centred on the box's edge. Its sides are the same all the way down, so Cairo draws
 * a squat box and one row of that is repeated. */
static void draw_box(const Scene *scene, const Figure *figure)
{
    const Edges box = figure->box;
    const Canvas *const canvas = &scene->canvas;
    const double line = scene->line_width;
    const double left = fmax(box.left, -line) - line / 2;
    const double top = fmax(box.top, -line) - line / 2;
    const double right = fmin(box.right, canvas->width + line) + line / 2;
    const double bottom = fmin(box.bottom, canvas->height + line) + line / 2;
    const int x = floor_even(left), width = ceil_even(right) - x;
    const int y = floor_even(top), height = ceil_even(bottom) - y;
    const int band = ceil_even(line) + 2; /* holds one line, wherever it falls */
    const int cut = MAX(height - 2 * band - 2, 0);

    const Mask mask = scene_start_mask(scene, x, y, width, height - cut);
    if (!mask.data)
        return;
    cairo_t *const cr = *scene->scratch;
    cairo_rectangle(cr, left, top, right - left, bottom - top - cut);
    if (right - left > 2 * line && bottom - top > 2 * line)
        cairo_rectangle(cr, left + line, top + line, right - left - 2 * line,
                        bottom - top - cut - 2 * line);
    cairo_fill(cr);
    cairo_surface_flush(cairo_get_target(cr));

    const Ink ink = canvas_ink(canvas, figure->rgb);
    if (!cut) {
        canvas_blend(canvas, &mask, &ink);
        return;
    }
    Mask sides = mask_rows(mask, band, cut + 2, y + band);
    sides.stride = 0;
    const int left_width = MIN(band, width), right_width = MIN(band, width - left_width);
    const Mask parts[] = {
        mask_rows(mask, 0, band, y),
        mask_columns(sides, 0, left_width),
        mask_columns(sides, width - right_width, right_width),
        mask_rows(mask, band + 2, band, y + height - band),
    };
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        canvas_blend(canvas, &parts[i], &ink);
}

static void draw_dots(Painter *painter, const Scene *scene, const QnetFace *face, double radius,
                      guint32 rgb)
{
    const Ink ink = canvas_ink(&scene->canvas, rgb);

    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        const QnetPoint point = face->landmarks[i];
        if (!(face->landmark_mask & 1u << i) || !point_is_drawable(point))
            continue;
        const Edges place = {point.x - radius, point.y - radius, point.x + radius,
                             point.y + radius};
        const Mask mask = stamps_get(painter->stamps, scene, place, radius);
        canvas_blend(&scene->canvas, &mask, &ink);
    }
}

/* Dots shrink with a small face, which they would otherwise hide, but only so far. Their rims show
 * them on a background of their own colour. */
static void draw_landmarks(Painter *painter, const Scene *scene, const Figure *figure)
{
    const QnetFace *const face = figure->face;
    const double side = fminf(face->box.width, face->box.height);
    const double least = fmin(scene->font_size / 8, side / 14);
    const double fitting = fmax(fmin(scene->font_size / 4 - 0.5, side / 24), least);
    const double radius = round(2 * CLAMP(fitting, MIN_DOT_RADIUS, MAX_DOT_RADIUS)) / 2;
    const double rim = fmax(floor(4 * radius / 3) / 4, 0.75);

    draw_dots(painter, scene, face, radius + rim, color_get_rim(figure->rgb));
    draw_dots(painter, scene, face, radius, figure->rgb);
}

static guint32 face_color(const QnetFace *face, const DrawStyle *style)
{
    /* Bright, and far apart in CIELAB also to those who lack any one kind of cone. */
    static const guint32 palette[] = {0x44ffff, 0xffcc00, 0xdd0099, 0xddff99,
                                      0x88aaff, 0xdd0000, 0xaa00ff, 0xff8899};

    if (style->color)
        return style->color & 0xffffff;
    return palette[face->id ? (face->id - 1) % G_N_ELEMENTS(palette) : 0];
}

/* Leaves out those that are not in view, or whose boxes are not made of finite numbers. */
static void list_figures(GArray *figures, const Scene *scene, const FrameFaces *found,
                         const DrawStyle *style)
{
    g_array_set_size(figures, 0);
    for (guint i = 0; i < found->faces.n_faces; i++) {
        const QnetFace *const face = &found->faces.faces[i];
        const QnetRect rect = face->box;
        const Edges box = {rect.x, rect.y, (double)rect.x + rect.width,
                           (double)rect.y + rect.height};
        const Figure figure = {face, found->details ? &found->details[i] : NULL, box,
                               face_color(face, style)};

        if (isfinite(box.right) && isfinite(box.bottom) && rect.width > 0 && rect.height > 0 &&
            edges_overlap(box, scene->view))
            g_array_append_val(figures, figure);
    }
}

void painter_draw(Painter *painter, GstVideoFrame *frame, const FrameFaces *found,
                  QnetOrientation orientation, const DrawStyle *style)
{
    const Scene scene = scene_of_frame(frame, orientation, style, &painter->scratch);

    list_figures(painter->figures, &scene, found, style);

    const Figure *const figures = (const Figure *)painter->figures->data;
    /* The best face comes first in the list, and last here, so that it ends on top. */
    for (guint i = painter->figures->len; i-- > 0;) {
        if (style->flags & DRAW_MESH)
            details_draw_mesh(&scene, &figures[i]);
        if (style->flags & DRAW_BOX)
            draw_box(&scene, &figures[i]);
        if (style->flags & DRAW_POSE)
            details_draw_pose(&scene, &figures[i]);
        if (style->flags & DRAW_LANDMARKS)
            draw_landmarks(painter, &scene, &figures[i]);
    }
    if (style->flags & DRAW_LABEL)
        labels_draw(&scene, painter->font, painter->stamps, figures, painter->figures->len);
}
