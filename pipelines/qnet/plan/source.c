/* What ties a plan to its input: a relative path, and a digest of its bytes. */
#include "plan.h"

#include "media/input.h"

#include <stdlib.h>

char *plan_get_source_path(const Plan *plan, const char *plan_path)
{
    if (!plan->source || g_path_is_absolute(plan->source))
        return g_strdup(plan->source);

    g_autofree char *folder = g_path_get_dirname(plan_path);
    return g_build_filename(folder, plan->source, NULL);
}

/* The names from the root down. Links are resolved, since ".." does not lead back through one. */
static GStrv split_folder(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *absolute = g_canonicalize_filename(real ? real : folder, NULL);

    return g_strsplit(g_path_skip_root(absolute), G_DIR_SEPARATOR_S, -1);
}

void plan_set_source_path(Plan *plan, const char *folder, const char *source_path)
{
    g_autofree char *source_folder = g_path_get_dirname(source_path);
    g_autofree char *name = g_path_get_basename(source_path);
    g_auto(GStrv) from = split_folder(folder);
    g_auto(GStrv) to = split_folder(source_folder);
    GString *const path = g_string_new(NULL);
    int n_shared = 0;

    while (from[n_shared] && g_strcmp0(from[n_shared], to[n_shared]) == 0)
        n_shared++;
    for (int i = n_shared; from[i]; i++)
        g_string_append(path, "../");
    for (int i = n_shared; to[i]; i++)
        g_string_append_printf(path, "%s/", to[i]);
    g_free(plan->source);
    plan->source = g_string_free(g_string_append(path, name), FALSE);
}

gboolean plan_check_digest(const Plan *plan, const char *sha256, GError **error)
{
    if (g_strcmp0(sha256, plan->sha256) == 0)
        return TRUE;
    g_set_error_literal(
        error, QNET_ERROR, QNET_ERROR_INVALID,
        plan->sha256 ? "the plan was made for other bytes: its \"sha256\" is not this input's"
                     : "the plan has no \"sha256\" to identify its input");
    return FALSE;
}

gboolean plan_check_source(const Plan *plan, const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND, "%s is missing, or is not a file",
                    path);
        return FALSE;
    }

    g_autofree char *sha256 = file_digest(path, error);
    return sha256 && plan_check_digest(plan, sha256, error);
}
