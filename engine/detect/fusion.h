/* What several views saw, to one face each. Views that agree raise a face's score, and a lone weak
 * view lowers it. */
#pragma once

#include "geometry/neighbours.h"
#include "geometry/rect.h"

/* A set of turns has bit N for the faces whose roll is N right angles clockwise. */
#define QNET_N_TURNS 4
#define QNET_TURN_UPRIGHT 1U
#define QNET_ALL_TURNS 15U

/* What one run of the network was shown. */
typedef struct {
    QnetRect area; /* of the frame as stored */
    float detail;  /* network pixels for each of the frame's */
    float largest; /* it leaves larger faces to other views */
    float roll;    /* that it showed upright, in degrees */
    gboolean mirrored;
} QnetCoverage;

typedef struct {
    QnetFace face;
    float roll;       /* in the upright picture */
    guint view;       /* that saw it best */
    gboolean agreed;  /* an unlike view saw it too */
    gboolean blurred; /* that view was a reduced one, and showed it too small to judge */
} QnetSighting;

typedef struct {
    QnetRect picture;
    GArray *views;     /* QnetCoverage */
    GArray *sightings; /* QnetSighting, at most one for each face in each view */
    GArray *fused;     /* QnetSighting, best first */

    /* Working memory. */
    GArray *ranks, *taken, *groups;
    QnetNeighbours *near_views, *near_faces;
} QnetFusion;

void qnet_fusion_init(QnetFusion *fusion);
void qnet_fusion_clear(QnetFusion *fusion);

/* Forgets the last frame. */
void qnet_fusion_start(QnetFusion *fusion, QnetRect picture);

void qnet_fusion_add_view(QnetFusion *fusion, const QnetCoverage *view);

/* Adds what the latest view saw, unless the view's edge cuts it off. */
void qnet_fusion_add_sighting(QnetFusion *fusion, const QnetFace *face, float roll);

typedef struct {
    float max_overlap; /* of two faces */
    float sure_score;  /* the card's threshold */
    guint turns;       /* that the picture may have; faces in the others are marked down */
    float large_size;  /* a larger face that is not sure is marked down too */
} QnetFusionRule;

/* Fills `fused`. More views may be added afterwards, and the whole fused again. */
void qnet_fusion_run(QnetFusion *fusion, const QnetFusionRule *rule);

/* Whether a view held all of such a face, and did not blur it. */
gboolean qnet_fusion_has_shown(QnetFusion *fusion, const QnetFace *face);
