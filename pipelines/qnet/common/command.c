#include "command.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <gst/gst.h>
#include <unistd.h>

#define PLUGIN_FILE "libgstqnet.so"

/* People write -j4 as they do for make, but GLib takes no value glued to a letter. */
static GStrv respell_jobs(char **argv)
{
    GStrv arguments = g_strdupv(argv);
    for (char **next = arguments; *next && !g_str_equal(*next, "--"); next++) {
        if (g_regex_match_simple("^-j[0-9]+$", *next, G_REGEX_RAW, 0)) {
            g_autofree char *glued = *next;
            *next = g_strconcat("--jobs=", glued + strlen("-j"), NULL);
        }
    }
    return arguments;
}

gboolean command_parse(GOptionContext *context, char **argv, GStrv *operands)
{
    *operands = NULL;
    const GOptionEntry entries[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, operands},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) arguments = respell_jobs(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &error)) {
        command_usage("%s", error->message);
        return FALSE;
    }
    if (!*operands)
        *operands = g_new0(char *, 1);
    return TRUE;
}

/* Not GUri, which refuses the unescaped passwords that people type. One may hold any character, so
 * what does not look like a host and port is taken for a part of it. */
char *command_strip_uri(const char *uri)
{
    const char *start = strstr(uri, "://") + strlen("://"), *host = start;
    for (const char *at; (at = strchr(host, '@')); host = at + 1)
        if (g_regex_match_simple("^(\\[[^]@]*]|[^:/?#@]*)(:\\d*)?[/?#]", host, G_REGEX_RAW, 0))
            break;
    return g_strdup_printf("%.*s%.*s", (int)(start - uri), uri, (int)strcspn(host, "?#"), host);
}

static gboolean strip_match(const GMatchInfo *match, GString *result, gpointer unused)
{
    g_autofree char *uri = g_match_info_fetch(match, 0), *stripped = command_strip_uri(uri);
    g_string_append(result, stripped);
    return FALSE;
}

char *command_hide_secrets(const char *text)
{
    g_autoptr(GRegex) uri = g_regex_new("://\\S*[^\\s:,']", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(uri, text, -1, 0, 0, strip_match, NULL, NULL);
}

G_GNUC_PRINTF(1, 0) static void say(const char *format, va_list arguments)
{
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    g_autofree char *discreet = command_hide_secrets(bytes);
    g_autofree char *text = g_utf8_make_valid(discreet, -1);
    /* A file name must not be able to drive the terminal. */
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c) && *c != '\n')
            *c = '?';
    /* On a terminal the line takes the progress bar's place. */
    fprintf(stderr, "%sqnet: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}

void command_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

Status command_fail(const GError *error)
{
    command_say("%s", error->message);
    return STATUS_FAILED;
}

Status command_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
    return STATUS_USAGE;
}

gboolean command_set_write_error(GError **error, const char *what)
{
    const int code = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot write %s: %s", what,
                g_strerror(code));
    return FALSE;
}

FILE *command_open_temporary(GError **error)
{
    g_autofree char *path = NULL;
    const int fd = g_file_open_tmp("qnet-XXXXXX", &path, error);
    if (fd < 0)
        return NULL;
    g_unlink(path);
    return fdopen(fd, "w+");
}

/* The plugin that was built with this program, whether or not GStreamer looks in its folder. */
static char *find_own_plugin(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (!program || !g_str_has_suffix(program, "/pipelines/qnet/qnet"))
        return g_strdup(QNET_PLUGIN_DIR "/" PLUGIN_FILE);
    return g_canonicalize_filename("../../../gst/" PLUGIN_FILE, program);
}

static gpointer init_gstreamer(gpointer unused)
{
    gst_init(NULL, NULL);
    /* If it is not there, the registry may yet have one; else making an element reports it. */
    g_autofree char *path = find_own_plugin();
    GstPlugin *plugin = gst_plugin_load_file(path, NULL);
    gst_clear_object(&plugin);
    return NULL;
}

void command_init_gstreamer(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, init_gstreamer, NULL);
}
