#include "track.h"

#include "demuxer.h"

gboolean track_write(Track *track, AVPacket *packet, AVRational base, GError **error)
{
    av_packet_rescale_ts(packet, base, track->stream->time_base);
    if (packet->dts == AV_NOPTS_VALUE)
        packet->dts = packet->pts == AV_NOPTS_VALUE ? track->next_dts : packet->pts;
    if (track->n_packets > 0 && packet->dts <= track->last_dts)
        packet->dts = av_sat_add64(track->last_dts, 1);
    packet->pts = MAX(packet->pts, packet->dts);
    packet->stream_index = track->stream->index;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    track->last_dts = packet->dts;
    track->next_dts = av_sat_add64(packet->dts, packet->duration);
    track->n_packets += packet->size > 0;
    track->n_bytes += packet->size;
    return ffmpeg_check(av_interleaved_write_frame(track->file, packet), "cannot write", error);
}

/* The Nth track of a kind that has packets: a muxer may add, drop or reorder the others. */
static const Track *find_twin(const GArray *found, enum AVMediaType type, guint n)
{
    static const Track none;
    for (guint i = 0; i < found->len; i++) {
        const Track *track = &g_array_index(found, Track, i);
        if (track->n_packets > 0 && track->stream->codecpar->codec_type == type && n-- == 0)
            return track;
    }
    return &none;
}

static gboolean compare(const GPtrArray *tracks, const GArray *found, GError **error)
{
    guint n_seen[AVMEDIA_TYPE_NB] = {0};
    for (guint i = 0; i < tracks->len; i++) {
        const Track *track = tracks->pdata[i];
        const enum AVMediaType type = track->stream->codecpar->codec_type;
        const Track *twin = track->n_packets ? find_twin(found, type, n_seen[type]++) : track;
        if (twin->stream && !avcodec_find_decoder(twin->stream->codecpar->codec_id) &&
            avcodec_find_decoder(track->stream->codecpar->codec_id)) {
            g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "its %s cannot be read from the copy",
                        avcodec_get_name(track->stream->codecpar->codec_id));
            return FALSE;
        }
        /* A container may cut plain samples into other packets, or take a header off each. */
        if (twin->n_packets >= track->n_packets ||
            (type == AVMEDIA_TYPE_AUDIO && twin->n_bytes >= track->n_bytes))
            continue;
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED,
                    "the copy has %" G_GUINT64_FORMAT " %s of %" G_GUINT64_FORMAT, twin->n_packets,
                    type == AVMEDIA_TYPE_AUDIO ? "packets of sound" : "frames", track->n_packets);
        return FALSE;
    }
    return TRUE;
}

gboolean tracks_check(const GPtrArray *tracks, const char *path, const char *name, GError **error)
{
    /* Some formats are known only by their extension. */
    const Input input = {.path = (char *)path, .name = (char *)name};
    const ReaderOptions options = {.timeout = READER_DEFAULT_TIMEOUT};
    g_autoptr(Source) source = source_open(&input, &options, error);
    g_autoptr(Demuxer) demuxer = source ? demuxer_open(source, error) : NULL;
    if (!demuxer) {
        g_prefix_error(error, "the copy ");
        return FALSE;
    }
    g_autoptr(GArray) found = g_array_new(FALSE, TRUE, sizeof(Track));
    g_autoptr(AVPacket) packet = av_packet_alloc();
    for (; demuxer_read(demuxer, packet, NULL); av_packet_unref(packet)) {
        g_array_set_size(found, demuxer->format->nb_streams);
        Track *track = &g_array_index(found, Track, packet->stream_index);
        track->stream = demuxer->format->streams[packet->stream_index];
        const gboolean is_hidden =
            track->stream == demuxer->video && packet->flags & AV_PKT_FLAG_DISCARD;
        track->n_packets += packet->size > 0 && !is_hidden;
        track->n_bytes += packet->size;
    }
    return compare(tracks, found, error);
}
