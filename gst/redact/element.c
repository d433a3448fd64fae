/* qnetredact: hides the faces in QnetFacesMeta. It never pushes a frame that it cannot vouch for.
 *
 *   gst-launch-1.0 v4l2src ! qnetdetect draw=none ! qnetredact ! videoconvert ! autovideosink
 */
#include "elements.h"
#include "history.h"
#include "settings.h"
#include "video/video.h"

#include <math.h>

GST_DEBUG_CATEGORY_STATIC(qnet_redact_debug);
#define GST_CAT_DEFAULT qnet_redact_debug

/* For a stream that tells neither its frames' times nor its rate. */
#define ASSUMED_FRAME_TIME (GST_SECOND / 30)
/* The first bounds the number of frames that wait, and the second keeps the clock from overflow. */
#define MIN_FRAME_TIME GST_MSECOND
#define MAX_FRAME_TIME (3600 * GST_SECOND)

#define GST_TYPE_QNET_REDACT (gst_qnet_redact_get_type())
G_DECLARE_FINAL_TYPE(GstQnetRedact, gst_qnet_redact, GST, QNET_REDACT, GstElement)

/* A frame that waits for the look-ahead, or an event that waits behind one. */
typedef struct {
    GstBuffer *buffer;
    GstEvent *event;
    GstVideoInfo info;
    QnetRect source;
    Moment moment;
    gint64 duration;
} Item;

struct _GstQnetRedact {
    GstElement parent;
    GstPad *sink_pad, *src_pad;

    /* Under the object's lock. */
    RedactSettings settings;
    GstClockTime frame_time;

    gint sink_complained; /* atomic */

    GstVideoInfo info;
    GQueue waiting;
    History *history;
    Moment now; /* its time follows the timestamps, but rises whatever they do */
    GstClockTime last_pts;
    gboolean warned;
};

