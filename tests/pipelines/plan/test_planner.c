/* The planner, on painted scenes in which it is known where everybody is. */
#include "plan/boxes.h"
#include "plan/planner.h"

#define WIDTH 320
#define HEIGHT 180
#define SIZE 40
#define FRAME_TIME (40 * (gint64)GST_MSECOND)
#define SECOND ((gint64)GST_SECOND)
#define ALWAYS                                                                                     \
    {                                                                                              \
        0, G_MAXINT                                                                                \
    }

typedef struct {
    int texture;
    float x, y, speed; /* at frame 0, and pixels a frame to the right */
    float sway;        /* pixels up and down, so that the way is not straight */
    FrameRange in_view, found;
    FrameRange missed;   /* inside `found`; {0, 0} is none */
    int doubtful_period; /* if not 0, it is only doubtful, and only on every such frame */
    int like;            /* another texture, which this one resembles as two faces do */
    float score, size;   /* of its sure boxes, whose middle is the face's; 0 is the usual */
    int turn;            /* if not 0, from this frame on the box is weak, and lies to one side */
} Person;

typedef struct {
    Person people[2]; /* the second is in front; a texture of 0 is nobody */
    int n_frames;
    int cut, flash;                      /* frames; 0 is none */
    gint64 frame_time, hold, look_ahead; /* 0 is the usual, and -1 none */
} Scene;

static gboolean has(FrameRange range, int frame)
{
    return range.first <= frame && frame <= range.last;
}

static QnetRect locate(const Person *person, int frame)
{
    return (QnetRect){roundf(person->x + person->speed * (float)frame),
                      roundf(person->y + person->sway * sinf((float)frame / 5)), SIZE, SIZE};
}

/* Blocks of five pixels, each as bright as a hash says. */
static guint8 get_texel(int texture, int x, int y)
{
    guint32 hash = (guint32)(texture * 7919 + x / 5 * 131 + y / 5) * 2654435761U;

    hash = (hash ^ hash >> 15) * 2246822519U;
    return (guint8)(64 + (hash >> 25));
}

static guint8 get_skin(const Person *person, int x, int y)
{
    const int own = get_texel(person->texture, x, y);

    return (guint8)(person->like ? (own + get_texel(person->like, x, y)) / 2 + 20 : own);
}

static void paint(const Scene *scene, int frame, guint8 pixels[HEIGHT][WIDTH])
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            pixels[y][x] = 100 + get_texel(0, x, y) / 8;
    for (const Person *person = scene->people; person < scene->people + 2; person++) {
        const QnetRect box = locate(person, frame);
        const int left = (int)box.x, top = (int)box.y;

        for (int y = top; person->texture && has(person->in_view, frame) && y < top + SIZE; y++)
            for (int x = MAX(left, 0); x < MIN(left + SIZE, WIDTH); x++)
                pixels[y][x] = get_skin(person, x - left, y - top);
    }
    if (scene->flash && frame == scene->flash)
        memset(pixels, 255, sizeof(guint8[HEIGHT][WIDTH]));
}

static float get_visible_share(const Scene *scene, const Person *person, int frame)
{
    const Person *const front = &scene->people[1];
    const QnetRect box = locate(person, frame);
    const gboolean may_be_hidden = person != front && front->texture && has(front->in_view, frame);

    if (!person->texture || !has(person->in_view, frame) || (scene->flash && frame == scene->flash))
        return 0;
    return box_share_inside(box, (QnetRect){0, 0, WIDTH, HEIGHT}) -
           (may_be_hidden ? box_share_inside(box, locate(front, frame)) : 0);
}

static gint64 choose(gint64 value, gint64 usual)
{
    return value ? MAX(value, 0) : usual;
}

static QnetFace sight(const Person *person, int frame)
{
    const float size = person->size ? person->size : SIZE;

    if (person->turn && frame >= person->turn)
        return (QnetFace){.score = 0.6F,
                          .box = box_move(locate(person, frame), (QnetPoint){-22, 0}, 1)};
    return (QnetFace){.id = 1,
                      .score = person->score ? person->score : 0.9F,
                      .box = box_around(box_centre(locate(person, frame)), size, size)};
}

