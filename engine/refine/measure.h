/* What a face's points say about it. */
#pragma once

#include "model/mesh.h"

/* The mean of the points in the list, which is not empty. */
QnetVertex qnet_measure_centre(const QnetPointList *list, const QnetVertex *points);

/* FALSE if the rule has no frontal head, or no rotation of it is like the points. */
gboolean qnet_measure_pose(const QnetMeshRule *rule, const QnetVertex *points, QnetPose *pose);

/* From 0 to 1. `eye` is an index of the rule's lids, which are not empty. */
float qnet_measure_eye(const QnetMeshRule *rule, const QnetVertex *points, int eye);
