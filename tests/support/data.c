#include "data.h"

char *test_data_or_skip(const char *name)
{
    const char *const folder = g_getenv("QNET_TEST_DATA");
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;

    if (path && g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&path);
    g_test_skip_printf("needs %s under QNET_TEST_DATA", name);
    return NULL;
}
