/* The real detectors: by their cards, by their checksums, and by their outputs alone. */
#include <qnet/qnet.h>
#include <string.h>

#include "formats/files.h"
#include "model/model.h"
#include "support/awnn.h"
#include "support/data.h"
#include "support/pictures.h"

static QnetFace find_face(QnetModel *model, const QnetFrame *frame)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetDetector) detector = qnet_detector_new(model, &error);
    QnetDetectOptions options = QNET_DETECT_OPTIONS_INIT;
    QnetFaces faces;

    g_assert_no_error(error);
    /* In float too, YOLOv8-face takes one of the portrait's buttons for a face. */
    if (g_str_equal(qnet_model_get_head_type(model), "yolov8"))
        options.min_size = 20;
    qnet_detector_detect(detector, frame, &options, &faces, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(faces.n_faces, ==, 1);
    return faces.faces[0];
}

static void assert_near(QnetPoint point, float x, float y, float tolerance)
{
    g_assert_cmpfloat_with_epsilon(point.x, x, tolerance);
    g_assert_cmpfloat_with_epsilon(point.y, y, tolerance);
}

/* The places are those that the float YuNet gives in ONNX Runtime, halved. */
static void assert_finds_portrait(QnetModel *model)
{
    g_autoptr(Picture) portrait = picture_new_portrait(256, 300);
    const QnetFrame frame = picture_as_frame(portrait);
    const QnetFace face = find_face(model, &frame);

    g_assert_cmpfloat(qnet_rect_overlap(&face.box, &(QnetRect){91, 60, 85, 106}), >, 0.65);
    if (face.landmark_mask) {
        assert_near(face.landmarks[QNET_LANDMARK_RIGHT_EYE], 113, 97, 5);
        assert_near(face.landmarks[QNET_LANDMARK_LEFT_EYE], 154, 97, 5);
    }
}

typedef enum {
    AS_NAMED,
    RENAMED,
    REVERSED, /* and renamed */
} Naming;

/* As if it had been trained again: no checksum leads to its card. */
static QnetModel *load_as_unknown(const char *path, Naming naming)
{
    g_autoptr(GError) error = NULL;
    QnetModelFile file;

    g_assert_true(qnet_formats_read_file(path, &file, NULL));
    for (guint i = 0; naming != AS_NAMED && i < file.graph->outputs->len; i++) {
        QnetTensor *const output = file.graph->outputs->pdata[i];

        g_free(output->name);
        output->name = g_strdup_printf("out%u", i);
    }
    for (guint i = 1; naming == REVERSED && i < file.graph->outputs->len; i++)
        g_ptr_array_insert(file.graph->outputs, 0, g_ptr_array_steal_index(file.graph->outputs, i));

    QnetModel *const model = qnet_model_new("unknown", path, &file, NULL, 0, &error);
    g_assert_no_error(error);
    return model;
}

