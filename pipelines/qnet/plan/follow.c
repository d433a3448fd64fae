#include "follow.h"

#include "follower.h"
#include "keyframes.h"

#define MAX_LOST 5      /* frames for which the box may be hidden */
#define CHUNK_FRAMES 50 /* that are decoded at a time, to be followed through backwards */

/* The way of a box in one direction. */
typedef struct {
    Follower follower;
    GArray *boxes; /* QnetRect, nearest first */
    gboolean has_ended;
} Way;

static void way_step(Way *way, const Thumbnail *thumbnail)
{
    const FollowResult result = follower_step(&way->follower, thumbnail);
    const QnetRect box = follower_get_cover(&way->follower);

    way->has_ended = result == FOLLOW_LEFT || way->follower.n_lost > MAX_LOST;
    if (!way->has_ended)
        g_array_append_val(way->boxes, box);
}

/* NULL at the end too. */
static Thumbnail *read_thumbnail(Reader *reader, GError **error)
{
    g_autoptr(Frame) frame = reader_read(reader, error);
    QnetFrame view;

    return frame && frame_view(frame, BACKDROP_WHITE, &view, error) ? thumbnail_new(&view) : NULL;
}

static void follow_forwards(Way *way, Reader *reader, int n_frames, GError **error)
{
    for (int i = 0; i < n_frames && !way->has_ended; i++) {
        g_autofree Thumbnail *thumbnail = read_thumbnail(reader, error);

        if (!thumbnail)
            return;
        way_step(way, thumbnail);
    }
}

/* Through `range`, from its last frame to its first. */
static void follow_backwards(Way *way, Reader *reader, FrameRange range, GError **error)
{
    for (int last = range.last; last >= range.first && !way->has_ended; last -= CHUNK_FRAMES) {
        const int first = MAX(last + 1 - CHUNK_FRAMES, range.first);
        g_autoptr(GPtrArray) chunk = g_ptr_array_new_with_free_func(g_free);

        if (!reader_seek(reader, first, error))
            return;
        for (int frame = first; frame <= last; frame++) {
            Thumbnail *const thumbnail = read_thumbnail(reader, error);

            if (!thumbnail)
                return;
            g_ptr_array_add(chunk, thumbnail);
        }
        for (guint i = chunk->len; i-- > 0 && !way->has_ended;)
            way_step(way, chunk->pdata[i]);
    }
}

static FrameRange get_range(const Plan *plan, int frame, int reach)
{
    FrameRange range = {MAX(frame - reach, 0), frame + MIN(reach, G_MAXINT - frame)};

    for (guint i = 0; i < plan->cuts->len; i++) {
        const int cut = g_array_index(plan->cuts, int, i);

        if (cut <= frame)
            range.first = MAX(range.first, cut);
        else
            range.last = MIN(range.last, cut - 1);
    }
    return range;
}

static GArray *fit_ways(const Way *backwards, Keyframe start, const Way *forwards)
{
    GArray *const keyframes = g_array_new(FALSE, FALSE, sizeof(Keyframe));
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(QnetRect));

    for (guint i = backwards->boxes->len; i-- > 0;)
        g_array_append_val(boxes, g_array_index(backwards->boxes, QnetRect, i));
    g_array_append_val(boxes, start.box);
    /* Fitted in two halves, so that the box that was drawn stays as it is. */
    keyframes_fit(keyframes, start.frame + 1 - (int)boxes->len, (QnetRect *)boxes->data,
                  (int)boxes->len);
    g_array_set_size(keyframes, keyframes->len - 1);
    g_array_prepend_val(forwards->boxes, start.box);
    keyframes_fit(keyframes, start.frame, (QnetRect *)forwards->boxes->data,
                  (int)forwards->boxes->len);
    return keyframes;
}

GArray *plan_follow_box(const Plan *plan, Reader *reader, Keyframe start, int reach, GError **error)
{
    const FrameRange range = get_range(plan, start.frame, reader->has_pages ? 0 : reach);
    g_autoptr(GError) failure = NULL;

    if (!reader_seek(reader, start.frame, error))
        return NULL;

    g_autofree Thumbnail *thumbnail = read_thumbnail(reader, &failure);
    if (!thumbnail) {
        if (!failure)
            failure =
                g_error_new(QNET_ERROR, QNET_ERROR_INVALID, "there is no frame %d", start.frame);
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }

    g_autoptr(GArray) later = g_array_new(FALSE, FALSE, sizeof(QnetRect));
    g_autoptr(GArray) earlier = g_array_new(FALSE, FALSE, sizeof(QnetRect));
    start.box = plan_round_box(start.box);
    Way forwards = {follower_start(thumbnail, start.box), later};
    Way backwards = {forwards.follower, earlier};

    follow_forwards(&forwards, reader, range.last - start.frame, &failure);
    if (!failure)
        follow_backwards(&backwards, reader, (FrameRange){range.first, start.frame - 1}, &failure);
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    return fit_ways(&backwards, start, &forwards);
}
