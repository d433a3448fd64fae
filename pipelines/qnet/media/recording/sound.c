#include "sound.h"

#define BITS_PER_CHANNEL 96000
#define USUAL_SAMPLE_RATE 48000
#define USUAL_FRAME_SIZE 1024

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sound, sound_free)

/* Encoding */

static AVCodecContext *open_encoder(enum AVCodecID id, int sample_rate, int n_channels)
{
    static const enum AVSampleFormat formats[] = {AV_SAMPLE_FMT_FLTP, AV_SAMPLE_FMT_FLT,
                                                  AV_SAMPLE_FMT_S16};
    const AVCodec *codec = avcodec_find_encoder(id);
    for (gsize i = 0; codec && i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(AVCodecContext) encoder = avcodec_alloc_context3(codec);
        av_channel_layout_default(&encoder->ch_layout, n_channels);
        encoder->sample_fmt = formats[i];
        encoder->sample_rate = sample_rate;
        encoder->time_base = (AVRational){1, sample_rate};
        encoder->bit_rate = (gint64)BITS_PER_CHANNEL * n_channels;
        encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_BITEXACT;
        if (avcodec_open2(encoder, codec, NULL) >= 0)
            return g_steal_pointer(&encoder);
    }
    return NULL;
}

/* Gives the encoded sound's parameters. */
static gboolean choose_encoder(Sound *sound, const Container *container,
                               const AVCodecContext *video, AVCodecParameters *encoded)
{
    const AVCodecContext *decoder = sound->decoder;
    const enum AVCodecID ids[] = {AV_CODEC_ID_AAC, container->format->audio_codec};
    const int rates[] = {decoder->sample_rate, USUAL_SAMPLE_RATE};
    for (gsize i = 0; i < G_N_ELEMENTS(ids) * G_N_ELEMENTS(rates); i++) {
        sound->encoder = open_encoder(ids[i / 2], rates[i % 2], decoder->ch_layout.nb_channels);
        if (sound->encoder && avcodec_parameters_from_context(encoded, sound->encoder) >= 0 &&
            container_takes(container, video, encoded))
            return TRUE;
        avcodec_free_context(&sound->encoder);
    }
    return FALSE;
}

static gboolean encode(Sound *sound, const AVFrame *frame, GError **error)
{
    g_autoptr(AVPacket) packet = av_packet_alloc();
    if (!ffmpeg_check(avcodec_send_frame(sound->encoder, frame), "cannot encode the sound", error))
        return FALSE;
    while (avcodec_receive_packet(sound->encoder, packet) >= 0)
        if (!track_write(&sound->track, packet, sound->encoder->time_base, error))
            return FALSE;
    return TRUE;
}

static AVFrame *new_encoder_frame(const AVCodecContext *encoder)
{
    AVFrame *frame = av_frame_alloc();
    av_channel_layout_copy(&frame->ch_layout, &encoder->ch_layout);
    frame->format = encoder->sample_fmt;
    frame->sample_rate = encoder->sample_rate;
    return frame;
}

