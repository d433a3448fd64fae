/* The searches, with the built-in model on copies of the portrait. */
#include <math.h>
#include <qnet/qnet.h>

#include "support/pictures.h"

#define ROUND 12 /* the tiles of a 1080p frame */

static QnetModel *model;

static QnetDetector *new_detector(QnetSearch search)
{
    QnetDetector *const detector = qnet_detector_new(model, NULL);

    qnet_detector_set_search(detector, search);
    return detector;
}

static QnetFaces detect(QnetDetector *detector, const Picture *picture,
                        const QnetDetectOptions *options)
{
    const QnetFrame frame = picture_as_frame(picture);
    g_autoptr(GError) error = NULL;
    QnetFaces faces;

    qnet_detector_detect(detector, &frame, options, &faces, &error);
    g_assert_no_error(error);
    return faces;
}

static const QnetFace *find(QnetFaces faces, QnetRect box)
{
    for (guint i = 0; i < faces.n_faces; i++)
        if (qnet_rect_overlap(&faces.faces[i].box, &box) > 0.45F)
            return &faces.faces[i];
    return NULL;
}

static QnetRect find_stored_box(QnetOrientation orientation, const Picture *stored, QnetRect box)
{
    double xs[] = {box.x, box.x + box.width}, ys[] = {box.y, box.y + box.height};

    for (int i = 0; i < 2; i++)
        find_stored_point(orientation, stored->width, stored->height, &xs[i], &ys[i]);
    return (QnetRect){MIN(xs[0], xs[1]), MIN(ys[0], ys[1]), fabs(xs[0] - xs[1]),
                      fabs(ys[0] - ys[1])};
}

static void test_doubtful(void)
{
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_ONCE);
    g_autoptr(Picture) pair = picture_new(640, 320, 128);
    const QnetRect left = picture_add_portrait(pair, 0, 0, 256);
    const QnetRect right = picture_add_portrait(pair, 320, 0, 256);
    const QnetDetectOptions limits[] = {
        {1, -1}, {-1, -1, .min_size = 500}, {-1, -1, .max_faces = 1}};

    for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
        QnetDetectOptions options = limits[i];
        const QnetFaces faces = detect(detector, pair, &options);
        const QnetFaces doubtful = qnet_detector_get_doubtful(detector);

        g_assert_cmpuint(faces.n_faces, ==, options.max_faces);
        g_assert_true(!find(faces, left) != !find(doubtful, left));
        g_assert_true(!find(faces, right) != !find(doubtful, right));

        options.exclude_regions = &left;
        options.n_exclude_regions = 1;
        g_assert_null(find(detect(detector, pair, &options), left));
        g_assert_null(find(qnet_detector_get_doubtful(detector), left));
    }
}

/* The face crosses the edges of tiles, which the detector must not notice. */
static void test_sweep_keeps_a_small_face(void)
{
    g_autoptr(QnetDetector) once = new_detector(QNET_SEARCH_ONCE);
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_SWEEP);
    g_autoptr(Picture) scene = picture_new(1920, 1080, 128);
    g_autoptr(Picture) eraser = picture_new(200, 200, 128);
    gboolean was_found = FALSE;

    for (int i = 0; i < 2 * ROUND; i++) {
        picture_paste(scene, eraser, 1360, 640);

        const QnetRect box = picture_add_portrait(scene, 1360 + 4 * i, 660 + 2 * i, 40);
        const QnetFaces faces = detect(detector, scene, NULL);
        const QnetFace *const face = find(faces, box);

        g_assert_true(face || (!was_found && i < ROUND));
        g_assert_cmpuint(faces.n_faces, <=, 1);
        was_found = face != NULL;
        if (face)
            g_assert_cmpfloat(face->landmarks[QNET_LANDMARK_RIGHT_EYE].x, <,
                              face->landmarks[QNET_LANDMARK_LEFT_EYE].x);
    }
    g_assert_cmpuint(detect(once, scene, NULL).n_faces, ==, 0);
}

