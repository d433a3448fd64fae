/* Matching grows with a face's neighbours. Were every face to meet every track, this would take a
 * hundred thousand million comparisons, and not end. */
#include <qnet/tracker.h>

enum {
    SIDE = 400,
    N_FACES = SIDE * SIDE,
    N_FRAMES = 5,
};

/* Each face's score names it, and the camera pans. */
static void test_every_id_is_kept(void)
{
    g_autoptr(QnetTracker) tracker = qnet_tracker_new();
    g_autofree QnetFace *faces = g_new(QnetFace, N_FACES);

    for (int frame = 0; frame < N_FRAMES; frame++) {
        const gint64 time = frame * G_GINT64_CONSTANT(40000000);

        for (int i = 0; i < N_FACES; i++) {
            const int x = i % SIDE * 120 + 15 * frame, y = i / SIDE * 120;

            faces[i] = (QnetFace){.score = 1 - i / (8.0F * N_FACES), .box = {x, y, 100, 100}};
        }
        qnet_tracker_update(tracker, (QnetFaces){faces, N_FACES}, time,
                            &(QnetTrackOptions){.threshold = 0.6F});

        const QnetFaces report = qnet_tracker_report(tracker, time);
        g_assert_cmpuint(report.n_faces, ==, N_FACES);
        for (guint i = 0; i < N_FACES; i++)
            g_assert_cmpuint(report.faces[i].id, ==, i + 1);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/crowd/every-id-is-kept", test_every_id_is_kept);
    return g_test_run();
}
