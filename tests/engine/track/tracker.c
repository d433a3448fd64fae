/* The tracker, on made-up detections. Tests with a parameter run at several frame rates. */
#include <math.h>
#include <qnet/tracker.h>

#include "support/pictures.h"

#define SIZE 100.0F
#define STRONG 0.9F
#define WEAK 0.4F

static const QnetTrackOptions options = {.threshold = 0.6F};

typedef struct {
    QnetTracker *tracker;
    GRand *random;
    int fps, n_frames;
} Stream;

static void set_up(Stream *stream, gconstpointer fps)
{
    *stream = (Stream){qnet_tracker_new(), g_rand_new_with_seed(1), GPOINTER_TO_INT(fps)};
}

static void tear_down(Stream *stream, gconstpointer fps)
{
    qnet_tracker_free(stream->tracker);
    g_rand_free(stream->random);
}

static QnetFace face_at(float x, float y, float score)
{
    QnetFace face = {.score = score, .box = {x, y, SIZE, SIZE}, .landmark_mask = 0x1F};

    for (int i = 0; i < 5; i++)
        face.landmarks[i] = (QnetPoint){x + 30 + 10 * i, y + 50};
    return face;
}

static gint64 time_of(const Stream *stream, int frame)
{
    return frame * G_GINT64_CONSTANT(1000000000) / stream->fps;
}

static double seconds(const Stream *stream)
{
    return (double)stream->n_frames / stream->fps;
}

static QnetFaces skip(Stream *stream)
{
    return qnet_tracker_report(stream->tracker, time_of(stream, stream->n_frames++));
}

static QnetFaces see_all(Stream *stream, const QnetFace *faces, guint n_faces)
{
    qnet_tracker_update(stream->tracker, (QnetFaces){faces, n_faces},
                        time_of(stream, stream->n_frames), &options);
    return skip(stream);
}

static QnetFaces see(Stream *stream, QnetFace face)
{
    return see_all(stream, &face, 1);
}

static QnetFaces miss(Stream *stream)
{
    return see_all(stream, NULL, 0);
}

static QnetFace only(QnetFaces faces)
{
    g_assert_cmpuint(faces.n_faces, ==, 1);
    return faces.faces[0];
}

static void assert_follows(QnetFace tracked, QnetFace real, float least_overlap)
{
    g_assert_cmpuint(tracked.id, ==, 1);
    g_assert_cmpfloat(qnet_rect_overlap(&tracked.box, &real.box), >=, least_overlap);
    g_assert_cmpfloat_with_epsilon(tracked.landmarks[2].x, real.landmarks[2].x,
                                   SIZE * (1 - least_overlap) + 1e-3);
}

static void test_first_frame(Stream *stream, gconstpointer fps)
{
    const QnetFace faces[] = {face_at(0, 0, 0.7F), face_at(200, 0, STRONG), face_at(400, 0, WEAK)};
    const QnetFaces report = see_all(stream, faces, 3);

    g_assert_cmpuint(report.n_faces, ==, 2);
    g_assert_cmpmem(&report.faces[0].box, sizeof(QnetRect), &faces[1].box, sizeof(QnetRect));
    g_assert_cmpuint(report.faces[0].id, !=, report.faces[1].id);
    g_assert_false(report.faces[0].predicted);
}

static void test_false_faces(Stream *stream, gconstpointer fps)
{
    miss(stream);
    for (int i = 0; i < 3; i++) {
        g_assert_cmpuint(see(stream, face_at(0, 0, STRONG)).n_faces, ==, 0);
        g_assert_cmpuint(miss(stream).n_faces, ==, 0);
    }
    see(stream, face_at(0, 0, STRONG));
    g_assert_cmpuint(only(see(stream, face_at(0, 0, STRONG))).id, ==, 1);
}

static void test_instant(Stream *stream, gconstpointer fps)
{
    const QnetFace face = face_at(0, 0, STRONG);

    miss(stream);
    qnet_tracker_update(stream->tracker, (QnetFaces){&face, 1}, time_of(stream, 1),
                        &(QnetTrackOptions){0.6F, .instant = TRUE});
    g_assert_false(only(skip(stream)).predicted);
}

