#include "detect/fusion.h"

#include <string.h>

#include "detect/suppress.h"
#include "geometry/rank.h"

#define SAME_FACE 0.4F    /* an overlap at which two views mean one face */
#define NEAR_TIE 0.05F    /* in score */
#define OPPOSITE_ROLL 100 /* degrees apart */
#define INSIDE 0.6F       /* the share of a box that must lie in a face for it to be part of it */

/* Network pixels. */
#define SMALLEST_CLEAR 12 /* a view that showed a face smaller, */
#define LARGEST_CLEAR 320 /* or larger, says nothing by missing it */
#define SHARP_SIZE 20     /* below this, more detail would help */

/* A second view confirms the best when it has this share of its score. */
#define AGREEMENT 0.75F

typedef struct {
    QnetSighting sighting;
    float least_detail; /* among its views */
} Group;

static GArray *new_array(guint element_size)
{
    return g_array_sized_new(FALSE, FALSE, element_size, QNET_USUAL_CANDIDATES);
}

void qnet_fusion_init(QnetFusion *fusion)
{
    *fusion = (QnetFusion){
        .views = new_array(sizeof(QnetCoverage)),
        .sightings = new_array(sizeof(QnetSighting)),
        .fused = new_array(sizeof(QnetSighting)),
        .ranks = new_array(sizeof(QnetRank)),
        .taken = new_array(sizeof(gboolean)),
        .groups = new_array(sizeof(Group)),
        .near_views = qnet_neighbours_new(QNET_USUAL_CANDIDATES),
        .near_faces = qnet_neighbours_new(QNET_USUAL_CANDIDATES),
    };
}

void qnet_fusion_clear(QnetFusion *fusion)
{
    g_array_unref(fusion->views);
    g_array_unref(fusion->sightings);
    g_array_unref(fusion->fused);
    g_array_unref(fusion->ranks);
    g_array_unref(fusion->taken);
    g_array_unref(fusion->groups);
    qnet_neighbours_free(fusion->near_views);
    qnet_neighbours_free(fusion->near_faces);
}

void qnet_fusion_start(QnetFusion *fusion, QnetRect picture)
{
    fusion->picture = picture;
    g_array_set_size(fusion->views, 0);
    g_array_set_size(fusion->sightings, 0);
    g_array_set_size(fusion->fused, 0);
    qnet_neighbours_clear(fusion->near_views);
}

void qnet_fusion_add_view(QnetFusion *fusion, const QnetCoverage *view)
{
    g_array_append_vals(fusion->views, view, 1);
    qnet_neighbours_add(fusion->near_views, view->area);
}

static const QnetCoverage *get_view(const QnetFusion *fusion, guint index)
{
    return &g_array_index(fusion->views, QnetCoverage, index);
}

/* Whether the box reaches an edge of the area that is not an edge of the picture. */
static gboolean is_cut_off(QnetRect box, QnetRect area, QnetRect picture)
{
    const float slack = MAX(box.width, box.height) / 16;
    const float right = area.x + area.width, bottom = area.y + area.height;

    return (area.x > picture.x && box.x - slack < area.x) ||
           (area.y > picture.y && box.y - slack < area.y) ||
           (right < picture.x + picture.width && box.x + box.width + slack > right) ||
           (bottom < picture.y + picture.height && box.y + box.height + slack > bottom);
}

static gboolean holds(const QnetFusion *fusion, const QnetCoverage *view, const QnetFace *face)
{
    return qnet_face_size(face) <= view->largest &&
           !is_cut_off(face->box, view->area, fusion->picture);
}

static gboolean blurs(const QnetCoverage *view, const QnetFace *face)
{
    return view->detail < 0.99F && qnet_face_size(face) * view->detail < SHARP_SIZE;
}

void qnet_fusion_add_sighting(QnetFusion *fusion, const QnetFace *face, float roll)
{
    const guint index = fusion->views->len - 1;
    const QnetCoverage *const view = get_view(fusion, index);
    const QnetSighting sighting = {*face, roll, index, .blurred = blurs(view, face)};

    if (qnet_rect_shared_area(&face->box, &fusion->picture) > 0 && holds(fusion, view, face))
        g_array_append_val(fusion->sightings, sighting);
}

