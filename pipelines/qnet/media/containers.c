#include "containers.h"

#define H264 "video/x-h264"
#define H265 "video/x-h265"
#define VP8 "video/x-vp8"
#define VP9 "video/x-vp9"

/* Constant quality, with no ceiling on the bit rate. */
#define X264_SETTINGS                                                                              \
    "pass=qual vbv-buf-capacity=0 qp-min=0 speed-preset=faster option-string=bframes=0"
/* With a lag, the encoders of GStreamer 1.22 lose the last frames. */
#define VPX_SETTINGS "end-usage=q min-quantizer=0 deadline=1000000 cpu-used=4 lag-in-frames=0"
#define MP4_SETTINGS "movie-timescale=" G_STRINGIFY(MP4_TIMESCALE)

/* No B-frames: AVI cannot reorder frames, and at a variable rate the MP4 muxer misjudges where
 * reordered ones end, so that players drop the last. */
static const Encoder encoders[] = {
    {H264, "x264enc", X264_SETTINGS, "quantizer=%d", 50, 14, "threads=%d"},
    {H265, "x265enc", "speed-preset=veryfast log-level=error", "option-string=bframes=0:crf=%d", 51,
     15, NULL, "h265parse"},
    /* Its threads spin while they wait, which is ruinous on a busy machine. */
    {VP8, "vp8enc", VPX_SETTINGS " target-bitrate=1000000000", "cq-level=%d", 63, 2},
    {VP9, "vp9enc", VPX_SETTINGS " row-mt=true", "cq-level=%d", 63, 14, "threads=%d"},
    {"video/x-theora", "theoraenc", "", "quality=%d", 0, 63},
    {"image/jpeg", "jpegenc", "idct-method=islow", "quality=%d", 0, 100},
    {"image/png", "pngenc", ""},
    {"image/webp", "webpenc", "", "quality=%d", 0, 100},
    {"image/bmp", "avenc_bmp", ""},
    {"image/tiff", "avenc_tiff", ""},
};

/* Those that stand in for what cannot be written come first. */
static const Container containers[] = {
    {"video/quicktime, variant={iso,iso-fragmented}; audio/x-m4a",
     "mp4mux",
     MP4_SETTINGS,
     {H264, H265},
     ROTATION_IN_MATRIX},
    {"image/png", NULL, NULL, {"image/png"}},

    {"video/quicktime", "qtmux", MP4_SETTINGS, {H264, H265}, ROTATION_IN_MATRIX},
    {"application/x-3gp", "3gppmux", MP4_SETTINGS, {H264}, ROTATION_IN_MATRIX},
    {"video/x-matroska", "matroskamux", NULL, {H264, H265, VP9, VP8}},
    {"video/webm", "webmmux", NULL, {VP9, VP8}},
    {"video/mpegts, packetsize=192", "mpegtsmux", "m2ts-mode=true", {H264, H265}},
    {"video/mpegts", "mpegtsmux", NULL, {H264, H265}},
    {"video/x-msvideo", "avimux", NULL, {H264, "image/jpeg"}, .constant_rate = TRUE},
    {"video/x-flv", "flvmux", NULL, {H264}},
    {"video/ogg; application/ogg", "oggmux", NULL, {"video/x-theora"}, .constant_rate = TRUE},
    {H264, NULL, NULL, {H264}},
    {H265, NULL, NULL, {H265}},
    {"image/jpeg", NULL, NULL, {"image/jpeg"}, ROTATION_IN_EXIF},
    {"image/webp", NULL, NULL, {"image/webp"}},
    {"image/bmp", NULL, NULL, {"image/bmp"}},
    {"image/tiff", NULL, NULL, {"image/tiff"}},
};

static const Encoder *find_encoder(const char *codec)
{
    const Encoder *encoder = encoders;
    while (!g_str_equal(encoder->codec, codec))
        encoder++;
    return encoder;
}

static const Encoder *choose_encoder(const Container *container, const char *input_codec)
{
    const Encoder *choice = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(container->codecs) && container->codecs[i]; i++) {
        const Encoder *encoder = find_encoder(container->codecs[i]);
        if (pipeline_has_element(encoder->factory) &&
            (!choice || g_str_equal(encoder->codec, input_codec)))
            choice = encoder;
    }
    return choice;
}

static const Container *find_container(const GstCaps *type)
{
    for (gsize i = 0; type && i < G_N_ELEMENTS(containers); i++) {
        g_autoptr(GstCaps) caps = gst_caps_from_string(containers[i].caps);
        if (gst_caps_is_subset(type, caps))
            return &containers[i];
    }
    return NULL;
}

CopyFormat containers_choose(const Reader *reader)
{
    const Container *own = find_container(reader->container);
    const Encoder *encoder = own ? choose_encoder(own, reader->codec) : NULL;
    if (encoder && (!own->muxer || pipeline_has_element(own->muxer)))
        return (CopyFormat){own, encoder, ""};

    const Container *usual = &containers[reader->is_picture ? 1 : 0];
    encoder = choose_encoder(usual, reader->codec);
    return (CopyFormat){usual, encoder ? encoder : find_encoder(usual->codecs[0]),
                        reader->is_picture ? PICTURE_SUFFIX : CLIP_SUFFIX};
}
