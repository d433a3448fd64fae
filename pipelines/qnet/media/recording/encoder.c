#include "encoder.h"

#include "convert.h"

#include <libavutil/mastering_display_metadata.h>

/* Without --quality: the best that is worth its bytes, the floor, and what a stream gets. */
#define BEST_QUALITY 92
#define LEAST_QUALITY 64
#define STREAM_QUALITY 83
#define MAX_BUFFER_SECONDS 20

#define H264_CONTAINERS "mp4,mov,3gp,3g2,matroska,mpegts,avi,flv,nut,h264"
/* These count frames, or hold few rates. */
#define STEADY_CONTAINERS "ogg,mxf,dv,yuv4mpegpipe,mpeg,vob"

typedef enum {
    RATE_FIXED,       /* lossless, or set by the profile */
    RATE_CAPPED,      /* a constant rate factor, which a buffer holds to a bit rate */
    RATE_CONSTRAINED, /* the same without the buffer */
    RATE_QUANTISER,   /* a fixed quantiser, or a bit rate */
} RateControl;

typedef struct {
    enum AVCodecID id;
    RateControl control;
    const char *name, *options;
    int worst, best; /* its own numbers for the qualities 0 and 100 */
} Codec;

static const Codec codecs[] = {
    {AV_CODEC_ID_H264, RATE_CAPPED, "libx264", "preset=veryfast:a53cc=0", 50, 14},
    {AV_CODEC_ID_HEVC, RATE_CAPPED, "libx265", "preset=veryfast:a53cc=0", 51, 15},
    {AV_CODEC_ID_VP8, RATE_CONSTRAINED, "libvpx", "cpu-used=4:auto-alt-ref=0", 63, 4},
    {AV_CODEC_ID_VP9, RATE_CONSTRAINED, "libvpx-vp9",
     "cpu-used=6:deadline=realtime:row-mt=1:lag-in-frames=0", 63, 14},
    {AV_CODEC_ID_AV1, RATE_CONSTRAINED, "libaom-av1",
     "cpu-used=7:usage=realtime:row-mt=1:lag-in-frames=0", 63, 14},
    {AV_CODEC_ID_THEORA, RATE_QUANTISER, "libtheora", "", 0, 10},
    {AV_CODEC_ID_MJPEG, RATE_QUANTISER, "mjpeg", "", 16, 1},
    {AV_CODEC_ID_PRORES, RATE_FIXED, "prores_aw", ""},
    {AV_CODEC_ID_DNXHD, RATE_FIXED, "dnxhd", ""},
    /* FFmpeg's own encoder is lossy, and takes four times the memory. */
    {AV_CODEC_ID_JPEG2000, RATE_FIXED, "libopenjpeg", ""},
    /* The default one would make a series into one animation. */
    {AV_CODEC_ID_WEBP, RATE_FIXED, "libwebp", "lossless=1"},
};

static Codec find_codec(enum AVCodecID id)
{
    for (gsize i = 0; i < G_N_ELEMENTS(codecs); i++)
        if (codecs[i].id == id)
            return codecs[i];
    const AVCodec *encoder = avcodec_find_encoder(id);
    const AVCodecDescriptor *kind = avcodec_descriptor_get(id);
    const gboolean is_lossy =
        kind && !(kind->props & AV_CODEC_PROP_LOSSLESS) && id != AV_CODEC_ID_DVVIDEO;
    return (Codec){
        id, is_lossy ? RATE_QUANTISER : RATE_FIXED, encoder ? encoder->name : "", "a53cc=0", 16, 1};
}

/* Older codecs for delivery give way to H.264, which loses less at their bit rate. */
static gboolean is_worth_keeping(enum AVCodecID id)
{
    for (gsize i = 0; i < G_N_ELEMENTS(codecs); i++)
        if (codecs[i].id == id)
            return TRUE;
    const AVCodecDescriptor *kind = avcodec_descriptor_get(id);
    return kind && kind->props & (AV_CODEC_PROP_LOSSLESS | AV_CODEC_PROP_INTRA_ONLY);
}

static int scale_quality(const Codec *codec, int quality)
{
    return codec->worst + (codec->best - codec->worst) * quality / 100;
}