static Plan *make_plan(const Scene *scene)
{
    static guint8 pixels[HEIGHT][WIDTH];
    const QnetFrame view = {QNET_FORMAT_GRAY8, WIDTH, HEIGHT, {pixels[0]}, {WIDTH}};
    g_autoptr(Planner) planner =
        planner_new(choose(scene->hold, SECOND), choose(scene->look_ahead, SECOND));

    for (int frame = 0; frame < scene->n_frames; frame++) {
        QnetFace faces[2], doubtful[2];
        FrameFaces found = {.width = WIDTH,
                            .height = HEIGHT,
                            .inferred = TRUE,
                            .faces = {faces},
                            .doubtful = {doubtful},
                            .cut = scene->cut && frame == scene->cut};

        for (const Person *person = scene->people; person < scene->people + 2; person++) {
            if (get_visible_share(scene, person, frame) < 0.7F || !has(person->found, frame) ||
                (person->missed.last && has(person->missed, frame)))
                continue;
            /* The same id for all: the tracker's word alone must join nobody. */
            if (person->doubtful_period && frame % person->doubtful_period)
                continue;
            if (person->doubtful_period)
                doubtful[found.doubtful.n_faces++] =
                    (QnetFace){.score = 0.35F, .box = locate(person, frame)};
            else
                faces[found.faces.n_faces++] = sight(person, frame);
        }
        paint(scene, frame, pixels);
        planner_add_frame(planner, &view, frame * choose(scene->frame_time, FRAME_TIME), &found);
    }
    return planner_finish(planner);
}

/* That track alone hides the person wherever a third of the face shows. */
static void assert_covers(const Plan *plan, int id, const Scene *scene, int index)
{
    const Person *const person = &scene->people[index];

    for (int frame = 0; frame < scene->n_frames; frame++) {
        QnetRect box;

        if (get_visible_share(scene, person, frame) < 0.33F)
            continue;
        if (!plan_track_get_box(plan_find_track(plan, id), frame, &box) ||
            box_share_inside(locate(person, frame), box) < 0.8F)
            g_error("track %d leaves person %d in frame %d", id, index, frame);
        g_assert_cmpfloat(box_size(box), <, 1.5F * SIZE);
    }
}

static void assert_range(const Plan *plan, int id, int first, int last)
{
    const FrameRange range = plan_track_get_range(plan_find_track(plan, id));

    g_assert_cmpint(range.first, ==, first);
    g_assert_cmpint(range.last, ==, last);
}

static void test_steady_motion_takes_two_keyframes(void)
{
    const Scene scene = {{{1, 10, 70, 3, 0, ALWAYS, ALWAYS}}, 60};
    g_autoptr(Plan) plan = make_plan(&scene);

    g_assert_cmpuint(plan->tracks->len, ==, 1);
    g_assert_cmpuint(plan_find_track(plan, 1)->keyframes->len, ==, 2);
    assert_covers(plan, 1, &scene, 0);
}

static void test_one_sighting_is_followed_both_ways(void)
{
    const Scene scene = {{{1, 10, 70, 5, 30, ALWAYS, {25, 25}}}, 51};
    g_autoptr(Plan) plan = make_plan(&scene);

    g_assert_cmpuint(plan->tracks->len, ==, 1);
    assert_covers(plan, 1, &scene, 0);
}

static void test_a_fast_face_is_followed_both_ways(void)
{
    const Scene scene = {{{1, 10, 70, 1.3F * SIZE, 0, ALWAYS, {3, 3}}}, 6};
    g_autoptr(Plan) plan = make_plan(&scene);

    g_assert_cmpuint(plan->tracks->len, ==, 1);
    assert_covers(plan, 1, &scene, 0);
}

