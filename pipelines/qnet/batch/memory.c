#include "memory.h"

/* Bytes for each pixel of a frame. A page is there as it is, as a view and encoded; a decoder holds
 * some twenty frames, and an encoder and the look-ahead as many again, twice. */
#define PER_PAGE_PIXEL 12
#define PER_DECODED_PIXEL 32
#define PER_COPIED_PIXEL 96

/* The number after `key` in a file, or else the largest. */
static gint64 read_number(const char *folder, const char *name, const char *key)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    const gint64 number = found ? g_ascii_strtoll(found + strlen(key), NULL, 10) : 0;
    return number > 0 ? number : G_MAXINT64;
}

/* The least limit of the process's group and those above it. */
static gint64 read_cgroup_limit(const char *groups, const char *key, const char *root,
                                const char *name)
{
    const char *found = strstr(groups, key);
    g_autofree char *group =
        found ? g_strndup(found + strlen(key), strcspn(found + strlen(key), "\n")) : g_strdup("");
    gint64 limit = read_number(root, name, "");
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(root, group, NULL);
        const gint64 own = read_number(folder, name, "");
        limit = MIN(limit, own);
    }
    return limit;
}

gint64 memory_get_available(const char *root)
{
    g_autofree char *membership = g_build_filename(root, "proc/self/cgroup", NULL), *groups = NULL;
    if (!g_file_get_contents(membership, &groups, NULL, NULL))
        groups = g_strdup("");
    g_autofree char *unified_root = g_build_filename(root, "sys/fs/cgroup", NULL);
    g_autofree char *legacy_root = g_build_filename(unified_root, "memory", NULL);
    const gint64 kibibytes = read_number(root, "proc/meminfo", "MemAvailable:");
    const gint64 unified = read_cgroup_limit(groups, "0::", unified_root, "memory.max");
    const gint64 legacy =
        read_cgroup_limit(groups, ":memory:", legacy_root, "memory.limit_in_bytes");
    return MIN(MIN(kibibytes, G_MAXINT64 / 1024) * 1024, MIN(unified, legacy));
}

gint64 memory_estimate(const Reader *reader, gboolean is_copied)
{
    const int per_pixel = reader->has_pages ? PER_PAGE_PIXEL
                          : is_copied       ? PER_COPIED_PIXEL
                                            : PER_DECODED_PIXEL;
    return MEMORY_PER_JOB + (gint64)reader->width * reader->height * per_pixel;
}
