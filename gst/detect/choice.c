#include "choice.h"

#include <gst/gst.h>

#define CLEAR_LEAD 0.07F /* in score: more than two good faces differ by */
#define PATIENCE GST_SECOND
#define NEVER (-1)

typedef struct {
    guint64 id;
    gboolean chosen;
    gint64 leading_since; /* over the worst that is chosen */
} Contender;

struct Choice {
    GArray *last; /* Contender, by id */
    GArray *now;  /* Contender, for each face */
};

Choice *choice_new(void)
{
    Choice *const choice = g_new(Choice, 1);

    choice->last = g_array_new(FALSE, FALSE, sizeof(Contender));
    choice->now = g_array_new(FALSE, FALSE, sizeof(Contender));
    return choice;
}

void choice_free(Choice *choice)
{
    g_array_unref(choice->last);
    g_array_unref(choice->now);
    g_free(choice);
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    const guint64 first = ((const Contender *)a)->id, second = ((const Contender *)b)->id;

    return (first > second) - (first < second);
}

/* Those who had places keep them, and the best of the others take any that are free. */
static void fill_places(Choice *choice, const GArray *faces, guint n_places)
{
    Contender *const now = (Contender *)g_array_set_size(choice->now, faces->len)->data;

    for (guint i = 0; i < faces->len; i++) {
        guint known;

        now[i] = (Contender){g_array_index(faces, QnetFace, i).id, FALSE, NEVER};
        if (g_array_binary_search(choice->last, &now[i], compare_ids, &known))
            now[i] = g_array_index(choice->last, Contender, known);
        now[i].chosen &= n_places > 0;
        n_places -= now[i].chosen;
    }
    for (guint i = 0; i < faces->len && n_places > 0; i++) {
        n_places -= !now[i].chosen;
        now[i].chosen = TRUE;
    }
}

static void hear_challenges(Choice *choice, const GArray *faces, gint64 time)
{
    const QnetFace *const all = (const QnetFace *)faces->data;
    Contender *const now = (Contender *)choice->now->data;
    guint worst = faces->len - 1;

    for (guint i = 0; i < faces->len; i++) {
        while (!now[worst].chosen)
            worst--;
        if (now[i].chosen || all[i].score < all[worst].score + CLEAR_LEAD) {
            now[i].leading_since = NEVER;
        } else if (now[i].leading_since == NEVER) {
            now[i].leading_since = time;
        } else if (time - now[i].leading_since >= (gint64)PATIENCE) {
            now[i] = (Contender){all[i].id, TRUE, NEVER};
            now[worst].chosen = FALSE;
        }
    }
}

void choice_make(Choice *choice, GArray *faces, guint n_places, gint64 time, GArray *rest)
{
    guint n_kept = 0;

    fill_places(choice, faces, n_places);
    hear_challenges(choice, faces, time);
    for (guint i = 0; i < faces->len; i++) {
        const QnetFace face = g_array_index(faces, QnetFace, i);

        if (g_array_index(choice->now, Contender, i).chosen)
            g_array_index(faces, QnetFace, n_kept++) = face;
        else
            g_array_append_val(rest, face);
    }
    g_array_set_size(faces, n_kept);

    GArray *const spare = choice->last;
    choice->last = choice->now;
    choice->now = spare;
    g_array_sort(choice->last, compare_ids);
}
