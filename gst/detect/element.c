/* qnetdetect: finds the faces in video, attaches them as metadata and draws them.
 *
 *   gst-launch-1.0 v4l2src ! qnetdetect ! autovideosink
 */
#include "analytics.h"
#include "backlog.h"
#include "continuity.h"
#include "convert.h"
#include "elements.h"
#include "events.h"
#include "finder.h"
#include "interop.h"
#include "message.h"
#include "negotiation.h"
#include "refinement.h"
#include "video/orientation.h"
#include "video/video.h"

#include <gst/base/gstbasetransform.h>

GST_DEBUG_CATEGORY_STATIC(qnet_detect_debug);
#define GST_CAT_DEFAULT qnet_detect_debug

#define GST_TYPE_QNET_DETECT (gst_qnet_detect_get_type())
G_DECLARE_FINAL_TYPE(GstQnetDetect, gst_qnet_detect, GST, QNET_DETECT, GstBaseTransform)

typedef struct {
    guint64 n_frames;
    double draw_ms;
    FinderTotals network;
    RefinementTotals refiner;
} Totals;

/* What only the streaming thread touches, from start to stop. */
typedef struct {
    Settings settings; /* as they were when the frame came in */
    GstVideoInfo in_info, out_info;
    GstVideoConverter *converter; /* NULL when working in place */
    QnetOrientation tagged_orientation;
    gboolean live, knows_live;
    GstClockTime latency; /* of a live source */
    Continuity continuity;

    Finder *finder;
    Refinement *refinement;
    Events events;
    Painter *painter;
    Analytics *analytics;
    Roster roster;
} Stream;

struct _GstQnetDetect {
    GstBaseTransform parent;

    /* Held throughout a change of settings, which may load a model. Frames never wait for it. */
    GMutex change_lock;
    gboolean started;

    /* Under the object lock. The settings are written under both locks. */
    Settings settings;
    gboolean settings_changed;
    Totals totals;

    Backlog backlog;
    Stream stream;
};

G_DEFINE_FINAL_TYPE(GstQnetDetect, gst_qnet_detect, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(qnetdetect, "qnetdetect", GST_RANK_NONE, GST_TYPE_QNET_DETECT)

#define BASE_CLASS GST_BASE_TRANSFORM_CLASS(gst_qnet_detect_parent_class)

enum {
    PROP_STATS = 1,
    PROP_FIRST_SETTING,
};

static guint faces_signal;

static void post_error(GstQnetDetect *self, const GError *error)
{
    if (g_error_matches(error, QNET_ERROR, QNET_ERROR_NOT_FOUND))
        GST_ELEMENT_ERROR(self, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
    else
        GST_ELEMENT_ERROR(self, LIBRARY, FAILED, ("%s", error->message), (NULL));
}

static GstFlowReturn fail_to_map(GstQnetDetect *self, const char *purpose)
{
    GST_ELEMENT_ERROR(self, STREAM, FAILED, ("Could not map a frame for %s.", purpose),
                      ("The buffer is smaller than its caps say, or not in reach of the CPU."));
    return GST_FLOW_ERROR;
}

/* Properties */

/* Takes up the changed copy of the settings, unless the element has started and they are
 * unusable. Call with the change lock. */
static gboolean commit_settings(GstQnetDetect *self, Settings *changed, GError **error)
{
    if (self->started && !settings_resolve(changed, error))
        return FALSE;

    GST_OBJECT_LOCK(self);
    const Settings old = self->settings;
    self->settings = *changed;
    self->settings_changed = TRUE;
    GST_OBJECT_UNLOCK(self);

    *changed = old;
    return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
    GstQnetDetect *const self = GST_QNET_DETECT(object);
    g_auto(Settings) changed = {0};
    g_autoptr(GError) error = NULL;

    g_mutex_lock(&self->change_lock);
    settings_assign(&changed, &self->settings);
    settings_set_property(&changed, pspec, value);
    commit_settings(self, &changed, &error);
    g_mutex_unlock(&self->change_lock);

    if (error)
        GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS,
                            ("%s. The property '%s' keeps its value.", error->message, pspec->name),
                            (NULL));
}

static GstStructure *stats_new(const Totals *totals)
{
    const FinderTotals *const network = &totals->network;
    const double n_runs = MAX(network->n_runs, 1);

    return gst_structure_new(
        "application/x-qnet-stats", "frames", G_TYPE_UINT64, totals->n_frames, "inferred",
        G_TYPE_UINT64, network->n_runs, "skipped", G_TYPE_UINT64,
        totals->n_frames - network->n_runs, "prepare-ms", G_TYPE_DOUBLE,
        network->prepare_ms / n_runs, "network-ms", G_TYPE_DOUBLE, network->network_ms / n_runs,
        "decode-ms", G_TYPE_DOUBLE, network->decode_ms / n_runs, "refined", G_TYPE_UINT64,
        totals->refiner.n_runs, "refine-ms", G_TYPE_DOUBLE,
        totals->refiner.ms / MAX(totals->n_frames, 1), "draw-ms", G_TYPE_DOUBLE,
        totals->draw_ms / MAX(totals->n_frames, 1), "cpu", G_TYPE_STRING, qnet_cpu_name(),
        "n-threads", G_TYPE_INT, network->n_threads, NULL);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
    GstQnetDetect *const self = GST_QNET_DETECT(object);

    GST_OBJECT_LOCK(self);
    if (id == PROP_STATS)
        g_value_take_boxed(value, stats_new(&self->totals));
    else
        settings_get_property(&self->settings, pspec, value);
    GST_OBJECT_UNLOCK(self);
}

/* Starting and stopping */

static gboolean start(GstBaseTransform *base)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);
    g_auto(Settings) resolved = {0};
    g_autoptr(GError) error = NULL;

    g_mutex_lock(&self->change_lock);
    settings_assign(&resolved, &self->settings);
    self->started = settings_resolve(&resolved, &error) && commit_settings(self, &resolved, &error);
    g_mutex_unlock(&self->change_lock);
    if (error) {
        post_error(self, error);
        return FALSE;
    }

    GST_OBJECT_LOCK(self);
    self->totals = (Totals){0};
    GST_OBJECT_UNLOCK(self);
    self->backlog = (Backlog){0};
    self->stream = (Stream){.finder = finder_new(),
                            .refinement = refinement_new(),
                            .events = {GST_ELEMENT(self)},
                            .painter = painter_new(),
                            .analytics = analytics_new()};
    return TRUE;
}

