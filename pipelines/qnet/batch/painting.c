/* A copy in one pass, through an element that draws or hides the faces. */
#include "common/properties.h"
#include "harness.h"
#include "job.h"
#include "video/video.h"

typedef struct {
    const Task *task;
    JobFrameFunc func;
    gpointer data;
    Copy *copy;
    Harness *harness;
    GQueue frames; /* in the element */
} Painting;

static gboolean take_paint(Frame *frame, GstSample *sample, GError **error)
{
    GstVideoInfo info;
    GstVideoFrame mapped;
    if (!video_read_caps(&info, gst_sample_get_caps(sample)) ||
        !gst_video_frame_map(&mapped, &info, gst_sample_get_buffer(sample), GST_MAP_READ)) {
        g_set_error_literal(error, G_IO_ERROR, G_IO_ERROR_FAILED, "cannot map a frame");
        return FALSE;
    }
    const QnetFrame painted = video_describe_frame(&mapped, frame->orientation);
    const gboolean is_taken = frame_take_changes(frame, &painted, error);
    gst_video_frame_unmap(&mapped);
    return is_taken;
}

static gboolean copy_painted(Painting *painting, GError **error)
{
    for (GstSample *next; (next = harness_pull(painting->harness));) {
        g_autoptr(Frame) frame = g_queue_pop_head(&painting->frames);
        g_autoptr(GstSample) sample = next;
        if (!take_paint(frame, sample, error) || !copy_add(painting->copy, frame, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean finish_stream(Painting *painting, GError **error)
{
    if (!painting->harness)
        return TRUE;
    harness_finish(painting->harness);
    const gboolean is_copied = copy_painted(painting, error);
    g_clear_pointer(&painting->harness, harness_free);
    return is_copied;
}

/* The element paints what shows on white, where a face that is drawn in alpha may not. */
static gboolean cover_transparent(Frame *frame, const FrameFaces *found, GError **error)
{
    const QnetCoverStyle style = QNET_COVER_STYLE_INIT;
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(QnetRect));
    for (guint i = 0; frame_is_transparent(frame) && i < found->faces.n_faces; i++)
        g_array_append_val(boxes, found->faces.faces[i].box);
    for (guint i = 0; frame_is_transparent(frame) && i < found->doubtful.n_faces; i++)
        g_array_append_val(boxes, found->doubtful.faces[i].box);
    return frame_cover(frame, (const QnetRect *)boxes->data, boxes->len, &style, error);
}

static gboolean paint_frame(Frame **frame, const FrameFaces *found, gpointer data, GError **error)
{
    Painting *painting = data;
    QnetFrame view;
    if ((painting->func && !painting->func(frame, found, painting->data, error)) ||
        (painting->task->hides && !cover_transparent(*frame, found, error)) ||
        !frame_view(*frame, BACKDROP_WHITE, &view, error))
        return FALSE;
    if (!painting->harness) {
        GstElement *painter = properties_clone(painting->task->painter);
        if (g_object_class_find_property(G_OBJECT_GET_CLASS(painter), "orientation"))
            g_object_set(painter, "orientation", found->orientation, NULL);
        painting->harness = harness_new(painter, FALSE);
    }
    const gboolean is_page = (*frame)->is_page;
    g_queue_push_tail(&painting->frames, *frame);
    return harness_push(painting->harness, g_steal_pointer(frame), &view, found, error) &&
           (is_page ? finish_stream : copy_painted)(painting, error);
}

gboolean job_paint_copy(Job *job, JobFrameFunc func, gpointer data, GError **error)
{
    Painting painting = {job->task, func, data, job_start_copy(job, error)};
    const gboolean is_copied = painting.copy && copy_follow(painting.copy, error) &&
                               job_read(job, TRUE, paint_frame, &painting, error) &&
                               finish_stream(&painting, error);
    g_clear_pointer(&painting.harness, harness_free);
    g_queue_clear_full(&painting.frames, (GDestroyNotify)frame_free);
    return is_copied;
}
