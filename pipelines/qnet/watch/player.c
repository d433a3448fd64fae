#include "player.h"

#include "common/command.h"
#include "common/elements.h"
#include "quirks.h"
#include "still.h"

#include <gio/gio.h>
#include <gst/pbutils/pbutils.h>
#include <gst/video/video.h>

/* Time is counted in ticks rather than read from a clock, so that a suspension does not count. */
#define TICKS_PER_SECOND 4
#define STALL_TICKS (5 * TICKS_PER_SECOND) /* a pulled cable gives no error, only silence */
#define RETRY_TICKS 2

typedef struct {
    const PlayerOptions *options;
    GstElement *pipeline;
    GstElement *decoder; /* NULL between two connections */
    GstPad *entrance;    /* of the view */
    char *missing;       /* the first decoder that was needed and is not installed */
    gint64 idle_ticks, attempt_ticks;
    gboolean is_lost;

    /* The streaming threads'. */
    const char *type; /* of the source's data */
    FrameTimes times;

    /* Atomic. */
    gint n_new_frames, has_played;
    gint is_endless; /* a network source with no length, whose end is therefore a fault */
} Player;

/* The streaming threads */

static gboolean has_size(GstElement *decoder)
{
    g_autoptr(GstElement) source = NULL;
    gint64 size;
    g_object_get(decoder, "source", &source, NULL);
    return gst_element_query_duration(source, GST_FORMAT_BYTES, &size) && size > 0;
}

static gboolean has_length(GstElement *decoder, GstPad *entrance)
{
    gint64 length;
    return (gst_pad_peer_query_duration(entrance, GST_FORMAT_TIME, &length) && length > 0) ||
           has_size(decoder);
}

static GstPadProbeReturn watch_entrance(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Player *self = data;
    if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
        const char *uri = self->options->uri;
        if (!g_atomic_int_exchange(&self->has_played, TRUE) && !self->options->source &&
            !gst_uri_has_protocol(uri, "file") && !gst_uri_has_protocol(uri, "fd"))
            g_atomic_int_set(&self->is_endless, !has_length(self->decoder, pad));
        if (!self->options->source && !g_atomic_int_get(&self->is_endless))
            info->data = quirks_time_frame(&self->times, info->data);
        g_atomic_int_inc(&self->n_new_frames);
    } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS && g_atomic_int_get(&self->is_endless)) {
        /* The view never hears of it, so the window stays. */
        gst_element_post_message(self->pipeline,
                                 gst_message_new_application(NULL, gst_structure_new_empty("end")));
        return GST_PAD_PROBE_DROP;
    }
    return GST_PAD_PROBE_OK;
}

static gboolean note_type(GstElement *decoder, GstPad *pad, GstCaps *caps, Player *self)
{
    if (!self->type && gst_caps_get_size(caps))
        self->type = g_intern_string(gst_structure_get_name(gst_caps_get_structure(caps, 0)));
    return TRUE;
}

static gboolean is_picture(const Player *self)
{
    const char *uri = self->options->uri;
    if (!self->type || !still_is_picture_type(self->type, uri))
        return FALSE;
    /* Of JPEG with no size, only the name tells that it is no camera's stream. */
    return !g_str_equal(self->type, "image/jpeg") || has_size(self->decoder) ||
           g_regex_match_simple("\\.jpe?g($|\\?)", uri, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Any video track after the first fails to link, and is not played. */
static void link_track(GstElement *decoder, GstPad *pad, Player *self)
{
    g_autoptr(GstElement) freeze = is_picture(self) ? element_new("imagefreeze", NULL) : NULL;
    if (!freeze) {
        gst_pad_link(pad, self->entrance);
        return;
    }
    g_atomic_int_set(&self->has_played, TRUE); /* so that it does not pass for endless */
    gst_bin_add(GST_BIN(self->pipeline), freeze);
    gst_pad_link(freeze->srcpads->data, self->entrance);
    gst_element_sync_state_with_parent(freeze);
    gst_pad_link(pad, freeze->sinkpads->data);
}

static gboolean is_video_stream(GstElement *source, guint index, GstCaps *caps, gpointer data)
{
    return !g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps, 0), "media"), "video");
}