static gboolean stop(GstBaseTransform *base)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);
    Stream *const stream = &self->stream;

    GST_INFO_OBJECT(self,
                    "%" G_GUINT64_FORMAT " frames, of which the network saw %" G_GUINT64_FORMAT,
                    self->totals.n_frames, self->totals.network.n_runs);
    events_finish(&stream->events);
    g_clear_pointer(&stream->finder, finder_free);
    g_clear_pointer(&stream->refinement, refinement_free);
    g_clear_pointer(&stream->painter, painter_free);
    g_clear_pointer(&stream->analytics, analytics_free);
    g_clear_pointer(&stream->converter, gst_video_converter_free);
    settings_clear(&stream->settings);

    g_mutex_lock(&self->change_lock);
    self->started = FALSE;
    GST_OBJECT_LOCK(self);
    g_clear_pointer(&self->settings.model, qnet_model_unref);
    g_clear_pointer(&self->settings.refiner, qnet_model_unref);
    GST_OBJECT_UNLOCK(self);
    g_mutex_unlock(&self->change_lock);
    return TRUE;
}

/* Negotiation */

static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    return negotiation_transform(caps, filter);
}

static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *allowed)
{
    return negotiation_fixate(caps, allowed);
}

static gboolean accept_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps)
{
    return (direction == GST_PAD_SINK && negotiation_is_jpeg(caps)) ||
           BASE_CLASS->accept_caps(base, direction, caps);
}

static gboolean answer_query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
    if (!BASE_CLASS->query(base, direction, query))
        return FALSE;
    if (direction == GST_PAD_SINK && GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
        GstCaps *usable, *filter;

        gst_query_parse_caps(query, &filter);
        gst_query_parse_caps_result(query, &usable);

        g_autoptr(GstCaps) offer = negotiation_offer(base->sinkpad, gst_caps_ref(usable), filter);

        gst_query_set_caps_result(query, offer);
    }
    return TRUE;
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in_caps, GstCaps *out_caps)
{
    Stream *const stream = &GST_QNET_DETECT(base)->stream;

    g_clear_pointer(&stream->converter, gst_video_converter_free);
    if (!video_read_caps(&stream->in_info, in_caps) ||
        !video_read_caps(&stream->out_info, out_caps))
        return FALSE;

    const gboolean in_place = gst_caps_can_intersect(in_caps, out_caps);

    GST_INFO_OBJECT(base, "%" GST_PTR_FORMAT " to %s", in_caps,
                    in_place ? "the same" : GST_VIDEO_INFO_NAME(&stream->out_info));
    gst_base_transform_set_in_place(base, in_place);
    if (!in_place)
        stream->converter = gst_video_converter_new(&stream->in_info, &stream->out_info, NULL);
    return in_place || stream->converter;
}

