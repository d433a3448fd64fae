/* Where qnetframe points, judged by made-up faces and where the meta puts them in the output. */
#include "picture.h"

#include <math.h>

#define WIDTH 320
#define HEIGHT 180
#define RATE 30

typedef struct {
    GstHarness *harness;
    GstBuffer *blank;
    guint n_frames;
    QnetOrientation orientation;
    FrameFaces *shown; /* on the last output */
} Studio;

static Studio studio_open(const char *description)
{
    g_autoptr(GstCaps) caps = picture_caps("GRAY8", WIDTH, HEIGHT, "");

    return (Studio){test_harness(description, caps), picture_flat(caps, 0)};
}

static void studio_clear(Studio *studio)
{
    gst_harness_teardown(studio->harness);
    gst_buffer_unref(studio->blank);
    g_free(studio->shown);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Studio, studio_clear)

static QnetFace face_at(guint64 id, float x, float y, float height)
{
    return (QnetFace){id, .score = 0.9F,
                      .box = {x - 0.4F * height, y - height / 2, 0.8F * height, height}};
}

/* A doubtful box as large as the picture comes along, and shows which part the output is. */
static QnetRect film_frame(Studio *studio, const QnetFace *faces, guint n_faces, gboolean cut)
{
    const QnetFace ruler = {.score = 0.4F, .box = {0, 0, WIDTH, HEIGHT}};
    GstBuffer *const input = gst_buffer_copy(studio->blank);

    GST_BUFFER_PTS(input) = gst_util_uint64_scale(studio->n_frames++, GST_SECOND, RATE);
    faces_meta_attach(input, &(FrameFaces){WIDTH,
                                           HEIGHT,
                                           TRUE,
                                           {faces, n_faces},
                                           .doubtful = {&ruler, 1},
                                           .cut = cut,
                                           .orientation = studio->orientation});

    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(studio->harness, input);

    g_free(studio->shown);
    studio->shown = faces_meta_read(output);

    const QnetRect whole = studio->shown->doubtful.faces[0].box;
    const float scale = HEIGHT / whole.height;

    return (QnetRect){-whole.x * scale, -whole.y * scale, studio->shown->width * scale,
                      studio->shown->height * scale};
}

static QnetRect film(Studio *studio, const QnetFace *faces, guint n_faces, double seconds)
{
    QnetRect part = film_frame(studio, faces, n_faces, FALSE);

    for (int i = 1; i < seconds * RATE; i++)
        part = film_frame(studio, faces, n_faces, FALSE);
    return part;
}

static void assert_same(QnetRect a, QnetRect b)
{
    g_assert_true(a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height);
}

static gboolean shows(QnetRect part, QnetFace face)
{
    const float x = face.box.x + face.box.width / 2, y = face.box.y + face.box.height / 2;

    return x > part.x && x < part.x + part.width && y > part.y && y < part.y + part.height;
}

static void assert_portrait(const Studio *studio)
{
    const QnetRect box = studio->shown->faces.faces[0].box;

    g_assert_cmpfloat_with_epsilon((box.x + box.width / 2) / studio->shown->width, 0.5, 0.01);
    g_assert_cmpfloat_with_epsilon((box.y + box.height / 2) / studio->shown->height, 0.45, 0.01);
    g_assert_cmpfloat_with_epsilon(box.height / studio->shown->height, 0.4, 0.01);
}

static void test_settles_and_holds(void)
{
    g_auto(Studio) studio = studio_open("qnetframe");
    const QnetFace face = face_at(1, 240, 60, 28);
    QnetRect part = film_frame(&studio, &face, 1, FALSE);
    float last_step = 0;
    gboolean between_pixels = FALSE;

    assert_same(part, (QnetRect){0, 0, WIDTH, HEIGHT});
    for (int i = 0; i < 3 * RATE; i++) {
        const QnetRect next = film_frame(&studio, &face, 1, FALSE);
        const float step = next.x - part.x;

        g_assert_cmpfloat(step, >=, -0.001);
        g_assert_cmpfloat(fabsf(step - last_step), <, 1.5);
        between_pixels |= step > 0.01 && step < 0.99;
        last_step = step;
        part = next;
    }
    g_assert_true(between_pixels);
    assert_portrait(&studio);

    /* Fidgeting, a new id, a false face and a look away. */
    for (int i = 0; i < 10 * RATE; i++) {
        const QnetFace faces[] = {
            face_at(1 + i / 100, 240 + 6 * sinf(i * 0.05F), 60 + 4 * sinf(i * 0.3F), 26 + i % 5),
            face_at(9, 30, 150, 40),
        };
        const guint n_faces = i / RATE == 5 ? 0 : 1 + (i % 70 < 3);

        assert_same(film_frame(&studio, faces, n_faces, FALSE), part);
    }
    assert_same(film(&studio, NULL, 0, 3), (QnetRect){0, 0, WIDTH, HEIGHT});
}

static void test_properties(void)
{
    g_auto(Studio) near = studio_open("qnetframe");
    g_auto(Studio) slow = studio_open("qnetframe max-zoom=2 settle-time=4000");
    const QnetFace tiny = face_at(1, 160, 90, 8);

    g_assert_cmpfloat_with_epsilon(film(&near, &tiny, 1, 2).height, HEIGHT / 3.0, 0.01);
    g_assert_cmpfloat(film(&slow, &tiny, 1, 3).height, >, HEIGHT / 2.0 + 10);
    g_assert_cmpfloat_with_epsilon(film(&slow, &tiny, 1, 2).height, HEIGHT / 2.0, 0.01);
}