static void test_time_lapse(Stream *stream, gconstpointer fps)
{
    miss(stream);
    g_assert_cmpuint(only(see(stream, face_at(0, 0, STRONG))).id, ==, 1);
    g_assert_cmpuint(only(see(stream, face_at(500, 0, STRONG))).id, ==, 2);
}

static void test_weak_detections(Stream *stream, gconstpointer fps)
{
    const QnetFace faces[] = {face_at(0, 0, WEAK), face_at(300, 0, WEAK)};

    see(stream, face_at(0, 0, STRONG));
    while (seconds(stream) < 3)
        g_assert_false(only(see_all(stream, faces, 2)).predicted);
}

static void test_lifetimes(Stream *stream, gconstpointer fps)
{
    const QnetFace face = face_at(0, 0, STRONG);

    while (seconds(stream) <= 1)
        see(stream, face);
    while (seconds(stream) <= 1.5)
        g_assert_true(only(miss(stream)).predicted);
    while (seconds(stream) <= 2) {
        const gboolean over = seconds(stream) > 1.55;
        const QnetFaces report = miss(stream);

        g_assert_true(!over || report.n_faces == 0);
    }
    assert_follows(only(see(stream, face)), face, 1);

    while (seconds(stream) <= 5)
        miss(stream);
    see(stream, face);
    g_assert_cmpuint(only(see(stream, face)).id, ==, 2);
}

static void test_steady_at_rest(Stream *stream, gconstpointer fps)
{
    double raw = 0, steadied = 0;

    while (seconds(stream) < 20) {
        const float noise = g_rand_double_range(stream->random, -2, 2);
        const QnetFace face = face_at(noise, g_rand_double_range(stream->random, -2, 2), STRONG);
        const QnetFace tracked = only(see(stream, face));

        if (seconds(stream) > 1) {
            raw += noise * noise;
            steadied += pow(tracked.landmarks[0].x - face_at(0, 0, 0).landmarks[0].x, 2);
        }
    }
    g_assert_cmpfloat(sqrt(steadied / raw), <, 1.0 / 3);
}

/* From a creep to two widths a second, starting, turning and stopping without warning. */
static void test_bounded_lag(Stream *stream, gconstpointer fps)
{
    const float speeds[] = {0, 0.05F, 0.2F, 0, 1, 2, 0, -1, 1, 0};
    float x = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(speeds); i++) {
        while (seconds(stream) < 2 * (i + 1)) {
            x += speeds[i] * SIZE / stream->fps;
            assert_follows(only(see(stream, face_at(x, 0, STRONG))), face_at(x, 0, STRONG), 0.9F);
        }
    }
}

/* Each step is far smaller than the noise at rest may be, but they all go one way. */
static void test_slow_drift(Stream *stream, gconstpointer fps)
{
    while (seconds(stream) < 4) {
        const QnetFace face = face_at(seconds(stream) * SIZE / 20, 0, STRONG);
        const QnetFace tracked = only(see(stream, face));

        assert_follows(tracked, face, seconds(stream) < 1 ? 0.95F : 0.995F);
    }
}

static void test_fast_face(Stream *stream, gconstpointer fps)
{
    for (int i = 0; i < 60; i++) {
        const QnetFace face = face_at(SIZE / 10 * (30 - ABS(i - 30)), 0, STRONG);

        assert_follows(only(see(stream, face)), face, 0.9F);
    }
}

static void test_interval(Stream *stream, gconstpointer fps)
{
    for (int i = 0; i < 60; i++) {
        const QnetFace face = face_at(SIZE / 10 * i, 0, STRONG);
        const QnetFace tracked = only(i % 5 ? skip(stream) : see(stream, face));

        g_assert_cmpint(tracked.predicted, ==, i % 5 != 0);
        assert_follows(tracked, face, i < 5 ? 0.4F : 0.9F);
    }
}

static void test_long_interval(Stream *stream, gconstpointer fps)
{
    const QnetFace face = face_at(0, 0, STRONG);

    for (int i = 0; i < 400; i++)
        assert_follows(only(i % 100 ? skip(stream) : see(stream, face)), face, 1);
}