static void test_doubtful_boxes_are_covered_unless_refuted(void)
{
    const Scene swept = {{{1, 10, 70, 5, 30, ALWAYS, ALWAYS, .doubtful_period = 9}}, 51};
    const Scene glimpsed = {{{1, 10, 70, 0, 0, {9, 9}, ALWAYS, .doubtful_period = 9}}, 51};
    const Scene passed_over = {{{1, 10, 70, 0, 0, ALWAYS, {9, 9}, .doubtful_period = 9}}, 51};
    g_autoptr(Plan) swept_plan = make_plan(&swept);
    g_autoptr(Plan) glimpsed_plan = make_plan(&glimpsed);
    g_autoptr(Plan) passed_over_plan = make_plan(&passed_over);

    assert_covers(swept_plan, 1, &swept, 0);
    assert_range(glimpsed_plan, 1, 7, 11);
    g_assert_cmpuint(passed_over_plan->tracks->len, ==, 0);
}

static void test_a_weak_box_on_a_head_is_covered_with_it(void)
{
    const Scene on_head = {{{1, 100, 51, 1, 0, ALWAYS, ALWAYS, .doubtful_period = 1},
                            {2, 100, 80, 1, 0, ALWAYS, ALWAYS}},
                           20};
    const Scene beside = {{{1, 100, 40, 1, 0, ALWAYS, ALWAYS, .doubtful_period = 1},
                           {2, 100, 80, 1, 0, ALWAYS, ALWAYS}},
                          20};
    g_autoptr(Plan) one = make_plan(&on_head);
    g_autoptr(Plan) two = make_plan(&beside);
    QnetRect box;

    g_assert_cmpuint(one->tracks->len, ==, 1);
    plan_track_get_box(plan_find_track(one, 1), 10, &box);
    g_assert_cmpfloat(box.y, <=, 61);
    g_assert_cmpuint(two->tracks->len, ==, 2);
}

static void test_a_small_weak_face_beside_a_head_is_somebody_else(void)
{
    const Scene scene = {{{1, 130, 80, 0, 0, ALWAYS, ALWAYS, .score = 0.6F, .size = 12},
                          {2, 100, 80, 0, 0, ALWAYS, ALWAYS}},
                         20};
    g_autoptr(Plan) plan = make_plan(&scene);

    g_assert_cmpuint(plan->tracks->len, ==, 2);
}

static void test_one_sighting_in_front_of_another_keeps_its_track(void)
{
    const Scene scene = {{{1, 100, 70, 0, 0, ALWAYS, ALWAYS}, {2, 0, 70, 4, 0, ALWAYS, {25, 25}}},
                         51};
    g_autoptr(Plan) plan = make_plan(&scene);
    QnetRect box;

    g_assert_cmpuint(plan->tracks->len, ==, 2);
    for (int frame = 0; frame < scene.n_frames; frame += 50) {
        g_assert_true(plan_track_get_box(plan_find_track(plan, 2), frame, &box));
        g_assert_cmpfloat(box_share_inside(locate(&scene.people[1], frame), box), >, 0.8F);
    }
}

static void test_a_last_glimpse_joins_its_person(void)
{
    Scene scene = {{{1, 100, 70, 0, 0, {0, 19}, ALWAYS}, {2, 100, 70, 0, 0, {20, 20}, {20, 20}}},
                   150,
                   .hold = -1};
    g_autoptr(Plan) glimpse = make_plan(&scene);
    scene.people[1].in_view.last = 30;
    g_autoptr(Plan) stayer = make_plan(&scene);

    g_assert_cmpuint(glimpse->tracks->len, ==, 1);
    assert_range(glimpse, 1, 0, 20);
    g_assert_cmpuint(stayer->tracks->len, ==, 2);
}

static void test_long_gap_and_flash_are_bridged(void)
{
    const Scene scene = {{{1, 10, 70, 2, 30, ALWAYS, ALWAYS, {20, 64}}}, 100, .flash = 80};
    g_autoptr(Plan) plan = make_plan(&scene);

    g_assert_cmpuint(plan->tracks->len, ==, 1);
    g_assert_cmpuint(plan_find_track(plan, 1)->seen->len, ==, 3);
    assert_covers(plan, 1, &scene, 0);
}

