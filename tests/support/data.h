/* Where tests find real inputs. */
#pragma once

#include <glib.h>

/* Grace Hopper, 512x600, from Debian's python-matplotlib-data. */
#define TEST_PORTRAIT "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"

/* The path of `name` under QNET_TEST_DATA. Without that file, marks the running GLib test as
 * skipped and returns NULL. */
char *test_data_or_skip(const char *name);
