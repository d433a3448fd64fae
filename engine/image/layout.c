#include "image/layout.h"

#include <math.h>

static const QnetLayout layouts[] = {
    [QNET_FORMAT_RGB] = {FALSE, 1, 1, 0, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    [QNET_FORMAT_BGR] = {FALSE, 1, 1, 0, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    [QNET_FORMAT_RGBX] = {FALSE, 1, 1, 0, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}},
    [QNET_FORMAT_BGRX] = {FALSE, 1, 1, 0, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}},
    [QNET_FORMAT_XRGB] = {FALSE, 1, 1, 0, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    [QNET_FORMAT_XBGR] = {FALSE, 1, 1, 0, {{0, 3, 4}, {0, 2, 4}, {0, 1, 4}}},
    [QNET_FORMAT_GRAY8] = {FALSE, 1, 1, 0, {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}},
    [QNET_FORMAT_I420] = {TRUE, 3, 1, 0, {{0, 0, 1}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
    [QNET_FORMAT_YV12] = {TRUE, 3, 1, 0, {{0, 0, 1}, {2, 0, 1, 1, 1}, {1, 0, 1, 1, 1}}},
    [QNET_FORMAT_NV12] = {TRUE, 2, 1, 0, {{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
    [QNET_FORMAT_NV21] = {TRUE, 2, 1, 0, {{0, 0, 1}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}},
    [QNET_FORMAT_YUY2] = {TRUE, 1, 1, 0, {{0, 0, 2}, {0, 1, 4, 1, 0}, {0, 3, 4, 1, 0}}},
    [QNET_FORMAT_UYVY] = {TRUE, 1, 1, 0, {{0, 1, 2}, {0, 0, 4, 1, 0}, {0, 2, 4, 1, 0}}},
    [QNET_FORMAT_Y42B] = {TRUE, 3, 1, 0, {{0, 0, 1}, {1, 0, 1, 1, 0}, {2, 0, 1, 1, 0}}},
    [QNET_FORMAT_Y444] = {TRUE, 3, 1, 0, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [QNET_FORMAT_P010_10LE] = {TRUE, 2, 2, 0, {{0, 0, 1}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}},
    [QNET_FORMAT_I420_10LE] = {TRUE, 3, 2, 6, {{0, 0, 1}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}},
};

const QnetLayout *qnet_format_get_layout(QnetFormat format)
{
    return &layouts[format];
}

QnetTurn qnet_orientation_get_turn(QnetOrientation orientation)
{
    static const QnetTurn turns[] = {
        [QNET_ORIENTATION_IDENTITY] = {0},
        [QNET_ORIENTATION_ROTATE_90] = {.flip_y = TRUE, .transpose = TRUE},
        [QNET_ORIENTATION_ROTATE_180] = {.flip_x = TRUE, .flip_y = TRUE},
        [QNET_ORIENTATION_ROTATE_270] = {.flip_x = TRUE, .transpose = TRUE},
        [QNET_ORIENTATION_FLIP_HORIZONTAL] = {.flip_x = TRUE},
        [QNET_ORIENTATION_FLIP_VERTICAL] = {.flip_y = TRUE},
        [QNET_ORIENTATION_TRANSPOSE] = {.transpose = TRUE},
        [QNET_ORIENTATION_ANTI_TRANSPOSE] = {.flip_x = TRUE, .flip_y = TRUE, .transpose = TRUE},
    };

    return turns[orientation];
}

/* The turn, and then a mirror from left to right. */
static QnetTurn mirror(QnetTurn turn)
{
    return (QnetTurn){turn.flip_x ^ !turn.transpose, turn.flip_y ^ turn.transpose, turn.transpose};
}

QnetFrame qnet_frame_turn(const QnetFrame *frame, int quarters, gboolean mirrored)
{
    QnetTurn turn = qnet_orientation_get_turn(frame->orientation);
    QnetFrame turned = *frame;

    /* A mirror and an exchange of the axes are a right angle anticlockwise. */
    for (int i = 0; i < quarters; i++) {
        turn = mirror(turn);
        turn.transpose = !turn.transpose;
    }
    turn = mirrored ? mirror(turn) : turn;
    for (QnetOrientation i = 0; i <= QNET_ORIENTATION_ANTI_TRANSPOSE; i++) {
        const QnetTurn other = qnet_orientation_get_turn(i);

        if (other.flip_x == turn.flip_x && other.flip_y == turn.flip_y &&
            other.transpose == turn.transpose)
            turned.orientation = i;
    }
    return turned;
}

QnetArea qnet_frame_get_visible_area(const QnetFrame *frame)
{
    if (frame->crop.width == 0)
        return (QnetArea){0, 0, frame->width, frame->height};
    return (QnetArea){
        frame->crop.x,
        frame->crop.y,
        MIN(frame->crop.width, frame->width - frame->crop.x),
        MIN(frame->crop.height, frame->height - frame->crop.y),
    };
}

QnetPlaneSize qnet_frame_get_plane_size(const QnetFrame *frame, int plane)
{
    const QnetLayout *const layout = &layouts[frame->format];
    QnetPlaneSize size = {0};

    for (int i = 0; i < 3; i++) {
        const QnetComponent *const component = &layout->components[i];
        const int last =
            component->offset + ((frame->width - 1) >> component->x_shift) * component->step;

        if (component->plane == plane) {
            size.row_size = MAX(size.row_size, (last + 1) * layout->sample_size);
            size.n_rows = ((frame->height - 1) >> component->y_shift) + 1;
        }
    }
    return size;
}

static gboolean has_whole_rows(const QnetFrame *frame)
{
    for (int i = 0; i < layouts[frame->format].n_planes; i++) {
        const int size = qnet_frame_get_plane_size(frame, i).row_size;

        if (!frame->planes[i] || (frame->strides[i] < size && frame->strides[i] > -size))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_visible_pixels(const QnetFrame *frame)
{
    return frame->crop.width == 0 ||
           (frame->crop.width > 0 && frame->crop.height > 0 && frame->crop.x >= 0 &&
            frame->crop.y >= 0 && frame->crop.x < frame->width && frame->crop.y < frame->height);
}

static const char *find_fault(const QnetFrame *frame)
{
    if ((guint)frame->format >= G_N_ELEMENTS(layouts))
        return "an unknown format";
    if ((guint)frame->matrix > QNET_MATRIX_FCC)
        return "an unknown colour matrix";
    if ((guint)frame->orientation > QNET_ORIENTATION_ANTI_TRANSPOSE)
        return "an unknown orientation";
    if (frame->width < 1 || frame->height < 1)
        return "no pixels";
    if (!isfinite(frame->pixel_aspect) || frame->pixel_aspect < 0)
        return "an impossible pixel aspect";
    if (!has_whole_rows(frame))
        return "a missing plane, or a stride shorter than a row";
    if (!has_visible_pixels(frame))
        return "a crop that is empty or starts outside it";
    return NULL;
}

gboolean qnet_frame_check(const QnetFrame *frame, GError **error)
{
    if (frame->width > QNET_MAX_FRAME_SIDE || frame->height > QNET_MAX_FRAME_SIDE) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT,
                    "The frame is %dx%d, and the limit is %d on each side", frame->width,
                    frame->height, QNET_MAX_FRAME_SIDE);
        return FALSE;
    }

    const char *const fault = find_fault(frame);
    if (fault)
        g_set_error(error, QNET_ERROR, QNET_ERROR_INVALID, "The %dx%d frame has %s", frame->width,
                    frame->height, fault);
    return !fault;
}
