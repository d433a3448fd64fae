/* What qnetdetect makes of a run of frames: doubtful faces, cuts, gaps and the choice of faces. */
#include "detect/choice.h"
#include "support.h"

/* The portrait in the left or right half of a black frame. */
static GstSample *portrait_in_half(int half)
{
    return test_first_sample(
        "filesrc location=" TEST_PORTRAIT " ! jpegdec ! videoscale ! videoconvert ! "
        "video/x-raw,format=I420,width=160,height=188 ! videobox left=%d right=%d ! "
        "video/x-raw,format=I420 ! capssetter caps=video/x-raw,framerate=30/1",
        -160 * half, -160 * (1 - half));
}

static void test_doubtful(void)
{
    static const char *const limits[] = {"threshold=1", "min-size=500", "threshold=1 track=false",
                                         "min-size=500 interval=3", "threshold=0.99 interval=3"};
    g_autoptr(GstSample) sample = portrait_in_half(0);
    const QnetRect box = test_only_face("qnetdetect", sample).box;

    for (gsize i = 0; i < 2 * G_N_ELEMENTS(limits); i++) {
        const gboolean excluded = i % 2;
        g_autofree char *description = g_strdup_printf(
            "qnetdetect %s %s", limits[i / 2], excluded ? "exclude-regions=<<0,0,160,188>>" : "");
        g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(sample));

        for (guint index = 0; index < 3; index++) {
            const FrameFaces found = test_push(harness, sample, index);

            g_assert_cmpuint(found.faces.n_faces, ==, 0);
            g_assert_cmpuint(found.doubtful.n_faces, ==, !excluded);
            if (!excluded)
                test_assert_overlap(&found.doubtful.faces->box, &box, 0.9);
        }
    }
}

static void test_first_sighting_is_doubtful(void)
{
    g_autoptr(GstSample) left = portrait_in_half(0);
    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(left));
    GstBuffer *const faceless = test_frame(left, 0);

    /* The luma of the head, and all the chroma. */
    gst_buffer_memset(faceless, 0, 16, 125 * 320);
    gst_buffer_memset(faceless, 188 * 320, 128, 188 * 160);
    gst_buffer_unref(gst_harness_push_and_pull(harness, faceless));
    for (guint index = 1; index < 3; index++) {
        const FrameFaces found = test_push(harness, left, index);

        g_assert_cmpuint(found.faces.n_faces, ==, index - 1);
        g_assert_cmpuint(found.doubtful.n_faces, ==, 2 - index);
    }
}

static void test_cut(gconstpointer description)
{
    g_autoptr(GstSample) left = portrait_in_half(0);
    g_autoptr(GstSample) right = portrait_in_half(1);
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(left));

    for (guint index = 0; index < 4; index++) {
        const FrameFaces found = test_push(harness, index < 2 ? left : right, index);

        g_assert_cmpint(found.cut, ==, index == 2);
        g_assert_cmpuint(found.faces.n_faces, ==, 1);
        g_assert_cmpint(found.faces.faces->box.x > 160, ==, index >= 2);
    }
}

static void test_gap_ends_a_track(void)
{
    g_autoptr(GstSample) sample = portrait_in_half(0);
    g_autoptr(GstHarness) harness =
        test_harness("qnetdetect interval=5", gst_sample_get_caps(sample));

    g_assert_cmpuint(test_push(harness, sample, 0).faces.faces->id, ==, 1);
    g_assert_cmpuint(test_push(harness, sample, 40).faces.faces->id, ==, 1);
    g_assert_cmpuint(test_push(harness, sample, 30 * 3600).faces.faces->id, ==, 2);
}

/* The id that gets the one place, of faces 1 and 2. A score of 0 is an absent face. */
static guint64 choose(Choice *choice, int frame, float first, float second)
{
    g_autoptr(GArray) faces = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(QnetFace));
    const QnetFace both[] = {{.id = 1, .score = first}, {.id = 2, .score = second}};

    g_array_append_val(faces, both[second > first]);
    if (MIN(first, second) > 0)
        g_array_append_val(faces, both[second <= first]);
    choice_make(choice, faces, 1, frame * GST_SECOND / 10, rest);
    g_assert_cmpuint(faces->len, ==, 1);
    g_assert_cmpuint(rest->len, ==, MIN(first, second) > 0);
    return g_array_index(faces, QnetFace, 0).id;
}

static void test_steady_choice(void)
{
    Choice *const choice = choice_new();
    int frame = 0;

    g_assert_cmpuint(choose(choice, frame++, 0.9F, 0.89F), ==, 1);
    while (frame < 30)
        g_assert_cmpuint(choose(choice, frame++, 0.9F, 0.93F), ==, 1);
    for (; frame < 60; frame++)
        g_assert_cmpuint(choose(choice, frame, frame % 6 == 5 ? 0.9F : 0.7F, 0.9F), ==, 1);
    for (; frame < 75; frame++)
        g_assert_cmpuint(choose(choice, frame, 0.7F, 0.9F), ==, frame < 70 ? 1 : 2);
    g_assert_cmpuint(choose(choice, frame, 0.7F, 0), ==, 1);
    choice_free(choice);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/finder/doubtful", test_doubtful);
    g_test_add_func("/finder/first-sighting-is-doubtful", test_first_sighting_is_doubtful);
    g_test_add_data_func("/finder/cut/tracked", "qnetdetect", test_cut);
    g_test_add_data_func("/finder/cut/untracked", "qnetdetect track=false interval=9", test_cut);
    g_test_add_func("/finder/gap-ends-a-track", test_gap_ends_a_track);
    g_test_add_func("/finder/steady-choice", test_steady_choice);
    return g_test_run();
}
