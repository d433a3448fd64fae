#include "detect/sweep.h"

#include "detect/passes.h"
#include "detect/regions.h"
#include "detect/tiles.h"
#include "geometry/rank.h"

#define MAX_TILINGS 8
#define EASY_SIZE 48 /* network pixels: the usual pass needs no tile's help with a larger face */

/* The close looks of a frame, together. Those of a deep sweep may be DEEP_FACTOR times as many. */
#define LOOK_SHARE 0.5 /* of the usual pass's pixels */
#define MAX_LOOK_PIXELS (16 * 64 * 64)
#define MIN_LOOKS 2
#define DEEP_FACTOR 8

/* Degrees. */
#define LEAST_TILT 20 /* less is no trouble to the network, and may be the landmarks' noise */
#define LOST_TILT 30  /* tried each way on a face that has gone */

#define PYRAMID_PERIOD 0.33F /* seconds */
#define VOTE_DECAY 0.75F     /* from one pyramid to the next */

/* A twelfth of a 1080p frame, which costs a little less than the usual pass. */
static const QnetTileShape tile_shape = {512, 384, .overlap = 32, .min_count = 3};

/* A place that may get a close look. */
typedef struct {
    QnetFace face;
    float roll;
} Target;

void qnet_sweep_init(QnetSweep *sweep)
{
    *sweep = (QnetSweep){
        .round = g_array_new(FALSE, FALSE, sizeof(QnetRank)),
        .targets = g_array_sized_new(FALSE, FALSE, sizeof(Target), QNET_USUAL_CANDIDATES),
        .ranks = g_array_sized_new(FALSE, FALSE, sizeof(QnetRank), QNET_USUAL_CANDIDATES),
    };
    qnet_leads_init(&sweep->leads);
}

void qnet_sweep_clear(QnetSweep *sweep)
{
    qnet_leads_clear(&sweep->leads);
    g_array_unref(sweep->round);
    g_array_unref(sweep->targets);
    g_array_unref(sweep->ranks);
}

void qnet_sweep_restart(QnetSweep *sweep)
{
    g_array_set_size(sweep->leads.leads, 0);
    g_array_set_size(sweep->round, 0);
    sweep->votes = (QnetTurnVotes){0};
    sweep->until_pyramid = 0;
}

/* A round has the full-size tiles, and those of any coarser scale with twice the usual detail. */
static int list_tilings(const QnetViewer *viewer, double usual_detail, QnetTiling *tilings)
{
    int n_tilings = 0;

    for (; n_tilings < MAX_TILINGS; n_tilings++) {
        const double scale = ldexp(1, -n_tilings);

        if (scale < (n_tilings ? 2 : QNET_MIN_ZOOM) * usual_detail)
            break;
        tilings[n_tilings] = qnet_tiling_new(viewer->frame, viewer->input, scale, &tile_shape);
    }
    return n_tilings;
}

/* Tiles are counted from the coarsest. */
static QnetView get_tile(const QnetTiling *tilings, int n_tilings, int index)
{
    int level = n_tilings - 1;

    for (; level > 0 && index >= tilings[level].n_tiles; level--)
        index -= tilings[level].n_tiles;
    return qnet_tiling_get_view(&tilings[level], index);
}

/* How likely a tile is to add faces, by what the usual pass made out there. */
static float get_promise(const QnetFusion *fusion, QnetRect area)
{
    float promise = 0;

    for (guint i = 0; i < fusion->sightings->len; i++) {
        const QnetSighting *const sighting = &g_array_index(fusion->sightings, QnetSighting, i);

        promise +=
            sighting->blurred && qnet_rect_contains(&area, qnet_rect_centre(&sighting->face.box));
    }
    return promise;
}

/* The order lasts for the scene, so that no tile waits for more than one round. */
static void order_tiles(QnetSweep *sweep, const QnetFusion *fusion, const QnetTiling *tilings,
                        int n_tilings)
{
    guint n_tiles = 0;

    for (int i = 0; i < n_tilings; i++)
        n_tiles += tilings[i].n_tiles;
    if (n_tiles == sweep->round->len)
        return;

    QnetRank *const round = (QnetRank *)g_array_set_size(sweep->round, n_tiles)->data;
    for (guint i = 0; i < n_tiles; i++) {
        const QnetArea area = get_tile(tilings, n_tilings, i).scaling.source;

        round[i] = (QnetRank){get_promise(fusion, qnet_area_to_rect(area)), i};
    }
    qnet_ranks_sort(round, n_tiles);
    sweep->next_tile = 0;
}

