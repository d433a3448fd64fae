/* The detector, with yunet on the portrait. */
#include <math.h>
#include <qnet/qnet.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/allocations.h"
#include "support/pictures.h"

static QnetModel *model;
static Picture *portrait;

typedef struct {
    QnetDetector *detector;
    QnetDetectOptions options;
} Fixture;

static void set_up(Fixture *fixture, gconstpointer data)
{
    *fixture = (Fixture){qnet_detector_new(model, NULL), QNET_DETECT_OPTIONS_INIT};
}

static void tear_down(Fixture *fixture, gconstpointer data)
{
    qnet_detector_free(fixture->detector);
}

static QnetFaces detect(Fixture *fixture, QnetFrame frame)
{
    g_autoptr(GError) error = NULL;
    QnetFaces faces;

    qnet_detector_detect(fixture->detector, &frame, &fixture->options, &faces, &error);
    g_assert_no_error(error);
    return faces;
}

static QnetFace detect_one(Fixture *fixture, QnetFrame frame)
{
    const QnetFaces faces = detect(fixture, frame);

    g_assert_cmpuint(faces.n_faces, ==, 1);
    return faces.faces[0];
}

static void assert_overlap(QnetRect a, QnetRect b, float least)
{
    g_assert_cmpfloat(qnet_rect_overlap(&a, &b), >=, least);
}

static void assert_same(QnetFace a, QnetFace b)
{
    g_assert_cmpfloat(a.score, ==, b.score);
    g_assert_cmpfloat(a.box.x, ==, b.box.x);
    g_assert_cmpfloat(a.box.height, ==, b.box.height);
}

static void test_portrait(Fixture *fixture, gconstpointer data)
{
    const QnetFace face = detect_one(fixture, picture_as_frame(portrait));

    assert_overlap(face.box, PORTRAIT_BOX, 0.93F);
    g_assert_cmpfloat_with_epsilon(face.landmarks[QNET_LANDMARK_RIGHT_EYE].x, 227.1, 10);
    g_assert_cmpfloat_with_epsilon(face.landmarks[QNET_LANDMARK_NOSE].y, 240.0, 10);
    g_assert_cmpuint(face.id, ==, 0);
    g_assert_cmpfloat(qnet_detector_get_stats(fixture->detector)->network_ms, >, 0);
}

static void test_formats(Fixture *fixture, gconstpointer data)
{
    const QnetFace expected = detect_one(fixture, picture_as_frame(portrait));

    for (QnetFormat format = 0; format < N_FORMATS; format++) {
        g_autoptr(QnetFrame) frame = frame_new(portrait, (QnetFrame){format}, 1);

        assert_overlap(detect_one(fixture, *frame).box, expected.box, 0.9F);
    }
}

static void test_orientations(Fixture *fixture, gconstpointer data)
{
    const QnetFace upright = detect_one(fixture, picture_as_frame(portrait));

    for (QnetOrientation orientation = 0; orientation < N_ORIENTATIONS; orientation++) {
        g_autoptr(Picture) stored = picture_new_stored(portrait, orientation);
        QnetFrame frame = picture_as_frame(stored);
        double xs[] = {upright.box.x, upright.box.x + upright.box.width, upright.landmarks[0].x};
        double ys[] = {upright.box.y, upright.box.y + upright.box.height, upright.landmarks[0].y};

        frame.orientation = orientation;
        for (int i = 0; i < 3; i++)
            find_stored_point(orientation, frame.width, frame.height, &xs[i], &ys[i]);

        const QnetFace face = detect_one(fixture, frame);
        const QnetRect box = {MIN(xs[0], xs[1]), MIN(ys[0], ys[1]), fabs(xs[0] - xs[1]),
                              fabs(ys[0] - ys[1])};
        assert_overlap(face.box, box, 0.98F);
        g_assert_cmpfloat(hypot(face.landmarks[0].x - xs[2], face.landmarks[0].y - ys[2]), <, 1);
    }
}