/* It moves by twice its size in each frame, far out of a close look. */
static void test_keeps_a_fast_face(gconstpointer search)
{
    g_autoptr(QnetDetector) detector = new_detector(GPOINTER_TO_INT(search));

    for (int i = 1 - ROUND; i < 8; i++) {
        g_autoptr(Picture) scene = picture_new(1920, 1080, 128);
        const QnetRect box = picture_add_portrait(scene, 900 + 34 * MAX(i, 0), 500, 44);
        const QnetFaces faces = detect(detector, scene, NULL);

        if (i >= 0)
            g_assert_nonnull(find(faces, box));
    }
}

/* The smaller YuNet's boxes jitter more from view to view, which must not pass for a pan. */
static void test_sweep_of_a_crowd(gconstpointer model_name)
{
    enum {
        COLUMNS = 16,
        N_FACES = 144
    };
    g_autoptr(QnetModel) chosen = qnet_model_load(model_name, NULL);
    g_autoptr(QnetDetector) detector = qnet_detector_new(chosen, NULL);
    g_autoptr(QnetDetector) threaded = qnet_detector_new(chosen, NULL);
    g_autoptr(Picture) scene = picture_new(1920, 1080, 128);
    QnetRect boxes[N_FACES];
    QnetFaces faces;

    qnet_detector_set_search(detector, QNET_SEARCH_SWEEP);
    qnet_detector_set_search(threaded, QNET_SEARCH_SWEEP);

    g_autoptr(Picture) one = picture_new(48, 56, 128);
    const QnetRect box = picture_add_portrait(one, 0, 0, 48);
    for (int i = 0; i < N_FACES; i++) {
        const int x = i % COLUMNS * 119, y = i / COLUMNS * 119;

        picture_paste(scene, one, x, y);
        boxes[i] = (QnetRect){x + box.x, y + box.y, box.width, box.height};
    }
    for (int i = 0; i < ROUND + 3; i++) {
        const QnetFaces same =
            detect(threaded, scene, &(QnetDetectOptions){-1, -1, 0, 0, -1, 0, 2});

        faces = detect(detector, scene, &(QnetDetectOptions){-1, -1, 0, 0, -1, 0, 1});
        g_assert_cmpuint(qnet_detector_get_n_views(detector), <=, 2 + 16);
        g_assert_cmpuint(faces.n_faces, ==, same.n_faces);
        for (guint j = 0; j < faces.n_faces; j++)
            g_assert_cmpmem(&faces.faces[j].box, sizeof(QnetRect), &same.faces[j].box,
                            sizeof(QnetRect));
    }

    /* The smaller YuNet, which some builds have as their default, is in doubt about one. */
    guint n_doubtful = 0;
    for (int i = 0; i < N_FACES; i++) {
        if (!find(faces, boxes[i])) {
            g_assert_nonnull(find(qnet_detector_get_doubtful(detector), boxes[i]));
            n_doubtful++;
        }
    }
    g_assert_cmpuint(n_doubtful, <=, g_str_equal(qnet_model_get_name(chosen), "yunet") ? 1 : 0);
    g_assert_cmpuint(faces.n_faces + n_doubtful, ==, N_FACES);
}

/* Frames that are stamped on arrival come in bursts. */
static void test_sweep_with_uneven_times(void)
{
    enum {
        N_FACES = 8
    };
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_SWEEP);
    g_autoptr(Picture) one = picture_new(64, 64, 128);
    g_autoptr(Picture) scene = picture_new(1920, 1080, 128);
    const QnetRect box = picture_add_portrait(one, 8, 0, 40);

    for (int i = 0; i < ROUND + 6; i++) {
        const int left = 2 * MAX(i - ROUND, 0);

        for (int j = 0; j < N_FACES; j++)
            picture_paste(scene, one, left + 200 * j, 100);
        qnet_detector_set_time(detector, (gint64)(i / 2) * 66000000 + i % 2 * 1000);

        const QnetFaces faces = detect(detector, scene, NULL);
        for (int j = 0; i >= ROUND && j < N_FACES; j++)
            g_assert_nonnull(find(
                faces, (QnetRect){left + 200 * j + box.x, 100 + box.y, box.width, box.height}));
    }
}

