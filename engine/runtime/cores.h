/* How many cores the process may use. */
#pragma once

#include <qnet/common.h>

/* The tightest CPU quota, in cores rounded up, on the cgroups that `membership` lists (in the form
 * of /proc/self/cgroup) and on their ancestors under `mount`. G_MAXINT if there is none. */
int qnet_cgroup_cores(const char *mount, const char *membership);

/* Lets the calling thread run on every core that the process may use. */
void qnet_unpin_thread(void);
