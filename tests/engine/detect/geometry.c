/* The detector's parts that need no model: views of a frame, and suppression. */
#include <math.h>

#include "detect/suppress.h"
#include "image/view.h"

static const QnetInputRule free_size = {.multiple = 32, .longest_side = 640};
static const QnetFrame full_hd = {.width = 1920, .height = 1080};

static QnetView fit(QnetFrame frame, const QnetInputRule *rule, int size)
{
    return qnet_view_fit(&frame, qnet_frame_get_visible_area(&frame), rule, size);
}

static void assert_view(QnetView view, const char *expected)
{
    g_autofree char *actual =
        g_strdup_printf("%dx%d at %d,%d in %dx%d", view.scaling.width, view.scaling.height,
                        view.left, view.top, view.width, view.height);

    g_assert_cmpstr(actual, ==, expected);
}

static void test_free_sizes(void)
{
    assert_view(fit(full_hd, &free_size, -1), "640x360 at 0,0 in 640x384");
    assert_view(fit(full_hd, &free_size, 0), "1920x1080 at 0,0 in 1920x1088");
    assert_view(fit(full_hd, &free_size, G_MAXINT), "1920x1080 at 0,0 in 1920x1088");
    assert_view(fit(full_hd, &free_size, 1), "1x1 at 0,0 in 32x32");
    assert_view(fit((QnetFrame){0, 320, 240}, &free_size, -1), "320x240 at 0,0 in 320x256");
    assert_view(fit((QnetFrame){0, 16384, 1}, &free_size, -1), "640x1 at 0,0 in 640x32");
    assert_view(
        fit((QnetFrame){0, 1920, 1080, .orientation = QNET_ORIENTATION_ROTATE_90}, &free_size, -1),
        "360x640 at 0,0 in 384x640");
}

static void test_pixel_aspects(void)
{
    assert_view(fit((QnetFrame){0, 960, 1080, .pixel_aspect = 2}, &free_size, -1),
                "640x360 at 0,0 in 640x384");
    assert_view(fit((QnetFrame){0, 720, 576, .pixel_aspect = 16.0 / 15}, &free_size, -1),
                "640x480 at 0,0 in 640x480");
    assert_view(fit((QnetFrame){0, 640, 240, .pixel_aspect = 0.5}, &free_size, 0),
                "640x480 at 0,0 in 640x480");
    assert_view(fit((QnetFrame){0, 640, 480, .pixel_aspect = 1e300}, &free_size, 0),
                "1280x1 at 0,0 in 1280x32");
}

static void test_fixed_sizes(void)
{
    const QnetInputRule centre = {.fit = QNET_FIT_CENTRE, .width = 128, .height = 128};
    const QnetInputRule stretch = {.fit = QNET_FIT_STRETCH, .width = 320, .height = 240};

    assert_view(fit(full_hd, &centre, 0), "128x72 at 0,28 in 128x128");
    assert_view(fit((QnetFrame){0, 10, 20}, &centre, -1), "64x128 at 32,0 in 128x128");
    assert_view(fit(full_hd, &stretch, 100), "320x240 at 0,0 in 320x240");
}

static void test_mapping_from_a_letterbox(void)
{
    const QnetInputRule centre = {.fit = QNET_FIT_CENTRE, .width = 128, .height = 128};
    const QnetView view = fit((QnetFrame){0, 2000, 2000, .crop = {10, 20, 1280, 640}}, &centre, -1);
    const QnetRect expected = {10, 20, 640, 320};
    QnetFace face = {.box = {0, 32, 64, 32}, .landmark_mask = 1, .landmarks = {{128, 96}}};

    qnet_view_map_face(&view, QNET_ORIENTATION_IDENTITY, &face);
    g_assert_cmpmem(&face.box, sizeof face.box, &expected, sizeof expected);
    g_assert_cmpfloat(face.landmarks[0].x, ==, 1290);
    g_assert_cmpfloat(face.landmarks[0].y, ==, 660);
}

static int choose(const QnetRect *regions, guint n_regions, int extra_size, QnetView *views)
{
    QnetDetectOptions options = QNET_DETECT_OPTIONS_INIT;

    options.regions = regions;
    options.n_regions = n_regions;
    options.extra_size = extra_size;
    return qnet_views_choose(&full_hd, &options, &free_size, views);
}

static void test_choice_of_views(void)
{
    const QnetRect useless[] = {{2000, 0, 50, 50}, {0, 0, -5, 5}, {NAN, 0, 50, 50}};
    const QnetRect corners[] = {{0, 0, 100, 100}, {1820, 980, 100, 100}};
    const QnetRect neighbours[] = {{800, 400, 100, 100}, {900, 400, 100, 100}};
    QnetView views[QNET_MAX_VIEWS];

    g_assert_cmpint(choose(NULL, 0, 0, views), ==, 1);
    g_assert_cmpint(choose(NULL, 0, 640, views), ==, 1);
    g_assert_cmpint(choose(NULL, 0, 1280, views), ==, 2);
    assert_view(views[1], "1280x720 at 0,0 in 1280x736");

    g_assert_cmpint(choose(useless, 3, 0, views), ==, 0);
    g_assert_cmpint(choose(&(QnetRect){-1e30F, -1e30F, 3e30F, 3e30F}, 1, 0, views), ==, 1);
    assert_view(views[0], "640x360 at 0,0 in 640x384");
    g_assert_cmpint(choose(corners, 2, 1280, views), ==, 3);
    assert_view(views[0], "320x180 at 0,0 in 320x192");
    assert_view(views[2], "180x180 at 0,0 in 192x192");
    g_assert_cmpint(choose(neighbours, 2, 0, views), ==, 2);
    assert_view(views[1], "360x260 at 0,0 in 384x288");
}

