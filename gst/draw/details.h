/* What a refiner knows of a face, as lines. Each draws nothing where that is unknown. */
#pragma once

#include "scene.h"

/* The contours of MediaPipe's mesh, or a speck for each point of another. */
void details_draw_mesh(const Scene *scene, const Figure *figure);

/* The head's axes, from the nose. */
void details_draw_pose(const Scene *scene, const Figure *figure);
