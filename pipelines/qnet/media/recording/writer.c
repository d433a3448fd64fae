#include "writer.h"

#include "common/command.h"
#include "convert.h"
#include "encoder.h"
#include "media/copy.h"
#include "sound.h"

#define MATTE_QUALITY 95
/* In a format with no timestamps, a longer pause than this is cut short. */
#define MAX_REPEATS 100000

struct RecordingWriter {
    const Reader *reader;
    Recording *recording; /* NULL for a matte */
    Container container;
    const char *suffix;
    QnetOrientation turn; /* what is done to the pixels, where no tag can say it */
    enum AVPixelFormat input_format;
    char *path;

    AVFormatContext *file;
    AVCodecContext *encoder;
    Track video;
    GPtrArray *sounds; /* a Sound or NULL for each of the input's tracks */
    GArray *pending;   /* the Span of each frame that is in the encoder */
    AVFrame *last;     /* the frame that went in last, where it may have to be repeated */
    gint64 last_pts;
    guint64 n_frames;
    gboolean was_scaled, missed_sound;
};

typedef struct {
    gint64 pts, duration;
} Span;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingWriter, recording_writer_free)

/* Choosing the format */

static gboolean try_container(RecordingWriter *writer, Container container, const char *suffix,
                              Encoding encoding)
{
    writer->container = container;
    writer->suffix = suffix;
    writer->turn = container_is(&container, ROTATING_CONTAINERS) ? QNET_ORIENTATION_IDENTITY
                                                                 : writer->reader->orientation;
    encoding.turns_sideways = orientation_swaps_sides(writer->turn);
    encoding.n_threads = writer->reader->options.n_threads;
    writer->encoder = encoder_choose(&container, &encoding);
    if (!writer->encoder)
        return FALSE;
    writer->file = container_new_file(&container);
    writer->video = (Track){writer->file, container_add_video(writer->file, writer->encoder)};
    return TRUE;
}

static RecordingWriter *writer_new(const Reader *reader)
{
    const RecordingWriter writer = {
        reader,
        .sounds = g_ptr_array_new_with_free_func((GDestroyNotify)sound_free),
        .pending = g_array_new(FALSE, FALSE, sizeof(Span)),
    };
    return g_memdup2(&writer, sizeof writer);
}

static RecordingWriter *lack_encoder(const Reader *reader, GError **error)
{
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                "no encoder for %dx%d video in FFmpeg's package libavcodec" AV_STRINGIFY(
                    LIBAVCODEC_VERSION_MAJOR),
                reader->width, reader->height);
    return NULL;
}

static void keep_tag(AVDictionary **to, const AVDictionary *from, const char *key)
{
    if (ffmpeg_get_tag(from, key))
        av_dict_set(to, key, ffmpeg_get_tag(from, key), 0);
}

static void keep_track_tags(AVStream *to, const AVStream *from)
{
    to->disposition = from->disposition;
    keep_tag(&to->metadata, from->metadata, "language");
}

static void keep_matrix(RecordingWriter *writer)
{
    const Reader *reader = writer->reader;
    gint32 matrix[9];
    convert_write_matrix(reader->orientation, matrix);
    if (reader->recording && reader->recording->matrix[8])
        memcpy(matrix, reader->recording->matrix, sizeof matrix);
    if (container_is(&writer->container, ROTATING_CONTAINERS))
        ffmpeg_add_side_data(writer->video.stream, AV_PKT_DATA_DISPLAYMATRIX, matrix,
                             sizeof matrix);
}

static void keep_video_tags(RecordingWriter *writer)
{
    static const enum AVPacketSideDataType kept[] = {
        AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
        AV_PKT_DATA_ICC_PROFILE, AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D};
    const Demuxer *demuxer = writer->recording->demuxer;
    AVStream *video = writer->video.stream;
    keep_track_tags(video, demuxer->video);
    keep_matrix(writer);
    keep_tag(&video->metadata, demuxer->video->metadata, "timecode");
    keep_tag(&writer->file->metadata, demuxer->format->metadata, "timecode");
    for (gsize i = 0; i < G_N_ELEMENTS(kept); i++) {
        size_t size, present;
        const void *data = ffmpeg_get_side_data(demuxer->video, kept[i], &size);
        if (data && !ffmpeg_get_side_data(video, kept[i], &present))
            ffmpeg_add_side_data(video, kept[i], data, size);
    }
}

