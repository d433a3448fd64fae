/* What is fuzzed. A target reads any bytes, and plans and runs what loads. */
#pragma once

#include <glib.h>

/* The files of a model that has several are one input, with this between them. */
#define FUZZ_SEPARATOR "\n----\n"

typedef struct {
    const char *name;
    gboolean is_text;
    gboolean (*run)(GBytes *input); /* whether a network ran */
    void (*add_seeds)(GPtrArray *seeds);
} FuzzTarget;

/* Ends with a NULL name. */
extern const FuzzTarget fuzz_targets[];

/* Changes a few bytes or, in text, a number or a line. Returns the new size. */
gsize fuzz_mutate(GRand *random, gboolean is_text, guint8 *data, gsize size, gsize capacity);
