#include "orientation.h"

/* Gives `orientation` what the event says of it, if anything. */
static gboolean read_event(GstPad *pad, GstEvent **event, gpointer orientation)
{
    GstVideoOrientationMethod method;
    GstTagList *tags;

    if (GST_EVENT_TYPE(*event) != GST_EVENT_TAG)
        return TRUE;
    gst_event_parse_tag(*event, &tags);
    if (gst_video_orientation_from_tag(tags, &method))
        *(QnetOrientation *)orientation = (QnetOrientation)method;
    return TRUE;
}

/* The sink pad that feeds a source pad, or NULL. */
static GstPad *get_input(GstPad *source)
{
    g_autoptr(GstIterator) links = gst_pad_iterate_internal_links(source);
    g_auto(GValue) first = G_VALUE_INIT;

    return links && gst_iterator_next(links, &first) == GST_ITERATOR_OK ? g_value_dup_object(&first)
                                                                        : NULL;
}

/* Whether the pad's element sends this tag along with pictures that it has turned accordingly. */
static gboolean leaves_stale_tag(GstPad *source, QnetOrientation tagged)
{
    g_autoptr(GstObject) element = gst_pad_get_parent(source);
    QnetOrientation sent = QNET_ORIENTATION_IDENTITY;
    GstVideoOrientationMethod direction;

    if (!GST_IS_VIDEO_DIRECTION(element))
        return FALSE;
    g_object_get(element, "video-direction", &direction, NULL);
    gst_pad_sticky_events_foreach(source, read_event, &sent);
    return sent == tagged && orientation_choose(direction, tagged) == tagged;
}

/* videoflip never clears the tag when it is given the direction, nor in early releases of 1.22 when
 * it takes the direction from the tag. Nothing in the stream tells of that, so this looks for it.
 */
static gboolean is_applied_upstream(GstPad *sink, QnetOrientation tagged)
{
    /* A pipeline can hold a loop. */
    enum {
        MAX_PADS = 1000
    };
    g_autoptr(GstPad) input = gst_object_ref(sink);

    for (int i = 0; input && i < MAX_PADS; i++) {
        g_autoptr(GstPad) source = gst_pad_get_peer(input);

        if (!source)
            break;
        if (leaves_stale_tag(source, tagged))
            return TRUE;
        gst_object_unref(input);
        input = get_input(source);
    }
    return FALSE;
}

void orientation_follow(QnetOrientation *orientation, GstPad *sink, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
        *orientation = QNET_ORIENTATION_IDENTITY;
    if (GST_EVENT_TYPE(event) != GST_EVENT_TAG)
        return;
    read_event(sink, &event, orientation);
    if (*orientation != QNET_ORIENTATION_IDENTITY && is_applied_upstream(sink, *orientation))
        *orientation = QNET_ORIENTATION_IDENTITY;
}
