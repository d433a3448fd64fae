/* An output under a hidden name, which gets its real one only when it is complete. */
#pragma once

#include <glib.h>

typedef enum {
    OUTPUT_FILE,
    OUTPUT_FOLDER, /* of numbered PNG files */
} OutputKind;

typedef struct {
    OutputKind kind;
    char *path; /* write here */
    char *final_path;
    int fd; /* holds the lock that keeps other runs off */
} Output;

/* A hidden file beside an output: the same for every run, and short however long the name is. */
char *output_name_hidden(const char *final_path, const char *extension);

/* Makes the folders above `final_path` too. Takes over what a killed run left of the same output.
 */
Output *output_new(const char *final_path, OutputKind kind, GError **error);

/* Puts it on the disk, which takes time. */
gboolean output_flush(const Output *output, GError **error);

/* Then gives it its name. */
gboolean output_publish(Output *output, gboolean replace, GError **error);

/* Deletes the output unless it was published. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* For a process that is about to die: deletes every output, and blocks the making of more. */
void output_abandon_all(void);
