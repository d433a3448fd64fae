#include "tags.h"

#include "common/bytes.h"
#include "common/pipeline.h"

#define NO_COMMENTS "\0\0\0\0\0\0\0\0" /* the vendor's length, and their number */
#define PACKET(text) gst_buffer_new_memdup(text, sizeof(text) - 1)

#define FLAC_LAST_BLOCK 0x80
#define FLAC_PADDING 1
#define FLAC_APPLICATION 2
#define FLAC_COMMENTS 4
#define FLAC_PICTURE 6

static GstBuffer *blank_flac_block(guint8 first)
{
    const int type = first & ~FLAC_LAST_BLOCK;
    if (type != FLAC_COMMENTS && type != FLAC_PICTURE && type != FLAC_APPLICATION)
        return NULL;
    char block[] = "?\0\0\x08" NO_COMMENTS;
    block[0] = (char)(type == FLAC_COMMENTS ? first : (first & FLAC_LAST_BLOCK) | FLAC_PADDING);
    return PACKET(block);
}

/* Xiph's codecs keep tags in a header, which decoders insist on. NULL for any other packet.
 * Speex's can be told only by the packet before it, so `speex_began` carries over between calls. */
static GstBuffer *blank_header(const char *codec, GstBuffer *packet, gboolean *speex_began)
{
    guint8 first[8] = {0};
    const Bytes start = {first, gst_buffer_extract(packet, 0, first, sizeof first)};
    const gboolean is_second = *speex_began;
    *speex_began = bytes_match(start, 0, "Speex   ");
    if (g_str_equal(codec, "audio/x-vorbis") && bytes_match(start, 0, "\3vorbis"))
        return PACKET("\3vorbis" NO_COMMENTS "\1");
    if (g_str_equal(codec, "audio/x-opus") && bytes_match(start, 0, "OpusTags"))
        return PACKET("OpusTags" NO_COMMENTS);
    if (g_str_equal(codec, "audio/x-speex") && is_second)
        return PACKET(NO_COMMENTS);
    return g_str_equal(codec, "audio/x-flac") ? blank_flac_block(first[0]) : NULL;
}

static GstBuffer *strip_packet(const GstCaps *caps, GstBuffer *packet, gboolean *speex_began)
{
    GstBuffer *blank = blank_header(pipeline_media_type(caps), packet, speex_began);
    if (!blank)
        return gst_buffer_ref(packet);
    gst_buffer_copy_into(blank, packet, GST_BUFFER_COPY_METADATA, 0, -1);
    return blank;
}

static GstEvent *strip_caps(GstEvent *event)
{
    GstCaps *caps;
    gst_event_parse_caps(event, &caps);
    const GValue *headers =
        gst_structure_get_value(gst_caps_get_structure(caps, 0), "streamheader");
    if (!headers || !GST_VALUE_HOLDS_ARRAY(headers))
        return gst_event_ref(event);

    gboolean speex_began = FALSE;
    g_auto(GValue) stripped = G_VALUE_INIT;
    g_value_init(&stripped, GST_TYPE_ARRAY);
    for (guint i = 0; i < gst_value_array_get_size(headers); i++) {
        GstBuffer *packet = gst_value_get_buffer(gst_value_array_get_value(headers, i));
        GValue header = G_VALUE_INIT;
        gst_value_take_buffer(g_value_init(&header, GST_TYPE_BUFFER),
                              strip_packet(caps, packet, &speex_began));
        gst_value_array_append_and_take_value(&stripped, &header);
    }
    g_autoptr(GstCaps) copy = gst_caps_copy(caps);
    gst_caps_set_value(copy, "streamheader", &stripped);
    return gst_event_new_caps(copy);
}

static GstEvent *keep_language(GstEvent *event)
{
    GstTagList *tags;
    gst_event_parse_tag(event, &tags);
    g_autofree char *language = NULL;
    if (!gst_tag_list_get_string(tags, GST_TAG_LANGUAGE_CODE, &language))
        return NULL;
    return gst_event_new_tag(gst_tag_list_new(GST_TAG_LANGUAGE_CODE, language, NULL));
}

/* What goes on in the event's place, if anything. */
static GstEvent *strip_event(GstEvent *event)
{
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
        return strip_caps(event);
    case GST_EVENT_TAG:
        return keep_language(event);
    case GST_EVENT_TOC:
        return NULL;
    default:
        return gst_event_ref(event);
    }
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    GstEvent *stripped = strip_event(info->data);
    if (!stripped)
        return GST_PAD_PROBE_DROP;
    gst_event_unref(info->data);
    info->data = stripped;
    return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn on_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer speex_began)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    g_autoptr(GstBuffer) packet = info->data;
    info->data = strip_packet(caps, packet, speex_began);
    return GST_PAD_PROBE_OK;
}

void tags_strip(GstPad *pad)
{
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, NULL, NULL);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, g_new0(gboolean, 1), g_free);
}
