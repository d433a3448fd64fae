/* The views that a video's frame gets beyond its usual passes, given what earlier frames showed. */
#pragma once

#include "detect/leads.h"
#include "detect/pyramid.h"

typedef struct {
    QnetLeads leads;
    GArray *round; /* QnetRank: the tiles, in their order */
    guint next_tile;
    QnetTurnVotes votes;
    float until_pyramid;     /* seconds */
    GArray *targets, *ranks; /* working memory */
} QnetSweep;

void qnet_sweep_init(QnetSweep *sweep);
void qnet_sweep_clear(QnetSweep *sweep);

/* Forgets the frames so far. */
void qnet_sweep_restart(QnetSweep *sweep);

/* The viewer has run `usual`, the pass over the whole frame, which comes `elapsed` seconds after
 * the last. This leaves the fusion and the leads up to date. */
gboolean qnet_sweep_search(QnetSweep *sweep, QnetViewer *viewer, const QnetView *usual,
                           gboolean deep, float elapsed, GError **error);
