/* The shared workers, and the count of cores. */
#include <glib/gstdio.h>
#include <sched.h>
#include <stdatomic.h>

#include "networks.h"
#include "runtime/cores.h"
#include "runtime/team.h"

enum {
    N_STAGES = 7,
    N_UNITS = 60,
    N_STREAMS = 6
};

typedef struct {
    int runs_seen[N_STAGES][N_UNITS];
    GThread *caller;
} Ledger;

static const gboolean divides[N_STAGES] = {TRUE, TRUE, FALSE, TRUE, FALSE, FALSE, TRUE};

static void keep_ledger(gpointer data, guint stage, int part, int n_parts)
{
    Ledger *const ledger = data;

    g_assert_true(divides[stage] || (n_parts == 1 && g_thread_self() == ledger->caller));
    for (int unit = part; unit < N_UNITS; unit += n_parts) {
        const int runs = ++ledger->runs_seen[stage][unit];

        /* Another part's work in the stage before must be done. */
        if (stage > 0)
            g_assert_cmpint(ledger->runs_seen[stage - 1][N_UNITS - 1 - unit], ==, runs);
    }
}

static void test_each_part_once(void)
{
    enum {
        N_RUNS = 500
    };

    for (int n_threads = 1; n_threads <= 5; n_threads++) {
        Ledger ledger = {.caller = g_thread_self()};
        QnetJob *const job = qnet_job_new(keep_ledger, &ledger, divides, N_STAGES, n_threads);

        for (int run = 0; run < N_RUNS; run++)
            qnet_job_run(job, NULL);
        qnet_job_free(job);
        for (int unit = 0; unit < N_UNITS; unit++)
            g_assert_cmpint(ledger.runs_seen[N_STAGES - 1][unit], ==, N_RUNS);
    }
}

typedef struct {
    atomic_int n_begun;
    cpu_set_t cores[2]; /* on which each part's thread may run */
} Meeting;

/* Neither part ends until both have begun. */
static void meet(gpointer data, guint stage, int part, int n_parts)
{
    Meeting *const meeting = data;

    g_assert_cmpint(n_parts, ==, 2);
    g_assert_no_errno(sched_getaffinity(0, sizeof(cpu_set_t), &meeting->cores[part]));
    for (meeting->n_begun++; meeting->n_begun < 2;)
        g_thread_yield();
}

static gpointer meet_from_one_core(gpointer meeting)
{
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    g_assert_no_errno(sched_setaffinity(0, sizeof here, &here));

    QnetJob *const job = qnet_job_new(meet, meeting, (gboolean[]){TRUE}, 1, 2);
    qnet_job_run(job, NULL);
    qnet_job_free(job);
    return NULL;
}

/* The process's first job starts the workers, which must not inherit its thread's one core. */
static void test_workers_help(void)
{
    Meeting meeting = {0};

    if (qnet_usable_cores() < 2) {
        g_test_skip("needs two cores");
        return;
    }
    g_thread_join(g_thread_new("pinned", meet_from_one_core, &meeting));
    g_assert_cmpint(meeting.n_begun, ==, 2);
    g_assert_cmpint(MAX(CPU_COUNT(&meeting.cores[0]), CPU_COUNT(&meeting.cores[1])), >, 1);
}

typedef struct {
    const Network *network;
    const QnetProgram *program;
    const GArray *expected;
} Shared;

static gpointer run_stream(gpointer data)
{
    const Shared *const shared = data;

    for (int restart = 0; restart < 5; restart++) {
        g_autoptr(QnetPlan) plan = network_plan(shared->network, shared->program, 2 + restart % 2);

        for (int frame = 0; frame < 10; frame++) {
            g_autoptr(GArray) actual = network_run_plan(shared->network, plan);

            assert_identical(shared->expected, actual);
        }
    }
    return NULL;
}

static void test_streams_share_a_program(void)
{
    g_autoptr(Network) network = network_new(3, NETWORK_CALIBRATED, 48, 40);
    QnetTensor *tensor = network_input(network);
    GThread *threads[N_STREAMS];

    for (int i = 0; i < 4; i++)
        tensor = network_conv(network, tensor, 32, i % 2 ? 32 : 1, (QnetWindowAxis){3, 1, 1, 1, 1})
                     ->output;
    g_ptr_array_add(network->graph->outputs, tensor);
    network_calibrate(network);

    g_autoptr(QnetProgram) program = network_compile(network);
    g_autoptr(GArray) expected = network_run(network, 1, NULL);
    Shared shared = {network, program, expected};
    for (int i = 0; i < N_STREAMS; i++)
        threads[i] = g_thread_new("stream", run_stream, &shared);
    for (int i = 0; i < N_STREAMS; i++)
        g_thread_join(threads[i]);
}

static void write_setting(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    g_mkdir_with_parents(parent, 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void test_cgroup_quota(void)
{
    const char *const mount = g_get_user_cache_dir();

    write_setting("slice", "cpu.max", "250000 100000\n");
    write_setting("slice/free", "cpu.max", "max 100000\n");
    write_setting("slice/tight", "cpu.max", "50000 100000\n");
    write_setting("cpu,cpuacct/old", "cpu.cfs_quota_us", "200000\n");
    write_setting("cpu,cpuacct/old", "cpu.cfs_period_us", "100000\n");
    write_setting("cpu,cpuacct", "cpu.cfs_quota_us", "-1\n");
    write_setting("cpu,cpuacct", "cpu.cfs_period_us", "100000\n");

    g_assert_cmpint(qnet_cgroup_cores(mount, "0::/slice/free\n"), ==, 3);
    g_assert_cmpint(qnet_cgroup_cores(mount, "0::/slice/tight\n"), ==, 1);
    g_assert_cmpint(qnet_cgroup_cores(mount, "5:memory:/slice/tight\n4:cpu,cpuacct:/old\n"), ==, 2);
    g_assert_cmpint(qnet_cgroup_cores(mount, "4:cpu,cpuacct:/\n0::/elsewhere\n"), ==, G_MAXINT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/threads/workers-help", test_workers_help);
    g_test_add_func("/threads/each-part-once", test_each_part_once);
    g_test_add_func("/threads/streams-share-a-program", test_streams_share_a_program);
    g_test_add_func("/threads/cgroup-quota", test_cgroup_quota);
    return g_test_run();
}
