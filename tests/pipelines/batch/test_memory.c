/* The memory that the default of --jobs has to fit, on a made-up machine. */
#include "batch/memory.h"

static void put(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(g_get_home_dir(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void test_least_limit_counts(void)
{
    const char *root = g_get_home_dir();
    put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
    put("proc/self/cgroup", "4:memory:/old\n0::/user/job\n");
    put("sys/fs/cgroup/user/job/memory.max", "max\n");
    g_assert_cmpint(memory_get_available(root), ==, 8192000);
    put("sys/fs/cgroup/user/memory.max", "5000000\n");
    g_assert_cmpint(memory_get_available(root), ==, 5000000);
    put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "3000000\n");
    g_assert_cmpint(memory_get_available(root), ==, 3000000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/memory/least-limit-counts", test_least_limit_counts);
    return g_test_run();
}
