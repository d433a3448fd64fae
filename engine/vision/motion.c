#include "vision/motion.h"

#include <math.h>

#include "vision/rect.h"

/* Lengths are face sizes and times are seconds. */
#define SIGHTING_DEVIATION 0.03F /* of a detected centre */
#define START_SPEED 3.0F         /* the deviation of a new face's velocity */
#define AGILITY 2.0F             /* how far a velocity wanders in one second */
#define COAST_TIME 0.6F          /* for how long, in effect, an unseen face keeps its velocity */
#define REST_SPEED 0.4F          /* slower than this is mostly the detector's noise */
#define REST_TIME 0.5F           /* the smoothing's time constant at rest */
#define BOX_SLACK 0.06F          /* a change well under this is noise, and well over it real */
#define LANDMARK_SLACK 0.05F

static float square(float value)
{
    return value * value;
}

/* Rises from 0 to 1, steeply, as a length passes `knee`. */
static float soft_step(float squared_length, float knee)
{
    const float power = square(squared_length / square(knee));

    return 1 - 1 / (1 + power);
}

static float mix(float from, float to, float share)
{
    return from + (to - from) * share;
}

float qnet_face_size(const QnetFace *face)
{
    return sqrtf(qnet_rect_area(&face->box));
}

/* 0 at rest and 1 in motion. */
static float get_liveliness(const QnetMotion *motion)
{
    const float squared_speed = square(motion->velocity.x) + square(motion->velocity.y);

    return soft_step(squared_speed / qnet_rect_area(&motion->face.box), REST_SPEED);
}

void qnet_motion_start(QnetMotion *motion, const QnetFace *face)
{
    *motion = (QnetMotion){
        .face = *face,
        .centre = qnet_rect_centre(&face->box),
        .position_variance = square(SIGHTING_DEVIATION),
        .velocity_variance = square(START_SPEED),
    };
}

static float predict_position_variance(const QnetMotion *motion, float elapsed)
{
    return motion->position_variance + 2 * elapsed * motion->covariance +
           square(elapsed) * (motion->velocity_variance + square(AGILITY) * elapsed / 3);
}

static void filter_centre(QnetMotion *motion, QnetPoint seen, float elapsed)
{
    const float drift = square(AGILITY) * elapsed;
    const float position_variance = predict_position_variance(motion, elapsed);
    const float covariance = motion->covariance + elapsed * (motion->velocity_variance + drift / 2);
    const float total_variance = position_variance + square(SIGHTING_DEVIATION);
    const float position_gain = position_variance / total_variance;
    const float velocity_gain = covariance / total_variance;
    const QnetPoint expected = {motion->centre.x + motion->velocity.x * elapsed,
                                motion->centre.y + motion->velocity.y * elapsed};

    motion->centre.x = mix(expected.x, seen.x, position_gain);
    motion->centre.y = mix(expected.y, seen.y, position_gain);
    motion->velocity.x += velocity_gain * (seen.x - expected.x);
    motion->velocity.y += velocity_gain * (seen.y - expected.y);
    motion->position_variance = position_gain * square(SIGHTING_DEVIATION);
    motion->covariance = velocity_gain * square(SIGHTING_DEVIATION);
    motion->velocity_variance += drift - velocity_gain * covariance;
}

/* The gain grows with the change itself, which bounds the lag by half the slack at any rate. */
static void smooth_box(QnetRect *box, const QnetRect *seen, float least_gain)
{
    const float dx = seen->x - box->x, dy = seen->y - box->y;
    const float corner_change = square(dx) + square(dy) + square(dx + seen->width - box->width) +
                                square(dy + seen->height - box->height);
    const float gain =
        mix(least_gain, 1, soft_step(corner_change / 2 / qnet_rect_area(seen), BOX_SLACK));

    box->x = mix(box->x, seen->x, gain);
    box->y = mix(box->y, seen->y, gain);
    box->width = mix(box->width, seen->width, gain);
    box->height = mix(box->height, seen->height, gain);
}

/* The points share one gain, so that they keep the shape of a face. */
static void smooth_landmarks(QnetFace *face, const QnetFace *seen, float least_gain)
{
    const int n_points = MAX(__builtin_popcount(seen->landmark_mask), 1);
    float change = 0;

    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        if (!(face->landmark_mask & seen->landmark_mask & 1U << i))
            face->landmarks[i] = seen->landmarks[i];
        else
            change += square(seen->landmarks[i].x - face->landmarks[i].x) +
                      square(seen->landmarks[i].y - face->landmarks[i].y);
    }

    const float gain = mix(
        least_gain, 1, soft_step(change / n_points / qnet_rect_area(&seen->box), LANDMARK_SLACK));
    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        face->landmarks[i].x = mix(face->landmarks[i].x, seen->landmarks[i].x, gain);
        face->landmarks[i].y = mix(face->landmarks[i].y, seen->landmarks[i].y, gain);
    }
    face->landmark_mask = seen->landmark_mask;
}

void qnet_motion_observe(QnetMotion *motion, const QnetFace *face, float elapsed)
{
    filter_centre(motion, qnet_rect_centre(&face->box), elapsed);
    motion->period = MIN(elapsed, motion->last_gap);
    motion->last_gap = elapsed;

    const float gain = mix(elapsed / (elapsed + REST_TIME), 1, get_liveliness(motion));
    smooth_box(&motion->face.box, &face->box, gain);
    smooth_landmarks(&motion->face, face, gain);
    motion->face.score = face->score;
}

QnetFace qnet_motion_predict(const QnetMotion *motion, float elapsed)
{
    /* The face eases to a stop, but not before its next sighting is due. */
    const float coast_time = MAX(COAST_TIME, 2 * motion->period);
    const float travel = get_liveliness(motion) * elapsed / sqrtf(1 + square(elapsed / coast_time));
    const QnetPoint shift = {motion->velocity.x * travel, motion->velocity.y * travel};
    QnetFace face = motion->face;

    face.box.x += shift.x;
    face.box.y += shift.y;
    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        if (face.landmark_mask & 1U << i) {
            face.landmarks[i].x += shift.x;
            face.landmarks[i].y += shift.y;
        }
    }
    return face;
}

float qnet_motion_get_doubt(const QnetMotion *motion, float elapsed)
{
    return sqrtf(predict_position_variance(motion, elapsed));
}