static void test_sweep_of_a_small_frame(void)
{
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_SWEEP);
    g_autoptr(Picture) scene = picture_new(640, 480, 128);

    picture_add_portrait(scene, 200, 100, 256);
    g_assert_cmpuint(detect(detector, scene, NULL).n_faces, ==, 1);
    g_assert_cmpuint(qnet_detector_get_n_views(detector), <=, 2);
}

/* A small face every 100 pixels, so that tiles cut some, and one that is larger than many tiles. */
static void test_thorough_sizes(void)
{
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_THOROUGH);
    g_autoptr(Picture) scene = picture_new(1500, 1300, 128);
    QnetRect boxes[15] = {picture_add_portrait(scene, -500, -300, 2400)};
    g_autoptr(Picture) strip = picture_new(1500, 120, 128);

    picture_paste(scene, strip, 0, 0);
    for (gsize i = 1; i < G_N_ELEMENTS(boxes); i++)
        boxes[i] = picture_add_portrait(scene, 100 * i - 30, 0, 30 + 5 * i);

    const QnetFaces faces = detect(detector, scene, NULL);
    g_assert_cmpuint(faces.n_faces, ==, G_N_ELEMENTS(boxes));
    for (gsize i = 0; i < G_N_ELEMENTS(boxes); i++)
        g_assert_nonnull(find(faces, boxes[i]));
}

/* The frame has no tag to say how it lies, and the size option must not get in the way. */
static void test_any_way_up(gconstpointer search)
{
    const QnetDetectOptions options = {-1, -1, .inference_size = 64};
    g_autoptr(Picture) scene = picture_new(1000, 400, 128);
    const QnetRect box = picture_add_portrait(scene, 800, 200, 50);

    for (QnetOrientation turn = 0; turn <= QNET_ORIENTATION_ROTATE_270; turn++) {
        g_autoptr(QnetDetector) detector = new_detector(GPOINTER_TO_INT(search));
        g_autoptr(Picture) stored = picture_new_stored(scene, turn);
        double x = box.x + box.width / 4, y = box.y + box.height * 0.4;

        find_stored_point(turn, stored->width, stored->height, &x, &y);
        for (int i = 0; i < 2; i++) {
            const QnetFace *const face =
                find(detect(detector, stored, &options), find_stored_box(turn, stored, box));

            g_assert_nonnull(face);
            g_assert_cmpfloat(hypot(face->landmarks[QNET_LANDMARK_RIGHT_EYE].x - x,
                                    face->landmarks[QNET_LANDMARK_RIGHT_EYE].y - y),
                              <, box.width / 4);
        }
    }
}

static void test_deep_sweep_is_soon(void)
{
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_DEEP_SWEEP);
    g_autoptr(Picture) scene = picture_new(3840, 2160, 128);
    QnetFaces faces;

    picture_add_portrait(scene, 0, 0, 1024);
    detect(detector, scene, NULL);

    const QnetRect box = picture_add_portrait(scene, 3700, 2000, 44);
    for (int i = 0; i < 10; i++)
        faces = detect(detector, scene, NULL);
    g_assert_nonnull(find(faces, box));
    g_assert_nonnull(find(detect(detector, scene, NULL), box));
}

static void test_deep_sweep_finds_one_who_lies_down(void)
{
    g_autoptr(QnetDetector) detector = new_detector(QNET_SEARCH_DEEP_SWEEP);
    g_autoptr(Picture) scene = picture_new(1920, 1080, 128);
    g_autoptr(Picture) upright = picture_new(64, 64, 128);
    const QnetRect box = picture_add_portrait(upright, 0, 0, 56);
    g_autoptr(Picture) lying = picture_new_stored(upright, QNET_ORIENTATION_ROTATE_90);

    picture_paste(scene, lying, 0, 0);
    picture_add_portrait(scene, 900, 300, 512);
    g_assert_nonnull(find(detect(detector, scene, NULL),
                          find_stored_box(QNET_ORIENTATION_ROTATE_90, lying, box)));
}

