#include "interop.h"

#include <math.h>

GstVideoRectangle interop_clip(const QnetRect *box, const FrameFaces *found)
{
    const int left = (int)CLAMP(floorf(box->x), 0, found->width);
    const int top = (int)CLAMP(floorf(box->y), 0, found->height);
    const int right = (int)CLAMP(ceilf(box->x + box->width), left, found->width);
    const int bottom = (int)CLAMP(ceilf(box->y + box->height), top, found->height);

    return (GstVideoRectangle){left, top, right - left, bottom - top};
}

static gboolean remove_face_region(GstBuffer *buffer, GstMeta **meta, gpointer face)
{
    if ((*meta)->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE &&
        ((GstVideoRegionOfInterestMeta *)*meta)->roi_type == *(GQuark *)face &&
        !GST_META_FLAG_IS_SET(*meta, GST_META_FLAG_LOCKED))
        *meta = NULL;
    return TRUE;
}

void interop_attach_regions(GstBuffer *buffer, const FrameFaces *found)
{
    GQuark face = g_quark_from_static_string("face");

    /* Python finds a region by its id, so ids must not repeat. */
    gst_buffer_foreach_meta(buffer, remove_face_region, &face);
    for (guint i = 0; i < found->faces.n_faces; i++) {
        const GstVideoRectangle box = interop_clip(&found->faces.faces[i].box, found);
        GstVideoRegionOfInterestMeta *const region =
            gst_buffer_add_video_region_of_interest_meta_id(buffer, face, box.x, box.y, box.w,
                                                            box.h);

        region->id = (int)i;
    }
}
