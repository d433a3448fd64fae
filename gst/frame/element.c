/* qnetframe: a camera operator, which crops and scales so that the people in view stay framed.
 *
 *   gst-launch-1.0 v4l2src ! qnetdetect draw=none ! qnetframe ! autovideosink
 */
#include "camera.h"
#include "caps.h"
#include "elements.h"
#include "meta/meta.h"
#include "video/video.h"

#include <gst/video/gstvideofilter.h>
#include <math.h>
#include <qnet/zoom.h>

GST_DEBUG_CATEGORY_STATIC(qnet_frame_debug);
#define GST_CAT_DEFAULT qnet_frame_debug

#define GST_TYPE_QNET_FRAME (gst_qnet_frame_get_type())
G_DECLARE_FINAL_TYPE(GstQnetFrame, gst_qnet_frame, GST, QNET_FRAME, GstVideoFilter)

#define DEFAULT_MAX_ZOOM 3.0
#define DEFAULT_SETTLE_TIME 1000
#define USUAL_FRAME_TIME (GST_SECOND / 30)

typedef enum {
    FOLLOW_EVERYONE,
    FOLLOW_MAIN,
} Follow;

struct _GstQnetFrame {
    GstVideoFilter parent;

    /* Under the object's lock. */
    Follow follow;
    double max_zoom;
    guint settle_time;

    /* The streaming thread's. */
    Camera camera;
    ShotLimits limits; /* of the last frame */
    GstClockTime last_time;
    QnetZoom *zoom;
    gboolean warned;
};

enum {
    PROP_FOLLOW = 1,
    PROP_MAX_ZOOM,
    PROP_SETTLE_TIME,
};

G_DEFINE_FINAL_TYPE(GstQnetFrame, gst_qnet_frame, GST_TYPE_VIDEO_FILTER)
GST_ELEMENT_REGISTER_DEFINE(qnetframe, "qnetframe", GST_RANK_NONE, GST_TYPE_QNET_FRAME)

#define BASE_CLASS GST_BASE_TRANSFORM_CLASS(gst_qnet_frame_parent_class)

/* In seconds. After a seek, or without timestamps, it is a frame's duration. */
static double take_elapsed_time(GstQnetFrame *self, const GstVideoFrame *frame)
{
    const GstClockTime time =
        video_running_time(&GST_BASE_TRANSFORM(self)->segment, GST_BUFFER_PTS(frame->buffer));
    GstClockTime elapsed = video_frame_duration(frame);

    if (GST_CLOCK_TIME_IS_VALID(time) && time > self->last_time)
        elapsed = time - self->last_time;
    self->last_time = time;
    return (double)(elapsed && GST_CLOCK_TIME_IS_VALID(elapsed) ? elapsed : USUAL_FRAME_TIME) /
           GST_SECOND;
}

static CameraOptions get_options(GstQnetFrame *self, const QnetFrame *in, const QnetFrame *out,
                                 QnetOrientation orientation)
{
    CameraOptions options = {
        .limits.picture = in->crop.width
                              ? (QnetRect){in->crop.x, in->crop.y, in->crop.width, in->crop.height}
                              : (QnetRect){0, 0, in->width, in->height},
        .limits.aspect = out->width * out->pixel_aspect / (out->height * in->pixel_aspect),
        .limits.orientation = orientation,
    };

    GST_OBJECT_LOCK(self);
    options.limits.max_zoom = self->max_zoom;
    options.main_only = self->follow == FOLLOW_MAIN;
    options.settle_time = self->settle_time / 1000.0;
    GST_OBJECT_UNLOCK(self);
    return options;
}

static QnetRect choose_part(GstQnetFrame *self, const GstVideoFrame *video, const QnetFrame *in,
                            const QnetFrame *out)
{
    g_autofree FrameFaces *meta = faces_meta_read(video->buffer);
    const FrameFaces found = meta ? *meta : (FrameFaces){0};
    const CameraOptions options = get_options(self, in, out, found.orientation);
    const QnetRect *const now = &options.limits.picture, *const before = &self->limits.picture;
    const gboolean cut = found.cut || now->width != before->width || now->height != before->height;

    if (!meta && !self->warned) {
        GST_ELEMENT_WARNING(self, STREAM, FORMAT, (FACES_META_MISSING("qnetframe")), (NULL));
        self->warned = TRUE;
    }
    self->limits = options.limits;
    return camera_follow(&self->camera, found.faces, take_elapsed_time(self, video), cut, &options);
}