static void test_many_regions(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    QnetRect regions[40];

    for (guint n = 1; n <= G_N_ELEMENTS(regions); n++) {
        QnetView views[QNET_MAX_VIEWS];

        regions[n - 1] = (QnetRect){g_rand_int_range(random, 0, 1900),
                                    g_rand_int_range(random, 0, 1060), 20, 20};

        const int n_views = choose(regions, n, 1920, views);
        g_assert_cmpint(n_views, <=, QNET_MAX_VIEWS);
        for (guint i = 0; i < n; i++) {
            gboolean covered = FALSE;

            for (int j = 1; j < n_views; j++) {
                const QnetRect source = qnet_area_to_rect(views[j].scaling.source);

                covered |= qnet_rect_shared_area(&source, &regions[i]) == 400;
            }
            g_assert_true(covered);
        }
    }
}

static GArray *suppress(const QnetFace *list, guint n, QnetSuppression method, float max_overlap)
{
    g_autoptr(QnetSuppressor) suppressor = qnet_suppressor_new();
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    GArray *const faces = g_array_new(FALSE, FALSE, sizeof(QnetFace));

    g_array_append_vals(candidates, list, n);
    qnet_suppress(suppressor, candidates, method, max_overlap, faces);
    return faces;
}

/* Each overlaps the next by 3/7, or by 7/15 with sides one longer. */
static const QnetFace chain[] = {
    {.score = 0.25F, .box = {8, 0, 10, 10}},
    {.score = 0.75F, .box = {0, 0, 10, 10}},
    {.score = 0.5F, .box = {4, 0, 10, 10}, .landmarks = {{10, 0}}},
};

static void test_greedy(void)
{
    g_autoptr(GArray) strict = suppress(chain, 3, QNET_SUPPRESSION_GREEDY, 0.3F);
    g_autoptr(GArray) loose = suppress(chain, 3, QNET_SUPPRESSION_GREEDY, 0.45F);
    g_autoptr(GArray) plus_one = suppress(chain, 3, QNET_SUPPRESSION_GREEDY_PLUS_ONE, 0.45F);

    g_assert_cmpuint(strict->len, ==, 2);
    g_assert_cmpfloat(g_array_index(strict, QnetFace, 0).box.x, ==, 0);
    g_assert_cmpfloat(g_array_index(strict, QnetFace, 1).box.x, ==, 8);
    g_assert_cmpuint(loose->len, ==, 3);
    g_assert_cmpuint(plus_one->len, ==, 2);
    g_assert_cmpfloat(g_array_index(plus_one, QnetFace, 0).box.width, ==, 10);
}

static void test_weighted(void)
{
    g_autoptr(GArray) faces = suppress(chain, 3, QNET_SUPPRESSION_WEIGHTED, 0.3F);
    const QnetFace *const mean = &g_array_index(faces, QnetFace, 0);

    g_assert_cmpuint(faces->len, ==, 2);
    g_assert_cmpfloat(mean->score, ==, 0.75);
    g_assert_cmpfloat_with_epsilon(mean->box.x, 1.6, 1e-6);
    g_assert_cmpfloat_with_epsilon(mean->landmarks[0].x, 4, 1e-6);
}

static void test_flood_keeps_the_best(void)
{
    const guint n = 50000;
    g_autofree QnetFace *flood = g_new(QnetFace, n);

    for (guint i = 0; i < n; i++)
        flood[i] = (QnetFace){.score = i * 7919 % n, .box = {2 * i, 0, 1, 1}};

    g_autoptr(GArray) faces = suppress(flood, n, QNET_SUPPRESSION_GREEDY, 0.3F);
    g_assert_cmpuint(faces->len, ==, QNET_MAX_FACES);
    for (guint i = 0; i < faces->len; i++)
        g_assert_cmpfloat(g_array_index(faces, QnetFace, i).score, ==, n - 1 - i);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/view/free-sizes", test_free_sizes);
    g_test_add_func("/view/pixel-aspects", test_pixel_aspects);
    g_test_add_func("/view/fixed-sizes", test_fixed_sizes);
    g_test_add_func("/view/mapping-from-a-letterbox", test_mapping_from_a_letterbox);
    g_test_add_func("/view/choice", test_choice_of_views);
    g_test_add_func("/view/many-regions", test_many_regions);
    g_test_add_func("/suppress/greedy", test_greedy);
    g_test_add_func("/suppress/weighted", test_weighted);
    g_test_add_func("/suppress/flood-keeps-the-best", test_flood_keeps_the_best);
    return g_test_run();
}