static void test_known_model(gconstpointer name)
{
    g_autofree char *folder = test_data_or_skip("models");
    if (!folder)
        return;
    g_setenv("QNET_MODEL_DIR", folder, TRUE);

    g_autoptr(QnetKnownModel) known = qnet_known_model_new(name, NULL);
    if (!known->path) {
        g_test_skip("needs the weights under QNET_TEST_DATA");
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(QnetModel) by_checksum = qnet_model_load(known->path, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(qnet_model_get_name(by_checksum), ==, name);
    assert_finds_portrait(by_checksum);

    g_autoptr(QnetModel) by_outputs = load_as_unknown(known->path, AS_NAMED);
    g_assert_cmpstr(qnet_model_get_head_type(by_outputs), ==,
                    qnet_model_get_head_type(by_checksum));
    g_assert_cmpmem(qnet_model_get_input_rule(by_outputs), sizeof(QnetInputRule),
                    qnet_model_get_input_rule(by_checksum), sizeof(QnetInputRule));
    assert_finds_portrait(by_outputs);
}

static void test_any_names(gconstpointer naming)
{
    static const char *const files[][2] = {
        {"models/scrfd_onnx/scrfd_500m_bnkps.onnx", "scrfd"},
        {"models/scrfd_ncnn/scrfd_500m_kps-opt2.param", "scrfd"},
        {"models/centerface/centerface_bnmerged.onnx", "centerface"},
        {"models/yolov8_face/yolov8-lite-t.onnx", "yolov8"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = test_data_or_skip(files[i][0]);
        if (!path)
            return;

        g_autoptr(QnetModel) model = load_as_unknown(path, GPOINTER_TO_INT(naming));
        g_assert_cmpstr(qnet_model_get_head_type(model), ==, files[i][1]);
        g_assert_nonnull(qnet_model_get_head_rule(model, NULL)->outputs[QNET_ROLE_LANDMARKS]);
        assert_finds_portrait(model);
    }
}

static void test_built_in(void)
{
    g_autoptr(QnetModel) model = qnet_model_load(NULL, NULL);

    assert_finds_portrait(model);
}

static void test_awnn_face(void)
{
    g_autofree char *path = test_data_or_skip("awnn/face/retinaface_mnet025_int8.param");
    g_autofree char *picture = path ? test_data_or_skip("awnn/vectors/face_224.ppm") : NULL;
    if (!picture)
        return;

    gsize size;
    g_autoptr(GBytes) ppm = qnet_file_read(picture, G_MAXINT, NULL);
    const guint8 *const start = g_bytes_get_data(ppm, &size);
    const QnetFrame frame = {QNET_FORMAT_RGB, 224, 224, {start + size - 224 * 224 * 3}, {224 * 3}};
    g_autoptr(QnetModel) model = qnet_model_load(path, NULL);
    const QnetFace face = find_face(model, &frame);
    const QnetPoint points[] = {
        {107.8f, 52.7f}, {135.6f, 51.0f}, {122.2f, 67.1f}, {111.1f, 78.2f}, {135.0f, 76.6f}};

    g_test_message("%.4f: %.1f %.1f to %.1f %.1f", face.score, face.box.x, face.box.y,
                   face.box.x + face.box.width, face.box.y + face.box.height);
    g_assert_cmpfloat_with_epsilon(face.score, 0.998, 0.001);
    assert_near((QnetPoint){face.box.x, face.box.y}, 92.9f, 20.5f, 1);
    assert_near((QnetPoint){face.box.x + face.box.width, face.box.y + face.box.height}, 152.1f,
                102.1f, 1);
    for (guint i = 0; i < G_N_ELEMENTS(points); i++)
        assert_near(face.landmarks[i], points[i].x, points[i].y, 1);
}

static void test_awnn_sample(void)
{
    g_autofree char *sample = test_data_or_skip(TEST_AWNN_SAMPLE);
    if (!sample)
        return;

    g_assert_cmpint(g_mkdir_with_parents(g_get_home_dir(), 0700), ==, 0);

    g_autofree char *path = test_awnn_write_model(sample, g_get_home_dir(), NULL);
    g_autoptr(QnetModel) model = qnet_model_load(path, NULL);
    const QnetHeadRule *const head = qnet_model_get_head_rule(model, NULL);

    g_assert_cmpint(head->type, ==, QNET_HEAD_RETINAFACE);
    g_assert_cmpstr(head->outputs[QNET_ROLE_SCORES][0], ==, "431");
    g_assert_cmpint(qnet_model_get_input_rule(model)->width, ==, 224);
}

/* It has RetinaFace's output names and anchor count, and finds number plates. */
static void test_not_a_face_detector(void)
{
    g_autofree char *path = test_data_or_skip("awnn/plate/slim_awnn.param");
    if (!path)
        return;

    g_autoptr(QnetModel) model = qnet_model_load(path, NULL);
    g_assert_null(qnet_model_get_head_type(model));
}

int main(int argc, char **argv)
{
    g_auto(GStrv) names = qnet_list_known_models();

    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/detectors/built-in", test_built_in);
    g_test_add_data_func("/detectors/any-names", GINT_TO_POINTER(RENAMED), test_any_names);
    g_test_add_data_func("/detectors/any-order", GINT_TO_POINTER(REVERSED), test_any_names);
    g_test_add_func("/detectors/awnn-face", test_awnn_face);
    g_test_add_func("/detectors/awnn-sample", test_awnn_sample);
    g_test_add_func("/detectors/not-a-face-detector", test_not_a_face_detector);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_strconcat("/detectors/known/", *name, NULL);

        /* One is a refiner. The other's weights are not published, and the test of the AWNN sample
         * makes some up. */
        if (!g_str_equal(*name, "face-mesh") && !g_str_equal(*name, "retinaface-awnn"))
            g_test_add_data_func(path, *name, test_known_model);
    }
    return g_test_run();
}
