/* The host's threads are its own. This program is not linked to qnet, so that it sees the loading.
 */
#include <dlfcn.h>
#include <glib.h>
#include <sched.h>

/* OpenMP's runtime would obey this variable as soon as anything pulled it in. */
static void test_loading_pins_nothing(void)
{
    cpu_set_t before, after;

    g_assert_no_errno(sched_getaffinity(0, sizeof before, &before));
    if (CPU_COUNT(&before) < 2) {
        g_test_skip("it takes two cores to tell");
        return;
    }
    g_setenv("OMP_PROC_BIND", "true", TRUE);
    if (!dlopen(PLUGIN_PATH, RTLD_NOW))
        g_error("%s", dlerror());
    g_assert_no_errno(sched_getaffinity(0, sizeof after, &after));
    g_assert_true(CPU_EQUAL(&before, &after));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/affinity/loading-pins-nothing", test_loading_pins_nothing);
    return g_test_run();
}