/* In place, there is no `decided` query, and the base class lets downstream answer. */
static gboolean propose_allocation(GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
    if (!decided)
        return BASE_CLASS->propose_allocation(base, decided, query);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
}

static gboolean decide_allocation(GstBaseTransform *base, GstQuery *query)
{
    convert_choose_pool(query);
    return BASE_CLASS->decide_allocation(base, query);
}

static gboolean transform_meta(GstBaseTransform *base, GstBuffer *output, GstMeta *meta,
                               GstBuffer *input)
{
    return convert_keeps_meta(input, &GST_QNET_DETECT(base)->stream.in_info, meta);
}

/* Events */

static gboolean refuse_jpeg(GstQnetDetect *self, GstEvent *event)
{
    GstCaps *caps;

    gst_event_parse_caps(event, &caps);
    if (!negotiation_is_jpeg(caps))
        return FALSE;
    GST_ELEMENT_ERROR(self, STREAM, WRONG_TYPE,
                      ("The source gives only MJPEG, and qnetdetect needs raw video. Put decodebin "
                       "between them: v4l2src ! decodebin ! qnetdetect"),
                      ("%" GST_PTR_FORMAT, caps));
    return TRUE;
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);

    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS && refuse_jpeg(self, event)) {
        gst_event_unref(event);
        return FALSE;
    }
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS || GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        events_finish(&self->stream.events);
    backlog_follow_event(&self->backlog, event);
    continuity_follow_event(&self->stream.continuity, event, &base->segment);
    orientation_follow(&self->stream.tagged_orientation, base->sinkpad, event);
    return BASE_CLASS->sink_event(base, event);
}

static gboolean src_event(GstBaseTransform *base, GstEvent *event)
{
    backlog_follow_event(&GST_QNET_DETECT(base)->backlog, event);
    return BASE_CLASS->src_event(base, event);
}

/* Frames */

static gboolean is_live(GstQnetDetect *self)
{
    Stream *const stream = &self->stream;

    if (!stream->knows_live) {
        g_autoptr(GstQuery) query = gst_query_new_latency();

        stream->live = FALSE;
        stream->knows_live = gst_pad_peer_query(GST_BASE_TRANSFORM_SINK_PAD(self), query);
        if (stream->knows_live) {
            gst_query_parse_latency(query, &stream->live, &stream->latency, NULL);
            GST_DEBUG_OBJECT(self, "the source is %s", stream->live ? "live" : "not live");
        }
    }
    return stream->live;
}

static QnetOrientation orientation(const Stream *stream)
{
    return orientation_choose(stream->settings.orientation, stream->tagged_orientation);
}

/* Asked for each frame, since a branch can be linked at any time. An event from downstream would
 * come too late for the frames that are in a queue by then. */
static gboolean is_redacted_downstream(GstBaseTransform *base)
{
    g_autoptr(GstQuery) query =
        gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(FACES_REDACTED_QUERY));

    return gst_pad_peer_query(base->srcpad, query);
}

static const char *nick_of(GstQnetDetect *self, const char *property, int value)
{
    GParamSpec *const pspec = g_object_class_find_property(G_OBJECT_GET_CLASS(self), property);

    return g_enum_get_value(G_PARAM_SPEC_ENUM(pspec)->enum_class, value)->value_nick;
}

static void log_settings(GstQnetDetect *self, const Settings *settings)
{
    GST_INFO_OBJECT(self, "model %s, refiner %s, instruction set %s, search %s, overload %s",
                    qnet_model_get_name(settings->model),
                    settings->refiner ? qnet_model_get_name(settings->refiner) : "none",
                    qnet_cpu_name(), nick_of(self, "search", (int)settings_get_search(settings)),
                    nick_of(self, "overload", (int)settings->overload));
}

static void before_transform(GstBaseTransform *base, GstBuffer *buffer)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);
    Settings *const settings = &self->stream.settings;
    const gboolean was_redacted = settings->redacted;

    GST_OBJECT_LOCK(self);
    const gboolean changed = self->settings_changed;
    if (changed)
        settings_assign(settings, &self->settings);
    self->settings_changed = FALSE;
    GST_OBJECT_UNLOCK(self);

    settings->redacted = is_redacted_downstream(base);
    /* A redactor would drop the frames that the network skips. */
    if (!settings->overload_is_set)
        settings->overload = settings->redacted ? OVERLOAD_WAIT : OVERLOAD_SKIP;
    if (changed || settings->redacted != was_redacted)
        log_settings(self, settings);
}

