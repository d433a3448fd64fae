#include "visit/shot.h"

#include <complex.h>
#include <string.h>

#define TEMPLATE_SIDE 112
#define N_PIXELS (QNET_SHOT_SIDE * QNET_SHOT_SIDE)

/* Where each virtue has fallen to a half. */
#define HALF_SIZE 40.0f      /* pixels of the frame across the template */
#define HALF_TURN 25.0f      /* degrees of yaw and pitch */
#define HALF_MISFIT 6.0f     /* pixels of the template between it and the landmarks */
#define HALF_SHARPNESS 0.25f /* see judge_pixels() */
#define HALF_BRIGHTNESS 60.0f
#define HALF_ASYMMETRY 1.0f
#define HALF_SHARED 0.1f

/* What is left of a face's worth. */
#define SHUT_EYES_SHARE 0.2f
#define NO_POSE_SHARE 0.2f /* a refiner would have seen a whole, clear face */
#define PREDICTED_SHARE 0.5f

#define MIN_CONTRAST 20 /* so that the noise of a dark picture does not pass for detail */
#define LIKENESS_CELL 8
#define MIN_LIKENESS 0.92

struct QnetShotTaker {
    QnetCropper *cropper;
    guint8 pixels[4 * N_PIXELS];
};

/* From the template's pixels to the frame's. */
typedef struct {
    QnetAffine to_frame;
    float size, misfit;
} Alignment;

/* Where ArcFace and the recognisers after it expect the landmarks. */
static const QnetPoint template[] = {
    [QNET_LANDMARK_RIGHT_EYE] = {38.29f, 51.70f},  [QNET_LANDMARK_LEFT_EYE] = {73.53f, 51.50f},
    [QNET_LANDMARK_NOSE] = {56.03f, 71.74f},       [QNET_LANDMARK_MOUTH_RIGHT] = {41.55f, 92.37f},
    [QNET_LANDMARK_MOUTH_LEFT] = {70.73f, 92.20f}, [QNET_LANDMARK_MOUTH] = {56.14f, 92.28f},
};

/* The template's part from the brows to the lips, which has no background. */
static const QnetArea features = {28, 38, 56, 64};

QnetShotTaker *qnet_shot_taker_new(void)
{
    QnetShotTaker *const taker = g_new(QnetShotTaker, 1);

    taker->cropper = qnet_cropper_new();
    return taker;
}

void qnet_shot_taker_free(QnetShotTaker *taker)
{
    qnet_cropper_free(taker->cropper);
    g_free(taker);
}

static Alignment centre_box(const QnetFrame *frame, const QnetFace *face)
{
    const QnetAffine upright = qnet_frame_get_upright(frame);
    const QnetRect box = qnet_affine_bound(&upright, face->box);
    const float size = MAX(box.width, box.height);
    const QnetCrop crop = qnet_crop_around(frame, qnet_rect_centre(&face->box), size, 0,
                                           TEMPLATE_SIDE, TEMPLATE_SIDE);

    return (Alignment){crop.to_frame, size};
}

