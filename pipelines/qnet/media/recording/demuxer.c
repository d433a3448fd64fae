#include "demuxer.h"

#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>

#define PLAYLISTS "hls,dash,concat,sdp,rtp,imf,vobsub,avisynth,vapoursynth"
/* FFmpeg would show these as a terminal does. */
#define TEXTS "tty,bin,xbin,adf,idf"

/* These say truly how long they are. */
#define TIMED "mov,matroska,flv,asf,mxf"

#define MAX_ERRORS_IN_A_ROW 10000
#define MAX_STEP_BACK (AV_TIME_BASE / 4)
#define DURATION_SLACK AV_TIME_BASE
#define LIVE_ANALYSIS (2 * AV_TIME_BASE)
#define MAX_PROBE_SIZE (128 << 20)
/* 8K. Larger frames are not decoded just to learn their size. */
#define MAX_PROBED_PIXELS (8192 * 4608)
#define MAX_FRAME_PADDING 128 /* that a decoder adds to a side */
/* Some decoders tell a picture's size only if the packet reaches to its pixels. */
#define PADDED_HEAD_SIZE (64 << 10)

typedef struct {
    gboolean has_started;
    gint64 last_time, shift; /* in AV_TIME_BASE */
} Clock;

static _Thread_local char complaint[200];
static _Thread_local guint refused_width, refused_height;

G_GNUC_PRINTF(3, 0) static void take_log(void *object, int level, const char *text, va_list values)
{
    const gboolean is_format = object && *(const AVClass **)object == avformat_get_class();
    Demuxer *demuxer = is_format ? ((AVFormatContext *)object)->opaque : NULL;
    /* FFmpeg waits for a goodbye on every track, even on one that was never sent. */
    if (demuxer && g_str_has_prefix(text, "Received BYE")) {
        demuxer->source->is_leaving = TRUE;
        source_renew(demuxer->source);
    }
    if (level > AV_LOG_ERROR)
        return;
    if (demuxer && demuxer->is_reading && demuxer->format->pb)
        *(demuxer->format->pb->eof_reached ? &demuxer->is_cut_short : &demuxer->is_damaged) = TRUE;
    if (g_str_has_prefix(text, "Picture size %ux%u")) {
        refused_width = va_arg(values, guint);
        refused_height = va_arg(values, guint);
    } else if (!complaint[0]) {
        g_vsnprintf(complaint, sizeof complaint, text, values);
    }
}

void demuxer_catch_log(void)
{
    static gsize is_caught;
    if (g_once_init_enter(&is_caught)) {
        av_log_set_callback(take_log);
        g_once_init_leave(&is_caught, TRUE);
    }
}

gboolean demuxer_is_picture(const Demuxer *demuxer)
{
    const char *name = demuxer->format ? demuxer->format->iformat->name : "";
    return g_str_has_suffix(name, "_pipe") || av_match_name(name, "image2,ico");
}

void demuxer_set_error(const Demuxer *demuxer, int code, GError **error)
{
    const Source *source = demuxer->source;
    if (source_was_interrupted(source, error) ||
        !source_check_size(refused_width, refused_height, !demuxer_is_picture(demuxer), error))
        return;
    /* What is logged about an address may quote its secrets. */
    if (complaint[0] && !source->url)
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "cannot be decoded: %s",
                    g_strchomp(complaint));
    else if (code == AVERROR_EOF)
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                            "cannot be decoded: no frame is readable");
    else
        ffmpeg_check(code, source->io ? "cannot be decoded" : "cannot be read", error);
}

/* Opening */

static gboolean check_format(const Source *source, const AVInputFormat *format, GError **error)
{
    const gboolean is_playlist = !source->url && av_match_name(format->name, PLAYLISTS);
    if (!is_playlist && !av_match_name(format->name, TEXTS))
        return TRUE;
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED, "cannot be decoded: it is %s",
                is_playlist ? "a playlist, and a file may not make qnet open others" : "text");
    return FALSE;
}

