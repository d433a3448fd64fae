/* FFmpeg's libraries with GLib's clean-up and errors, and the same from version 5.1 on. */
#pragma once

#include <gio/gio.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

#define NANOSECONDS ((AVRational){1, 1000000000})
/* Above this, codecs are set to hold few frames. */
#define LARGE_FRAME_PIXELS 4000000
#define MAX_LARGE_FRAME_THREADS 4

static inline void ffmpeg_free_frame(AVFrame *frame)
{
    av_frame_free(&frame);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVFrame, ffmpeg_free_frame)

static inline void ffmpeg_free_packet(AVPacket *packet)
{
    av_packet_free(&packet);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVPacket, ffmpeg_free_packet)

static inline void ffmpeg_free_codec(AVCodecContext *codec)
{
    avcodec_free_context(&codec);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVCodecContext, ffmpeg_free_codec)

static inline void ffmpeg_free_options(AVDictionary *options)
{
    av_dict_free(&options);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVDictionary, ffmpeg_free_options)

/* TRUE unless `result` is an error code. The message is `what` and the code's meaning. */
static inline gboolean ffmpeg_check(int result, const char *what, GError **error)
{
    if (result < 0)
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "%s: %s", what, av_err2str(result));
    return result >= 0;
}

static inline const char *ffmpeg_get_tag(const AVDictionary *tags, const char *key)
{
    const AVDictionaryEntry *entry = av_dict_get(tags, key, NULL, 0);
    return entry ? entry->value : NULL;
}

#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100)
#define FRAME_DURATION(frame) ((frame)->duration)
#define FRAME_IS_INTERLACED(frame) (((frame)->flags & AV_FRAME_FLAG_INTERLACED) != 0)
#define FRAME_IS_KEY(frame) (((frame)->flags & AV_FRAME_FLAG_KEY) != 0)
#define PROFILE(name) AV_PROFILE_##name
#define ROTATING_CONTAINERS "mp4,mov,3gp,3g2,matroska,webm"

static inline const void *ffmpeg_get_side_data(const AVStream *stream,
                                               enum AVPacketSideDataType type, size_t *size)
{
    const AVPacketSideData *found = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, type);
    *size = found ? found->size : 0;
    return found ? found->data : NULL;
}

static inline void ffmpeg_add_side_data(AVStream *stream, enum AVPacketSideDataType type,
                                        const void *data, size_t size)
{
    const AVPacketSideData *added = av_packet_side_data_new(
        &stream->codecpar->coded_side_data, &stream->codecpar->nb_coded_side_data, type, size, 0);
    if (added)
        memcpy(added->data, data, size);
}
#else
#define FRAME_DURATION(frame) ((frame)->pkt_duration)
#define FRAME_IS_INTERLACED(frame) ((frame)->interlaced_frame)
#define FRAME_IS_KEY(frame) ((frame)->key_frame)
#define PROFILE(name) FF_PROFILE_##name
#define ROTATING_CONTAINERS "mp4,mov,3gp,3g2"

static inline const void *ffmpeg_get_side_data(const AVStream *stream,
                                               enum AVPacketSideDataType type, size_t *size)
{
    return av_stream_get_side_data(stream, type, size);
}

static inline void ffmpeg_add_side_data(AVStream *stream, enum AVPacketSideDataType type,
                                        const void *data, size_t size)
{
    void *added = av_stream_new_side_data(stream, type, size);
    if (added)
        memcpy(added, data, size);
}
#endif

/* The pixel formats that an encoder takes, or NULL for any. */
static inline const enum AVPixelFormat *ffmpeg_get_pixel_formats(const AVCodec *codec)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
    const void *formats = NULL;
    avcodec_get_supported_config(NULL, codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats, NULL);
    return formats;
#else
    return codec->pix_fmts;
#endif
}
