/* qnet models: lists the known models, and downloads one. */
#include "common/command.h"

#include <gio/gio.h>
#include <qnet/model.h>
#include <stdio.h>
#include <unistd.h>

static Status list_models(void)
{
    g_auto(GStrv) names = qnet_list_known_models();
    g_autoptr(GError) error = NULL;

    printf("%-17s %-9s %-27s %s\n", "name", "weights", "licence", "description");
    for (char **name = names; *name; name++) {
        g_autoptr(QnetKnownModel) known = qnet_known_model_new(*name, &error);
        if (!known)
            return command_fail(error);

        const char *state = known->built_in ? "built in" : known->path ? "here" : "missing";
        g_autofree char *licence =
            g_strconcat(known->licence, known->non_commercial ? ", non-commercial" : "", NULL);
        const char *role = g_str_equal(*name, qnet_get_default_model()) ? " (default)"
                           : g_strcmp0(*name, qnet_get_default_refiner()) == 0
                               ? " (default refiner)"
                               : "";
        printf("%-17s %-9s %-27s %s%s\n", *name, state, licence, known->description, role);
    }
    return STATUS_DONE;
}

/* The build's own script, so that there is one way to download. */
static gboolean run_fetch(const char *card_path, GError **error)
{
    g_autoptr(GBytes) script = g_resources_lookup_data("/org/qnet/fetch", 0, NULL);
    g_autoptr(GSubprocess) shell =
        g_subprocess_new(G_SUBPROCESS_FLAGS_NONE, error, "sh", "-c", g_bytes_get_data(script, NULL),
                         "fetch", card_path, NULL);
    return shell && g_subprocess_wait(shell, NULL, error) && g_subprocess_get_successful(shell);
}

static Status get_model(const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetKnownModel) known = qnet_known_model_new(name, &error);
    if (!known)
        return command_fail(error);
    command_say("%s is from %s; licence: %s%s", name, known->maker, known->licence,
                known->non_commercial ? ", for non-commercial research only" : "");
    if (known->path) {
        puts(known->path);
        return STATUS_DONE;
    }

    g_autofree char *card_path = NULL;
    const int file = g_file_open_tmp("XXXXXX.qnet", &card_path, &error);
    if (file < 0)
        return command_fail(error);
    close(file);

    const gboolean done =
        g_file_set_contents(card_path, known->card, -1, &error) && run_fetch(card_path, &error);
    unlink(card_path);
    if (error)
        return command_fail(error);
    return done ? STATUS_DONE : STATUS_FAILED;
}

static Status print_card(const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnetKnownModel) known = qnet_known_model_new(name, &error);
    if (!known)
        return command_fail(error);
    fputs(known->card, stdout);
    return STATUS_DONE;
}

Status command_models(char **argv)
{
    g_autoptr(GOptionContext) context = g_option_context_new("[get NAME | card NAME]");
    g_option_context_set_summary(
        context,
        "Lists the known models. 'get' downloads one from its maker into the user's cache\n"
        "and prints its path. 'card' prints its card, to start a new one from.");

    g_auto(GStrv) operands = NULL;
    if (!command_parse(context, argv, &operands))
        return STATUS_USAGE;
    if (!operands[0])
        return list_models();
    if (g_strv_length(operands) == 2 && g_str_equal(operands[0], "get"))
        return get_model(operands[1]);
    if (g_strv_length(operands) == 2 && g_str_equal(operands[0], "card"))
        return print_card(operands[1]);
    return command_usage("give no argument, 'get NAME' or 'card NAME'");
}
