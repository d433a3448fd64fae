/* One checksum for all that decides a model's results. It is taken from the graph, so it covers
 * every side file, and is that of the weights in use even if the files have changed since. */
#include "model/model.h"

static void add(GChecksum *checksum, gconstpointer data, gsize size)
{
    const guint64 length = data ? size : 0;

    g_checksum_update(checksum, (const guchar *)&length, sizeof length);
    if (length)
        g_checksum_update(checksum, data, (gssize)length);
}

static void add_tensor(GChecksum *checksum, const QnetTensor *tensor)
{
    const QnetShape *const shape = &tensor->shape;
    const QnetGrid *const grid = &tensor->grid;
    const double levels[] = {grid->kind, grid->scale, grid->zero, grid->min, grid->max};

    add(checksum, shape->dims, shape->rank * sizeof(int));
    add(checksum, tensor->values, qnet_shape_elements(shape) * sizeof(float));
    add(checksum, tensor->weight_scales, shape->dims[0] * sizeof(float));
    add(checksum, levels, sizeof levels);
}

static void add_wiring(GChecksum *checksum, const GPtrArray *tensors)
{
    for (guint i = 0; i < tensors->len; i++) {
        const QnetTensor *const tensor = tensors->pdata[i];

        add(checksum, tensor ? &tensor->index : NULL, sizeof tensor->index);
    }
}

static void add_node(GChecksum *checksum, const QnetNode *node)
{
    const int numbers[] = {(int)node->op, node->groups, node->dynamic_input,
                           node->axis,    node->to_end, node->keep_axes};

    add_wiring(checksum, node->inputs);
    add(checksum, numbers, sizeof numbers);
    add(checksum, &node->activation, sizeof node->activation);
    add(checksum, &node->window, sizeof node->window);
    add(checksum, node->permutation.dims, node->permutation.rank * sizeof(int));
    add(checksum, &node->resize, sizeof node->resize);
    add(checksum, &node->blocks, sizeof node->blocks);
    add(checksum, &node->fixed, sizeof node->fixed);
}

char *qnet_model_compute_digest(const QnetGraph *graph, const QnetCard *card, QnetLoadFlags flags)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize length;
    g_autofree char *text = g_key_file_to_data(card->keys, &length, NULL);

    add(checksum, text, length);
    add(checksum, &flags, sizeof flags);
    for (guint i = 0; i < graph->tensors->len; i++)
        add_tensor(checksum, graph->tensors->pdata[i]);
    for (guint i = 0; i < graph->nodes->len; i++)
        add_node(checksum, graph->nodes->pdata[i]);
    add_wiring(checksum, graph->outputs);
    return g_strdup(g_checksum_get_string(checksum));
}
