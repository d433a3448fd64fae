#include "copy.h"

#include "common/command.h"
#include "common/pads.h"
#include "mp4.h"
#include "tags.h"
#include "video/orientation.h"

/* A muxer waits for all its tracks while the video is held up in look-ahead and the encoder. Any
 * limit on what waits could therefore stop the demuxer for good. It is all compressed. */
#define UNLIMITED_QUEUE "max-size-buffers=0 max-size-bytes=0 max-size-time=0"

static void add_untagging_queue(Chain *chain, const char *settings)
{
    if (chain_add(chain, "queue", settings))
        tags_strip(chain->end);
}

/* Sound */

static const char *find_parser(const GstCaps *caps)
{
    GList *parsers =
        gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_PARSER, GST_RANK_MARGINAL);
    parsers = g_list_sort(parsers, gst_plugin_feature_rank_compare_func);
    const char *name = NULL;
    for (const GList *parser = parsers; parser && !name; parser = parser->next)
        if (gst_element_factory_can_sink_any_caps(parser->data, caps))
            name = g_intern_string(GST_OBJECT_NAME(parser->data));
    gst_plugin_feature_list_free(parsers);
    return name;
}

static gboolean muxer_takes(GstElement *muxer, const GstCaps *caps)
{
    /* These are what a parser can change. */
    g_autoptr(GstCaps) loose = gst_caps_copy_nth(caps, 0);
    gst_structure_remove_fields(gst_caps_get_structure(loose, 0), "framed", "parsed",
                                "stream-format", "alignment", NULL);
    return gst_element_factory_can_sink_any_caps(gst_element_get_factory(muxer), loose);
}

static void add_sound_encoder(Chain *chain)
{
    if (chain->error)
        return;
    GstElement *encoder = gst_parse_bin_from_description_full(
        "decodebin name=in ! audioconvert name=convert ! audioresample ! avenc_aac bitrate=192000 "
        "name=out",
        FALSE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &chain->error);
    if (!encoder)
        return;
    static const char *const ends[][2] = {{"in", "sink"}, {"out", "src"}};
    for (gsize i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autoptr(GstElement) end = gst_bin_get_by_name(GST_BIN(encoder), ends[i][0]);
        g_autoptr(GstPad) pad = gst_element_get_static_pad(end, ends[i][1]);
        gst_element_add_pad(encoder, gst_ghost_pad_new(ends[i][1], pad));
    }
    chain_add_element(chain, encoder);
}

static void add_sound(const Copy *copy, Chain *chain, GstPad *track, GstElement *muxer)
{
    g_autoptr(GstCaps) caps = gst_pad_query_caps(track, NULL);
    const char *parser = find_parser(caps);
    chain->end = track;
    add_untagging_queue(chain, UNLIMITED_QUEUE);
    if (!muxer_takes(muxer, caps)) {
        command_say("%s: the sound cannot be copied as it is, and is encoded as AAC",
                    copy->reader->input->source);
        add_sound_encoder(chain);
    } else if (parser) {
        chain_add(chain, parser, NULL);
    }
    chain_link(chain, muxer);
}

/* Video */

static gboolean count_frame(GstPad *pad, GstBuffer *buffer, GstClockTime time, gpointer count,
                            GError **error)
{
    ++*(guint64 *)count;
    return TRUE;
}

static gboolean is_turned(const Copy *copy, Rotation how)
{
    return copy->reader->orientation != QNET_ORIENTATION_IDENTITY &&
           copy->format.container->rotation == how;
}

static gboolean note_size(GstPad *pad, GstBuffer *buffer, GstClockTime time, gpointer data,
                          GError **error)
{
    Copy *copy = data;
    const GstVideoInfo info = pad_video_info(pad);
    copy->was_scaled |= info.width != copy->first.width || info.height != copy->first.height;
    return TRUE;
}

/* Recordings of calls and broadcasts change size as they go, which most muxers refuse. */
static void add_scaler(Copy *copy, Chain *chain)
{
    const GstVideoInfo *first = &copy->first;
    g_autoptr(GstCaps) size = gst_caps_new_simple(
        "video/x-raw", "width", G_TYPE_INT, first->width, "height", G_TYPE_INT, first->height,
        "pixel-aspect-ratio", GST_TYPE_FRACTION, first->par_n, first->par_d, NULL);
    reader_watch(copy->reader, copy->reader->video, note_size, copy);
    chain_add(chain, "videoscale", NULL);
    chain_add_filter(chain, size);
}

static void add_conversion(const Copy *copy, Chain *chain)
{
    if (is_turned(copy, ROTATION_IN_PIXELS)) {
        g_autofree char *direction =
            g_strdup_printf("video-direction=%d", copy->reader->orientation);
        chain_add(chain, "videoconvert", NULL);
        chain_add(chain, "videoflip", direction);
    }
    if (copy->format.container->constant_rate)
        chain_add(chain, "videorate", NULL);
    chain_add(chain, "videoconvert", NULL);

    if (!g_str_has_prefix(copy->format.encoder->factory, "x26"))
        return;
    /* These encoders cannot halve an odd side. Left alone, they make RGB into 4:4:4, which few
     * players take. */
    if (copy->first.width % 2 || copy->first.height % 2)
        chain_add(chain, "capsfilter", "caps=video/x-raw,format={Y444,Y444_10LE}");
    else if (!GST_VIDEO_INFO_IS_YUV(&copy->first))
        chain_add(chain, "capsfilter", "caps=video/x-raw,format=I420");
}

