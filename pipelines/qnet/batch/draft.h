/* An output under a hidden name, which gets its real one only when it is complete. */
#pragma once

#include <glib.h>

typedef enum {
    DRAFT_FILE,
    DRAFT_FOLDER, /* of numbered PNG files */
} DraftKind;

typedef struct {
    DraftKind kind;
    char *path; /* write here */
    char *final_path;
    int fd; /* holds the lock that keeps other runs off */
} Draft;

/* Makes the folders above `final_path` too. Takes over what a killed run left of the same draft. */
Draft *draft_new(const char *final_path, DraftKind kind, GError **error);

/* Flushes the draft to the disk and renames it. */
gboolean draft_publish(Draft *draft, gboolean replace, GError **error);

/* Deletes the draft unless it was published. */
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* For a process that is about to die: deletes every draft, and blocks the making of more. */
void draft_abandon_all(void);
