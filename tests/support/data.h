/* Where tests find real inputs. */
#pragma once

#include <glib.h>

/* Grace Hopper, 512x600, from Debian's python-matplotlib-data. */
#define TEST_PORTRAIT "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"

/* The path of `name` under QNET_TEST_DATA. Without that file, marks the running GLib test as
 * skipped and returns NULL. */
char *test_data_or_skip(const char *name);

/* Whether the built-in model is YuNet. If it is the fallback, marks the running GLib test as
 * skipped. Scripts find the built-in model's name in QNET_TEST_DEFAULT_MODEL. */
gboolean test_yunet_or_skip(void);