static void add_sounds(RecordingWriter *writer)
{
    const Recording *recording = writer->recording;
    const AVFormatContext *input = recording->demuxer->format;
    const AVRational base = recording->demuxer->video->time_base;
    for (guint i = 0; i < input->nb_streams; i++) {
        const AVStream *stream = input->streams[i];
        Sound *sound = stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO
                           ? sound_new(stream, &writer->container, writer->encoder, writer->file)
                           : NULL;
        g_ptr_array_add(writer->sounds, sound);
        if (sound) {
            sound->origin = av_rescale_q(recording->origin, base, stream->time_base);
            /* Before version 6, FFmpeg takes this off in reading, but leaves it on in writing. */
            if (LIBAVFORMAT_VERSION_MAJOR < 60 && stream->codecpar->codec_id == AV_CODEC_ID_OPUS &&
                container_is(&writer->container, "matroska,webm"))
                sound->origin -= av_rescale_q(stream->codecpar->initial_padding,
                                              (AVRational){1, 48000}, stream->time_base);
            keep_track_tags(sound->track.stream, stream);
        }
    }
    if (!writer->suffix[0] && recording->origin > 0)
        writer->file->output_ts_offset = av_rescale_q(recording->origin, base, AV_TIME_BASE_Q);
}

RecordingWriter *recording_writer_new(Reader *reader, int quality, GError **error)
{
    g_return_val_if_fail(reader->recording->next, NULL);
    g_autoptr(RecordingWriter) writer = writer_new(reader);
    Recording *recording = writer->recording = reader->recording;
    const Demuxer *demuxer = recording->demuxer;
    g_autoptr(AVFrame) first = convert_to_paintable(recording->next, error);
    g_auto(Survey) survey = {0};
    if (!first || (reader->can_seek && !survey_take(&survey, reader->source, error)))
        return NULL;
    writer->input_format = first->format;

    const Encoding encoding = {first,
                               demuxer->video->codecpar,
                               &survey,
                               demuxer->video->time_base,
                               recording->frame_rate,
                               .quality = quality};
    if (!try_container(writer, container_like(demuxer), "", encoding) &&
        !try_container(writer, container_named(reader->has_pages ? "image2pipe" : "mp4"),
                       COPY_CLIP_SUFFIX, encoding))
        return lack_encoder(reader, error);
    if (container_is(&writer->container, "image2pipe"))
        writer->suffix =
            writer->encoder->codec_id == encoding.input->codec_id ? "" : COPY_PICTURE_SUFFIX;
    keep_video_tags(writer);
    add_sounds(writer);
    return g_steal_pointer(&writer);
}

RecordingWriter *recording_writer_new_matte(Reader *reader, GError **error)
{
    g_autoptr(RecordingWriter) writer = writer_new(reader);
    g_autoptr(AVFrame) first =
        convert_new_frame(NULL, AV_PIX_FMT_GRAY8, reader->width, reader->height, error);
    if (!first)
        return NULL;
    memset(first->data[0], 0, (gsize)first->linesize[0] * first->height);
    Encoding encoding = {first,
                         NULL,
                         &(Survey){0},
                         {1, 1000},
                         av_d2q(reader->has_pages ? 1 : reader->frame_rate, 100000),
                         .quality = MATTE_QUALITY};
    if (reader->recording && !reader->has_pages) {
        const Demuxer *demuxer = reader->recording->demuxer;
        encoding.time_base = demuxer->video->time_base;
        first->sample_aspect_ratio =
            av_guess_sample_aspect_ratio(demuxer->format, demuxer->video, NULL);
    }
    if (!try_container(writer, container_named("mp4"), "", encoding))
        return lack_encoder(reader, error);
    keep_matrix(writer);
    return g_steal_pointer(&writer);
}

void recording_writer_free(RecordingWriter *writer)
{
    if (writer->recording)
        writer->recording->take_packet = NULL;
    if (writer->file)
        avio_closep(&writer->file->pb);
    avformat_free_context(writer->file);
    avcodec_free_context(&writer->encoder);
    av_frame_free(&writer->last);
    g_ptr_array_unref(writer->sounds);
    g_array_unref(writer->pending);
    g_free(writer->path);
    g_free(writer);
}

const char *recording_writer_get_extensions(const RecordingWriter *writer)
{
    return container_get_extensions(&writer->container, writer->encoder->codec_id);
}

const char *recording_writer_get_suffix(const RecordingWriter *writer)
{
    return writer->suffix;
}

gboolean recording_writer_start(RecordingWriter *writer, const char *path, GError **error)
{
    AVFormatContext *file = writer->file;
    writer->path = g_strdup(path);
    av_freep(&file->url);
    file->url = av_asprintf("file:%s", path);
    return ffmpeg_check(avio_open(&file->pb, file->url, AVIO_FLAG_WRITE), "cannot write", error) &&
           ffmpeg_check(container_write_header(&writer->container, file), "cannot write", error);
}