static double squared_length(double complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

/* The rotation, scale and shift that bring the landmarks closest to the template, by least squares.
 * Without landmarks the box is centred. */
static Alignment align(const QnetFrame *frame, const QnetFace *face)
{
    const QnetAffine upright = qnet_frame_get_upright(frame);
    double complex sum_from = 0, sum_to = 0, sum_products = 0;
    double from_squares = 0, to_squares = 0;
    int n = 0;

    for (guint i = 0; i < G_N_ELEMENTS(template); i++) {
        if (!(face->landmark_mask & 1U << i))
            continue;

        const QnetPoint point = qnet_affine_apply(&upright, face->landmarks[i]);
        const double complex from = point.x + point.y * I, to = template[i].x + template[i].y * I;
        sum_from += from;
        sum_to += to;
        sum_products += conj(from) * to;
        from_squares += squared_length(from);
        to_squares += squared_length(to);
        n++;
    }

    const double spread = n * from_squares - squared_length(sum_from);
    if (!(spread > 1))
        return centre_box(frame, face);

    const double complex scale = (n * sum_products - conj(sum_from) * sum_to) / spread;
    const double complex shift = (sum_to - scale * sum_from) / n;
    const double missed = n * to_squares - squared_length(sum_to) - squared_length(scale) * spread;
    const QnetAffine fit = {creal(scale), -cimag(scale), creal(shift),
                            cimag(scale), creal(scale),  cimag(shift)};

    return (Alignment){qnet_affine_invert(qnet_affine_chain(upright, fit)),
                       TEMPLATE_SIDE / cabs(scale), sqrt(fmax(missed, 0)) / n};
}

static float square(float value)
{
    return value * value;
}

static float fall_off(float value, float half)
{
    return 1 / (1 + square(value / half));
}

/* From 0 to 1: all that can be told without the pixels. */
static float judge_face(const QnetFrame *frame, const QnetFace *face,
                        const QnetFaceDetails *details, const Alignment *alignment)
{
    const QnetRect visible = qnet_area_to_rect(qnet_frame_get_visible_area(frame));
    const QnetRect shown =
        qnet_affine_bound(&alignment->to_frame, (QnetRect){0, 0, TEMPLATE_SIDE, TEMPLATE_SIDE});
    float worth = square(face->score) * alignment->size / (alignment->size + HALF_SIZE) *
                  square(qnet_rect_shared_area(&shown, &visible) / qnet_rect_area(&shown));

    if (details && details->has_pose)
        worth *= fall_off(hypotf(details->pose.yaw, details->pose.pitch), HALF_TURN);
    else
        worth *= NO_POSE_SHARE * fall_off(alignment->misfit, HALF_MISFIT);
    if (details && details->has_eyes_open)
        worth *= SHUT_EYES_SHARE + (1 - SHUT_EYES_SHARE) *
                                       square(MIN(details->right_eye_open, details->left_eye_open));
    return fmaxf(face->predicted ? PREDICTED_SHARE * worth : worth, 0);
}

/* From 0 to 1, by the features' brightness, and their differences over their contrast. For
 * sharpness the weaker direction counts, since movement blurs only one. A hand before the face adds
 * sharp edges, but spoils the symmetry. */
static float judge_pixels(const guint8 *grey)
{
    const int width = features.width, height = features.height, stride = 4 * width;
    const float n = (width - 2) * (height - 2);
    int sum = 0, squares = 0, across = 0, down = 0, mirrored = 0;

    for (int y = 1; y < height - 1; y++) {
        for (int x = 1; x < width - 1; x++) {
            const guint8 *const at = grey + (gssize)y * stride + (gssize)4 * x;
            const int bend_x = at[-4] + at[4] - 2 * *at;
            const int bend_y = at[-stride] + at[stride] - 2 * *at;
            const int unlike = at[(gssize)4 * (width - 1 - 2 * x)] - *at;

            sum += *at;
            squares += *at * *at;
            across += bend_x * bend_x;
            down += bend_y * bend_y;
            mirrored += unlike * unlike;
        }
    }

    const float contrast = squares - square(sum) / n + n;
    const float sharpness = sqrtf(MIN(across, down) / (contrast + n * square(MIN_CONTRAST)));
    return sharpness / (sharpness + HALF_SHARPNESS) *
           fall_off(sqrtf(mirrored / contrast), HALF_ASYMMETRY) * sum / (sum + n * HALF_BRIGHTNESS);
}

static gboolean cut(QnetShotTaker *taker, const QnetFrame *frame, QnetCrop crop, GError **error)
{
    return qnet_cropper_run(taker->cropper, frame, &crop, taker->pixels, (gssize)4 * crop.width,
                            error);
}

static gboolean take(QnetShot *shot, QnetShotTaker *taker, const QnetFrame *frame,
                     const Alignment *alignment, GError **error)
{
    const QnetAffine zoom = qnet_affine_turn(0, (double)TEMPLATE_SIDE / QNET_SHOT_SIDE);
    const QnetCrop crop = {qnet_affine_chain(zoom, alignment->to_frame), QNET_SHOT_SIDE,
                           QNET_SHOT_SIDE, QNET_CHANNELS_RGB};

    if (!cut(taker, frame, crop, error))
        return FALSE;
    if (!shot->rgb)
        shot->rgb = g_malloc_n(N_PIXELS, 3);
    for (gsize i = 0; i < (gsize)N_PIXELS; i++)
        memcpy(shot->rgb + 3 * i, taker->pixels + 4 * i, 3);
    return TRUE;
}

gboolean qnet_shot_offer(QnetShot *shot, QnetShotTaker *taker, const QnetFrame *frame,
                         const QnetFace *face, const QnetFaceDetails *details, float shared,
                         GError **error)
{
    const Alignment alignment = align(frame, face);
    float quality = judge_face(frame, face, details, &alignment) * fall_off(shared, HALF_SHARED);

    if (shot->rgb && quality <= shot->quality)
        return TRUE;

    const QnetAffine corner = qnet_affine_shift(features.x, features.y);
    const QnetCrop crop = {qnet_affine_chain(corner, alignment.to_frame), features.width,
                           features.height, QNET_CHANNELS_GREY};
    if (!cut(taker, frame, crop, error))
        return FALSE;
    quality *= judge_pixels(taker->pixels);
    if (shot->rgb && quality <= shot->quality)
        return TRUE;
    if (!take(shot, taker, frame, &alignment, error))
        return FALSE;
    shot->quality = quality;
    return TRUE;
}

static double sum_cell(const QnetShot *shot, int left, int top)
{
    int sum = 0;

    for (int y = top; y < top + LIKENESS_CELL; y++)
        for (int i = 0; i < 3 * LIKENESS_CELL; i++)
            sum += shot->rgb[3 * (y * QNET_SHOT_SIDE + left) + i];
    return sum;
}

/* By the correlation of their cells' brightness. */
gboolean qnet_shots_are_alike(const QnetShot *a, const QnetShot *b)
{
    double n = 0, sum_a = 0, sum_b = 0, squares_a = 0, squares_b = 0, products = 0;

    for (int y = 0; y < QNET_SHOT_SIDE; y += LIKENESS_CELL) {
        for (int x = 0; x < QNET_SHOT_SIDE; x += LIKENESS_CELL, n++) {
            const double cell_a = sum_cell(a, x, y), cell_b = sum_cell(b, x, y);

            sum_a += cell_a;
            sum_b += cell_b;
            squares_a += cell_a * cell_a;
            squares_b += cell_b * cell_b;
            products += cell_a * cell_b;
        }
    }
    return n * products - sum_a * sum_b >
           MIN_LIKENESS * sqrt((n * squares_a - sum_a * sum_a) * (n * squares_b - sum_b * sum_b));
}
