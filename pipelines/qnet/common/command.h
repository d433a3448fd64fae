/* What all commands share: exit statuses, option parsing and messages. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef enum {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE,
} Status;

/* Parses a command's `argv`, which starts with the command's name, and gives the arguments that
 * are not options, byte for byte. Reports a usage error itself. */
gboolean command_parse(GOptionContext *context, char **argv, GStrv *operands);

/* Prints "qnet: " and a line on standard error. File names in it may hold any bytes. */
void command_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Each says what is wrong and gives the status to return. */
Status command_fail(const GError *error);
Status command_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Sets `error` to say, from errno, that `what` cannot be written. Returns FALSE. */
gboolean command_set_write_error(GError **error, const char *what);

/* A file for reading and writing that has no name, and so leaves nothing behind. */
FILE *command_open_temporary(GError **error);

/* The URI, which may hold any bytes, without its user, password, query and fragment. */
char *command_strip_uri(const char *uri);

/* The same for each URI in `text`. Messages get this anyway. */
char *command_hide_secrets(const char *text);

/* Initialises GStreamer, with qnet's elements. That takes time, so it is left to the commands
 * that need it. Any thread may call it, any number of times. */
void command_init_gstreamer(void);

/* The commands, as listed in main.c. */
Status command_watch(char **argv);
Status command_detect(char **argv);
Status command_redact(char **argv);
Status command_plan(char **argv);
Status command_review(char **argv);
Status command_models(char **argv);
Status command_inspect(char **argv);
Status command_run(char **argv);
Status command_calibrate(char **argv);
Status command_bench(char **argv);
