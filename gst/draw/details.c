#include "details.h"

#define CASING_OPACITY 0.3
#define AXIS_LENGTH 0.4  /* of the face's size */
#define GAZE_LENGTH 0.85 /* the same for the axis that points ahead, and so is seen shortened */

/* MediaPipe's mesh, and its second version, which adds the irises. */
#define N_MEDIAPIPE_POINTS 468
#define N_IRIS_POINTS 10

/* Closed curves, each ended by -1. The indices are from MediaPipe's face_mesh_connections.py
 * (copyright The MediaPipe Authors, Apache-2.0). */
/* clang-format off */
static const gint16 contours[] = {
    /* The face */
    10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377,
    152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109, -1,
    /* The brows */
    46, 53, 52, 65, 55, 107, 66, 105, 63, 70, -1,
    276, 283, 282, 295, 285, 336, 296, 334, 293, 300, -1,
    /* The eyes */
    33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246, -1,
    263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466, -1,
    /* The lips, outside and inside */
    61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 409, 270, 269, 267, 0, 37, 39, 40, 185, -1,
    78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 415, 310, 311, 312, 13, 82, 81, 80, 191, -1,
};
/* clang-format on */

typedef void (*AddPath)(cairo_t *cr, const QnetPoint *points, guint n_points);

/* The part of the frame that lines of this width through the points can touch. */
static gboolean find_reach(const Scene *scene, const QnetPoint *points, guint n_points,
                           double width, Edges *reach)
{
    Edges all = {INFINITY, INFINITY, -INFINITY, -INFINITY};

    for (guint i = 0; i < n_points; i++) {
        if (!point_is_drawable(points[i]))
            return FALSE;
        all = (Edges){fmin(all.left, points[i].x), fmin(all.top, points[i].y),
                      fmax(all.right, points[i].x), fmax(all.bottom, points[i].y)};
    }
    *reach = (Edges){fmax(all.left - width, 0), fmax(all.top - width, 0),
                     fmin(all.right + width, scene->canvas.width),
                     fmin(all.bottom + width, scene->canvas.height)};
    return reach->left < reach->right && reach->top < reach->bottom;
}

/* A line in a faint casing of the opposite shade, so that it shows on any background. */
static void stroke(const Scene *scene, AddPath add_path, const QnetPoint *points, guint n_points,
                   double width, guint32 rgb)
{
    const double casing = width + fmax(1.5, width * 0.6);
    Edges reach;

    if (!find_reach(scene, points, n_points, casing, &reach))
        return;

    const int x = floor_even(reach.left), y = floor_even(reach.top);
    for (int inner = 0; inner < 2; inner++) {
        const Mask mask =
            scene_start_mask(scene, x, y, ceil_even(reach.right) - x, ceil_even(reach.bottom) - y);
        if (!mask.data)
            return;

        cairo_t *const cr = *scene->scratch;
        cairo_set_source_rgba(cr, 0, 0, 0, scene->opacity * (inner ? 1 : CASING_OPACITY));
        cairo_set_line_width(cr, inner ? width : casing);
        add_path(cr, points, n_points);
        cairo_stroke(cr);
        scene_blend(scene, &mask, inner ? rgb : color_get_rim(rgb));
    }
}

/* A Catmull-Rom spline, since a close-up shows the corners of straight pieces. */
static void add_loop(cairo_t *cr, const QnetPoint *points, const gint16 *indices, int n)
{
    cairo_move_to(cr, points[indices[0]].x, points[indices[0]].y);
    for (int i = 0; i < n; i++) {
        const QnetPoint before = points[indices[(i + n - 1) % n]], from = points[indices[i]];
        const QnetPoint to = points[indices[(i + 1) % n]], after = points[indices[(i + 2) % n]];

        cairo_curve_to(cr, from.x + (to.x - before.x) / 6, from.y + (to.y - before.y) / 6,
                       to.x - (after.x - from.x) / 6, to.y - (after.y - from.y) / 6, to.x, to.y);
    }
    cairo_close_path(cr);
}

static void add_contours(cairo_t *cr, const QnetPoint *points, guint n_points)
{
    for (int start = 0, end = 0; end < (int)G_N_ELEMENTS(contours); end++) {
        if (contours[end] < 0) {
            add_loop(cr, points, &contours[start], end - start);
            start = end + 1;
        }
    }
}

static void add_specks(cairo_t *cr, const QnetPoint *points, guint n_points)
{
    for (guint i = 0; i < n_points; i++) {
        cairo_move_to(cr, points[i].x, points[i].y);
        cairo_close_path(cr);
    }
}

static void add_line(cairo_t *cr, const QnetPoint *points, guint n_points)
{
    for (guint i = 0; i < n_points; i++)
        cairo_line_to(cr, points[i].x, points[i].y);
}

static double get_size(const Scene *scene, const Figure *figure)
{
    const Edges box = edges_transform(figure->box, &scene->to_upright);

    return fmax(box.right - box.left, box.bottom - box.top);
}

void details_draw_mesh(const Scene *scene, const Figure *figure)
{
    const guint n = figure->details ? figure->details->n_mesh_points : 0;
    const double width = fmax(fmin(get_size(scene, figure) / 70, 0.9 * scene->line_width), 0.9);

    if (n == N_MEDIAPIPE_POINTS || n == N_MEDIAPIPE_POINTS + N_IRIS_POINTS)
        stroke(scene, add_contours, figure->details->mesh, n, width, figure->rgb);
    else if (n)
        stroke(scene, add_specks, figure->details->mesh, n, 2 * width, figure->rgb);
}

void details_draw_pose(const Scene *scene, const Figure *figure)
{
    if (!figure->details || !figure->details->has_pose)
        return;

    const QnetFace *const face = figure->face;
    const QnetPose pose = figure->details->pose;
    const double yaw = pose.yaw * G_PI / 180, pitch = pose.pitch * G_PI / 180;
    const double size = get_size(scene, figure);
    /* The usual red, green and blue, in shades that the colour-blind tell apart; before the roll.
     */
    const struct {
        double x, y;
        guint32 rgb;
    } axes[] = {
        {AXIS_LENGTH * cos(yaw), 0, 0xff4422},
        {-AXIS_LENGTH * sin(pitch) * sin(yaw), -AXIS_LENGTH * cos(pitch), 0x88ff99},
        {GAZE_LENGTH * cos(pitch) * sin(yaw), -GAZE_LENGTH * sin(pitch), 0x33aaff},
    };
    const QnetPoint origin =
        face->landmark_mask & 1U << QNET_LANDMARK_NOSE
            ? face->landmarks[QNET_LANDMARK_NOSE]
            : (QnetPoint){face->box.x + face->box.width / 2, face->box.y + face->box.height / 2};
    cairo_matrix_t to_frame = scene->to_stored;

    cairo_matrix_rotate(&to_frame, pose.roll * G_PI / 180);
    for (gsize i = 0; i < G_N_ELEMENTS(axes); i++) {
        double x = size * axes[i].x, y = size * axes[i].y;

        cairo_matrix_transform_distance(&to_frame, &x, &y);
        stroke(scene, add_line, (QnetPoint[]){origin, {origin.x + x, origin.y + y}}, 2,
               fmax(fmin(size / 36, 1.5 * scene->line_width), 1.5), axes[i].rgb);
    }
}
