#include "audit.h"

#include "common/command.h"
#include "common/pads.h"
#include "truncation.h"

/* A whole file's tracks may end this long before the duration in its header. */
#define DURATION_SLACK (GST_SECOND / 2)

struct Audit {
    GMutex lock;
    guint n_decoders;
    guint64 n_packets, n_frames, n_corrupt_frames;
    GstClockTime end; /* of the latest buffer of any track */
};

Audit *audit_new(void)
{
    return g_new0(Audit, 1);
}

void audit_free(Audit *audit)
{
    g_mutex_clear(&audit->lock);
    g_free(audit);
}

/* In stream time, so GST_CLOCK_TIME_NONE for what an edit list hides. */
static GstClockTime find_end(GstPad *pad, GstBuffer *buffer)
{
    if (!GST_BUFFER_PTS_IS_VALID(buffer))
        return GST_CLOCK_TIME_NONE;
    const GstClockTime length = GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0;
    const GstClockTime middle = pad_stream_time(pad, buffer->pts + length / 2);
    return GST_CLOCK_TIME_IS_VALID(middle) ? middle + length / 2 : GST_CLOCK_TIME_NONE;
}

static GstPadProbeReturn count_packet(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Audit *audit = data;
    const gboolean is_shown = GST_CLOCK_TIME_IS_VALID(find_end(pad, info->data));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&audit->lock);
    audit->n_packets += is_shown;
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn count_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Audit *audit = data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&audit->lock);
    audit->n_frames++;
    audit->n_corrupt_frames += GST_BUFFER_FLAG_IS_SET(info->data, GST_BUFFER_FLAG_CORRUPTED);
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn note_end(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Audit *audit = data;
    const GstClockTime end = find_end(pad, info->data);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&audit->lock);
    if (GST_CLOCK_TIME_IS_VALID(end))
        audit->end = MAX(audit->end, end);
    return GST_PAD_PROBE_OK;
}

void audit_watch_decoder(Audit *audit, GstElement *decoder)
{
    g_atomic_int_inc(&audit->n_decoders);
    gst_pad_add_probe(GST_VIDEO_DECODER_SINK_PAD(decoder), GST_PAD_PROBE_TYPE_BUFFER, count_packet,
                      audit, NULL);
}

void audit_watch_track(Audit *audit, GstPad *track, gboolean is_video)
{
    gst_pad_add_probe(track, GST_PAD_PROBE_TYPE_BUFFER, note_end, audit, NULL);
    if (is_video)
        gst_pad_add_probe(track, GST_PAD_PROBE_TYPE_BUFFER, count_frame, audit, NULL);
}

static gboolean declares_duration(const Reader *reader)
{
    static const char *const containers[] = {
        "application/x-3gp", "video/quicktime", "video/webm",      "video/x-flv",
        "video/x-matroska",  "video/x-ms-asf",  "video/x-msvideo", NULL,
    };
    return GST_CLOCK_TIME_IS_VALID(reader->duration) &&
           g_strv_contains(containers, pipeline_media_type(reader->container));
}

/* Elsewhere a packet may be half a frame, or one that is never shown. */
static gboolean has_a_packet_per_frame(const Audit *audit, const Reader *reader)
{
    return audit->n_decoders == 1 && declares_duration(reader) &&
           g_str_has_prefix(reader->codec, "video/x-h26") &&
           pad_video_info(reader->video).interlace_mode == GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
}

gboolean audit_report(Audit *audit, const Reader *reader, GError **error)
{
    const char *source = reader->input->source;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&audit->lock);
    if (audit->n_frames == 0) {
        g_set_error_literal(error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
                            "cannot be decoded: no frame is readable");
        return FALSE;
    }
    if (declares_duration(reader) && audit->end + DURATION_SLACK < reader->duration)
        command_say("%s: truncated: only %.1f s of %.1f s could be read", source,
                    (double)audit->end / GST_SECOND, (double)reader->duration / GST_SECOND);
    else if (reader->input->path && truncation_is_evident(reader->input->path))
        command_say("%s: truncated: the end of the file is missing", source);

    guint64 n_bad = audit->n_corrupt_frames;
    if (audit->n_packets > audit->n_frames && has_a_packet_per_frame(audit, reader))
        n_bad += audit->n_packets - audit->n_frames;
    if (n_bad > 0)
        command_say("%s: damaged: %" G_GUINT64_FORMAT " frame(s) are lost or garbled", source,
                    n_bad);
    return TRUE;
}
