/* Finding, checking and sharing models, and running one through the public interface. */
#include <gio/gio.h>
#include <qnet/qnet.h>
#include <string.h>

#include "model/model.h"

/* Two channels: the sum of a pixel's three values, and its first times -0.5. */
static const char tiny_param[] = "7767517\n2 2\nInput in 0 1 in 0=16 1=8 2=3\n"
                                 "Convolution sum 1 1 in sum[0] 0=2 1=1 6=6\n";
static const float tiny_bin[] = {0, 1, 1, 1, -0.5f, 0, 0};

/* A relative name is in the running test's own folder. */
static char *write_file(const char *name, const void *contents, gssize size)
{
    char *const path = g_canonicalize_filename(name, g_get_home_dir());
    g_autofree char *folder = g_path_get_dirname(path);

    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, contents, size, NULL));
    return path;
}

static char *write_tiny(const char *folder)
{
    g_autofree char *bin = g_build_filename(folder, "tiny.bin", NULL);
    g_autofree char *param = g_build_filename(folder, "tiny.param", NULL);

    g_free(write_file(bin, tiny_bin, sizeof tiny_bin));
    return write_file(param, tiny_param, -1);
}

static char *write_card(const char *old, const char *new)
{
    g_autofree char *original = NULL;
    g_assert_true(g_file_get_contents(FIXTURES "/tiny.qnet", &original, NULL, NULL));

    g_autoptr(GString) text = g_string_new(original);
    if (old)
        g_assert_cmpuint(g_string_replace(text, old, new, 1), ==, 1);
    return write_file("cards/tiny.qnet", text->str, -1);
}

static QnetModel *load(const char *name)
{
    g_autoptr(GError) error = NULL;
    QnetModel *const model = qnet_model_load(name, &error);

    g_assert_no_error(error);
    return model;
}

static void assert_refused(const char *name, const char *cause)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(qnet_model_load(name, &error));
    g_test_message("%s", error->message);
    g_assert_nonnull(strstr(error->message, cause));
}

static void test_default(void)
{
    g_autoptr(QnetModel) model = load(NULL);
    g_autoptr(QnetModel) again = load("default");
    g_autoptr(QnetModel) named = load(qnet_model_get_name(model));
    g_autoptr(QnetModel) in_float = qnet_model_load_full(NULL, QNET_LOAD_FLOAT, NULL);
    g_autoptr(QnetKnownModel) larger = qnet_known_model_new("yunet-n", NULL);
    g_autoptr(QnetModel) smaller = load("yunet");

    g_assert_true(model == again && model == named && model != in_float);
    g_assert_cmpstr(qnet_model_get_name(model), ==, larger->built_in ? "yunet-n" : "yunet");
    g_assert_null(qnet_model_get_path(smaller));
    g_assert_false(qnet_model_is_fallback(model));

    g_setenv("QNET_FLOAT", "1", TRUE);
    g_autoptr(QnetModel) by_environment = load(NULL);
    g_unsetenv("QNET_FLOAT");
    g_assert_true(by_environment == in_float);
}

static void test_missing(void)
{
    assert_refused("yunett", "no known model has this name");
    assert_refused("nowhere/face.onnx", "nowhere/face.onnx: ");
    assert_refused("nowhere/face.qnet", "nowhere/face.qnet: ");
    assert_refused("scrfd-ncnn", "put scrfd_500m_kps-opt2.param and scrfd_500m_kps-opt2.bin in ");
    assert_refused("scrfd-ncnn", "https://github.com/deepinsight/insightface");
    assert_refused("scrfd-ncnn", "qnet models get scrfd-ncnn");
}

static void assert_loads_from(const char *card, const char *path)
{
    g_autoptr(QnetModel) model = load(card);

    g_assert_cmpstr(qnet_model_get_path(model), ==, path);
}

static void test_search(void)
{
    g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, tiny_param, -1);
    g_autofree char *pinned = g_strconcat("[weights]\nsha256=", checksum, NULL);
    g_autofree char *card = write_card("[weights]", pinned);
    g_autofree char *root = g_build_filename(g_get_home_dir(), "root", NULL);

    g_setenv("QNET_MODEL_DIR", root, TRUE);
    assert_refused(card, "put tiny.param beside the card");

    g_free(write_file("root/tiny.param", "another model", -1));
    assert_refused(card, "root/tiny.param is damaged or is another model");

    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "qnet", "models", NULL);
    g_autofree char *in_cache = write_tiny(cache);
    assert_loads_from(card, in_cache);

    g_autofree char *below = write_tiny("root/a/b");
    assert_loads_from(card, below);

    g_autofree char *beside = write_tiny("cards");
    assert_loads_from(card, beside);
    g_unsetenv("QNET_MODEL_DIR");
}

