/* The virtual camera's moves: when to hold still, when to ease to another shot, when to jump. */
#pragma once

#include "shot.h"

typedef struct {
    ShotLimits limits;
    gboolean main_only;
    double settle_time; /* in seconds, as all times here are */
} CameraOptions;

/* All zero is a camera that has seen no frame. */
typedef struct {
    People people;
    gboolean started;
    Shot shot, goal, velocity;
    double time_left; /* of the move; 0 at rest */
    double unhappy_for;
    gboolean goal_is_empty;
} Camera;

/* The part of the frame to show. `elapsed`, since the frame before, is positive. */
QnetRect camera_follow(Camera *camera, QnetFaces faces, double elapsed, gboolean cut,
                       const CameraOptions *options);