gboolean qnet_fusion_has_shown(QnetFusion *fusion, const QnetFace *face)
{
    guint n_near;
    const guint *const near = qnet_neighbours_find(fusion->near_views, face->box, &n_near);

    for (guint i = 0; i < n_near; i++) {
        const QnetCoverage *const view = get_view(fusion, near[i]);

        if (!blurs(view, face) && holds(fusion, view, face))
            return TRUE;
    }
    return FALSE;
}

static guint get_turn(const QnetCoverage *view)
{
    return 1U << ((guint)lrintf(view->roll / 90) % QNET_N_TURNS);
}

/* Overlapping tiles show the same pixels, so their agreement is no evidence. */
static gboolean are_unlike(const QnetCoverage *a, const QnetCoverage *b)
{
    return a->mirrored != b->mirrored || get_turn(a) != get_turn(b) ||
           MAX(a->detail, b->detail) > 1.1F * MIN(a->detail, b->detail);
}

/* Whether a view unlike the one that saw the face had a fair chance to see it too. */
static gboolean had_second_chance(QnetFusion *fusion, const QnetSighting *sighting)
{
    const QnetCoverage *const own = get_view(fusion, sighting->view);
    guint n_near;
    const guint *const near = qnet_neighbours_find(fusion->near_views, sighting->face.box, &n_near);

    for (guint i = 0; i < n_near; i++) {
        const QnetCoverage *const view = get_view(fusion, near[i]);
        const float shown = qnet_face_size(&sighting->face) * view->detail;

        if (are_unlike(view, own) && get_turn(view) == get_turn(own) && shown >= SMALLEST_CLEAR &&
            !blurs(view, &sighting->face) && shown <= LARGEST_CLEAR &&
            holds(fusion, view, &sighting->face))
            return TRUE;
    }
    return FALSE;
}

/* The second view moves only the part of the score that is in doubt, so a strong face stays. */
static float combine_scores(float best, float second)
{
    return best + (1 - best) * (second - AGREEMENT * best);
}

/* Few faces lie across their picture, so such a one must be the more convincing. */
static float get_score(const QnetFusion *fusion, const QnetSighting *sighting, guint turns)
{
    const float score = sighting->face.score;

    return get_turn(get_view(fusion, sighting->view)) & turns ? score : score * score;
}

/* A large shape is seen at so many scales that two may agree by chance, whereas a large face is
 * seldom faint. */
static float doubt_large_face(const QnetFace *face, const QnetFusionRule *rule)
{
    const float excess = MIN(qnet_face_size(face) / rule->large_size - 1, 1);

    if (excess <= 0 || face->score >= rule->sure_score)
        return face->score;
    return face->score * (1 - excess * (1 - face->score / rule->sure_score));
}

/* Takes the free sightings that the one at `index` stands for. The box is the mean of those that
 * agree with it. */
static Group gather_group(QnetFusion *fusion, guint index, const QnetFusionRule *rule)
{
    const QnetSighting *const all = (const QnetSighting *)fusion->sightings->data;
    const QnetSighting *const leader = &all[index];
    const QnetCoverage *const own = get_view(fusion, leader->view);
    gboolean *const taken = (gboolean *)fusion->taken->data;
    const float best = get_score(fusion, leader, rule->turns);
    Group group = {*leader, own->detail};
    QnetFace *const face = &group.sighting.face;
    float second = 0, total_weight = best * best;
    guint n_near;
    const guint *const near = qnet_neighbours_find(fusion->near_faces, leader->face.box, &n_near);

    taken[index] = TRUE;
    for (guint i = 0; i < n_near; i++) {
        const QnetSighting *const other = &all[near[i]];
        const QnetCoverage *const view = get_view(fusion, other->view);
        const float overlap = qnet_rect_iou(&leader->face.box, &other->face.box);
        const float score = get_score(fusion, other, rule->turns);

        if (taken[near[i]] || view == own || overlap <= MIN(rule->max_overlap, SAME_FACE))
            continue;
        taken[near[i]] = TRUE;
        if (overlap <= SAME_FACE || !are_unlike(view, own) || score * score <= 0)
            continue;
        if (get_turn(view) == get_turn(own))
            second = MAX(second, score);
        /* A tilted face can pass for another that is tilted the opposite way up. */
        if (get_turn(view) == QNET_TURN_UPRIGHT && get_turn(own) != QNET_TURN_UPRIGHT &&
            score > best - NEAR_TIE &&
            fabsf(remainderf(other->roll - leader->roll, 360)) > OPPOSITE_ROLL) {
            memcpy(face->landmarks, other->face.landmarks, sizeof face->landmarks);
            group.sighting.roll = other->roll;
        }
        total_weight += score * score;
        face->box = qnet_rects_mix(face->box, other->face.box, score * score / total_weight);
        group.least_detail = MIN(group.least_detail, view->detail);
    }

    group.sighting.agreed = second >= AGREEMENT * best;
    face->score = group.sighting.agreed || had_second_chance(fusion, leader)
                      ? combine_scores(best, second)
                      : best;
    face->score = doubt_large_face(face, rule);
    return group;
}

