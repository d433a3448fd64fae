#include "runtime/step.h"

gpointer qnet_step_new(gsize size, const QnetStepClass *class, const char *kernel,
                       const QnetBuffer *input, const QnetBuffer *output)
{
    QnetStep *const step = g_malloc0(size);

    step->class = class;
    step->kernel = g_strdup(kernel);
    step->layers = g_string_new(NULL);
    step->inputs = g_ptr_array_new();
    if (input)
        g_ptr_array_add(step->inputs, (gpointer)input);
    step->output = output;
    step->memory = g_ptr_array_new_with_free_func(g_aligned_free);
    return step;
}

void qnet_step_free(QnetStep *step)
{
    g_free(step->kernel);
    g_string_free(step->layers, TRUE);
    g_ptr_array_unref(step->inputs);
    g_ptr_array_unref(step->memory);
    g_free(step);
}

gpointer qnet_step_alloc(QnetStep *step, gsize count, gsize size)
{
    const gpointer memory = g_aligned_alloc0((count * size + 63) / 64, 64, 64);

    g_ptr_array_add(step->memory, memory);
    return memory;
}

void qnet_step_name_kernel(QnetStep *step, const char *suffix)
{
    g_autofree char *before = step->kernel;

    step->kernel = g_strconcat(before, suffix, NULL);
}

void qnet_step_add_layer(QnetStep *step, const QnetNode *node)
{
    if (step->layers->len > 0)
        g_string_append(step->layers, " + ");
    g_string_append(step->layers, *node->name ? node->name : node->output->name);
}

gboolean qnet_task_keeps_size(const QnetTask *task)
{
    for (guint i = 0; i < task->step->inputs->len; i++)
        if (!qnet_views_are_alike(&task->views[qnet_step_input(task->step, i)->index],
                                  task->output))
            return FALSE;
    return TRUE;
}

gboolean qnet_task_residual_fits(const QnetTask *task)
{
    return !task->second_input || qnet_views_are_alike(task->second_input, task->output);
}

int qnet_buffer_pixel_size(const QnetBuffer *buffer)
{
    if (buffer->storage == QNET_STORAGE_PIXELS)
        return QNET_PIXEL_SIZE;
    return buffer->storage == QNET_STORAGE_LEVELS ? QNET_BLOCK : QNET_BLOCK * (int)sizeof(float);
}

QnetSpan qnet_part_share(const QnetPart *part, int count, int granule)
{
    const gint64 n_granules = qnet_divide_up(count, granule);
    const int begin = (int)(n_granules * part->index / part->count) * granule;
    const int end = (int)(n_granules * (part->index + 1) / part->count) * granule;

    return (QnetSpan){MIN(begin, count), MIN(end, count)};
}

QnetSpan qnet_part_pixels(const QnetPart *part, const QnetBufferView *view)
{
    return qnet_part_share(part, view->width * view->height, 16);
}
