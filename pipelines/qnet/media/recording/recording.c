#include "recording.h"

#include "common/command.h"
#include "convert.h"
#include "survey.h"

#define USUAL_FRAME_RATE ((AVRational){25, 1})
#define MAX_SEEK_ATTEMPTS 3

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* Decoding */

/* A stream can change its size at any frame. This runs, on any thread, before memory is taken. */
static gboolean is_within_limit(AVCodecContext *decoder)
{
    Recording *recording = decoder->opaque;
    if (source_check_size(decoder->width, decoder->height, !recording->reader->has_pages, NULL))
        return TRUE;
    g_atomic_int_set(&recording->refused_width, decoder->width);
    g_atomic_int_set(&recording->refused_height, decoder->height);
    return FALSE;
}

static enum AVPixelFormat get_format(AVCodecContext *decoder, const enum AVPixelFormat *formats)
{
    return is_within_limit(decoder) ? avcodec_default_get_format(decoder, formats)
                                    : AV_PIX_FMT_NONE;
}

static int get_buffer(AVCodecContext *decoder, AVFrame *frame, int flags)
{
    return is_within_limit(decoder) ? avcodec_default_get_buffer2(decoder, frame, flags)
                                    : AVERROR(ERANGE);
}

static const AVCodec *find_decoder(const AVStream *video)
{
    const enum AVCodecID id = video->codecpar->codec_id;
    /* FFmpeg's own decoders pass over a WebM's alpha. */
    const AVCodec *with_alpha =
        g_strcmp0(ffmpeg_get_tag(video->metadata, "alpha_mode"), "1") == 0
            ? avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9")
            : NULL;
    return with_alpha && with_alpha->id == id ? with_alpha : avcodec_find_decoder(id);
}

/* A thread that has a frame to itself takes the memory of two: 50 MB in 4K of 10 bits. */
static void set_threads(AVCodecContext *decoder, int n_threads)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(decoder->pix_fmt);
    decoder->thread_count = n_threads;
    if ((gint64)decoder->width * decoder->height <= LARGE_FRAME_PIXELS)
        return;
    if (layout && layout->comp[0].depth > 8)
        decoder->thread_type = FF_THREAD_SLICE;
    else if (n_threads == 0 || n_threads > MAX_LARGE_FRAME_THREADS)
        decoder->thread_count = MAX_LARGE_FRAME_THREADS;
}

static gboolean open_decoder(Recording *recording, GError **error)
{
    const AVStream *video = recording->demuxer->video;
    const AVCodec *codec = find_decoder(video);
    if (!codec) {
        const AVCodecParameters *coding = video->codecpar;
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                    "no decoder for %s in FFmpeg's package libavcodec" AV_STRINGIFY(
                        LIBAVCODEC_VERSION_MAJOR),
                    coding->codec_id ? avcodec_get_name(coding->codec_id)
                                     : av_fourcc2str(coding->codec_tag));
        return FALSE;
    }
    AVCodecContext *decoder = recording->decoder = avcodec_alloc_context3(codec);
    avcodec_parameters_to_context(decoder, video->codecpar);
    decoder->pkt_timebase = video->time_base;
    set_threads(decoder, recording->reader->options.n_threads);
    decoder->opaque = recording;
    decoder->get_format = get_format;
    decoder->get_buffer2 = get_buffer;
    const int result = avcodec_open2(decoder, codec, NULL);
    if (result < 0)
        demuxer_set_error(recording->demuxer, result, error);
    return result >= 0;
}

static gboolean pass_on(Recording *recording, AVPacket *packet, GError **error)
{
    if (recording->take_packet)
        return recording->take_packet(packet, recording->packet_data, error);
    if (recording->n_decoded == 0)
        g_queue_push_tail(&recording->early_packets, av_packet_clone(packet));
    return TRUE;
}

