#include "detect/pyramid.h"

#include "detect/regions.h"
#include "detect/tiles.h"

#define COARSEST_SIDE 320 /* a face that fills the picture is easy at this size */
#define SMALL_FACE 32     /* pixels: few scales show such a face, so it also gets a mirrored view */
#define LARGE_SHARE 0.2F  /* of the picture's side, from which a face is large */
#define MANY_TILES 8
#define ENOUGH_VOTES 0.25F /* about one clear face */

/* A face that fits the overlap is whole in some tile, and every face does so at two scales. */
static const QnetTileShape tile_shape = {1088, 1088, .overlap = 64, .min_count = 1};

int qnet_turn_votes_get_best(const QnetTurnVotes *votes)
{
    int best = 0;

    for (int turn = 1; turn < QNET_N_TURNS; turn++)
        if (votes->votes[turn] > MAX(votes->votes[best], ENOUGH_VOTES / 4))
            best = turn;
    return best;
}

/* Those with half the votes of the best. A face is seen faintly in the wrong turns too. */
static guint get_favourites(const QnetTurnVotes *votes)
{
    const int best = qnet_turn_votes_get_best(votes);
    guint turns = 1U << best;

    for (int turn = 0; turn < QNET_N_TURNS; turn++)
        if (votes->votes[turn] > MAX(votes->votes[best] / 2, turn ? ENOUGH_VOTES / 4 : 0))
            turns |= 1U << turn;
    return turns;
}

guint qnet_turn_votes_get_likely(const QnetTurnVotes *votes)
{
    return get_favourites(votes) | QNET_TURN_UPRIGHT;
}

/* Only the right turn gives scores near 1, so those count by far the most. */
static float count_votes(const QnetViewer *viewer, guint first_sighting)
{
    const GArray *const sightings = viewer->fusion.sightings;
    const float threshold = viewer->head->threshold;
    float votes = 0;

    for (guint i = first_sighting; i < sightings->len; i++) {
        const float score = g_array_index(sightings, QnetSighting, i).face.score;
        const float margin = score > threshold ? (score - threshold) / (1 - threshold) : 0;

        votes += margin * margin * margin;
    }
    return votes;
}

static gboolean search_tiles(QnetViewer *viewer, double scale, int turn, gboolean mirrored,
                             float largest, GError **error)
{
    const QnetFrame turned = qnet_frame_turn(viewer->frame, turn, mirrored);
    const QnetTiling tiling = qnet_tiling_new(&turned, viewer->input, scale, &tile_shape);

    /* A large picture saves more by dropping the other scales' networks than by keeping them. */
    if (tiling.n_tiles > MANY_TILES)
        qnet_networks_release(viewer->networks);
    for (int i = 0; i < tiling.n_tiles; i++) {
        const QnetView view = qnet_tiling_get_view(&tiling, i);

        if (qnet_regions_reach(viewer->options, qnet_area_to_rect(view.scaling.source)) &&
            !qnet_viewer_look(viewer, &view, largest, error))
            return FALSE;
    }
    return TRUE;
}

static guint choose_turns(const QnetTurnVotes *votes, double scale, double finest_turned)
{
    if (scale > finest_turned && votes->votes[qnet_turn_votes_get_best(votes)] >= ENOUGH_VOTES)
        return qnet_turn_votes_get_likely(votes);
    return QNET_ALL_TURNS;
}

static double get_coarsest_scale(const QnetViewer *viewer)
{
    const QnetInputRule *const input = viewer->input;
    const int side =
        input->width ? MIN(MIN(input->width, input->height), COARSEST_SIDE) : COARSEST_SIDE;
    double scale = 1;

    while (scale * MAX(viewer->fusion.picture.width, viewer->fusion.picture.height) > side)
        scale /= 2;
    return scale;
}

gboolean qnet_pyramid_search(QnetViewer *viewer, double finest_turned, QnetTurnVotes *votes,
                             GError **error)
{
    for (int level = ilogb(get_coarsest_scale(viewer)); level <= 0; level++) {
        const double scale = ldexp(1, level);
        const guint turns = choose_turns(votes, scale, finest_turned);
        const gboolean mirrored = level % 2 != 0; /* so that neighbouring scales err differently */

        for (int turn = 0; turn < QNET_N_TURNS; turn++) {
            const guint first_sighting = viewer->fusion.sightings->len;

            if (turns & 1U << turn && !search_tiles(viewer, scale, turn, mirrored, INFINITY, error))
                return FALSE;
            if (turns == QNET_ALL_TURNS)
                votes->votes[turn] += count_votes(viewer, first_sighting);
        }
    }
    return TRUE;
}

gboolean qnet_pyramid_search_thoroughly(QnetViewer *viewer, GError **error)
{
    QnetTurnVotes votes = {0};

    if (!qnet_pyramid_search(viewer, 0.5, &votes, error))
        return FALSE;
    for (int turn = 0; turn < QNET_N_TURNS; turn++)
        if (get_favourites(&votes) & 1U << turn &&
            !(search_tiles(viewer, 1, turn, TRUE, SMALL_FACE, error) &&
              search_tiles(viewer, 2, turn, TRUE, INFINITY, error)))
            return FALSE;
    qnet_viewer_fuse(viewer, qnet_turn_votes_get_likely(&votes),
                     sqrtf(qnet_rect_area(&viewer->fusion.picture)) * LARGE_SHARE);
    return TRUE;
}
