/* Cairo draws each shape as a small mask, which is then blended in the frame's own format. */
#include "draw.h"

#include "canvas.h"
#include "video/orientation.h"

#include <cairo.h>
#include <math.h>

/* Dots are cached by radius and position, in steps of this fraction of a pixel. */
#define DOT_STEPS 4
#define MAX_DOT_RADIUS 12

struct Painter {
    cairo_t *scratch; /* on an A8 surface that grows to the largest shape so far */
    cairo_font_face_t *font;
    GHashTable *dots; /* A8 surfaces, drawn at `dot_opacity` */
    double dot_opacity;
};

typedef struct {
    double left, top, right, bottom;
} Edges;

/* What is the same for every face of a frame. */
typedef struct {
    Canvas canvas;
    Edges view;                           /* the part left by the crop */
    cairo_matrix_t to_upright, to_stored; /* upright pixels are also square */
    double line_width, font_size, opacity;
} Scene;

Painter *painter_new(void)
{
    Painter *const painter = g_new0(Painter, 1);

    /* Cairo's built-in font looks the same everywhere, and spares us Fontconfig's start-up. */
    painter->font = cairo_toy_font_face_create("@cairo:monospace", CAIRO_FONT_SLANT_NORMAL,
                                               CAIRO_FONT_WEIGHT_BOLD);
    painter->dots = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cairo_surface_destroy);
    return painter;
}

void painter_free(Painter *painter)
{
    if (!painter)
        return;
    cairo_destroy(painter->scratch);
    cairo_font_face_destroy(painter->font);
    g_hash_table_unref(painter->dots);
    g_free(painter);
}

static int floor_even(double value)
{
    return 2 * (int)floor(value / 2);
}

static int ceil_even(double value)
{
    return 2 * (int)ceil(value / 2);
}

static Edges edges_transform(Edges edges, const cairo_matrix_t *matrix)
{
    cairo_matrix_transform_point(matrix, &edges.left, &edges.top);
    cairo_matrix_transform_point(matrix, &edges.right, &edges.bottom);
    return (Edges){fmin(edges.left, edges.right), fmin(edges.top, edges.bottom),
                   fmax(edges.left, edges.right), fmax(edges.top, edges.bottom)};
}

static cairo_t *context_new(int width, int height)
{
    cairo_surface_t *const surface = cairo_image_surface_create(CAIRO_FORMAT_A8, width, height);
    cairo_t *const cr = cairo_create(surface);

    cairo_surface_destroy(surface);
    return cr;
}

/* A surface that Cairo could not allocate gives an empty mask. */
static Mask mask_of_surface(cairo_surface_t *surface, int x, int y, int width, int height)
{
    if (cairo_surface_status(surface) != CAIRO_STATUS_SUCCESS)
        return (Mask){0};
    return (Mask){cairo_image_surface_get_data(surface),
                  cairo_image_surface_get_stride(surface),
                  x,
                  y,
                  width,
                  height};
}

