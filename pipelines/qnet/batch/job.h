/* Takes one input through the detector to its outputs. */
#pragma once

#include "destination.h"
#include "media/reader.h"
#include "progress.h"
#include "records.h"
#include "spool.h"

/* What is to be made of every input. The elements only hold settings; each job clones them. */
typedef struct {
    GstElement *detector;
    GstElement *painter; /* changes the pixels for a copy; NULL for no copy */
    int quality;
    gboolean records, crops;
    RecordStyle record_style;
    ReaderOptions reading;
} Task;

typedef struct {
    const Task *task;
    const Input *input;
    guint index, worker;
    const Destination *destination; /* NULL sends the records to the spool */
    Spool *spool;
    Progress *progress;
} Job;

/* Sets `error` when the outcome is OUTCOME_FAILED, and then leaves no unfinished output. */
Outcome job_run(const Job *job, GError **error);
