/* The refiner in qnetdetect. */
#include "support.h"

#include <qnet/model.h>

#define N_PEOPLE 5
#define SIZE "format=I420,width=256,height=300"

static FrameFaces push_once(const char *description, GstSample *sample)
{
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(sample));

    return test_push(harness, sample, 0);
}

static void test_properties(void)
{
    g_autoptr(GstSample) portrait = test_portrait(SIZE);
    FrameFaces found = push_once("qnetdetect refiner=none", portrait);
    const QnetFace rough = found.faces.faces[0];

    g_assert_true(!found.details || !found.details->has_pose);

    found = push_once("qnetdetect draw=mesh", portrait);
    g_assert_true(found.details->has_pose && found.details->has_eyes_open);
    g_assert_cmpuint(found.details->n_mesh_points, ==, 0);
    g_assert_cmpmem(&found.faces.faces->box, sizeof rough.box, &rough.box, sizeof rough.box);
    g_assert_cmpfloat(found.faces.faces->landmarks[0].x, !=, rough.landmarks[0].x);

    found = push_once("qnetdetect mesh=true", portrait);
    g_assert_cmpuint(found.details->n_mesh_points, ==, 468);
}

static void test_change_while_playing(void)
{
    g_autoptr(GstSample) portrait = test_portrait(SIZE);
    g_autoptr(GstHarness) harness = test_harness("qnetdetect", gst_sample_get_caps(portrait));
    static const struct {
        const char *refiner;
        gboolean has_pose;
    } steps[] = {{"default", TRUE}, {"yunet", TRUE}, {"none", FALSE}, {"face-mesh", TRUE}};

    for (guint i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_object_set(test_detector(harness), "refiner", steps[i].refiner, NULL);

        const FrameFaces found = test_push(harness, portrait, i);
        g_assert_cmpint(found.details && found.details->has_pose, ==, steps[i].has_pose);
    }
}

static GstSample *make_crowd(void)
{
    g_autoptr(GstSample) portrait = test_portrait("format=GRAY8,width=128,height=150");
    g_autoptr(GstCaps) caps = gst_caps_copy(gst_sample_get_caps(portrait));
    g_autoptr(GstBuffer) column = gst_buffer_new();

    for (int i = 0; i < N_PEOPLE; i++)
        column = gst_buffer_append(column, test_frame(portrait, 0));
    gst_caps_set_simple(caps, "height", G_TYPE_INT, N_PEOPLE * 150, NULL);
    return gst_sample_new(column, caps, NULL, NULL);
}

/* In six frames, from the second of which everyone must have a pose. */
static guint64 count_runs(const char *description, gboolean live)
{
    g_autoptr(GstSample) crowd = make_crowd();
    g_autoptr(GstHarness) harness = test_harness(description, gst_sample_get_caps(crowd));

    gst_harness_set_live(harness, live);
    for (guint i = 0; i < 6; i++) {
        const FrameFaces found = test_push(harness, crowd, i);

        g_assert_cmpuint(found.faces.n_faces, ==, N_PEOPLE);
        for (guint j = 0; i > 0 && j < N_PEOPLE; j++)
            g_assert_true(found.details[j].has_pose);
    }
    return test_stat(test_detector(harness), "refined");
}

static void test_cost(void)
{
    g_assert_cmpuint(count_runs("qnetdetect", FALSE), ==, 6UL * N_PEOPLE);
    g_assert_cmpuint(count_runs("qnetdetect overload=wait", TRUE), ==, 6UL * 3);
    g_assert_cmpuint(count_runs("qnetdetect interval=3", FALSE), ==, 2UL * N_PEOPLE);
    g_assert_cmpuint(count_runs("qnetdetect interval=3 track=false", FALSE), ==, 2UL * N_PEOPLE);
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    if (!qnet_get_default_refiner()) {
        g_print("1..0 # SKIP its weights are not on this machine\n");
        return 0;
    }
    g_test_add_func("/refinement/properties", test_properties);
    g_test_add_func("/refinement/change-while-playing", test_change_while_playing);
    g_test_add_func("/refinement/cost", test_cost);
    return g_test_run();
}