static void test_people_who_cross_keep_their_tracks(void)
{
    for (int speed = 2; speed <= 8; speed += 2) {
        /* Even twins are told apart, by their motion. */
        for (int texture = 1; texture <= 2; texture++) {
            const Scene scene = {{{1, 20, 70, (float)speed, 0, ALWAYS, ALWAYS},
                                  {texture, 260, 70, (float)-speed, 0, ALWAYS, ALWAYS}},
                                 240 / speed};
            g_autoptr(Plan) plan = make_plan(&scene);

            g_assert_cmpuint(plan->tracks->len, ==, 2);
            assert_covers(plan, 1, &scene, 0);
            assert_covers(plan, 2, &scene, 1);
        }
    }
}

static void test_another_in_the_same_place_is_not_joined(void)
{
    for (int gap = 0; gap <= 10; gap += 5) {
        const Scene scene = {{{1, 100, 70, 0, 0, {0, 19}, ALWAYS},
                              {2, 100, 70, 0, 0, {20 + gap, 50}, ALWAYS, .like = 1}},
                             50};
        g_autoptr(Plan) plan = make_plan(&scene);

        g_assert_cmpuint(plan->tracks->len, ==, 2);
        assert_covers(plan, 1, &scene, 0);
        assert_covers(plan, 2, &scene, 1);
    }
}

static void test_a_head_that_turns_away_keeps_its_track(void)
{
    const Scene turning = {{{1, 100, 60, .in_view = ALWAYS, .found = ALWAYS, .turn = 20}}, 40};
    const Scene replaced = {{{1, 100, 60, .in_view = {0, 19}, .found = ALWAYS},
                             {2, 100, 60, .in_view = {20, 40}, .found = ALWAYS, .score = 0.6F}},
                            40};
    g_autoptr(Plan) one = make_plan(&turning);
    g_autoptr(Plan) two = make_plan(&replaced);

    g_assert_cmpuint(one->tracks->len, ==, 1);
    assert_covers(one, 1, &turning, 0);
    g_assert_cmpuint(two->tracks->len, ==, 2);
}

static void test_a_cut_ends_covers(void)
{
    const Scene scene = {
        {{1, 40, 70, 0, 0, {0, 19}, ALWAYS}, {2, 200, 70, 0, 0, {20, 50}, {25, 50}}},
        40,
        .cut = 20};
    g_autoptr(Plan) plan = make_plan(&scene);

    assert_range(plan, 1, 0, 19);
    assert_range(plan, 2, 20, 39);
    g_assert_cmpuint(plan->cuts->len, ==, 1);
    g_assert_cmpint(g_array_index(plan->cuts, int, 0), ==, 20);
}

static void test_the_edge_ends_covers(void)
{
    /* In the picture from frame 21 to frame 64. */
    const Scene scene = {{{1, -200, 70, 8, 0, ALWAYS, ALWAYS}}, 100};
    g_autoptr(Plan) plan = make_plan(&scene);
    const FrameRange range = plan_track_get_range(plan_find_track(plan, 1));

    assert_covers(plan, 1, &scene, 0);
    g_assert_cmpint(range.first, >=, 18);
    g_assert_cmpint(range.first, <=, 21);
    g_assert_cmpint(range.last, >=, 64);
    g_assert_cmpint(range.last, <=, 67);
}

static void test_a_lost_face_is_held_where_it_was(void)
{
    const Scene scene = {{{1, 10, 70, 8, 0, {0, 9}, ALWAYS}}, 60};
    g_autoptr(Plan) plan = make_plan(&scene);
    QnetRect box;

    assert_range(plan, 1, 0, 34);
    plan_track_get_box(plan_find_track(plan, 1), 34, &box);
    g_assert_cmpfloat(box_share_inside(locate(&scene.people[0], 9), box), >, 0.9F);
    g_assert_cmpfloat(box.width, <, 1.6F * SIZE);
}