static gboolean open_format(Demuxer *demuxer, GError **error)
{
    Source *source = demuxer->source;
    /* Only the extension, lest a name with %d in it be taken for a series of files. */
    const char *extension = strrchr(source->input->name, '.');
    g_autofree char *name = g_strconcat("input", extension, NULL);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".", '_');

    const AVInputFormat *kind = NULL;
    int result = 0;
    if (source->io && memcmp(source->head, "\xff\xd8\xff", 3) == 0)
        kind = av_find_input_format(source->is_series ? "mjpeg" : "jpeg_pipe");
    else if (source->io)
        result = av_probe_input_buffer2(source->io, &kind, name, NULL, 0, 0);
    if (kind && !check_format(source, kind, error))
        return FALSE;

    if (result >= 0) {
        demuxer->format = avformat_alloc_context();
        demuxer->format->opaque = demuxer;
        demuxer->format->pb = source->io;
        source_restrict(source, demuxer->format);
        g_autoptr(AVDictionary) options = NULL;
        av_dict_parse_string(&options, "rtsp_flags=prefer_tcp:tls_verify=1", "=", ":", 0);
        result =
            avformat_open_input(&demuxer->format, source->url ? source->url : name, kind, &options);
    }
    if (result < 0)
        demuxer_set_error(demuxer, result, error);
    return result >= 0;
}

static AVStream *find_track(const AVFormatContext *format, enum AVMediaType type)
{
    for (guint i = 0; i < format->nb_streams; i++) {
        AVStream *track = format->streams[i];
        if (track->codecpar->codec_type == type &&
            !(track->disposition & AV_DISPOSITION_ATTACHED_PIC))
            return track;
    }
    return NULL;
}

static gboolean check_video(Demuxer *demuxer, GError **error)
{
    const AVStream *video = demuxer->video = find_track(demuxer->format, AVMEDIA_TYPE_VIDEO);
    return !video || source_check_size(video->codecpar->width, video->codecpar->height,
                                       !demuxer_is_picture(demuxer), error);
}

/* FFmpeg would load a picture's whole file to learn its size. A decoder that is allowed no pixels
 * logs it from the first bytes. */
static gboolean check_picture(const Demuxer *demuxer, GError **error)
{
    const AVCodec *codec = demuxer_is_picture(demuxer) && demuxer->video
                               ? avcodec_find_decoder(demuxer->video->codecpar->codec_id)
                               : NULL;
    if (!codec)
        return TRUE;
    g_autoptr(AVCodecContext) decoder = avcodec_alloc_context3(codec);
    g_autoptr(AVPacket) head = av_packet_alloc();
    g_autofree guint8 *bytes = g_malloc0(PADDED_HEAD_SIZE + AV_INPUT_BUFFER_PADDING_SIZE);
    head->data = memcpy(bytes, demuxer->source->head, SOURCE_HEAD_SIZE);
    head->size = PADDED_HEAD_SIZE;
    decoder->max_pixels = 0;
    if (avcodec_open2(decoder, codec, NULL) >= 0)
        avcodec_send_packet(decoder, head);
    complaint[0] = '\0';
    if (!source_check_size(refused_width, refused_height, FALSE, error))
        return FALSE;
    if (!refused_width || !refused_height ||
        av_image_check_size(refused_width, refused_height, 0, NULL) >= 0)
        return TRUE;
    g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT,
                "%ux%u is past FFmpeg's limit of about 260 megapixels; save it as PNG or TIFF",
                refused_width, refused_height);
    return FALSE;
}

/* FFmpeg takes a frame past this for damage: it forgets the track's size, drops packets or cuts
 * them to pieces. So a size that is known, and within the limit, must pass. */
static gint64 get_probed_pixels(const Demuxer *demuxer, const AVStream *track)
{
    if (track != demuxer->video)
        return MAX_PROBED_PIXELS;
    if (demuxer_is_picture(demuxer))
        return SOURCE_MAX_PIXELS;
    return MAX(MAX_PROBED_PIXELS, (gint64)(track->codecpar->width + MAX_FRAME_PADDING) *
                                      (track->codecpar->height + MAX_FRAME_PADDING));
}

