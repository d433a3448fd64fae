/* A plan under review, and the source that it names. Any thread may use it. */
#pragma once

#include "media/input.h"
#include "plan/plan.h"

/* A plan as it was on disk at one time. It never changes. */
typedef struct {
    Plan *plan;
    char *id;
} Revision;

void revision_unref(Revision *revision);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Revision, revision_unref)

typedef struct PlanFile PlanFile;

/* The PlanFiles in and below a folder, by name, or the one that `path` is. Fails if there is none.
 * They are not read yet. */
GPtrArray *plan_files_find(const char *path, GError **error);

/* The path below the folder, less the suffix: what the copy is called. */
const char *plan_file_get_name(const PlanFile *file);

/* What is on disk now. It has the size and the number of frames, even if the file leaves them out.
 * Fails with G_IO_ERROR_WRONG_ETAG unless `id` is NULL or the revision's. */
Revision *plan_file_read(PlanFile *file, const char *id, GError **error);

/* Puts `json` in the place of revision `id`, if it is a valid plan for the same source. */
Revision *plan_file_replace(PlanFile *file, const char *id, GBytes *json, GError **error);

/* The source, unchecked, with the plan's name. */
Input *plan_file_new_input(const PlanFile *file, const Plan *plan);

/* Fails unless the source has the bytes that the plan was made for. Otherwise gives a text that
 * is the same for as long as the file is, and reads it only when that has changed. */
char *plan_file_check_source(PlanFile *file, const Plan *plan, GError **error);
