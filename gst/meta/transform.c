#include "transform.h"

#include "fields.h"
#include "video/orientation.h"

#include <gst/video/video.h>
#include <math.h>

#if !GST_CHECK_VERSION(1, 28, 0)
/* Part of the ABI from 1.28 on, where a plugin that was built for an older release also runs. */
typedef struct {
    const GstVideoInfo *in_info;
    GstVideoRectangle in_rectangle;
    const GstVideoInfo *out_info;
    GstVideoRectangle out_rectangle;
    gfloat matrix[3][3];
} GstVideoMetaTransformMatrix;
#endif

static QnetPoint move_point(const Move *move, QnetPoint point)
{
    const float(*const m)[3] = move->matrix;
    const float x = point.x - move->from.x, y = point.y - move->from.y;
    const float w = m[2][0] * x + m[2][1] * y + m[2][2];

    return (QnetPoint){(m[0][0] * x + m[0][1] * y + m[0][2]) / w + move->to.x,
                       (m[1][0] * x + m[1][1] * y + m[1][2]) / w + move->to.y};
}

static QnetRect move_box(const Move *move, QnetRect box)
{
    QnetPoint least = {INFINITY, INFINITY}, most = {-INFINITY, -INFINITY};

    for (int i = 0; i < 4; i++) {
        const QnetPoint corner = move_point(
            move, (QnetPoint){box.x + (i & 1 ? box.width : 0), box.y + (i & 2 ? box.height : 0)});

        least = (QnetPoint){MIN(least.x, corner.x), MIN(least.y, corner.y)};
        most = (QnetPoint){MAX(most.x, corner.x), MAX(most.y, corner.y)};
    }
    return (QnetRect){least.x, least.y, most.x - least.x, most.y - least.y};
}

Move move_of_crop(const QnetRect *crop, int width, int height)
{
    return (Move){
        .out_width = width,
        .out_height = height,
        .from = *crop,
        .to = {0, 0, width, height},
        .matrix = {{width / crop->width, 0, 0}, {0, height / crop->height, 0}, {0, 0, 1}},
    };
}

static double display_aspect(const GstVideoInfo *info)
{
    return (double)info->width * info->par_n / ((double)info->height * info->par_d);
}

/* A scaler keeps the display aspect by adding borders, and a plain scale does not tell of them.
 * Borders of a pixel or less come of rounding, and are let pass. */
static gboolean may_hide_borders(const GstVideoInfo *in, const GstVideoInfo *out)
{
    const double ratio = display_aspect(in) / display_aspect(out);

    return (ratio > 1 ? out->height * (1 - 1 / ratio) : out->width * (1 - ratio)) > 2;
}

static QnetRect rect_of(GstVideoRectangle rectangle)
{
    return (QnetRect){rectangle.x, rectangle.y, rectangle.w, rectangle.h};
}

static Move move_of_matrix(const GstVideoMetaTransformMatrix *given)
{
    Move move = {given->in_info->width,        given->in_info->height,
                 given->out_info->width,       given->out_info->height,
                 rect_of(given->in_rectangle), rect_of(given->out_rectangle)};
    const QnetRect *const from = &move.from, *const to = &move.to;

    memcpy(move.matrix, given->matrix, sizeof move.matrix);

    /* videoflip's matrices move the indices of pixels rather than points, which puts a mirrored
     * picture one pixel off its rectangle. */
    const QnetPoint centre =
        move_point(&move, (QnetPoint){from->x + from->width / 2, from->y + from->height / 2});
    const QnetPoint miss = {to->x + to->width / 2 - centre.x, to->y + to->height / 2 - centre.y};

    if (fabsf(miss.x) <= 1 && fabsf(miss.y) <= 1) {
        move.matrix[0][2] += miss.x;
        move.matrix[1][2] += miss.y;
    }
    return move;
}

gboolean move_of_transform(GQuark type, gconstpointer data, Move *move)
{
    if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
        const GstVideoMetaTransform *const scale = data;
        const GstVideoInfo *const in = scale->in_info, *const out = scale->out_info;

        *move = move_of_crop(&(QnetRect){0, 0, in->width, in->height}, out->width, out->height);
        move->in_width = in->width;
        move->in_height = in->height;
        return !may_hide_borders(in, out);
    }
    if (type != g_quark_from_static_string("gst-video-matrix"))
        return FALSE;
    *move = move_of_matrix(data);
    return TRUE;
}

gboolean move_applies(const Move *move, const FrameFaces *found)
{
    return !move->in_width || (found->width == move->in_width && found->height == move->in_height);
}

/* A move, and what it does to the upright picture: a mirroring from left to right, then a turn. */
typedef struct {
    const Move *move;
    gboolean mirrors;
    float degrees; /* clockwise */
} Change;

/* Where a direction in the upright picture points after the move. */
static QnetPoint move_direction(const Move *move, Turn before, Turn after, int x, int y)
{
    const float(*const m)[3] = move->matrix;
    const QnetPoint stored = {before.a * x + before.b * y, before.c * x + before.d * y};
    const QnetPoint moved = {m[0][0] * stored.x + m[0][1] * stored.y,
                             m[1][0] * stored.x + m[1][1] * stored.y};

    return (QnetPoint){after.a * moved.x + after.c * moved.y,
                       after.b * moved.x + after.d * moved.y};
}

static Change change_of(const Move *move, QnetOrientation before, QnetOrientation after)
{
    const Turn from = orientation_get_turn(before), to = orientation_get_turn(after);
    const QnetPoint right = move_direction(move, from, to, 1, 0);
    const QnetPoint down = move_direction(move, from, to, 0, 1);

    return (Change){move, right.x * down.y < right.y * down.x,
                    atan2f(-down.x, down.y) * (float)(180 / G_PI)};
}

static gboolean move_face(QnetFace *face, QnetFaceDetails *details, QnetPoint *mesh,
                          gconstpointer data)
{
    const Change *const change = data;
    const Move *const move = change->move;
    const float sign = change->mirrors ? -1 : 1;

    face->box = move_box(move, face->box);
    for (QnetLandmark i = 0; i < QNET_N_LANDMARKS; i++)
        face->landmarks[i] = move_point(move, face->landmarks[i]);
    for (guint i = 0; i < details->n_mesh_points; i++)
        mesh[i] = move_point(move, mesh[i]);
    details->pose.yaw *= sign;
    details->pose.roll = remainderf(sign * details->pose.roll + change->degrees, 360);
    return qnet_rect_overlap(&face->box, &move->to) > 0;
}

static gboolean is_crop(const Move *move, const FrameFaces *found)
{
    return move->from.width < found->width || move->from.height < found->height;
}

void move_fields(const Move *move, const FrameFaces *found, GstStructure *fields)
{
    /* A move that only turns the picture upright, as videoflip does by the tag, changes no pose. */
    const Change to_upright = change_of(move, found->orientation, QNET_ORIENTATION_IDENTITY);
    const gboolean uprights = !to_upright.mirrors && to_upright.degrees == 0;
    FrameFaces moved = *found;

    moved.width = move->out_width;
    moved.height = move->out_height;
    moved.orientation = uprights ? QNET_ORIENTATION_IDENTITY : found->orientation;
    if (found->source.width || is_crop(move, found))
        moved.source = move_box(move, frame_faces_get_source(found));

    const Change change = change_of(move, found->orientation, moved.orientation);

    fields_set_frame(fields, &moved);
    fields_edit_faces(fields, FACE_LIST_FACES, move_face, &change);
    fields_edit_faces(fields, FACE_LIST_DOUBTFUL, move_face, &change);
    fields_update_json(fields);
}
