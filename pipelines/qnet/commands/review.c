/* qnet review: a page in the browser on which to check and correct plans. */
#include "common/command.h"
#include "common/properties.h"
#include "plan/apply.h"
#include "review/plan-file.h"
#include "review/server.h"

#include <glib-unix.h>
#include <stdio.h>

typedef struct {
    GStrv operands;
    char *folder;
    int port;
    gboolean no_browser;
    Task task;
} Options;

static void options_clear(Options *options)
{
    g_strfreev(options->operands);
    g_free(options->folder);
    gst_clear_object(&options->task.painter);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static const char *find_misuse(const Options *options)
{
    if (g_strv_length(options->operands) != 1)
        return "name one folder of plans, or one plan";
    if (!options->folder || !options->folder[0])
        return "name the folder for the copies with -o";
    if (options->port < 0 || options->port > G_MAXUINT16)
        return "--port is from 0 to 65535";
    if (options->task.quality < 0 || options->task.quality > 100)
        return "--quality is from 1 to 100";
    return NULL;
}

static gboolean parse(Options *options, char **argv)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->folder,
         "Write the copies into this folder", "DIR"},
        {"quality", 0, 0, G_OPTION_ARG_INT, &options->task.quality,
         "Quality of copies, from 1 to 100 [what gives about the input's size]", "NUMBER"},
        {"port", 0, 0, G_OPTION_ARG_INT, &options->port,
         "Listen at this port of 127.0.0.1; 0 is any free one [0]", "NUMBER"},
        {"no-browser", 0, 0, G_OPTION_ARG_NONE, &options->no_browser,
         "Only print the page's address"},
        {NULL},
    };
    GstElement *elements[] = {options->task.painter, NULL};
    g_autoptr(GOptionContext) context = properties_context_new("PLANS -o DIR", elements);

    g_option_context_set_summary(
        context, "Opens a page on which to check and correct the plans that 'qnet plan' made, and\n"
                 "to write the copies. Each edit is saved at once. Ctrl+C ends it.");
    g_option_context_add_main_entries(context, entries, NULL);
    properties_add_options(context, elements, (const char *[]){PLAN_TIMING_OPTIONS, NULL});
    if (!command_parse(context, argv, &options->operands))
        return FALSE;

    const char *misuse = find_misuse(options);
    if (misuse)
        command_usage("%s", misuse);
    return !misuse;
}

/* Names each plan that cannot be reviewed, and tells whether any can. */
static gboolean read_plans(GPtrArray *files)
{
    gboolean any = FALSE;

    for (guint i = 0; i < files->len; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Revision) revision = plan_file_read(files->pdata[i], NULL, &error);

        if (revision)
            any = TRUE;
        else
            command_say("%s", error->message);
    }
    return any;
}

static void open_browser(const Guard *guard)
{
    g_autofree char *address = guard_get_ticket_address(guard);

    if (!g_app_info_launch_default_for_uri(address, NULL, NULL))
        command_say("cannot start a browser; open the address yourself");
}

static gboolean stop(gpointer stopped)
{
    *(gboolean *)stopped = TRUE;
    return G_SOURCE_REMOVE;
}

static void serve(const Server *server, gboolean no_browser)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    static gboolean stopped;

    for (gsize i = 0; i < G_N_ELEMENTS(signals); i++) {
        /* What nohup or a shell has chosen to ignore stays ignored. */
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            g_unix_signal_add(signals[i], stop, &stopped);
    }
    /* A limit on file size then fails one copy, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);

    g_autofree char *address = guard_get_address(server_get_guard(server));
    puts(address);
    fflush(stdout);
    if (!no_browser)
        open_browser(server_get_guard(server));
    command_say("serving the page until Ctrl+C");
    while (!stopped)
        g_main_context_iteration(NULL, TRUE);
}

Status command_review(char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {.task.painter = plan_painter_new(&error), .task.hides = TRUE};
    if (!options.task.painter)
        return command_fail(error);
    if (!parse(&options, argv))
        return STATUS_USAGE;

    g_autoptr(GPtrArray) files = plan_files_find(options.operands[0], &error);
    if (!files)
        return command_fail(error);
    if (!read_plans(files))
        return STATUS_FAILED;
    /* Now, and not after an hour's work. */
    if (g_mkdir_with_parents(options.folder, 0777) != 0 || access(options.folder, W_OK) != 0) {
        command_set_write_error(&error, options.folder);
        return command_fail(error);
    }

    g_autoptr(Routes) routes = routes_new(files, options.folder, &options.task);
    g_autoptr(Server) server = server_new(routes, options.port, &error);
    if (!server)
        return command_fail(error);
    serve(server, options.no_browser);
    return STATUS_DONE;
}