static void test_crop(Fixture *fixture, gconstpointer data)
{
    g_autoptr(Picture) pair = picture_new(1100, 650, 0);
    QnetRect expected = detect_one(fixture, picture_as_frame(portrait)).box;
    QnetFrame frame = picture_as_frame(pair);

    picture_paste(pair, portrait, 0, 0);
    picture_paste(pair, portrait, 555, 33);
    frame.crop = (__typeof__(frame.crop)){555, 33, 512, 600};
    expected.x += 555;
    expected.y += 33;
    assert_overlap(detect_one(fixture, frame).box, expected, 0.999F);
}

static void test_pixel_aspect(Fixture *fixture, gconstpointer data)
{
    g_autoptr(Picture) squeezed = picture_new_portrait(256, 600);
    QnetRect expected = detect_one(fixture, picture_as_frame(portrait)).box;
    QnetFrame frame = picture_as_frame(squeezed);

    frame.pixel_aspect = 2;
    expected.x /= 2;
    expected.width /= 2;
    assert_overlap(detect_one(fixture, frame).box, expected, 0.9F);
}

/* The face moved 16 pixels between the fields. */
static void test_interlaced(Fixture *fixture, gconstpointer data)
{
    g_autoptr(Picture) combed = picture_new(512, 600, 0);
    QnetRect box = detect_one(fixture, picture_as_frame(portrait)).box;
    QnetFrame frame = picture_as_frame(combed);

    for (int y = 0; y < 600; y++)
        memcpy(picture_at(combed, y % 2 * 16, y), picture_at(portrait, 0, y), 3 * (512 - 16));
    frame.interlaced = TRUE;

    const QnetFace face = detect_one(fixture, frame);
    assert_overlap(face.box, box, 0.75F);
    box.x += 16;
    assert_overlap(face.box, box, 0.75F);
}

/* Plans are reused, and neither they nor their padding may remember earlier pictures. */
static void test_changing_sizes(Fixture *fixture, gconstpointer data)
{
    const int sizes[][2] = {{1, 1}, {512, 608}, {2, 700}, {16384, 1}, {1, 16384}, {33, 31}};
    const QnetFace first = detect_one(fixture, picture_as_frame(portrait));

    for (int i = 0; i < 18; i++) {
        g_autoptr(Picture) blank =
            i < 6 ? picture_new(sizes[i][0], sizes[i][1], 255) : picture_new(32 * i, 40, 255);

        g_assert_cmpuint(detect(fixture, picture_as_frame(blank)).n_faces, ==, 0);
        if (i % 8 == 1)
            assert_same(detect_one(fixture, picture_as_frame(portrait)), first);
    }
}

static void test_limits_and_regions(Fixture *fixture, gconstpointer data)
{
    g_autoptr(Picture) pair = picture_new(640, 480, 128);
    const QnetRect large = picture_add_portrait(pair, 0, 0, 384),
                   small = picture_add_portrait(pair, 400, 0, 128);
    const QnetRect left = {0, 0, 320, 480};
    const QnetFrame frame = picture_as_frame(pair);
    const QnetFaces both = detect(fixture, frame);

    g_assert_cmpuint(both.n_faces, ==, 2);
    g_assert_cmpfloat(both.faces[0].score, >, both.faces[1].score);

    const QnetFace best = both.faces[0];
    fixture->options.max_faces = 1;
    assert_same(detect_one(fixture, frame), best);
    fixture->options.exclude_regions = &left;
    fixture->options.n_exclude_regions = 1;
    assert_overlap(detect_one(fixture, frame).box, small, 0.7F);

    fixture->options = (QnetDetectOptions){-1, -1, .min_size = 80};
    assert_overlap(detect_one(fixture, frame).box, large, 0.8F);
    fixture->options = (QnetDetectOptions){-1, -1, .regions = &left, .n_regions = 1};
    assert_overlap(detect_one(fixture, frame).box, large, 0.8F);
    fixture->options.regions = &(QnetRect){700, 0, 10, 10};
    g_assert_cmpuint(detect(fixture, frame).n_faces, ==, 0);
    fixture->options = (QnetDetectOptions){.threshold = 1};
    g_assert_cmpuint(detect(fixture, frame).n_faces, ==, 0);
    fixture->options = (QnetDetectOptions){.threshold = -1, .nms_threshold = 1};
    g_assert_cmpuint(detect(fixture, frame).n_faces, >, 4);
}

