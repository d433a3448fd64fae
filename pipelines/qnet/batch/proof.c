#include "proof.h"

#include "common/command.h"
#include "common/properties.h"

#include <unistd.h>

#define EXTENSION "proof"

char *proof_describe(const Task *task, const char *input_digest, const char *recipe)
{
    g_autofree char *finding = task->detector ? properties_to_string(task->detector) : NULL;
    g_autofree char *models = task->detector ? properties_identify_models(task->detector) : NULL;
    g_autofree char *painting = task->painter ? properties_to_string(task->painter) : NULL;
    return g_strdup_printf("%s\n%s\n%s\n%s\n%d\n%s\n", input_digest, finding ? finding : "",
                           models ? models : "", painting ? painting : "", task->quality,
                           recipe ? recipe : "");
}

static char *compute(const char *description, const char *path, GError **error)
{
    g_autofree char *copy_digest = file_digest(path, error);
    if (!copy_digest)
        return NULL;
    g_autofree char *all = g_strconcat(description, copy_digest, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    return g_strconcat(digest, "\n", NULL);
}

Output *proof_write(const char *description, const Output *copy, GError **error)
{
    g_autofree char *path = output_name_hidden(copy->final_path, EXTENSION);
    g_autofree char *text = compute(description, copy->path, error);
    g_autoptr(Output) proof = text ? output_new(path, OUTPUT_FILE, error) : NULL;
    if (proof && write(proof->fd, text, strlen(text)) != (ssize_t)strlen(text)) {
        command_set_write_error(error, path);
        return NULL;
    }
    return g_steal_pointer(&proof);
}

gboolean proof_check(const char *description, const char *path, GError **error)
{
    g_autofree char *hidden = output_name_hidden(path, EXTENSION), *stored = NULL;
    const gboolean has_proof = g_file_get_contents(hidden, &stored, NULL, NULL);
    g_autofree char *expected = has_proof ? compute(description, path, NULL) : NULL;
    if (expected && g_str_equal(stored, expected))
        return TRUE;
    g_set_error(error, G_IO_ERROR, G_IO_ERROR_EXISTS, "%s exists, but %s; --force replaces it",
                path,
                has_proof ? "it, the input, the settings, the model or the plan has changed since "
                            "it was made"
                          : "nothing proves that it is a redacted copy of this input");
    return FALSE;
}