static gboolean study_tracks(Demuxer *demuxer, gboolean at_length, GError **error)
{
    AVFormatContext *format = demuxer->format;
    const guint n_tracks = format->nb_streams;
    g_autofree AVDictionary **options = g_new0(AVDictionary *, n_tracks);
    for (guint i = 0; i < n_tracks; i++) {
        const gint64 max_pixels = get_probed_pixels(demuxer, format->streams[i]);
        av_dict_set_int(&options[i], "max_pixels", max_pixels, 0);
    }
    if (!demuxer->source->io)
        format->max_analyze_duration = LIVE_ANALYSIS;
    if (at_length) {
        format->probesize = MAX_PROBE_SIZE;
        format->max_analyze_duration = G_MAXINT;
    }

    demuxer->is_reading = TRUE;
    const int result = avformat_find_stream_info(format, options);
    for (guint i = 0; i < n_tracks; i++)
        av_dict_free(&options[i]);
    if (result < 0)
        demuxer_set_error(demuxer, result, error);
    return result >= 0;
}

static Demuxer *open_demuxer(Source *source, gboolean at_length, GError **error)
{
    g_autoptr(Demuxer) demuxer = g_new(Demuxer, 1);
    *demuxer = (Demuxer){source, .clocks = g_array_new(FALSE, TRUE, sizeof(Clock))};
    complaint[0] = '\0';
    refused_width = refused_height = 0;
    source_renew(source);
    if (source->is_file)
        avio_seek(source->io, 0, SEEK_SET);
    if (!open_format(demuxer, error) || !check_video(demuxer, error) ||
        !check_picture(demuxer, error) || !study_tracks(demuxer, at_length, error) ||
        !check_video(demuxer, error))
        return NULL;
    if (demuxer->video)
        return g_steal_pointer(&demuxer);
    if (!source_was_interrupted(source, error))
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                            find_track(demuxer->format, AVMEDIA_TYPE_AUDIO)
                                ? "has sound but no video"
                                : "cannot be decoded: it has no video");
    return NULL;
}

/* In a broadcast, only a track's first packet tells what it is, and that may come late. */
static gboolean has_unknown_sound(const AVFormatContext *format)
{
    for (guint i = 0; i < format->nb_streams; i++) {
        const AVCodecParameters *coding = format->streams[i]->codecpar;
        if (coding->codec_type == AVMEDIA_TYPE_AUDIO && coding->sample_rate == 0)
            return TRUE;
    }
    return FALSE;
}

Demuxer *demuxer_open(Source *source, GError **error)
{
    Demuxer *demuxer = open_demuxer(source, FALSE, error);
    if (!demuxer || !source->is_file || !has_unknown_sound(demuxer->format))
        return demuxer;
    demuxer_free(demuxer);
    return open_demuxer(source, TRUE, error);
}

void demuxer_free(Demuxer *demuxer)
{
    avformat_close_input(&demuxer->format);
    g_array_unref(demuxer->clocks);
    g_free(demuxer);
}

gboolean demuxer_is_live(const Demuxer *demuxer)
{
    const AVFormatContext *format = demuxer->format;
    const Source *source = demuxer->source;
    if (!source->io)
        return TRUE;
    const gboolean has_size =
        avio_size(source->io) > 0 && !av_match_name(format->iformat->name, PLAYLISTS);
    /* Written to a pipe, an AVI claims the longest length that it can. */
    const gboolean has_length = format->duration > 0 && !g_str_equal(format->iformat->name, "avi");
    return !has_size && !has_length;
}

/* Reading */

/* Broadcasts, and files that were joined end to end, start their clocks again. The first track to
 * jump decides the shift for all, which keeps them in step. */
