#include "copies.h"

#include "common/command.h"
#include "plan/apply.h"
#include "reply.h"

struct Copies {
    GPtrArray *files;
    const char *folder;
    Task task;

    /* While the thread runs, these are its alone. */
    GPtrArray *revisions;
    gboolean replace;
    gboolean *is_own; /* for each file: this process wrote its copy */

    GMutex lock;
    GThread *thread;
    gboolean running;
    guint current, n_written, n_existing;
    double work_done, work_in_hand, work_in_all; /* in pixels */
    double fraction;                             /* of the work in hand */
    GPtrArray *failures;
};

Copies *copies_new(GPtrArray *files, const char *folder, const Task *task)
{
    Copies *copies = g_new(Copies, 1);

    *copies = (Copies){files, folder, *task, .is_own = g_new0(gboolean, files->len),
                       .failures = g_ptr_array_new_with_free_func(g_free)};
    copies->task.reading.cancellable = g_cancellable_new();
    g_mutex_init(&copies->lock);
    return copies;
}

void copies_free(Copies *copies)
{
    copies_stop(copies);
    g_clear_pointer(&copies->thread, g_thread_join);
    g_object_unref(copies->task.reading.cancellable);
    g_free(copies->is_own);
    g_mutex_clear(&copies->lock);
    g_ptr_array_unref(copies->failures);
    g_free(copies);
}

static const Plan *get_plan(const Copies *copies, guint index)
{
    const Revision *revision = copies->revisions->pdata[index];
    return revision ? revision->plan : NULL;
}

static double count_pixels(const Plan *plan)
{
    return plan ? (double)plan->width * plan->height * plan->n_frames : 0;
}

static void advance(const Job *job, const FrameFaces *found, double fraction)
{
    Copies *copies = job->observer.data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);

    copies->fraction = fraction;
}

static gboolean apply(Job *job, GError **error)
{
    return plan_apply(job, job->task->data, error);
}

static void begin_file(Copies *copies, guint index)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);

    copies->current = index;
    copies->work_done += copies->work_in_hand;
    copies->work_in_hand = count_pixels(get_plan(copies, index));
    copies->fraction = 0;
}

static void end_file(Copies *copies, guint index, gboolean could_replace, const GError *error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);
    const char *name = plan_file_get_name(copies->files->pdata[index]);

    if (!error) {
        copies->is_own[index] = TRUE;
        copies->n_written++;
    } else if (!could_replace && g_error_matches(error, G_IO_ERROR, G_IO_ERROR_EXISTS)) {
        copies->n_existing++;
    } else if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
        g_ptr_array_add(copies->failures, g_strdup_printf("%s: %s", name, error->message));
    }
}

static gboolean write_copy(Copies *copies, const Plan *plan, const Input *input,
                           const Destination *destination, GError **error)
{
    if (!plan) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_INVALID_DATA, "its plan could not be read");
        return FALSE;
    }
    if (g_mkdir_with_parents(copies->folder, 0777) != 0)
        return command_set_write_error(error, copies->folder);

    Task task = copies->task;
    task.run = apply;
    task.data = (gpointer)plan;
    Job job = {&task, input, destination, {.advance = advance, .data = copies}};
    return job_run(&job, error) != OUTCOME_FAILED;
}

static gpointer write_all(gpointer data)
{
    Copies *copies = data;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)input_free);

    for (guint i = 0; i < copies->files->len; i++) {
        if (get_plan(copies, i))
            g_ptr_array_add(inputs,
                            plan_file_new_input(copies->files->pdata[i], get_plan(copies, i)));
    }
    g_autoptr(Destination) keeping = destination_new(copies->folder, EXISTING_FAILS, inputs);
    g_autoptr(Destination) replacing =
        destination_new(copies->folder, EXISTING_IS_REPLACED, inputs);

    for (guint i = 0, n_inputs = 0; i < copies->files->len; i++) {
        const Plan *plan = get_plan(copies, i);
        const Input *input = plan ? inputs->pdata[n_inputs++] : NULL;
        const gboolean replace = copies->replace || copies->is_own[i];
        g_autoptr(GError) error = NULL;

        if (g_cancellable_is_cancelled(copies->task.reading.cancellable))
            break;
        begin_file(copies, i);
        write_copy(copies, plan, input, replace ? replacing : keeping, &error);
        end_file(copies, i, replace, error);
    }

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);
    g_clear_pointer(&copies->revisions, g_ptr_array_unref);
    copies->running = FALSE;
    return NULL;
}

void copies_start(Copies *copies, GPtrArray *revisions, gboolean replace)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);
    if (copies->running)
        return;

    g_clear_pointer(&copies->thread, g_thread_join);
    g_cancellable_reset(copies->task.reading.cancellable);
    copies->revisions = g_ptr_array_ref(revisions);
    copies->replace = replace;
    copies->running = TRUE;
    copies->current = copies->n_written = copies->n_existing = 0;
    copies->work_done = copies->work_in_hand = copies->work_in_all = 0;
    for (guint i = 0; i < revisions->len; i++)
        copies->work_in_all += count_pixels(get_plan(copies, i));
    g_ptr_array_set_size(copies->failures, 0);
    copies->thread = g_thread_new("copies", write_all, copies);
}

void copies_stop(Copies *copies)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);
    g_cancellable_cancel(copies->task.reading.cancellable);
}

GString *copies_describe(Copies *copies)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);
    const double done = copies->work_done + copies->fraction * copies->work_in_hand;
    g_autofree char *folder = g_canonicalize_filename(copies->folder, NULL);
    GString *json = g_string_new(NULL);

    g_string_printf(json,
                    "{\"running\":%s,\"share\":%.4f,\"written\":%u,\"existing\":%u,\"total\":%u",
                    copies->running ? "true" : "false", done / MAX(copies->work_in_all, 1),
                    copies->n_written, copies->n_existing, copies->files->len);
    reply_append_string(g_string_append(json, ",\"folder\":"), folder);
    reply_append_string(g_string_append(json, ",\"name\":"),
                        plan_file_get_name(copies->files->pdata[copies->current]));
    g_string_append(json, ",\"failures\":[");
    for (guint i = 0; i < copies->failures->len; i++)
        reply_append_string(g_string_append(json, i ? "," : ""), copies->failures->pdata[i]);
    return g_string_append(json, "]}");
}