static void test_late_detections(Stream *stream, gconstpointer fps)
{
    const int delay = 4;

    for (int i = delay; i < 60; i++) {
        const QnetFace old = face_at(SIZE / 20 * (i - delay), 0, STRONG);

        if (i % delay == 0)
            qnet_tracker_update(stream->tracker, (QnetFaces){&old, 1}, time_of(stream, i - delay),
                                &options);

        const QnetFace tracked = only(qnet_tracker_report(stream->tracker, time_of(stream, i)));
        g_assert_true(tracked.predicted);
        assert_follows(tracked, face_at(SIZE / 20 * i, 0, STRONG), i < 2 * delay ? 0.4F : 0.9F);
    }
}

static void test_crossing(Stream *stream, gconstpointer fps)
{
    while (seconds(stream) < 4) {
        const float x = (seconds(stream) - 2) * 2 * SIZE;
        const QnetFace faces[] = {face_at(x, 0, STRONG), face_at(-x, 5, 0.8F)};
        const gboolean covered = qnet_rect_overlap(&faces[0].box, &faces[1].box) > 0.3F;
        const QnetFaces report = see_all(stream, faces, covered ? 1 : 2);

        assert_follows(report.faces[0], faces[0], 0.9F);
        if (!covered) {
            g_assert_cmpuint(report.n_faces, ==, 2);
            g_assert_cmpuint(report.faces[1].id, ==, 2);
        }
    }
}

/* The camera jolts, and puts one face nearer to its neighbour's last place than to its own. */
static void test_neighbours(Stream *stream, gconstpointer fps)
{
    for (int i = 0; i < 10; i++) {
        const float x = i < 5 ? 0 : 0.4F * SIZE;
        const QnetFace faces[] = {face_at(x, 0, STRONG), face_at(x + 0.7F * SIZE, 0, 0.8F)};
        const QnetFaces report = see_all(stream, faces, 2);

        g_assert_cmpuint(report.n_faces, ==, 2);
        assert_follows(report.faces[0], faces[0], 0.9F);
    }
}

/* Each face's score names it. The camera pans, and a tenth of the faces are missed each time. */
static void test_crowd(Stream *stream, gconstpointer fps)
{
    enum {
        N_FACES = 600
    };
    g_autofree QnetFace *faces = g_new(QnetFace, N_FACES);

    for (int frame = 0; frame < 30; frame++) {
        guint n_faces = 0;

        for (int i = 0; i < N_FACES; i++) {
            const int x = i % 30 * 120 + 15 * frame + g_rand_int_range(stream->random, -3, 4);
            const int y = i / 30 * 120;

            if (frame < 2 || (i + frame) % 10)
                faces[n_faces++] = face_at(x, y, 1 - i / 2048.0F);
        }

        const QnetFaces report = see_all(stream, faces, n_faces);
        g_assert_cmpuint(report.n_faces, ==, N_FACES);
        for (guint i = 0; i < N_FACES; i++)
            g_assert_cmpuint(report.faces[i].id, ==, i + 1);
    }
}

static gboolean show(Stream *stream, const Picture *picture)
{
    const QnetFrame frame = picture_as_frame(picture);

    return qnet_tracker_watch(stream->tracker, &frame);
}

/* Unknown, stuck and running backwards. */
static void test_odd_times(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) picture = picture_new(1000, 200, 128);

    for (int kind = 0; kind < 3; kind++) {
        g_clear_pointer(&stream->tracker, qnet_tracker_free);
        stream->tracker = qnet_tracker_new();
        for (int i = 0; i < 80; i++) {
            const gint64 time = kind == 0 ? -1 : time_of(stream, kind == 1 ? 7 : 100 - i);
            const QnetFace face = face_at(5 * i, 0, STRONG);

            show(stream, picture);
            if (i % 2 == 0)
                qnet_tracker_update(stream->tracker, (QnetFaces){&face, i < 40}, time, &options);

            const QnetFaces report = qnet_tracker_report(stream->tracker, time);
            if (i < 40) {
                assert_follows(only(report), face, 0.9F);
                g_assert_cmpint(only(report).predicted, ==, i % 2);
            }
            g_assert_true(i < 60 || report.n_faces == 0);
        }
    }
}

static void test_nonsense(Stream *stream, gconstpointer fps)
{
    QnetFace faces[] = {face_at(NAN, 0, STRONG), face_at(0, 0, NAN), face_at(0, 0, STRONG),
                        face_at(0, 0, STRONG)};

    faces[2].box.width = 0;
    for (int i = 0; i < 3; i++)
        assert_follows(only(see_all(stream, faces, 4)), faces[3], 1);
    assert_follows(only(qnet_tracker_report(stream->tracker, G_MAXINT64)), faces[3], 1);
    g_assert_false(qnet_tracker_watch(stream->tracker, &(QnetFrame){0}));
}

