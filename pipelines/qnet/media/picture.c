#include "picture.h"

#include "exif.h"
#include "jpeg.h"

struct Picture {
    GMutex lock;
    GByteArray *file; /* NULL once the orientation has been read */
    const char *orientation;
};

Picture *picture_new(void)
{
    Picture *picture = g_new0(Picture, 1);
    picture->file = g_byte_array_new();
    return picture;
}

void picture_free(Picture *picture)
{
    g_clear_pointer(&picture->file, g_byte_array_unref);
    g_mutex_clear(&picture->lock);
    g_free(picture);
}

static GstPadProbeReturn collect_bytes(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    Picture *picture = data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&picture->lock);
    GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
    GstMapInfo map;
    if (!picture->file || !gst_buffer_map(buffer, &map, GST_MAP_READ))
        return GST_PAD_PROBE_REMOVE;
    g_byte_array_append(picture->file, map.data, map.size);
    gst_buffer_unmap(buffer, &map);
    return GST_PAD_PROBE_OK;
}

void picture_watch_decoder(Picture *picture, GstElement *decoder)
{
    g_autoptr(GstPad) pad = gst_element_get_static_pad(decoder, "sink");
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, collect_bytes, picture, NULL);
}

/* Call it with the lock held. */
static Bytes get_file(const Picture *picture)
{
    return picture->file && picture->file->len > 0
               ? (Bytes){picture->file->data, picture->file->len}
               : (Bytes){(const guint8 *)"", 0};
}

gboolean picture_is_cmyk(Picture *picture)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&picture->lock);
    return jpeg_is_cmyk(get_file(picture));
}

GstEvent *picture_get_tag_event(Picture *picture)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&picture->lock);
    if (picture->file)
        picture->orientation = exif_find_orientation(get_file(picture));
    g_clear_pointer(&picture->file, g_byte_array_unref);
    if (!picture->orientation)
        return NULL;
    return gst_event_new_tag(
        gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, picture->orientation, NULL));
}

static GstPadProbeReturn drop(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    return GST_PAD_PROBE_DROP;
}

static GstPadProbeReturn send_only_frame(GstPad *pad, GstPadProbeInfo *info, gpointer picture)
{
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    GstEvent *tag = picture_get_tag_event(picture);
    if (tag)
        gst_pad_send_event(peer, tag);
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = gst_pad_chain(peer, GST_PAD_PROBE_INFO_BUFFER(info));
    gst_pad_send_event(peer, gst_event_new_eos());
    gst_pad_remove_probe(pad, info->id);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, drop, NULL, NULL);
    return GST_PAD_PROBE_HANDLED;
}

void picture_watch_frames(Picture *picture, GstPad *pad)
{
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, send_only_frame, picture, NULL);
}
