/* The output folder, and the rules for what may be written in it. */
#pragma once

#include "inputs.h"
#include "output.h"

typedef enum {
    EXISTING_FAILS,
    EXISTING_IS_KEPT,     /* --resume */
    EXISTING_IS_REPLACED, /* --force */
} Existing;

/* Immutable, so any thread may use it. */
typedef struct Destination Destination;

/* `inputs` are all of the run's, those of other shards too. */
Destination *destination_new(const char *folder, Existing existing, GPtrArray *inputs);
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* The path of the output with the input's name plus `suffix`, if it exists and --resume is to keep
 * it. Else NULL. */
char *destination_find_kept(const Destination *destination, const Input *input, const char *suffix);

/* Starts that output. Fails if it would overwrite an input, or anything without leave. */
Output *destination_start(const Destination *destination, const Input *input, const char *suffix,
                          OutputKind kind, GError **error);

gboolean destination_publish(const Destination *destination, Output *output, GError **error);
