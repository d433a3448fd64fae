/* The fuzz target for redaction plans. */
#pragma once

#include <glib.h>

/* Whether the plan was accepted. */
gboolean fuzz_run_plan(GBytes *input);

void fuzz_add_plan_seeds(GPtrArray *seeds);
