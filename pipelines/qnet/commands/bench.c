/* qnet bench: times the forward pass. */
#include "bench.h"

#include <stdio.h>
#include <time.h>

#define SECONDS 1.0
#define LEAST_RUNS 5
#define MOST_RUNS 100000

static int compare_doubles(gconstpointer a, gconstpointer b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

Timing bench_summarise(GArray *milliseconds)
{
    g_array_sort(milliseconds, compare_doubles);
    return (Timing){g_array_index(milliseconds, double, 0),
                    g_array_index(milliseconds, double, milliseconds->len / 2)};
}

gboolean bench_wants_more(const BenchOptions *options, guint n_done, gint64 start, double seconds)
{
    if (options->n_runs)
        return n_done < (guint)options->n_runs;
    return n_done < LEAST_RUNS ||
           (n_done < MOST_RUNS && g_get_monotonic_time() - start < seconds * G_USEC_PER_SEC);
}

double bench_gmacs(guint64 multiply_adds, double milliseconds)
{
    return milliseconds > 0 ? multiply_adds / milliseconds / 1e6 : 0;
}

void bench_set_timing(JsonObject *object, Timing timing, guint64 multiply_adds)
{
    json_object_set_double_member(object, "min_ms", timing.min_ms);
    json_object_set_double_member(object, "median_ms", timing.median_ms);
    json_object_set_double_member(object, "gmac_per_s", bench_gmacs(multiply_adds, timing.min_ms));
}

/* GLib's clock counts microseconds, which a small model does not fill. */
static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static gboolean time_whole(QnetRunner *runner, const BenchOptions *options, Timing *timing,
                           GError **error)
{
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));

    /* The first run also pays for waking threads and touching memory. */
    if (!qnet_runner_run(runner, error))
        return FALSE;
    const gint64 start = g_get_monotonic_time();
    do {
        const double before = now_ms();
        if (!qnet_runner_run(runner, error))
            return FALSE;
        const double elapsed = now_ms() - before;
        g_array_append_val(times, elapsed);
    } while (bench_wants_more(options, times->len, start, SECONDS));
    *timing = bench_summarise(times);
    return TRUE;
}

gboolean bench_time_steps(QnetRunner *runner, int n_runs, double seconds, double *least_ms,
                          GError **error)
{
    const guint n_steps = qnet_runner_get_n_steps(runner);
    g_autofree double *step_ms = g_new(double, n_steps);
    const gint64 end = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
    int n_done = 0;

    do {
        if (!qnet_runner_profile(runner, step_ms, error))
            return FALSE;
        for (guint i = 0; i < n_steps; i++)
            least_ms[i] = n_done ? MIN(least_ms[i], step_ms[i]) : step_ms[i];
    } while (++n_done < n_runs || g_get_monotonic_time() < end);
    return TRUE;
}

static void print_table(const Workload *workload, Timing timing, const double *step_ms)
{
    workload_print_summary(workload);
    printf("\n%8s %8s  %-30s %-20s %s\n", "min ms", "GMAC/s", "kernel", "result", "layers");
    for (guint i = 0; i < qnet_runner_get_n_steps(workload->runner); i++) {
        const QnetRunnerStep *step = qnet_runner_get_step(workload->runner, i);
        g_autofree char *shape = qnet_shape_to_string(&step->shape);
        g_autofree char *layers = workload_printable(step->layers);

        printf("%8.3f %8.1f  %-30s %-20s %s\n", step_ms[i],
               bench_gmacs(step->multiply_adds, step_ms[i]), step->kernel, shape, layers);
    }
    printf("\nforward pass: min %.3f ms, median %.3f ms, %.1f GMAC/s\n", timing.min_ms,
           timing.median_ms, bench_gmacs(workload->multiply_adds, timing.min_ms));
}

static void print_json(const Workload *workload, Timing timing, const double *step_ms)
{
    JsonObject *object = workload_to_json(workload);
    JsonArray *steps = json_array_new();

    bench_set_timing(object, timing, workload->multiply_adds);
    for (guint i = 0; i < qnet_runner_get_n_steps(workload->runner); i++) {
        JsonObject *step = workload_step_to_json(qnet_runner_get_step(workload->runner, i));
        json_object_set_double_member(step, "min_ms", step_ms[i]);
        json_array_add_object_element(steps, step);
    }
    json_object_set_array_member(object, "steps", steps);
    workload_print_json(object);
}

static Status bench_model(const char *name, const BenchOptions *options)
{
    if (options->quantised)
        return command_usage("--quantised is for a list of shapes");

    g_auto(Workload) workload = {0};
    const Status status = workload_open(&workload, name, &options->workload);
    if (status != STATUS_DONE)
        return status;

    g_autofree double *step_ms = g_new0(double, qnet_runner_get_n_steps(workload.runner));
    g_autoptr(GError) error = NULL;
    const int n_runs = options->n_runs;
    Timing timing;

    /* Steps get runs of their own, since reading the clock at each slows the whole. */
    if (!time_whole(workload.runner, options, &timing, &error) ||
        !bench_time_steps(workload.runner, n_runs ? n_runs : LEAST_RUNS, n_runs ? 0 : SECONDS / 4,
                          step_ms, &error))
        return command_fail(error);

    (options->workload.json ? print_json : print_table)(&workload, timing, step_ms);
    return STATUS_DONE;
}

Status command_bench(char **argv)
{
    BenchOptions options = {0};
    const GOptionEntry entries[] = {
        {"runs", 0, 0, G_OPTION_ARG_INT, &options.n_runs,
         "How many runs to time (default: as many as fit in a moment)", "N"},
        {"quantised", 0, 0, G_OPTION_ARG_NONE, &options.quantised,
         "Give the shapes full-range int8 weights, as a quantised model has"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL|SHAPES.json");
    g_option_context_set_summary(
        context, "Times a model's forward pass and each step in it. Given an NNTest list of "
                 "convolution\nshapes instead, checks and times each shape.");
    workload_add_options(context, &options.workload);
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) operands = NULL;
    Status status;
    if (!command_parse(context, argv, &operands))
        status = STATUS_USAGE;
    else if (g_strv_length(operands) != 1)
        status = command_usage("name one model, such as 'default', or one list of shapes");
    else if (options.n_runs < 0 || options.n_runs > MOST_RUNS || options.workload.n_threads < 0)
        status =
            command_usage("--runs must be from 1 to %d, and --n-threads at least 0", MOST_RUNS);
    else if (g_regex_match_simple("\\.json$", operands[0], G_REGEX_CASELESS | G_REGEX_RAW, 0))
        status = bench_shapes(operands[0], &options);
    else
        status = bench_model(operands[0], &options);
    workload_options_clear(&options.workload);
    return status;
}
