/* Holds a still face's points still, and lets a moving face's points go. */
#pragma once

#include "model/mesh.h"

typedef struct QnetSteadyMesh QnetSteadyMesh;

/* Starts from the first sighting. Free it with g_free(). */
QnetSteadyMesh *qnet_steady_mesh_new(const QnetVertex *seen, int n_points);

/* `size` is the face's, in the unit of the points. */
void qnet_steady_mesh_observe(QnetSteadyMesh *mesh, const QnetVertex *seen, float size);

const QnetVertex *qnet_steady_mesh_get_points(const QnetSteadyMesh *mesh);
