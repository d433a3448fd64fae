/* The built-in refiner on the portrait, and its card. */
#include <qnet/qnet.h>

#include <math.h>
#include <string.h>

#include "geometry/rect.h"
#include "model/registry.h"
#include "refine/measure.h"
#include "support/allocations.h"
#include "support/pictures.h"

#define WIDTH 256
#define HEIGHT 300
#define RADIANS(degrees) ((degrees)*G_PI / 180)

typedef struct {
    QnetFace face;
    QnetFaceDetails details;
} Result;

static QnetModel *model;
static QnetDetector *detector;
static Picture *portrait;

static QnetFace detect(const QnetFrame *frame)
{
    QnetFaces faces;

    g_assert_true(qnet_detector_detect(detector, frame, NULL, &faces, NULL));
    g_assert_cmpuint(faces.n_faces, >, 0);
    return faces.faces[0];
}

static Result refine(QnetRefiner *refiner, const QnetFrame *frame, QnetFace face)
{
    QnetFaces refined;

    g_assert_true(qnet_refiner_refine(refiner, frame, (QnetFaces){&face, 1}, &refined, NULL));
    g_assert_cmpuint(refined.n_faces, ==, 1);
    g_assert_cmpmem(&refined.faces->box, sizeof face.box, &face.box, sizeof face.box);
    g_assert_cmpfloat(refined.faces->score, ==, face.score);
    return (Result){refined.faces[0], *qnet_refiner_get_details(refiner, 0)};
}

static Result find(QnetRefiner *refiner, const Picture *picture, guint64 id)
{
    const QnetFrame frame = picture_as_frame(picture);
    QnetFace face = detect(&frame);

    face.id = id;

    const Result result = refine(refiner, &frame, face);
    g_assert_true(result.details.has_pose);
    return result;
}

static float distance(QnetPoint a, QnetPoint b)
{
    return sqrtf(qnet_points_squared_distance(a, b));
}

static double eye_line(const QnetFace *face)
{
    const QnetPoint *const eyes = face->landmarks;

    return atan2f(eyes[1].y - eyes[0].y, eyes[1].x - eyes[0].x) / RADIANS(1);
}

/* Clockwise, about the middle. */
static Picture *turn_portrait(double degrees)
{
    Picture *const turned = picture_new(WIDTH, HEIGHT, 0);
    const double cosine = cos(RADIANS(degrees)), sine = sin(RADIANS(degrees));

    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            const double u = x - WIDTH / 2.0, v = y - HEIGHT / 2.0;
            const int from_x = lrint(WIDTH / 2.0 + u * cosine + v * sine);
            const int from_y = lrint(HEIGHT / 2.0 - u * sine + v * cosine);

            memcpy(picture_at(turned, x, y),
                   picture_at(portrait, CLAMP(from_x, 0, WIDTH - 1), CLAMP(from_y, 0, HEIGHT - 1)),
                   3);
        }
    }
    return turned;
}

static void test_roll(QnetRefiner *refiner)
{
    const Result upright = find(refiner, portrait, 0);

    g_assert_cmpfloat(fabsf(upright.details.pose.yaw), <, 8);
    g_assert_cmpfloat(MIN(upright.details.right_eye_open, upright.details.left_eye_open), >, 0.7);
    for (int degrees = -25; degrees <= 25; degrees += 50) {
        g_autoptr(Picture) picture = turn_portrait(degrees);
        const Result turned = find(refiner, picture, 0);

        g_assert_cmpfloat_with_epsilon(turned.details.pose.roll - upright.details.pose.roll,
                                       degrees, 3);
        g_assert_cmpfloat_with_epsilon(eye_line(&turned.face) - eye_line(&upright.face), degrees,
                                       3);
    }
}

/* What a detector reports that took the face to be the other way up. */
static QnetFace turn_over(QnetFace face)
{
    const QnetPoint centre = qnet_rect_centre(&face.box);

    for (int i = 0; i < QNET_N_LANDMARKS; i++)
        face.landmarks[i] =
            (QnetPoint){2 * centre.x - face.landmarks[i].x, 2 * centre.y - face.landmarks[i].y};
    return face;
}

static void test_which_way_up(QnetRefiner *refiner)
{
    g_autoptr(Picture) inverted = picture_new_stored(portrait, QNET_ORIENTATION_ROTATE_180);
    const QnetFrame frame = picture_as_frame(portrait);
    QnetFrame hanging = picture_as_frame(inverted);
    QnetFace face = detect(&frame);
    Result result = refine(refiner, &frame, turn_over(face));

    g_assert_true(result.details.has_pose);
    g_assert_cmpfloat(fabsf(result.details.pose.roll), <, 10);

    hanging.orientation = QNET_ORIENTATION_ROTATE_180;
    QnetFace hung = detect(&hanging);
    hanging.orientation = QNET_ORIENTATION_IDENTITY;
    hung.id = face.id = 1;
    g_assert_cmpfloat(fabsf(refine(refiner, &hanging, hung).details.pose.roll), >, 170);

    /* The track now follows a roll that is wrong. */
    result = refine(refiner, &frame, face);
    g_assert_true(result.details.has_pose);
    g_assert_cmpfloat(fabsf(result.details.pose.roll), <, 10);
}

