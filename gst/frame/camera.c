#include "camera.h"

#include <math.h>

/* How far the shot may be from the ideal one and still be held. */
#define PAN_TOLERANCE 0.15 /* of its width */
#define TILT_TOLERANCE 0.1 /* of its height */
#define ZOOM_TOLERANCE 1.3

/* For how long it must be further off before the camera moves. Closing in is never urgent. */
#define PATIENCE 0.4
#define ZOOM_IN_PATIENCE 1.0

/* A face's centre this near to the shot's edge, as a fraction of it, starts a move at once, and
 * this near it drags the shot along. */
#define URGENT_MARGIN 0.12
#define LEAST_MARGIN 0.04

/* In tolerances. */
static double pan_distance(Shot a, Shot b, const ShotLimits *limits)
{
    return fmax(fabs(a.x - b.x) / limits->aspect / PAN_TOLERANCE,
                fabs(a.y - b.y) / TILT_TOLERANCE) /
           a.height;
}

static double distance(Shot a, Shot b, const ShotLimits *limits)
{
    return fmax(pan_distance(a, b, limits), fabs(log(a.height / b.height)) / log(ZOOM_TOLERANCE));
}

/* One step along the cubic that has the present position and velocity, and comes to rest at the
 * goal when the time is up. So a new goal in mid-move bends the path, and does not jolt it. */
static void ease(double *position, double *velocity, double goal, double elapsed, double time_left)
{
    const double t = elapsed / time_left, gap = goal - *position, drift = *velocity * time_left;

    *position += gap * t * t * (3 - 2 * t) + drift * t * (1 - t) * (1 - t);
    *velocity = (gap * 6 * t * (1 - t) + drift * (1 - t) * (1 - 3 * t)) / time_left;
}

static void rest_at(Camera *camera, Shot shot)
{
    camera->shot = camera->goal = shot;
    camera->velocity = (Shot){0};
    camera->time_left = camera->unhappy_for = 0;
}

static void advance(Camera *camera, double elapsed)
{
    Shot *const shot = &camera->shot, *const velocity = &camera->velocity;

    if (camera->time_left <= 0)
        return;
    if (elapsed >= camera->time_left) {
        rest_at(camera, camera->goal);
        return;
    }
    ease(&shot->x, &velocity->x, camera->goal.x, elapsed, camera->time_left);
    ease(&shot->y, &velocity->y, camera->goal.y, elapsed, camera->time_left);
    ease(&shot->height, &velocity->height, camera->goal.height, elapsed, camera->time_left);
    camera->time_left -= elapsed;
}

static gboolean needs_new_goal(Camera *camera, Shot ideal, Person *const *framed, guint n_framed,
                               double elapsed, const ShotLimits *limits)
{
    const double error = distance(camera->goal, ideal, limits);

    if (camera->goal_is_empty != !n_framed)
        return TRUE;
    if (!n_framed)
        return error > 0;
    for (guint i = 0; i < n_framed; i++) {
        if (!shot_shows(camera->goal, framed[i], URGENT_MARGIN, limits) &&
            (error > 0.25 || shot_shows(ideal, framed[i], URGENT_MARGIN, limits)))
            return TRUE;
    }

    /* A camera that is moving anyway may as well end up nearer to the right place. */
    const gboolean moving = camera->time_left > 0;
    const gboolean closing_in = !moving && ideal.height * ZOOM_TOLERANCE < camera->goal.height;

    camera->unhappy_for = error > (moving ? 0.6 : 1) ? camera->unhappy_for + elapsed : 0;
    return camera->unhappy_for >= (closing_in ? ZOOM_IN_PATIENCE : PATIENCE);
}

QnetRect camera_follow(Camera *camera, QnetFaces faces, double elapsed, gboolean cut,
                       const CameraOptions *options)
{
    const ShotLimits *const limits = &options->limits;
    Person *framed[MAX_PEOPLE];

    /* A stream opens on the whole picture. */
    if (!camera->started) {
        rest_at(camera, shot_compose(framed, &(guint){0}, limits));
        camera->started = camera->goal_is_empty = TRUE;
        cut = FALSE;
    }
    people_update(&camera->people, faces, elapsed, cut);

    guint n_framed = people_choose(&camera->people, options->main_only, framed);
    const Shot ideal = shot_compose(framed, &n_framed, limits);

    if (cut || needs_new_goal(camera, ideal, framed, n_framed, elapsed, limits)) {
        camera->goal = ideal;
        camera->unhappy_for = 0;
        camera->goal_is_empty = !n_framed;
        camera->time_left = cut ? elapsed : fmax(options->settle_time, elapsed);
    }
    advance(camera, elapsed);
    camera->shot =
        shot_keep(shot_confine(camera->shot, limits), framed, n_framed, LEAST_MARGIN, limits);

    for (guint i = 0; i < camera->people.n; i++)
        camera->people.all[i].in_shot = FALSE;
    for (guint i = 0; i < n_framed; i++)
        framed[i]->in_shot = shot_shows(camera->shot, framed[i], LEAST_MARGIN, limits);
    return shot_to_rect(camera->shot, limits);
}
