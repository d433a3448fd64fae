/* The detector's parts that need no model: views of a frame, suppression and fusion. */
#include <math.h>

#include "detect/fusion.h"
#include "detect/passes.h"
#include "detect/suppress.h"
#include "detect/tiles.h"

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
    const QnetAffine map = qnet_view_get_map(&view);
    const QnetPoint first = qnet_affine_apply(&map, (QnetPoint){0, 32});
    const QnetPoint last = qnet_affine_apply(&map, (QnetPoint){128, 96});

    g_assert_cmpfloat(first.x, ==, 10);
    g_assert_cmpfloat(first.y, ==, 20);
    g_assert_cmpfloat(last.x, ==, 1290);
    g_assert_cmpfloat(last.y, ==, 660);
}

/* Any small square is whole in some tile, and no tile is too large for the model. */
static void test_tiles(void)
{
    const QnetInputRule fixed = {.fit = QNET_FIT_STRETCH, .width = 320, .height = 240};
    const QnetTileShape shape = {672, 384, .overlap = 32, .min_count = 3};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    g_assert_cmpint(qnet_tiling_new(&full_hd, &free_size, 1, &shape).n_tiles, ==, 9);
    for (int i = 0; i < 400; i++) {
        const QnetFrame frame = {0, g_rand_int_range(random, 1, i % 5 ? 3000 : 70),
                                 g_rand_int_range(random, 1, 3000), .orientation = i % 8};
        const QnetRect picture = {0, 0, frame.width, frame.height};
        const QnetInputRule *const rule = i % 3 ? &free_size : &fixed;
        const double scale = ldexp(1, g_rand_int_range(random, -2, 2));
        const QnetTiling tiling = qnet_tiling_new(&frame, rule, scale, &shape);
        const QnetRect square = {g_rand_int_range(random, 0, frame.width),
                                 g_rand_int_range(random, 0, frame.height), 30 / scale, 30 / scale};
        gboolean held = FALSE;

        for (int j = 0; j < tiling.n_tiles; j++) {
            const QnetView view = qnet_tiling_get_view(&tiling, j);
            const QnetRect source = qnet_area_to_rect(view.scaling.source);

            g_assert_true(qnet_rect_encloses(&picture, &source));
            g_assert_cmpint(view.scaling.width, <=, view.width);
            g_assert_cmpint(view.scaling.height, <=, view.height);
            g_assert_cmpint(view.width * view.height, <=, 672 * 384);
            held |=
                qnet_rect_shared_area(&source, &square) == qnet_rect_shared_area(&picture, &square);
        }
        g_assert_true(held);
    }
}

static void test_neighbours(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(QnetNeighbours) neighbours = qnet_neighbours_new(1);
    QnetRect rects[600];

    for (guint n = 0; n < G_N_ELEMENTS(rects); n++) {
        const float side = n % 50 ? 20 : 400;
        guint n_found, n_expected = 0;

        rects[n] = (QnetRect){g_rand_double(random) * 900, g_rand_double(random) * 300, side, side};

        const guint *const found = qnet_neighbours_find(neighbours, rects[n], &n_found);
        for (guint i = 0; i < n; i++)
            n_expected += qnet_rect_shared_area(&rects[i], &rects[n]) > 0;
        g_assert_cmpuint(n_found, ==, n_expected);
        for (guint i = 0; i < n_found; i++)
            g_assert_cmpfloat(qnet_rect_shared_area(&rects[found[i]], &rects[n]), >, 0);
        qnet_neighbours_add(neighbours, rects[n]);
    }
}

static int choose(const QnetRect *regions, guint n_regions, int extra_size, QnetView *views)
{
    QnetDetectOptions options = QNET_DETECT_OPTIONS_INIT;

    options.regions = regions;
    options.n_regions = n_regions;
    options.extra_size = extra_size;
    return qnet_passes_choose(&full_hd, &options, &free_size, views);
}

