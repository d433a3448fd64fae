/* A few seconds of each fuzz target, the same every time, with any compiler. */
#include "targets.h"

#include <string.h>

#define MAX_MUTANTS 600
#define MAX_TOTAL_BYTES (12 << 20)

static gboolean run_mutant(const FuzzTarget *target, GRand *random, GBytes *seed)
{
    gsize size = g_bytes_get_size(seed);
    const gsize capacity = size + 64;
    g_autofree guint8 *data = g_malloc(capacity);

    memcpy(data, g_bytes_get_data(seed, NULL), size);
    for (int n = g_rand_int_range(random, 1, 4); n > 0; n--)
        size = fuzz_mutate(random, target->is_text, data, size, capacity);

    g_autoptr(GBytes) mutant = g_bytes_new(data, size);
    return target->run(mutant);
}

static void test_target(gconstpointer data)
{
    const FuzzTarget *const target = data;
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int tried = 0, ran = 0;

    target->add_seeds(seeds);
    if (seeds->len == 0) {
        g_test_skip("needs libonnx-testdata");
        return;
    }
    for (gsize total = 0; tried < MAX_MUTANTS && total < MAX_TOTAL_BYTES; tried++) {
        GBytes *const seed = seeds->pdata[g_rand_int_range(random, 0, (int)seeds->len)];

        ran += run_mutant(target, random, seed);
        total += g_bytes_get_size(seed);
    }

    /* Both the refusals and the kernels must have been reached. */
    g_test_message("%d of %d mutants ran", ran, tried);
    g_assert_cmpint(ran, >, 0);
    g_assert_cmpint(ran, <, tried);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        g_autofree char *path = g_strconcat("/mutations/", target->name, NULL);

        g_test_add_data_func(path, target, test_target);
    }
    return g_test_run();
}
