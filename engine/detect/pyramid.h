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

/* The scales are powers of two up to `finest`. Those up to `finest_turned` are searched in all four
 * turns. Finer ones are searched in the turns that the votes favour, which this adds to. */
gboolean qnet_pyramid_search(QnetViewer *viewer, double finest, double finest_turned,
                             QnetTurnVotes *votes, GError **error);
