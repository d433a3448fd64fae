/* One face's way through time: where it will be, and a steady version of where it is. */
#pragma once

#include <qnet/face.h>

/* Times are seconds. Lengths in the covariance are face sizes, so that a face behaves alike at any
 * resolution and distance. */
typedef struct {
    QnetFace face; /* smoothed, as of the last sighting */

    /* A Kalman filter on the centre. The two axes share their covariance. */
    QnetPoint centre, velocity;
    float position_variance, covariance, velocity_variance;
    float period; /* the shorter of the last two times between sightings */
    float last_gap;
} QnetMotion;

/* The side of a square with the box's area. */
float qnet_face_size(const QnetFace *face);

void qnet_motion_start(QnetMotion *motion, const QnetFace *face);

/* Takes a sighting, `elapsed` after the last. */
void qnet_motion_observe(QnetMotion *motion, const QnetFace *face, float elapsed);

/* The face, `elapsed` after its last sighting. */
QnetFace qnet_motion_predict(const QnetMotion *motion, float elapsed);

/* The deviation of that prediction, in face sizes. */
float qnet_motion_get_doubt(const QnetMotion *motion, float elapsed);