static void test_untidy_text(void)
{
    g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, tiny_param, -1);
    g_autofree char *pinned = g_strconcat("[weights]\nsha256=", checksum, NULL);
    g_autofree char *card = write_card("[weights]", pinned);
    g_autofree char *path = write_tiny("cards");
    g_autoptr(GString) text = g_string_new(tiny_param);

    g_string_replace(text, "\n", " \r\n\r\n", 0);
    g_string_prepend(text, "\xef\xbb\xbf");
    g_free(write_file(path, text->str, -1));
    assert_loads_from(card, path);

    g_string_replace(text, "0=16", "0=32", 1);
    g_free(write_file(path, text->str, -1));
    assert_refused(card, "tiny.param is damaged or is another model");
}

static void test_changed_file(void)
{
    g_autofree char *path = write_tiny(".");
    g_autoptr(QnetModel) first = load(path);
    g_autoptr(QnetModel) same = load(path);
    g_assert_true(first == same);

    g_free(write_file("tiny.bin", tiny_bin, sizeof tiny_bin));
    g_autoptr(QnetModel) second = load(path);
    g_autoptr(QnetModel) same_as_second = load(path);
    g_assert_true(second != first && second == same_as_second);
    g_assert_cmpstr(qnet_model_get_digest(second), ==, qnet_model_get_digest(first));

    g_free(write_file("tiny.bin", (const float[G_N_ELEMENTS(tiny_bin)]){0, 1}, sizeof tiny_bin));
    g_autoptr(QnetModel) retrained = load(path);
    g_assert_cmpstr(qnet_model_get_digest(retrained), !=, qnet_model_get_digest(first));
}

static gpointer load_often(gpointer path)
{
    for (int i = 0; i < 50; i++) {
        g_autoptr(QnetModel) model = load(path);
        g_autoptr(QnetModel) again = load(path);
        g_autoptr(QnetRunner) runner = qnet_runner_new(model, NULL, 1, NULL);

        g_assert_true(model == again);
        g_assert_true(qnet_runner_run(runner, NULL));
    }
    return NULL;
}

static void test_threads(void)
{
    g_autofree char *path = write_tiny(".");
    GThread *threads[4];

    for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("load", load_often, path);
    for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
}

static gpointer name_default_model(gpointer unused)
{
    return (gpointer)qnet_get_default_model();
}

static gpointer use_another_resource(gpointer unused)
{
    return g_resources_lookup_data("/org/example/icon", 0, NULL);
}

/* GIO registers every waiting resource at the first use of any. A crowd of empty ones, as if of
 * other libraries, makes that last long enough for the other threads to come upon it. */
static void test_threads_are_first_to_ask(void)
{
    static GStaticResource others[100000];
    GThread *threads[8];

    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
        g_test_trap_assert_passed();
        return;
    }
    for (guint i = 0; i < G_N_ELEMENTS(others); i++)
        g_static_resource_init(&others[i]);

    GThread *const host = g_thread_new("host", use_another_resource, NULL);

    for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("ask", name_default_model, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(threads); i++)
        g_assert_cmpstr(g_thread_join(threads[i]), ==, qnet_get_default_model());
    g_assert_null(g_thread_join(host));
}

static const GArray *output_ranges(const QnetModel *model)
{
    return ((QnetTensor *)qnet_model_get_graph(model)->outputs->pdata[0])->ranges;
}

static void test_ranges(void)
{
    static const QnetRange wanted[] = {{0, 765, 382.5f}, {-150, 0.25f, -3}};
    static const char *const mistakes[][3] = {
        {"sum%5B0%5D", "sun", "'sun' in [ranges] is not a tensor"},
        {";-1.5e+02 0.25 -3", "", "has 1 channels, but the tensor is [1, 2, 8, 16]"},
        {"0 765", "765 0", "least greatest mean"},
        {"0.25 -3", "0.25", "least greatest mean"},
        {"765", "inf", "least greatest mean"},
        {"=rgb", "=grey", "takes a colour picture"},
    };

    g_free(write_tiny("cards"));
    g_autofree char *path = write_card(NULL, NULL);
    g_autoptr(QnetModel) model = load(path);
    g_assert_cmpstr(qnet_model_get_name(model), ==, "tiny");
    g_assert_cmpmem(output_ranges(model)->data, output_ranges(model)->len * sizeof(QnetRange),
                    wanted, sizeof wanted);

    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_free(write_card(mistakes[i][0], mistakes[i][1]));
        assert_refused(path, mistakes[i][2]);
    }
}

static QnetFrame one_pixel(const guint8 *rgb)
{
    return (QnetFrame){QNET_FORMAT_RGB, 1, 1, {rgb}, {3}};
}

