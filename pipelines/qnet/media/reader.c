#include "reader.h"

#include "audit.h"
#include "common/command.h"
#include "common/pads.h"
#include "picture.h"
#include "quirks.h"
#include "video/video.h"

#define TICKS_PER_SECOND 4
#define TICK (GST_SECOND / TICKS_PER_SECOND)
#define STOP_PATIENCE (5 * G_TIME_SPAN_SECOND)

typedef struct {
    Reader public;
    ReaderOptions options;
    GstElement *decoder;
    Picture *picture;
    Audit *audit;
    GError *missing; /* the first decoder or protocol that was needed and is not installed */
    gint progress;   /* atomic; changes as long as data flows */

    GMutex lock;
    GArray *tracks; /* of Track */
    gboolean has_all_tracks;

    GMutex func_lock; /* held while a ReaderFunc runs */
    gboolean finished;
    GError *func_error;
} Private;

typedef struct {
    GstPad *pad;
    gulong block;
} Track;

typedef struct {
    Private *reader;
    ReaderFunc func;
    gpointer data;
} Watch;

static gboolean is_visual(const char *type)
{
    return g_str_has_prefix(type, "video/") || g_str_has_prefix(type, "image/");
}

static void wake(Private *self)
{
    gst_element_post_message(self->public.pipeline,
                             gst_message_new_application(NULL, gst_structure_new_empty("wake")));
}

/* No ReaderFunc is called after this. FALSE if that was so already. */
static gboolean finish(Private *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->func_lock);
    const gboolean was_running = !self->finished;
    self->finished = TRUE;
    return was_running;
}

/* Finding the tracks */

static gboolean is_wrapper(GstCaps *caps)
{
    GList *all = gst_element_factory_list_get_elements(
        GST_ELEMENT_FACTORY_TYPE_DEMUXER | GST_ELEMENT_FACTORY_TYPE_DEPAYLOADER, GST_RANK_MARGINAL);
    gboolean found = FALSE;
    for (const GList *factory = all; factory && !found; factory = factory->next)
        found = gst_element_factory_can_sink_any_caps(factory->data, caps);
    gst_plugin_feature_list_free(all);
    return found;
}

/* Only video is decoded: the other tracks are left as they are stored. */
static gboolean should_unpack(GstElement *bin, GstPad *pad, GstCaps *caps, Private *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    const char *type = pipeline_media_type(caps);
    const gboolean is_outermost = !self->public.container;
    if (is_outermost)
        self->public.container = gst_caps_ref(caps);
    return is_visual(type) || (is_outermost && !g_str_has_prefix(type, "audio/")) ||
           is_wrapper(caps);
}

static void set_up_element(GstBin *bin, GstBin *parent, GstElement *element, Private *self)
{
    quirks_mend_element(element);
    quirks_keep_demuxer_errors(element, self->public.pipeline);
    if (!GST_IS_VIDEO_DECODER(element))
        return;
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "max-threads"))
        g_object_set(element, "max-threads", self->options.n_threads, NULL);
    picture_watch_decoder(self->picture, element);
    audit_watch_decoder(self->audit, element);
}

static GstPadProbeReturn hold(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    return GST_PAD_PROBE_OK;
}

static void add_track(GstElement *bin, GstPad *pad, Private *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->has_all_tracks) {
        GST_ELEMENT_ERROR(bin, STREAM, FORMAT, ("the tracks change part of the way through"),
                          (NULL));
        return;
    }
    const Track track = {
        gst_object_ref(pad),
        gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM, hold, NULL, NULL),
    };
    g_array_append_val(self->tracks, track);
}

static void close_track_list(GstElement *bin, Private *self)
{
    g_mutex_lock(&self->lock);
    self->has_all_tracks = TRUE;
    g_mutex_unlock(&self->lock);
    wake(self);
}

static void sort_tracks(Private *self)
{
    for (guint i = 0; i < self->tracks->len; i++) {
        GstPad *pad = g_array_index(self->tracks, Track, i).pad;
        g_autoptr(GstCaps) caps = gst_pad_query_caps(pad, NULL);
        if (!self->public.video && g_str_equal(pipeline_media_type(caps), "video/x-raw"))
            self->public.video = pad;
        else if (g_str_has_prefix(pipeline_media_type(caps), "audio/"))
            g_ptr_array_add(self->public.sounds, pad);
        else
            self->public.n_others++;
    }
}

