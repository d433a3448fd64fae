/* An orientation as a property, as a matrix and as a tag. */
#pragma once

#include <gst/video/video.h>
#include <qnet/frame.h>

G_STATIC_ASSERT((int)QNET_ORIENTATION_ANTI_TRANSPOSE == (int)GST_VIDEO_ORIENTATION_UR_LL);

/* Call with every event of the pad `sink`. Keeps `orientation` at what the stream's tags say,
 * unless an element upstream has turned the picture upright already. */
void orientation_follow(QnetOrientation *orientation, GstPad *sink, GstEvent *event);

/* What the property `orientation` comes to in a stream whose tags say `tagged`. */
static inline QnetOrientation orientation_choose(GstVideoOrientationMethod property,
                                                 QnetOrientation tagged)
{
    return property < GST_VIDEO_ORIENTATION_AUTO ? (QnetOrientation)property : tagged;
}

/* The stored point (x, y) is shown at (a x + c y, b x + d y), but for a shift. */
typedef struct {
    int a, b, c, d;
    const char *nick; /* as a property's value, in the meta and in JSON */
} Turn;

static inline Turn orientation_get_turn(QnetOrientation orientation)
{
    static const Turn turns[] = {
        [QNET_ORIENTATION_IDENTITY] = {1, 0, 0, 1, "identity"},
        [QNET_ORIENTATION_ROTATE_90] = {0, 1, -1, 0, "90r"},
        [QNET_ORIENTATION_ROTATE_180] = {-1, 0, 0, -1, "180"},
        [QNET_ORIENTATION_ROTATE_270] = {0, -1, 1, 0, "90l"},
        [QNET_ORIENTATION_FLIP_HORIZONTAL] = {-1, 0, 0, 1, "horiz"},
        [QNET_ORIENTATION_FLIP_VERTICAL] = {1, 0, 0, -1, "vert"},
        [QNET_ORIENTATION_TRANSPOSE] = {0, 1, 1, 0, "ul-lr"},
        [QNET_ORIENTATION_ANTI_TRANSPOSE] = {0, -1, -1, 0, "ur-ll"},
    };
    return turns[orientation];
}