static void test_orientations(QnetRefiner *refiner)
{
    const Result upright = find(refiner, portrait, 0);

    for (QnetOrientation orientation = 0; orientation < N_ORIENTATIONS; orientation++) {
        g_autoptr(Picture) stored = picture_new_stored(portrait, orientation);
        g_autoptr(QnetFrame) frame = frame_new(stored, (QnetFrame){.format = QNET_FORMAT_NV12}, 2);

        frame->orientation = orientation;

        const Result result = refine(refiner, frame, detect(frame));
        g_assert_cmpfloat_with_epsilon(result.details.pose.roll, upright.details.pose.roll, 1.5);
        g_assert_cmpfloat_with_epsilon(result.details.pose.pitch, upright.details.pose.pitch, 3);
        g_assert_cmpuint(result.details.n_mesh_points, ==, 468);
        g_assert_cmpfloat(
            distance(result.details.mesh[1], result.face.landmarks[QNET_LANDMARK_NOSE]), <, 0.01);
        for (int i = 0; i <= QNET_LANDMARK_MOUTH_LEFT; i++) {
            double x = upright.face.landmarks[i].x, y = upright.face.landmarks[i].y;

            find_stored_point(orientation, frame->width, frame->height, &x, &y);
            g_assert_cmpfloat(distance(result.face.landmarks[i], (QnetPoint){x, y}), <, 1.5);
        }
    }
}

static void test_left_alone(QnetRefiner *refiner)
{
    const QnetFrame frame = picture_as_frame(portrait);
    const QnetRect boxes[] = {
        {120, 100, 16, 20}, {0, 220, 60, 70},  {-900, 0, 90, 90},
        {NAN, 0, 90, 90},   {0, 0, 1e30f, 90}, {0, 0, INFINITY, 90},
    };
    QnetFace face = detect(&frame);

    for (guint i = 0; i < G_N_ELEMENTS(boxes); i++) {
        face.box = boxes[i];

        const Result result = refine(refiner, &frame, face);
        g_assert_cmpmem(result.face.landmarks, sizeof face.landmarks, face.landmarks,
                        sizeof face.landmarks);
        g_assert_false(result.details.has_pose || result.details.has_eyes_open ||
                       result.details.mesh);
    }
}

static void test_other_landmarks(QnetRefiner *refiner)
{
    const Result usual = find(refiner, portrait, 0);
    const QnetFrame frame = picture_as_frame(portrait);
    const QnetFace eyeless = {.box = usual.face.box,
                              .landmark_mask = 1 << QNET_LANDMARK_LEFT_EAR,
                              .landmarks[QNET_LANDMARK_LEFT_EAR] = {170, 110}};
    const Result result = refine(refiner, &frame, eyeless);

    g_assert_cmphex(result.face.landmark_mask, ==,
                    usual.face.landmark_mask | eyeless.landmark_mask);
    g_assert_cmpfloat(result.face.landmarks[QNET_LANDMARK_LEFT_EAR].x, ==, 170);
    g_assert_cmpfloat(distance(result.face.landmarks[0], usual.face.landmarks[0]), <, 1.5);
}

