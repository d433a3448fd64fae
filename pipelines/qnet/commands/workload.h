/* What `qnet inspect` and `qnet bench` share: a model made ready on made-up input. */
#pragma once

#include "common/command.h"

#include <json-glib/json-glib.h>
#include <qnet/runner.h>

typedef struct {
    char *size;
    GStrv shapes;
    int n_threads;
    gboolean use_float, json;
} WorkloadOptions;

void workload_add_options(GOptionContext *context, WorkloadOptions *options);
void workload_options_clear(WorkloadOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkloadOptions, workload_options_clear)

typedef struct {
    QnetModel *model;
    QnetRunner *runner;
    gboolean is_float; /* by request */
    guint64 multiply_adds, integer_multiply_adds;
} Workload;

/* Says what is wrong unless it returns STATUS_DONE. */
Status workload_open(Workload *workload, const char *name, const WorkloadOptions *options);
void workload_clear(Workload *workload);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Workload, workload_clear)

/* The model, its inputs and outputs, the processor and the totals. */
void workload_print_summary(const Workload *workload);
JsonObject *workload_to_json(const Workload *workload);

JsonObject *workload_step_to_json(const QnetRunnerStep *step);

/* Prints the object on one line, and frees it. */
void workload_print_json(JsonObject *object);

/* A name from a model's file, made safe for a terminal. */
char *workload_printable(const char *name);
