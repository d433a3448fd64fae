#include "harness.h"

#include "graph/reference.h"
#include "graph/simplify.h"
#include "kernels/cpu.h"
#include "runtime/plan.h"

#include <glib/gstdio.h>
#include <string.h>

gboolean find_engine(int *engine)
{
    while (*engine != REFERENCE && *engine < QNET_N_CPU_LEVELS && !qnet_cpu_supports(*engine))
        (*engine)++;
    if (*engine == QNET_N_CPU_LEVELS)
        return FALSE;
    g_test_message("on %s", *engine == REFERENCE ? "the reference" : qnet_cpu_level_name(*engine));
    return TRUE;
}

Folder *folder_new(void)
{
    Folder *const folder = g_dir_make_tmp("qnet-formats-XXXXXX", NULL);

    g_assert_nonnull(folder);
    return folder;
}

void folder_free(Folder *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);

    for (const char *name; (name = g_dir_read_name(listing));)
        g_assert_no_errno(g_remove(folder_path(folder, name)));
    g_assert_no_errno(g_rmdir(folder));
    g_free(folder);
}

const char *folder_path(const Folder *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_intern_string(path);
}

const char *folder_write(const Folder *folder, const char *name, GBytes *bytes)
{
    const char *const path = folder_path(folder, name);

    g_assert_true(g_file_set_contents(path, g_bytes_get_data(bytes, NULL),
                                      (gssize)g_bytes_get_size(bytes), NULL));
    return path;
}

const char *folder_write_text(const Folder *folder, const char *name, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));

    return folder_write(folder, name, bytes);
}

char *read_text(const char *path)
{
    char *text;

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

char *replace_once(const char *text, const char *old, const char *replacement)
{
    GString *const edited = g_string_new(text);

    g_assert_cmpuint(g_string_replace(edited, old, replacement, 1), ==, 1);
    return g_string_free(edited, FALSE);
}

QnetGraph *load(const char *path, Outputs outputs, QnetInputHint *hint)
{
    g_autoptr(GError) error = NULL;
    QnetModelFile file;

    qnet_formats_read_file(path, &file, &error);
    g_assert_no_error(error);

    QnetGraph *const graph = file.graph;
    for (guint i = 0; outputs == EVERY_BLOB && i < graph->tensors->len; i++) {
        QnetTensor *const tensor = g_ptr_array_index(graph->tensors, i);

        /* The steps within a layer have a slash in their names. */
        if (!strchr(tensor->name, '/') && !g_ptr_array_find(graph->outputs, tensor, NULL))
            g_ptr_array_add(graph->outputs, tensor);
    }
    qnet_graph_simplify(graph, &error);
    g_assert_no_error(error);
    if (hint)
        *hint = file.hint;
    return graph;
}

void assert_refused(const char *path, QnetError code, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    QnetModelFile file;

    if (qnet_formats_read_file(path, &file, &error))
        g_error("expected '%s', but the model loads", pattern);
    g_assert_true(g_utf8_validate(error->message, -1, NULL));
    if (!g_pattern_match_simple(pattern, error->message))
        g_error("expected '%s', not '%s'", pattern, error->message);
    g_assert_error(error, QNET_ERROR, (int)code);
}

void assert_edits_refused(const Folder *folder, const char *name, const char *text,
                          const Edit *edits, gsize n_edits)
{
    for (const Edit *edit = edits; edit < edits + n_edits; edit++) {
        g_autofree char *edited = replace_once(text, edit->old, edit->replacement);

        assert_refused(folder_write_text(folder, name, edited), edit->code, edit->pattern);
    }
}

void input_clear(Input *input)
{
    g_free(input->values);
    g_free(input->rgb);
}

static Input input_from_pixels(guint8 *rgb, int width, int height, QnetInputHint hint)
{
    const int area = width * height;
    const Input input = {{4, {1, 3, height, width}}, g_new(float, 3 * area), rgb, hint};

    for (int c = 0; c < 3; c++)
        for (int i = 0; i < area; i++)
            input.values[c * area + i] = ((float)rgb[3 * i + c] - hint.mean[c]) * hint.scale[c];
    return input;
}

Input input_from_ppm(const char *path, QnetInputHint hint)
{
    g_autofree char *data = NULL;
    gsize size;
    char *rest;

    g_assert_true(g_file_get_contents(path, &data, &size, NULL));

    const int width = (int)g_ascii_strtoll(data + strlen("P6"), &rest, 10);
    const int height = (int)g_ascii_strtoll(rest, NULL, 10);
    const gsize length = (gsize)3 * width * height;
    return input_from_pixels(g_memdup2(data + size - length, length), width, height, hint);
}

Input input_from_noise(int width, int height, QnetInputHint hint)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint8 *const rgb = g_malloc0((gsize)3 * width * height);

    for (int i = 0; i < 3 * width * height; i++)
        rgb[i] = g_rand_int(random);
    return input_from_pixels(rgb, width, height, hint);
}

