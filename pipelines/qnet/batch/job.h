/* Takes one input to its outputs, which all appear whole or not at all. */
#pragma once

#include "destination.h"
#include "media/copy.h"
#include "meta/meta.h"

typedef struct Job Job;

/* What is to be made of every input. Jobs share it, and change nothing in it. */
typedef struct Task {
    /* Does the work with the functions below. If it starts nothing, the job counts as skipped. */
    gboolean (*run)(Job *job, GError **error);
    gpointer data;

    /* These only hold settings. Either may be NULL. */
    GstElement *detector, *painter;
    gboolean hides; /* the faces are found in order to hide them */
    int quality;    /* 0 aims at the input's size */
    ReaderOptions reading;
} Task;

/* How a job's caller follows it. Each function may be NULL. */
typedef struct {
    /* `found` is NULL for a frame that was counted in an earlier pass. */
    void (*advance)(const Job *job, const FrameFaces *found, double fraction);
    /* The input is open. It may wait, as for memory. */
    void (*opened)(const Job *job);
    /* Whole lines for standard output. */
    gboolean (*print)(const Job *job, const GString *text, GError **error);
    gpointer data;
} JobObserver;

struct Job {
    const Task *task;
    const Input *input;
    const Destination *destination; /* NULL where there is only standard output */
    JobObserver observer;

    Reader *reader; /* after job_open() */
    int n_passes;   /* how often the task reads the input, for the progress; 0 is once */
    struct JobState *state;
};

typedef enum {
    OUTCOME_DONE,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
    N_OUTCOMES,
} Outcome;

/* Fill in the first four fields. Runs the task and, if the input has not changed meanwhile, gives
 * the outputs their names in the order that they were started. Sets `error` for OUTCOME_FAILED. */
Outcome job_run(Job *job, GError **error);

/* The rest is for tasks. */

/* Sets `reader`, unless that is done. The functions that read do it themselves. */
gboolean job_open(Job *job, GError **error);

/* The SHA-256 of a local input, computed once. */
const char *job_get_digest(Job *job, GError **error);

/* Whether --resume keeps the output with the input's name plus `suffix`. It goes by the name. */
gboolean job_keeps(const Job *job, const char *suffix);

/* The same for the copy, under whichever name it has. */
gboolean job_keeps_copy(const Job *job);

/* Starts that output, which belongs to the job. Write to its `path`. */
const Output *job_start_output(Job *job, const char *suffix, OutputKind kind, GError **error);

/* Starts a copy, which belongs to the job and is finished by it. Fails at once if the name is
 * taken, so call it before a long search. The frames of the last pass go to copy_add(). */
Copy *job_start_copy(Job *job, GError **error);

/* The same for a matte, whose name ends in `suffix`. */
Copy *job_start_matte(Job *job, const char *suffix, GError **error);

/* For copies that hide faces; call it first. Has the job store a proof that its copy came from this
 * input, the task's settings and models, and `recipe`: any text, or NULL. With --resume, sets
 * `done` if such a copy exists, and fails if another file has its name. */
gboolean job_prove_copy(Job *job, const char *recipe, gboolean *done, GError **error);

/* The function takes the frame if it sets `*frame` to NULL. `found` is NULL without a search. */
typedef gboolean (*JobFrameFunc)(Frame **frame, const FrameFaces *found, gpointer data,
                                 GError **error);

/* One pass over the input from its start, with progress. With `search`, each frame goes through
 * the task's detector. A second pass needs the reader's `can_seek`. */
gboolean job_read(Job *job, gboolean search, JobFrameFunc func, gpointer data, GError **error);

/* Searches the input and copies it through the task's painter, in one pass. It starts the copy.
 * `func` may be NULL; it sees each frame before it is painted, and must not take it. */
gboolean job_paint_copy(Job *job, JobFrameFunc func, gpointer data, GError **error);
