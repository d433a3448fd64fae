/* Runs a task on many inputs: what `qnet detect` and `qnet redact` share. */
#pragma once

#include "common/command.h"
#include "job.h"

typedef struct {
    Task task;
    GStrv operands;
    char *folder;       /* NULL for standard output */
    const char *header; /* what standard output starts with; may be NULL */
    char *shard;
    guint64 shard_index, n_shards; /* the index counts from 1 */
    int n_jobs;
    gboolean force, resume, quiet;
} Batch;

void batch_clear(Batch *batch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Batch, batch_clear)

/* How a command presents itself. */
typedef struct {
    const char *operands, *summary;
    const GOptionEntry *entries; /* its own options; may be NULL */
    const char *const *skip;     /* properties that are no options of its */
} BatchUsage;

/* Parses the options into `batch` and its task's elements. Reports a usage error itself. */
gboolean batch_parse(Batch *batch, const BatchUsage *usage, char **argv);

/* Ends the process on SIGINT, SIGTERM or SIGHUP, after deleting the unfinished outputs. Only the
 * outputs of live inputs are completed first. */
Status batch_run(Batch *batch);