static void test_calibration(void)
{
    static const guint8 colours[][3] = {{10, 20, 30}, {200, 100, 0}};
    static const QnetRange wanted[] = {{60, 300, 180}, {-100, -5, -52.5f}};
    g_autofree char *path = write_tiny(".");
    g_autoptr(QnetModel) bare = load(path);
    g_autoptr(QnetCalibration) calibration = qnet_calibration_new(bare, NULL);

    g_assert_null(qnet_calibration_write_card(calibration, NULL));
    for (guint i = 0; i < G_N_ELEMENTS(colours); i++) {
        const QnetFrame frame = one_pixel(colours[i]);
        g_assert_true(qnet_calibration_add_frame(calibration, &frame, NULL));
    }

    g_autofree char *text = qnet_calibration_write_card(calibration, NULL);
    g_autofree char *card = write_file("new.qnet", text, -1);
    g_autoptr(QnetModel) model = load(card);
    g_assert_cmpmem(output_ranges(model)->data, output_ranges(model)->len * sizeof(QnetRange),
                    wanted, sizeof wanted);

    g_free(write_file("tiny.bin", (const float[G_N_ELEMENTS(tiny_bin)]){0}, sizeof tiny_bin));
    assert_refused(card, "tiny.bin is damaged or is another model");
}

static void assert_gives(QnetRunner *runner, int plane, float sum, float half)
{
    QnetShape shape;
    const float *const output = qnet_runner_get_output(runner, 0, &shape);

    g_assert_true(qnet_runner_run(runner, NULL));
    g_assert_cmpint(qnet_shape_elements(&shape), ==, 2 * plane);
    for (int i = 0; i < plane; i++) {
        g_assert_cmpfloat_with_epsilon(output[i], sum, 5);
        g_assert_cmpfloat_with_epsilon(output[plane + i], half, 2);
    }
}

static void test_runner(void)
{
    g_autofree char *path = write_tiny(".");
    g_autoptr(QnetModel) model = load(path);
    const QnetFrame first = one_pixel((const guint8[]){200, 100, 0});
    const QnetFrame second = one_pixel((const guint8[]){20, 40, 60});

    g_autoptr(QnetRunner) on_frames = qnet_runner_new_for_frame(model, &first, -1, 1, NULL);
    assert_gives(on_frames, 16 * 8, 300, -100);
    g_assert_true(qnet_runner_set_frame(on_frames, &second, NULL));
    assert_gives(on_frames, 16 * 8, 120, -10);

    g_autoptr(QnetRunner) on_tensors =
        qnet_runner_new(model, &(QnetShape){4, {1, 3, 1, 1}}, 1, NULL);
    memcpy(qnet_runner_get_input(on_tensors, 0, NULL), (float[]){-40, 100, 30}, 3 * sizeof(float));
    assert_gives(on_tensors, 1, 90, 20);

    g_autoptr(GError) error = NULL;
    g_assert_null(qnet_runner_new(model, &(QnetShape){4, {1, 4, 1, 1}}, 1, &error));
    g_assert_nonnull(strstr(error->message, "tiny.param: "));
}

/* A batch runs in float and a single picture on integers, whichever comes first. */
static void test_runners_are_independent(void)
{
    g_free(write_tiny("cards"));

    g_autofree char *card = write_card(NULL, NULL);
    g_autoptr(QnetModel) model = load(card);

    for (int i = 0; i < 3; i++) {
        const int batch = 1 + i % 2;
        g_autoptr(GError) error = NULL;
        g_autoptr(QnetRunner) runner =
            qnet_runner_new(model, &(QnetShape){4, {batch, 3, 8, 16}}, 1, &error);
        gboolean integer = FALSE;

        g_assert_no_error(error);
        for (guint step = 0; step < qnet_runner_get_n_steps(runner); step++)
            integer |= qnet_runner_get_step(runner, step)->integer;
        g_assert_cmpint(integer, ==, batch == 1);
    }
}

static void test_shows_the_card_to_write(void)
{
    g_autofree char *path = write_tiny(".");
    g_autoptr(QnetModel) model = load(path);
    g_autoptr(GError) error = NULL;

    g_assert_null(qnet_detector_new(model, &error));
    g_assert_nonnull(strstr(error->message, "'sum[0]' [1, 2, 8, 16]"));

    /* All that is wrong with it is what the user has to fill in. */
    g_autofree char *card = write_file("shown.qnet", strstr(error->message, "[card]"), -1);
    assert_refused(card, "names 'OUTPUT', which is not an output");
}

int main(int argc, char **argv)
{
    g_unsetenv("QNET_MODEL_DIR");
    g_unsetenv("QNET_FLOAT");
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/loading/default", test_default);
    g_test_add_func("/loading/missing", test_missing);
    g_test_add_func("/loading/search", test_search);
    g_test_add_func("/loading/untidy-text", test_untidy_text);
    g_test_add_func("/loading/changed-file", test_changed_file);
    g_test_add_func("/loading/threads", test_threads);
    g_test_add_func("/loading/threads-are-first-to-ask", test_threads_are_first_to_ask);
    g_test_add_func("/loading/ranges", test_ranges);
    g_test_add_func("/loading/calibration", test_calibration);
    g_test_add_func("/loading/runner", test_runner);
    g_test_add_func("/loading/runners-are-independent", test_runners_are_independent);
    g_test_add_func("/loading/shows-the-card-to-write", test_shows_the_card_to_write);
    return g_test_run();
}