/* Sound */

static gboolean take_packet(AVPacket *packet, gpointer data, GError **error)
{
    RecordingWriter *writer = data;
    const guint index = packet->stream_index;
    if (index < writer->sounds->len && writer->sounds->pdata[index])
        return sound_add(writer->sounds->pdata[index], packet, error);

    const AVCodecParameters *coding = writer->recording->demuxer->format->streams[index]->codecpar;
    if (coding->codec_type != AVMEDIA_TYPE_AUDIO)
        return TRUE;
    writer->missed_sound = TRUE;
    /* A live recording is worth more than a track that joins it late. */
    if (writer->reader->is_live || !avcodec_find_decoder(coding->codec_id))
        return TRUE;
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED,
                "the copy cannot hold its %s sound, track %u", avcodec_get_name(coding->codec_id),
                index + 1);
    return FALSE;
}

gboolean recording_writer_follow(RecordingWriter *writer, GError **error)
{
    Recording *recording = writer->recording;
    if (!recording)
        return TRUE;
    recording->take_packet = take_packet;
    recording->packet_data = writer;
    while (recording->early_packets.length > 0) {
        g_autoptr(AVPacket) packet = g_queue_pop_head(&recording->early_packets);
        if (!take_packet(packet, writer, error))
            return FALSE;
    }
    return TRUE;
}

/* Video */

static gboolean encode(RecordingWriter *writer, AVFrame *frame, GError **error)
{
    AVCodecContext *encoder = writer->encoder;
    if (frame)
        g_array_append_val(writer->pending, ((Span){frame->pts, FRAME_DURATION(frame)}));
    g_autoptr(AVPacket) packet = av_packet_alloc();
    int result = avcodec_send_frame(encoder, frame);
    while (result >= 0 && (result = avcodec_receive_packet(encoder, packet)) >= 0) {
        for (guint i = 0; i < writer->pending->len; i++) {
            const Span span = g_array_index(writer->pending, Span, i);
            if (span.pts == packet->pts) {
                packet->duration = span.duration;
                g_array_remove_index(writer->pending, i);
                break;
            }
        }
        if (!track_write(&writer->video, packet, encoder->time_base, error))
            return FALSE;
    }
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ||
           ffmpeg_check(result, "cannot be encoded", error);
}

/* Captions, and whatever else travels with a frame, may name people. */
static void strip(AVFrame *frame)
{
    for (int i = frame->nb_side_data; i-- > 0;) {
        const enum AVFrameSideDataType type = frame->side_data[i]->type;
        if (type != AV_FRAME_DATA_ICC_PROFILE)
            av_frame_remove_side_data(frame, type);
        i = MIN(i, frame->nb_side_data);
    }
    av_dict_free(&frame->metadata);
    frame->pict_type = AV_PICTURE_TYPE_NONE;
}

static AVFrame *fit(RecordingWriter *writer, const AVFrame *video, GError **error)
{
    const Reader *reader = writer->reader;
    writer->was_scaled |= video->width != reader->width || video->height != reader->height;
    g_autoptr(AVFrame) fitted =
        convert_frame(video, writer->encoder->pix_fmt, reader->width, reader->height, error);
    return fitted && writer->turn ? convert_turn(fitted, writer->turn, error)
                                  : g_steal_pointer(&fitted);
}

/* Where frames have no timestamps, only repeating one makes a pause. */
static gboolean fill_gap(RecordingWriter *writer, gint64 pts, GError **error)
{
    AVFrame *last = writer->last;
    for (int i = 0; last && i < MAX_REPEATS && last->pts + 1 < pts; i++) {
        writer->last_pts = ++last->pts;
        if (!encode(writer, last, error))
            return FALSE;
    }
    return TRUE;
}

gboolean recording_writer_add(RecordingWriter *writer, const Frame *frame, GError **error)
{
    const AVRational base = writer->encoder->time_base;
    const gint64 page_time = NANOSECONDS.den;
    const gint64 pts = av_rescale_q(frame->is_page ? (gint64)frame->index * page_time : frame->time,
                                    NANOSECONDS, base);
    g_autoptr(AVFrame) video = fit(writer, frame->video, error);
    if (!video || !fill_gap(writer, pts, error))
        return FALSE;
    strip(video);
    video->pts = writer->last_pts = writer->n_frames++ ? MAX(pts, writer->last_pts + 1) : pts;
    FRAME_DURATION(video) =
        MAX(av_rescale_q(frame->is_page ? page_time : frame->duration, NANOSECONDS, base), 1);
    video->sample_aspect_ratio = writer->encoder->sample_aspect_ratio;
    video->quality = writer->encoder->global_quality;
    av_frame_free(&writer->last);
    if (container_is(&writer->container, "ogg,mxf,dv"))
        writer->last = av_frame_clone(video);
    return encode(writer, video, error);
}

