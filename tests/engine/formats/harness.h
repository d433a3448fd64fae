/* Writes, loads and runs models for the tests of the readers. */
#pragma once

#include "formats/formats.h"
#include "graph/sized.h"

/* An engine is the reference, or the runtime at a QnetCpuLevel. */
#define REFERENCE (-1)

/* Moves on to the first that this processor runs, if there is one: the condition of a loop. */
gboolean find_engine(int *engine);

/* A temporary folder, which is removed with its files. */
typedef char Folder;
Folder *folder_new(void);
void folder_free(Folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_free)

/* These return the file's path, which lasts as long as the process. */
const char *folder_path(const Folder *folder, const char *name);
const char *folder_write(const Folder *folder, const char *name, GBytes *bytes);
const char *folder_write_text(const Folder *folder, const char *name, const char *text);

char *read_text(const char *path);

/* `text` with the first `old`, which must be there, replaced. */
char *replace_once(const char *text, const char *old, const char *replacement);

typedef enum {
    NORMAL_OUTPUTS,
    EVERY_BLOB,
} Outputs;

/* Reads and simplifies a model, which must succeed. `hint` may be NULL. */
QnetGraph *load(const char *path, Outputs outputs, QnetInputHint *hint);

/* Reading must fail with this code, and a message that matches the glob `pattern`. */
void assert_refused(const char *path, QnetError code, const char *pattern);

typedef struct {
    const char *old, *replacement;
    QnetError code;
    const char *pattern;
} Edit;

/* The same for `text` with each edit in turn, as the file `name`. */
void assert_edits_refused(const Folder *folder, const char *name, const char *text,
                          const Edit *edits, gsize n_edits);

typedef struct {
    QnetShape shape;
    float *values;
    guint8 *rgb; /* if it is a picture, the runtime gets these and the hint instead */
    QnetInputHint hint;
} Input;

void input_clear(Input *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)

Input input_from_ppm(const char *path, QnetInputHint hint);
Input input_from_noise(int width, int height, QnetInputHint hint);

typedef struct {
    QnetShape shape;
    QnetGrid grid;
    gsize count;
    float values[];
} Result;

/* From each output's name to its Result. With a NULL `error`, a failure fails the test. */
GHashTable *run(const QnetGraph *graph, int engine, const Input *input, GError **error);

/* It must be there. */
const Result *result(GHashTable *results, const char *name);

/* The levels of a result that is on a grid. */
gint8 *result_levels(const Result *result);

int best_class(const Result *result, int n_classes, int column);