static gboolean is_picture(const Reader *reader)
{
    const char *type = pipeline_media_type(reader->container);
    /* Bare Motion JPEG starts just as a picture does. */
    return g_str_has_prefix(type, "image/") && !g_str_equal(type, "image/gif") &&
           !reader->is_live &&
           !g_regex_match_simple("\\.mjpe?g$", reader->input->name, G_REGEX_CASELESS | G_REGEX_RAW,
                                 0);
}

static gboolean follow_orientation(GstPad *pad, GstEvent **event, gpointer orientation)
{
    video_follow_orientation(orientation, *event);
    return TRUE;
}

/* By its class, since gdkpixbufdec is no GstVideoDecoder and video with alpha has a bin of two. */
static gboolean is_decoder(GstElement *element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return factory &&
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE);
}

/* A decoder holds tags back until its first frame, so they are read where they enter it. */
static void describe_video(Reader *reader)
{
    g_autoptr(GstPad) pad = gst_object_ref(reader->video);
    while (GST_IS_GHOST_PAD(pad) && !is_decoder(GST_PAD_PARENT(pad))) {
        g_autoptr(GstPad) ghost = pad;
        pad = gst_ghost_pad_get_target(GST_GHOST_PAD(ghost));
    }
    GstElement *last = GST_PAD_PARENT(pad);
    if (is_decoder(last) && last->sinkpads)
        gst_object_replace((GstObject **)&pad, last->sinkpads->data);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    reader->codec = g_intern_string(pipeline_media_type(caps));
    gst_pad_sticky_events_foreach(pad, follow_orientation, &reader->orientation);

    gint64 duration;
    const gboolean has_duration = gst_pad_query_duration(reader->video, GST_FORMAT_TIME, &duration);
    reader->duration = has_duration && duration > 0 ? (GstClockTime)duration : GST_CLOCK_TIME_NONE;
}

/* The bus */

static void note_missing_plugin(Private *self, const GstStructure *fields)
{
    const GValue *detail = gst_structure_get_value(fields, "detail");
    if (self->missing || !detail)
        return;
    const gboolean is_format = GST_VALUE_HOLDS_CAPS(detail);
    const char *needed =
        is_format ? pipeline_media_type(gst_value_get_caps(detail)) : g_value_get_string(detail);
    const char *package = pipeline_find_package(needed);
    g_set_error(&self->missing, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
                "GStreamer has no %s for %s%s%s", is_format ? "decoder" : "reader", needed,
                package ? "; install " : "", package ? package : "");
}

static gboolean take_error(Private *self, GstMessage *message, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *debug = NULL;
    gst_message_parse_error(message, &cause, &debug);
    /* That is how a video sink says that its window was closed. */
    if (GST_IS_VIDEO_SINK(message->src) &&
        g_error_matches(cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND)) {
        finish(self);
        return TRUE;
    }
    if (self->missing && !self->public.video) {
        g_propagate_error(error, g_steal_pointer(&self->missing));
        return FALSE;
    }
    if (cause->domain == GST_STREAM_ERROR && picture_is_cmyk(self->picture)) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
                            "cannot be decoded: it is a CMYK JPEG; convert it to RGB");
        return FALSE;
    }
    const char *what = "";
    if (GST_OBJECT_FLAG_IS_SET(message->src, GST_ELEMENT_FLAG_SINK))
        what = "cannot write: ";
    else if (cause->domain == GST_STREAM_ERROR &&
             gst_object_has_as_ancestor(message->src, GST_OBJECT(self->decoder)))
        what = "cannot be decoded: ";
    /* The real reason, such as the system's error, is often only in the details' last line. */
    g_autofree char *reason =
        command_hide_passwords(debug && strchr(debug, '\n') ? strrchr(debug, '\n') + 1 : "");
    g_set_error(error, cause->domain, cause->code, reason[0] ? "%s%s (%.200s)" : "%s%s%s", what,
                cause->message, reason);
    return FALSE;
}

static void report_warning(Private *self, GstMessage *message)
{
    /* Those of decoders come with every damaged frame, and are summed up at the end. */
    if (gst_object_has_as_ancestor(message->src, GST_OBJECT(self->decoder)))
        return;
    g_autoptr(GError) warning = NULL;
    gst_message_parse_warning(message, &warning, NULL);
    command_say("%s: %s", self->public.input->source, warning->message);
}

