/* For LD_PRELOAD: GLib reads the file `meminfo` in the current folder for /proc/meminfo. */
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

typedef int GetContents(const char *path, char **contents, size_t *length, void *error);

__attribute__((visibility("default"))) GetContents g_file_get_contents;

int g_file_get_contents(const char *path, char **contents, size_t *length, void *error)
{
    GetContents *const real = (GetContents *)dlsym(RTLD_NEXT, "g_file_get_contents");

    return real(strcmp(path, "/proc/meminfo") == 0 ? "meminfo" : path, contents, length, error);
}
