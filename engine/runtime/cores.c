#include "runtime/cores.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static char *read_setting(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* Version 2 has "QUOTA PERIOD" in one file, and version 1 has two files. No quota is "max" or -1.
 */
static int quota_of(const char *folder)
{
    g_autofree char *text = read_setting(folder, "cpu.max");

    if (!text) {
        g_autofree char *quota = read_setting(folder, "cpu.cfs_quota_us");
        g_autofree char *period = read_setting(folder, "cpu.cfs_period_us");

        text = g_strjoin(" ", quota, period, NULL);
    }

    char *rest;
    const double quota = g_ascii_strtod(text, &rest), period = g_ascii_strtod(rest, NULL);
    return quota > 0 && period > 0 ? (int)MIN(ceil(quota / period), G_MAXINT) : G_MAXINT;
}

int qnet_cgroup_cores(const char *mount, const char *membership)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    int cores = G_MAXINT;

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

        if (g_strv_length(fields) < 3 || (*fields[1] && !strstr(fields[1], "cpu")))
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';

            g_autofree char *folder = g_build_filename(mount, fields[1], fields[2], NULL);
            const int quota = quota_of(folder);
            cores = MIN(cores, quota);
        }
    }
    return cores;
}

void qnet_unpin_thread(void)
{
#ifdef CPU_COUNT
    cpu_set_t set;

    if (sched_getaffinity(getpid(), sizeof set, &set) == 0)
        sched_setaffinity(0, sizeof set, &set);
#endif
}

static int cores_in_affinity_mask(void)
{
#ifdef CPU_COUNT
    cpu_set_t set;

    /* The process's mask, since an application may have pinned the calling thread. */
    if (sched_getaffinity(getpid(), sizeof set, &set) == 0)
        return CPU_COUNT(&set);
#endif
    return (int)g_get_num_processors();
}

int qnet_usable_cores(void)
{
    static gsize cores;

    if (g_once_init_enter(&cores)) {
        g_autofree char *membership = read_setting("/proc/self", "cgroup");
        const int quota = membership ? qnet_cgroup_cores("/sys/fs/cgroup", membership) : G_MAXINT;
        const int allowed = cores_in_affinity_mask();

        g_once_init_leave(&cores, CLAMP(allowed, 1, quota));
    }
    return (int)cores;
}
