/* qnet watch: a window on a camera, file or stream, with the faces marked, hidden or framed. */
#include "common/command.h"
#include "common/properties.h"
#include "watch/camera.h"
#include "watch/display.h"
#include "watch/player.h"
#include "watch/still.h"
#include "watch/view.h"

#include <glib/gstdio.h>

#define DEFAULT_TIMEOUT 60

static gboolean is_device(const char *path)
{
    GStatBuf status;
    return g_stat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

static gboolean watch(const char *operand, ViewParts *parts, int timeout, GError **error)
{
    const gboolean is_uri = operand && gst_uri_is_valid(operand) && strstr(operand, "://");
    g_autofree char *path = is_uri ? g_filename_from_uri(operand, NULL, NULL) : g_strdup(operand);
    const gboolean is_camera = !operand || (path && is_device(path));
    const gboolean is_picture = !is_camera && path && still_is_picture(path);
    g_autoptr(GstElement) source = is_camera    ? camera_open(path, error)
                                   : is_picture ? still_open(path, error)
                                                : NULL;
    if (!source && (is_camera || is_picture))
        return FALSE;

    parts->shows_rate = !is_picture;
    g_autoptr(GstElement) view = view_new(parts, error);
    g_autofree char *uri = path ? gst_filename_to_uri(path, NULL) : g_strdup(operand);
    if (!view ||
        !player_run(&(PlayerOptions){operand ? operand : "camera", source, uri, view, timeout},
                    error))
        return FALSE;
    view_report(view);
    return TRUE;
}

/* Whoever says how faces are to be hidden must not be shown them. */
static gboolean has_given_property(GstElement *element)
{
    guint n_specs;
    g_autofree GParamSpec **specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &n_specs);
    for (guint i = 0; i < n_specs; i++)
        if (properties_was_given(element, specs[i]->name))
            return TRUE;
    return FALSE;
}

Status command_watch(char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GstElement) detector = properties_element_new("qnetdetect", NULL, &error);
    if (!detector)
        return command_fail(error);
    g_autoptr(GstElement) redactor = properties_element_new("qnetredact", NULL, NULL);
    g_autoptr(GstElement) framer = properties_element_new("qnetframe", NULL, NULL);

    g_autofree char *sink_name = NULL;
    gboolean redact = FALSE, frame = FALSE;
    int timeout = DEFAULT_TIMEOUT;
    const GOptionEntry entries[] = {
        {"redact", 0, 0, G_OPTION_ARG_NONE, &redact, "Hide the faces, as qnetredact does"},
        {"frame", 0, 0, G_OPTION_ARG_NONE, &frame, "Keep the people framed, as qnetframe does"},
        {"sink", 0, 0, G_OPTION_ARG_STRING, &sink_name,
         "The GStreamer element that shows the video [autovideosink]", "NAME"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &timeout,
         "Give up when no frame has come for this long [" G_STRINGIFY(DEFAULT_TIMEOUT) "]",
         "SECONDS"},
        {NULL},
    };
    GstElement *elements[] = {detector, redactor, framer, NULL};
    g_autoptr(GOptionContext) context = properties_context_new("[SOURCE]", elements);
    g_option_context_set_summary(context, "Shows a camera, or a device, file or URI, in a window "
                                          "with the faces marked, hidden or framed.");
    g_option_context_add_main_entries(context, entries, NULL);
    properties_add_options(context, elements, (const char *[]){"updates", "events", NULL});
    g_auto(GStrv) operands = NULL;
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (g_strv_length(operands) > 1)
        return command_usage("only one source can be watched");
    if (timeout < 1)
        return command_usage("--timeout is at least 1");

    g_autoptr(QnetModel) model = properties_load_model(detector, &error);
    g_autoptr(GstElement) sink = model ? display_open(sink_name, &error) : NULL;
    if (!sink)
        return command_fail(error);

    ViewParts parts = {detector, redact || has_given_property(redactor) ? redactor : NULL,
                       frame || has_given_property(framer) ? framer : NULL, sink};
    if ((parts.redactor || parts.framer) && !properties_was_given(detector, "draw"))
        gst_util_set_object_arg(G_OBJECT(detector), "draw", "none");
    const gboolean watched = watch(operands[0], &parts, timeout, &error);
    gst_element_set_state(sink, GST_STATE_NULL);
    if (watched)
        return STATUS_DONE;
    command_say("%s: %s", operands[0] ? operands[0] : "camera", error->message);
    return STATUS_FAILED;
}
