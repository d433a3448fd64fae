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
} SubjectOptions;

void subject_add_options(GOptionContext *context, SubjectOptions *options);
void subject_options_clear(SubjectOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SubjectOptions, subject_options_clear)

typedef struct {
    QnetModel *model;
    QnetRunner *runner;
    guint64 multiply_adds, integer_multiply_adds;
} Subject;

/* Says what is wrong unless it returns STATUS_DONE. */
Status subject_open(Subject *subject, const char *name, const SubjectOptions *options);
void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

/* The model, its inputs and outputs, the processor and the totals. */
void subject_print_summary(const Subject *subject);
JsonObject *subject_to_json(const Subject *subject);

JsonObject *subject_step_to_json(const QnetRunnerStep *step);

/* Prints the object on one line, and frees it. */
void subject_print_json(JsonObject *object);

/* A name from a model's file, made safe for a terminal. */
char *subject_printable(const char *name);
