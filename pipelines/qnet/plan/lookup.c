#include "lookup.h"

#include "apply.h"

/* The input's own name, and then ever more of its path: it may have been planned as part of a
 * folder, or beside another of the same name. */
static GPtrArray *list_candidates(const char *plans, const Input *input)
{
    GPtrArray *const paths = g_ptr_array_new_with_free_func(g_free);

    if (!g_file_test(plans, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(paths, g_strdup(plans));
        return paths;
    }

    g_autofree char *file = g_strconcat(input->name, PLAN_SUFFIX, NULL);
    g_autofree char *whole = g_strconcat(input->path ? input->path : "", PLAN_SUFFIX, NULL);
    g_ptr_array_add(paths, g_build_filename(plans, file, NULL));
    for (gsize i = strlen(whole); i-- > 0;)
        if (whole[i] == G_DIR_SEPARATOR)
            g_ptr_array_add(paths, g_build_filename(plans, whole + i, NULL));
    return paths;
}

Plan *plan_look_up(const char *plans, Job *job, GError **error)
{
    g_autoptr(GPtrArray) paths = list_candidates(plans, job->input);
    g_autoptr(GError) mismatch = NULL;

    for (guint i = 0; i < paths->len; i++) {
        const char *const path = paths->pdata[i];

        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;

        g_autoptr(Plan) plan = plan_load(path, error);
        if (!plan)
            return NULL;
        /* Under any other name, only the digest tells that a plan is this input's. */
        if (i > 0 && !plan->sha256)
            continue;

        GError **const first_error = mismatch ? NULL : &mismatch;
        if (plan_check_job(plan, job, first_error))
            return g_steal_pointer(&plan);
        g_prefix_error(first_error, "%s: ", path);
    }
    if (mismatch)
        g_propagate_error(error, g_steal_pointer(&mismatch));
    else
        g_set_error(error, QNET_ERROR, QNET_ERROR_NOT_FOUND,
                    "there is no plan %s; make it with 'qnet plan'", (char *)paths->pdata[0]);
    return NULL;
}