static gboolean is_large(const Encoding *encoding)
{
    return encoding->first->width * encoding->first->height > LARGE_FRAME_PIXELS;
}

/* Bit rates */

/* The buffer lets key frames and busy scenes borrow. The encoder ends about half way down
 * it, and that much is taken off the rate. */
static void cap_rate(AVCodecContext *encoder, const Survey *survey)
{
    const double seconds = MIN(survey->seconds * 0.4, MAX_BUFFER_SECONDS);
    encoder->rc_buffer_size = (int)CLAMP(survey->bit_rate * seconds, 1000, G_MAXINT);
    encoder->rc_initial_buffer_occupancy = encoder->rc_buffer_size / 10 * 9;
    encoder->rc_max_rate = MAX(survey->bit_rate * (1.05 - 0.4 * seconds / survey->seconds), 1000);
}

static void set_rate(AVCodecContext *encoder, const Codec *codec, const Encoding *encoding)
{
    const Survey *survey = encoding->survey;
    const gboolean aims_at_size = !encoding->quality && survey->bit_rate > 0;
    const int level = scale_quality(codec, encoding->quality ? encoding->quality
                                           : aims_at_size    ? BEST_QUALITY
                                                             : STREAM_QUALITY);
    const int least = scale_quality(codec, LEAST_QUALITY);
    if (codec->control == RATE_FIXED)
        return;
    encoder->bit_rate = aims_at_size && codec->control != RATE_CAPPED ? survey->bit_rate : 0;
    if (codec->control == RATE_QUANTISER) {
        encoder->qmin = 1;
        encoder->qmax = aims_at_size ? least : encoder->qmax;
        /* Theora's bit rate has no floor. */
        if (!aims_at_size || codec->id == AV_CODEC_ID_THEORA) {
            encoder->flags |= AV_CODEC_FLAG_QSCALE;
            encoder->global_quality =
                FF_QP2LAMBDA * (aims_at_size ? scale_quality(codec, STREAM_QUALITY) : level);
        }
        return;
    }
    av_opt_set_int(encoder->priv_data, "crf", level, 0);
    if (aims_at_size && codec->control == RATE_CAPPED)
        cap_rate(encoder, survey);
    else if (aims_at_size)
        encoder->qmax = least;
    else if (codec->id == AV_CODEC_ID_VP8)
        encoder->bit_rate = G_MAXINT / 2;
}

/* What x264 and x265 take only as text. */
static char *describe_x26x(const Codec *codec, const Encoding *encoding, gboolean is_steady,
                           gboolean is_capped)
{
    const gboolean is_x265 = codec->id == AV_CODEC_ID_HEVC;
    GString *text = g_string_new(is_x265 ? "log-level=none:info=0" : "log=-1");
    if (is_x265 && encoding->n_threads)
        g_string_append_printf(text, ":pools=%d", encoding->n_threads);
    /* Each 4K frame that is looked ahead at, referred to or given its own thread takes 40 MB or
     * more, and twice that past 8 bits. */
    const gboolean is_deep = av_pix_fmt_desc_get(encoding->first->format)->comp[0].depth > 8;
    if (is_large(encoding)) {
        g_string_append(text, is_x265 ? ":frame-threads=1:cutree=0"
                                      : ":sync-lookahead=0:sliced-threads=1");
        g_string_append(text, is_x265 || is_deep
                                  ? ":rc-lookahead=0:bframes=0:b-adapt=0:ref=1:scenecut=0:weightp=0"
                                  : ":rc-lookahead=4:bframes=2");
    }
    /* Else the stream declares the time base as its frame rate. */
    if (!is_x265 && is_steady)
        g_string_append(text, ":force-cfr=1");
    if (is_capped)
        g_string_append_printf(text, ":crf-max=%d", scale_quality(codec, LEAST_QUALITY));

    const AVFrameSideData *found =
        av_frame_get_side_data(encoding->first, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA);
    const AVMasteringDisplayMetadata *display = found ? (const void *)found->data : NULL;
    if (display && display->has_primaries && display->has_luminance) {
        const AVRational *points[] = {display->display_primaries[1], display->display_primaries[2],
                                      display->display_primaries[0], display->white_point};
        g_string_append(text, is_x265 ? ":master-display=" : ":mastering-display=");
        for (int i = 0; i < 4; i++)
            g_string_append_printf(text, "%s(%.0f,%.0f)", (const char *[]){"G", "B", "R", "WP"}[i],
                                   av_q2d(points[i][0]) * 50000, av_q2d(points[i][1]) * 50000);
        g_string_append_printf(text, "L(%.0f,%.0f)", av_q2d(display->max_luminance) * 10000,
                               av_q2d(display->min_luminance) * 10000);
    }
    found = av_frame_get_side_data(encoding->first, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL);
    const AVContentLightMetadata *light = found ? (const void *)found->data : NULL;
    if (light)
        g_string_append_printf(text, ":%scll=%u,%u", is_x265 ? "max-" : "", light->MaxCLL,
                               light->MaxFALL);
    return g_string_free(text, FALSE);
}