/* Gives the decoder the next packet of the video, or tells it that there is none. */
static gboolean feed_decoder(Recording *recording, GError **error)
{
    Demuxer *demuxer = recording->demuxer;
    g_autoptr(AVPacket) packet = av_packet_alloc();
    GError *failure = NULL;
    source_renew(demuxer->source);
    for (; demuxer_read(demuxer, packet, &failure); av_packet_unref(packet)) {
        if (packet->stream_index != demuxer->video->index) {
            /* A live source's sound may go on for ever after its picture has died. */
            if (!recording->reader->is_live)
                source_renew(demuxer->source);
            if (!pass_on(recording, packet, error))
                return FALSE;
        } else if (packet->size && (!recording->needs_key || packet->flags & AV_PKT_FLAG_KEY)) {
            recording->needs_key = FALSE;
            recording->n_bad_frames += avcodec_send_packet(recording->decoder, packet) < 0;
            return TRUE;
        }
    }
    if (failure && !demuxer->source->io && recording->n_decoded > 0 && !recording->reader->outage)
        recording->reader->outage = g_steal_pointer(&failure);
    if (failure)
        g_propagate_error(error, failure);
    else
        recording->n_bad_frames += avcodec_send_packet(recording->decoder, NULL) < 0;
    return !failure;
}

/* Gives the frame a duration, and a timestamp after the last one's. */
static void stamp(Recording *recording, AVFrame *frame)
{
    const AVRational base = recording->demuxer->video->time_base;
    if (FRAME_DURATION(frame) <= 0)
        FRAME_DURATION(frame) = MAX(av_rescale_q(1, av_inv_q(recording->frame_rate), base), 1);
    const gboolean is_first = recording->last_pts == AV_NOPTS_VALUE;
    const gint64 guess = frame->best_effort_timestamp;
    if (guess == AV_NOPTS_VALUE)
        frame->pts = is_first ? 0 : av_sat_add64(recording->last_pts, recording->last_duration);
    else
        frame->pts = is_first ? guess : MAX(guess, av_sat_add64(recording->last_pts, 1));
    recording->has_times &= frame->pts == guess && !recording->demuxer->has_jumps;
    recording->last_pts = frame->pts;
    recording->last_duration = FRAME_DURATION(frame);
}

/* Sets `next`, or leaves it NULL at the end. */
static gboolean decode(Recording *recording, GError **error)
{
    g_autoptr(AVFrame) frame = av_frame_alloc();
    g_clear_pointer(&recording->next, ffmpeg_free_frame);
    for (int result; (result = avcodec_receive_frame(recording->decoder, frame)) < 0;) {
        if (!source_check_size(g_atomic_int_get(&recording->refused_width),
                               g_atomic_int_get(&recording->refused_height),
                               !recording->reader->has_pages, error))
            return FALSE;
        if (result == AVERROR_EOF)
            return TRUE;
        if (result != AVERROR(EAGAIN))
            recording->n_bad_frames++;
        else if (!feed_decoder(recording, error))
            return FALSE;
    }
    recording->n_bad_frames += frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT;
    stamp(recording, frame);
    frame->sample_aspect_ratio =
        av_guess_sample_aspect_ratio(recording->demuxer->format, recording->demuxer->video, frame);
    const FrameMark mark = {frame->pts, FRAME_IS_KEY(frame)};
    if (recording->marks && recording->n_decoded == recording->marks->len)
        g_array_append_val(recording->marks, mark);
    recording->n_decoded++;
    recording->next = g_steal_pointer(&frame);
    return TRUE;
}

/* Opening */

static void stop(Recording *recording)
{
    avcodec_free_context(&recording->decoder);
    g_clear_pointer(&recording->demuxer, demuxer_free);
    g_clear_pointer(&recording->next, ffmpeg_free_frame);
    g_queue_clear_full(&recording->early_packets, (GDestroyNotify)ffmpeg_free_packet);
}

