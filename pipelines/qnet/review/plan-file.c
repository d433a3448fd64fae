#include "plan-file.h"

#include "plan/apply.h"

#include <errno.h>
#include <sys/stat.h>

struct PlanFile {
    char *path, *name;

    GMutex lock;
    Revision *revision; /* the last one read or written */

    /* Checking a long recording takes a while, and must not hold up edits. */
    GMutex source_lock;
    char *checked_source;
};

static void revision_clear(gpointer data)
{
    Revision *revision = data;
    plan_free(revision->plan);
    g_free(revision->id);
}

void revision_unref(Revision *revision)
{
    g_atomic_rc_box_release_full(revision, revision_clear);
}

/* Changes whenever the regular file at `path` does. */
static char *stamp(const char *path, GError **error)
{
    struct stat status;
    const gboolean exists = stat(path, &status) == 0;
    if (!exists || !S_ISREG(status.st_mode)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_FAILED, "%s: %s", path,
                    exists ? "not a regular file" : g_strerror(errno));
        return NULL;
    }
    return g_strdup_printf("%jx-%jx-%jx-%lx", (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
                           (uintmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/* Finding */

static void add_file(GPtrArray *files, const char *path, const char *name)
{
    PlanFile *file = g_new0(PlanFile, 1);
    const gsize n_suffix = g_str_has_suffix(name, PLAN_SUFFIX) ? strlen(PLAN_SUFFIX) : 0;

    file->path = g_strdup(path);
    file->name = g_strndup(name, strlen(name) - n_suffix);
    g_mutex_init(&file->lock);
    g_mutex_init(&file->source_lock);
    g_ptr_array_add(files, file);
}

static void free_file(gpointer data)
{
    PlanFile *file = data;
    g_free(file->path);
    g_free(file->name);
    g_mutex_clear(&file->lock);
    g_clear_pointer(&file->revision, revision_unref);
    g_mutex_clear(&file->source_lock);
    g_free(file->checked_source);
    g_free(file);
}

static gboolean add_folder(GPtrArray *files, const char *folder, const char *prefix, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries)
        return FALSE;

    for (const char *entry; (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL);
        g_autofree char *name = g_build_filename(prefix, entry, NULL);

        /* macOS puts a "._" file beside each that it copies to a foreign disk. */
        if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
            if (g_str_has_suffix(entry, PLAN_SUFFIX) && !g_str_has_prefix(entry, "._"))
                add_file(files, path, name);
        } else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                   !add_folder(files, path, name, error)) {
            return FALSE;
        }
    }
    return TRUE;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(PlanFile *const *)a)->name, (*(PlanFile *const *)b)->name);
}

GPtrArray *plan_files_find(const char *path, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_file);
    g_autofree char *name = g_path_get_basename(path);

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        add_file(files, path, name);
    else if (!add_folder(files, path, "", error))
        return NULL;
    if (files->len == 0) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_FOUND,
                    "%s has no *" PLAN_SUFFIX " file; 'qnet plan' makes them", path);
        return NULL;
    }
    g_ptr_array_sort(files, compare_names);
    return g_steal_pointer(&files);
}

const char *plan_file_get_name(const PlanFile *file)
{
    return file->name;
}

/* The source */

