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

/* Encoders want even sides. */
static int scale_side(int side, int other_from, int other_to)
{
    return other_from == other_to ? side : 2 * (int)lround(0.5 * side * other_to / other_from);
}

GstCaps *frame_caps_fixate(GstCaps *input, GstCaps *allowed)
{
    GstCaps *const output = gst_caps_make_writable(gst_caps_truncate(allowed));
    GstStructure *const to = gst_caps_get_structure(output, 0);
    GstVideoInfo from;
    int width, height;

    if (!gst_video_info_from_caps(&from, input))
        return gst_caps_fixate(output);
    if (!gst_structure_get_int(to, "height", &height))
        height = from.height;
    gst_structure_fixate_field_nearest_int(to, "width",
                                           scale_side(from.width, from.height, height));
    gst_structure_get_int(to, "width", &width);
    gst_structure_fixate_field_nearest_int(to, "height",
                                           scale_side(from.height, from.width, width));
    if (gst_structure_has_field(to, "pixel-aspect-ratio")) {
        gst_structure_fixate_field_nearest_fraction(to, "pixel-aspect-ratio", from.par_n,
                                                    from.par_d);
    } else {
        /* Who names both sides means that shape. */
        gst_structure_get_int(to, "height", &height);

        const gboolean same_shape = abs(height - scale_side(from.height, from.width, width)) <= 2;

        gst_structure_set(to, "pixel-aspect-ratio", GST_TYPE_FRACTION, same_shape ? from.par_n : 1,
                          same_shape ? from.par_d : 1, NULL);
    }
    return gst_caps_fixate(output);
}