static QnetRect around_centre(QnetRect box)
{
    return (QnetRect){box.x + box.width / 2 - 40, box.y + box.height / 2 - 40, 80, 80};
}

static void test_near_and_far(Fixture *fixture, gconstpointer data)
{
    g_autoptr(Picture) scene = picture_new(3840, 2160, 128);
    const QnetRect near = picture_add_portrait(scene, -700, -600, 4096);
    const QnetRect far = picture_add_portrait(scene, 3600, 300, 72);
    const QnetRect regions[] = {around_centre(far), around_centre(near)};
    const QnetFrame frame = picture_as_frame(scene);

    assert_overlap(detect_one(fixture, frame).box, near, 0.7F);

    fixture->options.extra_size = 1920;
    QnetFaces faces = detect(fixture, frame);
    g_assert_cmpuint(faces.n_faces, ==, 2);
    assert_overlap(faces.faces[faces.faces[0].box.width > 100].box, far, 0.5F);

    /* A small region brings out the distant face, and holds the centre of a far larger one. */
    fixture->options.extra_size = 0;
    fixture->options.n_regions = 1;
    fixture->options.regions = &regions[0];
    assert_overlap(detect_one(fixture, frame).box, far, 0.7F);
    fixture->options.regions = &regions[1];
    assert_overlap(detect_one(fixture, frame).box, near, 0.7F);
    fixture->options.regions = regions;
    fixture->options.n_regions = 2;
    faces = detect(fixture, frame);
    g_assert_cmpuint(faces.n_faces, ==, 2);
}

static void test_two_halves(Fixture *fixture, gconstpointer data)
{
    const QnetFace expected = detect_one(fixture, picture_as_frame(portrait));
    g_autoptr(QnetFrame) frame = frame_new(portrait, (QnetFrame){QNET_FORMAT_RGB}, 0);
    g_autoptr(GError) error = NULL;
    QnetRect region = {0, 0, 512, 600};
    QnetFaces faces;

    g_assert_false(qnet_detector_finish(fixture->detector, &faces, &error));
    g_assert_error(error, QNET_ERROR, QNET_ERROR_INVALID);

    fixture->options.regions = &region;
    fixture->options.n_regions = 1;
    g_assert_true(qnet_detector_prepare(fixture->detector, frame, &fixture->options, NULL));
    g_clear_pointer(&frame, frame_free);
    region.width = 1;
    g_assert_true(qnet_detector_finish(fixture->detector, &faces, NULL));
    g_assert_cmpuint(faces.n_faces, ==, 1);
    assert_same(faces.faces[0], expected);
}

static void assert_refused(Fixture *fixture, QnetFrame frame, QnetError code, const char *cause)
{
    g_autoptr(GError) error = NULL;
    QnetFaces faces;

    g_assert_false(
        qnet_detector_detect(fixture->detector, &frame, &fixture->options, &faces, &error));
    g_assert_error(error, QNET_ERROR, (int)code);
    g_assert_nonnull(strstr(error->message, cause));
}