/* An encoder lets a gap overtake the segment and the frames that it holds, which upsets muxers. */
static GstPadProbeReturn drop_gap(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    return GST_EVENT_TYPE(info->data) == GST_EVENT_GAP ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

static void add_encoder(Copy *copy, Chain *chain)
{
    const Encoder *encoder = copy->format.encoder;
    g_autoptr(GString) settings = g_string_new(encoder->settings);
    if (encoder->quality) {
        g_string_append_c(settings, ' ');
        g_string_append_printf(settings, encoder->quality,
                               encoder->worst +
                                   (encoder->best - encoder->worst) * copy->quality / 100);
    }
    if (encoder->threads) {
        g_string_append_c(settings, ' ');
        g_string_append_printf(settings, encoder->threads, copy->n_threads);
    }

    copy->encoder = chain_add(chain, encoder->factory, g_strstrip(settings->str));
    if (!copy->encoder)
        return;
    gst_pad_add_probe(chain->end, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_gap, NULL, NULL);
    reader_watch(copy->reader, chain->end, count_frame, &copy->n_encoded);
    if (encoder->parser)
        chain_add(chain, encoder->parser, NULL);
}

static void add_exif(const Copy *copy, Chain *chain)
{
    GstElement *writer = chain_add(chain, "jifmux", NULL);
    if (writer)
        gst_tag_setter_add_tags(GST_TAG_SETTER(writer), GST_TAG_MERGE_REPLACE,
                                GST_TAG_IMAGE_ORIENTATION,
                                orientation_get_turn(copy->reader->orientation).tag, NULL);
}

static void add_muxer(const Copy *copy, Chain *chain)
{
    const Container *container = copy->format.container;
    chain_add(chain, "queue", UNLIMITED_QUEUE);
    GstElement *muxer = chain_add(chain, container->muxer, container->settings);
    if (!muxer)
        return;
    if (container->rotation == ROTATION_IN_MATRIX)
        g_object_set(muxer->sinkpads->data, "trak-timescale", MP4_TIMESCALE, NULL);

    GstPad *output = chain->end;
    for (guint i = 0; i < copy->reader->sounds->len; i++)
        add_sound(copy, chain, copy->reader->sounds->pdata[i], muxer);
    chain->end = output;
}

void copy_build(Copy *copy, Chain *chain)
{
    copy->first = pad_video_info(copy->reader->video);
    reader_watch(copy->reader, copy->reader->video, count_frame, &copy->n_decoded);
    add_untagging_queue(chain, FRAME_QUEUE);
    if (copy->format.container->muxer)
        add_scaler(copy, chain);
    add_conversion(copy, chain);
    add_encoder(copy, chain);
    if (is_turned(copy, ROTATION_IN_EXIF))
        add_exif(copy, chain);
    if (copy->format.container->muxer)
        add_muxer(copy, chain);
    else
        chain_add(
            chain, "capsfilter",
            "caps=video/x-h264,stream-format=byte-stream;video/x-h265,stream-format=byte-stream;"
            "image/jpeg;image/png;image/webp;image/bmp;image/tiff");

    /* A file sink opens its file only when it starts. */
    GstElement *sink = chain_add(chain, "filesink", "async=false");
    if (sink)
        g_object_set(sink, "location", copy->path, NULL);
}

/* Decoders of RGB pictures add an alpha channel whether or not the file has one. */
static gboolean is_poorer(const GstVideoFormatInfo *after, const GstVideoFormatInfo *before)
{
    const gboolean lost_alpha =
        GST_VIDEO_FORMAT_INFO_HAS_ALPHA(before) && !GST_VIDEO_FORMAT_INFO_HAS_ALPHA(after);
    return after->depth[0] < before->depth[0] ||
           (GST_VIDEO_FORMAT_INFO_IS_YUV(before) &&
            (lost_alpha || after->h_sub[1] > before->h_sub[1]));
}

static void report_losses(const Copy *copy)
{
    const Reader *reader = copy->reader;
    const char *source = reader->input->source;
    if (copy->format.suffix[0])
        command_say("%s: its format cannot be written, so the copy's name ends in %s", source,
                    copy->format.suffix);
    else if (!g_str_equal(copy->format.encoder->codec, reader->codec))
        command_say("%s: the copy is %s, not %s", source, copy->format.encoder->codec,
                    reader->codec);
    if (copy->n_encoded < copy->n_decoded && !reader->is_picture)
        command_say("%s: the copy has %" G_GUINT64_FORMAT " frames of %" G_GUINT64_FORMAT, source,
                    copy->n_encoded, copy->n_decoded);
    if (copy->was_scaled)
        command_say("%s: the size changes, so the copy is scaled to the first, %dx%d", source,
                    copy->first.width, copy->first.height);
    if (reader->n_others > 0)
        command_say("%s: the copy leaves out %u further video, subtitle or data track(s)", source,
                    reader->n_others);
    if (is_turned(copy, ROTATION_IN_PIXELS))
        command_say("%s: the rotation cannot be recorded, so the copy is turned upright", source);

    g_autoptr(GstPad) encoded = gst_element_get_static_pad(copy->encoder, "sink");
    const GstVideoInfo before = pad_video_info(reader->video), after = pad_video_info(encoded);
    if (is_poorer(after.finfo, before.finfo))
        command_say("%s: the copy's pixels are %s, not %s", source, GST_VIDEO_INFO_NAME(&after),
                    GST_VIDEO_INFO_NAME(&before));
}

gboolean copy_finish(const Copy *copy, GError **error)
{
    report_losses(copy);
    return !is_turned(copy, ROTATION_IN_MATRIX) ||
           mp4_set_orientation(copy->path, copy->reader->orientation, error);
}
