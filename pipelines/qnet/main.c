/* The qnet command: finds the subcommand and runs it. */
#include "common/command.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

static const struct {
    const char *name, *summary;
    Status (*run)(char **argv);
} commands[] = {
    {"watch", "Show a camera, file or stream with the faces marked", command_watch},
    {"detect", "List the faces in pictures and clips", command_detect},
    {"redact", "Copy pictures and clips with the faces hidden", command_redact},
    {"plan", "Write what is to be hidden as a plan, to check and edit", command_plan},
    {"review", "Check and correct plans in the browser, and write the copies", command_review},
    {"models", "List the known models, or download one", command_models},
    {"inspect", "Show a model's layers and the kernel that each gets", command_inspect},
    {"run", "Run any network on tensors or a picture", command_run},
    {"calibrate", "Measure a model's ranges and write its card", command_calibrate},
    {"bench", "Time a model, or a list of convolution shapes", command_bench},
    {NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: qnet COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "Finds, marks and hides faces in pictures and video.\n\n"
          "Commands:\n",
          out);
    for (int i = 0; commands[i].name; i++)
        fprintf(out, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("\n'qnet COMMAND --help' lists a command's options; 'qnet --version' prints the "
          "version.\n",
          out);
}

static Status dispatch(char **argv)
{
    const char *name = argv[0];
    if (!name) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (g_str_equal(name, "help") && argv[1])
        return dispatch((char *[]){argv[1], "--help", NULL});
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, name)) {
        print_help(stdout);
        return STATUS_DONE;
    }
    if (g_str_equal(name, "--version")) {
        puts("qnet " QNET_VERSION);
        return STATUS_DONE;
    }
    for (int i = 0; commands[i].name; i++) {
        if (g_str_equal(name, commands[i].name)) {
            g_autofree char *program = g_strconcat("qnet ", name, NULL);
            g_set_prgname(program);
            return commands[i].run(argv);
        }
    }
    g_set_prgname("qnet");
    return command_usage("there is no command '%s'", name);
}

int main(int argc, char **argv)
{
    /* Only the character set follows the user's locale: numbers always have a decimal point. */
    setlocale(LC_CTYPE, "");

    const Status status = dispatch(argv + 1);
    if (status == STATUS_DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        command_say("cannot write to standard output: %s", g_strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
