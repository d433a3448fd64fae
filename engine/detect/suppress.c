#include "detect/suppress.h"

#include "geometry/rank.h"
#include "geometry/rect.h"

struct QnetSuppressor {
    GArray *ranks; /* QnetRank */

    /* For each survivor. */
    QnetRect leaders[QNET_MAX_FACES]; /* the box that overlaps are measured with */
    float weights[QNET_MAX_FACES];    /* the sum of its group's scores */
};

QnetSuppressor *qnet_suppressor_new(void)
{
    QnetSuppressor *const suppressor = g_new(QnetSuppressor, 1);

    suppressor->ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), QNET_MAX_CANDIDATES);
    return suppressor;
}

void qnet_suppressor_free(QnetSuppressor *suppressor)
{
    g_array_unref(suppressor->ranks);
    g_free(suppressor);
}

static void pull_towards(QnetFace *mean, const QnetFace *face, float share)
{
    mean->box.x += (face->box.x - mean->box.x) * share;
    mean->box.y += (face->box.y - mean->box.y) * share;
    mean->box.width += (face->box.width - mean->box.width) * share;
    mean->box.height += (face->box.height - mean->box.height) * share;
    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        mean->landmarks[i].x += (face->landmarks[i].x - mean->landmarks[i].x) * share;
        mean->landmarks[i].y += (face->landmarks[i].y - mean->landmarks[i].y) * share;
    }
}

static const QnetRank *rank_candidates(QnetSuppressor *suppressor, const GArray *candidates)
{
    g_array_set_size(suppressor->ranks, candidates->len);

    QnetRank *const ranks = (QnetRank *)suppressor->ranks->data;
    for (guint i = 0; i < candidates->len; i++)
        ranks[i] = (QnetRank){g_array_index(candidates, QnetFace, i).score, i};
    qnet_ranks_sort(ranks, candidates->len);
    return ranks;
}

void qnet_suppress(QnetSuppressor *suppressor, const GArray *candidates, QnetSuppression method,
                   float max_overlap, GArray *faces)
{
    const QnetRank *const ranks = rank_candidates(suppressor, candidates);
    const float extra = method == QNET_SUPPRESSION_GREEDY_PLUS_ONE ? 1 : 0;

    g_array_set_size(faces, 0);
    for (guint i = 0; i < MIN(candidates->len, QNET_MAX_CANDIDATES); i++) {
        const QnetFace *const face = &g_array_index(candidates, QnetFace, ranks[i].index);
        const QnetRect box = {face->box.x, face->box.y, face->box.width + extra,
                              face->box.height + extra};
        guint group = 0;

        while (group < faces->len &&
               qnet_rect_iou(&suppressor->leaders[group], &box) <= max_overlap)
            group++;
        if (group == QNET_MAX_FACES)
            break;

        if (group == faces->len) {
            suppressor->leaders[group] = box;
            suppressor->weights[group] = face->score;
            g_array_append_vals(faces, face, 1);
        } else if (method == QNET_SUPPRESSION_WEIGHTED && face->score > 0) {
            suppressor->weights[group] += face->score;
            pull_towards(&g_array_index(faces, QnetFace, group), face,
                         face->score / suppressor->weights[group]);
        }
    }
}
