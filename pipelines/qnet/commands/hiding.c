#include "hiding.h"

#include "common/properties.h"
#include "plan/apply.h"

static gboolean leaves_frames_unsearched(const Task *task)
{
    int interval;
    gboolean allow_predicted;

    g_object_get(task->detector, "interval", &interval, NULL);
    g_object_get(task->painter, "allow-predicted", &allow_predicted, NULL);
    return interval > 1 && !allow_predicted;
}

static void warn_if_given(GstElement *element, const char *name)
{
    if (properties_was_given(element, name))
        command_say("--%s has no effect with --plan; give it to 'qnet plan'", name);
}

static void warn_of_search_options(const Task *task)
{
    guint n_specs;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(task->detector), &n_specs);

    for (guint i = 0; i < n_specs; i++)
        warn_if_given(task->detector, specs[i]->name);
    for (const char *const *name = (const char *[]){PLAN_TIMING_OPTIONS, NULL}; *name; name++)
        warn_if_given(task->painter, *name);
}

Status hiding_parse(Batch *batch, BatchUsage usage, char **argv, char *const *plans,
                    QnetModel **model)
{
    g_autoptr(GError) error = NULL;
    Task *const task = &batch->task;

    task->hides = TRUE;
    task->detector = properties_element_new("qnetdetect", "refiner=none overload=wait", &error);
    if (task->detector)
        task->painter = plan_painter_new(&error);
    if (!task->painter)
        return command_fail(error);

    usage.skip = (const char *[]){"confirm", "draw",   "color", "line-width",
                                  "updates", "events", "mesh",  NULL};
    if (!batch_parse(batch, &usage, argv))
        return STATUS_USAGE;
    if (!batch->folder)
        return command_usage("name the folder to write into with -o");
    if (*plans) {
        warn_of_search_options(task);
        gst_clear_object(&task->detector);
        return STATUS_DONE;
    }
    if (leaves_frames_unsearched(task))
        return command_usage("--interval leaves frames unsearched; "
                             "add --allow-predicted=true to accept that");

    *model = properties_load_model(task->detector, &error);
    return *model ? STATUS_DONE : command_fail(error);
}