static void move_regions(GstVideoFrame *output, GstBuffer *input, QnetRect part)
{
    const int width = GST_VIDEO_FRAME_WIDTH(output), height = GST_VIDEO_FRAME_HEIGHT(output);
    const GstVideoRegionOfInterestMeta *region;
    gpointer state = NULL;

    while ((region = (gpointer)gst_buffer_iterate_meta_filtered(
                input, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
        const double x = region->x - part.x, y = region->y - part.y;
        const double left = fmax(round(x * width / part.width), 0);
        const double top = fmax(round(y * height / part.height), 0);
        const double right = fmin(round((x + region->w) * width / part.width), width);
        const double bottom = fmin(round((y + region->h) * height / part.height), height);

        if (left < right && top < bottom)
            gst_buffer_add_video_region_of_interest_meta_id(output->buffer, region->roi_type, left,
                                                            top, right - left, bottom - top)
                ->id = region->id;
    }
}

static GstFlowReturn transform_frame(GstVideoFilter *filter, GstVideoFrame *input,
                                     GstVideoFrame *output)
{
    GstQnetFrame *const self = GST_QNET_FRAME(filter);
    const QnetFrame in = video_describe_frame(input, QNET_ORIENTATION_IDENTITY);
    const QnetFrame out = video_describe_frame(output, QNET_ORIENTATION_IDENTITY);
    const QnetRect part = choose_part(self, input, &in, &out);
    g_autoptr(GError) error = NULL;

    GST_LOG_OBJECT(self, "showing %.3f %.3f %.3f %.3f", part.x, part.y, part.width, part.height);
    if (!qnet_zoom_run(self->zoom, &in, part, &out, &error)) {
        GST_ELEMENT_ERROR(self, LIBRARY, FAILED, ("%s", error->message), (NULL));
        return GST_FLOW_ERROR;
    }
    faces_meta_crop(output->buffer, input->buffer, &part, out.width, out.height);
    move_regions(output, input->buffer, part);
    return GST_FLOW_OK;
}

static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    return frame_caps_transform(caps, filter);
}

static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *allowed)
{
    return frame_caps_fixate(caps, allowed);
}

static gboolean start(GstBaseTransform *base)
{
    GstQnetFrame *const self = GST_QNET_FRAME(base);

    self->camera = (Camera){0};
    self->last_time = GST_CLOCK_TIME_NONE;
    self->warned = FALSE;
    return TRUE;
}

/* After a seek, the picture is another, and the camera jumps as at a cut. */
static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    GstQnetFrame *const self = GST_QNET_FRAME(base);

    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
        self->limits = (ShotLimits){0};
        self->last_time = GST_CLOCK_TIME_NONE;
    }
    return BASE_CLASS->sink_event(base, event);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
    GstQnetFrame *const self = GST_QNET_FRAME(object);

    GST_OBJECT_LOCK(self);
    if (id == PROP_FOLLOW)
        self->follow = g_value_get_enum(value);
    else if (id == PROP_MAX_ZOOM)
        self->max_zoom = g_value_get_double(value);
    else if (id == PROP_SETTLE_TIME)
        self->settle_time = g_value_get_uint(value);
    else
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, pspec);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
    GstQnetFrame *const self = GST_QNET_FRAME(object);

    GST_OBJECT_LOCK(self);
    if (id == PROP_FOLLOW)
        g_value_set_enum(value, self->follow);
    else if (id == PROP_MAX_ZOOM)
        g_value_set_double(value, self->max_zoom);
    else if (id == PROP_SETTLE_TIME)
        g_value_set_uint(value, self->settle_time);
    else
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, pspec);
    GST_OBJECT_UNLOCK(self);
}

static void install_properties(GObjectClass *object_class)
{
    static const GEnumValue follows[] = {
        {FOLLOW_EVERYONE, "All the faces in view", "everyone"},
        {FOLLOW_MAIN, "The largest face, until it leaves or is clearly outgrown", "main"},
        {0},
    };
    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;

    g_object_class_install_property(
        object_class, PROP_FOLLOW,
        g_param_spec_enum("follow", "Follow", "Who is kept in the frame",
                          g_enum_register_static("GstQnetFrameFollow", follows), FOLLOW_EVERYONE,
                          flags));
    g_object_class_install_property(
        object_class, PROP_MAX_ZOOM,
        g_param_spec_double("max-zoom", "Maximum zoom",
                            "How many times closer than the widest shot it may go", 1, 16,
                            DEFAULT_MAX_ZOOM, flags));
    g_object_class_install_property(object_class, PROP_SETTLE_TIME,
                                    g_param_spec_uint("settle-time", "Settle time",
                                                      "How long a move takes, in milliseconds", 0,
                                                      60000, DEFAULT_SETTLE_TIME, flags));
}

static void finalize(GObject *object)
{
    qnet_zoom_free(GST_QNET_FRAME(object)->zoom);
    G_OBJECT_CLASS(gst_qnet_frame_parent_class)->finalize(object);
}

static void gst_qnet_frame_class_init(GstQnetFrameClass *klass)
{
    GObjectClass *const object_class = G_OBJECT_CLASS(klass);
    GstBaseTransformClass *const base_class = GST_BASE_TRANSFORM_CLASS(klass);

    GST_DEBUG_CATEGORY_INIT(qnet_frame_debug, "qnetframe", 0, "qnet automatic framing");
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(klass), "Automatic framing", "Filter/Effect/Video",
        "Crops and scales so that the people whom qnetdetect found stay framed",
        "The qnet project");
    video_add_pad_templates(GST_ELEMENT_CLASS(klass));

    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    install_properties(object_class);

    base_class->start = start;
    base_class->sink_event = sink_event;
    base_class->transform_caps = transform_caps;
    base_class->fixate_caps = fixate_caps;
    base_class->transform_ip = NULL;
    GST_VIDEO_FILTER_CLASS(klass)->transform_frame = transform_frame;
}

static void gst_qnet_frame_init(GstQnetFrame *self)
{
    self->max_zoom = DEFAULT_MAX_ZOOM;
    self->settle_time = DEFAULT_SETTLE_TIME;
    self->zoom = qnet_zoom_new();

    /* The detector upstream has a better answer to a late frame than dropping it. */
    gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(self), FALSE);
}
