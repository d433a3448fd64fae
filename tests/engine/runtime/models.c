/* Real models give the same bits on every instruction set and with any number of threads. */
#include <qnet/runner.h>
#include <stdlib.h>

#include "kernels/cpu.h"

enum {
    WIDTH = 200,
    HEIGHT = 150
};

static GByteArray *run(QnetModel *model, const QnetFrame *frame, int n_threads)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetRunner) runner = qnet_runner_new_for_frame(model, frame, -1, n_threads, &error);
    GByteArray *const all = g_byte_array_new();

    g_assert_no_error(error);
    g_assert_true(qnet_runner_run(runner, NULL));
    for (guint i = 0; i < qnet_model_get_n_outputs(model); i++) {
        QnetShape shape;
        const float *const values = qnet_runner_get_output(runner, i, &shape);
        guint size = sizeof *values;

        for (int axis = 0; axis < shape.rank; axis++)
            size *= shape.dims[axis];
        g_byte_array_append(all, (const guint8 *)values, size);
    }
    return all;
}

static void test_one_answer(gconstpointer name)
{
    static guint8 pixels[HEIGHT][WIDTH * 3];
    const QnetFrame frame = {QNET_FORMAT_RGB, WIDTH, HEIGHT, {pixels[0]}, {sizeof pixels[0]}};
    g_autoptr(GByteArray) expected = NULL;

    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH * 3; x++)
            pixels[y][x] = (guint8)(x / 3 * (x % 3 + 1) * y / 16 + g_test_rand_int_range(0, 32));

    for (QnetCpuLevel level = QNET_CPU_C; level < QNET_N_CPU_LEVELS; level++) {
        g_autoptr(GError) error = NULL;

        setenv("QNET_CPU", qnet_cpu_level_name(level), TRUE);
        g_autoptr(QnetModel) model = qnet_model_load(name, &error);
        if (g_error_matches(error, QNET_ERROR, QNET_ERROR_NOT_FOUND)) {
            g_test_skip("its weights are not on this machine");
            return;
        }
        g_assert_no_error(error);
        if (!expected)
            expected = run(model, &frame, 1);
        for (int n_threads = level == QNET_CPU_C ? 3 : 1; n_threads <= 3; n_threads++) {
            g_autoptr(GByteArray) actual = run(model, &frame, n_threads);

            g_assert_cmpmem(expected->data, expected->len, actual->data, actual->len);
        }
    }
}

int main(int argc, char **argv)
{
    g_auto(GStrv) names = qnet_list_known_models();

    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/one-answer/default", "default", test_one_answer);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_strconcat("/one-answer/", *name, NULL);

        /* Its weights are not published. */
        if (!g_str_equal(*name, "retinaface-awnn"))
            g_test_add_data_func(path, *name, test_one_answer);
    }
    return g_test_run();
}
