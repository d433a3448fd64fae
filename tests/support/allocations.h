/* Counts the process's allocations. */
#pragma once

#include <glib.h>

/* Calls so far, on any thread, to malloc() and its kin. */
gsize test_count_allocations(void);
