#include "negotiation.h"

#include "video/modes.h"
#include "video/video.h"

#define SIDE "[ 1, " G_STRINGIFY(QNET_MAX_FRAME_SIDE) " ]"
#define RAW_CAPS                                                                                   \
    "video/x-raw, format=" VIDEO_FORMATS ", width=" SIDE ", height=" SIDE                          \
    ", framerate=" GST_VIDEO_FPS_RANGE
#define JPEG_CAPS "image/jpeg"

static GstStaticCaps raw_caps = GST_STATIC_CAPS(RAW_CAPS);
static GstStaticCaps jpeg_caps = GST_STATIC_CAPS(JPEG_CAPS);

/* A device's modes have limits; a test source, a scaler or a rate changer offers anything. */
static GstStaticCaps device_modes =
    GST_STATIC_CAPS("video/x-raw, width=" SIDE ", height=" SIDE ", framerate=[ 0/1, 10000/1 ]");

void negotiation_add_pad_templates(GstElementClass *klass)
{
    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE(
        "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS(RAW_CAPS "; " JPEG_CAPS));
    static GstStaticPadTemplate src =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(RAW_CAPS));

    gst_element_class_add_static_pad_template(klass, &sink);
    gst_element_class_add_static_pad_template(klass, &src);
}

/* What both have, in the order of `first`. */
static GstCaps *intersect(GstCaps *first, GstStaticCaps *second)
{
    g_autoptr(GstCaps) caps = gst_static_caps_get(second);

    return gst_caps_intersect_full(first, caps, GST_CAPS_INTERSECT_FIRST);
}

static GstCaps *apply_filter(GstCaps *caps, GstCaps *filter)
{
    return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                  : gst_caps_ref(caps);
}

static gboolean free_format(GstCapsFeatures *features, GstStructure *structure, gpointer data)
{
    gst_structure_remove_fields(structure, "format", "colorimetry", "chroma-site", NULL);
    return TRUE;
}

GstCaps *negotiation_transform(GstCaps *caps, GstCaps *filter)
{
    /* JPEG must not keep the element from linking, or it could not say what is wrong. */
    GstCaps *const same =
        negotiation_is_jpeg(caps) ? gst_static_caps_get(&raw_caps) : intersect(caps, &raw_caps);
    g_autoptr(GstCaps) any_format = gst_caps_copy(same);

    gst_caps_map_in_place(any_format, free_format, NULL);

    g_autoptr(GstCaps) both = gst_caps_merge(same, intersect(any_format, &raw_caps));

    return apply_filter(both, filter);
}

static gboolean is_yuv(const GstStructure *structure)
{
    const char *const format = gst_structure_get_string(structure, "format");

    return GST_VIDEO_FORMAT_INFO_IS_YUV(
        gst_video_format_get_info(gst_video_format_from_string(format)));
}

GstCaps *negotiation_fixate(GstCaps *input, GstCaps *allowed)
{
    if (gst_caps_can_intersect(input, allowed)) {
        gst_caps_take(&allowed, gst_caps_intersect(input, allowed));
        return gst_caps_fixate(allowed);
    }

    GstCaps *const output = gst_caps_make_writable(gst_caps_fixate(allowed));
    const GstStructure *const from = gst_caps_get_structure(input, 0);
    GstStructure *const to = gst_caps_get_structure(output, 0);
    const GValue *const colorimetry = gst_structure_get_value(from, "colorimetry");

    /* Keeping the matrix spares a conversion through RGB, and keeps HDR video what it is. */
    if (colorimetry && is_yuv(from) && is_yuv(to) && !gst_structure_has_field(to, "colorimetry"))
        gst_structure_set_value(to, "colorimetry", colorimetry);
    return output;
}

/* A range of good modes would not steer v4l2src, which aims at the size of the first structure and
 * ignores frame rates. It would also make a scaler shrink a 4K file. So this names one mode, and
 * only to a device. */
static GstCaps *best_mode(GstCaps *usable, GstCaps *offered)
{
    g_autoptr(GstCaps) limits = gst_static_caps_get(&device_modes);

    if (!gst_caps_is_subset(offered, limits))
        return gst_caps_new_empty();

    g_autoptr(GstCaps) modes = gst_caps_intersect_full(usable, offered, GST_CAPS_INTERSECT_FIRST);

    return modes_choose(modes, 1920, 1080);
}

static GstCaps *add_jpeg(GstCaps *caps, GstCaps *filter)
{
    g_autoptr(GstCaps) jpeg = gst_static_caps_get(&jpeg_caps);

    return gst_caps_merge(caps, apply_filter(jpeg, filter));
}

GstCaps *negotiation_offer(GstPad *sink_pad, GstCaps *usable, GstCaps *filter)
{
    if (!gst_pad_is_linked(sink_pad))
        return add_jpeg(usable, filter);

    g_autoptr(GstCaps) offered = gst_pad_peer_query_caps(sink_pad, NULL);
    g_autoptr(GstCaps) raw = gst_static_caps_get(&raw_caps);

    if (!gst_caps_can_intersect(offered, raw))
        return add_jpeg(usable, filter);

    /* Not intersected with the raw caps, whose limits would make anything look like a device. */
    g_autoptr(GstCaps) video = gst_caps_new_empty_simple("video/x-raw");
    g_autoptr(GstCaps) offered_video = gst_caps_intersect(offered, video);

    return gst_caps_merge(best_mode(usable, offered_video), usable);
}

gboolean negotiation_is_jpeg(const GstCaps *caps)
{
    g_autoptr(GstCaps) jpeg = gst_static_caps_get(&jpeg_caps);

    return !gst_caps_is_empty(caps) && gst_caps_is_subset(caps, jpeg);
}