static void test_steady_and_quick(QnetRefiner *refiner)
{
    g_autoptr(QnetRefiner) untracked = qnet_refiner_new(model, 1, NULL);
    g_autoptr(Picture) noisy = picture_new(WIDTH, HEIGHT, 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    QnetPoint last[2] = {0};
    float travel[2] = {0};

    for (int i = 0; i < 24; i++) {
        for (int j = 0; j < 3 * WIDTH * HEIGHT; j++) {
            const int sample = portrait->rgb[j] + g_rand_int_range(random, -7, 8);
            noisy->rgb[j] = CLAMP(sample, 0, 255);
        }
        for (int id = 0; id < 2; id++) {
            const QnetPoint nose =
                find(id ? refiner : untracked, noisy, id).face.landmarks[QNET_LANDMARK_NOSE];

            travel[id] += i >= 8 ? distance(nose, last[id]) : 0;
            last[id] = nose;
        }
    }
    g_assert_cmpfloat(travel[1], <, travel[0] / 4);

    const float roll = find(refiner, portrait, 1).details.pose.roll;
    for (int degrees = 3; degrees <= 18; degrees += 3) {
        g_autoptr(Picture) picture = turn_portrait(degrees);

        g_assert_cmpfloat_with_epsilon(find(refiner, picture, 1).details.pose.roll - roll, degrees,
                                       1.5);
    }
}

static void test_turns(QnetRefiner *refiner)
{
    const QnetFrame frame = picture_as_frame(portrait);
    QnetFace faces[7];
    QnetFaces refined;

    for (guint i = 0; i < G_N_ELEMENTS(faces); i++) {
        faces[i] = i ? faces[0] : detect(&frame);
        faces[i].id = i + 1;
    }
    qnet_refiner_set_budget(refiner, 2);
    for (guint n_frames = 1; n_frames <= 5; n_frames++) {
        g_assert_true(qnet_refiner_refine(refiner, &frame, (QnetFaces){faces, 7}, &refined, NULL));
        g_assert_cmpuint(qnet_refiner_get_n_runs(refiner), ==, 2UL * n_frames);
        for (guint i = 0; i < G_N_ELEMENTS(faces); i++)
            g_assert_cmpint(qnet_refiner_get_details(refiner, i)->has_pose, ==, i < 2 * n_frames);
    }

    const QnetPoint before = refined.faces[0].landmarks[QNET_LANDMARK_NOSE];
    const gsize n_allocations = test_count_allocations();
    faces[0].box.x += 30;
    qnet_refiner_set_budget(refiner, 0);

    const Result carried = refine(refiner, &frame, faces[0]);
    g_assert_true(carried.details.has_pose);
    g_assert_cmpfloat(
        distance(carried.face.landmarks[QNET_LANDMARK_NOSE], (QnetPoint){before.x + 30, before.y}),
        <, 0.01);

    faces[0].box.x -= 30;
    qnet_refiner_set_budget(refiner, 1);
    refine(refiner, &frame, faces[0]);
    g_assert_cmpuint(test_count_allocations(), ==, n_allocations);
}

static void test_roles(QnetRefiner *refiner)
{
    g_autoptr(QnetModel) finder = qnet_model_load(NULL, NULL);
    g_autoptr(GError) as_detector = NULL, as_refiner = NULL;

    g_assert_null(qnet_detector_new(model, &as_detector));
    g_assert_nonnull(strstr(as_detector->message, "not a face detector, but a refiner"));
    g_assert_null(qnet_refiner_new(finder, 1, &as_refiner));
    g_assert_nonnull(strstr(as_refiner->message, "not a refiner"));
}

static QnetModel *load_text(const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "edited.qnet", NULL);

    g_assert_no_errno(g_mkdir_with_parents(g_get_user_cache_dir(), 0700));
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return qnet_model_load(path, error);
}

static void test_card_mistakes(QnetRefiner *refiner)
{
    static const char *const mistakes[][3] = {
        {"nose=1", "nose=468", "names point 468, and the points are 0 to 467"},
        {"nose=1", "nose=1.5", "names point 1.5"},
        {"nose=1", "nose=1,2", "'nose' in [head] must be a list"},
        {"nose=1", "nose=", "'nose' in [head] must be a list"},
        {"nose=1", "strides=8", "'strides' in [head] is unknown"},
        {"nose=1", "range=1;0", "two rising numbers"},
        {"nose=1", "scores=a", "cannot go with"},
        {"count=468", "count=470", "has 1404 values, and [head] calls for 1410"},
        {"=conv2d_21", "=points", "no such output"},
        {"=conv2d_31", "=conv2d_21", "calls for 1"},
        {"\ndimensions=3", "\ndimensions=2", "needs dimensions=3"},
        {"crop=1.3", "crop=0", "must not be 0"},
        {"left-lids=", "#", "'left-lids' in [head] must have the corners"},
        {"opening=", "#", "'opening' in [head]"},
        {"frontal=1 ", "frontal=", "'frontal' in [head] must be a list"},
        {"width=192\nheight=192", "longest-side=192", "needs a width and a height"},
    };
    g_autoptr(GBytes) card = qnet_registry_get_text(qnet_get_default_refiner());

    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autoptr(GString) text = g_string_new(g_bytes_get_data(card, NULL));
        g_autoptr(GError) error = NULL;

        g_assert_cmpuint(g_string_replace(text, mistakes[i][0], mistakes[i][1], 1), ==, 1);
        g_assert_null(load_text(text->str, &error));
        g_test_message("%s", error->message);
        g_assert_nonnull(strstr(error->message, mistakes[i][2]));
    }
}