static void keep(GHashTable *results, const QnetTensor *tensor, const QnetValue *value)
{
    const gsize count = qnet_shape_elements(&value->shape);
    Result *const kept = g_malloc(sizeof *kept + count * sizeof(float));

    *kept = (Result){value->shape, tensor->grid, count};
    memcpy(kept->values, value->values, count * sizeof(float));
    g_hash_table_insert(results, g_strdup(tensor->name), kept);
}

static void run_reference(const QnetGraph *graph, const Input *input, GHashTable *results,
                          GError **error)
{
    g_autoptr(QnetSizedGraph) sized = qnet_sized_graph_new(graph, &input->shape, error);

    if (!sized || !qnet_reference_run(sized, (const float *[]){input->values}, NULL, NULL, error))
        return;
    for (guint i = 0; i < graph->outputs->len; i++)
        keep(results, graph->outputs->pdata[i],
             qnet_sized_graph_value(sized, graph->outputs->pdata[i]));
}

static void feed(QnetPlan *plan, const Input *input)
{
    const gsize count = qnet_shape_elements(&input->shape);

    if (!input->rgb) {
        memcpy(qnet_plan_get_input(plan, 0), input->values, count * sizeof(float));
        return;
    }
    for (gsize i = 0; i < count / 3; i++)
        memcpy(qnet_plan_get_pixels(plan) + 4 * i, input->rgb + 3 * i, 3);
}

static void run_plan(const QnetGraph *graph, QnetCpuLevel level, const Input *input,
                     GHashTable *results, GError **error)
{
    QnetPictureInput picture = {0};
    const QnetProgramOptions options = {input->rgb ? &picture : NULL, &input->shape};

    memcpy(picture.mean, input->hint.mean, sizeof picture.mean);
    memcpy(picture.scale, input->hint.scale, sizeof picture.scale);
    g_setenv("QNET_CPU", qnet_cpu_level_name(level), TRUE);

    g_autoptr(QnetProgram) program = qnet_program_new(graph, &options, error);
    g_autoptr(QnetPlan) plan = program ? qnet_plan_new(program, &input->shape, 1, error) : NULL;
    if (!plan)
        return;
    feed(plan, input);
    if (!qnet_plan_run(plan, error))
        return;
    for (guint i = 0; i < graph->outputs->len; i++)
        keep(results, graph->outputs->pdata[i], qnet_plan_get_output(plan, i));
}

GHashTable *run(const QnetGraph *graph, int engine, const Input *input, GError **error)
{
    GHashTable *const results = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GError) unexpected = NULL;

    if (engine == REFERENCE)
        run_reference(graph, input, results, error ? error : &unexpected);
    else
        run_plan(graph, engine, input, results, error ? error : &unexpected);
    g_assert_no_error(unexpected);
    return results;
}

const Result *result(GHashTable *results, const char *name)
{
    const Result *const found = g_hash_table_lookup(results, name);

    if (!found)
        g_error("there is no output '%s'", name);
    return found;
}

gint8 *result_levels(const Result *result)
{
    gint8 *const levels = g_new(gint8, result->count);

    g_assert_cmpint(result->grid.kind, !=, QNET_GRID_NONE);
    for (gsize i = 0; i < result->count; i++)
        levels[i] = (gint8)qnet_grid_level(&result->grid, result->values[i]);
    return levels;
}

int best_class(const Result *result, int n_classes, int column)
{
    const gsize columns = result->count / n_classes;
    int best = 0;

    for (int c = 1; c < n_classes; c++)
        if (result->values[c * columns + column] > result->values[best * columns + column])
            best = c;
    return best;
}