/* Finishing */

static gboolean is_poorer(enum AVPixelFormat format, enum AVPixelFormat than)
{
    return av_get_pix_fmt_loss(format, than, TRUE) &
           (FF_LOSS_RESOLUTION | FF_LOSS_DEPTH | FF_LOSS_ALPHA | FF_LOSS_CHROMA);
}

static void report_tracks(const RecordingWriter *writer, const char *source)
{
    const Demuxer *demuxer = writer->recording->demuxer;
    guint n_others = 0;
    for (guint i = 0; i < demuxer->format->nb_streams; i++) {
        const AVStream *stream = demuxer->format->streams[i];
        const enum AVMediaType type = stream->codecpar->codec_type;
        const Sound *sound = i < writer->sounds->len ? writer->sounds->pdata[i] : NULL;
        n_others += stream != demuxer->video && type != AVMEDIA_TYPE_AUDIO &&
                    type != AVMEDIA_TYPE_ATTACHMENT &&
                    !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
                    stream->codecpar->codec_tag != MKTAG('t', 'm', 'c', 'd');
        if (sound && sound->encoder && sound->track.n_packets) {
            g_autofree char *codec = g_ascii_strup(avcodec_get_name(sound->encoder->codec_id), -1);
            command_say("%s: the sound cannot be copied as it is, and is encoded as %s", source,
                        codec);
        }
    }
    if (writer->missed_sound)
        command_say("%s: the copy leaves out a sound track that could not be read", source);
    if (n_others > 0)
        command_say("%s: the copy leaves out %u further video, subtitle or data track(s)", source,
                    n_others);
}

static void report_losses(const RecordingWriter *writer)
{
    const char *source = writer->reader->input->source;
    const AVCodecContext *encoder = writer->encoder;
    const enum AVCodecID codec = writer->recording->demuxer->video->codecpar->codec_id;
    if (writer->suffix[0])
        command_say("%s: its format cannot be written, so the copy's name ends in %s", source,
                    writer->suffix);
    else if (encoder->codec_id != codec && encoder->codec_id != AV_CODEC_ID_WRAPPED_AVFRAME)
        command_say("%s: the copy is %s, not %s", source, avcodec_get_name(encoder->codec_id),
                    avcodec_get_name(codec));
    if (writer->was_scaled)
        command_say("%s: the size changes, so the copy is scaled to the first, %dx%d", source,
                    writer->reader->width, writer->reader->height);
    if (writer->turn)
        command_say("%s: the rotation cannot be recorded, so the copy is turned upright", source);
    if (is_poorer(encoder->pix_fmt, writer->input_format))
        command_say("%s: the copy's pixels are %s, not %s", source,
                    av_get_pix_fmt_name(encoder->pix_fmt),
                    av_get_pix_fmt_name(writer->input_format));
    report_tracks(writer, source);
}

gboolean recording_writer_finish(RecordingWriter *writer, GError **error)
{
    g_autoptr(GPtrArray) tracks = g_ptr_array_new();
    g_ptr_array_add(tracks, &writer->video);
    for (guint i = 0; i < writer->sounds->len; i++) {
        Sound *sound = writer->sounds->pdata[i];
        if (sound && !sound_add(sound, NULL, error))
            return FALSE;
        if (sound)
            g_ptr_array_add(tracks, &sound->track);
    }
    if (!encode(writer, NULL, error) ||
        !ffmpeg_check(av_write_trailer(writer->file), "cannot write", error) ||
        !ffmpeg_check(avio_closep(&writer->file->pb), "cannot write", error))
        return FALSE;

    /* What the encoder dropped is missed too. Theora alone writes nothing for a repeated frame. */
    if (writer->encoder->codec_id != AV_CODEC_ID_THEORA)
        writer->video.n_packets = MAX(writer->video.n_packets, writer->n_frames);
    g_autofree char *name =
        g_strconcat(writer->reader->input->name, writer->recording ? writer->suffix : ".mp4", NULL);
    if (!tracks_check(tracks, writer->path, name, error))
        return FALSE;
    if (writer->recording)
        report_losses(writer);
    return TRUE;
}