static void test_calibration(QnetRefiner *refiner)
{
    g_autoptr(QnetCalibration) calibration = qnet_calibration_new(model, NULL);
    g_autoptr(Picture) blank = picture_new(64, 64, 90);
    const QnetFrame frames[] = {picture_as_frame(blank), picture_as_frame(portrait)};
    g_autoptr(GError) error = NULL;

    g_assert_true(qnet_calibration_add_frame(calibration, &frames[0], NULL));
    g_assert_null(qnet_calibration_write_card(calibration, &error));
    g_assert_nonnull(strstr(error->message, "measured on faces"));
    g_assert_true(qnet_calibration_add_frame(calibration, &frames[1], NULL));

    g_autofree char *card = qnet_calibration_write_card(calibration, NULL);
    g_autoptr(QnetModel) calibrated = load_text(card, NULL);
    g_autoptr(QnetRefiner) other = qnet_refiner_new(calibrated, 1, NULL);
    g_assert_cmpfloat(distance(find(other, portrait, 0).face.landmarks[0],
                               find(refiner, portrait, 0).face.landmarks[0]),
                      <, 1);
}

static void test_integer_kernels(QnetRefiner *refiner)
{
    const QnetFrame frame = picture_as_frame(portrait);
    g_autoptr(QnetRunner) runner = qnet_runner_new_for_frame(model, &frame, -1, 1, NULL);

    for (guint i = 0; i < qnet_runner_get_n_steps(runner); i++) {
        const QnetRunnerStep *const step = qnet_runner_get_step(runner, i);

        g_assert_true(step->integer || step->multiply_adds == 0);
        g_assert_false(g_str_has_prefix(step->kernel, "float"));
    }
}

static void turn_pair(float *a, float *b, double degrees)
{
    const float old = *a;

    *a = old * cos(RADIANS(degrees)) - *b * sin(RADIANS(degrees));
    *b = old * sin(RADIANS(degrees)) + *b * cos(RADIANS(degrees));
}

static void test_pose_of_points(void)
{
    static const QnetPose poses[] = {{30, 0, 0}, {0, 20, 0}, {-70, 35, 170}, {15, -50, -95}};
    g_autoptr(QnetCard) card = qnet_registry_get_card("face-mesh", NULL);
    const QnetMeshRule *const rule = card->mesh;
    QnetVertex points[468] = {0};
    QnetPose pose;

    for (guint i = 0; i < G_N_ELEMENTS(poses); i++) {
        for (int j = 0; j < rule->rigid.n; j++) {
            QnetVertex point = rule->frontal[j];

            turn_pair(&point.z, &point.y, poses[i].pitch);
            turn_pair(&point.x, &point.z, poses[i].yaw);
            turn_pair(&point.x, &point.y, poses[i].roll);
            points[rule->rigid.indices[j]] =
                (QnetVertex){900 + 7 * point.x, 7 * point.y, 7 * point.z};
        }
        g_assert_true(qnet_measure_pose(rule, points, &pose));
        g_assert_cmpfloat_with_epsilon(pose.yaw, poses[i].yaw, 0.01);
        g_assert_cmpfloat_with_epsilon(pose.pitch, poses[i].pitch, 0.01);
        g_assert_cmpfloat_with_epsilon(pose.roll, poses[i].roll, 0.01);
        /* The nose, point 1, goes right with the yaw and up with the pitch. */
        if (i < 2)
            g_assert_true(i ? points[1].y < 0 : points[1].x > 900);
    }
    memset(points, 0, sizeof points);
    g_assert_false(qnet_measure_pose(rule, points, &pose));
}

typedef struct {
    const char *path;
    void (*run)(QnetRefiner *refiner);
} Case;

static void run_case(gconstpointer data)
{
    if (!model) {
        g_test_skip("its weights are not on this machine");
        return;
    }

    g_autoptr(QnetRefiner) refiner = qnet_refiner_new(model, 1, NULL);
    ((const Case *)data)->run(refiner);
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        {"/refiner/roll", test_roll},
        {"/refiner/which-way-up", test_which_way_up},
        {"/refiner/orientations", test_orientations},
        {"/refiner/left-alone", test_left_alone},
        {"/refiner/other-landmarks", test_other_landmarks},
        {"/refiner/steady-and-quick", test_steady_and_quick},
        {"/refiner/turns", test_turns},
        {"/refiner/roles", test_roles},
        {"/refiner/card-mistakes", test_card_mistakes},
        {"/refiner/calibration", test_calibration},
        {"/refiner/integer-kernels", test_integer_kernels},
    };

    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);

    g_autoptr(QnetModel) finder = qnet_model_load(NULL, NULL);
    detector = qnet_detector_new(finder, NULL);
    portrait = picture_new_portrait(WIDTH, HEIGHT);
    if (qnet_get_default_refiner())
        g_assert_nonnull(model = qnet_model_load(qnet_get_default_refiner(), NULL));

    g_test_add_func("/refiner/pose-of-points", test_pose_of_points);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], run_case);
    return g_test_run();
}