static void set_up_source(GstElement *decoder, GstElement *source, gpointer data)
{
    if (g_signal_lookup("select-stream", G_OBJECT_TYPE(source)))
        g_signal_connect(source, "select-stream", G_CALLBACK(is_video_stream), NULL);
}

/* Connecting */

/* A live source sets the pace itself. Waiting for the clock would add delay and drop frames. */
static void ignore_clock(const GValue *item, gpointer data)
{
    if (GST_IS_BASE_SINK(g_value_get_object(item)))
        g_object_set(g_value_get_object(item), "sync", FALSE, "qos", FALSE, NULL);
}

static void play_as_frames_come(Player *self)
{
    g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(GST_BIN(self->options->view));
    gst_iterator_foreach(elements, ignore_clock, NULL);
}

static gboolean add_decoder(Player *self, GError **error)
{
    GstElement *source = self->options->source;
    self->decoder = element_new(source ? "decodebin" : "uridecodebin", error);
    if (!self->decoder)
        return FALSE;
    g_autoptr(GstCaps) video = gst_caps_from_string("video/x-raw(ANY)");
    g_object_set(self->decoder, "caps", video, "expose-all-streams", FALSE, NULL);
    g_signal_connect(self->decoder, "pad-added", G_CALLBACK(link_track), self);
    quirks_mend_decoder(self->decoder);
    gst_bin_add(GST_BIN(self->pipeline), self->decoder);
    if (source) {
        gst_bin_add(GST_BIN(self->pipeline), source);
        gst_element_link(source, self->decoder);
    } else {
        g_object_set(self->decoder, "uri", self->options->uri, NULL);
        g_signal_connect(self->decoder, "autoplug-continue", G_CALLBACK(note_type), self);
        g_signal_connect(self->decoder, "source-setup", G_CALLBACK(set_up_source), NULL);
    }
    return TRUE;
}

static void drop_connection(Player *self)
{
    if (!self->decoder)
        return;
    if (!self->is_lost)
        command_say("%s: the connection is lost; trying again", self->options->name);
    gst_element_set_state(self->decoder, GST_STATE_NULL);
    gst_bin_remove(GST_BIN(self->pipeline), self->decoder);
    gst_clear_object(&self->decoder);
    /* What the old connection still delivered is no sign of the next. */
    if (g_atomic_int_exchange(&self->n_new_frames, 0))
        self->idle_ticks = 0;
    self->is_lost = TRUE;
    self->attempt_ticks = 0;
}

static gboolean reconnect(Player *self, GError **error)
{
    if (!add_decoder(self, error))
        return FALSE;
    play_as_frames_come(self);
    /* Else the pipeline would wait for this one element, as though it were starting anew. */
    g_object_set(self->decoder, "async-handling", TRUE, NULL);
    gst_element_sync_state_with_parent(self->decoder);
    self->attempt_ticks = 0;
    return TRUE;
}

/* The bus */

static gboolean tick(Player *self, GError **error)
{
    if (g_atomic_int_exchange(&self->n_new_frames, 0)) {
        if (self->is_lost)
            command_say("%s: connected again", self->options->name);
        self->is_lost = FALSE;
        self->idle_ticks = self->attempt_ticks = 0;
        return TRUE;
    }
    if (++self->idle_ticks >= (gint64)self->options->timeout * TICKS_PER_SECOND) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "no progress for %d s; giving up",
                    self->options->timeout);
        return FALSE;
    }
    self->attempt_ticks++;
    if (!self->decoder)
        return self->attempt_ticks < RETRY_TICKS || reconnect(self, error);
    /* The patience grows, for a camera that takes long to send its first key frame. */
    if (g_atomic_int_get(&self->is_endless) &&
        self->attempt_ticks >= MAX(STALL_TICKS, self->idle_ticks * 2 / 3))
        drop_connection(self);
    return TRUE;
}