static void test_jumps_at_a_cut(void)
{
    g_auto(Studio) studio = studio_open("qnetframe");
    const QnetFace before = face_at(1, 240, 60, 28), after = face_at(2, 90, 110, 40);

    film(&studio, &before, 1, 2);

    const QnetRect part = film_frame(&studio, &after, 1, TRUE);

    assert_portrait(&studio);
    assert_same(film(&studio, &after, 1, 2), part);
    assert_same(film_frame(&studio, NULL, 0, TRUE), (QnetRect){0, 0, WIDTH, HEIGHT});
}

static void test_keeps_up(void)
{
    g_auto(Studio) studio = studio_open("qnetframe settle-time=3000");
    QnetFace face = face_at(1, 160, 90, 24);

    film(&studio, &face, 1, 4);
    for (int i = 0; i < 6 * RATE; i++) {
        face = face_at(1, 160 + 155 * sinf(i * 0.1F), 90 + 85 * sinf(i * 0.07F), 24);
        g_assert_true(shows(film_frame(&studio, &face, 1, FALSE), face));
    }
}

static void test_everyone_or_main(void)
{
    g_auto(Studio) everyone = studio_open("qnetframe");
    g_auto(Studio) one = studio_open("qnetframe follow=main");
    QnetFace faces[] = {face_at(1, 230, 80, 30), face_at(2, 90, 70, 28)};

    film(&everyone, faces, 1, 2);

    const QnetRect both = film(&everyone, faces, 2, 2), first = film(&one, faces, 2, 2);

    g_assert_true(shows(both, faces[0]) && shows(both, faces[1]) && both.width < WIDTH);
    g_assert_true(shows(first, faces[0]) && !shows(first, faces[1]));

    faces[1] = face_at(2, 90, 70, 34);
    assert_same(film(&one, faces, 2, 5), first);
    faces[1] = face_at(2, 90, 70, 50);
    assert_same(film(&one, faces, 2, 1), first);
    g_assert_true(shows(film(&one, faces, 2, 3), faces[1]));
}

/* A new face that is listed first, and overlaps the main one before it walks off. */
static void test_passer_by(void)
{
    g_auto(Studio) studio = studio_open("qnetframe follow=main");
    QnetFace faces[] = {{0}, face_at(1, 230, 80, 30)};
    const QnetRect part = film(&studio, &faces[1], 1, 2);

    for (int i = 0; i < 3 * RATE; i++) {
        faces[0] = face_at(2, 220 - 2 * i, 80, 30);
        assert_same(film_frame(&studio, faces, 2, FALSE), part);
    }
}

static void test_seek_and_changes(void)
{
    g_auto(Studio) studio = studio_open("qnetframe");
    const QnetFace before = face_at(1, 240, 60, 28), after = face_at(2, 90, 110, 40);
    GstSegment segment;

    film(&studio, &before, 1, 2);
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_harness_push_event(studio.harness, gst_event_new_flush_start());
    gst_harness_push_event(studio.harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(studio.harness, gst_event_new_segment(&segment));
    studio.n_frames = 0;
    film_frame(&studio, &after, 1, FALSE);
    assert_portrait(&studio);

    gst_harness_set(studio.harness, "qnetframe", "max-zoom", 1.0, NULL);
    assert_same(film(&studio, &after, 1, 2), (QnetRect){0, 0, WIDTH, HEIGHT});
    gst_harness_set(studio.harness, "qnetframe", "max-zoom", 3.0, NULL);
    film(&studio, &after, 1, 3);
    assert_portrait(&studio);
}

/* Two people whom no upright shot can hold: it shows one, and not the wall between them. */
static void test_upright_output(void)
{
    g_auto(Studio) studio =
        studio_open("qnetframe ! capsfilter caps=video/x-raw,width=90,height=160");
    const QnetFace faces[] = {face_at(1, 260, 80, 40), face_at(2, 50, 80, 30)};
    const QnetRect empty = film(&studio, NULL, 0, 0.1);

    g_assert_cmpfloat_with_epsilon(empty.height, HEIGHT, 0.01);
    g_assert_cmpfloat_with_epsilon(empty.x + empty.width / 2, WIDTH / 2.0, 0.01);
    film(&studio, faces, 2, 2);
    g_assert_cmpint(studio.shown->width, ==, 90);
    g_assert_cmpuint(studio.shown->faces.n_faces, ==, 1);
    assert_portrait(&studio);
}

/* Turned clockwise, the stored picture's left edge is its top. */
static void test_sideways_stream(void)
{
    g_auto(Studio) studio = studio_open("qnetframe");
    const QnetFace face = {1, .score = 0.9F, .box = {100, 70, 50, 40}};

    studio.orientation = QNET_ORIENTATION_ROTATE_90;
    film(&studio, &face, 1, 2);

    const QnetRect box = studio.shown->faces.faces[0].box;

    g_assert_cmpfloat_with_epsilon(box.width / WIDTH, 0.4, 0.01);
    g_assert_cmpfloat_with_epsilon((box.x + box.width / 2) / WIDTH, 0.45, 0.01);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/frame/settles-and-holds", test_settles_and_holds);
    g_test_add_func("/frame/properties", test_properties);
    g_test_add_func("/frame/jumps-at-a-cut", test_jumps_at_a_cut);
    g_test_add_func("/frame/keeps-up", test_keeps_up);
    g_test_add_func("/frame/everyone-or-main", test_everyone_or_main);
    g_test_add_func("/frame/passer-by", test_passer_by);
    g_test_add_func("/frame/seek-and-changes", test_seek_and_changes);
    g_test_add_func("/frame/upright-output", test_upright_output);
    g_test_add_func("/frame/sideways-stream", test_sideways_stream);
    return g_test_run();
}
