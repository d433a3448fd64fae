/* The two halves of `qnet bench`: models, and NNTest's lists of convolution shapes. */
#pragma once

#include "workload.h"

typedef struct {
    WorkloadOptions workload;
    int n_runs; /* 0 is as many as fit in a moment */
    gboolean quantised;
} BenchOptions;

typedef struct {
    double min_ms, median_ms;
} Timing;

/* Sorts the array of doubles, which must not be empty. */
Timing bench_summarise(GArray *milliseconds);

/* Whether to time another run, when `n_done` have been since `start`, a monotonic time. */
gboolean bench_wants_more(const BenchOptions *options, guint n_done, gint64 start, double seconds);

/* Stores each step's least time over at least one run, `n_runs` runs and `seconds`. */
gboolean bench_time_steps(QnetRunner *runner, int n_runs, double seconds, double *least_ms,
                          GError **error);

double bench_gmacs(guint64 multiply_adds, double milliseconds);

void bench_set_timing(JsonObject *object, Timing timing, guint64 multiply_adds);

Status bench_shapes(const char *path, const BenchOptions *options);
