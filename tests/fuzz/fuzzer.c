/* The targets under libFuzzer: fuzzer --target=NAME [--seeds=FOLDER] [libFuzzer's arguments] */
#include "targets.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(guint8 *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(guint8 *data, size_t size, size_t capacity);

static const FuzzTarget *target;

static const char *find_option(char **argv, const char *prefix)
{
    for (; *argv; argv++)
        if (g_str_has_prefix(*argv, prefix))
            return *argv + strlen(prefix);
    return NULL;
}

static void write_seeds(const char *folder)
{
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    target->add_seeds(seeds);
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", folder, i);
        g_autoptr(GError) error = NULL;

        g_file_set_contents(path, g_bytes_get_data(seeds->pdata[i], NULL),
                            (gssize)g_bytes_get_size(seeds->pdata[i]), &error);
        g_assert_no_error(error);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *const name = find_option(*argv, "--target=");
    const char *const folder = find_option(*argv, "--seeds=");

    for (target = fuzz_targets; g_strcmp0(target->name, name) != 0 && target->name;)
        target++;
    if (!target->name) {
        g_printerr("Give --target=NAME, one of those in tests/fuzz/targets.c.\n");
        exit(2);
    }
    if (folder)
        write_seeds(folder);
    /* GLib's own checks and warnings are findings too. */
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);

    target->run(input);
    return 0;
}

size_t LLVMFuzzerCustomMutator(guint8 *data, size_t size, size_t capacity, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);

    if (size == 0 || g_rand_int_range(random, 0, 3) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    return fuzz_mutate(random, target->is_text, data, size, capacity);
}
