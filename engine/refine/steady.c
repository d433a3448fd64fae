/* Each point moves a share of the way to where it was seen. The share is small while the miss is
 * like the network's noise, and nears 1 beyond that, so the lag is a distance and not a time: a few
 * times the noise, at any speed and frame rate. */
#include "refine/steady.h"

#include <math.h>
#include <string.h>

/* Lengths are face sizes. Rates are by sighting, since each sighting brings its own noise. */
#define REST_GAIN 0.03f
#define MIN_NOISE 0.001f
#define MAX_NOISE 0.015f /* a head that shakes would pass for more */
#define NOISE_RATE 0.1f
#define DRIFT_RATE 0.25f
/* In units of the noise: where the whole face jumps, where it drifts, and where one point leaves
 * the rest, as a lid does in a blink. */
#define JUMP_KNEE 4.0f
#define DRIFT_KNEE 1.5f
#define POINT_KNEE 5.0f

typedef struct {
    QnetPoint last, step; /* the last sighting, and how far that was from the one before */
    QnetPoint drift;      /* the mean miss of late, in which noise cancels */
} History;

struct QnetSteadyMesh {
    int n_points;
    float n_sightings;
    float noise; /* its variance */
    History *history;
    QnetVertex points[];
};

QnetSteadyMesh *qnet_steady_mesh_new(const QnetVertex *seen, int n_points)
{
    QnetSteadyMesh *const mesh =
        g_malloc(sizeof *mesh + n_points * (sizeof(QnetVertex) + sizeof(History)));

    *mesh = (QnetSteadyMesh){n_points, 1, .history = (History *)&mesh->points[n_points]};
    memcpy(mesh->points, seen, n_points * sizeof *seen);
    for (int i = 0; i < n_points; i++)
        mesh->history[i] = (History){.last = {seen[i].x, seen[i].y}};
    return mesh;
}

const QnetVertex *qnet_steady_mesh_get_points(const QnetSteadyMesh *mesh)
{
    return mesh->points;
}

static float square(float value)
{
    return value * value;
}

/* Falls from 1 to 0, steeply, as a squared length passes the squared `knee`. */
static float stillness(float squared_length, float knee)
{
    return 1 / (1 + square(square(squared_length / knee)));
}

/* Steady movement has no second differences, and those of noise have six times its variance. */
static void estimate_noise(QnetSteadyMesh *mesh, const QnetVertex *seen, float size)
{
    float sum = 0;

    for (int i = 0; i < mesh->n_points; i++) {
        History *const history = &mesh->history[i];
        const QnetPoint step = {seen[i].x - history->last.x, seen[i].y - history->last.y};

        sum += square(step.x - history->step.x) + square(step.y - history->step.y);
        history->last = (QnetPoint){seen[i].x, seen[i].y};
        history->step = step;
    }

    /* One jump is not noise, so the estimate can only rise by degrees. */
    const float variance = sum / (6 * mesh->n_points * square(size));
    const float most = mesh->noise ? 4 * mesh->noise : INFINITY;
    mesh->noise +=
        fmaxf(NOISE_RATE, 1 / (mesh->n_sightings - 1)) * (fminf(variance, most) - mesh->noise);
    mesh->noise = fminf(fmaxf(mesh->noise, square(MIN_NOISE)), square(MAX_NOISE));
}

/* The share of its miss that every point keeps. `unit` is the noise's variance in pixels. */
static float find_inertia(QnetSteadyMesh *mesh, const QnetVertex *seen, float unit)
{
    float jump = 0, drift = 0;

    for (int i = 0; i < mesh->n_points; i++) {
        const QnetPoint miss = {seen[i].x - mesh->points[i].x, seen[i].y - mesh->points[i].y};
        QnetPoint *const mean = &mesh->history[i].drift;

        mean->x += DRIFT_RATE * (miss.x - mean->x);
        mean->y += DRIFT_RATE * (miss.y - mean->y);
        jump += square(miss.x) + square(miss.y);
        drift += square(mean->x) + square(mean->y);
    }

    /* Until there is a past to draw on, the points are the plain mean of the sightings. */
    return (1 - fmaxf(REST_GAIN, 1 / mesh->n_sightings)) *
           stillness(jump / mesh->n_points, square(JUMP_KNEE) * unit) *
           stillness(drift / mesh->n_points, square(DRIFT_KNEE) * unit);
}

void qnet_steady_mesh_observe(QnetSteadyMesh *mesh, const QnetVertex *seen, float size)
{
    mesh->n_sightings++;
    estimate_noise(mesh, seen, size);

    const float unit = mesh->noise * square(size);
    const float inertia = find_inertia(mesh, seen, unit);

    for (int i = 0; i < mesh->n_points; i++) {
        QnetVertex *const point = &mesh->points[i];
        const QnetVertex miss = {seen[i].x - point->x, seen[i].y - point->y, seen[i].z - point->z};
        const float kept =
            inertia * stillness(square(miss.x) + square(miss.y), square(POINT_KNEE) * unit);

        *point = (QnetVertex){seen[i].x - kept * miss.x, seen[i].y - kept * miss.y,
                              seen[i].z - kept * miss.z};
    }
}
