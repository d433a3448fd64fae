/* The output folder, and the rules for what may be written in it. */
#pragma once

#include "draft.h"
#include "inputs.h"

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

/* Whether an earlier run made the output with the input's name plus `suffix`, and it is to stay. */
gboolean destination_is_done(const Destination *destination, const Input *input,
                             const char *suffix);

/* Starts that output. Fails if it would overwrite an input, or anything without leave. */
Draft *destination_start(const Destination *destination, const Input *input, const char *suffix,
                         DraftKind kind, GError **error);

gboolean destination_publish(const Destination *destination, Draft *draft, GError **error);
