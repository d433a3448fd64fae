#include "crops.h"

#include "common/pads.h"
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
    QnetOrientation orientation;
    GHashTable *best; /* of QnetFace, which starts with its id */
};

Crops *crops_new(const char *folder, QnetOrientation orientation)
{
    Crops *crops = g_new(Crops, 1);
    *crops = (Crops){g_strdup(folder), orientation,
                     g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return crops;
}

void crops_free(Crops *crops)
{
    g_free(crops->folder);
    g_hash_table_unref(crops->best);
    g_free(crops);
}

/* From stored pixels to square, upright ones. */
static cairo_matrix_t make_upright(const GstVideoInfo *info, QnetOrientation orientation)
{
    const Turn turn = orientation_get_turn(orientation);
    const double aspect = (double)info->par_n / info->par_d;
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
static void set_source(cairo_t *canvas, GstVideoFrame *frame)
{
    double left, top, right, bottom;
    cairo_clip_extents(canvas, &left, &top, &right, &bottom);
    /* A multiple of four, so that chroma and fields stay in step. */
    const int x = GST_ROUND_DOWN_4((int)CLAMP(left, 0, frame->info.width - 1));
    const int y = GST_ROUND_DOWN_4((int)CLAMP(top, 0, frame->info.height - 1));
    const int width = (int)CLAMP(right + 2, x + 1, frame->info.width) - x;
    const int height = (int)CLAMP(bottom + 2, y + 1, frame->info.height) - y;

    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    GstVideoFrame part = {.data = {cairo_image_surface_get_data(surface)}};
    gst_video_info_set_interlaced_format(
        &part.info, G_BYTE_ORDER == G_LITTLE_ENDIAN ? GST_VIDEO_FORMAT_BGRx : GST_VIDEO_FORMAT_xRGB,
        frame->info.interlace_mode, width, height);
    part.info.fps_n = frame->info.fps_n;
    part.info.fps_d = frame->info.fps_d;
    if (part.data[0]) {
        GstVideoConverter *converter = gst_video_converter_new(
            &frame->info, &part.info,
            gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, x,
                              GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, y,
                              GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, width,
                              GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, height, NULL));
        gst_video_converter_frame(converter, frame, &part);
        gst_video_converter_free(converter);
    }
    cairo_surface_mark_dirty(surface);
    cairo_set_source_surface(canvas, surface, x, y);
    cairo_surface_destroy(surface);
}

static gboolean save_face(const Crops *crops, GstVideoFrame *frame, const QnetFace *face,
                          GError **error)
{
    const cairo_matrix_t upright = make_upright(&frame->info, crops->orientation);
    const cairo_matrix_t fit = fit_template(face, &upright);
    cairo_surface_t *crop = cairo_image_surface_create(CAIRO_FORMAT_RGB24, CROP_SIDE, CROP_SIDE);
    cairo_t *canvas = cairo_create(crop);
    cairo_scale(canvas, (double)CROP_SIDE / TEMPLATE_SIDE, (double)CROP_SIDE / TEMPLATE_SIDE);
    cairo_transform(canvas, &fit);
    cairo_transform(canvas, &upright);
    set_source(canvas, frame);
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

gboolean crops_add_frame(Crops *crops, GstPad *pad, GstBuffer *buffer, QnetFaces faces,
                         GError **error)
{
    for (const QnetFace *face = faces.faces; face < faces.faces + faces.n_faces; face++) {
        const QnetFace *best = g_hash_table_lookup(crops->best, &face->id);
        if (best && (face->predicted || face->score <= best->score))
            continue;
        g_hash_table_add(crops->best, g_memdup2(face, sizeof *face));

        GstVideoFrame frame;
        if (!pad_map_frame(pad, buffer, &frame, error))
            return FALSE;
        const gboolean saved = save_face(crops, &frame, face, error);
        gst_video_frame_unmap(&frame);
        if (!saved)
            return FALSE;
    }
    return TRUE;
}