static void test_choice_of_views(void)
{
    const QnetRect useless[] = {{2000, 0, 50, 50}, {0, 0, -5, 5}, {NAN, 0, 50, 50}};
    const QnetRect corners[] = {{0, 0, 100, 100}, {1820, 980, 100, 100}};
    const QnetRect neighbours[] = {{800, 400, 100, 100}, {900, 400, 100, 100}};
    QnetView views[QNET_MAX_PASSES];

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
        QnetView views[QNET_MAX_PASSES];

        regions[n - 1] = (QnetRect){g_rand_int_range(random, 0, 1900),
                                    g_rand_int_range(random, 0, 1060), 20, 20};

        const int n_views = choose(regions, n, 1920, views);
        g_assert_cmpint(n_views, <=, QNET_MAX_PASSES);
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
    qnet_suppress(suppressor, candidates, &(QnetSuppressRule){method, max_overlap}, faces);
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

static void test_flood_keeps_all(void)
{
    const guint n = 50000;
    g_autofree QnetFace *flood = g_new(QnetFace, n);

    for (guint i = 0; i < n; i++)
        flood[i] = (QnetFace){.score = i * 7919 % n, .box = {2 * i, 0, 1, 1}};

    g_autoptr(GArray) faces = suppress(flood, n, QNET_SUPPRESSION_GREEDY, 0.3F);
    g_assert_cmpuint(faces->len, ==, n);
    for (guint i = 0; i < faces->len; i++)
        g_assert_cmpfloat(g_array_index(faces, QnetFace, i).score, ==, n - 1 - i);
}

/* The score of a face that the first view sees, after the second has seen it with `other_score`. */
static float fuse_two(float score, QnetCoverage other_view, float other_score)
{
    const QnetRect picture = {0, 0, 1000, 1000};
    QnetFace face = {.score = score, .box = {100, 100, 30, 30}};
    QnetFusion fusion;

    qnet_fusion_init(&fusion);
    qnet_fusion_start(&fusion, picture);
    qnet_fusion_add_view(&fusion, &(QnetCoverage){picture, 1, INFINITY});
    qnet_fusion_add_sighting(&fusion, &face, 0);
    qnet_fusion_add_view(&fusion, &other_view);
    face.score = other_score;
    if (other_score > 0)
        qnet_fusion_add_sighting(&fusion, &face, 0);
    qnet_fusion_run(&fusion, &(QnetFusionRule){0.3F, 0.6F, QNET_TURN_UPRIGHT, INFINITY});
    g_assert_cmpuint(fusion.fused->len, ==, 1);
    face = g_array_index(fusion.fused, QnetSighting, 0).face;
    qnet_fusion_clear(&fusion);
    return face.score;
}

static void test_fusion(void)
{
    const QnetRect around = {0, 0, 500, 500}, through = {0, 0, 120, 500};
    const QnetCoverage finer = {around, 2, INFINITY};

    g_assert_cmpfloat(fuse_two(0.55F, finer, 0.55F), >, 0.6);
    g_assert_cmpfloat(fuse_two(0.65F, finer, 0), <, 0.6);
    g_assert_cmpfloat(fuse_two(0.9F, finer, 0), >, 0.8);

    /* These have no say: the same pixels again, too coarse a view, and one that cuts the face. */
    g_assert_cmpfloat(fuse_two(0.5F, (QnetCoverage){around, 1, INFINITY}, 0.5F), ==, 0.5);
    g_assert_cmpfloat(fuse_two(0.5F, (QnetCoverage){around, 0.25F, INFINITY}, 0), ==, 0.5);
    g_assert_cmpfloat(fuse_two(0.5F, (QnetCoverage){through, 2, INFINITY}, 0.9F), ==, 0.5);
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
    g_test_add_func("/view/tiles", test_tiles);
    g_test_add_func("/neighbours", test_neighbours);
    g_test_add_func("/fusion", test_fusion);
    g_test_add_func("/suppress/greedy", test_greedy);
    g_test_add_func("/suppress/weighted", test_weighted);
    g_test_add_func("/suppress/flood-keeps-all", test_flood_keeps_all);
    return g_test_run();
}