static void gather_groups(QnetFusion *fusion, const QnetFusionRule *rule)
{
    const guint n = fusion->sightings->len;
    QnetRank *const ranks = (QnetRank *)g_array_set_size(fusion->ranks, n)->data;
    gboolean *const taken = (gboolean *)g_array_set_size(fusion->taken, n)->data;

    qnet_neighbours_clear(fusion->near_faces);
    for (guint i = 0; i < n; i++) {
        const QnetSighting *const sighting = &g_array_index(fusion->sightings, QnetSighting, i);

        ranks[i] = (QnetRank){get_score(fusion, sighting, rule->turns), i};
        taken[i] = FALSE;
        qnet_neighbours_add(fusion->near_faces, sighting->face.box);
    }
    qnet_ranks_sort(ranks, n);

    g_array_set_size(fusion->groups, 0);
    for (guint i = 0; i < n; i++) {
        if (!taken[ranks[i].index]) {
            const Group group = gather_group(fusion, ranks[i].index, rule);

            g_array_append_val(fusion->groups, group);
        }
    }
}

/* In a finer view a close-up is too large for the network, which takes parts of it for faces. */
static gboolean is_fragment(QnetFusion *fusion, const Group *group, float sure_score)
{
    const QnetFace *const face = &group->sighting.face;
    const float area = qnet_rect_area(&face->box);
    /* Two views that are sure of a face outweigh one that takes it for part of another. */
    const float least_score = group->sighting.agreed ? face->score : MIN(face->score, sure_score);
    guint n_near;
    const guint *const near = qnet_neighbours_find(fusion->near_faces, face->box, &n_near);

    for (guint i = 0; i < n_near; i++) {
        const Group *const other = &g_array_index(fusion->groups, Group, near[i]);
        const QnetFace *const whole = &other->sighting.face;

        if (!other->sighting.blurred && other->least_detail < group->least_detail &&
            whole->score >= least_score && area < INSIDE * qnet_rect_area(&whole->box) &&
            qnet_rect_shared_area(&face->box, &whole->box) > INSIDE * area)
            return TRUE;
    }
    return FALSE;
}

void qnet_fusion_run(QnetFusion *fusion, const QnetFusionRule *rule)
{
    gather_groups(fusion, rule);

    const guint n = fusion->groups->len;
    const Group *const groups = (const Group *)fusion->groups->data;
    QnetRank *const ranks = (QnetRank *)fusion->ranks->data;

    qnet_neighbours_clear(fusion->near_faces);
    for (guint i = 0; i < n; i++) {
        ranks[i] = (QnetRank){groups[i].sighting.face.score, i};
        qnet_neighbours_add(fusion->near_faces, groups[i].sighting.face.box);
    }
    qnet_ranks_sort(ranks, n);

    g_array_set_size(fusion->fused, 0);
    for (guint i = 0; i < n; i++)
        if (!is_fragment(fusion, &groups[ranks[i].index], rule->sure_score))
            g_array_append_val(fusion->fused, groups[ranks[i].index].sighting);
}
