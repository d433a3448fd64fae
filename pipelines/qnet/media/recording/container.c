#include "container.h"

#include "media/picture/header.h"

#define FAST_START "movflags=+faststart"

Container container_named(const char *name)
{
    Container container = {name ? av_guess_format(name, NULL, NULL) : NULL};
    if (container.format && container.format->flags & AVFMT_NOFILE)
        container.format = NULL;
    if (container_is(&container, "mp4,mov,3gp,3g2"))
        g_strlcpy(container.options, FAST_START, sizeof container.options);
    return container;
}

gboolean container_is(const Container *container, const char *names)
{
    return container->format && av_match_name(container->format->name, names);
}

static const char *name_by_brand(const char *brand)
{
    if (!brand || g_str_has_prefix(brand, "qt"))
        return "mov";
    return g_str_has_prefix(brand, "3g2")    ? "3g2"
           : g_str_has_prefix(brand, "3g")   ? "3gp"
           : g_str_has_prefix(brand, "avis") ? "avif"
                                             : "mp4";
}

static const char *name_muxer(const Demuxer *demuxer)
{
    const char *name = demuxer->format->iformat->name;
    const gboolean is_mpeg1 = demuxer->video->codecpar->codec_id == AV_CODEC_ID_MPEG1VIDEO;
    /* The first are ways to send a recording, and not files. */
    if (!demuxer->source->io || av_match_name(name, "hls,dash,mpjpeg,sdp"))
        return NULL;
    if (av_match_name("mov", name))
        return name_by_brand(ffmpeg_get_tag(demuxer->format->metadata, "major_brand"));
    if (av_match_name("matroska", name))
        return memmem(demuxer->source->head, 64, "webm", 4) ? "webm" : "matroska";
    if (g_str_equal(name, "mpeg"))
        return is_mpeg1 ? "mpeg" : "vob";
    if (g_str_equal(name, "mpegvideo"))
        return is_mpeg1 ? "mpeg1video" : "mpeg2video";
    if (g_str_equal(name, "live_flv"))
        return "flv";
    return demuxer_is_picture(demuxer) && !g_str_equal(name, "ico") ? "image2pipe" : name;
}

Container container_like(const Demuxer *demuxer)
{
    Container container = container_named(name_muxer(demuxer));
    int64_t packet_size = 0;
    av_opt_get_int(demuxer->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_size);
    if (container_is(&container, "mpegts"))
        g_snprintf(container.options, sizeof container.options, "mpegts_m2ts_mode=%d",
                   packet_size == 192);
    const guint64 animation = picture_find_png_animation(demuxer->source);
    if (animation)
        g_snprintf(container.options, sizeof container.options, "plays=%d",
                   (int)source_read_number(demuxer->source, animation + 6, 2, G_BIG_ENDIAN));
    return container;
}

const char *container_get_extensions(const Container *container, enum AVCodecID video)
{
    if (container->format->extensions)
        return container->format->extensions;
    /* A picture has no container, and most go by their codec's name. */
    switch (video) {
    case AV_CODEC_ID_MJPEG:
        return "jpg,jpeg";
    case AV_CODEC_ID_JPEG2000:
        return "jp2,j2k";
    case AV_CODEC_ID_TARGA:
        return "tga";
    default:
        return avcodec_get_name(video);
    }
}

AVFormatContext *container_new_file(const Container *container)
{
    AVFormatContext *file = NULL;
    avformat_alloc_output_context2(&file, container->format, NULL, NULL);
    file->flags |= AVFMT_FLAG_BITEXACT;
    /* For FLAC, Opus and TrueHD in MP4, and for Y4M of more than 8 bits. */
    if (container_is(container, "mp4,yuv4mpegpipe"))
        file->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    return file;
}

int container_write_header(const Container *container, AVFormatContext *file)
{
    g_autoptr(AVDictionary) options = NULL;
    av_dict_parse_string(&options, container->options, "=", ":", 0);
    return avformat_write_header(file, &options);
}

AVStream *container_add_video(AVFormatContext *file, const AVCodecContext *encoder)
{
    AVStream *track = avformat_new_stream(file, NULL);
    avcodec_parameters_from_context(track->codecpar, encoder);
    track->time_base = encoder->time_base;
    track->avg_frame_rate = track->r_frame_rate = encoder->framerate;
    track->sample_aspect_ratio = encoder->sample_aspect_ratio;
    /* Apple's players take no other. */
    if (encoder->codec_id == AV_CODEC_ID_HEVC && av_match_name(file->oformat->name, "mp4,mov"))
        track->codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
    return track;
}

/* Vorbis has its tags in the second of three headers, and Matroska would keep them. The headers
 * follow a 2 and the first two sizes, each a run of bytes to add up that ends below 255. */
static void empty_vorbis_tags(AVCodecParameters *sound)
{
    enum {
        FIRST_SIZE = 30
    };
    static const guint8 empty[] = {3, 'v', 'o', 'r', 'b', 'i', 's', 0, 0, 0, 0, 0, 0, 0, 0, 1};
    guint8 *data = sound->extradata;
    const gsize size = sound->extradata_size;
    if (size < 3 || data[0] != 2 || data[1] != FIRST_SIZE)
        return;
    gsize first = 2, tags_size = 0;
    do
        tags_size += data[first];
    while (data[first++] == 255 && first < size);
    const gsize third = first + FIRST_SIZE + tags_size;
    if (third > size || tags_size < sizeof empty)
        return;
    data[2] = sizeof empty;
    memmove(data + 3, data + first, FIRST_SIZE);
    memcpy(data + 3 + FIRST_SIZE, empty, sizeof empty);
    memmove(data + 3 + FIRST_SIZE + sizeof empty, data + third, size - third);
    sound->extradata_size = (int)(3 + FIRST_SIZE + sizeof empty + size - third);
}

AVStream *container_add_sound(AVFormatContext *file, const AVCodecParameters *sound)
{
    AVStream *track = avformat_new_stream(file, NULL);
    avcodec_parameters_copy(track->codecpar, sound);
    track->codecpar->codec_tag = 0;
    if (sound->codec_id == AV_CODEC_ID_VORBIS)
        empty_vorbis_tags(track->codecpar);
    track->time_base = (AVRational){1, sound->sample_rate};
    return track;
}

gboolean container_takes(const Container *container, const AVCodecContext *video,
                         const AVCodecParameters *sound)
{
    AVFormatContext *file = container_new_file(container);
    container_add_video(file, video);
    if (sound)
        container_add_sound(file, sound);
    const gboolean takes = avio_open(&file->pb, "file:/dev/null", AVIO_FLAG_WRITE) >= 0 &&
                           container_write_header(container, file) >= 0;
    avio_closep(&file->pb);
    avformat_free_context(file);
    return takes;
}
