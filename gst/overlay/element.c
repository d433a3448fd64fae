/* qnetoverlay: draws the faces in QnetFacesMeta, anywhere after the detector.
 *
 *   gst-launch-1.0 v4l2src ! qnetdetect draw=none ! qnetredact ! qnetoverlay ! videoconvert ! \
 *       autovideosink
 */
#include "draw/draw.h"
#include "elements.h"
#include "meta/meta.h"
#include "video/orientation.h"
#include "video/video.h"

#include <gst/video/gstvideofilter.h>

#define GST_TYPE_QNET_OVERLAY (gst_qnet_overlay_get_type())
G_DECLARE_FINAL_TYPE(GstQnetOverlay, gst_qnet_overlay, GST, QNET_OVERLAY, GstVideoFilter)

struct _GstQnetOverlay {
    GstVideoFilter parent;

    /* Under the object's lock. */
    DrawStyle style;
    GstVideoOrientationMethod orientation;

    GstVideoInfo info;
    QnetOrientation tagged_orientation;
    Painter *painter;
    gboolean warned, warned_of_mesh;
};

enum {
    PROP_ORIENTATION = 1,
    PROP_STYLE,
};

G_DEFINE_FINAL_TYPE(GstQnetOverlay, gst_qnet_overlay, GST_TYPE_VIDEO_FILTER)
GST_ELEMENT_REGISTER_DEFINE(qnetoverlay, "qnetoverlay", GST_RANK_NONE, GST_TYPE_QNET_OVERLAY)

/* A face that has a pose has been refined, so the detector had a mesh and kept it. */
static void check_mesh(GstQnetOverlay *self, const FrameFaces *found)
{
    if (self->warned_of_mesh || !found->details || !found->details->has_pose ||
        found->details->n_mesh_points)
        return;
    GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                        ("There is no mesh to draw. Set mesh=true on qnetdetect."), (NULL));
    self->warned_of_mesh = TRUE;
}

/* In place of GstVideoFilter's, which maps every frame for writing and so copies shared ones. */
static GstFlowReturn transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstQnetOverlay *const self = GST_QNET_OVERLAY(base);
    g_autofree FrameFaces *found = faces_meta_read(buffer);

    if (!found) {
        if (!self->warned)
            GST_ELEMENT_WARNING(self, STREAM, FORMAT, (FACES_META_MISSING("qnetoverlay")), (NULL));
        self->warned = TRUE;
        return GST_FLOW_OK;
    }

    GST_OBJECT_LOCK(self);
    const DrawStyle style = self->style;
    const QnetOrientation orientation =
        orientation_choose(self->orientation, self->tagged_orientation);
    GST_OBJECT_UNLOCK(self);
    if (style.flags == DRAW_NONE || !found->faces.n_faces)
        return GST_FLOW_OK;
    if (style.flags & DRAW_MESH)
        check_mesh(self, found);

    GstVideoFrame frame;
    if (!gst_video_frame_map(&frame, &self->info, buffer,
                             GST_MAP_READWRITE | (GstMapFlags)GST_VIDEO_FRAME_MAP_FLAG_NO_REF)) {
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE, ("A frame cannot be mapped for drawing."), (NULL));
        return GST_FLOW_ERROR;
    }
    painter_draw(self->painter, &frame, found, orientation, &style);
    gst_video_frame_unmap(&frame);
    return GST_FLOW_OK;
}

static gboolean set_info(GstVideoFilter *filter, GstCaps *in_caps, GstVideoInfo *in_info,
                         GstCaps *out_caps, GstVideoInfo *out_info)
{
    return video_read_caps(&GST_QNET_OVERLAY(filter)->info, in_caps);
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    orientation_follow(&GST_QNET_OVERLAY(base)->tagged_orientation, base->sinkpad, event);
    return GST_BASE_TRANSFORM_CLASS(gst_qnet_overlay_parent_class)->sink_event(base, event);
}

static gboolean start(GstBaseTransform *base)
{
    GstQnetOverlay *const self = GST_QNET_OVERLAY(base);

    self->warned = self->warned_of_mesh = FALSE;
    return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
    GstQnetOverlay *const self = GST_QNET_OVERLAY(object);

    GST_OBJECT_LOCK(self);
    if (id == PROP_ORIENTATION)
        self->orientation = g_value_get_enum(value);
    else if (!draw_style_set_property(&self->style, pspec, value))
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, pspec);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
    GstQnetOverlay *const self = GST_QNET_OVERLAY(object);

    GST_OBJECT_LOCK(self);
    if (id == PROP_ORIENTATION)
        g_value_set_enum(value, self->orientation);
    else if (!draw_style_get_property(&self->style, pspec, value))
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, pspec);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object)
{
    GstQnetOverlay *const self = GST_QNET_OVERLAY(object);

    painter_free(self->painter);
    G_OBJECT_CLASS(gst_qnet_overlay_parent_class)->finalize(object);
}

static void gst_qnet_overlay_class_init(GstQnetOverlayClass *klass)
{
    GObjectClass *const object_class = G_OBJECT_CLASS(klass);
    GstElementClass *const element_class = GST_ELEMENT_CLASS(klass);
    GstBaseTransformClass *const transform_class = GST_BASE_TRANSFORM_CLASS(klass);

    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    g_object_class_install_property(
        object_class, PROP_ORIENTATION,
        g_param_spec_enum("orientation", "Orientation",
                          "What turns the picture, and so the labels, upright (auto = the tag)",
                          GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO,
                          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
    draw_style_install_properties(object_class, PROP_STYLE);

    video_add_pad_templates(element_class);
    gst_element_class_set_static_metadata(element_class, "Face overlay", "Filter/Editor/Video",
                                          "Draws the faces that qnetdetect found",
                                          "The qnet project");

    transform_class->start = start;
    transform_class->sink_event = sink_event;
    transform_class->transform = NULL;
    transform_class->transform_ip = transform_ip;
    GST_VIDEO_FILTER_CLASS(klass)->set_info = set_info;
}

static void gst_qnet_overlay_init(GstQnetOverlay *self)
{
    self->style = DRAW_STYLE_DEFAULT;
    self->orientation = GST_VIDEO_ORIENTATION_AUTO;
    self->painter = painter_new();

    /* Drawing takes too little time for dropping a late frame to help. */
    gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(self), FALSE);
}