/* Whoever sets `overload=wait` is promised every frame. */
static gboolean may_drop_frames(const Stream *stream)
{
    return stream->live && stream->settings.overload == OVERLOAD_WAIT &&
           !stream->settings.overload_is_set;
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);
    const GstClockTime pts = GST_BUFFER_PTS(input);

    if (!may_drop_frames(&self->stream) ||
        !backlog_holds(&self->backlog, video_running_time(&base->segment, pts)))
        return BASE_CLASS->submit_input_buffer(base, discont, input);
    GST_DEBUG_OBJECT(self, "dropping the frame at %" GST_TIME_FORMAT ", too late for the sink",
                     GST_TIME_ARGS(pts));
    gst_buffer_unref(input);
    return GST_BASE_TRANSFORM_FLOW_DROPPED;
}

static gboolean find_faces(GstQnetDetect *self, const GstVideoFrame *video, FrameFaces *found)
{
    Stream *const stream = &self->stream;
    const GstSegment *const segment = &GST_BASE_TRANSFORM(self)->segment;
    const GstClockTime pts = GST_BUFFER_PTS(video->buffer), duration = video_frame_duration(video);
    const GstClockTime start = gst_util_get_timestamp();

    if (continuity_breaks(&stream->continuity, segment, pts, duration)) {
        GST_DEBUG_OBJECT(self, "starting afresh at %" GST_TIME_FORMAT, GST_TIME_ARGS(pts));
        finder_restart(stream->finder);
        events_finish(&stream->events);
        stream->knows_live = FALSE;
    }

    const QnetFrame frame = video_describe_frame(video, orientation(stream));
    const FrameTiming timing = {pts, duration, is_live(self)};
    g_autoptr(GError) error = NULL;

    if (!finder_find(stream->finder, &frame, &timing, &stream->settings, found, &error) ||
        !refinement_apply(stream->refinement, &frame, timing.live, &stream->settings, found,
                          &error) ||
        !events_add_frame(&stream->events, &frame, video_stream_time(segment, pts),
                          &stream->settings, found, &error)) {
        post_error(self, error);
        return FALSE;
    }
    if (may_drop_frames(stream))
        backlog_finish_frame(&self->backlog, GST_BASE_TRANSFORM(self), video, stream->latency,
                             gst_util_get_timestamp() - start);
    found->orientation = frame.orientation;
    return TRUE;
}

/* Mapping for writing copies memory that others share, so it waits until there is a face. */
static gboolean draw_faces(Stream *stream, GstBuffer *buffer, const FrameFaces *found)
{
    GstVideoFrame frame;

    if (!found->faces.n_faces || stream->settings.style.flags == DRAW_NONE)
        return TRUE;
    if (!gst_video_frame_map(&frame, &stream->out_info, buffer, GST_MAP_READWRITE))
        return FALSE;
    painter_draw(stream->painter, &frame, found, orientation(stream), &stream->settings.style);
    gst_video_frame_unmap(&frame);
    return TRUE;
}

static void count_frame(GstQnetDetect *self, gint64 draw_time)
{
    GST_OBJECT_LOCK(self);
    self->totals.n_frames++;
    self->totals.draw_ms += (double)draw_time / G_TIME_SPAN_MILLISECOND;
    self->totals.refiner = *refinement_get_totals(self->stream.refinement);
    self->totals.network = *finder_get_totals(self->stream.finder);
    GST_OBJECT_UNLOCK(self);
}

static void publish_faces(GstQnetDetect *self, GstBuffer *buffer, const FrameFaces *found)
{
    Stream *const stream = &self->stream;
    const GstSegment *const segment = &GST_BASE_TRANSFORM(self)->segment;
    const GstStructure *const meta = faces_meta_attach(buffer, found);

    GST_LOG_OBJECT(self, "frame at %" GST_TIME_FORMAT ": %s", GST_TIME_ARGS(GST_BUFFER_PTS(buffer)),
                   gst_structure_get_string(meta, "json"));
    interop_attach_regions(buffer, found);
    analytics_attach(stream->analytics, buffer, found,
                     video_running_time(segment, GST_BUFFER_PTS(buffer)));
    if (message_is_due(&stream->roster, stream->settings.updates, found->faces))
        gst_element_post_message(
            GST_ELEMENT(self),
            gst_message_new_element(GST_OBJECT(self), message_new(buffer, segment, found, meta)));
    g_signal_emit(self, faces_signal, 0, buffer, meta);
}