/* TRUE, with no error, if the message only says that the window was closed. */
static gboolean take_error(Player *self, GstMessage *message, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gst_message_parse_error(message, &cause, NULL);
    if (GST_IS_VIDEO_SINK(message->src) &&
        g_error_matches(cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND))
        return TRUE;
    if (self->missing && !g_atomic_int_get(&self->has_played))
        g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN, "a plugin is missing: %s",
                    self->missing);
    else if (g_error_matches(cause, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN) && self->type)
        /* That is decodebin's word for finding none of the tracks that we asked for. */
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE, "has no video");
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static void take_notice(Player *self, GstMessage *message)
{
    g_autoptr(GError) warning = NULL;
    if (gst_is_missing_plugin_message(message) && !self->missing)
        self->missing = gst_missing_plugin_message_get_description(message);
    /* Those of decoders come with every damaged frame. */
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING ||
        !gst_object_has_as_ancestor(message->src, GST_OBJECT(self->options->view)))
        return;
    gst_message_parse_warning(message, &warning, NULL);
    command_say("%s: %s", self->options->name, warning->message);
}

static gboolean run_to_end(Player *self, GError **error)
{
    g_autoptr(GstBus) bus = gst_element_get_bus(self->pipeline);
    gint64 next_tick = 0;
    for (;;) {
        const gint64 wait = MAX(next_tick - g_get_monotonic_time(), 0);
        g_autoptr(GstMessage) message = wait ? gst_bus_timed_pop(bus, wait * GST_USECOND) : NULL;
        switch (message ? GST_MESSAGE_TYPE(message) : GST_MESSAGE_UNKNOWN) {
        case GST_MESSAGE_UNKNOWN:
            next_tick = g_get_monotonic_time() + G_TIME_SPAN_SECOND / TICKS_PER_SECOND;
            if (!tick(self, error))
                return FALSE;
            break;
        case GST_MESSAGE_EOS:
            return TRUE;
        case GST_MESSAGE_APPLICATION:
            drop_connection(self);
            break;
        case GST_MESSAGE_ERROR:
            if (!g_atomic_int_get(&self->is_endless) ||
                gst_object_has_as_ancestor(message->src, GST_OBJECT(self->options->view)))
                return take_error(self, message, error);
            /* An earlier connection's errors may still be on the bus. */
            if (gst_object_has_as_ancestor(message->src, GST_OBJECT(self->pipeline)))
                drop_connection(self);
            break;
        default:
            take_notice(self, message);
        }
    }
}

static gboolean play(Player *self, GError **error)
{
    gst_bin_add(GST_BIN(self->pipeline), self->options->view);
    if (!add_decoder(self, error))
        return FALSE;
    /* An element that cannot start has put its reason on the bus. */
    const GstStateChangeReturn paused = gst_element_set_state(self->pipeline, GST_STATE_PAUSED);
    if (paused == GST_STATE_CHANGE_NO_PREROLL)
        play_as_frames_come(self);
    if (paused != GST_STATE_CHANGE_FAILURE)
        gst_element_set_state(self->pipeline, GST_STATE_PLAYING);
    return run_to_end(self, error);
}

gboolean player_run(const PlayerOptions *options, GError **error)
{
    g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
    g_autoptr(GstPad) entrance = gst_element_get_static_pad(options->view, "sink");
    Player self = {options, pipeline, .entrance = entrance};
    const gulong probe =
        gst_pad_add_probe(entrance, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                          watch_entrance, &self, NULL);

    const gboolean played = play(&self, error);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_pad_remove_probe(entrance, probe);
    gst_clear_object(&self.decoder);
    g_free(self.missing);
    return played;
}