static gboolean look_at_next_tile(QnetSweep *sweep, QnetViewer *viewer, double usual_detail,
                                  GError **error)
{
    QnetTiling tilings[MAX_TILINGS];
    const int n_tilings = list_tilings(viewer, usual_detail, tilings);

    order_tiles(sweep, &viewer->fusion, tilings, n_tilings);
    for (guint i = 0; i < sweep->round->len; i++) {
        const QnetRank tile = g_array_index(sweep->round, QnetRank, sweep->next_tile);
        const QnetView view = get_tile(tilings, n_tilings, tile.index);

        sweep->next_tile = (sweep->next_tile + 1) % sweep->round->len;
        if (qnet_regions_reach(viewer->options, qnet_area_to_rect(view.scaling.source)))
            return qnet_viewer_look(viewer, &view, EASY_SIZE / usual_detail, error);
    }
    return TRUE;
}

static gboolean search_pyramid(QnetSweep *sweep, QnetViewer *viewer, float elapsed, GError **error)
{
    sweep->until_pyramid -= elapsed;
    if (sweep->until_pyramid > 0)
        return TRUE;
    sweep->until_pyramid = PYRAMID_PERIOD;
    for (int turn = 0; turn < QNET_N_TURNS; turn++)
        sweep->votes.votes[turn] *= VOTE_DECAY;
    return qnet_pyramid_search(viewer, 1, &sweep->votes, error);
}

static float ignore_slight_tilt(float roll)
{
    const float square_roll = 90 * roundf(roll / 90);

    return fabsf(roll - square_roll) < LEAST_TILT ? square_roll : roll;
}

static void add_target(QnetSweep *sweep, const QnetViewer *viewer, const QnetFace *face, float roll,
                       float urgency)
{
    const Target target = {*face, ignore_slight_tilt(roll)};
    const QnetRank rank = {urgency, sweep->targets->len};

    if (qnet_regions_reach(viewer->options, face->box)) {
        g_array_append_val(sweep->targets, target);
        g_array_append_val(sweep->ranks, rank);
    }
}

/* Leads that this frame has not shown yet. Urgency is in frames of waiting, by a sure face. */
static void add_lead_targets(QnetSweep *sweep, const QnetViewer *viewer, float elapsed)
{
    static const float tilts[] = {0, 0, LOST_TILT, -LOST_TILT};

    for (guint i = 0; i < sweep->leads.leads->len; i++) {
        const QnetLead *const lead = &g_array_index(sweep->leads.leads, QnetLead, i);
        /* The second sighting shows whether a face is real. */
        const float weight = !lead->strong ? lead->face.score / 2 : lead->n_sightings == 1 ? 4 : 1;

        if (!lead->found)
            add_target(sweep, viewer, &lead->face,
                       lead->roll + tilts[lead->n_misses % G_N_ELEMENTS(tilts)],
                       weight * lead->unchecked / elapsed / (1 + lead->n_misses));
    }
}

/* Sightings that a second opinion may make or break, the more so the nearer the threshold. */
static void add_sighting_targets(QnetSweep *sweep, const QnetViewer *viewer)
{
    const QnetFusion *const fusion = &viewer->fusion;
    const float threshold = viewer->head->threshold;

    for (guint i = 0; i < fusion->fused->len; i++) {
        const QnetSighting *const sighting = &g_array_index(fusion->fused, QnetSighting, i);
        const float score = sighting->face.score;
        const float least = qnet_viewer_get_doubtful_score(viewer) / (sighting->blurred ? 2 : 1);

        if (score >= least &&
            score < (sighting->agreed ? threshold : qnet_viewer_get_clear_score(viewer)))
            add_target(sweep, viewer, &sighting->face, sighting->roll,
                       MIN(score, 2 * threshold - score));
    }
}