/* Handles messages until the stream ends or wake() is called. */
static gboolean wait_on_bus(Private *self, GError **error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(self->public.pipeline);
    /* Ticks rather than a deadline, so that time spent suspended does not count. */
    gint64 idle_ticks = 0;
    while (idle_ticks < (gint64)self->options.timeout * TICKS_PER_SECOND) {
        g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, TICK);
        switch (message ? GST_MESSAGE_TYPE(message) : GST_MESSAGE_UNKNOWN) {
        case GST_MESSAGE_EOS:
        case GST_MESSAGE_APPLICATION:
            return TRUE;
        case GST_MESSAGE_ERROR:
            return take_error(self, message, error);
        case GST_MESSAGE_WARNING:
            report_warning(self, message);
            break;
        case GST_MESSAGE_ELEMENT:
            if (gst_message_has_name(message, "missing-plugin"))
                note_missing_plugin(self, gst_message_get_structure(message));
            break;
        case GST_MESSAGE_UNKNOWN:
            g_mutex_lock(&self->func_lock);
            idle_ticks = g_atomic_int_and(&self->progress, 0) ? 0 : idle_ticks + 1;
            g_mutex_unlock(&self->func_lock);
            break;
        default:
            break;
        }
    }
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "no progress for %d s; giving up",
                self->options.timeout);
    return FALSE;
}

/* Opening and closing. A state change may block, so each is made on another thread. */

static void start(GstElement *pipeline, gpointer data)
{
    Private *self = data;
    GST_STATE_LOCK(pipeline);
    if (gst_element_set_state(pipeline, GST_STATE_PAUSED) == GST_STATE_CHANGE_NO_PREROLL) {
        self->public.is_live = TRUE;
        gst_element_set_state(pipeline, GST_STATE_PLAYING);
    }
    GST_STATE_UNLOCK(pipeline);
}

static void stop(GstElement *pipeline, gpointer done)
{
    gst_element_set_state(pipeline, GST_STATE_NULL);
    g_async_queue_push(done, pipeline);
}

static gboolean add_decoder(Private *self, GstElement *source, GError **error)
{
    GstElement *pipeline = self->public.pipeline;
    if (source)
        gst_bin_add(GST_BIN(pipeline), source);
    self->decoder = pipeline_add(pipeline, source ? "decodebin" : "uridecodebin", NULL, error);
    if (!self->decoder)
        return FALSE;
    if (source)
        gst_element_link(source, self->decoder);
    else
        g_object_set(self->decoder, "uri", self->public.input->uri, NULL);
    g_object_set(self->decoder, "force-sw-decoders", !self->options.for_playback, NULL);
    g_signal_connect(self->decoder, "autoplug-continue", G_CALLBACK(should_unpack), self);
    g_signal_connect(self->decoder, "deep-element-added", G_CALLBACK(set_up_element), self);
    g_signal_connect(self->decoder, "pad-added", G_CALLBACK(add_track), self);
    g_signal_connect(self->decoder, "no-more-pads", G_CALLBACK(close_track_list), self);
    return TRUE;
}

static gboolean find_video(Private *self, GError **error)
{
    gst_element_call_async(self->public.pipeline, start, self, NULL);
    if (!wait_on_bus(self, error))
        return FALSE;
    /* The tracks may be known before start() has returned. */
    GST_STATE_LOCK(self->public.pipeline);
    GST_STATE_UNLOCK(self->public.pipeline);
    const GstStateChangeReturn started = gst_element_get_state(self->public.pipeline, NULL, NULL,
                                                               self->options.timeout * GST_SECOND);

    sort_tracks(self);
    /* The reason is on the bus. To play on would start the decoder afresh, and it would wait for
     * ever on the tracks that are held. */
    while (self->public.video && started == GST_STATE_CHANGE_FAILURE)
        if (!wait_on_bus(self, error))
            return FALSE;
    if (self->public.video)
        return TRUE;
    if (self->missing)
        g_propagate_error(error, g_steal_pointer(&self->missing));
    else
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE,
                            self->public.sounds->len ? "has sound but no video" : "has no video");
    return FALSE;
}

