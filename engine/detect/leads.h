/* Where a sweep saw faces, however faintly, so that it can look there again. Unlike tracks, leads
 * do not depend on the user's threshold. Times are seconds. */
#pragma once

#include "detect/viewer.h"

typedef struct {
    QnetFace face; /* where it is expected now */
    float roll;
    QnetPoint velocity;
    float unseen, unchecked; /* for how long */
    float record;            /* its mean score over the last `n_checks` */
    guint n_checks, n_sightings;
    guint n_misses;        /* in a row, by views that showed its place clearly */
    gboolean strong;       /* it has reached the card's threshold */
    gboolean overshadowed; /* in this frame, by a clear face that overlaps it */
    gboolean sought;       /* in this frame, by a wide look */
    gboolean found;        /* by the last matching */
} QnetLead;

typedef struct {
    GArray *leads; /* QnetLead */
    float elapsed; /* since the last frame */

    /* Working memory. */
    GArray *owners; /* guint: the lead of each fused face */
    GArray *samples, *ranks;
    QnetNeighbours *neighbours;
} QnetLeads;

void qnet_leads_init(QnetLeads *leads);
void qnet_leads_clear(QnetLeads *leads);

/* Moves each on to the next frame. */
void qnet_leads_advance(QnetLeads *leads, float elapsed);

/* Sets each lead's `found`, from the viewer's fused faces so far. */
void qnet_leads_match(QnetLeads *leads, QnetViewer *viewer);

/* Takes the frame's final fused faces, and lowers the scores of those with a poor record. */
void qnet_leads_update(QnetLeads *leads, QnetViewer *viewer);

/* A weak and blurred sighting is worth a close look, but too vague to start or move a lead. */
gboolean qnet_sighting_is_hint(const QnetSighting *sighting, const QnetViewer *viewer);
