#include "transform.h"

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

static QnetPoint move_point(const GstVideoMetaTransformMatrix *move, QnetPoint point)
{
    const gfloat(*const m)[3] = move->matrix;
    const float x = point.x - move->in_rectangle.x, y = point.y - move->in_rectangle.y;
    const float w = m[2][0] * x + m[2][1] * y + m[2][2];

    return (QnetPoint){(m[0][0] * x + m[0][1] * y + m[0][2]) / w + move->out_rectangle.x,
                       (m[1][0] * x + m[1][1] * y + m[1][2]) / w + move->out_rectangle.y};
}

static QnetRect move_box(const GstVideoMetaTransformMatrix *move, QnetRect box)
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

static gboolean move_faces(FrameFaces *found, GArray *storage,
                           const GstVideoMetaTransformMatrix *move)
{
    /* The element measures from a crop meta's corner, or the meta is not this picture's. */
    if (found->width != move->in_info->width || found->height != move->in_info->height)
        return FALSE;

    const GstVideoRectangle *const out = &move->out_rectangle;
    const QnetRect picture = {out->x, out->y, out->w, out->h};
    QnetFace *const faces = (QnetFace *)storage->data;
    guint n_kept = 0;

    for (guint i = 0; i < storage->len; i++) {
        QnetFace face = faces[i];

        face.box = move_box(move, face.box);
        for (QnetLandmark landmark = 0; landmark < QNET_N_LANDMARKS; landmark++)
            face.landmarks[landmark] = move_point(move, face.landmarks[landmark]);
        if (qnet_rect_overlap(&face.box, &picture) > 0)
            faces[n_kept++] = face;
    }
    found->width = move->out_info->width;
    found->height = move->out_info->height;
    found->faces = (QnetFaces){faces, n_kept};
    return TRUE;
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

static gboolean scale_faces(FrameFaces *found, GArray *storage, const GstVideoMetaTransform *scale)
{
    const GstVideoInfo *const in = scale->in_info, *const out = scale->out_info;
    const GstVideoMetaTransformMatrix move = {
        .in_info = in,
        .out_info = out,
        .out_rectangle = {0, 0, out->width, out->height},
        .matrix = {{(float)out->width / in->width, 0, 0},
                   {0, (float)out->height / in->height, 0},
                   {0, 0, 1}},
    };

    return !may_hide_borders(in, out) && move_faces(found, storage, &move);
}

/* videoflip's matrices move the indices of pixels rather than points, which puts a mirrored
 * picture one pixel off its rectangle. */
static GstVideoMetaTransformMatrix centred(GstVideoMetaTransformMatrix move)
{
    const GstVideoRectangle *const in = &move.in_rectangle, *const out = &move.out_rectangle;
    const QnetPoint centre =
        move_point(&move, (QnetPoint){in->x + in->w / 2.0f, in->y + in->h / 2.0f});
    const QnetPoint miss = {out->x + out->w / 2.0f - centre.x, out->y + out->h / 2.0f - centre.y};

    if (fabsf(miss.x) <= 1 && fabsf(miss.y) <= 1) {
        move.matrix[0][2] += miss.x;
        move.matrix[1][2] += miss.y;
    }
    return move;
}

gboolean faces_transform(FrameFaces *found, GArray *storage, GQuark type, gconstpointer data)
{
    if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type))
        return scale_faces(found, storage, data);
    if (type != g_quark_from_static_string("gst-video-matrix"))
        return FALSE;

    const GstVideoMetaTransformMatrix move = centred(*(const GstVideoMetaTransformMatrix *)data);

    return move_faces(found, storage, &move);
}