static void test_reset(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) small = picture_new(200, 200, 128);
    g_autoptr(Picture) large = picture_new(400, 400, 128);

    see(stream, face_at(0, 0, STRONG));
    qnet_tracker_reset(stream->tracker);
    g_assert_cmpuint(skip(stream).n_faces, ==, 0);
    g_assert_false(show(stream, small));
    g_assert_cmpuint(only(see(stream, face_at(0, 0, STRONG))).id, ==, 2);
    g_assert_true(show(stream, large));
    g_assert_cmpuint(only(see(stream, face_at(0, 0, STRONG))).id, ==, 3);
}

static void test_cuts(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) portrait = picture_new_portrait(256, 300);
    g_autoptr(Picture) other = picture_new_mosaic(256, 300, 40, 1);

    for (QnetFormat format = 0; format < N_FORMATS; format++) {
        /* Black bars take up to two thirds of the frame. */
        g_autoptr(Picture) canvas = picture_new(256 + 32 * format, 300, 0);

        qnet_tracker_reset(stream->tracker);
        for (int i = 0; i < 3; i++) {
            picture_paste(canvas, i < 2 ? portrait : other, 16 * format, 0);

            g_autoptr(QnetFrame) frame = frame_new(canvas, (QnetFrame){format}, 0);
            g_assert_cmpint(qnet_tracker_watch(stream->tracker, frame), ==, i == 2);
            g_assert_cmpuint((i ? miss(stream) : see(stream, face_at(0, 0, STRONG))).n_faces, ==,
                             i < 2);
        }
    }
}

static void test_not_cuts(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) scene = picture_new_portrait(512, 600);
    g_autoptr(Picture) hand = picture_new(150, 150, 220);
    g_autoptr(Picture) view = picture_new(320, 240, 0);

    for (int x = 0; x <= 180; x += 45) {
        picture_paste(view, scene, -x, -100);
        g_assert_false(show(stream, view));
    }
    for (int i = 0; i < 3 * 320 * 240; i++)
        view->rgb[i] /= 2;
    g_assert_false(show(stream, view));
    picture_paste(view, hand, 50, 50);
    g_assert_false(show(stream, view));
}

/* The camera shakes, so that speed predicts nothing. Then the face is hidden. */
static void test_follow(Stream *stream, gconstpointer fps)
{
    static const int places[][2] = {{0, 0}, {0, 0}, {20, -9}, {3, 14}, {-22, 5}};
    g_autoptr(Picture) scene = picture_new_portrait(256, 300);
    g_autoptr(Picture) hand = picture_new_mosaic(150, 150, 10, 1);
    g_autoptr(Picture) view = picture_new(256, 300, 0);
    const QnetFace start = face_at(80, 60, STRONG);

    for (QnetFormat format = 0; format < N_FORMATS; format++) {
        qnet_tracker_reset(stream->tracker);
        for (gsize i = 0; i <= G_N_ELEMENTS(places); i++) {
            const int *const place = places[MIN(i, G_N_ELEMENTS(places) - 1)];
            const gint64 time = time_of(stream, stream->n_frames);

            picture_paste(view, scene, place[0], place[1]);
            if (i == G_N_ELEMENTS(places))
                picture_paste(view, hand, 40, 40);

            g_autoptr(QnetFrame) frame = frame_new(view, (QnetFrame){format}, 0);
            g_assert_false(qnet_tracker_watch(stream->tracker, frame));
            if (i == 0)
                qnet_tracker_update(stream->tracker, (QnetFaces){&start, 1}, time, &options);
            qnet_tracker_follow(stream->tracker, frame, time);

            const QnetFace face = only(skip(stream));
            const float tolerance = i < 2 ? 0.001F : 2;
            g_assert_cmpfloat_with_epsilon(face.box.x, start.box.x + place[0], tolerance);
            g_assert_cmpfloat_with_epsilon(face.landmarks[0].y, start.landmarks[0].y + place[1],
                                           tolerance);
        }
    }
}

/* A face at rest runs off between two detections, further than any track reaches. The network also
 * misses it on the way. */
