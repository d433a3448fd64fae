#include "crops.h"

#include "video/orientation.h"

#include <cairo.h>
#include <complex.h>
#include <gio/gio.h>
#include <math.h>

#define TEMPLATE_SIDE 112
#define CROP_SIDE 224

/* Where ArcFace and the recognisers after it expect the landmarks. */
static const QnetPoint template[QNET_N_LANDMARKS] = {
    [QNET_LANDMARK_RIGHT_EYE] = {38.29f, 51.70f},  [QNET_LANDMARK_LEFT_EYE] = {73.53f, 51.50f},
    [QNET_LANDMARK_NOSE] = {56.03f, 71.74f},       [QNET_LANDMARK_MOUTH_RIGHT] = {41.55f, 92.37f},
    [QNET_LANDMARK_MOUTH_LEFT] = {70.73f, 92.20f}, [QNET_LANDMARK_MOUTH] = {56.14f, 92.28f},
};

struct Crops {
    char *folder;
    GHashTable *best; /* of QnetFace, which starts with its id */
};

Crops *crops_new(const char *folder)
{
    Crops *crops = g_new(Crops, 1);
    *crops =
        (Crops){g_strdup(folder), g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return crops;
}

void crops_free(Crops *crops)
{
    g_free(crops->folder);
    g_hash_table_unref(crops->best);
    g_free(crops);
}

/* From stored pixels to square, upright ones. */
static cairo_matrix_t make_upright(double aspect, QnetOrientation orientation)
{
    const Turn turn = orientation_get_turn(orientation);
    return (cairo_matrix_t){turn.a * aspect, turn.b * aspect, turn.c, turn.d, 0, 0};
}

static double complex place(const cairo_matrix_t *matrix, double x, double y)
{
    cairo_matrix_transform_point(matrix, &x, &y);
    return x + y * I;
}

/* The rotation, scale and shift that bring the landmarks closest to the template, by least squares.
 * Without landmarks the box is centred. */
static cairo_matrix_t fit_template(const QnetFace *face, const cairo_matrix_t *upright)
{
    double complex sum_from = 0, sum_to = 0, sum_products = 0;
    double sum_squares = 0;
    int n = 0;
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++) {
        if (!(face->landmark_mask & 1u << i) || template[i].x == 0)
            continue;
        const double complex from = place(upright, face->landmarks[i].x, face->landmarks[i].y);
        const double complex to = template[i].x + template[i].y * I;
        sum_from += from;
        sum_to += to;
        sum_products += conj(from) * to;
        sum_squares += creal(conj(from) * from);
        n++;
    }
    const double spread = n * sum_squares - creal(conj(sum_from) * sum_from);
    double complex scale, shift;
    if (spread > 1) {
        scale = (n * sum_products - conj(sum_from) * sum_to) / spread;
        shift = (sum_to - scale * sum_from) / n;
    } else {
        const QnetRect box = face->box;
        scale = TEMPLATE_SIDE / fmaxf(1, fmaxf(box.width, box.height));
        shift = TEMPLATE_SIDE / 2.0 * (1 + I) -
                scale * place(upright, box.x + box.width / 2, box.y + box.height / 2);
    }
    return (cairo_matrix_t){creal(scale), cimag(scale), -cimag(scale),
                            creal(scale), creal(shift), cimag(shift)};
}

/* The part of the frame that `canvas` shows, converted, as the canvas's source. */
static void set_source(cairo_t *canvas, const Frame *frame, const QnetFrame *view)
{
    double left, top, right, bottom;
    cairo_clip_extents(canvas, &left, &top, &right, &bottom);
    const int x = (int)CLAMP(left, 0, view->width - 1) & ~1;
    const int y = (int)CLAMP(top, 0, view->height - 1) & ~1;
    const int width = (int)CLAMP(right + 2, x + 1, view->width) - x;
    const int height = (int)CLAMP(bottom + 2, y + 1, view->height) - y;
    const QnetFrame part = frame_view_part(view, x, y, width, height);
    g_autoptr(VipsImage) rgb = frame_scale_view(frame, &part, width, height, NULL);

    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    guint32 *pixels = (guint32 *)cairo_image_surface_get_data(surface);
    for (gsize i = 0; rgb && pixels && i < (gsize)width * height; i++)
        pixels[i] = rgb->data[3 * i] << 16 | rgb->data[3 * i + 1] << 8 | rgb->data[3 * i + 2];
    cairo_surface_mark_dirty(surface);
    cairo_set_source_surface(canvas, surface, x, y);
    cairo_surface_destroy(surface);
}

static gboolean save_face(const Crops *crops, Frame *frame, QnetOrientation orientation,
                          const QnetFace *face, GError **error)
{
    QnetFrame view;
    if (!frame_view(frame, BACKDROP_WHITE, &view, error))
        return FALSE;
    const cairo_matrix_t upright = make_upright(view.pixel_aspect, orientation);
    const cairo_matrix_t fit = fit_template(face, &upright);
    cairo_surface_t *crop = cairo_image_surface_create(CAIRO_FORMAT_RGB24, CROP_SIDE, CROP_SIDE);
    cairo_t *canvas = cairo_create(crop);
    cairo_scale(canvas, (double)CROP_SIDE / TEMPLATE_SIDE, (double)CROP_SIDE / TEMPLATE_SIDE);
    cairo_transform(canvas, &fit);
    cairo_transform(canvas, &upright);
    set_source(canvas, frame, &view);
    cairo_paint(canvas);

    g_autofree char *path =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT ".png", crops->folder, face->id);
    cairo_status_t status = cairo_status(canvas);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png(crop, path);
    cairo_destroy(canvas);
    cairo_surface_destroy(crop);
    if (status != CAIRO_STATUS_SUCCESS)
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "cannot save a face: %s",
                    cairo_status_to_string(status));
    return status == CAIRO_STATUS_SUCCESS;
}

gboolean crops_add_frame(Crops *crops, Frame *frame, const FrameFaces *found, GError **error)
{
    const QnetFaces faces = found->faces;
    for (const QnetFace *face = faces.faces; face < faces.faces + faces.n_faces; face++) {
        const QnetFace *best = g_hash_table_lookup(crops->best, &face->id);
        if (best && (face->predicted || face->score <= best->score))
            continue;
        g_hash_table_add(crops->best, g_memdup2(face, sizeof *face));
        if (!save_face(crops, frame, found->orientation, face, error))
            return FALSE;
    }
    return TRUE;
}
