/* qnetdetect on real clips, as decoders deliver them. */
#include "support.h"

/* The best face of each frame; an empty box where there is none. */
static void keep_best(GstElement *detect, GstBuffer *buffer, GstStructure *meta, GArray *best)
{
    const QnetFaces faces = test_faces(buffer).faces;
    const QnetFace face = faces.n_faces ? faces.faces[0] : (QnetFace){0};

    g_array_append_val(best, face);
}

static GArray *best_faces(const char *path, const char *properties)
{
    g_autoptr(GstElement) pipeline = test_pipeline(
        "filesrc name=file ! decodebin ! qnetdetect name=detect %s ! fakesink", properties);
    g_autoptr(GstElement) file = gst_bin_get_by_name(GST_BIN(pipeline), "file");
    g_autoptr(GstElement) detect = gst_bin_get_by_name(GST_BIN(pipeline), "detect");
    GArray *const best = g_array_new(FALSE, FALSE, sizeof(QnetFace));

    g_object_set(file, "location", path, NULL);
    g_signal_connect(detect, "faces", G_CALLBACK(keep_best), best);
    g_assert_true(test_play(pipeline, NULL));
    g_assert_cmpuint(test_stat(detect, "skipped"), ==, 0);
    return best;
}

static gboolean can_decode(void)
{
    return test_elements_or_skip("avdec_h264");
}

static void test_rotated_clip(void)
{
    g_autofree char *plain_path = test_data_or_skip("video/asl_walk.mkv");
    g_autofree char *turned_path = test_data_or_skip("video/asl_walk_rot90cw_DERIVED.mp4");

    if (!plain_path || !turned_path || !can_decode())
        return;

    g_autoptr(GArray) plain = best_faces(plain_path, "");
    g_autoptr(GArray) turned = best_faces(turned_path, "");
    float least = 1, sum = 0;

    g_assert_cmpuint(turned->len, ==, plain->len);
    for (guint i = 0; i < plain->len; i++) {
        const QnetRect stored = g_array_index(turned, QnetFace, i).box;
        const QnetRect upright = {640 - stored.y - stored.height, stored.x, stored.height,
                                  stored.width};
        const float overlap = qnet_rect_overlap(&upright, &g_array_index(plain, QnetFace, i).box);

        least = MIN(least, overlap);
        sum += overlap;
    }
    g_test_message("%u frames: mean overlap %.3f, least %.3f", plain->len, sum / plain->len, least);
    g_assert_cmpfloat(least, >, 0.85);
}

static void test_files_give_one_answer(void)
{
    g_autofree char *path = test_data_or_skip("video/asl_walk.mkv");

    if (!path || !can_decode())
        return;

    g_autoptr(GArray) first = best_faces(path, "n-threads=1");
    g_autoptr(GArray) second = best_faces(path, "n-threads=2");

    g_assert_cmpuint(first->len, ==, second->len);
    for (guint i = 0; i < first->len; i++) {
        const QnetFace *const a = &g_array_index(first, QnetFace, i);
        const QnetFace *const b = &g_array_index(second, QnetFace, i);

        g_assert_cmpuint(a->id, ==, 1);
        g_assert_cmpmem(&a->box, sizeof a->box, &b->box, sizeof b->box);
    }
}

int main(int argc, char **argv)
{
    test_gst_init(&argc, &argv);
    g_test_add_func("/clips/rotated", test_rotated_clip);
    g_test_add_func("/clips/one-answer", test_files_give_one_answer);
    return g_test_run();
}