static void test_odd_frames(void)
{
    const int sizes[][2] = {{1, 1}, {2, 700}, {3000, 1}, {33, 31}, {801, 3}};

    for (QnetSearch search = QNET_SEARCH_SWEEP; search <= QNET_SEARCH_DEEP_SWEEP; search++) {
        g_autoptr(QnetDetector) detector = new_detector(search);

        for (QnetFormat format = 0; format < N_FORMATS; format++) {
            const int *const size = sizes[(format + search) % G_N_ELEMENTS(sizes)];
            g_autoptr(Picture) blank = picture_new(size[0], size[1], 128);
            g_autoptr(QnetFrame) frame = frame_new(blank, (QnetFrame){format}, 1);
            QnetFaces faces;

            frame->pixel_aspect = format % 4 ? 0 : 1e300;
            g_assert_true(qnet_detector_prepare(detector, frame, NULL, NULL));
            g_assert_true(qnet_detector_finish(detector, &faces, NULL));
            g_assert_cmpuint(faces.n_faces, ==, 0);
        }
    }
}

static void test_fixed_size_model(void)
{
    g_autoptr(QnetModel) fixed = qnet_model_load("ultraface", NULL);

    if (!fixed) {
        g_test_skip("needs the weights of ultraface in QNET_MODEL_DIR");
        return;
    }

    g_autoptr(Picture) scene = picture_new(1600, 400, 128);
    const QnetRect box = picture_add_portrait(scene, 900, 200, 64);

    for (QnetSearch search = QNET_SEARCH_ONCE; search <= QNET_SEARCH_DEEP_SWEEP; search++) {
        g_autoptr(QnetDetector) detector = qnet_detector_new(fixed, NULL);

        qnet_detector_set_search(detector, search);
        for (int i = 0; i < 30 && search == QNET_SEARCH_SWEEP; i++)
            detect(detector, scene, NULL);
        g_assert_cmpint(find(detect(detector, scene, NULL), box) != NULL, ==,
                        search != QNET_SEARCH_ONCE);
    }
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    g_test_init(&argc, &argv, NULL);
    model = qnet_model_load(NULL, &error);
    g_assert_no_error(error);

    g_test_add_func("/search/doubtful", test_doubtful);
    g_test_add_func("/search/sweep/keeps-a-small-face", test_sweep_keeps_a_small_face);
    g_test_add_data_func("/search/sweep/fast-face", GINT_TO_POINTER(QNET_SEARCH_SWEEP),
                         test_keeps_a_fast_face);
    g_test_add_data_func("/search/sweep/crowd", NULL, test_sweep_of_a_crowd);
    g_test_add_data_func("/search/sweep/crowd-yunet", "yunet", test_sweep_of_a_crowd);
    g_test_add_func("/search/sweep/uneven-times", test_sweep_with_uneven_times);
    g_test_add_func("/search/sweep/small-frame", test_sweep_of_a_small_frame);
    g_test_add_func("/search/thorough/sizes", test_thorough_sizes);
    g_test_add_data_func("/search/thorough/any-way-up", GINT_TO_POINTER(QNET_SEARCH_THOROUGH),
                         test_any_way_up);
    g_test_add_data_func("/search/deep-sweep/any-way-up", GINT_TO_POINTER(QNET_SEARCH_DEEP_SWEEP),
                         test_any_way_up);
    g_test_add_func("/search/deep-sweep/is-soon", test_deep_sweep_is_soon);
    g_test_add_data_func("/search/deep-sweep/fast-face", GINT_TO_POINTER(QNET_SEARCH_DEEP_SWEEP),
                         test_keeps_a_fast_face);
    g_test_add_func("/search/deep-sweep/one-lies-down", test_deep_sweep_finds_one_who_lies_down);
    g_test_add_func("/search/odd-frames", test_odd_frames);
    g_test_add_func("/search/fixed-size-model", test_fixed_size_model);

    const int status = g_test_run();
    qnet_model_unref(model);
    return status;
}