G_DEFINE_FINAL_TYPE(GstQnetRedact, gst_qnet_redact, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(qnetredact, "qnetredact", GST_RANK_NONE, GST_TYPE_QNET_REDACT)

static RedactSettings get_settings(GstQnetRedact *self)
{
    GST_OBJECT_LOCK(self);
    const RedactSettings settings = self->settings;
    GST_OBJECT_UNLOCK(self);
    return settings;
}

/* Returns the time since the previous frame. */
static gint64 advance_clock(GstQnetRedact *self, GstClockTime pts, GstClockTime duration)
{
    const gboolean anchored = GST_CLOCK_TIME_IS_VALID(self->last_pts);
    GstClockTime step = GST_CLOCK_TIME_IS_VALID(duration) && duration ? duration : self->frame_time;

    if (GST_CLOCK_TIME_IS_VALID(pts) && anchored && pts > self->last_pts)
        step = pts - self->last_pts;
    step = CLAMP(step, MIN_FRAME_TIME, MAX_FRAME_TIME);

    self->last_pts = !GST_CLOCK_TIME_IS_VALID(pts) && anchored ? self->last_pts + step : pts;
    self->now.time += (gint64)step;
    self->now.number++;
    return (gint64)step;
}

static GstFlowReturn fail_to_map(GstQnetRedact *self)
{
    GST_ELEMENT_ERROR(self, RESOURCE, WRITE,
                      ("A frame cannot be mapped, so its faces cannot be hidden."), (NULL));
    return GST_FLOW_ERROR;
}

static GstClockTime get_latency(GstQnetRedact *self)
{
    GST_OBJECT_LOCK(self);
    const GstClockTime look_ahead = self->settings.look_ahead_ms * GST_MSECOND;
    const GstClockTime frame_time = self->frame_time;
    GST_OBJECT_UNLOCK(self);

    /* A frame leaves when the first one at or past the end of its look-ahead arrives. */
    return look_ahead ? MAX(look_ahead + frame_time, MIN_SPAN_FRAMES * frame_time) : 0;
}

/* Where frames are missing, one waits for longer than the latency. A sink still shows a late frame
 * that has not ended. */
static void make_up_for_wait(GstQnetRedact *self, Item *item)
{
    const gint64 excess = self->now.time - item->moment.time - (gint64)get_latency(self);

    if (excess > TIME_SLACK && g_atomic_int_get(&self->sink_complained) &&
        GST_BUFFER_DURATION_IS_VALID(item->buffer)) {
        item->buffer = gst_buffer_make_writable(item->buffer);
        GST_BUFFER_DURATION(item->buffer) += excess;
    }
}

static GstFlowReturn push_frame(GstQnetRedact *self, Item *item, const RedactSettings *settings)
{
    const Reach reach = {
        .hold = settings->hold_ms * GST_MSECOND,
        .look_ahead = settings->look_ahead_ms * GST_MSECOND,
        .frame = item->duration,
        .field = GST_VIDEO_INFO_IS_INTERLACED(&item->info) ? item->duration / 2 : 0,
    };
    const GArray *const covers = history_take_covers(self->history, item->moment, &reach);
    GstVideoFrame frame;

    GST_LOG_OBJECT(self, "frame at %" GST_TIME_FORMAT ": %u covers",
                   GST_TIME_ARGS(GST_BUFFER_PTS(item->buffer)), covers->len);
    if (covers->len) {
        item->buffer = gst_buffer_make_writable(item->buffer);
        if (!gst_video_frame_map(&frame, &item->info, item->buffer, GST_MAP_READWRITE))
            return fail_to_map(self);
        covers_paint(covers, item->source, &settings->style, &frame);
        gst_video_frame_unmap(&frame);
    }
    make_up_for_wait(self, item);
    return gst_pad_push(self->src_pad, g_steal_pointer(&item->buffer));
}

static void item_free(Item *item)
{
    gst_clear_buffer(&item->buffer);
    gst_clear_event(&item->event);
    g_free(item);
}

/* Pushes the frames whose look-ahead is complete, and the events between them, given that no
 * frame will come for the next `quiet` nanoseconds. */
static GstFlowReturn push_waiting(GstQnetRedact *self, GstClockTime quiet)
{
    const RedactSettings settings = get_settings(self);
    const gint64 due = self->now.time + MIN(quiet, MAX_FRAME_TIME) -
                       settings.look_ahead_ms * GST_MSECOND + TIME_SLACK;
    const gint64 last_due =
        self->now.number - (settings.look_ahead_ms && !quiet ? MIN_SPAN_FRAMES : 0);
    GstFlowReturn flow = GST_FLOW_OK;

    while (flow == GST_FLOW_OK && !g_queue_is_empty(&self->waiting)) {
        Item *const item = g_queue_peek_head(&self->waiting);

        if (item->buffer && (item->moment.time > due || item->moment.number > last_due))
            break;
        g_queue_pop_head(&self->waiting);
        if (item->buffer)
            flow = push_frame(self, item, &settings);
        else
            gst_pad_push_event(self->src_pad, g_steal_pointer(&item->event));
        item_free(item);
    }
    return flow;
}

static gboolean are_boxes(QnetFaces faces)
{
    for (guint i = 0; i < faces.n_faces; i++) {
        const QnetRect box = faces.faces[i].box;
        if (!isfinite((double)box.x + box.y + box.width + box.height) || box.width < 0 ||
            box.height < 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean faces_fit_frame(const FrameFaces *found, const GstVideoInfo *info)
{
    return are_boxes(found->faces) && are_boxes(found->doubtful) && found->width == info->width &&
           found->height == info->height;
}

static GstFlowReturn check_faces(GstQnetRedact *self, GstBuffer *buffer, const FrameFaces *found)
{
    GstVideoFrame frame;

    if (!found) {
        GST_ELEMENT_ERROR(self, STREAM, FORMAT, (FACES_META_MISSING("qnetredact")), (NULL));
        return GST_FLOW_ERROR;
    }
    if (!gst_video_frame_map(&frame, &self->info, buffer, GST_MAP_READ))
        return fail_to_map(self);
    const gboolean fits = faces_fit_frame(found, &frame.info);
    gst_video_frame_unmap(&frame);
    if (fits)
        return GST_FLOW_OK;
    GST_ELEMENT_ERROR(self, STREAM, FORMAT,
                      ("A frame's " FACES_META_NAME " has an invalid box or is for another size."),
                      ("The meta is for %dx%d.", found->width, found->height));
    return GST_FLOW_ERROR;
}

static void warn_of_drops(GstQnetRedact *self)
{
    if (!self->warned)
        GST_ELEMENT_WARNING(
            self, STREAM, FAILED,
            ("Dropping frames that the network did not see, since a new face in them would show. "
             "Give qnetdetect interval=1 overload=wait, or set allow-predicted."),
            (NULL));
    self->warned = TRUE;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    GstQnetRedact *const self = GST_QNET_REDACT(parent);
    const RedactSettings settings = get_settings(self);
    g_autoptr(GstBuffer) input = buffer;
    g_autofree FrameFaces *found = faces_meta_read(input);

    if (!gst_pad_has_current_caps(pad))
        return GST_FLOW_NOT_NEGOTIATED;
    const GstFlowReturn flow = check_faces(self, input, found);
    if (flow != GST_FLOW_OK)
        return flow;

    const gint64 step = advance_clock(self, GST_BUFFER_PTS(input), GST_BUFFER_DURATION(input));
    if (found->cut) {
        GST_DEBUG_OBJECT(self, "cut at %" GST_TIME_FORMAT ": every hold ends",
                         GST_TIME_ARGS(GST_BUFFER_PTS(input)));
        self->now.scene++;
    }
    if (!found->inferred && !settings.allow_predicted) {
        GST_DEBUG_OBJECT(
            self, "dropping the frame at %" GST_TIME_FORMAT ", which the network did not see",
            GST_TIME_ARGS(GST_BUFFER_PTS(input)));
        warn_of_drops(self);
        return push_waiting(self, 0);
    }

    /* A camera or decoder may have only a few buffers, and would stall while we held them. */
    const Item item = {
        .buffer = settings.look_ahead_ms ? gst_buffer_copy_deep(input) : g_steal_pointer(&input),
        .info = self->info,
        .source = frame_faces_get_source(found),
        .moment = self->now,
        .duration = step,
    };
    gst_clear_buffer(&input);
    if (!item.buffer)
        return fail_to_map(self);
    history_add(self->history, found, self->now);
    g_queue_push_tail(&self->waiting, g_memdup2(&item, sizeof item));
    return push_waiting(self, 0);
}

static void reset(GstQnetRedact *self)
{
    g_queue_clear_full(&self->waiting, (GDestroyNotify)item_free);
    history_clear(self->history);
    self->now = (Moment){0};
    self->last_pts = GST_CLOCK_TIME_NONE;
}

/* Caps and tags outlast a flush, even those that were still waiting. */
static void keep_sticky_event(gpointer data, gpointer pad)
{
    GstEvent *const event = ((Item *)data)->event;

    if (event && GST_EVENT_IS_STICKY(event) && GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT)
        gst_pad_store_sticky_event(pad, event);
}

static gboolean set_caps(GstQnetRedact *self, GstEvent *event)
{
    GstVideoInfo *const info = &self->info;
    GstCaps *caps;

    gst_event_parse_caps(event, &caps);
    if (!video_read_caps(info, caps))
        return FALSE;
    GST_INFO_OBJECT(self, "%" GST_PTR_FORMAT, caps);
    GST_OBJECT_LOCK(self);
    self->frame_time = info->fps_n > 0 ? gst_util_uint64_scale(GST_SECOND, info->fps_d, info->fps_n)
                                       : ASSUMED_FRAME_TIME;
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

/* An event has no way to return a failure to push, so it is posted. */
static void drain(GstQnetRedact *self, GstClockTime quiet)
{
    const GstFlowReturn flow = push_waiting(self, quiet);

    if (flow == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(self, flow);
}

/* From the last frame to the gap's end. */
static GstClockTime gap_length(const GstQnetRedact *self, GstEvent *event)
{
    GstClockTime start, duration;

    gst_event_parse_gap(event, &start, &duration);
    if (!GST_CLOCK_TIME_IS_VALID(duration) || !GST_CLOCK_TIME_IS_VALID(self->last_pts))
        return GST_CLOCK_TIME_NONE;
    return MAX(start + duration, self->last_pts) - self->last_pts;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstQnetRedact *const self = GST_QNET_REDACT(parent);

    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_FLUSH_STOP: {
        const gboolean pushed = gst_pad_event_default(pad, parent, event);
        g_queue_foreach(&self->waiting, keep_sticky_event, self->src_pad);
        reset(self);
        return pushed;
    }
    case GST_EVENT_EOS:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_GROUP_DONE:
        drain(self, GST_CLOCK_TIME_NONE);
        return gst_pad_event_default(pad, parent, event);
    case GST_EVENT_GAP:
        drain(self, gap_length(self, event));
        break;
    case GST_EVENT_CAPS:
        if (!set_caps(self, event)) {
            gst_event_unref(event);
            return FALSE;
        }
        break;
    case GST_EVENT_SEGMENT:
        self->last_pts = GST_CLOCK_TIME_NONE;
        break;
    default:
        break;
    }

    if (!GST_EVENT_IS_SERIALIZED(event) || g_queue_is_empty(&self->waiting))
        return gst_pad_event_default(pad, parent, event);
    g_queue_push_tail(&self->waiting, g_memdup2(&(Item){.event = event}, sizeof(Item)));
    return TRUE;
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) == GST_QUERY_CUSTOM && gst_query_get_structure(query) &&
        gst_structure_has_name(gst_query_get_structure(query), FACES_REDACTED_QUERY))
        return TRUE;
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
        return gst_pad_query_default(pad, parent, query);

    /* Downstream cannot answer for caps that it has yet to get. Plain frames suit everyone. */
    GstPad *const src_pad = GST_QNET_REDACT(parent)->src_pad;
    g_autoptr(GstCaps) theirs = gst_pad_get_current_caps(src_pad);
    g_autoptr(GstCaps) ours = gst_pad_get_current_caps(pad);
    if (theirs && ours && !gst_caps_is_equal(theirs, ours))
        return TRUE;
    if (!gst_pad_peer_query(src_pad, query))
        return FALSE;

    /* With this meta a sink would show the decoder's own surface, not the pixels that we hid. */
    guint index;
    if (gst_query_find_allocation_meta(query, GST_VIDEO_GL_TEXTURE_UPLOAD_META_API_TYPE, &index))
        gst_query_remove_nth_allocation_meta(query, index);
    return TRUE;
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (video_event_is_complaint(event))
        g_atomic_int_set(&GST_QNET_REDACT(parent)->sink_complained, TRUE);
    return gst_pad_event_default(pad, parent, event);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    GstQnetRedact *const self = GST_QNET_REDACT(parent);

    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return gst_pad_query_default(pad, parent, query);
    if (!gst_pad_peer_query(self->sink_pad, query))
        return FALSE;

    const GstClockTime delay = get_latency(self);
    gboolean live;
    GstClockTime min, max;
    gst_query_parse_latency(query, &live, &min, &max);
    gst_query_set_latency(query, live, min + delay,
                          GST_CLOCK_TIME_IS_VALID(max) ? max + delay : max);
    return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstQnetRedact *const self = GST_QNET_REDACT(element);
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_qnet_redact_parent_class)->change_state(element, transition);

    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
        reset(self);
        self->warned = self->sink_complained = FALSE;
    }
    return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
    GstQnetRedact *const self = GST_QNET_REDACT(object);

    GST_OBJECT_LOCK(self);
    redact_settings_set_property(&self->settings, id, value);
    GST_OBJECT_UNLOCK(self);

    if (g_str_equal(pspec->name, "look-ahead"))
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
    const RedactSettings settings = get_settings(GST_QNET_REDACT(object));

    redact_settings_get_property(&settings, id, value);
}

static void finalize(GObject *object)
{
    GstQnetRedact *const self = GST_QNET_REDACT(object);

    history_free(self->history);
    G_OBJECT_CLASS(gst_qnet_redact_parent_class)->finalize(object);
}

static void gst_qnet_redact_class_init(GstQnetRedactClass *klass)
{
    GObjectClass *const object_class = G_OBJECT_CLASS(klass);
    GstElementClass *const element_class = GST_ELEMENT_CLASS(klass);

    GST_DEBUG_CATEGORY_INIT(qnet_redact_debug, "qnetredact", 0, "qnet face redaction");
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    redact_settings_install_properties(object_class);

    element_class->change_state = change_state;
    video_add_pad_templates(element_class);
    gst_element_class_set_static_metadata(element_class, "Face redaction", "Filter/Effect/Video",
                                          "Hides the faces that qnetdetect found",
                                          "The qnet project");
}

static GstPad *add_pad(GstElement *element, const char *name)
{
    GstPad *const pad =
        gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);

    GST_PAD_SET_PROXY_CAPS(pad);
    gst_element_add_pad(element, pad);
    return pad;
}

static void gst_qnet_redact_init(GstQnetRedact *self)
{
    self->settings = REDACT_SETTINGS_DEFAULT;
    self->frame_time = ASSUMED_FRAME_TIME;
    self->history = history_new();
    reset(self);

    self->sink_pad = add_pad(GST_ELEMENT(self), "sink");
    gst_pad_set_chain_function(self->sink_pad, chain);
    gst_pad_set_event_function(self->sink_pad, sink_event);
    gst_pad_set_query_function(self->sink_pad, sink_query);
    self->src_pad = add_pad(GST_ELEMENT(self), "src");
    gst_pad_set_event_function(self->src_pad, src_event);
    gst_pad_set_query_function(self->src_pad, src_query);
}
