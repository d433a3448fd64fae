#include "footage.h"

#include "plan/follow.h"

#define FOLLOW_SECONDS 10 /* each way */

struct Footage {
    GCancellable *cancellable;

    GMutex lock;
    char *identity; /* of the open source */
    Input *input;
    Reader *reader;
    Frame *frame;
};

Footage *footage_new(GCancellable *cancellable)
{
    Footage *footage = g_new0(Footage, 1);
    footage->cancellable = g_object_ref(cancellable);
    g_mutex_init(&footage->lock);
    return footage;
}

static void close_source(Footage *footage)
{
    g_clear_pointer(&footage->frame, frame_free);
    g_clear_pointer(&footage->reader, reader_free);
    g_clear_pointer(&footage->input, input_free);
    g_clear_pointer(&footage->identity, g_free);
}

void footage_free(Footage *footage)
{
    close_source(footage);
    g_mutex_clear(&footage->lock);
    g_object_unref(footage->cancellable);
    g_free(footage);
}

static gboolean open_source(Footage *footage, PlanFile *file, const Plan *plan, GError **error)
{
    g_autofree char *identity = plan_file_check_source(file, plan, error);
    if (!identity)
        return FALSE;
    if (footage->reader && g_str_equal(identity, footage->identity))
        return TRUE;

    const ReaderOptions options = {.cancellable = footage->cancellable, .n_frames = plan->n_frames};
    close_source(footage);
    footage->identity = g_steal_pointer(&identity);
    footage->input = plan_file_new_input(file, plan);
    footage->reader = reader_open(footage->input, &options, error);
    return footage->reader != NULL;
}

static gboolean decode(Footage *footage, int index, GError **error)
{
    GError *failure = NULL;

    g_clear_pointer(&footage->frame, frame_free);
    if (reader_seek(footage->reader, index, &failure))
        footage->frame = reader_read(footage->reader, &failure);
    if (footage->frame)
        return TRUE;

    if (failure)
        g_propagate_error(error, failure);
    else
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND, "there is no frame %d", index);
    close_source(footage);
    return FALSE;
}

Frame *footage_read(Footage *footage, PlanFile *file, const Plan *plan, int index, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&footage->lock);
    if (!open_source(footage, file, plan, error))
        return NULL;

    const gboolean is_kept = footage->frame && footage->frame->index == (guint64)index;
    return is_kept || decode(footage, index, error) ? frame_copy(footage->frame) : NULL;
}

GArray *footage_follow(Footage *footage, PlanFile *file, const Plan *plan, Keyframe start,
                       GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&footage->lock);
    if (!open_source(footage, file, plan, error))
        return NULL;

    const int reach = (int)MIN(FOLLOW_SECONDS * footage->reader->frame_rate, plan->n_frames);
    GArray *keyframes = plan_follow_box(plan, footage->reader, start, reach, error);
    if (!keyframes)
        close_source(footage);
    return keyframes;
}