/* Pixels */

static enum AVPixelFormat choose_pixels(const AVCodec *codec, const Encoding *encoding)
{
    const AVFrame *first = encoding->first;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(first->format);
    const gboolean is_deep = layout->comp[0].depth > 8;
    const gboolean is_x26x = codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC;
    const gboolean is_new = !encoding->input || encoding->input->codec_id != codec->id;
    /* Left alone, RGB would become 4:4:4, which few players take. */
    enum AVPixelFormat wish = first->format;
    if (is_x26x && is_new && !convert_is_yuv(wish))
        wish = is_deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
    const AVPixFmtDescriptor *wished = av_pix_fmt_desc_get(wish);
    /* These two cannot halve an odd side, and no chroma can be halved across once it is turned. */
    if ((is_x26x &&
         (first->width & wished->log2_chroma_w || first->height & wished->log2_chroma_h)) ||
        (encoding->turns_sideways && wished->log2_chroma_w != wished->log2_chroma_h))
        wish = is_deep ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P;

    const enum AVPixelFormat *formats = ffmpeg_get_pixel_formats(codec);
    if (!formats)
        return is_new || encoding->turns_sideways ? wish : encoding->input->format;
    for (const enum AVPixelFormat *format = formats; *format != AV_PIX_FMT_NONE; format++)
        if (*format == wish)
            return wish;
    return avcodec_find_best_pix_fmt_of_list(formats, wish,
                                             (layout->flags & AV_PIX_FMT_FLAG_ALPHA) != 0, NULL);
}

static gboolean describe_frames(AVCodecContext *encoder, const Encoding *encoding)
{
    encoder->pix_fmt = choose_pixels(encoder->codec, encoding);
    g_autoptr(AVFrame) first = convert_frame(encoding->first, encoder->pix_fmt,
                                             encoding->first->width, encoding->first->height, NULL);
    if (!first)
        return FALSE;
    const AVRational aspect = first->sample_aspect_ratio;
    const gboolean turns = encoding->turns_sideways;
    encoder->width = turns ? first->height : first->width;
    encoder->height = turns ? first->width : first->height;
    encoder->sample_aspect_ratio = turns && aspect.num ? av_inv_q(aspect) : aspect;
    encoder->color_range = first->color_range;
    encoder->colorspace = first->colorspace;
    encoder->color_primaries = first->color_primaries;
    encoder->color_trc = first->color_trc;
    encoder->chroma_sample_location = first->chroma_location;
    encoder->field_order = AV_FIELD_PROGRESSIVE;
    if (encoding->input && FRAME_IS_INTERLACED(first) && !turns &&
        av_match_name(encoder->codec->name, "libx264,mpeg2video,prores_aw,dvvideo")) {
        encoder->flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
        encoder->field_order = encoding->input->field_order;
    }
    return TRUE;
}

static void set_profile(AVCodecContext *encoder, const AVCodecParameters *input)
{
    if (!input || input->codec_id != encoder->codec_id)
        return;
    if (encoder->codec_id == AV_CODEC_ID_PRORES)
        encoder->profile = input->profile;
    if (encoder->codec_id != AV_CODEC_ID_DNXHD)
        return;
    /* DNxHD has only a few sizes and rates, and DNxHR is the same without those limits. */
    const int general = encoder->pix_fmt == AV_PIX_FMT_YUV422P     ? PROFILE(DNXHR_SQ)
                        : encoder->pix_fmt == AV_PIX_FMT_YUV422P10 ? PROFILE(DNXHR_HQX)
                                                                   : PROFILE(DNXHR_444);
    encoder->profile = input->profile > PROFILE(DNXHD) ? input->profile : general;
    av_opt_set_int(encoder->priv_data, "profile", encoder->profile, 0);
}

