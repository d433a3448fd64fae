#include "detect/suppress.h"

#include "geometry/neighbours.h"
#include "geometry/rank.h"
#include "geometry/rect.h"

struct QnetSuppressor {
    GArray *ranks; /* QnetRank */
    GArray *taken; /* gboolean, for each candidate */
    QnetNeighbours *neighbours;
};

QnetSuppressor *qnet_suppressor_new(void)
{
    QnetSuppressor *const suppressor = g_new(QnetSuppressor, 1);

    suppressor->ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), QNET_USUAL_CANDIDATES);
    suppressor->taken = g_array_sized_new(FALSE, FALSE, sizeof(gboolean), QNET_USUAL_CANDIDATES);
    suppressor->neighbours = qnet_neighbours_new(QNET_USUAL_CANDIDATES);
    return suppressor;
}

void qnet_suppressor_free(QnetSuppressor *suppressor)
{
    g_array_unref(suppressor->ranks);
    g_array_unref(suppressor->taken);
    qnet_neighbours_free(suppressor->neighbours);
    g_free(suppressor);
}

/* The box that overlaps are measured with. */
static QnetRect get_extent(const QnetFace *face, const QnetSuppressRule *rule)
{
    const float extra = rule->method == QNET_SUPPRESSION_GREEDY_PLUS_ONE ? 1 : 0;

    return (QnetRect){face->box.x, face->box.y, face->box.width + extra, face->box.height + extra};
}

static void pull_towards(QnetFace *mean, const QnetFace *face, float share)
{
    mean->box = qnet_rects_mix(mean->box, face->box, share);
    for (int i = 0; i < QNET_N_LANDMARKS; i++)
        mean->landmarks[i] = qnet_points_mix(mean->landmarks[i], face->landmarks[i], share);
}

/* Takes the free candidates that overlap `face` too much. */
static void absorb_neighbours(QnetSuppressor *suppressor, const QnetFace *candidates,
                              const QnetSuppressRule *rule, QnetFace *face)
{
    gboolean *const taken = (gboolean *)suppressor->taken->data;
    const QnetRect extent = get_extent(face, rule);
    float weight = face->score;
    guint n_near;
    const guint *const near = qnet_neighbours_find(suppressor->neighbours, extent, &n_near);

    for (guint i = 0; i < n_near; i++) {
        const QnetFace *const other = &candidates[near[i]];
        const QnetRect other_extent = get_extent(other, rule);

        if (taken[near[i]] || qnet_rect_iou(&extent, &other_extent) <= rule->max_overlap)
            continue;
        taken[near[i]] = TRUE;
        if (rule->method == QNET_SUPPRESSION_WEIGHTED && other->score > 0 &&
            other->score >= rule->least_weighed) {
            weight += other->score;
            pull_towards(face, other, other->score / weight);
        }
    }
}

void qnet_suppress(QnetSuppressor *suppressor, const GArray *candidates,
                   const QnetSuppressRule *rule, GArray *faces)
{
    const guint n = candidates->len;
    const QnetFace *const all = (const QnetFace *)candidates->data;
    QnetRank *const ranks = (QnetRank *)g_array_set_size(suppressor->ranks, n)->data;
    gboolean *const taken = (gboolean *)g_array_set_size(suppressor->taken, n)->data;

    qnet_neighbours_clear(suppressor->neighbours);
    for (guint i = 0; i < n; i++) {
        ranks[i] = (QnetRank){all[i].score, i};
        taken[i] = FALSE;
        qnet_neighbours_add(suppressor->neighbours, get_extent(&all[i], rule));
    }
    qnet_ranks_sort(ranks, n);

    g_array_set_size(faces, 0);
    for (guint i = 0; i < n; i++) {
        QnetFace face = all[ranks[i].index];

        if (taken[ranks[i].index])
            continue;
        taken[ranks[i].index] = TRUE;
        if (rule->max_overlap < 1)
            absorb_neighbours(suppressor, all, rule, &face);
        g_array_append_val(faces, face);
    }
}