static void test_spans(void)
{
    static const struct {
        gint64 frame_time, hold, look_ahead;
        int first, last;
    } cases[] = {
        {FRAME_TIME, -1, -1, 10, 12},         {FRAME_TIME, SECOND / 5, -1, 10, 17},
        {FRAME_TIME, -1, SECOND / 5, 5, 12},  {FRAME_TIME, 1, 1, 8, 14},
        {60 * SECOND, SECOND, SECOND, 8, 14},
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Scene scene = {{{1, 100, 70, 0, 0, ALWAYS, {10, 12}, {11, 11}}},
                             30,
                             .frame_time = cases[i].frame_time,
                             cases[i].hold,
                             cases[i].look_ahead};
        g_autoptr(Plan) plan = make_plan(&scene);

        g_assert_cmpuint(plan->tracks->len, ==, 1);
        assert_range(plan, 1, cases[i].first, cases[i].last);
    }
}

static void test_a_box_that_rounds_out_of_the_picture_is_dropped(void)
{
    static const guint8 pixels[HEIGHT][WIDTH];
    const QnetFrame view = {QNET_FORMAT_GRAY8, WIDTH, HEIGHT, {pixels[0]}, {WIDTH}};
    QnetFace faces[] = {{.score = 0.9F, .box = {WIDTH - 0.02F, 50, SIZE, SIZE}},
                        {.score = 0.9F, .box = {100, 0.02F - SIZE, SIZE, SIZE}},
                        {.score = 0.9F, .box = {1 - SIZE, 50, SIZE, SIZE}}};
    const FrameFaces found = {.width = WIDTH,
                              .height = HEIGHT,
                              .inferred = TRUE,
                              .faces = {.faces = faces, .n_faces = G_N_ELEMENTS(faces)}};

    for (int is_page = 0; is_page < 2; is_page++) {
        g_autoptr(Planner) planner = planner_new(SECOND, SECOND);

        if (is_page)
            planner_add_page(planner, &found);
        else
            planner_add_frame(planner, &view, 0, &found);

        g_autoptr(Plan) plan = planner_finish(planner);
        g_assert_cmpuint(plan->tracks->len, ==, 1);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/planner/steady-motion", test_steady_motion_takes_two_keyframes);
    g_test_add_func("/planner/one-sighting", test_one_sighting_is_followed_both_ways);
    g_test_add_func("/planner/fast", test_a_fast_face_is_followed_both_ways);
    g_test_add_func("/planner/doubtful", test_doubtful_boxes_are_covered_unless_refuted);
    g_test_add_func("/planner/on-a-head", test_a_weak_box_on_a_head_is_covered_with_it);
    g_test_add_func("/planner/beside-a-head",
                    test_a_small_weak_face_beside_a_head_is_somebody_else);
    g_test_add_func("/planner/passer-by", test_one_sighting_in_front_of_another_keeps_its_track);
    g_test_add_func("/planner/last-glimpse", test_a_last_glimpse_joins_its_person);
    g_test_add_func("/planner/gap-and-flash", test_long_gap_and_flash_are_bridged);
    g_test_add_func("/planner/crossing", test_people_who_cross_keep_their_tracks);
    g_test_add_func("/planner/same-place", test_another_in_the_same_place_is_not_joined);
    g_test_add_func("/planner/turning-away", test_a_head_that_turns_away_keeps_its_track);
    g_test_add_func("/planner/cut", test_a_cut_ends_covers);
    g_test_add_func("/planner/edge", test_the_edge_ends_covers);
    g_test_add_func("/planner/sliver", test_a_box_that_rounds_out_of_the_picture_is_dropped);
    g_test_add_func("/planner/lost", test_a_lost_face_is_held_where_it_was);
    g_test_add_func("/planner/spans", test_spans);
    return g_test_run();
}