/* Decodes the first frame of a demuxer that is at its start. */
static gboolean start(Recording *recording, GError **error)
{
    recording->n_decoded = recording->n_bad_frames = 0;
    recording->last_pts = AV_NOPTS_VALUE;
    recording->needs_key = FALSE;
    if (!open_decoder(recording, error) || !decode(recording, error))
        return FALSE;
    if (!recording->next)
        demuxer_set_error(recording->demuxer, AVERROR_EOF, error);
    return recording->next != NULL;
}

static QnetOrientation read_matrix(Recording *recording)
{
    size_t size;
    const void *matrix =
        ffmpeg_get_side_data(recording->demuxer->video, AV_PKT_DATA_DISPLAYMATRIX, &size);
    const AVFrameSideData *in_stream =
        av_frame_get_side_data(recording->next, AV_FRAME_DATA_DISPLAYMATRIX);
    if (matrix || in_stream)
        memcpy(recording->matrix, matrix ? matrix : in_stream->data, sizeof recording->matrix);
    return convert_read_matrix(recording->matrix);
}

Recording *recording_open(Reader *reader, GError **error)
{
    g_autoptr(Recording) recording = g_new(Recording, 1);
    *recording = (Recording){reader, demuxer_open(reader->source, error), .has_times = TRUE};
    const Demuxer *demuxer = recording->demuxer;
    if (!demuxer)
        return NULL;
    AVFormatContext *format = demuxer->format;
    const AVRational rate = av_guess_frame_rate(format, demuxer->video, NULL);
    recording->frame_rate = rate.num > 0 && rate.den > 0 ? rate : USUAL_FRAME_RATE;
    if (reader->source->is_file)
        recording->marks = g_array_new(FALSE, FALSE, sizeof(FrameMark));
    reader->is_live = demuxer_is_live(demuxer);
    reader->has_pages = demuxer_is_picture(demuxer);
    if (!start(recording, error))
        return NULL;

    /* A broadcast's clock says nothing of where the recording began. */
    const gboolean has_own_clock = (format->iformat->flags & AVFMT_TS_DISCONT || reader->is_live) &&
                                   format->start_time != AV_NOPTS_VALUE;
    const gint64 start_time = av_rescale_q(has_own_clock ? format->start_time : 0, AV_TIME_BASE_Q,
                                           demuxer->video->time_base);
    recording->origin = MIN(start_time, recording->next->pts);

    reader->width = recording->next->width;
    reader->height = recording->next->height;
    reader->orientation = read_matrix(recording);
    if (!reader->has_pages) {
        reader->frame_rate = av_q2d(recording->frame_rate);
        reader->duration =
            MAX(av_rescale_q(MAX(format->duration, 0), AV_TIME_BASE_Q, NANOSECONDS), 0);
    }
    return g_steal_pointer(&recording);
}

void recording_free(Recording *recording)
{
    stop(recording);
    g_clear_pointer(&recording->marks, g_array_unref);
    g_free(recording);
}

/* Reading */

static void warn_of_damage(Recording *recording)
{
    const char *source = recording->reader->input->source;
    g_autofree char *truncation = demuxer_describe_truncation(recording->demuxer);
    if (truncation)
        command_say("%s: truncated: %s", source, truncation);
    if (recording->n_bad_frames > 0)
        command_say("%s: damaged: %" G_GUINT64_FORMAT " frame(s) are lost or garbled", source,
                    recording->n_bad_frames);
    else if (recording->demuxer->is_damaged && !truncation)
        command_say("%s: damaged: a part of it could not be read", source);
    recording->has_warned = TRUE;
}

