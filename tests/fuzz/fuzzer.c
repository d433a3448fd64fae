/* The targets under libFuzzer: fuzzer --target=NAME [--seeds=FOLDER] [libFuzzer's arguments] */
#include "targets.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(guint8 *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(guint8 *data, size_t size, size_t capacity);

#define MAX_RESTART_BYTES (64 << 10)

static const FuzzTarget *target;
static GPtrArray *seeds;

static const char *find_option(char **argv, const char *prefix)
{
    for (; *argv; argv++)
        if (g_str_has_prefix(*argv, prefix))
            return *argv + strlen(prefix);
    return NULL;
}

static void write_seeds(const char *folder)
{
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
    seeds = g_ptr_array_new();
    target->add_seeds(seeds);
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

    /* The corpus fills with inputs that are refused, so a part of the effort starts afresh. */
    if (seeds->len > 0 && g_rand_int_range(random, 0, 4) == 0) {
        GBytes *const fresh = seeds->pdata[g_rand_int_range(random, 0, (int)seeds->len)];

        if (g_bytes_get_size(fresh) <= MIN(capacity, MAX_RESTART_BYTES)) {
            size = g_bytes_get_size(fresh);
            memcpy(data, g_bytes_get_data(fresh, NULL), size);
        }
    }
    if (size == 0 || g_rand_int_range(random, 0, 3) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    return fuzz_mutate(random, target->is_text, data, size, capacity);
}
