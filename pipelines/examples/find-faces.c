/* Tracks the faces in raw RGB video on standard input, with libqnet alone.
 *
 *   cc find-faces.c -o find-faces $(pkg-config --cflags --libs qnet)
 *   ffmpeg -i clip.mp4 -s 640x360 -r 30 -pix_fmt rgb24 -f rawvideo - | ./find-faces 640 360
 */
#include <qnet/qnet.h>
#include <stdio.h>

#define FRAME_TIME (1000000000 / 30) /* nanoseconds */

static gboolean find_faces(int width, int height, GError **error)
{
    g_autoptr(QnetModel) model = qnet_model_load("default", error);
    g_autoptr(QnetDetector) detector = model ? qnet_detector_new(model, error) : NULL;
    if (!detector)
        return FALSE;

    qnet_detector_set_search(detector, QNET_SEARCH_SWEEP);

    /* The detector lets weak faces through, and the tracker decides which of them count. */
    g_autoptr(QnetTracker) tracker = qnet_tracker_new();
    const QnetTrackOptions track_options = {.threshold = qnet_model_get_threshold(model)};
    QnetDetectOptions detect_options = QNET_DETECT_OPTIONS_INIT;
    detect_options.threshold = qnet_tracker_weak_threshold(track_options.threshold);

    g_autofree guint8 *pixels = g_malloc_n(height, 3 * width);
    const QnetFrame frame = {QNET_FORMAT_RGB, width, height, {pixels}, {3 * width}};

    for (gint64 n = 0; fread(pixels, 3 * width * height, 1, stdin) == 1; n++) {
        QnetFaces faces;

        if (qnet_tracker_watch(tracker, &frame))
            qnet_detector_restart(detector);
        if (!qnet_detector_detect(detector, &frame, &detect_options, &faces, error))
            return FALSE;
        qnet_tracker_update(tracker, faces, n * FRAME_TIME, &track_options);
        faces = qnet_tracker_report(tracker, n * FRAME_TIME);

        for (guint i = 0; i < faces.n_faces; i++) {
            const QnetFace *const face = &faces.faces[i];

            printf("frame %" G_GINT64_FORMAT ": face %" G_GUINT64_FORMAT " at %.0f,%.0f\n", n,
                   face->id, face->box.x + face->box.width / 2, face->box.y + face->box.height / 2);
        }
    }
    return TRUE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    guint64 width, height;

    if (argc != 3) {
        g_printerr("Usage: %s WIDTH HEIGHT < VIDEO.rgb\n", argv[0]);
        return 2;
    }
    if (!g_ascii_string_to_unsigned(argv[1], 10, 1, QNET_MAX_FRAME_SIDE, &width, &error) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 1, QNET_MAX_FRAME_SIDE, &height, &error) ||
        !find_faces(width, height, &error)) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    return 0;
}
