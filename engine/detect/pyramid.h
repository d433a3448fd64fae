/* Searches all of a frame, in tiles at every scale, whichever way up it is. */
#pragma once

#include "detect/viewer.h"

/* The evidence for each way up. Start from zeros. */
typedef struct {
    float votes[QNET_N_TURNS];
} QnetTurnVotes;

/* The turns that the picture may have. Upright is always one. */
guint qnet_turn_votes_get_likely(const QnetTurnVotes *votes);

/* In right angles clockwise. */
int qnet_turn_votes_get_best(const QnetTurnVotes *votes);

/* The scales halve from full size down. Those up to `finest_turned` are searched in all four turns,
 * and so are finer ones until the votes, which this adds to, favour some. */
gboolean qnet_pyramid_search(QnetViewer *viewer, double finest_turned, QnetTurnVotes *votes,
                             GError **error);

/* The same for a picture alone, which is also mirrored and doubled. It fuses the views. */
gboolean qnet_pyramid_search_thoroughly(QnetViewer *viewer, GError **error);