/* The resampler holds the samples until there are enough for the encoder. */
static gboolean drain_resampler(Sound *sound, gboolean is_end, GError **error)
{
    const AVCodecContext *encoder = sound->encoder;
    const int size = encoder->frame_size ? encoder->frame_size : USUAL_FRAME_SIZE;
    while (swr_is_initialized(sound->resampler) &&
           swr_get_delay(sound->resampler, encoder->sample_rate) >= (is_end ? 1 : 2 * size)) {
        g_autoptr(AVFrame) frame = new_encoder_frame(encoder);
        frame->nb_samples = size;
        /* No input at all would flush it. */
        const guint8 *nothing[AV_NUM_DATA_POINTERS * 8] = {NULL};
        frame->nb_samples = av_frame_get_buffer(frame, 0) < 0
                                ? 0
                                : swr_convert(sound->resampler, frame->extended_data, size,
                                              is_end ? NULL : nothing, 0);
        if (frame->nb_samples <= 0)
            break;
        frame->pts = sound->next_pts;
        sound->next_pts += frame->nb_samples;
        if (!encode(sound, frame, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean resample(Sound *sound, AVFrame *frame, GError **error)
{
    const AVRational base = sound->encoder->time_base;
    if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
    const gint64 pts = frame->best_effort_timestamp == AV_NOPTS_VALUE
                           ? sound->next_pts
                           : av_rescale_q(frame->best_effort_timestamp, sound->time_base, base);
    int result = 0;
    if (!swr_is_initialized(sound->resampler)) {
        g_autoptr(AVFrame) like = new_encoder_frame(sound->encoder);
        sound->next_pts = pts;
        result = swr_config_frame(sound->resampler, like, frame);
        result = result < 0 ? result : swr_init(sound->resampler);
    }
    /* A gap in the input stays one, so the sound keeps in step. */
    const gint64 held = result < 0 ? 0 : swr_get_delay(sound->resampler, base.den);
    if (pts > sound->next_pts + held + base.den / 10)
        sound->next_pts = pts - held;
    result = result < 0 ? result : swr_convert_frame(sound->resampler, NULL, frame);
    return ffmpeg_check(result, "cannot encode the sound", error) &&
           drain_resampler(sound, FALSE, error);
}

/* A packet that cannot be decoded is no sound that a copy could hold. */
static gboolean transcode(Sound *sound, const AVPacket *packet, GError **error)
{
    g_autoptr(AVFrame) frame = av_frame_alloc();
    avcodec_send_packet(sound->decoder, packet);
    while (avcodec_receive_frame(sound->decoder, frame) >= 0)
        if (!resample(sound, frame, error))
            return FALSE;
    return packet || (drain_resampler(sound, TRUE, error) && encode(sound, NULL, error));
}

static AVStream *add_encoded_track(Sound *sound, const AVStream *input, const Container *container,
                                   const AVCodecContext *video, AVFormatContext *file)
{
    sound->decoder = avcodec_alloc_context3(avcodec_find_decoder(input->codecpar->codec_id));
    avcodec_parameters_to_context(sound->decoder, input->codecpar);
    sound->decoder->pkt_timebase = input->time_base;
    sound->resampler = swr_alloc();
    AVCodecParameters *encoded = avcodec_parameters_alloc();
    AVStream *stream = avcodec_open2(sound->decoder, NULL, NULL) >= 0 &&
                               choose_encoder(sound, container, video, encoded)
                           ? container_add_sound(file, encoded)
                           : NULL;
    avcodec_parameters_free(&encoded);
    return stream;
}

/* Copying */

/* In packets. MP3 draws on the bits of those before, and Opus asks for 80 ms. */
static guint measure_pre_roll(enum AVCodecID id)
{
    if (avcodec_descriptor_get(id)->props & AV_CODEC_PROP_LOSSLESS)
        return 0;
    return id == AV_CODEC_ID_MP3 || id == AV_CODEC_ID_OPUS ? 4 : 2;
}

Sound *sound_new(const AVStream *input, const Container *container, const AVCodecContext *video,
                 AVFormatContext *file)
{
    const AVCodecParameters *coding = input->codecpar;
    if (!avcodec_descriptor_get(coding->codec_id) || coding->sample_rate <= 0)
        return NULL;
    g_autoptr(Sound) sound = g_new(Sound, 1);
    *sound = (Sound){.time_base = input->time_base,
                     .pre_roll_length = measure_pre_roll(coding->codec_id)};
    sound->track.file = file;
    sound->track.stream = container_takes(container, video, coding)
                              ? container_add_sound(file, coding)
                              : add_encoded_track(sound, input, container, video, file);
    return sound->track.stream ? g_steal_pointer(&sound) : NULL;
}

void sound_free(Sound *sound)
{
    if (!sound)
        return;
    g_queue_clear_full(&sound->pre_roll, (GDestroyNotify)ffmpeg_free_packet);
    avcodec_free_context(&sound->decoder);
    avcodec_free_context(&sound->encoder);
    swr_free(&sound->resampler);
    g_free(sound);
}

gboolean sound_add(Sound *sound, AVPacket *packet, GError **error)
{
    if (packet && packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_sub64(packet->pts, sound->origin);
    if (packet && packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_sub64(packet->dts, sound->origin);
    if (sound->encoder)
        return transcode(sound, packet, error);
    if (!packet || packet->size == 0)
        return TRUE;

    if (packet->flags & AV_PKT_FLAG_DISCARD) {
        if (!sound->has_begun)
            g_queue_push_tail(&sound->pre_roll, av_packet_clone(packet));
        if (sound->pre_roll.length > sound->pre_roll_length)
            ffmpeg_free_packet(g_queue_pop_head(&sound->pre_roll));
        return TRUE;
    }
    sound->has_begun = TRUE;
    while (sound->pre_roll.length > 0) {
        g_autoptr(AVPacket) early = g_queue_pop_head(&sound->pre_roll);
        if (!track_write(&sound->track, early, sound->time_base, error))
            return FALSE;
    }
    return track_write(&sound->track, packet, sound->time_base, error);
}
