#include "caps.h"

#include <gst/video/video.h>
#include <math.h>
#include <qnet/frame.h>

GstCaps *frame_caps_transform(GstCaps *caps, GstCaps *filter)
{
    g_autoptr(GstCaps) any_size = gst_caps_copy(caps);

    gst_caps_set_simple(any_size, "width", GST_TYPE_INT_RANGE, 1, QNET_MAX_FRAME_SIDE, "height",
                        GST_TYPE_INT_RANGE, 1, QNET_MAX_FRAME_SIDE, NULL);
    for (guint i = 0; i < gst_caps_get_size(any_size); i++)
        gst_structure_remove_field(gst_caps_get_structure(any_size, i), "pixel-aspect-ratio");
    return filter ? gst_caps_intersect_full(filter, any_size, GST_CAPS_INTERSECT_FIRST)
                  : g_steal_pointer(&any_size);
}

/* Encoders want even sides, but one that is the input's stays as it is. */
static int round_side(double side, int original)
{
    return fabs(side - original) < 0.01 ? original
                                        : 2 * (int)lround(fmin(side, QNET_MAX_FRAME_SIDE) / 2);
}

/* The input's, if it is allowed. But who names both sides of another shape means that shape. */
static double fixate_pixel_aspect(GstStructure *to, const GstVideoInfo *from)
{
    int width, height, n = from->par_n, d = from->par_d;

    if (gst_structure_get_int(to, "width", &width) &&
        gst_structure_get_int(to, "height", &height) &&
        fabs(height - (double)from->height * width / from->width) > 2)
        n = d = 1;
    if (gst_structure_has_field(to, "pixel-aspect-ratio"))
        gst_structure_fixate_field_nearest_fraction(to, "pixel-aspect-ratio", n, d);
    else
        gst_structure_set(to, "pixel-aspect-ratio", GST_TYPE_FRACTION, n, d, NULL);
    gst_structure_get_fraction(to, "pixel-aspect-ratio", &n, &d);
    return (double)n / d;
}

GstCaps *frame_caps_fixate(GstCaps *input, GstCaps *allowed)
{
    GstCaps *const output = gst_caps_make_writable(gst_caps_truncate(allowed));
    GstStructure *const to = gst_caps_get_structure(output, 0);
    GstVideoInfo from;
    int width, height;

    if (!gst_video_info_from_caps(&from, input))
        return gst_caps_fixate(output);

    /* The width over the height that shows the whole input. */
    const double shape =
        (double)from.width * from.par_n / from.par_d / from.height / fixate_pixel_aspect(to, &from);

    if (!gst_structure_get_int(to, "height", &height))
        height = from.height;

    const int wanted_width = round_side(height * shape, from.width);

    gst_structure_fixate_field_nearest_int(to, "width", wanted_width);
    gst_structure_get_int(to, "width", &width);
    gst_structure_fixate_field_nearest_int(
        to, "height", width == wanted_width ? height : round_side(width / shape, from.height));
    return gst_caps_fixate(output);
}