static GstFlowReturn finish_frame(GstQnetDetect *self, GstBuffer *output, const FrameFaces *found)
{
    const gint64 draw_start = g_get_monotonic_time();

    if (!draw_faces(&self->stream, output, found))
        return fail_to_map(self, "drawing");
    count_frame(self, g_get_monotonic_time() - draw_start);

    const FrameFaces reported =
        refinement_trim(self->stream.refinement, &self->stream.settings, found);
    publish_faces(self, output, &reported);
    return GST_FLOW_OK;
}

static GstFlowReturn transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);
    GstVideoFrame frame;
    FrameFaces found;

    if (!gst_video_frame_map(&frame, &self->stream.in_info, buffer, GST_MAP_READ))
        return fail_to_map(self, "reading");

    const gboolean searched = find_faces(self, &frame, &found);

    gst_video_frame_unmap(&frame);
    return searched ? finish_frame(self, buffer, &found) : GST_FLOW_ERROR;
}

/* Searches the input, since a sink's memory can be slow to read. */
static GstFlowReturn transform(GstBaseTransform *base, GstBuffer *input, GstBuffer *output)
{
    GstQnetDetect *const self = GST_QNET_DETECT(base);
    Stream *const stream = &self->stream;
    GstVideoFrame in_frame, out_frame;
    FrameFaces found;

    if (!gst_video_frame_map(&in_frame, &stream->in_info, input, GST_MAP_READ))
        return fail_to_map(self, "reading");
    if (!gst_video_frame_map(&out_frame, &stream->out_info, output, GST_MAP_WRITE)) {
        gst_video_frame_unmap(&in_frame);
        return fail_to_map(self, "writing");
    }

    GstVideoFrame visible = convert_visible_part(&in_frame, &stream->in_info);

    gst_video_converter_frame(stream->converter, &visible, &out_frame);
    /* The output has the timing of the input, and a crop meta only if it still holds. */
    visible.buffer = output;

    const gboolean searched = find_faces(self, &visible, &found);

    gst_video_frame_unmap(&out_frame);
    gst_video_frame_unmap(&in_frame);
    return searched ? finish_frame(self, output, &found) : GST_FLOW_ERROR;
}

/* The class */

static void finalize(GObject *object)
{
    GstQnetDetect *const self = GST_QNET_DETECT(object);

    settings_clear(&self->settings);
    g_mutex_clear(&self->change_lock);
    G_OBJECT_CLASS(gst_qnet_detect_parent_class)->finalize(object);
}

static void gst_qnet_detect_class_init(GstQnetDetectClass *klass)
{
    GObjectClass *const object_class = G_OBJECT_CLASS(klass);
    GstBaseTransformClass *const base_class = GST_BASE_TRANSFORM_CLASS(klass);

    GST_DEBUG_CATEGORY_INIT(qnet_detect_debug, "qnetdetect", 0, "qnet face detector");
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(klass), "Face detector", "Filter/Analyzer/Effect/Video",
        "Finds, tracks and draws faces with an int8 neural network", "The qnet project");
    negotiation_add_pad_templates(GST_ELEMENT_CLASS(klass));

    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    settings_install_properties(object_class, PROP_FIRST_SETTING);
    g_object_class_install_property(
        object_class, PROP_STATS,
        g_param_spec_boxed("stats", "Statistics", "Frame counts and mean times since the start",
                           GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));

    /* For every frame, on the streaming thread, with the finished buffer and its meta's fields. */
    faces_signal = g_signal_new("faces", G_TYPE_FROM_CLASS(klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                NULL, G_TYPE_NONE, 2, GST_TYPE_BUFFER | G_SIGNAL_TYPE_STATIC_SCOPE,
                                GST_TYPE_STRUCTURE | G_SIGNAL_TYPE_STATIC_SCOPE);

    base_class->start = start;
    base_class->stop = stop;
    base_class->transform_caps = transform_caps;
    base_class->fixate_caps = fixate_caps;
    base_class->accept_caps = accept_caps;
    base_class->query = answer_query;
    base_class->set_caps = set_caps;
    base_class->propose_allocation = propose_allocation;
    base_class->decide_allocation = decide_allocation;
    base_class->transform_meta = transform_meta;
    base_class->sink_event = sink_event;
    base_class->src_event = src_event;
    base_class->submit_input_buffer = submit_input_buffer;
    base_class->before_transform = before_transform;
    base_class->transform_ip = transform_ip;
    base_class->transform = transform;
}

static void gst_qnet_detect_init(GstQnetDetect *self)
{
    g_mutex_init(&self->change_lock);
    settings_init(&self->settings);
}