Frame *recording_read(Recording *recording, GError **error)
{
    if (!recording->next && !decode(recording, error))
        return NULL;
    if (!recording->next) {
        if (!recording->has_warned &&
            !g_cancellable_is_cancelled(recording->reader->options.cancellable))
            warn_of_damage(recording);
        return NULL;
    }
    g_autoptr(AVFrame) decoded = g_steal_pointer(&recording->next);
    const Demuxer *demuxer = recording->demuxer;
    AVFrame *video = convert_to_paintable(decoded, error);
    if (!video)
        return NULL;

    Frame *frame = g_new(Frame, 1);
    *frame = (Frame){.width = video->width,
                     .height = video->height,
                     .orientation = recording->reader->orientation,
                     .interlaced = FRAME_IS_INTERLACED(video),
                     .video = video};
    if (!recording->reader->has_pages) {
        const AVRational base = demuxer->video->time_base;
        const gint64 ticks = av_sat_sub64(video->pts, recording->origin);
        frame->time = MAX(av_rescale_q(ticks, base, NANOSECONDS), 0);
        frame->duration = MAX(av_rescale_q(FRAME_DURATION(video), base, NANOSECONDS), 0);
    }
    return frame;
}

/* Seeking */

static gboolean restart(Recording *recording, GError **error)
{
    Demuxer *fresh = demuxer_open(recording->reader->source, error);
    if (!fresh)
        return FALSE;
    stop(recording);
    recording->demuxer = fresh;
    return start(recording, error);
}

/* A packet need not be a frame, so the packets are trusted only if there are as many. */
static void mark_unseen_frames(Recording *recording)
{
    const Reader *reader = recording->reader;
    g_auto(Survey) survey = {0};
    if (!recording->was_surveyed && reader->options.n_frames &&
        survey_take(&survey, reader->source, NULL) && survey.has_times &&
        survey.marks->len == reader->options.n_frames &&
        g_array_index(survey.marks, FrameMark, 0).pts ==
            g_array_index(recording->marks, FrameMark, 0).pts) {
        g_array_unref(recording->marks);
        recording->marks = g_steal_pointer(&survey.marks);
    }
    recording->was_surveyed = TRUE;
}

static guint64 find_key(const Recording *recording, guint64 index)
{
    while (index > 0 && !g_array_index(recording->marks, FrameMark, index).is_key)
        index--;
    return index;
}

/* Makes key frame `key` the next. Some demuxers land late, so each attempt aims earlier. */
static gboolean jump(Recording *recording, guint64 key)
{
    const FrameMark *marks = (const FrameMark *)recording->marks->data;
    /* The decoder's complaints about frames before the key are not the file's fault. */
    recording->has_warned |= key > 0;
    guint64 aim = key;
    for (int i = 0; i < MAX_SEEK_ATTEMPTS && aim > 0; i++, aim = find_key(recording, aim - 1)) {
        if (!demuxer_seek(recording->demuxer, marks[aim].pts))
            return FALSE;
        avcodec_flush_buffers(recording->decoder);
        recording->last_pts = AV_NOPTS_VALUE;
        recording->needs_key = TRUE;
        /* Past any mark, so that none is added. */
        recording->n_decoded = recording->marks->len + 1;
        while (decode(recording, NULL) && recording->next && recording->next->pts < marks[key].pts)
            continue;
        if (recording->next && recording->next->pts == marks[key].pts) {
            recording->n_decoded = key + 1;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean recording_seek(Recording *recording, guint64 index, GError **error)
{
    const guint64 next = recording->n_decoded - (recording->next != NULL);
    if (index == next)
        return TRUE;
    if (index >= recording->marks->len)
        mark_unseen_frames(recording);
    const guint64 key =
        recording->has_times ? find_key(recording, MIN(index, recording->marks->len - 1)) : 0;
    const gboolean is_on_the_way = key <= next && next < index;
    if (!is_on_the_way && !jump(recording, key) && !restart(recording, error))
        return FALSE;

    while (recording->n_decoded <= index) {
        if (g_cancellable_set_error_if_cancelled(recording->reader->options.cancellable, error) ||
            !decode(recording, error))
            return FALSE;
        if (!recording->next)
            break;
    }
    return TRUE;
}