Input *plan_file_new_input(const PlanFile *file, const Plan *plan)
{
    g_autofree char *path = plan_get_source_path(plan, file->path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    /* Links are resolved, since ".." does not lead back through one. */
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *located = g_build_filename(real ? real : folder, name, NULL);
    /* An absolute path cannot pass for a URI. */
    g_autofree char *absolute = g_canonicalize_filename(located, NULL);
    Input *input = input_new(absolute);

    /* A plan may have been renamed, and its copy still needs the right extension. */
    const char *extension = strrchr(name, '.');
    const gboolean lacks_it = extension && !g_str_has_suffix(file->name, extension);
    g_free(input->name);
    input->name = g_strconcat(file->name, lacks_it ? extension : "", NULL);
    return input;
}

char *plan_file_check_source(PlanFile *file, const Plan *plan, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->source_lock);
    g_autofree char *path = plan_get_source_path(plan, file->path);
    g_autofree char *version = stamp(path, error);
    if (!version)
        return NULL;

    g_autofree char *identity = g_strjoin(" ", plan->sha256, version, path, NULL);
    if (g_strcmp0(identity, file->checked_source) != 0) {
        if (!plan_check_source(plan, path, error)) {
            g_prefix_error(error, "%s: ", path);
            return NULL;
        }
        g_free(file->checked_source);
        file->checked_source = g_strdup(identity);
    }
    return g_steal_pointer(&identity);
}

static gboolean measure(Job *job, GError **error)
{
    return plan_measure(job, job->task->data, error);
}

/* For a plan that a person or another program wrote. */
static gboolean measure_source(PlanFile *file, Plan *plan, GError **error)
{
    g_autofree char *identity = plan_file_check_source(file, plan, error);
    if (!identity)
        return FALSE;

    g_autoptr(Input) input = plan_file_new_input(file, plan);
    Job job = {&(Task){.run = measure, .data = plan}, input};
    if (job_run(&job, error) != OUTCOME_FAILED)
        return TRUE;
    g_prefix_error(error, "%s: ", file->path);
    return FALSE;
}

/* The plan */

static void set_revision(PlanFile *file, Plan *plan, char *id)
{
    g_clear_pointer(&file->revision, revision_unref);
    file->revision = g_atomic_rc_box_new(Revision);
    *file->revision = (Revision){plan, id};
}

static gboolean is_measured(const Plan *plan)
{
    return plan->width && plan->height && plan->n_frames;
}

static gboolean refresh(PlanFile *file, GError **error)
{
    g_autofree char *id = stamp(file->path, error);
    if (!id)
        return FALSE;
    if (file->revision && g_str_equal(id, file->revision->id))
        return TRUE;

    g_autoptr(Plan) plan = plan_load(file->path, error);
    if (!plan)
        return FALSE;
    if (!plan->source || !plan->sha256) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA,
                    "%s: to be reviewed, a plan needs the \"source\" and \"sha256\" of its input",
                    file->path);
        return FALSE;
    }
    if (!is_measured(plan) && !measure_source(file, plan, error))
        return FALSE;
    set_revision(file, g_steal_pointer(&plan), g_steal_pointer(&id));
    return TRUE;
}

static gboolean check_revision(const PlanFile *file, const char *id, GError **error)
{
    if (!id || g_str_equal(id, file->revision->id))
        return TRUE;
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_WRONG_ETAG,
                "%s was changed outside this page; reload to see it", file->path);
    return FALSE;
}

Revision *plan_file_read(PlanFile *file, const char *id, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);

    if (!refresh(file, error) || !check_revision(file, id, error))
        return NULL;
    return g_atomic_rc_box_acquire(file->revision);
}

static gboolean have_same_source(const Plan *a, const Plan *b)
{
    return g_strcmp0(a->source, b->source) == 0 && g_strcmp0(a->sha256, b->sha256) == 0;
}

Revision *plan_file_replace(PlanFile *file, const char *id, GBytes *json, GError **error)
{
    g_autoptr(Plan) plan = plan_parse("the edited plan", json, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);

    if (!plan || !refresh(file, error) || !check_revision(file, id, error))
        return NULL;
    /* Or a request could have any file served. */
    if (!have_same_source(plan, file->revision->plan) || !is_measured(plan)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_ARGUMENT,
                    "an edit cannot change the plan's source");
        return NULL;
    }

    char *new_id = plan_save(plan, file->path, error) ? stamp(file->path, error) : NULL;
    if (!new_id)
        return NULL;
    set_revision(file, g_steal_pointer(&plan), new_id);
    return g_atomic_rc_box_acquire(file->revision);
}
