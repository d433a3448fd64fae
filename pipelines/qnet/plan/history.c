#include "history.h"

#include "boxes.h"

#define MAX_BYTES (64 << 20)
#define MAX_OVERLAP 0.5F /* of a followed box with a face that was seen */

typedef struct {
    Thumbnail *thumbnail;
    GArray *faces;
} Entry;

struct History {
    GArray *entries; /* oldest first */
    int newest;
};

static void entry_clear(gpointer data)
{
    Entry *const entry = data;

    g_free(entry->thumbnail);
    g_array_unref(entry->faces);
}

History *history_new(void)
{
    History *const history = g_new0(History, 1);

    history->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(history->entries, entry_clear);
    return history;
}

void history_free(History *history)
{
    g_array_unref(history->entries);
    g_free(history);
}

void history_clear(History *history)
{
    g_array_set_size(history->entries, 0);
}

static int get_oldest(const History *history)
{
    return history->newest + 1 - (int)history->entries->len;
}

void history_add(History *history, int index, Thumbnail *thumbnail, GArray *faces)
{
    const Entry entry = {thumbnail, faces};

    if ((gsize)history->entries->len * thumbnail->width * thumbnail->height > MAX_BYTES)
        g_array_remove_index(history->entries, 0);
    g_array_append_val(history->entries, entry);
    history->newest = index;
}

void history_trim(History *history, const Timeline *timeline, gint64 span)
{
    while (!timeline_is_within(timeline, get_oldest(history), history->newest, span))
        g_array_remove_index(history->entries, 0);
}

static gboolean is_on_a_face(const Entry *entry, QnetRect box)
{
    for (guint i = 0; i < entry->faces->len; i++)
        if (qnet_rect_overlap(&box, &g_array_index(entry->faces, QnetRect, i)) > MAX_OVERLAP)
            return TRUE;
    return FALSE;
}

gboolean history_follow(const History *history, int index, Follower *follower, Step *step)
{
    Follower moved = *follower;
    FollowResult result = FOLLOW_LOST;

    if (index >= get_oldest(history)) {
        const Entry *const entry =
            &g_array_index(history->entries, Entry, index - get_oldest(history));

        result = follower_step(&moved, entry->thumbnail);
        /* Whoever passes in front must not carry the cover off. */
        if (result == FOLLOW_FOUND && is_on_a_face(entry, moved.box))
            result = FOLLOW_LOST;
    }
    if (result == FOLLOW_FOUND)
        *follower = moved;
    else
        follower->n_lost++;
    *step = (Step){follower_get_cover(follower), .lost = result != FOLLOW_FOUND};
    return result != FOLLOW_LEFT;
}