static void test_follow_keeps_track(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) scene = picture_new_portrait(256, 300);

    for (int i = 0; i <= 16; i++) {
        g_autoptr(Picture) view = picture_new(1200, 300, 128);
        const QnetFace face = face_at(80 + 20 * i, 60, STRONG);
        const gint64 time = time_of(stream, i);

        picture_paste(view, scene, 20 * i, 0);

        const QnetFrame frame = picture_as_frame(view);
        g_assert_false(qnet_tracker_watch(stream->tracker, &frame));
        if (i == 0 || i == 4 || i == 16)
            qnet_tracker_update(stream->tracker, (QnetFaces){&face, i != 4}, time, &options);
        qnet_tracker_follow(stream->tracker, &frame, time);

        const QnetFace reported = only(skip(stream));
        g_assert_cmpuint(reported.id, ==, 1);
        g_assert_cmpfloat_with_epsilon(reported.box.x, face.box.x, 2);
    }
}

static void test_follow_beyond_the_frame(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) scene = picture_new_mosaic(33, 17, 4, 1);
    g_autoptr(QnetFrame) frame = frame_new(scene, (QnetFrame){QNET_FORMAT_I420}, 0);
    const QnetFace faces[] = {face_at(-50, -50, STRONG), face_at(1e20F, 1e20F, STRONG)};

    see_all(stream, faces, 2);
    for (int i = 0; i < 2; i++)
        qnet_tracker_follow(stream->tracker, frame, time_of(stream, i));
    g_assert_cmpfloat_with_epsilon(skip(stream).faces[0].box.x, -50, 0.001);
}

static void test_flash_and_blackout(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) scene = picture_new_mosaic(320, 240, 40, 1);
    g_autoptr(Picture) white = picture_new(320, 240, 255);
    g_autoptr(Picture) black = picture_new(320, 240, 0);

    show(stream, scene);
    g_assert_false(show(stream, white));
    g_assert_false(show(stream, scene));
    g_assert_false(show(stream, black));
    g_assert_false(show(stream, black));
    g_assert_true(show(stream, black));
    g_assert_false(show(stream, black));
}

static void test_slide_show(Stream *stream, gconstpointer fps)
{
    for (int i = 0; i < 5; i++) {
        g_autoptr(Picture) slide = picture_new_mosaic(640, 240, 20, i);
        const QnetFace face = face_at(i % 2 * 400, 0, STRONG);

        show(stream, slide);
        g_assert_cmpfloat(only(see(stream, face)).box.x, ==, face.box.x);
    }
}

static QnetFaces doubtful(Stream *stream)
{
    return qnet_tracker_get_doubtful(stream->tracker, time_of(stream, stream->n_frames - 1));
}

static void test_doubtful(Stream *stream, gconstpointer fps)
{
    const QnetFace faces[] = {face_at(0, 0, STRONG), face_at(300, 0, WEAK)};

    miss(stream);
    g_assert_cmpuint(see_all(stream, faces, 2).n_faces, ==, 0);
    g_assert_cmpuint(doubtful(stream).n_faces, ==, 2);
    skip(stream);
    g_assert_cmpuint(doubtful(stream).n_faces, ==, 2);
    only(see_all(stream, faces, 2));
    g_assert_cmpfloat(only(doubtful(stream)).box.x, ==, 300);
    miss(stream);
    g_assert_cmpuint(doubtful(stream).n_faces, ==, 0);
}

static void test_barely_a_face(Stream *stream, gconstpointer fps)
{
    see(stream, face_at(0, 0, 0.65F));
    while (seconds(stream) < 0.15)
        see(stream, face_at(0, 0, WEAK));
    g_assert_cmpuint(skip(stream).n_faces, ==, 0);
    only(doubtful(stream));
    g_assert_cmpuint(only(see(stream, face_at(0, 0, 0.65F))).id, ==, 1);
}

static void test_gap_in_time(Stream *stream, gconstpointer fps)
{
    const QnetFace face = face_at(0, 0, STRONG);

    for (int i = 0; i < 5; i++)
        see(stream, face);
    stream->n_frames += MAX(stream->fps, 8);
    g_assert_cmpuint(only(see(stream, face)).id, ==, 1);
    stream->n_frames += 3600 * stream->fps;
    g_assert_cmpuint(only(see(stream, face)).id, ==, 2);
    g_assert_cmpuint(only(see(stream, face)).id, ==, 2);
}