static void test_bad_frames(Fixture *fixture, gconstpointer data)
{
    static const guint8 bytes[16];
    const struct {
        QnetFrame frame;
        const char *cause;
    } cases[] = {
        {{N_FORMATS, 2, 2, {bytes}, {6}}, "format"},
        {{QNET_FORMAT_RGB, 0, 2, {bytes}, {6}}, "no pixels"},
        {{QNET_FORMAT_RGB, 2, 2, {bytes}, {5}}, "stride"},
        {{QNET_FORMAT_NV12, 2, 2, {bytes}, {2, 2}}, "plane"},
        {{QNET_FORMAT_RGB, 2, 2, {bytes}, {6}, .matrix = 9}, "matrix"},
        {{QNET_FORMAT_RGB, 2, 2, {bytes}, {6}, .orientation = 8}, "orientation"},
        {{QNET_FORMAT_RGB, 2, 2, {bytes}, {6}, .pixel_aspect = NAN}, "aspect"},
        {{QNET_FORMAT_RGB, 2, 2, {bytes}, {6}, .crop = {2, 0, 1, 1}}, "crop"},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(fixture, cases[i].frame, QNET_ERROR_INVALID, cases[i].cause);
    assert_refused(fixture, (QnetFrame){0, 16385, 2}, QNET_ERROR_LIMIT, "16384");
    detect_one(fixture, picture_as_frame(portrait));
}

static void test_lack_of_memory(Fixture *fixture, gconstpointer data)
{
#if TEST_SANITISER_ALLOCATES
    g_test_skip("a sanitiser needs more address space than the test leaves");
#else
    g_autofree guint8 *pixels = g_malloc0(8192 * 8192);
    g_autofree char *usage = NULL;
    struct rlimit usual;

    g_assert_true(g_file_get_contents("/proc/self/statm", &usage, NULL, NULL));
    g_assert_no_errno(getrlimit(RLIMIT_AS, &usual));

    const rlim_t in_use = g_ascii_strtoull(usage, NULL, 10) * sysconf(_SC_PAGESIZE);
    fixture->options.inference_size = 0;
    g_assert_no_errno(setrlimit(RLIMIT_AS, &(struct rlimit){in_use + (100 << 20), usual.rlim_max}));
    assert_refused(fixture, (QnetFrame){QNET_FORMAT_GRAY8, 8192, 8192, {pixels}, {8192}},
                   QNET_ERROR_NO_MEMORY, "8192x8192");
    g_assert_no_errno(setrlimit(RLIMIT_AS, &usual));
    detect_one(fixture, picture_as_frame(portrait));
#endif
}

/* The first frame is empty, and the later ones have faces and scene cuts. */
static void test_no_allocation(Fixture *fixture, gconstpointer data)
{
    g_autoptr(QnetTracker) tracker = qnet_tracker_new();
    g_autoptr(Picture) empty = picture_new_mosaic(512, 600, 100, 1);
    const QnetRect region = {200, 150, 150, 150};
    guint n_seen = 0;
    gsize before = 0;

    fixture->options = (QnetDetectOptions){0.02F, -1, 0, 0, 160, 320, 0, &region, NULL, 1};
    for (int i = 0; i < 8; i++) {
        const QnetFrame frame = picture_as_frame(i % 4 ? portrait : empty);

        qnet_tracker_watch(tracker, &frame);
        qnet_tracker_update(tracker, detect(fixture, frame), i, &(QnetTrackOptions){0.5F});
        n_seen += qnet_tracker_report(tracker, i).n_faces;
        if (i == 0)
            before = test_count_allocations();
    }
    g_assert_cmpuint(test_count_allocations(), ==, before);
    g_assert_cmpuint(before, >, 0);
    g_assert_cmpuint(n_seen, >=, 6);
}

static void add(const char *path, void (*test)(Fixture *, gconstpointer))
{
    g_test_add(path, Fixture, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    g_test_init(&argc, &argv, NULL);
    model = qnet_model_load("yunet", &error);
    g_assert_no_error(error);
    portrait = picture_new_portrait(512, 600);

    add("/detector/portrait", test_portrait);
    add("/detector/formats", test_formats);
    add("/detector/orientations", test_orientations);
    add("/detector/crop", test_crop);
    add("/detector/pixel-aspect", test_pixel_aspect);
    add("/detector/interlaced", test_interlaced);
    add("/detector/changing-sizes", test_changing_sizes);
    add("/detector/limits-and-regions", test_limits_and_regions);
    add("/detector/near-and-far", test_near_and_far);
    add("/detector/two-halves", test_two_halves);
    add("/detector/bad-frames", test_bad_frames);
    add("/detector/lack-of-memory", test_lack_of_memory);
    add("/detector/no-allocation", test_no_allocation);

    const int status = g_test_run();
    g_free(portrait);
    qnet_model_unref(model);
    return status;
}