static void mend_times(Demuxer *demuxer, AVPacket *packet)
{
    const AVRational base = demuxer->format->streams[packet->stream_index]->time_base;
    if (packet->dts == AV_NOPTS_VALUE)
        return;
    g_array_set_size(demuxer->clocks, demuxer->format->nb_streams);
    Clock *clock = &g_array_index(demuxer->clocks, Clock, packet->stream_index);
    const gint64 time = av_rescale_q(packet->dts, base, AV_TIME_BASE_Q);
    if (clock->has_started && demuxer->format->iformat->flags & AVFMT_TS_DISCONT &&
        av_sat_sub64(clock->last_time, time) > MAX_STEP_BACK) {
        if (clock->shift == demuxer->shift)
            demuxer->shift = av_sat_sub64(demuxer->end, time);
        clock->shift = demuxer->shift;
        demuxer->has_jumps = TRUE;
    }
    *clock = (Clock){TRUE, time, clock->has_started ? clock->shift : demuxer->shift};

    const gint64 shift = av_rescale_q(clock->shift, AV_TIME_BASE_Q, base);
    packet->dts = av_sat_add64(packet->dts, shift);
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, shift);
    const gint64 end = av_sat_add64(MAX(packet->pts, packet->dts), packet->duration);
    demuxer->end = MAX(demuxer->end, av_rescale_q(end, base, AV_TIME_BASE_Q));
}

static void explain_end(Demuxer *demuxer, int code, GError **error)
{
    const Source *source = demuxer->source;
    const gboolean is_stopped = g_cancellable_is_cancelled(source->options.cancellable);
    if (source->is_leaving || (is_stopped && demuxer_is_live(demuxer))) {
        demuxer->is_cut_short = FALSE;
        return;
    }
    if (!source_was_interrupted(source, error))
        ffmpeg_check(source->io ? source_get_failure(source) : (code == AVERROR_EOF ? 0 : code),
                     "cannot be read to its end", error);
}

gboolean demuxer_read(Demuxer *demuxer, AVPacket *packet, GError **error)
{
    Source *source = demuxer->source;
    int result = 0;
    for (int i = 0; i < MAX_ERRORS_IN_A_ROW; i++) {
        result = av_read_frame(demuxer->format, packet);
        if (result >= 0) {
            /* The mark of a short read, but in a broadcast also of a harmless join. */
            if (packet->flags & AV_PKT_FLAG_CORRUPT && source->io && avio_feof(source->io) &&
                !(demuxer->format->iformat->flags & AVFMT_TS_DISCONT))
                demuxer->is_cut_short = TRUE;
            mend_times(demuxer, packet);
            return TRUE;
        }
        if (result == AVERROR_EOF || source_was_interrupted(source, NULL) ||
            (source->io ? source->io->error != 0 : result != AVERROR_INVALIDDATA))
            break;
        if (result != AVERROR(EAGAIN))
            *(source->io && avio_feof(source->io) ? &demuxer->is_cut_short : &demuxer->is_damaged) =
                TRUE;
    }
    explain_end(demuxer, result, error);
    return FALSE;
}

gboolean demuxer_seek(Demuxer *demuxer, gint64 pts)
{
    g_array_set_size(demuxer->clocks, 0);
    return av_seek_frame(demuxer->format, demuxer->video->index, pts, AVSEEK_FLAG_BACKWARD) >= 0;
}

/* These two demuxers end without a word. */
static gboolean has_odd_size(const Demuxer *demuxer)
{
    const Source *source = demuxer->source;
    const gint64 size = source->is_file ? avio_size(source->io) : 0;
    int64_t packet_size;
    if (av_opt_get_int(demuxer->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_size) >= 0)
        return packet_size > 0 && size % packet_size != 0;
    const guint32 riff_size = AV_RL32(source->head + 4);
    return size && memcmp(source->head, "RIFF", 4) == 0 && riff_size != G_MAXUINT32 &&
           riff_size > size;
}

char *demuxer_describe_truncation(const Demuxer *demuxer)
{
    const AVFormatContext *format = demuxer->format;
    if (demuxer_is_live(demuxer))
        return NULL;
    if (format->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
        av_match_name(format->iformat->name, TIMED) && demuxer->end > 0 &&
        format->duration > av_sat_add64(demuxer->end, DURATION_SLACK))
        return g_strdup_printf("only %.1f s of %.1f s could be read",
                               (double)demuxer->end / AV_TIME_BASE,
                               (double)format->duration / AV_TIME_BASE);
    return demuxer->is_cut_short || has_odd_size(demuxer)
               ? g_strdup("the end of the file is missing")
               : NULL;
}