/* Whether a close look of this frame, from `first_view` on, suits the target as well as its own. */
static gboolean is_in_a_look(const QnetFusion *fusion, guint first_view, const Target *target)
{
    const float size = qnet_face_size(&target->face);
    const QnetRect needed = qnet_square_around(qnet_rect_centre(&target->face.box), 0.7F * size);

    for (guint i = first_view; i < fusion->views->len; i++) {
        const QnetCoverage *const view = &g_array_index(fusion->views, QnetCoverage, i);

        if (qnet_rect_encloses(&view->area, &needed) && view->area.width < 4 * size &&
            fabsf(view->roll - target->roll) < LEAST_TILT)
            return TRUE;
    }
    return FALSE;
}

static gboolean look_at_targets(QnetSweep *sweep, QnetViewer *viewer, double *budget,
                                GError **error)
{
    QnetRank *const ranks = (QnetRank *)sweep->ranks->data;
    const guint first_view = viewer->fusion.views->len;

    qnet_ranks_sort(ranks, sweep->ranks->len);
    for (guint i = 0; i < sweep->ranks->len; i++) {
        const Target *const target = &g_array_index(sweep->targets, Target, ranks[i].index);

        if (*budget <= 0 && viewer->fusion.views->len >= first_view + MIN_LOOKS)
            break;
        if (is_in_a_look(&viewer->fusion, first_view, target))
            continue;

        const QnetCrop crop = qnet_viewer_frame_face(viewer, &target->face, target->roll);
        if (!qnet_viewer_look_closely(viewer, &crop, error))
            return FALSE;
        *budget -= crop.width * crop.height;
    }
    return TRUE;
}

/* A small face that has just gone from its place may be too fast for a close look, and the usual
 * pass would not show where it went. */
static gboolean look_around_lost_leads(QnetSweep *sweep, QnetViewer *viewer, double usual_detail,
                                       double budget, GError **error)
{
    for (guint i = 0; i < sweep->leads.leads->len; i++) {
        QnetLead *const lead = &g_array_index(sweep->leads.leads, QnetLead, i);

        if (lead->found || lead->n_misses || !lead->strong ||
            qnet_face_size(&lead->face) * usual_detail > EASY_SIZE ||
            !qnet_fusion_has_shown(&viewer->fusion, &lead->face))
            continue;

        const QnetCrop crop =
            qnet_viewer_frame_surroundings(viewer, &lead->face, ignore_slight_tilt(lead->roll));
        budget -= crop.width * crop.height;
        if (budget < 0)
            break;
        if (!qnet_viewer_look_closely(viewer, &crop, error))
            return FALSE;
        lead->sought = TRUE;
    }
    return TRUE;
}

gboolean qnet_sweep_search(QnetSweep *sweep, QnetViewer *viewer, const QnetView *usual,
                           gboolean deep, float elapsed, GError **error)
{
    const double usual_detail = qnet_view_get_detail(usual);
    double budget =
        MIN(LOOK_SHARE * usual->width * usual->height, MAX_LOOK_PIXELS) * (deep ? DEEP_FACTOR : 1);

    if (deep ? !search_pyramid(sweep, viewer, elapsed, error)
             : !look_at_next_tile(sweep, viewer, usual_detail, error))
        return FALSE;

    const guint turns = qnet_turn_votes_get_likely(&sweep->votes);
    qnet_viewer_fuse(viewer, turns, INFINITY);
    qnet_leads_advance(&sweep->leads, elapsed);
    qnet_leads_match(&sweep->leads, viewer);

    g_array_set_size(sweep->targets, 0);
    g_array_set_size(sweep->ranks, 0);
    add_lead_targets(sweep, viewer, elapsed);
    add_sighting_targets(sweep, viewer);
    if (!look_at_targets(sweep, viewer, &budget, error))
        return FALSE;
    qnet_viewer_fuse(viewer, turns, INFINITY);
    qnet_leads_match(&sweep->leads, viewer);

    const guint n_views = viewer->fusion.views->len;
    if (!look_around_lost_leads(sweep, viewer, usual_detail, budget, error))
        return FALSE;
    if (viewer->fusion.views->len > n_views)
        qnet_viewer_fuse(viewer, turns, INFINITY);
    qnet_leads_update(&sweep->leads, viewer);
    return TRUE;
}
