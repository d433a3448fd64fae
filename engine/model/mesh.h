/* The [head] of a refiner's card: how a face is cropped, and what the network's points mean. */
#pragma once

#include <qnet/face.h>

#include "graph/sized.h"
#include "model/keys.h"

#define QNET_MAX_MESH_POINTS 4096

/* x is to the picture's right, y down and z away from the camera. */
typedef struct {
    float x, y, z;
} QnetVertex;

/* Indices of the network's points. */
typedef struct {
    int *indices;
    int n;
} QnetPointList;

typedef struct {
    char *points; /* the output's name */
    int n_points, n_dimensions;
    float range[2]; /* a point's x at the crop's left and right edges; both 0 for its pixels */

    char *presence; /* the output that says whether there is a face; NULL if there is none */
    gboolean logits;
    float threshold;

    float crop;     /* its width, in longer sides of the face's box */
    float min_size; /* of that side, in pixels */

    QnetPointList landmarks[QNET_N_LANDMARKS]; /* each is the mean of its points */
    /* Of the right eye and the left: its two corners, and then pairs across the lids. */
    QnetPointList lids[2];
    float opening[2]; /* the lids' gap over the eye's width, when it is shut and when it is open */
    QnetPointList rigid; /* the points that give the pose */
    QnetVertex *frontal; /* where they are on a head that faces the camera */
} QnetMeshRule;

/* Returns a rule even when the reader has an error. */
QnetMeshRule *qnet_mesh_rule_read(QnetKeyReader *reader);
void qnet_mesh_rule_free(QnetMeshRule *rule);

/* Whether the graph has the outputs that the rule names, with as many values. */
gboolean qnet_mesh_rule_check(const QnetMeshRule *rule, const QnetSizedGraph *sized,
                              GError **error);