static AVCodecContext *try_codec(enum AVCodecID id, const Container *container,
                                 const Encoding *encoding)
{
    const Codec codec = find_codec(id);
    const gboolean is_rgb_h264 = id == AV_CODEC_ID_H264 && encoding->input &&
                                 encoding->input->codec_id == id &&
                                 encoding->first->format == AV_PIX_FMT_GBRP;
    const AVCodec *implementation =
        avcodec_find_encoder_by_name(is_rgb_h264 ? "libx264rgb" : codec.name);
    g_autoptr(AVCodecContext) encoder =
        implementation ? avcodec_alloc_context3(implementation) : NULL;
    if (!encoder || !describe_frames(encoder, encoding))
        return NULL;
    const gboolean counts_frames = container_is(container, STEADY_CONTAINERS) ||
                                   (codec.control == RATE_QUANTISER && id != AV_CODEC_ID_MJPEG &&
                                    encoding->time_base.den > 1000);
    encoder->framerate = encoding->frame_rate;
    encoder->time_base = counts_frames ? av_inv_q(encoding->frame_rate) : encoding->time_base;
    /* VP8's threads spin while they wait, which is ruinous on a busy machine. */
    encoder->thread_count = id == AV_CODEC_ID_VP8 ? 1 : encoding->n_threads;
    /* These give each thread a frame of its own. */
    if (is_large(encoding) && implementation->capabilities & AV_CODEC_CAP_FRAME_THREADS)
        encoder->thread_count = CLAMP(encoder->thread_count, 1, MAX_LARGE_FRAME_THREADS);
    encoder->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;
    encoder->flags |= AV_CODEC_FLAG_BITEXACT;
    if (container->format->flags & AVFMT_GLOBALHEADER && !container_is(container, "avi"))
        encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    /* AVI cannot reorder frames, these others would start later, and at a variable rate players
     * misjudge where reordered frames end. */
    if (!encoding->survey->is_steady || container_is(container, "avi,flv,nut"))
        encoder->max_b_frames = 0;
    set_profile(encoder, encoding->input);
    set_rate(encoder, &codec, encoding);

    g_autoptr(AVDictionary) options = NULL;
    av_dict_parse_string(&options, codec.options, "=", ":", 0);
    if (codec.control == RATE_CAPPED) {
        g_autofree char *text = describe_x26x(
            &codec, encoding, encoding->survey->is_steady || container_is(container, "h264"),
            encoder->rc_max_rate > 0);
        av_dict_set(&options, id == AV_CODEC_ID_HEVC ? "x265-params" : "x264-params", text, 0);
    }
    return avcodec_open2(encoder, implementation, &options) >= 0 &&
                   container_takes(container, encoder, NULL)
               ? g_steal_pointer(&encoder)
               : NULL;
}

AVCodecContext *encoder_choose(const Container *container, const Encoding *encoding)
{
    if (!container->format)
        return NULL;
    const enum AVCodecID own = encoding->input ? encoding->input->codec_id : AV_CODEC_ID_NONE;
    const gboolean is_picture = container_is(container, "image2pipe");
    const enum AVCodecID choices[] = {
        container_is(container, "yuv4mpegpipe") ? AV_CODEC_ID_WRAPPED_AVFRAME
        : is_worth_keeping(own)                 ? own
                                                : AV_CODEC_ID_NONE,
        container_is(container, H264_CONTAINERS) ? AV_CODEC_ID_H264 : AV_CODEC_ID_NONE,
        own,
        is_picture ? AV_CODEC_ID_PNG : container->format->video_codec,
    };
    AVCodecContext *encoder = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(choices) && !encoder; i++)
        if (choices[i] != AV_CODEC_ID_NONE)
            encoder = try_codec(choices[i], container, encoding);
    return encoder;
}
