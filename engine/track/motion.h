/* One face's way through time: where it will be, and a steady version of where it is. */
#pragma once

#include <qnet/face.h>

/* What tells the movement of some points from their noise. */
typedef struct {
    gboolean started;
    QnetPoint means[QNET_N_LANDMARKS];   /* of recent sightings */
    QnetPoint offsets[QNET_N_LANDMARKS]; /* of the last sighting from those */
    float persistence;                   /* how alike successive offsets are, from -1 to 1 */
} QnetTrend;

/* Times are seconds. Lengths in the covariance are face sizes, so that a face behaves alike at any
 * resolution and distance. */
typedef struct {
    QnetFace face; /* smoothed, as of the last sighting */
    QnetTrend box_trend, landmark_trend;
    float rest_gain;

    /* A Kalman filter on the centre. The two axes share their covariance. */
    QnetPoint centre, velocity;
    float position_variance, covariance, velocity_variance;
    float period; /* the shorter of the last two times between sightings */
    float last_gap;
} QnetMotion;

void qnet_motion_start(QnetMotion *motion, const QnetFace *face);

/* Takes a sighting, `elapsed` after the last. */
void qnet_motion_observe(QnetMotion *motion, const QnetFace *face, float elapsed);

/* The face, `elapsed` after its last sighting. */
QnetFace qnet_motion_predict(const QnetMotion *motion, float elapsed);

/* The deviation of that prediction, in face sizes. */
float qnet_motion_get_doubt(const QnetMotion *motion, float elapsed);