Reader *reader_open(const Input *input, GstElement *source, const ReaderOptions *options,
                    GError **error)
{
    if (input->error && !source) {
        g_propagate_error(error, g_error_copy(input->error));
        return NULL;
    }
    Private *self = g_new0(Private, 1);
    g_autoptr(Reader) reader = &self->public;
    reader->input = input;
    reader->pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
    reader->sounds = g_ptr_array_new();
    self->options = *options;
    self->picture = picture_new();
    self->audit = audit_new();
    self->tracks = g_array_new(FALSE, FALSE, sizeof(Track));
    if (!add_decoder(self, source, error) || !find_video(self, error))
        return NULL;

    describe_video(reader);
    reader->is_picture = is_picture(reader);
    g_autoptr(GstEvent) exif = picture_get_tag_event(self->picture);
    if (exif && reader->is_picture)
        video_follow_orientation(&reader->orientation, exif);
    return g_steal_pointer(&reader);
}

void reader_free(Reader *reader)
{
    Private *self = (Private *)reader;
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    gst_element_call_async(reader->pipeline, stop, g_async_queue_ref(done),
                           (GDestroyNotify)g_async_queue_unref);
    /* A stuck element cannot be stopped. It keeps what it may still use, and the run goes on. */
    if (!g_async_queue_timeout_pop(done, STOP_PATIENCE))
        return;

    for (guint i = 0; i < self->tracks->len; i++)
        gst_object_unref(g_array_index(self->tracks, Track, i).pad);
    g_array_unref(self->tracks);
    gst_object_unref(reader->pipeline);
    g_ptr_array_unref(reader->sounds);
    gst_clear_caps(&reader->container);
    picture_free(self->picture);
    audit_free(self->audit);
    g_clear_error(&self->missing);
    g_clear_error(&self->func_error);
    g_mutex_clear(&self->lock);
    g_mutex_clear(&self->func_lock);
    g_free(self);
}

/* Running */

static GstPadProbeReturn call_func(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    const Watch *watch = data;
    Private *self = watch->reader;
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->func_lock);
    if (!self->finished && !watch->func(pad, buffer, pad_stream_time(pad, buffer->pts), watch->data,
                                        &self->func_error)) {
        self->finished = TRUE;
        wake(self);
    }
    g_atomic_int_set(&self->progress, TRUE);
    return GST_PAD_PROBE_OK;
}

void reader_watch(Reader *reader, GstPad *pad, ReaderFunc func, gpointer data)
{
    const Watch watch = {(Private *)reader, func, data};
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, call_func, g_memdup2(&watch, sizeof watch),
                      g_free);
}

static GstPadProbeReturn note_progress(GstPad *pad, GstPadProbeInfo *info, gpointer progress)
{
    g_atomic_int_set((gint *)progress, TRUE);
    return GST_PAD_PROBE_OK;
}

static gboolean release_tracks(Private *self, GError **error)
{
    quirks_limit_read_ahead(self->decoder);
    quirks_mend_video(self->public.video);
    for (guint i = 0; i < self->tracks->len; i++) {
        Chain chain = {self->public.pipeline, g_array_index(self->tracks, Track, i).pad};
        const gboolean is_video = chain.end == self->public.video;
        audit_watch_track(self->audit, chain.end, is_video);
        /* A live source's sound may go on for ever after its picture has died. */
        if (is_video || !self->public.is_live)
            gst_pad_add_probe(chain.end, GST_PAD_PROBE_TYPE_BUFFER, note_progress, &self->progress,
                              NULL);
        if (!self->options.for_playback)
            quirks_keep_file_times(chain.end, self->public.container);
        if (!gst_pad_is_linked(chain.end))
            chain_discard(&chain);
        if (!chain_finish(&chain, error))
            return FALSE;
    }
    if (self->public.is_picture)
        picture_watch_frames(self->picture, self->public.video);

    /* An element that cannot start has put its reason on the bus. */
    if (!gst_bin_sync_children_states(GST_BIN(self->public.pipeline)))
        return TRUE;
    for (guint i = 0; i < self->tracks->len; i++) {
        const Track *track = &g_array_index(self->tracks, Track, i);
        gst_pad_remove_probe(track->pad, track->block);
    }
    gst_element_set_state(self->public.pipeline, GST_STATE_PLAYING);
    return TRUE;
}

gboolean reader_run(Reader *reader, GError **error)
{
    Private *self = (Private *)reader;
    const gboolean played = release_tracks(self, error) && wait_on_bus(self, error);
    const gboolean stopped_early = !finish(self);
    if (played && self->func_error) {
        g_propagate_error(error, g_steal_pointer(&self->func_error));
        return FALSE;
    }
    return played && (stopped_early || audit_report(self->audit, reader, error));
}
