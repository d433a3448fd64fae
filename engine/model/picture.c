#include "model/picture.h"

static gboolean is_channel_count(int size)
{
    return size == 1 || size == 3;
}

QnetPictureForm qnet_picture_form(const QnetGraph *graph)
{
    const QnetTensor *const input = graph->inputs->len == 1 ? graph->inputs->pdata[0] : NULL;

    if (!input || input->integer || input->shape.rank != 4)
        return (QnetPictureForm){0};

    const int *const dims = input->shape.dims;
    const gboolean last = is_channel_count(dims[3]) && !is_channel_count(dims[1]);
    const int n_channels = last ? dims[3] : dims[1] < 0 ? 3 : dims[1];
    const int height = dims[last ? 1 : 2], width = dims[last ? 2 : 3];
    const gboolean fixed = width > 0 && height > 0;

    if (!is_channel_count(n_channels))
        return (QnetPictureForm){0};
    return (QnetPictureForm){n_channels, last, fixed ? width : 0, fixed ? height : 0};
}

QnetShape qnet_picture_shape(const QnetGraph *graph, int width, int height)
{
    const QnetPictureForm form = qnet_picture_form(graph);

    if (form.channels_last)
        return (QnetShape){4, {1, height, width, form.n_channels}};
    return (QnetShape){4, {1, form.n_channels, height, width}};
}

QnetSizedGraph *qnet_picture_prepare(const QnetGraph *graph, int width, int height, GError **error)
{
    const QnetShape shape = qnet_picture_shape(graph, width, height);
    QnetSizedGraph *const sized = qnet_sized_graph_new(graph, &shape, error);

    if (!sized)
        g_prefix_error(error, "at %dx%d: ", width, height);
    return sized;
}

void qnet_picture_largest_size(const QnetInputRule *rule, int *width, int *height)
{
    const int side = (rule->longest_side + rule->multiple - 1) / rule->multiple * rule->multiple;

    *width = rule->width ? rule->width : side;
    *height = rule->height ? rule->height : side;
}
