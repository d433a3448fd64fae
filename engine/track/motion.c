#include "track/motion.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "geometry/rect.h"

/* Lengths are face sizes and times are seconds. */
#define SIGHTING_DEVIATION 0.03F /* of a detected centre */
#define START_SPEED 3.0F         /* the deviation of a new face's velocity */
#define AGILITY 2.0F             /* how far a velocity wanders in one second */
#define COAST_TIME 0.6F          /* for how long, in effect, an unseen face keeps its velocity */
#define REST_SPEED 0.4F          /* slower than this is mostly the detector's noise */
#define REST_TIME 1.0F           /* the smoothing's time constant at rest */
#define SLACK 0.07F /* a change well under this may be noise; well over it, it is not */

/* These are by sighting and not by time, since each sighting brings its own noise. */
#define MEAN_RATE 0.2F  /* the latest place's share in a trend's mean */
#define TREND_RATE 0.1F /* the latest offset's share in its persistence */
#define TREND_KNEE 0.4F /* a persistence that noise seldom reaches */

static float square(float value)
{
    return value * value;
}

/* Rises from 0 to 1, steeply, as a value passes `knee`. */
static float soft_step(float squared_value, float knee)
{
    const float power = square(squared_value / square(knee));

    return 1 - 1 / (1 + power);
}

static float mix(float from, float to, float share)
{
    return from + (to - from) * share;
}

static float squared_length(QnetPoint vector)
{
    return square(vector.x) + square(vector.y);
}

/* 0 at rest and 1 in motion. */
static float get_liveliness(const QnetMotion *motion)
{
    return soft_step(squared_length(motion->velocity) / qnet_rect_area(&motion->face.box),
                     REST_SPEED);
}

void qnet_motion_start(QnetMotion *motion, const QnetFace *face)
{
    *motion = (QnetMotion){
        .face = *face,
        .rest_gain = 1,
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

    motion->centre = qnet_points_mix(expected, seen, position_gain);
    motion->velocity.x += velocity_gain * (seen.x - expected.x);
    motion->velocity.y += velocity_gain * (seen.y - expected.y);
    motion->position_variance = position_gain * square(SIGHTING_DEVIATION);
    motion->covariance = velocity_gain * square(SIGHTING_DEVIATION);
    motion->velocity_variance += drift - velocity_gain * covariance;
}

/* Takes the points' places, and returns 0 if they only jitter and 1 if they are going somewhere.
 * Noise falls on a new side of its mean each time, while real movement, however slight, stays on
 * one side. So this needs no knowledge of how noisy the detector is. */
static float follow_trend(QnetTrend *trend, const QnetPoint *seen, int n_points)
{
    float product = 0, power = 0;

    for (int i = 0; i < n_points; i++) {
        const QnetPoint last = trend->offsets[i];
        const QnetPoint offset = {seen[i].x - trend->means[i].x, seen[i].y - trend->means[i].y};

        product += 2 * (offset.x * last.x + offset.y * last.y);
        power += squared_length(offset) + squared_length(last);
        trend->offsets[i] = offset;
        trend->means[i] = qnet_points_mix(trend->means[i], seen[i], MEAN_RATE);
    }
    trend->persistence = mix(trend->persistence, product / MAX(power, FLT_MIN), TREND_RATE);
    return soft_step(square(MAX(trend->persistence, 0)), TREND_KNEE);
}

/* Pulls points towards where they were seen. They share one gain, so that they keep their shape.
 * It rises with the error, which bounds the lag by about half the slack at any frame rate. */
static void smooth(QnetPoint *points, const QnetPoint *seen, int n_points, QnetTrend *trend,
                   float area, float least_gain)
{
    float squared_error = 0;

    for (int i = 0; i < n_points; i++)
        squared_error += qnet_points_squared_distance(points[i], seen[i]) / n_points;
    if (!trend->started)
        memcpy(trend->means, points, n_points * sizeof *points);
    trend->started = TRUE;

    const float gain = 1 - (1 - least_gain) * (1 - soft_step(squared_error / area, SLACK)) *
                               (1 - follow_trend(trend, seen, n_points));
    for (int i = 0; i < n_points; i++)
        points[i] = qnet_points_mix(points[i], seen[i], gain);
}

static void smooth_box(QnetMotion *motion, const QnetRect *seen, float least_gain)
{
    QnetRect *const box = &motion->face.box;
    QnetPoint corners[] = {{box->x, box->y}, {box->x + box->width, box->y + box->height}};
    const QnetPoint targets[] = {{seen->x, seen->y},
                                 {seen->x + seen->width, seen->y + seen->height}};

    smooth(corners, targets, 2, &motion->box_trend, qnet_rect_area(seen), least_gain);
    *box = (QnetRect){corners[0].x, corners[0].y, corners[1].x - corners[0].x,
                      corners[1].y - corners[0].y};
}

static void smooth_landmarks(QnetMotion *motion, const QnetFace *seen, float least_gain)
{
    QnetFace *const face = &motion->face;
    QnetPoint points[QNET_N_LANDMARKS], targets[QNET_N_LANDMARKS];
    int names[QNET_N_LANDMARKS], n_points = 0;

    for (int i = 0; i < QNET_N_LANDMARKS; i++) {
        if (seen->landmark_mask & 1U << i) {
            points[n_points] = (face->landmark_mask & 1U << i ? face : seen)->landmarks[i];
            targets[n_points] = seen->landmarks[i];
            names[n_points++] = i;
        }
    }
    smooth(points, targets, n_points, &motion->landmark_trend, qnet_rect_area(&seen->box),
           least_gain);
    for (int i = 0; i < n_points; i++)
        face->landmarks[names[i]] = points[i];
    face->landmark_mask = seen->landmark_mask;
}

void qnet_motion_observe(QnetMotion *motion, const QnetFace *face, float elapsed)
{
    filter_centre(motion, qnet_rect_centre(&face->box), elapsed);
    motion->period = MIN(elapsed, motion->last_gap);
    motion->last_gap = elapsed;

    /* Until the smoothing has a past to draw on, it is the plain mean of the sightings. */
    motion->rest_gain =
        MAX(motion->rest_gain / (1 + motion->rest_gain), elapsed / (elapsed + REST_TIME));

    const float gain = mix(motion->rest_gain, 1, get_liveliness(motion));
    smooth_box(motion, &face->box, gain);
    smooth_landmarks(motion, face, gain);
    motion->face.score = face->score;
}

QnetFace qnet_motion_predict(const QnetMotion *motion, float elapsed)
{
    /* The face eases to a stop, but not before its next sighting is due. */
    const float coast_time = MAX(COAST_TIME, 2 * motion->period);
    const float travel = get_liveliness(motion) * elapsed / sqrtf(1 + square(elapsed / coast_time));

    return qnet_face_move(motion->face,
                          (QnetPoint){motion->velocity.x * travel, motion->velocity.y * travel});
}

float qnet_motion_get_doubt(const QnetMotion *motion, float elapsed)
{
    return sqrtf(predict_position_variance(motion, elapsed));
}
