/* The public functions treat NULL and bad arguments as qnet/common.h says. */
#include <qnet/qnet.h>

static guint n_criticals;

#define ASSERT_WARNS(call)                                                                         \
    G_STMT_START                                                                                   \
    {                                                                                              \
        n_criticals = 0;                                                                           \
        call;                                                                                      \
        g_assert_cmpuint(n_criticals, ==, 1);                                                      \
    }                                                                                              \
    G_STMT_END

#define ASSERT_REFUSED(call) ASSERT_WARNS(g_assert_true((call) == 0))

static const guint8 pixels[32 * 32];
static const QnetFrame frame = {QNET_FORMAT_GRAY8, 32, 32, {pixels}, {32}};
static const QnetRect box = {0, 0, 8, 8};
static const QnetFaces missing_faces = {NULL, 1};

static void count_critical(const char *domain, GLogLevelFlags level, const char *text,
                           gpointer data)
{
    n_criticals += (level & G_LOG_LEVEL_CRITICAL) != 0;
}

static void test_freeing_nothing(void)
{
    n_criticals = 0;
    qnet_calibration_free(NULL);
    qnet_detector_free(NULL);
    qnet_known_model_free(NULL);
    qnet_model_unref(NULL);
    qnet_refiner_free(NULL);
    qnet_runner_free(NULL);
    qnet_tracker_free(NULL);
    qnet_visits_free(NULL);
    qnet_zoom_free(NULL);
    g_assert_cmpuint(n_criticals, ==, 0);
}

static void test_models(void)
{
    g_autoptr(QnetModel) model = qnet_model_load("yunet", NULL);
    g_autoptr(QnetRunner) runner = qnet_runner_new_for_frame(model, &frame, -1, 1, NULL);

    g_assert_nonnull(runner);
    ASSERT_REFUSED(qnet_shape_to_string(NULL));
    ASSERT_REFUSED(qnet_shape_to_string(&(QnetShape){QNET_MAX_RANK + 1}));
    ASSERT_REFUSED(qnet_known_model_new(NULL, NULL));
    ASSERT_REFUSED(qnet_model_ref(NULL));
    ASSERT_REFUSED(qnet_model_get_name(NULL));
    ASSERT_REFUSED(qnet_model_get_input_shape(model, 1));
    ASSERT_REFUSED(qnet_model_get_output_name(model, G_MAXUINT));
    ASSERT_REFUSED(qnet_calibration_new(NULL, NULL));
    ASSERT_REFUSED(qnet_calibration_add_frame(NULL, &frame, NULL));
    ASSERT_REFUSED(qnet_runner_new(NULL, NULL, 1, NULL));
    ASSERT_REFUSED(qnet_runner_new_for_frame(model, NULL, -1, 1, NULL));
    ASSERT_REFUSED(qnet_runner_set_frame(runner, NULL, NULL));
    ASSERT_REFUSED(qnet_runner_run(NULL, NULL));
    ASSERT_REFUSED(qnet_runner_profile(runner, NULL, NULL));
    ASSERT_REFUSED(qnet_runner_get_input(NULL, 0, NULL));
    ASSERT_REFUSED(qnet_runner_get_output(runner, G_MAXUINT, NULL));
    ASSERT_REFUSED(qnet_runner_get_step(NULL, 0));
    ASSERT_REFUSED(qnet_runner_get_n_steps(NULL));
    ASSERT_REFUSED(qnet_runner_get_n_threads(NULL));
    ASSERT_REFUSED(qnet_runner_get_memory(NULL));
}

static void test_faces(void)
{
    const QnetDetectOptions missing_regions = {.n_regions = 1};
    g_autoptr(QnetModel) model = qnet_model_load("yunet", NULL);
    g_autoptr(QnetDetector) detector = qnet_detector_new(model, NULL);
    g_autoptr(QnetTracker) tracker = qnet_tracker_new();
    QnetFaces faces;

    g_assert_nonnull(detector);
    ASSERT_REFUSED(qnet_rect_overlap(&box, NULL));
    ASSERT_REFUSED(qnet_landmark_name(QNET_N_LANDMARKS));
    ASSERT_REFUSED(qnet_detector_new(NULL, NULL));
    ASSERT_REFUSED(qnet_detector_detect(detector, NULL, NULL, &faces, NULL));
    ASSERT_REFUSED(qnet_detector_detect(detector, &frame, &missing_regions, &faces, NULL));
    ASSERT_REFUSED(qnet_detector_prepare(detector, &frame, &missing_regions, NULL));
    ASSERT_REFUSED(qnet_detector_describe_view(detector, 0));
    ASSERT_REFUSED(qnet_detect_options_admit(&missing_regions, &frame, &box));
    ASSERT_REFUSED(qnet_tracker_watch(tracker, NULL));
    ASSERT_REFUSED(qnet_tracker_report(NULL, 0).faces);
    ASSERT_WARNS(qnet_tracker_update(tracker, missing_faces, 0, &(QnetTrackOptions){0}));
    ASSERT_REFUSED(qnet_refiner_new(NULL, 1, NULL));
    ASSERT_REFUSED(qnet_visits_new(NULL, NULL));
    ASSERT_REFUSED(qnet_zoom_run(NULL, &frame, box, &frame, NULL));
    ASSERT_WARNS(qnet_cover_paint(&(QnetCanvas){32, 32, &(QnetChannel){0}, 1}, &box, 1,
                                  &(QnetCoverStyle){0}));
}

static void test_bad_data_is_an_error(void)
{
    const QnetShape shapes[] = {{-1}, {QNET_MAX_RANK + 1}, {4, {1, 3, -32, 32}}};
    const QnetFrame no_pixels = {QNET_FORMAT_GRAY8, 32, 32};
    g_autoptr(QnetModel) model = qnet_model_load("yunet", NULL);
    g_autoptr(QnetDetector) detector = qnet_detector_new(model, NULL);
    g_autoptr(GError) error = NULL;

    n_criticals = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_assert_null(qnet_runner_new(model, &shapes[i], 1, &error));
        g_assert_nonnull(error);
        g_clear_error(&error);
    }
    g_assert_false(qnet_detector_detect(detector, &no_pixels, NULL, &(QnetFaces){0}, &error));
    g_assert_error(error, QNET_ERROR, QNET_ERROR_INVALID);
    g_assert_cmpuint(n_criticals, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_log_set_always_fatal(G_LOG_FATAL_MASK);
    g_log_set_default_handler(count_critical, NULL);
    g_test_add_func("/arguments/freeing-nothing", test_freeing_nothing);
    g_test_add_func("/arguments/models", test_models);
    g_test_add_func("/arguments/faces", test_faces);
    g_test_add_func("/arguments/bad-data", test_bad_data_is_an_error);
    return g_test_run();
}