/* Fills the scratch surface's corner with `coverage` and returns it as a mask at `x`, `y`. */
static Mask scratch_fill(Painter *painter, int x, int y, int width, int height, guint8 coverage)
{
    cairo_surface_t *surface = painter->scratch ? cairo_get_target(painter->scratch) : NULL;
    const int old_width = surface ? cairo_image_surface_get_width(surface) : 0;
    const int old_height = surface ? cairo_image_surface_get_height(surface) : 0;

    if (width > old_width || height > old_height) {
        cairo_destroy(painter->scratch);
        painter->scratch = context_new(MAX(width, old_width), MAX(height, old_height));
        cairo_set_fill_rule(painter->scratch, CAIRO_FILL_RULE_EVEN_ODD);
        cairo_set_font_face(painter->scratch, painter->font);
        surface = cairo_get_target(painter->scratch);
    }

    const Mask mask = mask_of_surface(surface, x, y, width, height);
    cairo_surface_flush(surface);
    for (int row = 0; row < mask.height; row++)
        memset(cairo_image_surface_get_data(surface) + row * mask.stride, coverage, width);
    cairo_surface_mark_dirty(surface);
    return mask;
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
static void draw_box(Painter *painter, const Scene *scene, Edges box, const Ink *ink)
{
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

    const Mask mask = scratch_fill(painter, x, y, width, height - cut, 0);
    if (!mask.data)
        return;
    cairo_t *const cr = painter->scratch;
    cairo_rectangle(cr, left - x, top - y, right - left, bottom - top - cut);
    if (right - left > 2 * line && bottom - top > 2 * line)
        cairo_rectangle(cr, left - x + line, top - y + line, right - left - 2 * line,
                        bottom - top - cut - 2 * line);
    cairo_set_source_rgba(cr, 0, 0, 0, scene->opacity);
    cairo_fill(cr);
    cairo_surface_flush(cairo_get_target(cr));

    if (!cut) {
        canvas_blend(canvas, &mask, ink);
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
        canvas_blend(canvas, &parts[i], ink);
}

/* All three arguments are in DOT_STEPS; the centre is measured from an even pixel. */
static Mask dot_mask(Painter *painter, int radius, int phase_x, int phase_y)
{
    const int reach = ceil_even((double)radius / DOT_STEPS), side = 2 * reach + 2;
    const gpointer key = GINT_TO_POINTER(radius << 16 | phase_y << 8 | phase_x);
    cairo_surface_t *dot = g_hash_table_lookup(painter->dots, key);

    if (!dot) {
        cairo_t *const cr = context_new(side, side);
        cairo_translate(cr, reach, reach);
        cairo_scale(cr, 1.0 / DOT_STEPS, 1.0 / DOT_STEPS);
        cairo_arc(cr, phase_x, phase_y, radius, 0, 2 * G_PI);
        cairo_set_source_rgba(cr, 0, 0, 0, painter->dot_opacity);
        cairo_fill(cr);
        dot = cairo_surface_reference(cairo_get_target(cr));
        cairo_destroy(cr);
        cairo_surface_flush(dot);
        g_hash_table_insert(painter->dots, key, dot);
    }
    return mask_of_surface(dot, -reach, -reach, side, side);
}

static void draw_landmarks(Painter *painter, const Scene *scene, const QnetFace *face,
                           const Ink *ink)
{
    /* Dots shrink with a small face, which they would otherwise hide. */
    const double fitting =
        fmin(scene->line_width + 1, fminf(face->box.width, face->box.height) / 24);
    const int radius = (int)CLAMP(2 * fitting, 2, 2 * MAX_DOT_RADIUS) * DOT_STEPS / 2;

    if (painter->dot_opacity != scene->opacity) {
        g_hash_table_remove_all(painter->dots);
        painter->dot_opacity = scene->opacity;
    }
    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        const QnetPoint point = face->landmarks[i];
        if (!(face->landmark_mask & 1u << i) ||
            !(fabsf(point.x) < G_MAXINT16 && fabsf(point.y) < G_MAXINT16))
            continue;
        const int x = floor_even(point.x), y = floor_even(point.y);
        Mask mask = dot_mask(painter, radius, lroundf((point.x - x) * DOT_STEPS),
                             lroundf((point.y - y) * DOT_STEPS));
        mask.x += x;
        mask.y += y;
        canvas_blend(&scene->canvas, &mask, ink);
    }
}

static int label_text(const QnetFace *face, char *text, gsize size)
{
    const int percent = (int)roundf(fminf(fmaxf(face->score, 0), 1) * 100);

    if (!face->id)
        return g_snprintf(text, size, "%d%%", percent);
    return g_snprintf(text, size, "#%" G_GUINT64_FORMAT " %d%%", face->id, percent);
}

/* Above the box's upright top left corner, or as near to there as the view allows. */
static Edges label_place(const Scene *scene, Edges box, double width, double height)
{
    const Edges view = edges_transform(scene->view, &scene->to_upright);
    const Edges face = edges_transform(box, &scene->to_upright);
    const double left =
        fmax(fmin(face.left - scene->line_width / 2, view.right - width), view.left);
    const double top = fmax(fmin(face.top, view.bottom) - height, view.top);

    return edges_transform((Edges){left, top, left + width, top + height}, &scene->to_stored);
}

static gboolean is_light(guint32 rgb)
{
    return 2 * (rgb >> 16 & 0xff) + 7 * (rgb >> 8 & 0xff) + (rgb & 0xff) > 10 * 110;
}

static void draw_label(Painter *painter, const Scene *scene, const QnetFace *face, Edges box,
                       guint32 rgb)
{
    /* In units of the font's size. */
    static const double advance = 0.6, padding = 0.2, line_height = 1.1, baseline = 0.9;
    const double size = scene->font_size;
    char text[sizeof "#18446744073709551615 100%"];
    const int length = label_text(face, text, sizeof text);
    const Edges place = label_place(scene, box, ceil_even((length * advance + 2 * padding) * size),
                                    ceil_even(line_height * size));

    Mask mask =
        scratch_fill(painter, floor_even(place.left + 1), floor_even(place.top + 1),
                     ceil_even(place.right - place.left - 1e-3),
                     ceil_even(place.bottom - place.top - 1e-3), lround(255 * scene->opacity));
    if (!mask.data)
        return;
    const Ink plate = canvas_ink(&scene->canvas, rgb);
    canvas_blend(&scene->canvas, &mask, &plate);

    mask = scratch_fill(painter, mask.x, mask.y, mask.width, mask.height, 0);
    cairo_t *const cr = painter->scratch;
    cairo_matrix_t font = scene->to_stored;
    cairo_matrix_scale(&font, size, size);
    cairo_set_font_matrix(cr, &font);
    double x = -length * advance / 2, y = baseline - line_height / 2;
    cairo_matrix_transform_distance(&font, &x, &y);
    cairo_move_to(cr, round(mask.width / 2.0 + x), round(mask.height / 2.0 + y));
    cairo_set_source_rgba(cr, 0, 0, 0, scene->opacity);
    cairo_show_text(cr, text);
    cairo_new_path(cr);
    cairo_surface_flush(cairo_get_target(cr));

    const Ink letters = canvas_ink(&scene->canvas, is_light(rgb) ? 0x000000 : 0xffffff);
    canvas_blend(&scene->canvas, &mask, &letters);
}

static guint32 face_color(const QnetFace *face, const DrawStyle *style)
{
    /* Bright, so that black letters can be read on them, and ordered so that neighbours differ. */
    static const guint32 palette[] = {0x3ddc5a, 0xffc21a, 0x35c4ff, 0xff7ac8, 0xc6f032,
                                      0xff8c42, 0x2ee6c8, 0xb99aff, 0xff7070, 0xf0f0f0};

    if (style->color)
        return style->color & 0xffffff;
    return palette[face->id ? (face->id - 1) % G_N_ELEMENTS(palette) : 0];
}

static cairo_matrix_t upright_matrix(QnetOrientation orientation, const GstVideoInfo *info)
{
    const Turn turn = orientation_get_turn(orientation);
    const double aspect =
        info->par_n > 0 && info->par_d > 0 ? (double)info->par_n / info->par_d : 1;
    cairo_matrix_t matrix = {turn.a, turn.b, turn.c, turn.d, 0, 0};

    /* Letters are only ever widened, since narrowing would cost them their detail. */
    cairo_matrix_scale(&matrix, CLAMP(aspect, 0.25, 1), CLAMP(1 / aspect, 0.25, 1));
    return matrix;
}

static Scene scene_of_frame(GstVideoFrame *frame, QnetOrientation orientation,
                            const DrawStyle *style)
{
    Scene scene = {.canvas = canvas_of_frame(frame)};
    const GstVideoCropMeta *const crop = gst_buffer_get_video_crop_meta(frame->buffer);

    scene.view = (Edges){0, 0, scene.canvas.width, scene.canvas.height};
    if (crop && crop->width && crop->height && crop->x < scene.view.right &&
        crop->y < scene.view.bottom)
        scene.view =
            (Edges){crop->x, crop->y, fmin((double)crop->x + crop->width, scene.view.right),
                    fmin((double)crop->y + crop->height, scene.view.bottom)};

    scene.to_stored = scene.to_upright = upright_matrix(orientation, &frame->info);
    cairo_matrix_invert(&scene.to_stored);

    const double side =
        sqrt((scene.view.right - scene.view.left) * (scene.view.bottom - scene.view.top));
    scene.line_width = style->line_width ? style->line_width : fmax(round(side / 480), 2);
    scene.font_size = fmax(round(side / 72), 14);
    scene.opacity = style->color >> 24 ? (style->color >> 24) / 255.0 : 1;
    return scene;
}

/* FALSE also for a box that is not made of finite numbers. */
static gboolean box_in_view(const QnetRect *rect, const Edges *view, Edges *box)
{
    *box = (Edges){rect->x, rect->y, (double)rect->x + rect->width, (double)rect->y + rect->height};
    return isfinite(box->right) && isfinite(box->bottom) && rect->width > 0 && rect->height > 0 &&
           box->left < view->right && box->right > view->left && box->top < view->bottom &&
           box->bottom > view->top;
}

void painter_draw(Painter *painter, GstVideoFrame *frame, QnetFaces faces,
                  QnetOrientation orientation, const DrawStyle *style)
{
    const Scene scene = scene_of_frame(frame, orientation, style);

    /* The best face comes first in the list, and last here, so that it ends on top. */
    for (guint i = faces.n_faces; i-- > 0;) {
        const QnetFace *const face = &faces.faces[i];
        Edges box;
        if (!box_in_view(&face->box, &scene.view, &box))
            continue;

        const guint32 rgb = face_color(face, style);
        const Ink ink = canvas_ink(&scene.canvas, rgb);
        if (style->flags & DRAW_BOX)
            draw_box(painter, &scene, box, &ink);
        if (style->flags & DRAW_LANDMARKS)
            draw_landmarks(painter, &scene, face, &ink);
        if (style->flags & DRAW_LABEL)
            draw_label(painter, &scene, face, box, rgb);
    }
}