static void test_lost_at_speed(Stream *stream, gconstpointer fps)
{
    for (int i = -30; i <= 0; i++)
        see(stream, face_at(i * SIZE / 4, 0, STRONG));
    g_assert_cmpfloat(only(miss(stream)).box.x, >, 0);
    for (QnetFaces report; (report = miss(stream)).n_faces;)
        g_assert_cmpfloat(only(report).box.x, <=, 1.3 * SIZE);
}

/* A face that is lost as it crosses the edge is no longer counted, but a redactor still hides it.
 * One that rests there is bridged like any other. */
static void test_lost_at_the_edge(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) picture = picture_new(640, 480, 128);

    for (int speed = 0; speed <= 4; speed += 4) {
        qnet_tracker_reset(stream->tracker);
        show(stream, picture);
        for (int i = 30; i >= 0; i--)
            only(see(stream, face_at(speed * i - SIZE / 4, 200, STRONG)));
        g_assert_cmpuint(miss(stream).n_faces, ==, speed == 0);
        g_assert_cmpuint(doubtful(stream).n_faces, ==, speed != 0);
    }
}

static void test_burnt_out_flash(Stream *stream, gconstpointer fps)
{
    g_autoptr(Picture) scene = picture_new_mosaic(320, 240, 20, 1);
    g_autoptr(Picture) flash = picture_new_mosaic(320, 240, 20, 1);
    g_autoptr(Picture) other = picture_new_mosaic(320, 240, 20, 2);

    for (int i = 0; i < 3 * 320 * 240; i++)
        flash->rgb[i] = i % (3 * 320) < 3 * 280 ? 255 : flash->rgb[i];
    show(stream, scene);
    g_assert_false(show(stream, flash));
    g_assert_false(show(stream, flash));
    g_assert_false(show(stream, scene));
    for (int i = 0; i < 3; i++)
        g_assert_cmpint(show(stream, flash), ==, i == 2);
    g_assert_true(show(stream, other));
}

static void add(const char *name, void (*test)(Stream *, gconstpointer), int fps)
{
    g_autofree char *path = g_strdup_printf("/tracker/%s/%d-fps", name, fps);

    g_test_add(path, Stream, GINT_TO_POINTER(fps), set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    const int rates[] = {2, 30, 120};

    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(rates); i++) {
        add("false-faces", test_false_faces, rates[i]);
        add("weak-detections", test_weak_detections, rates[i]);
        add("lifetimes", test_lifetimes, rates[i]);
        add("bounded-lag", test_bounded_lag, rates[i]);
        add("fast-face", test_fast_face, rates[i]);
        add("crossing", test_crossing, rates[i]);
    }
    add("steady-at-rest", test_steady_at_rest, 30);
    add("steady-at-rest", test_steady_at_rest, 120);
    add("slow-drift", test_slow_drift, 30);
    add("first-frame", test_first_frame, 30);
    add("instant", test_instant, 30);
    add("time-lapse", test_time_lapse, 1);
    add("interval", test_interval, 30);
    add("long-interval", test_long_interval, 30);
    add("late-detections", test_late_detections, 30);
    add("neighbours", test_neighbours, 30);
    add("crowd", test_crowd, 30);
    add("odd-times", test_odd_times, 30);
    add("nonsense", test_nonsense, 30);
    add("reset", test_reset, 30);
    add("follow", test_follow, 30);
    add("follow-keeps-track", test_follow_keeps_track, 30);
    add("follow-beyond-the-frame", test_follow_beyond_the_frame, 30);
    add("cuts", test_cuts, 30);
    add("not-cuts", test_not_cuts, 30);
    add("flash-and-blackout", test_flash_and_blackout, 30);
    add("burnt-out-flash", test_burnt_out_flash, 30);
    add("doubtful", test_doubtful, 30);
    add("barely-a-face", test_barely_a_face, 30);
    add("gap-in-time", test_gap_in_time, 30);
    add("gap-in-time", test_gap_in_time, 1);
    add("lost-at-speed", test_lost_at_speed, 30);
    add("lost-at-the-edge", test_lost_at_the_edge, 30);
    add("slide-show", test_slide_show, 30);
    return g_test_run();
}
