#include "scene.h"

#include "video/orientation.h"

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

Scene scene_of_frame(GstVideoFrame *frame, QnetOrientation orientation, const DrawStyle *style,
                     cairo_t **scratch)
{
    Scene scene = {.canvas = canvas_of_frame(frame), .scratch = scratch};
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

cairo_t *mask_context_new(int width, int height)
{
    cairo_surface_t *const surface = cairo_image_surface_create(CAIRO_FORMAT_A8, width, height);
    cairo_t *const cr = cairo_create(surface);

    cairo_surface_destroy(surface);
    return cr;
}

Mask mask_of_surface(cairo_surface_t *surface, int x, int y, int width, int height)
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

Mask scene_start_mask(const Scene *scene, int x, int y, int width, int height)
{
    cairo_t *cr = *scene->scratch;
    const int old_width = cr ? cairo_image_surface_get_width(cairo_get_target(cr)) : 0;
    const int old_height = cr ? cairo_image_surface_get_height(cairo_get_target(cr)) : 0;

    if (!cr || width > old_width || height > old_height) {
        cairo_destroy(cr);
        cr = *scene->scratch = mask_context_new(MAX(width, old_width), MAX(height, old_height));
        cairo_set_fill_rule(cr, CAIRO_FILL_RULE_EVEN_ODD);
        cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
        cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    }

    cairo_surface_t *const surface = cairo_get_target(cr);
    const Mask mask = mask_of_surface(surface, x, y, width, height);
    cairo_surface_flush(surface);
    for (int row = 0; row < mask.height; row++)
        memset(cairo_image_surface_get_data(surface) + row * mask.stride, 0, width);
    cairo_surface_mark_dirty(surface);
    cairo_set_matrix(cr, &(cairo_matrix_t){1, 0, 0, 1, -x, -y});
    cairo_set_source_rgba(cr, 0, 0, 0, scene->opacity);
    return mask;
}

void scene_blend(const Scene *scene, const Mask *mask, guint32 rgb)
{
    const Ink ink = canvas_ink(&scene->canvas, rgb);

    cairo_surface_flush(cairo_get_target(*scene->scratch));
    canvas_blend(&scene->canvas, mask, &ink);
}

Edges edges_transform(Edges edges, const cairo_matrix_t *matrix)
{
    cairo_matrix_transform_point(matrix, &edges.left, &edges.top);
    cairo_matrix_transform_point(matrix, &edges.right, &edges.bottom);
    return (Edges){fmin(edges.left, edges.right), fmin(edges.top, edges.bottom),
                   fmax(edges.left, edges.right), fmax(edges.top, edges.bottom)};
}

static guint get_brightness(guint32 rgb)
{
    return (3 * (rgb >> 16 & 0xff) + 6 * (rgb >> 8 & 0xff) + (rgb & 0xff)) / 10;
}

guint32 color_get_letters(guint32 rgb)
{
    return get_brightness(rgb) > 110 ? 0x000000 : 0xffffff;
}

guint32 color_get_rim(guint32 rgb)
{
    return get_brightness(rgb) > 60 ? 0x000000 : 0xffffff;
}
